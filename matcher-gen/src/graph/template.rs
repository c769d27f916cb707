//! Writes what a case builds, and the operation that ends its match.

use super::flatten::Rule;
use super::slots::Filler;
use crate::expr::Expr;
use crate::model::{
    self, Case, Implicit, InstStep, Memory, Model, Owner, Sort, SymbolBase, Value, VarId,
};
use matcher_runtime::ir::{Class, Effects, Flags, Operand, RegFlags, Type, Variadic, opcode};
use matcher_runtime::table::{Arg, Before, MemoryOf, Op, Span, Step, Template, frame};

fn literal(bits: Operand) -> Arg {
    Arg { bits, slot: Arg::LITERAL, class: Class::ANY, uses: 0 }
}

fn from_slot(slot: u8) -> Arg {
    Arg { bits: Operand(0), slot, class: Class::ANY, uses: 1 }
}

fn implicit(&Implicit { reg, def, dead }: &Implicit) -> Arg {
    let mut flags = RegFlags::IMPLICIT;
    flags.set(RegFlags::DEF, def);
    flags.set(RegFlags::LAST, dead);
    literal(Operand::phys(reg).with_flags(flags))
}

/// A name as MIR spells a symbol outside the module.
fn external(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-$".contains(&byte);
    if name.bytes().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return format!("&{name}");
    }
    let escape = |byte: u8| {
        if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") }
    };
    format!("&\"{}\"", name.bytes().map(escape).collect::<String>())
}

struct Writer<'a, 'f> {
    model: &'a Model,
    case: &'a Case,
    rule: &'a Rule,
    filler: &'a mut Filler<'f>,
    steps: Vec<Step>,
    /// The slot of each new register so far.
    temps: Vec<(VarId, u8)>,
    /// The new registers that take the place of a result of the root, or of a macro's subject.
    destinations: Vec<(VarId, u8)>,
    /// The physical registers that the steps so far write.
    written: Vec<matcher_runtime::ir::PhysReg>,
    /// The operands of the last instruction.
    last_args: Vec<Arg>,
}

/// The operation that ends a match of this rule. What it reads is added to `filler`.
pub fn finish(model: &Model, rule: &Rule, filler: &mut Filler, fail: u32) -> Op {
    let case = &model.cases[rule.case];
    let (steps, temps, destinations, written, last_args) = Default::default();
    let mut writer =
        Writer { model, case, rule, filler, steps, temps, destinations, written, last_args };
    let (frame_address, return_address) = (case.takes_frame_address, case.takes_return_address);
    if (frame_address || return_address) && case.decline.is_none() {
        writer.steps.push(Step::Takes { frame_address, return_address });
    }
    match case.owner {
        Owner::Sub(sub) => writer.finish_case(model.subs[sub].result.is_some(), fail),
        _ => writer.finish_rule(),
    }
}

impl Writer<'_, '_> {
    fn finish_case(&mut self, is_macro: bool, fail: u32) -> Op {
        self.destinations.extend(
            self.case
                .results
                .first()
                .filter(|_| is_macro)
                .and_then(|result| self.temp_in(result))
                .map(|temp| (temp, frame::SUBJECT)),
        );
        self.write_steps();
        let results = self
            .case
            .results
            .iter()
            .flatten()
            .map(|result| Arg { class: Class::ANY, ..self.arg(result) })
            .collect();
        let results = self.filler.pools.args.add(results);
        if !is_macro && self.steps.is_empty() {
            return Op::Give { len: results.1 as u8, args: results.0 };
        }
        Op::Yield { template: self.template(results), fail }
    }

    fn finish_rule(&mut self) -> Op {
        if let Some(reason) = &self.case.decline {
            self.steps.push(Step::Decline { reason: self.filler.pools.name(reason) });
        }
        let roots: Vec<_> = self
            .case
            .root()
            .iter()
            .flat_map(|root| &root.results)
            .map(|&root| self.slot(root))
            .collect();
        for (result, &root) in self.case.results.iter().zip(&roots) {
            self.destinations.extend(self.temp_in(result).map(|temp| (temp, root)));
        }
        self.write_steps();
        for (result, &def) in self.case.results.iter().zip(&roots) {
            let Some(result) = result else { continue };
            let from = self.arg(result).slot;
            self.steps.extend((from != def).then_some(Step::Replace {
                def,
                from,
                selects: self.case.owner == Owner::Select,
            }));
        }
        if let [Step::Replace { def: 0, from, selects: true }] = self.steps[..] {
            return Op::Forward { from };
        }
        self.in_place().unwrap_or_else(|| Op::Accept { template: self.template(Span::default()) })
    }

