//! Shuffles, inserts, extracts and the like, done by taking vectors apart into their lanes.

use super::build::Op;
use super::values::What;
use super::{Error, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Opcode, Predicate, Reg};
use alloc::{vec, vec::Vec};

/// Whether an opcode moves lanes about.
pub(super) fn rearranges(opcode: Opcode) -> bool {
    matches!(
        opcode,
        G_BUILD_VECTOR
            | G_BUILD_VECTOR_TRUNC
            | G_CONCAT_VECTORS
            | G_SPLAT_VECTOR
            | G_SHUFFLE_VECTOR
            | G_PERMUTE
            | G_VECTOR_CONSTANT
            | G_INSERT_SUBVECTOR
            | G_EXTRACT_SUBVECTOR
            | G_INSERT_VECTOR_ELT
            | G_EXTRACT_VECTOR_ELT
    )
}

impl Lowering<'_> {
    /// The result of an opcode that [`rearranges`].
    pub(super) fn rearrange(&mut self, op: Op) -> Result<Reg> {
        let ty = op.ty();
        let has_index = matches!(op.opcode, G_INSERT_VECTOR_ELT | G_EXTRACT_VECTOR_ELT);
        let sources = &op.inputs[..op.inputs.len().saturating_sub(has_index.into())];
        let mut lanes = Vec::new();
        for source in sources.iter().filter_map(|source| source.as_reg()) {
            lanes.extend(self.lanes(source)?);
        }
        let malformed = || Error::invalid("an instruction's lanes do not fit its types");
        let (count, last) = (ty.lanes() as usize, *op.inputs.last().ok_or_else(malformed)?);
        let position = last.number().and_then(|number| usize::try_from(number).ok());
        let number = |at| op.inputs.get(at).and_then(|&own| self.function.number(own));
        let lanes = match op.opcode {
            G_SPLAT_VECTOR => lanes.repeat(count),
            G_SHUFFLE_VECTOR => {
                let undefined = self.virtual_value(ty.element(), What::Undefined);
                let mask = self.function.lanes_of_mask(last).ok_or_else(malformed)?;
                mask.map(|index| {
                    index.and_then(|index| lanes.get(index as usize).copied()).unwrap_or(undefined)
                })
                .collect()
            }
            G_VECTOR_CONSTANT => {
                let (low, high) = number(0).zip(number(1)).ok_or_else(malformed)?;
                let (all, bits) =
                    (u128::from(low as u64) | (high as u128) << 64, self.target.lane_bits(ty));
                let lane = |at| self.constant(ty.element(), all.unbounded_shr(at * bits) as i128);
                (0..ty.lanes()).map(lane).collect()
            }
            G_PERMUTE => {
                let (places, sides) = number(2).zip(number(3)).ok_or_else(malformed)?;
                super::permute::sources(ty, places, sides)
                    .filter_map(|at| lanes.get(at).copied())
                    .collect()
            }
            G_EXTRACT_SUBVECTOR => {
                position.and_then(|at| lanes.get(at..at + count)).ok_or_else(malformed)?.to_vec()
            }
            G_INSERT_SUBVECTOR => {
                let (whole, part) = lanes.split_at_mut_checked(count).ok_or_else(malformed)?;
                position
                    .and_then(|at| whole.get_mut(at..at + part.len()))
                    .ok_or_else(malformed)?
                    .copy_from_slice(part);
                whole.to_vec()
            }
            G_INSERT_VECTOR_ELT => {
                let (&new, old) = lanes.split_last().ok_or_else(malformed)?;
                let (new, index) = (self.as_lane(new, ty.element())?, op.reg(2)?);
                (0..)
                    .zip(old)
                    .map(|(at, &old)| self.if_index_is(index, at, new, old))
                    .collect::<Result<_>>()?
            }
            G_EXTRACT_VECTOR_ELT => {
                let (index, &first) = (op.reg(1)?, lanes.first().ok_or_else(malformed)?);
                let mut others = (0..).zip(&lanes).skip(1);
                vec![others.try_fold(first, |found, (at, &lane)| {
                    self.if_index_is(index, at, lane, found)
                })?]
            }
            _ => lanes,
        };
        let vector = self.vector(ty, &lanes)?;
        // Put a splat in a register here, and not where it is read, which is often in a loop.
        // Do the same for a vector whose source was in a register.
        let is_splat = matches!(op.opcode, G_SPLAT_VECTOR | G_SHUFFLE_VECTOR)
            && self.only_lane(&lanes).is_some();
        let is_whole =
            sources.iter().filter_map(|own| own.as_reg()).any(|own| self.is_in_registers(own));
        if (is_splat || is_whole) && !self.has_constant_lanes(vector) {
            self.assembled(vector)
        } else {
            Ok(vector)
        }
    }

    /// `then` if `index` holds the number `at`, and else `otherwise`.
    fn if_index_is(&mut self, index: Reg, at: u32, then: Reg, otherwise: Reg) -> Result<Reg> {
        let ty = self.type_of(index);
        if at.checked_shr(ty.0).unwrap_or(0) != 0 {
            return Ok(otherwise);
        } else if let Some(known) = self.unsigned_of(index) {
            return Ok(if known == at.into() { then } else { otherwise });
        }
        let at = self.constant(ty, at.into());
        let is_there = self.compare(Predicate::EQ, index, at)?;
        self.op(G_SELECT, self.type_of(then), &[is_there.into(), then.into(), otherwise.into()])
    }
}
