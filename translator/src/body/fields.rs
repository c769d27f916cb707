//! Bit fields in wide integers, of which clang makes many.
//!
//! It reads a field by shifting the whole. Cutting off the words above the field first spares the
//! legalizer from shifting those too.

use super::Translation;
use crate::error::Result;
use llvm_reader::{Opcode as Ir, Operand, Value};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Opcode, Reg, Type};

const WORD_BITS: u32 = 64;

impl Translation<'_> {
    /// The result of an operation on `first` and `rest`, if it reads a field.
    #[inline]
    pub(super) fn field(
        &mut self,
        opcode: Ir,
        ty: Type,
        first: Reg,
        rest: &[Operand],
    ) -> Result<Option<Reg>> {
        match (opcode, rest.first().map(|second| second.value)) {
            _ if ty.is_vector() => Ok(None),
            (Ir::Trunc, _) => self.low_bits(first, ty.0, ty),
            (Ir::And, Some(Value::Int(mask @ 1..))) => {
                let Some(bits) = self.low_bits(first, mask.ilog2() + 1, ty)? else {
                    return Ok(None);
                };
                let mask = self.integer(ty, mask)?;
                Ok(Some(self.build.binary(G_AND, bits, mask)?))
            }
            (Ir::AShr, Some(Value::Int(down))) if ty.0 > WORD_BITS && down < ty.0.into() => {
                let shifted = self.shift_of(first, G_SHL).filter(|&(_, up)| i64::from(up) <= down);
                let Some((whole, up)) = shifted else { return Ok(None) };
                let field = self.cut_and_shift(whole, ty.0 - up, G_ASHR, down as u32 - up)?;
                self.resize(field, ty, G_SEXT).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// A value of a type that has so many low bits of `value`, if fewer words give them.
    fn low_bits(&mut self, value: Reg, bits: u32, ty: Type) -> Result<Option<Reg>> {
        let function = self.build.function();
        let cut = function.reg(value).def().filter(|&def| function.opcode(def) == G_TRUNC);
        let value = cut.and_then(|def| function.inputs(def)[0].as_reg()).unwrap_or(value);
        let Some((whole, down)) = self.shift_of(value, G_LSHR) else { return Ok(None) };
        let needed = (down + bits).next_multiple_of(WORD_BITS);
        if needed >= self.build.type_of(whole)?.0 {
            return Ok(None);
        }
        let field = self.cut_and_shift(whole, needed, G_LSHR, down)?;
        self.resize(field, ty, G_ZEXT).map(Some)
    }

    /// The input and the amount of the shift of a wide integer that has made a value.
    fn shift_of(&mut self, value: Reg, opcode: Opcode) -> Option<(Reg, u32)> {
        let bits =
            self.build.type_of(value).ok().filter(|ty| ty.0 > WORD_BITS && !ty.is_vector())?.0;
        let (_, input, amount) = self.with_constant(value, opcode)?;
        Some((input, u32::try_from(amount).ok().filter(|&amount| amount < bits)?))
    }

    fn cut_and_shift(&mut self, whole: Reg, bits: u32, opcode: Opcode, amount: u32) -> Result<Reg> {
        let (low, amount) =
            (self.resize(whole, Type(bits), G_ZEXT)?, self.integer(Type::S32, amount.into())?);
        Ok(self.build.binary(opcode, low, amount)?)
    }
}