    /// The operation that turns the root into the output's last instruction, if that has its results.
    fn in_place(&mut self) -> Option<Op> {
        let &Step::Inst {
            opcode, spreads: false, defs, flags_of: Arg::LITERAL, flags, memory, ..
        } = self.steps.last()?
        else {
            return None;
        };
        let (root, model) = (self.case.variants[self.rule.variant].inst()?, self.model);
        let results = self.last_args.iter().take(defs.into()).map(|arg| usize::from(arg.slot));
        let is_plain = self.case.owner == Owner::Select
            && model
                .shape(root.opcode, root.intrinsic)
                .is_some_and(|shape| shape.variadic == Variadic::No)
            && root.results.len() + root.inputs.len() <= frame::GROUP.into()
            && results.eq(0..root.results.len())
            && !model.effects(opcode).contains(Effects::CALL);
        if !is_plain {
            return None;
        }
        self.steps.pop();
        let may_have_memory =
            model.effects(root.opcode).intersects(Effects::BARRIER | Effects::LOAD);
        if memory != if may_have_memory { MemoryOf::Root } else { MemoryOf::Nothing } {
            self.steps.push(Step::Memory { memory });
        }
        // A register that the root read and the output reads keeps its count.
        let (mut args, mut release) = (std::mem::take(&mut self.last_args), 0);
        for (slot, input) in (defs..).zip(&root.inputs) {
            if matches!(self.case.var(input.var).sort, Sort::Reg { .. }) {
                match args.iter_mut().find(|arg| arg.slot == slot && arg.uses == 1) {
                    Some(arg) => arg.uses = 0,
                    None => release |= 1 << slot,
                }
            }
        }
        let builds_plan = |step: &Step| matches!(step, Step::Expand { args: Span(_, 0), .. });
        let (before, template) = match &self.steps[..] {
            [] => (Before::Nothing, 0),
            steps if steps.iter().all(builds_plan) => {
                (Before::Plans, self.template(Span::default()))
            }
            _ => (Before::Steps, self.template(Span::default())),
        };
        let (len, args) = (args.len() as u8, self.filler.pools.args.add(args).0);
        Some(Op::Build { before, len, release, opcode, flags, args, template })
    }

    fn template(&mut self, results: Span) -> u32 {
        self.store_last_args();
        let steps = self.filler.pools.steps.add(std::mem::take(&mut self.steps));
        let slots = self.filler.slots.top.next_multiple_of(frame::GROUP.into()).min(256) as u16;
        self.filler.pools.templates.add(Template { steps, results, slots })
    }

    /// The last instruction's operands wait, since `in_place` may store them in another form.
    fn store_last_args(&mut self) {
        let waiting =
            self.steps.iter_mut().rev().find_map(|step| {
                if let Step::Inst { args, .. } = step { Some(args) } else { None }
            });
        if let Some(args) = waiting.filter(|_| !self.last_args.is_empty()) {
            *args = self.filler.pools.args.add(std::mem::take(&mut self.last_args));
        }
    }

    fn temp_in(&self, result: &Option<model::Operand>) -> Option<VarId> {
        let Value::Var(var) = result.as_ref()?.value else { return None };
        matches!(self.case.var(var).sort, Sort::Temp(_) | Sort::GenericTemp { .. }).then_some(var)
    }

    fn destination(&self, temp: VarId) -> Option<u8> {
        self.destinations.iter().find(|(own, _)| *own == temp).map(|&(_, slot)| slot)
    }

    fn slot(&mut self, var: VarId) -> u8 {
        match self.temps.iter().find(|(temp, _)| *temp == var) {
            Some(&(_, slot)) => slot,
            None => self.filler.slot(
                self.rule.places[var.0 as usize]
                    .expect("a variable is matched or built before its use"),
            ),
        }
    }

    fn number(&mut self, expr: &Expr) -> u8 {
        let computed = self.rule.computed.iter().find(|(own, _)| own == expr);
        self.filler.slot(computed.expect("flattening gives every number of an output a place").1)
    }

