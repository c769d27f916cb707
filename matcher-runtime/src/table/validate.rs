//! Checks, once, everything that the interpreter takes on trust.
//!
//! That is: indices and runs lie within their arrays, jumps go forwards and stay in the code, and
//! ids fit the fields and masks that hold them. What a slot holds is not among these: the
//! interpreter looks each time.

use super::{Action, Arg, Before, Case, Kinds, MemoryOf, Op, Span, Step, Table, frame};
use crate::Features;
use crate::ir::{Class, FOREIGN, Format, Opcode, opcode, tag};
use core::fmt;

/// Why a table is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The array at fault.
    pub array: &'static str,
    /// The row at fault.
    pub row: usize,
}

impl fmt::Display for Invalid {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "row {} of the table's `{}` is out of range", self.row, self.array)
    }
}

impl core::error::Error for Invalid {}

fn within<T>(span: Span, array: &[T]) -> bool {
    u64::from(span.0) + u64::from(span.1) <= array.len() as u64
}

fn has<T>(array: &[T], index: impl Into<u64>) -> bool {
    index.into() < array.len() as u64
}

fn each<T>(array: &'static str, rows: &[T], valid: impl Fn(&T) -> bool) -> Result<(), Invalid> {
    rows.iter().position(|row| !valid(row)).map_or(Ok(()), |row| Err(Invalid { array, row }))
}

fn at_most<T>(array: &'static str, rows: &[T], limit: usize) -> Result<(), Invalid> {
    if rows.len() > limit { Err(Invalid { array, row: limit }) } else { Ok(()) }
}

fn exactly<T>(array: &'static str, rows: &[T], len: usize) -> Result<(), Invalid> {
    if rows.len() == len { Ok(()) } else { Err(Invalid { array, row: rows.len().min(len) }) }
}

