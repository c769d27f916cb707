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
    /// The number of the first lane that is not zero, or the number of lanes if all are.
    pub(super) fn first_set_lane(&mut self, ty: Type, vector: &Operand) -> Result<Reg> {
        let (lanes, mut mask) = (self.ty(vector.ty)?, self.value(vector)?);
        let is_integer = |own: Type| !(own.is_vector() || own.is_float() || own.is_pointer());
        let fits = lanes.is_vector() && is_integer(lanes.element()) && is_integer(ty);
        let Some(whole) = Type::scalar(lanes.lanes()).filter(|_| fits) else { return misused() };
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
        if !short.is_vector() || !long.is_vector() || !long.lanes().is_multiple_of(short.lanes()) {
            return misused();
        } else if short.element() != long.element() {
            return unsupported("a partial sum with lanes of two types");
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
