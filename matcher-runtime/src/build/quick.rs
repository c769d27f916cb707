//! The short way for common instructions, which are judged before they are added.
//!
//! It accepts only what the verifier would. Anything else takes the long way, which has the errors.

use super::{Builder, Result};
use crate::ir::{
    Demand, Inst, MemOperand, Opcode, Operand, Ordering, Predicate, Reg, RegData, Relation, Role,
    Type, Variadic, opcode, tag,
};

impl Builder<'_> {
    /// Whether this is a well-formed operation on scalars and pointers that has one result.
    #[inline(always)]
    pub(super) fn surely_fits(&self, opcode: Opcode, result: Type, inputs: &[Operand]) -> bool {
        let Some(shared) = opcode.shared().filter(|_| opcode != opcode::COPY) else { return false };
        let shape = &shared.shape;
        let (&[def], Variadic::No) = (shape.defs, shape.variadic) else { return false };
        if shape.inputs.len() != inputs.len() {
            return false;
        }
        let mut floats = 0u8;
        for demand in shared.demands {
            match *demand {
                Demand::Single(_) | Demand::SameLanes | Demand::OneOrSameLanes => {}
                Demand::Floats(number) => floats |= 1 << number,
                _ => return false,
            }
        }
        let mut types = [Type::NONE; 4];
        let mut takes = |role: Role, ty: Type| {
            let (number, fits) = match role {
                Role::Value(number) => (number, true),
                Role::Pointer(number) => (number, ty.is_pointer()),
                Role::Scalar(number) => {
                    (number, !ty.is_pointer() && ty.is_float() == (floats >> number & 1 != 0))
                }
                _ => return false,
            };
            let earlier = core::mem::replace(&mut types[usize::from(number & 3)], ty);
            fits && ty != Type::NONE && !ty.is_vector() && (earlier == ty || earlier == Type::NONE)
        };
        let mut fits = takes(def, result);
        for (&input, &role) in inputs.iter().zip(shape.inputs) {
            fits &= match (self.function.reg_of(input), role) {
                (Some(reg), _) => input.0 as u32 == 0 && takes(role, reg.ty),
                (None, Role::IntPredicate | Role::FloatPredicate) => {
                    let predicate = input.number().map(|number| Predicate(number as u8));
                    input.has_tag(tag::PREDICATE)
                        && input.flags().is_empty()
                        && predicate.is_some_and(|own| own.is_int() == (role == Role::IntPredicate))
                }
                _ => false,
            };
        }
        fits && (shape.relation == Relation::Unrelated
            || shape.relation.holds(self.target.bits(types[0]), self.target.bits(types[1])))
    }

    /// Whether this is an access to the whole of a value that is not atomic.
    #[inline(always)]
    pub(super) fn is_plain_access(&self, value: Type, address: Reg, memory: &MemOperand) -> bool {
        self.type_of(address).is_ok_and(|ty| ty == Type::P0)
            && value != Type::NONE
            && memory.bits == self.target.bits(value)
            && memory.ordering == Ordering::NotAtomic
    }

    /// Adds an instruction with one result that is known to be well formed.
    #[inline(always)]
    pub(super) fn define_unchecked(
        &mut self,
        opcode: Opcode,
        result: RegData,
        inputs: &[Operand],
    ) -> Result<Reg> {
        self.check_open()?;
        let result = self.function.push_reg(result);
        self.function.insert_parts(self.position, opcode, &[result], inputs);
        Ok(result)
    }

    /// The same, with no result.
    #[inline(always)]
    pub(super) fn effect_unchecked(&mut self, opcode: Opcode, inputs: &[Operand]) -> Result<Inst> {
        self.check_open()?;
        Ok(self.function.insert_parts(self.position, opcode, &[], inputs))
    }
}