    /// Adds a step that fills a new slot.
    fn made(&mut self, step: impl FnOnce(u8) -> Step) -> u8 {
        let to = self.filler.slots.take();
        self.steps.push(step(to));
        to
    }

    /// The slot of a new register, which this makes unless it is to replace another.
    fn define(&mut self, temp: VarId) -> u8 {
        let slot = match (self.destination(temp), self.case.var(temp).sort.clone()) {
            (Some(to), Sort::Temp(class)) if matches!(self.case.owner, Owner::Sub(_)) => {
                self.steps.push(Step::TempUnlessGiven { to, class });
                to
            }
            (Some(slot), _) => slot,
            (None, Sort::GenericTemp { like, ty }) => {
                let like = self.slot(like);
                self.made(|to| Step::GenericTemp { to, like, ty: ty.unwrap_or(Type::NONE) })
            }
            (None, _) => {
                let class = self.class_of(temp);
                self.made(|to| Step::Temp { to, class })
            }
        };
        self.temps.push((temp, slot));
        slot
    }

    fn class_of(&self, temp: VarId) -> Class {
        if let Sort::Temp(class) = self.case.var(temp).sort { class } else { Class::ANY }
    }

    fn write_steps(&mut self) {
        for step in &self.case.steps {
            self.step(step);
            self.written.extend(step.writes(self.model));
        }
    }

    fn step(&mut self, step: &model::Step) {
        match step {
            model::Step::Inst(inst) => self.inst(inst),
            model::Step::Set { reg, value } => {
                let args =
                    vec![literal(Operand::phys(*reg).with_flags(RegFlags::DEF)), self.arg(value)];
                self.push_inst(
                    opcode::COPY,
                    1,
                    (Flags::INHERITED, Flags::empty(), Arg::LITERAL),
                    args,
                    MemoryOf::Nothing,
                );
            }
            model::Step::Constant { result, value } => {
                let (from, def) = (self.number(value), self.define(*result));
                self.steps.push(Step::GenericConstant { def, from });
            }
            model::Step::Fragment { sub, call, .. } => {
                let frame = self.slot(*call);
                self.steps.extend(
                    self.model.subs[*sub]
                        .builds
                        .then_some(Step::Expand { frame, args: Span::default() }),
                );
            }
            model::Step::Macro { result, args, .. } => {
                let frame = self.slot(*result);
                let mut passed =
                    vec![self.destination(*result).map_or(literal(Operand::NO_REG), from_slot)];
                for (position, arg) in (frame::RESULTS + 1..).zip(args) {
                    passed.push(if matches!(arg.value, Value::Imm(_)) {
                        from_slot(frame.wrapping_add(position))
                    } else {
                        self.arg(arg)
                    });
                }
                self.steps.push(Step::Expand { frame, args: self.filler.pools.args.add(passed) });
                self.temps.push((*result, frame.wrapping_add(frame::RESULTS)));
            }
        }
    }

    fn inst(&mut self, inst: &InstStep) {
        let early = self.model.inst(inst.opcode).map_or(&[][..], |decl| &decl.early);
        let mut args =
            Vec::with_capacity(inst.results.len() + inst.inputs.len() + inst.implicit.len());
        for (position, &temp) in inst.results.iter().enumerate() {
            let flags = if early.contains(&position) {
                RegFlags::DEF | RegFlags::EARLY_CLOBBER
            } else {
                RegFlags::DEF
            };
            args.push(Arg {
                bits: Operand(0).with_flags(flags),
                slot: self.define(temp),
                class: self.class_of(temp),
                uses: 0,
            });
        }
        inst.inputs.iter().for_each(|input| args.push(self.arg(input)));
        args.extend(inst.implicit.iter().map(implicit));
        let root = self.case.root().map(|root| root.var);
        let memory = match &inst.memory {
            Memory::Nothing => MemoryOf::Nothing,
            &Memory::Constant(source, bytes) => MemoryOf::Constant(source, bytes),
            Memory::Of(insts) if insts.iter().all(|&inst| Some(inst) == root) => MemoryOf::Root,
            Memory::Of(insts) => {
                let nested = insts
                    .iter()
                    .filter(|&&inst| Some(inst) != root)
                    .map(|&inst| from_slot(self.slot(inst)))
                    .collect();
                MemoryOf::Merged(
                    self.filler.pools.args.add(nested),
                    insts.iter().any(|&inst| Some(inst) == root),
                )
            }
        };
        let flags_of = inst.keep_from.map_or(Arg::LITERAL, |from| self.slot(from));
        self.push_inst(
            inst.opcode,
            inst.results.len() as u8,
            (inst.keep, inst.flags, flags_of),
            args,
            memory,
        );
    }

