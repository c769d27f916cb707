//! Writes what a case builds, and the operation that ends its match.

mod operands;
mod steps;

use super::flatten::Rule;
use super::slots::Filler;
use crate::expr::Expr;
use crate::model::{self, Case, Model, Owner, Sort, Value, VarId};
use matcher_runtime::ir::{Class, Effects, Variadic};
use matcher_runtime::table::{Arg, Before, MemoryOf, Op, Span, Step, Template, frame};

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
    if frame_address || return_address {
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
            return Op::Decline { reason: self.filler.pools.name(reason) };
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
        self.in_place().unwrap_or_else(|| Op::Accept { template: self.template(Span::default()) })
    }

    /// The operation that turns the root into the output's last instruction, if that has its results.
    fn in_place(&mut self) -> Option<Op> {
        let &Step::Inst { opcode, spreads: false, defs, flags_of: None, flags, memory, .. } =
            self.steps.last()?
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
            [] => (Before::Nothing, self.filler.pools.templates.add(Template::default())),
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
                self.made(|to| Step::GenericTemp { to, like, ty })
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
}
