//! Runs one instruction of a function, generic or selected.

use super::bits::Bits;
use super::catalogue::Semantics;
use super::datum::Datum;
use super::prepare::explicit_inputs;
use super::run::{Event, Outcome, run_in};
use super::scratch::Scratch;
use super::state::State;
use super::symbols::{FIXED_FRAMES, FRAMES, address, constant_memory, facet, frame};
use super::unmodelled::Unmodelled;
use matcher_gen::semantics::{Facet, Port, Slot};
use matcher_runtime::ir::{Function, Inst, MemSource, Operand, OperandValue, opcode};

/// A bit for each lane of `value` that is poison.
fn poison_lanes(value: &Datum, slot: Slot) -> Datum {
    let poisoned =
        (0..slot.lanes).filter(|at| !value.poison.field(at * slot.bits, slot.bits).is_zero());
    Datum::of(poisoned.fold(Bits::ZERO, |mask, at| &mask | &(&Bits::new(1) << at)), slot.lanes)
}

impl Semantics<'_> {
    /// Runs `inst`, writing its results and stores to `state`.
    ///
    /// Branches are only reported, and phis, calls and returns are the caller's to run. Loads from
    /// the GOT, the constant pool and jump tables are not reported.
    pub fn step(
        &mut self,
        function: &Function,
        inst: Inst,
        state: &mut State,
    ) -> Result<Outcome, Unmodelled> {
        let (model, opcode) = (self.model, function.opcode(inst));
        if opcode.is_debug() {
            return Ok(Outcome::default());
        }
        let Scratch { inputs, values, .. } = &mut self.scratch;
        let (mut inputs, mut values) = (std::mem::take(inputs), std::mem::take(values));
        inputs.clear();
        let settles =
            !matches!(opcode, opcode::COPY | opcode::IMPLICIT_DEF | opcode::G_IMPLICIT_DEF);
        let is_generic = model.is_generic(opcode);
        for operand in explicit_inputs(function, inst) {
            inputs.push(match function.value(operand) {
                OperandValue::Symbol(symbol, 0) if is_generic => {
                    Datum::new(address(function, symbol, state).into())
                }
                // A flag says how to reach the address, and one that cannot is not valid here.
                OperandValue::Symbol(symbol, _) if is_generic && opcode.shared().is_some() => {
                    if self.read(function, operand, state)?.known().is_none() {
                        return Ok(Outcome { undefined: true, ..Outcome::default() });
                    }
                    Datum::new(address(function, symbol, state).into())
                }
                OperandValue::Reg(_) if settles => {
                    let value = self.read(function, operand, state)?;
                    state.settled(value)
                }
                _ => self.read(function, operand, state)?,
            });
        }
        let declared = model.inst(opcode);
        if let Some(declared) = declared {
            inputs.resize(declared.inputs.len(), Datum::UNDEFINED);
            inputs.extend(declared.implicit_uses.iter().map(|&reg| state.physical(model, reg)));
        }
        let chooses = state.junk_chooses && is_generic && settles;
        let junk = state.junk.as_mut().filter(|_| chooses).map(fastrand::Rng::fork);
        let prepared = self.prepare(function, inst, &inputs)?;
        let prepared = &self.scratch.prepared[prepared];
        let memory = function.memory(inst).first().copied().unwrap_or_default();
        let port = |port| match port {
            Port::Operand(index) => inputs[index].clone(),
            Port::Poison(index) => poison_lanes(&inputs[index], prepared.inputs[index]),
            Port::Symbol(index, own) => {
                let operand = explicit_inputs(function, inst).nth(index);
                match (operand.map(|operand| function.value(operand)), own) {
                    (Some(OperandValue::Symbol(_, 0)), Facet::Address) if is_generic => {
                        inputs[index].clone()
                    }
                    (Some(OperandValue::Symbol(_, 1..)), Facet::OfThread) => Datum::UNDEFINED,
                    (Some(OperandValue::Symbol(symbol, flag)), _)
                        if flag == 0 || !Facet::OF_NUMBERS.contains(&own) =>
                    {
                        facet(function, symbol, own, state)
                    }
                    _ if Facet::OF_NUMBERS.contains(&own) => inputs[index].clone(),
                    _ => Datum::UNDEFINED,
                }
            }
            Port::Register(reg) => state.physical(model, reg),
            Port::Quiets => Datum::new(state.quiets_nans.into()),
            _ => Datum::new(memory.ordering as u128),
        };
        let read = |at, bits| {
            constant_memory(function, memory.source, at).unwrap_or_else(|| state.load(at, bits))
        };
        let mut outcome =
            run_in(&mut values, &prepared.behaviour, port, read, (junk, state.crowded_at));
        if opcode == opcode::COPY
            && let [result] = &mut outcome.results[..]
        {
            *result = result.spoilt(&inputs[0].poison.low(result.width));
        }
        (self.scratch.inputs, self.scratch.values) = (inputs, values);
        if matches!(memory.source, MemSource::Got | MemSource::ConstantPool | MemSource::JumpTable)
        {
            outcome.events.retain(|event| !matches!(event, Event::Load { .. }));
        }
        for event in &outcome.events {
            if let Event::Store { address, bits, value, .. } = event {
                state.store(*address, *bits, value);
            }
        }
        let implicit = declared.iter().flat_map(|declared| &declared.implicit_defs);
        let defs =
            function.defs(inst).iter().copied().chain(implicit.map(|&reg| Operand::phys(reg)));
        for ((def, result), &bits) in defs.zip(&outcome.results).zip(&prepared.result_bits) {
            let value = result.part(0, bits);
            let value = if settles { state.settled(value) } else { value };
            match function.value(def) {
                OperandValue::Reg(reg) => state.set_reg(reg, value),
                OperandValue::Phys(reg) => state.set_physical(model, reg, &value),
                _ => {}
            }
        }
        Ok(outcome)
    }

    /// The value of an operand. A block's is its number.
    pub fn read(
        &mut self,
        function: &Function,
        operand: Operand,
        state: &State,
    ) -> Result<Datum, Unmodelled> {
        let bits = match function.value(operand) {
            OperandValue::Reg(reg) => {
                let (value, part) = (state.reg(reg), self.part(operand.subreg()));
                return Ok(part.into_iter().fold(value, |value, (at, bits)| value.part(at, bits)));
            }
            OperandValue::Phys(reg) => return Ok(state.physical(self.model, reg)),
            OperandValue::Imm(value) => value as u128,
            OperandValue::Constant(constant) => constant.bits,
            OperandValue::Predicate(predicate) => predicate.0.into(),
            OperandValue::Block(block) => block.0.into(),
            OperandValue::Frame(number) => frame(FRAMES, number, state).into(),
            OperandValue::FixedFrame(number) => frame(FIXED_FRAMES, number, state).into(),
            OperandValue::Symbol(symbol, flag) => {
                return Ok(self.symbol_value(function, (symbol, flag), state)?.0);
            }
            _ => 0,
        };
        Ok(Datum::new(bits))
    }
}
