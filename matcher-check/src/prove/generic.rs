//! Runs a generic instruction: of a pattern, or of a combine rule's output.

use super::effects::Side;
use super::instance::{Access, Built, Held, Instance, Stop};
use crate::semantics::generic::{is_catalogued, is_well_formed};
use crate::semantics::{Port, Signature, Slot, Subject};
use matcher_gen::expr::Id;
use matcher_gen::model::{Sort, VarId};
use matcher_runtime::ir::{Flags, Opcode, opcode};

pub struct GenericInst<'a> {
    pub opcode: Opcode,
    pub intrinsic: Option<u16>,
    pub results: &'a [VarId],
    /// Each input, with its variable if it has one.
    pub inputs: Vec<(Option<VarId>, Held)>,
    /// The flags that it may have, each with whether it does.
    pub flags: Vec<(Flags, Id)>,
    pub access: Option<Access>,
}

impl Instance<'_, '_> {
    /// Binds the instruction's results. Fails as impossible if no valid MIR has it at these types.
    pub(super) fn generic(&mut self, side: Side, inst: &GenericInst) -> Built<()> {
        let is_register = |var: &VarId| {
            matches!(self.case.var(*var).sort, Sort::Reg { .. } | Sort::GenericTemp { .. })
        };
        let inputs = inst.inputs.iter().map(|(var, _)| var.filter(is_register));
        let registers: Vec<_> = inst.results.iter().copied().map(Some).chain(inputs).collect();
        let operands: Vec<_> = inst.inputs.iter().map(|input| input.1).collect();
        if let (opcode::COPY, &[result], &[held]) = (inst.opcode, inst.results, &operands[..]) {
            let bits = self.slot_of(result)?.total_bits();
            let value = self.terms.resize(held.value, bits);
            return self.bind(result, Held { value, ..held });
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
        // At ordinary widths an entry fails only for types such as an 8-bit float.
        let is_ordinary = is_catalogued(inst.opcode) && slots.iter().all(|slot| slot.bits <= 64);
        let behaviour = self.semantics.behaviour(subject(&slots));
        let behaviour =
            behaviour.map_err(|why| if is_ordinary { Stop::Impossible } else { why.into() })?;
        for &index in &behaviour.reads_booleans {
            if let Some(var) = registers[index] {
                slots[index].boolean = self.booleans_of(var)?;
            }
        }
        let behaviour = self.semantics.behaviour(subject(&slots))?;
        let stores_before = self.effects.of(side).stores.len();
        let results = self.run(side, &behaviour, &operands, |_, port| match port {
            Port::Flag(wanted) => {
                inst.flags.iter().find(|flag| flag.0 == wanted).map(|flag| flag.1)
            }
            _ => inst.access.map(|access| access.ordering),
        })?;
        let spread = operands
            .iter()
            .enumerate()
            .filter(|(index, _)| !behaviour.handles_poison.contains(index));
        let causes = std::mem::take(&mut self.effects.poisons)
            .into_iter()
            .chain(spread.map(|(_, held)| held.poison));
        let poison = self.terms.any(causes);
        for store in &mut self.effects.of(side).stores[stores_before..] {
            store.poison = Some(poison);
        }
        for (&var, value) in inst.results.iter().zip(results.into_iter().flatten()) {
            let held = Held { poison, ..self.plain(value) };
            self.bind(var, held)?;
        }
        Ok(())
    }
}
