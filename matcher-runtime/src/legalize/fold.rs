//! Skips the work that splitting and widening make needless, such as adding a half that is zero.

use super::build::Op;
use super::machine::is_integer;
use super::{Lowering, Result};
use crate::expr::{Operator, apply, mask, signed};
use crate::ir::Reg;
use crate::ir::opcode::*;

impl Lowering<'_> {
    /// The result of an instruction, if its constants give it.
    pub(super) fn fold(&mut self, op: Op) -> Result<Option<Reg>> {
        let operator = match op.opcode {
            G_ADD | G_PTR_ADD => Operator::Add,
            G_SUB => Operator::Sub,
            G_MUL | G_UMULH => Operator::Mul,
            G_AND => Operator::And,
            G_OR => Operator::Or,
            G_XOR => Operator::Xor,
            G_SHL => Operator::Shl,
            G_LSHR => Operator::Lshr,
            G_ASHR => Operator::Ashr,
            G_SELECT => {
                let condition = self.constant_of(op.reg(0)?);
                return condition.map(|own| op.reg(if own & 1 == 1 { 1 } else { 2 })).transpose();
            }
            _ => return Ok(None),
        };
        let (first, second, ty) = (op.reg(0)?, op.reg(1)?, op.ty());
        if self.type_of(first) != ty {
            return Ok(None);
        }
        Ok(match (op.opcode, self.constant_of(first), self.constant_of(second)) {
            (_, None, None) => None,
            (G_MUL | G_UMULH | G_AND | G_SHL | G_LSHR | G_ASHR, Some(0), _) => Some(first),
            (G_MUL | G_UMULH | G_AND, _, Some(0)) => Some(second),
            (G_UMULH, ..) => None,
            (_, _, Some(0)) | (G_MUL, _, Some(1)) | (G_AND, _, Some(-1)) => Some(first),
            (G_ADD | G_OR | G_XOR, Some(0), _) | (G_AND, Some(-1), _) => Some(second),
            (_, Some(first), Some(_)) if is_integer(ty) && ty.0 <= 128 => {
                let second = self.unsigned_of(second).unwrap_or(u128::MAX).min(mask(ty.0));
                let result = apply(operator, ty.0, ty.0, [first as u128 & mask(ty.0), second, 0]);
                Some(self.constant(ty, signed(result, ty.0)))
            }
            _ => None,
        })
    }
}
