//! Runs a lowering rule.

use super::build::{NO_RESULTS, Op, Results};
use super::carry::OpenLoop;
use super::plan::{Candidate, Plan, form_fact, rule_name};
use super::resize::integer;
use super::values::{Above, What};
use super::{Applied, Cause, Error, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{
    Effects, Extension, Flags, Inst, MemFlags, MemOperand, Opcode, Operand, Predicate, Reg, Type,
};
use crate::table::{AccessChange, Fact, LoweringStep, MAX_LOWERING_INPUTS, Span, TypeOf};
use alloc::vec::Vec;

/// The most rules that may be under way at once. Real lowerings need a fifth of it.
const MAX_DEPTH: usize = 150;
/// The most uses of rules for one instruction of the input.
const MAX_USES: u32 = 4_000_000;

/// The rules that are under way.
#[derive(Default)]
pub(super) struct Runs {
    /// The slots of each, the innermost last.
    slots: Vec<Operand>,
    path: Vec<(u32, Form)>,
    loops: Vec<OpenLoop>,
    uses: u32,
    /// The instruction of the input that they lower.
    pub root: Inst,
}

impl Runs {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.path.clear();
        self.loops.clear();
    }

    pub fn is_idle(&self) -> bool {
        self.path.is_empty()
    }
}

/// One run of a rule.
struct Run<'r> {
    op: Op<'r>,
    form: &'r Form,
    chosen: Type,
    /// Where its slots start.
    base: usize,
}

type Gathered = ([Operand; MAX_LOWERING_INPUTS], usize);