impl Table {
    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        self.validate_descriptions()?;
        self.validate_code()
    }

    fn validate_descriptions(&self) -> Result<(), Invalid> {
        let named = |&name: &Span| self.is_name(name);
        at_most("features", &self.features, Features::CAPACITY)?;
        at_most("banks", &self.banks, Class::FIRST as usize - 1)?;
        at_most("classes", &self.classes, (Class::CLASH.0 - Class::FIRST) as usize)?;
        at_most("kinds", &self.kinds, Kinds::CAPACITY - 1)?;
        at_most("registers", &self.registers, FOREIGN as usize)?;
        at_most("opcodes", &self.opcodes, FOREIGN as usize - opcode::COUNT)?;
        exactly("meet", &self.meet, self.class_ids().pow(2))?;
        each("name", &[self.name], named)?;
        each("triples", &self.triples, named)?;
        each("refused", &self.refused, named)?;
        each("banks", &self.banks, named)?;
        each("symbol_flags", &self.symbol_flags, named)?;
        each("features", &self.features, |row| named(&row.name) && named(&row.llvm_name))?;
        each("pointers", &self.pointers, |row| (1..=128).contains(&row.bits))?;
        each("classes", &self.classes, |row| {
            named(&row.name) && usize::from(row.bank.0) <= self.banks.len()
        })?;
        each("meet", &self.meet, |&class| self.is_class(class) || class == Class::CLASH)?;
        each("kinds", &self.kinds, |row| {
            self.is_class(row.class) && usize::from(row.bank.0) <= self.banks.len()
        })?;
        each("registers", &self.registers, |row| named(&row.name) && self.is_class(row.class))?;
        each("subregs", &self.subregs, |row| named(&row.name))?;
        each("operands", &self.operands, |row| named(&row.name) && self.is_class(row.class))?;
        each("opcodes", &self.opcodes, |row| {
            let operands = if row.generic {
                within(row.operands, &self.roles)
            } else {
                within(row.operands, &self.operands)
            };
            named(&row.name)
                && operands
                && u32::from(row.defs) <= row.operands.1
                && row.hook.is_none_or(|hook| has(&self.hooks, hook))
                && row.becomes.is_none_or(|to| {
                    (opcode::COUNT..self.dispatch.len()).contains(&usize::from(to.0))
                })
        })?;
        each("intrinsics", &self.intrinsics, |row| {
            named(&row.name) && within(row.roles, &self.roles) && u32::from(row.defs) < row.roles.1
        })?;
        each("hooks", &self.hooks, |row| named(&row.name))?;
        each("rules", &self.rules, |row| named(&row.name) && named(&row.file))?;
        each("expansions", &self.expansions, |&rule| has(&self.rules, rule))?;
        each("origins", &self.origins, |&Case(_, expansion)| has(&self.expansions, expansion))
    }

    fn validate_code(&self) -> Result<(), Invalid> {
        at_most("code", &self.code, i32::MAX as usize)?;
        exactly("dispatch", &self.dispatch, opcode::COUNT + self.opcodes.len())?;
        if self.code.first() != Some(&Op::Fail) {
            return Err(Invalid { array: "code", row: 0 });
        }
        for (row, dispatch) in self.dispatch.iter().enumerate() {
            let opcode = Opcode(row as u16);

            let has_rules = dispatch.select | dispatch.usual | dispatch.combine != 0;
            let valid = (dispatch.action == Action::Debug) == opcode.is_debug()
                && opcode.shared().is_none_or(|shared| shared.effects == dispatch.effects)
                && (!has_rules || row >= opcode::COPY.0.into() && !opcode.is_debug())
                && has(&self.code, dispatch.select.max(dispatch.usual).max(dispatch.combine));
            if !valid {
                return Err(Invalid { array: "dispatch", row });
            }
        }
        if let Some(row) = (0..self.code.len()).find(|&position| !self.is_op(position)) {
            return Err(Invalid { array: "code", row });
        }
        each("exprs", &self.exprs, |&span| {
            within(span, &self.nodes)
                && crate::expr::validate(&self.nodes[span.range()], &self.constants).is_ok()
        })?;
        each("templates", &self.templates, |template| {
            within(template.steps, &self.steps)
                && within(template.results, &self.args)
                && template.slots <= 256
        })?;
        each("steps", &self.steps, |step| self.is_step(step))?;
        each("args", &self.args, |arg| self.is_arg(arg))
    }

    fn is_name(&self, name: Span) -> bool {
        within(name, self.strings.as_bytes()) && self.strings.get(name.range()).is_some()
    }

    fn is_class(&self, class: Class) -> bool {
        usize::from(class.0) < self.class_ids()
    }

    fn is_buildable(&self, opcode: Opcode) -> bool {
        opcode >= opcode::COPY && has(&self.dispatch, opcode.0) && !opcode.is_debug()
    }

    fn is_op(&self, position: usize) -> bool {
        let jump =
            |distance: u32| distance != 0 && has(&self.code, position as u64 + u64::from(distance));
        let test = |fail: u32| jump(1) && jump(fail);
        let dense = |start, len: u8| {
            let span = Span(start, len.into());
            within(span, &self.jumps)
                && self.jumps[span.range()].iter().all(|&distance| jump(distance))
        };
        let sparse = |span| {
            within(span, &self.cases) && self.cases[span.range()].iter().all(|case| jump(case.1))
        };
        match self.code[position] {
            Op::Fail | Op::Forward { .. } => true,
            Op::Feature { feature, fail, .. } => has(&self.features, feature.0) && test(fail),
            Op::WideKind { set, fail, .. } => has(&self.kind_sets, set) && test(fail),
            Op::SwitchKind { len, jumps, fail, .. }
            | Op::SwitchAccess { len, jumps, fail, .. }
            | Op::SwitchSmall { len, jumps, fail, .. } => dense(jumps, len) && jump(fail),
            Op::SwitchNumber { len, cases, fail, .. } => {
                sparse(Span(cases, len.into())) && jump(fail)
            }
            Op::SwitchDef { len, cases, fail, .. }
            | Op::SwitchDefThrough { len, cases, fail, .. } => {
                sparse(Span(cases, len.into())) && jump(fail)
            }
            Op::LookUp { len, values, .. } => {
                within(Span(values, len.into()), &self.jumps) && jump(1)
            }
            Op::Give { len, args } => within(Span(args, len.into()), &self.args),
            Op::WideRange { range, fail, .. } => has(&self.ranges, range) && test(fail),
            Op::Kind { fail, .. }
            | Op::Kinds { fail, .. }
            | Op::Access { fail, .. }
            | Op::Range { fail, .. }
            | Op::Among { fail, .. }
            | Op::ConstantIn { fail, .. }
            | Op::Def { fail, .. }
            | Op::Constant { fail, .. }
            | Op::FloatConstant { fail, .. }
            | Op::BitsClear { fail, .. }
            | Op::Scaled { fail, .. }
            | Op::SymbolFacts { fail, .. }
            | Op::Count { fail, .. }
            | Op::AllSame { fail, .. }
            | Op::Same { fail, .. }
            | Op::Physical { fail, .. }
            | Op::SymbolFlag { fail, .. }
            | Op::Flags { fail, .. }
            | Op::Uses { fail, .. }
            | Op::Foldable { fail, .. }
            | Op::SameBlock { fail, .. } => test(fail),
            Op::Through { .. } | Op::MoreOperands { .. } | Op::Rest { .. } | Op::Shift { .. } => {
                jump(1)
            }
            Op::Guard { expr, fail } => has(&self.exprs, expr) && test(fail),
            Op::Compute { expr, .. } => has(&self.exprs, expr) && jump(1),
            Op::Call { depth, entry, fail, .. } => {
                has(&self.code, entry) && (1..=frame::MAX_DEPTH).contains(&depth) && test(fail)
            }
            Op::Predicate { len, hook, args, fail } => {
                has(&self.hooks, hook) && within(Span(args, len.into()), &self.args) && test(fail)
            }
            Op::Pattern { hook, fail, .. } => has(&self.hooks, hook) && test(fail),
            Op::Yield { template, fail } => has(&self.templates, template) && jump(fail),
            Op::Accept { template } => has(&self.templates, template),
            Op::Build { before, template, len, opcode, flags, args, .. } => {
                (before == Before::Nothing || has(&self.templates, template))
                    && has(&self.masks, flags)
                    && self.is_buildable(opcode)
                    && within(Span(args, len.into()), &self.args)
            }
        }
    }

    fn is_step(&self, step: &Step) -> bool {
        let args = |args: Span| within(args, &self.args) && args.1 <= u8::MAX.into();
        let sources = |memory| !matches!(memory, MemoryOf::Merged(sources, _) if !args(sources));
        match *step {
            Step::Inst { opcode, flags, args: operands, memory, .. } => {
                self.is_buildable(opcode)
                    && has(&self.masks, flags)
                    && args(operands)
                    && sources(memory)
            }
            Step::Memory { memory } => sources(memory),
            Step::Temp { class, .. } | Step::TempUnlessGiven { class, .. } => self.is_class(class),
            Step::LiveIn { reg, class, .. } => has(&self.registers, reg.0) && self.is_class(class),
            Step::Takes { .. } => true,
            Step::Expand { args: arguments, .. } => args(arguments),
            Step::Render { hook, args: arguments, .. } => has(&self.hooks, hook) && args(arguments),
            Step::External { name, .. } | Step::Decline { reason: name } => self.is_name(name),
            Step::Symbol { flag, .. } => usize::from(flag) <= self.symbol_flags.len(),
            Step::Convert { format, .. } => {
                format != Format::Imm && (1..=128).contains(&format.bits())
            }
            Step::Replace { .. }
            | Step::GenericTemp { .. }
            | Step::GenericConstant { .. }
            | Step::ToPredicate { .. }
            | Step::Pool { .. } => true,
        }
    }

    /// A literal may not point into a function, and a bound operand gains only flags and a subregister.
    fn is_arg(&self, arg: &Arg) -> bool {
        let bits = arg.bits;
        let valid = match (arg.slot, bits.tag()) {
            (Arg::LITERAL, tag::PHYS) => has(&self.registers, bits.index()),
            (Arg::LITERAL, tag::SUBREG_INDEX) => bits.index() as usize <= self.subregs.len(),
            (Arg::LITERAL, own) => bits.number().is_some() || own == tag::NO_REG,
            _ => {
                bits.with_flags(Default::default()).with_subreg(0).0 == 0
                    && usize::from(bits.subreg()) <= self.subregs.len()
            }
        };
        valid && self.is_class(arg.class)
    }
}
