//! Checks, once, everything that the interpreter takes on trust.
//!
//! That is: indices and runs lie within their arrays, jumps go forwards and stay in the code, and
//! ids fit the fields and masks that hold them. What a slot holds is not among these: the
//! interpreter looks each time.

use super::{Action, Arg, Field, Flow, Kinds, MemoryOf, Op, Origin, Span, Step, Table, frame};
use super::{Piece, slot};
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
        self.validate_encodings()?;
        self.invalid_frames().map_or(Ok(()), |array| Err(Invalid { array, row: 0 }))?;
        self.validate_lowerings()?;
        self.validate_code()
    }

    fn validate_lowerings(&self) -> Result<(), Invalid> {
        use super::{Choice, LoweringField, MAX_LOWERING_INPUTS, TypeOf};
        let slots =
            |run: Span| within(run, &self.lowering_slots) && run.1 as usize <= MAX_LOWERING_INPUTS;
        each("lowering_rules", &self.lowering_rules, |row| {
            self.is_name(row.name) && self.is_name(row.file)
        })?;
        each("lowerings", &self.lowerings, |row| {
            has(&self.lowering_rules, row.rule)
                && row.given.iter().chain([&row.opcode]).all(|opcode| opcode.shared().is_some())
                && !matches!(row.choice, Choice::Widen(3..) | Choice::Fit(3..))
                && row.guard.iter().chain(&row.form_guard).all(|&expr| has(&self.exprs, expr))
                && within(row.steps, &self.lowering_steps)
                && slots(row.results)
        })?;
        each("lowering_steps", &self.lowering_steps, |&step| {
            let (mut step, mut valid) = (step, true);
            step.fields(|field| {
                valid &= match field {
                    LoweringField::Expr(&mut expr) => has(&self.exprs, expr),
                    LoweringField::Slots(&mut run) => slots(run),
                    LoweringField::Name(&mut name) => self.is_name(name),
                    LoweringField::Type(ty) => !matches!(ty, TypeOf::Root(3..)),
                    LoweringField::Opcode(opcode) => self.is_buildable(opcode),
                }
            });
            valid
        })
    }

    fn validate_encodings(&self) -> Result<(), Invalid> {
        at_most("encoding_features", &self.encoding_features, 64)?;
        each("encodings", &self.encodings, |row| {
            within(row.operands, &self.encoded_operands) && row.operands.1 <= slot::OPERANDS.into()
        })?;
        each("encoded_operands", &self.encoded_operands, |row| {
            within(row.numbers, &self.register_numbers)
        })?;
        each("fixups", &self.fixups, |row| self.is_name(row.name))?;
        each("flag_fixups", &self.flag_fixups, |&(_, fixup)| has(&self.fixups, fixup))?;
        each("paddings", &self.paddings, |&(_, len)| len != 0)?;
        let invalid = (0..self.pieces.len()).find(|&at| !self.is_piece(at));
        invalid.map_or(Ok(()), |row| Err(Invalid { array: "pieces", row }))
    }

    fn is_piece(&self, at: usize) -> bool {
        let ends = |next: u32| (next as usize) < at || next >= Piece::REFUSE;
        match self.pieces[at] {
            Piece::Bytes { fields, len, next, .. } => {
                within(fields, &self.bit_fields) && len <= 8 && ends(next)
            }
            Piece::Test { fields, next, otherwise, .. } => {
                within(fields, &self.bit_fields) && ends(next) && ends(otherwise)
            }
            Piece::Refer { operand, fixups, next } => {
                operand < slot::OPERANDS && within(fixups, &self.flag_fixups) && ends(next)
            }
            Piece::Compute { expr, next, .. } => has(&self.exprs, expr) && ends(next),
        }
    }

    fn validate_descriptions(&self) -> Result<(), Invalid> {
        let named = |&name: &Span| self.is_name(name);
        at_most("features", &self.features, Features::CAPACITY)?;
        at_most("banks", &self.banks, Class::FIRST as usize - 1)?;
        at_most("classes", &self.classes, Class::LIMIT)?;
        at_most("kinds", &self.kinds, Kinds::CAPACITY - 1)?;
        at_most("registers", &self.registers, FOREIGN as usize)?;
        at_most("opcodes", &self.opcodes, FOREIGN as usize - opcode::COUNT)?;
        exactly("meet", &self.meet, self.class_ids().pow(2))?;
        each("name", &[self.name], named)?;
        each("triples", &self.triples, named)?;
        each("lists", &self.lists, |row| {
            named(&row.name) && named(&row.features) && row.refusal.iter().all(named)
        })?;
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
            named(&row.name)
                && within(row.operands, &self.operands)
                && within(row.roles, &self.roles)
                && u32::from(row.defs) <= if row.generic { row.roles.1 } else { row.operands.1 }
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
        each("origins", &self.origins, |&Origin(_, expansion)| has(&self.expansions, expansion))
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

    pub(super) fn is_name(&self, name: Span) -> bool {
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
        let op = self.code[position];
        let mut valid = op.flow() != Flow::Next || jump(1);
        op.fields(|field| valid &= self.is_field(field, jump));
        valid
    }

    fn is_step(&self, step: &Step) -> bool {
        let mut valid = true;
        step.fields(|field| valid &= self.is_field(field, |_| false));
        valid
    }

    /// `jump` says whether the field's operation may jump so far.
    fn is_field(&self, field: Field, jump: impl Fn(u32) -> bool) -> bool {
        let run = |start, len: u8| Span(start, len.into());
        let args = |args: Span| within(args, &self.args) && args.1 <= u8::MAX.into();
        match field {
            Field::Number(_) | Field::Any | Field::Word(..) | Field::Slots(_) | Field::UpTo(..) => {
                true
            }
            Field::Set(..)
            | Field::Flags(_)
            | Field::Facts(..)
            | Field::Sub(..)
            | Field::Opcode(_) => true,
            Field::Fail(distance) => jump(distance),
            Field::Jumps(start, len, ..) => {
                let jumps = run(start, len);
                within(jumps, &self.jumps) && self.jumps[jumps.range()].iter().copied().all(jump)
            }
            Field::Cases(start, len, _) => {
                let cases = Span(start, len.into());
                within(cases, &self.cases)
                    && self.cases[cases.range()].iter().all(|case| jump(case.1))
            }
            Field::Entry(position) => has(&self.code, position),
            Field::Depth(depth) => (1..=frame::MAX_DEPTH).contains(&depth),
            Field::Feature(feature) => has(&self.features, feature.0),
            Field::KindSet(set) => has(&self.kind_sets, set),
            Field::Range(range) => has(&self.ranges, range),
            Field::Expr(expr) => has(&self.exprs, expr),
            Field::Hook(hook) => has(&self.hooks, hook),
            Field::Template(template) => has(&self.templates, template),
            Field::FlagChange(change) => has(&self.flag_changes, change),
            Field::Numbers(start, len) => within(run(start, len), &self.numbers),
            Field::Args(start, len) => args(run(start, len)),
            Field::ArgSpan(span) | Field::Memory(MemoryOf::Merged(span, _)) => args(span),
            Field::Memory(_) => true,
            Field::HookArgs(start, len) => within(run(start, len), &self.hook_args),
            Field::Text(text) => self.is_name(text),
            Field::Built(opcode) => self.is_buildable(opcode),
            Field::Register(reg) => has(&self.registers, reg.0),
            Field::Class(class) => self.is_class(class),
            Field::SymbolFlag(flag) => usize::from(flag) <= self.symbol_flags.len(),
            Field::Format(format) => format != Format::Imm && (1..=128).contains(&format.bits()),
        }
    }

    /// A literal may not point into a function, and a bound operand gains only flags and a subregister.
    fn is_arg(&self, arg: &Arg) -> bool {
        let bits = arg.bits;
        let valid = match (arg.slot, bits.tag()) {
            (Arg::EMPTY, tag::PHYS) => has(&self.registers, bits.index()),
            (Arg::EMPTY, tag::SUBREG_INDEX) => bits.index() as usize <= self.subregs.len(),
            (Arg::EMPTY, own) => bits.number().is_some() || own == tag::NO_REG,
            _ => {
                bits.with_flags(Default::default()).with_subreg(0).0 == 0
                    && usize::from(bits.subreg()) <= self.subregs.len()
            }
        };
        valid && self.is_class(arg.class)
    }
}
