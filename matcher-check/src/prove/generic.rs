//! Runs a generic instruction: of a pattern, or of a combine rule's output.

use super::effects::Side;
use super::flags::value_of;
use super::instance::{Access, Held, Instance};
use super::stop::{Built, Stop};
use super::tracked::Present;
use crate::semantics::generic::is_well_formed;
use crate::semantics::{Behaviour, Port, Signature, Slot, Subject};
use matcher_gen::expr::Operator::Slt;
use matcher_gen::model::{Owner, Sort, VarId};
use matcher_runtime::ir::{Opcode, Typing, opcode};
use std::sync::Arc;

pub struct GenericInst<'a> {
    pub opcode: Opcode,
    pub intrinsic: Option<u16>,
    pub results: &'a [VarId],
    /// Each input, with its variable if it has one.
    pub inputs: Vec<(Option<VarId>, Held)>,
    pub flags: Present,
    pub access: Option<Access>,
}

impl Instance<'_, '_> {
    /// Binds the instruction's results, and gives its behaviour unless it is a copy.
    /// Fails as impossible if no valid MIR has it at these types.
    pub(super) fn generic(
        &mut self,
        side: Side,
        inst: &GenericInst,
    ) -> Built<Option<Arc<Behaviour>>> {
        let is_register = |var: &VarId| {
            matches!(self.case.var(*var).sort, Sort::Reg { .. } | Sort::GenericTemp { .. })
        };
        let inputs = inst.inputs.iter().map(|(var, _)| var.filter(is_register));
        let registers: Vec<_> = inst.results.iter().copied().map(Some).chain(inputs).collect();
        let operands: Vec<_> = inst.inputs.iter().map(|input| input.1).collect();
        if let (opcode::COPY, &[result], &[held]) = (inst.opcode, inst.results, &operands[..]) {
            let bits = self.slot_of(result)?.total_bits();
            let value = self.terms.resize(held.value, bits);
            return self.bind(result, Held { value, ..held }).map(|()| None);
        }
        let mut slots = Vec::new();
        for (index, register) in registers.iter().enumerate() {
            slots.push(match *register {
                Some(var) => self.slot_of(var)?,
                None => Slot::plain(self.terms.width(operands[index - inst.results.len()].value)),
            });
        }
        let signature = |slots: &[Slot]| {
            let (results, inputs) = slots.split_at(inst.results.len());
            let memory_bits = inst.access.map_or(0, |access| access.bits);
            Signature { results: results.into(), inputs: inputs.into(), memory_bits }
        };
        if !is_well_formed(inst.opcode, &signature(&slots)) {
            return Err(Stop::Impossible);
        }
        let subject =
            |slots: &[Slot]| Subject::Generic(inst.opcode, inst.intrinsic, signature(slots));
        self.bound_numbers(side, inst, &slots);
        let behaviour = self.semantics.behaviour(subject(&slots))?;
        for &index in &behaviour.reads_booleans {
            if let Some(var) = registers[index] {
                slots[index].boolean = self.booleans_of(var)?;
            }
        }
        let behaviour = self.semantics.behaviour(subject(&slots))?;
        let combines = self.case.owner == Owner::Combine;
        if let (true, opcode::G_FENCE, &[order, scope]) = (combines, inst.opcode, &operands[..]) {
            let fence = [order, scope].map(|held| self.terms.zext(held.value, 64));
            self.effects.of(side).generic_fences.push(fence);
        }
        if inst.opcode == opcode::G_FREEZE {
            self.settle(&operands);
        }
        let earlier = self.terms.program.calls.len();
        let outputs = self.run(side, &behaviour, &operands, |_, port| match port {
            Port::Flag(flag) => value_of(&inst.flags, flag),
            _ => inst.access.map(|access| access.ordering),
        })?;
        if inst.opcode == opcode::G_IMPLICIT_DEF {
            self.let_float(earlier);
        } else if let Some(&Some(value)) = outputs.values.first() {
            let filled = match inst.opcode {
                opcode::G_ANYEXT | opcode::G_EXTRACT_VECTOR_ELT => slots[1].bits,
                _ => inst.access.map_or(slots[0].bits, |access| access.bits),
            };
            self.let_spare_bits_float(value, (slots[0], filled), earlier);
        }
        let values = outputs.values.into_iter().flatten().zip(outputs.poisons);
        for (&var, (value, poison)) in inst.results.iter().zip(values) {
            let mut held = Held { poison, ..self.plain(value) };
            if combines && var == inst.results[0] && self.loads(inst.opcode) {
                held = self.as_loaded(var, held, side)?;
            }
            self.bind(var, held)?;
        }
        Ok(Some(behaviour))
    }

    /// The immediates of a matched instruction are within their bounds, and those of a built one must be.
    fn bound_numbers(&mut self, side: Side, inst: &GenericInst, slots: &[Slot]) {
        let Some(shared) = inst.opcode.shared().filter(|shared| !shared.demands.is_empty()) else {
            return;
        };
        let typing = Typing::of(shared, inst.results.len(), slots.iter().map(|slot| slot.extent()));
        for (index, &(_, Held { value, .. })) in inst.inputs.iter().enumerate() {
            let Some((least, greatest)) = shared.bounds(index).map(|bounds| bounds.range(&typing))
            else {
                continue;
            };
            let width = self.terms.width(value);
            let widest = i128::MAX >> 128u32.saturating_sub(width);
            let [least, greatest] = [least.max(!widest), greatest.min(widest)]
                .map(|bound| self.terms.number(bound, width));
            let outside =
                [self.terms.binary(Slt, value, least), self.terms.binary(Slt, greatest, value)];
            let outside = self.terms.any(outside);
            match side {
                Side::Target => self
                    .effects
                    .faults
                    .push((format!("its `{}` has a number out of bounds", shared.name), outside)),
                _ => self.effects.facts.push(self.terms.not(outside)),
            }
        }
    }
}