impl Lowering<'_> {
    /// The first of a plan's rules whose guard holds.
    #[inline]
    pub(super) fn first_rule(&mut self, plan: Plan, op: Op, form: &Form) -> Option<Candidate> {
        (plan.rules.start..plan.rules.start + plan.rules.len).find_map(|index| {
            let candidate = self.planner.candidates[index as usize];
            self.guard_holds(candidate, op, form).then_some(candidate)
        })
    }

    #[inline]
    pub(super) fn guard_holds(&mut self, candidate: Candidate, op: Op, form: &Form) -> bool {
        let row = &self.target.table().lowerings[candidate.member as usize];
        let (run, mut facts) = (Run { op, form, chosen: candidate.chosen, base: 0 }, row.facts);
        while facts != 0 {
            if self.fact(&run, Fact::from_id(Fact::FIRST_TEST + facts.trailing_zeros() as u16)) == 0
            {
                return false;
            }
            facts &= facts - 1;
        }
        row.guard.is_none_or(|guard| self.eval(&run, guard) != 0)
    }

    #[inline]
    fn eval(&mut self, run: &Run, expr: u32) -> i128 {
        use crate::expr::Operator;
        let table = self.target.table();
        let nodes = &table.nodes[table.exprs[expr as usize].range()];
        if let [only] = nodes
            && only.operator == Operator::Input
        {
            return self.fact(run, Fact::from_id(only.operands[0])) as i128;
        }
        let mut evaluator = core::mem::take(&mut self.planner.evaluator);
        let value = evaluator.eval(nodes, &table.constants, |id| self.fact(run, Fact::from_id(id)));
        self.planner.evaluator = evaluator;
        value as i128
    }

    #[inline(always)]
    fn fact(&self, run: &Run, fact: Fact) -> u128 {
        let input =
            |index: u8| run.op.inputs.get(usize::from(index)).copied().unwrap_or(Operand::NO_REG);
        let number = |index| match input(index).as_reg() {
            Some(reg) => self.constant_of(reg),
            None => self.function.number(input(index)),
        };
        let unsigned = |index| {
            input(index)
                .as_reg()
                .map_or(number(index).map(|own| own as u128), |reg| self.unsigned_of(reg))
        };
        let is_free = |index, how| {
            // A proof must hold whatever the inputs are.
            self.is_literal
                || input(index).as_reg().is_some_and(|reg| match self.value(reg).what {
                    What::Constant(_) | What::Undefined => true,
                    What::Low(_, above) => above.gives(how),
                    _ => false,
                })
        };
        let memory = self.memory(run.op.memory).iter();
        match fact {
            Fact::Align => 1 << memory.map(|own| own.align_log2.min(32)).min().unwrap_or(0),
            Fact::Volatile => {
                memory.clone().any(|own| own.flags.contains(MemFlags::VOLATILE)).into()
            }
            Fact::Number(index) => number(index).unwrap_or(0) as u128,
            Fact::Unsigned(index) => unsigned(index).unwrap_or(0),
            Fact::IsNumber(index) => number(index).is_some().into(),
            Fact::IsUnsigned(index) => unsigned(index).is_some().into(),
            Fact::Zeroed(index) => is_free(index, Extension::Zero).into(),
            Fact::Signed(index) => is_free(index, Extension::Sign).into(),
            Fact::Same(first, second) => (input(first).as_reg() == input(second).as_reg()).into(),
            _ => form_fact(self.target, &self.planner.machine, run.form, run.chosen, fact),
        }
    }

    pub(super) fn apply(
        &mut self,
        Candidate { member, chosen, .. }: Candidate,
        op: Op,
        form: Form,
    ) -> Result<Results> {
        let runs = &mut self.work.rules;
        let (depth, base) = (runs.path.len(), runs.slots.len());
        runs.uses = if depth == 0 { 0 } else { runs.uses + 1 };
        if depth == MAX_DEPTH || runs.uses == MAX_USES {
            return Err(self.endless());
        }
        runs.path.push((member, form));
        if let Some(trace) = &mut self.work.trace {
            trace.push(Applied { inst: runs.root, depth, form, member });
        }
        let results = self.run(&Run { op, form: &form, chosen, base }, member);
        self.work.rules.path.pop();
        self.work.rules.slots.truncate(base);
        results
            .map_err(|error| error.within(form.show(self.target), rule_name(self.target, member)))
    }

    #[cold]
    fn endless(&self) -> Error {
        let path = &self.work.rules.path;
        let Some((last, earlier)) = path.split_last().filter(|_| path.len() == MAX_DEPTH) else {
            return Error::refused(alloc::format!(
                "one instruction needs more than {MAX_USES} lowerings"
            ));
        };
        let again = earlier
            .iter()
            .rposition(|own| own == last)
            .or_else(|| earlier.iter().rposition(|own| own.0 == last.0));
        let cycle = earlier[again.unwrap_or(0)..].iter();
        Cause::Cycle(cycle.map(|&(member, _)| rule_name(self.target, member)).collect()).into()
    }

    fn run(&mut self, run: &Run, member: u32) -> Result<Results> {
        let table = self.target.table();
        let row = &table.lowerings[member as usize];
        for &input in run.op.inputs {
            // An output may read an input twice, and must find it the same.
            let input = match input.as_reg().map(|reg| self.value(reg)) {
                Some(value) if matches!(value.what, What::Undefined) => {
                    self.constant(value.ty, 0).into()
                }
                _ => input,
            };
            self.work.rules.slots.push(input);
        }
        for step in &table.lowering_steps[row.steps.range()] {
            self.step(run, step)?;
        }
        let mut results = NO_RESULTS;
        let slots = table.lowering_slots[row.results.range()].iter();
        for ((result, &slot), &ty) in results.iter_mut().zip(slots).zip(run.op.types) {
            *result = self.slot(run, slot)?;
            if self.type_of(*result) != ty {
                return Err(Error::invalid(alloc::format!(
                    "the output is {}, not {ty}",
                    self.type_of(*result)
                )));
            }
        }
        Ok(results)
    }

    #[inline]
    fn slot(&self, run: &Run, slot: u8) -> Result<Reg> {
        let operand = self.work.rules.slots.get(run.base + usize::from(slot));
        operand
            .and_then(|own| own.as_reg())
            .ok_or_else(|| Error::invalid("the output lacks a value"))
    }

    #[inline]
    fn gather(&self, run: &Run, slots: Span) -> Gathered {
        let mut operands = [Operand::NO_REG; MAX_LOWERING_INPUTS];
        let own = &self.work.rules.slots[run.base..];
        for (operand, &slot) in
            operands.iter_mut().zip(&self.target.table().lowering_slots[slots.range()])
        {
            *operand = own.get(usize::from(slot)).copied().unwrap_or(Operand::NO_REG);
        }
        (operands, slots.1 as usize)
    }

    fn gather_values(&self, run: &Run, slots: Span) -> Result<Vec<Reg>> {
        self.target.table().lowering_slots[slots.range()]
            .iter()
            .map(|&slot| self.slot(run, slot))
            .collect()
    }

    #[inline]
    fn type_in(&mut self, run: &Run, ty: TypeOf) -> Result<Type> {
        match ty {
            TypeOf::Root(index) => Ok(run.form.types[usize::from(index)]),
            TypeOf::Chosen => Ok(run.chosen),
            TypeOf::Fixed(ty) => Ok(ty),
            TypeOf::Like(slot) => Ok(self.type_of(self.slot(run, slot)?)),
            TypeOf::IntegerLike(slot) => integer(self.bits_of(self.slot(run, slot)?)),
            TypeOf::Bits(expr) => integer(self.eval(run, expr).try_into().unwrap_or(0)),
        }
    }

    fn give(&mut self, values: &[Reg]) {
        self.work.rules.slots.extend(values.iter().map(|&value| Operand::reg(value)));
    }

    fn step(&mut self, run: &Run, step: &LoweringStep) -> Result<()> {
        let operand = match *step {
            LoweringStep::Number { value } => {
                let value = self.eval(run, value);
                self.function.imm(value)
            }
            LoweringStep::Comparison { value } => {
                Operand::predicate(Predicate(self.eval(run, value) as u8))
            }
            LoweringStep::Literal { ty, value } => {
                let (ty, value) = (self.type_in(run, ty)?, self.eval(run, value));
                self.constant(ty, value).into()
            }
            LoweringStep::Halves { of } => {
                let [low, high] = self.halves(self.slot(run, of)?)?;
                self.give(&[low]);
                high.into()
            }
            LoweringStep::Join { low, high } => {
                self.join_halves(self.slot(run, low)?, self.slot(run, high)?)?.into()
            }
            LoweringStep::Resize { ty, of, opcode, flags } => {
                let (ty, value) = (self.type_in(run, ty)?, self.slot(run, of)?);
                self.resize_step(value, ty, opcode, flags)?.into()
            }
            LoweringStep::Build { opcode, types, inputs, access } => {
                let (mut own, mut defs) = ([Type::NONE; 2], 0);
                for ty in types.into_iter().flatten() {
                    (own[defs], defs) = (self.type_in(run, ty)?, defs + 1);
                }
                let (types, (mut inputs, len)) = (&own[..defs], self.gather(run, inputs));
                let inputs = &mut inputs[..len];
                let memory = access.map_or(Ok(0), |change| {
                    self.changed_access(run, change, opcode, types, inputs)
                })?;
                let results = self.build(Op { opcode, types, inputs, memory })?;
                self.give(&results[..defs]);
                return Ok(());
            }
            LoweringStep::Call { name, ty, arguments } => {
                let ty = ty.map(|ty| self.type_in(run, ty)).transpose()?;
                let arguments = self.gather_values(run, arguments)?;
                let results = self.call_library(self.target.table().str(name), ty, &arguments)?;
                self.give(&results[..ty.iter().len()]);
                return Ok(());
            }
            LoweringStep::Room { bytes } => {
                let bytes = self.eval(run, bytes).clamp(1, 1 << 20) as u32;
                let slot = self.function.add_slot(bytes.into(), bytes.next_power_of_two().min(16));
                self.op(G_FRAME_INDEX, Type::P0, &[Operand::frame(slot)])?.into()
            }
            LoweringStep::Loop { first } => {
                let first = self.gather_values(run, first)?;
                let (open, variables) = self.open_loop(&first)?;
                self.work.rules.loops.push(open);
                self.give(&variables);
                return Ok(());
            }
            LoweringStep::Until { done, next } => {
                let open =
                    self.work.rules.loops.pop().ok_or_else(|| Error::invalid("no loop is open"))?;
                let next = self.gather_values(run, next)?;
                return self.close_loop(open, self.slot(run, done)?, &next);
            }
        };
        self.work.rules.slots.push(operand);
        Ok(())
    }

    #[inline]
    fn resize_step(&mut self, value: Reg, to: Type, opcode: Opcode, flags: Flags) -> Result<Reg> {
        let from = self.type_of(value);
        if self.is_literal && from != to {
            let opcode = if to < from {
                G_TRUNC
            } else if opcode == G_TRUNC {
                G_ANYEXT
            } else {
                opcode
            };
            let resized = self.op(opcode, to, &[value.into()])?;
            if let (G_TRUNC, Some(def)) = (opcode, self.function.reg(resized).def()) {
                self.function.set_flags(def, flags);
            }
            return Ok(resized);
        }
        let (how, dropped) = resizing(opcode, flags);
        self.resize_knowing(value, to, how, dropped)
    }

    /// The access of an instruction in an output, whose addresses it moves.
    fn changed_access(
        &mut self,
        run: &Run,
        change: AccessChange,
        opcode: Opcode,
        types: &[Type],
        inputs: &mut [Operand],
    ) -> Result<u32> {
        let at = change.at.map_or(0, |expr| self.eval(run, expr)) as i64;
        let stored = inputs.first().and_then(|own| own.as_reg()).map(|reg| self.type_of(reg));
        let effects = self.target.effects(opcode) & (Effects::LOAD | Effects::STORE);
        let bits = match (change.size, types.first().copied().or(stored)) {
            (Some(expr), _) => (self.eval(run, expr) as u32).saturating_mul(8),
            (None, Some(ty)) if !effects.is_empty() => self.target.bits(ty).next_multiple_of(8),
            _ => 0,
        };
        for input in inputs.iter_mut().skip((opcode == G_STORE).into()).filter(|_| at != 0) {
            if let Some(address) = input.as_reg().filter(|&reg| self.type_of(reg).is_pointer()) {
                *input = self.offset(address, at)?.into();
            }
        }
        let root = self.memory(run.op.memory);
        let mut memory = MemOperand {
            bits,
            text: Default::default(),
            ..root.first().copied().unwrap_or_default()
        };
        memory.flags =
            root.iter().fold(MemFlags::empty(), |all, own| all | own.flags & MemFlags::VOLATILE);
        memory.flags.set(MemFlags::LOAD, effects != Effects::STORE);
        memory.flags.set(MemFlags::STORE, effects != Effects::LOAD);
        memory.ordering = change.order.unwrap_or(memory.ordering);
        let align =
            change.align.map_or(self.fact(run, Fact::Align) as i128 | i128::from(at), |expr| {
                self.eval(run, expr)
            });
        memory.align_log2 = align.trailing_zeros().min(32) as u8;
        Ok(self.access(memory))
    }
}

/// How a resizing step extends, and what it knows of the bits that it drops.
#[inline]
pub(super) fn resizing(opcode: Opcode, flags: Flags) -> (Extension, Above) {
    let how = match opcode {
        G_ZEXT => Extension::Zero,
        G_SEXT => Extension::Sign,
        _ => Extension::None,
    };
    (how, Above { zeros: flags.contains(Flags::NUW), sign: flags.contains(Flags::NSW) })
}