    fn push_inst(
        &mut self,
        opcode: matcher_runtime::ir::Opcode,
        defs: u8,
        (keep, set, flags_of): (Flags, Flags, u8),
        args: Vec<Arg>,
        memory: MemoryOf,
    ) {
        self.store_last_args();
        let flags = self.filler.pools.mask(u64::from(set.0) << 32 | u64::from(keep.0));
        let mut rests = (0..)
            .map(VarId)
            .zip(&self.case.vars)
            .filter(|(_, var)| var.sort == Sort::Rest)
            .filter_map(|(var, _)| {
                self.filler.slots.known(self.filler.places, self.rule.places[var.0 as usize]?)
            });
        let spreads = rests.any(|slot| args.iter().any(|arg| arg.slot == slot));
        self.steps.push(Step::Inst {
            opcode,
            spreads,
            defs,
            flags_of,
            flags,
            args: Span::default(),
            memory,
        });
        self.last_args = args;
    }

    fn arg(&mut self, operand: &model::Operand) -> Arg {
        let small = |expr: &Expr| Operand::small_imm(expr.as_constant()? as i64);
        match operand.value {
            Value::Register(reg)
                if self.model.register(reg).live_in && !self.written.contains(&reg) =>
            {
                let class = self.model.register(reg).class;
                Arg {
                    class: operand.class,
                    ..from_slot(self.made(|to| Step::LiveIn { to, reg, class }))
                }
            }
            Value::Register(reg) => literal(Operand::phys(reg)),
            Value::NoReg => literal(Operand::NO_REG),
            Value::SubregIndex(subreg) => literal(Operand::subreg_index(subreg)),
            Value::Intrinsic(id) => literal(Operand::intrinsic(id)),
            Value::Imm(ref expr) => {
                small(expr).map_or_else(|| from_slot(self.number(expr)), literal)
            }
            Value::Part(var, subreg) => Arg {
                bits: Operand(0).with_subreg(subreg),
                class: operand.class,
                ..from_slot(self.slot(var))
            },
            ref value => Arg { class: operand.class, ..from_slot(self.value_slot(value)) },
        }
    }

    /// The slot of a variable, or of an operand that a step makes.
    fn value_slot(&mut self, value: &Value) -> u8 {
        match *value {
            Value::Var(var) => self.slot(var),
            Value::Typed(ref expr, format) => {
                let from = self.number(expr);
                self.made(|to| Step::Convert { from, to, format })
            }
            Value::Predicate(ref expr) => {
                let from = self.number(expr);
                self.made(|to| Step::ToPredicate { from, to })
            }
            Value::Symbol { ref base, flag, ref offset } => {
                let from = self.symbol_slot(base);
                let offset = offset.as_ref().map_or(Arg::LITERAL, |offset| self.number(offset));
                self.made(|to| Step::Symbol { from, to, offset, flag })
            }
            Value::Render(hook, ref vars) => {
                let args = vars
                    .iter()
                    .map(|&var| Arg {
                        uses: (self.case.var(var).sort == Sort::Inst).into(),
                        ..from_slot(self.slot(var))
                    })
                    .collect();
                let args = self.filler.pools.args.add(args);
                self.made(|to| Step::Render { to, hook, args })
            }
            _ => unreachable!("other values are literals or have their own slot"),
        }
    }

    fn symbol_slot(&mut self, base: &SymbolBase) -> u8 {
        match base {
            &SymbolBase::Var(var) => self.slot(var),
            SymbolBase::Pool(constant) => {
                let from = self.value_slot(constant);
                self.made(|to| Step::Pool { from, to })
            }
            SymbolBase::External(name) => {
                let name = self.filler.pools.name(&external(name));
                self.made(|to| Step::External { to, name })
            }
        }
    }
}
