//! The reductions that have no generic opcode. clang makes them of plain searches and sums.

use super::Translation;
use super::intrinsics::misused;
use crate::error::{Result, unsupported};
use alloc::vec::Vec;
use llvm_reader::Operand;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Predicate, Reg, Type};

/// Each part is a shuffle of the whole vector, so the work grows with the square of their number.
const MAX_PARTS: u32 = 64;

impl Translation<'_> {
    /// How many lanes are zero before the first that is not.
    pub(super) fn leading_zero_lanes(&mut self, ty: Type, vector: &Operand) -> Result<Reg> {
        let (lanes, mut mask) = (self.ty(vector.ty)?, self.value(vector)?);
        let whole = Type::scalar(lanes.lanes()).filter(|_| lanes.is_vector() && !ty.is_vector());
        let Some(whole) = whole else { return misused() };
        let truths = lanes.with_element(Type::S1);
        if lanes != truths {
            let zero = self.in_each_lane(lanes, 0)?;
            mask = self.build.compare(Predicate::NE, truths, mask, zero)?;
        }
        let bits = self.build.convert(G_BITCAST, whole, mask)?;
        let count = self.build.unary(G_CTTZ, bits)?;
        self.resize(count, ty, G_ZEXT)
    }

    /// Adds a long vector to a short one, part by part. LLVM promises only the total of the lanes.
    pub(super) fn partial_sum(&mut self, start: &Operand, terms: &Operand) -> Result<Reg> {
        let (short, long) = (self.ty(start.ty)?, self.ty(terms.ty)?);
        if !short.is_vector()
            || !long.is_vector()
            || short.element() != long.element()
            || !long.lanes().is_multiple_of(short.lanes())
        {
            return misused();
        } else if long.lanes() / short.lanes() > MAX_PARTS {
            return unsupported(format_args!("a partial sum of over {MAX_PARTS} parts"));
        }
        let (mut sum, terms) = (self.value(start)?, self.value(terms)?);
        for first in (0..long.lanes()).step_by(short.lanes() as usize) {
            let mask: Vec<_> = (first..first + short.lanes()).map(Some).collect();
            let part = self.shuffle(short, terms, terms, &mask)?;
            sum = self.build.binary(G_ADD, sum, part)?;
        }
        Ok(sum)
    }
}
