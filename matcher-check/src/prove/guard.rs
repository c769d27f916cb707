//! What guards and computed immediates read, and what their answers imply.

use super::instance::Instance;
use super::stop::Built;
use matcher_gen::expr::{Expr, Id, Operator::*};
use matcher_gen::model::VarId;
use matcher_runtime::table::{Input, Property};
use rustc_hash::FxHashMap;

impl Instance<'_, '_> {
    /// A guard or computed immediate.
    pub fn expression(&mut self, expr: &Expr) -> Built<Id> {
        let mut inputs = FxHashMap::default();
        for id in expr.inputs() {
            let Input { subject, property } = Input::from_id(id);
            inputs.insert(id, self.property(VarId(subject), property)?);
        }
        Ok(self.terms.import(expr, |graph, id, width| graph.zext(inputs[&id], width)))
    }

    /// What a guard reads. An analysis may know any part of the truth, so its answer is an unknown.
    fn property(&mut self, var: VarId, property: Property) -> Built<Id> {
        let bits = match property {
            Property::SignBits => (self.slot_of(var)?.bits.ilog2() + 1).max(8),
            _ => 64,
        };
        let mut answer = self.unknown(var, property as u32, bits);
        if property == Property::SignBits {
            self.immediates.push(answer);
            answer = self.terms.zext(answer, 64);
        }
        match property {
            Property::Value => return Ok(self.value_of(var)?.value),
            Property::Width => {
                let bits = self.slot_of(var)?.bits;
                return Ok(self.terms.constant(bits.into(), 64));
            }
            Property::MemoryBits if self.accesses.contains_key(&var) => {
                return Ok(self.terms.constant(self.accesses[&var].bits.into(), 64));
            }
            Property::KnownZeros | Property::KnownOnes | Property::SignBits => {
                let (slot, value) = (self.slot_of(var)?, self.value_of(var)?.value);
                for value in self.sightings(value) {
                    for index in 0..slot.lanes {
                        let lane = self.terms.extract(value, index * slot.bits, slot.bits);
                        self.assume_analysis(property, lane, answer);
                    }
                }
            }
            Property::SymbolAlign => {
                let (address, offset) = (
                    self.unknown(var, Property::Value as u32, 64),
                    self.unknown(var, Property::Offset as u32, 64),
                );
                let base = self.terms.binary(Sub, address, offset);
                self.assume_aligned(base, answer);
            }
            Property::MemoryAlign => {
                if let Some(address) = self.accesses.get(&var).and_then(|access| access.address) {
                    self.assume_aligned(address, answer);
                }
            }
            _ => {}
        }
        Ok(answer)
    }

    fn assume_analysis(&mut self, property: Property, value: Id, answer: Id) {
        let width = self.terms.width(value);
        if property == Property::SignBits {
            self.assume_within(answer, (1, width.into()));
            let (one, count) = (self.terms.constant(1, width), self.terms.zext(answer, width));
            let spare = self.terms.binary(Sub, count, one);
            let raised = self.terms.binary(Shl, value, spare);
            let restored = self.terms.binary(Ashr, raised, spare);
            return self.assume_equal(restored, value);
        }
        let claimed = if property == Property::KnownOnes { value } else { self.terms.not(value) };
        let claimed = self.terms.zext(claimed, 64);
        let true_part = self.terms.and(answer, claimed);
        self.assume_equal(true_part, answer);
    }

    /// `alignment` is a power of two that divides `address`.
    pub fn assume_aligned(&mut self, address: Id, alignment: Id) {
        let (zero, one) = (self.terms.constant(0, 64), self.terms.constant(1, 64));
        let (below, both) =
            (self.terms.binary(Sub, alignment, one), self.terms.or(address, alignment));
        let stray = self.terms.and(both, below);
        self.assume_equal(stray, zero);
        self.assume_within(alignment, (1, 1 << 32));
    }
}
