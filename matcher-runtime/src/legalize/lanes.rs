//! From a vector in registers to its lanes, and back: by the target's instructions, or through the stack.

use super::cast::has_whole_bytes;
use super::values::{Value, What};
use super::{Cause, Lowering, Result};
use crate::expr::mask;
use crate::ir::opcode::{G_BUILD_VECTOR, G_VECTOR_CONSTANT};
use crate::ir::{Constant, Reg, Type};
use alloc::{vec, vec::Vec};

impl Lowering<'_> {
    /// The lanes of a vector, or a scalar by itself.
    pub(super) fn lanes(&mut self, reg: Reg) -> Result<Vec<Reg>> {
        let Value { ty, what, real, .. } = self.value(reg);
        self.check_width(ty)?;
        self.check_room()?;
        match what {
            _ if !ty.is_vector() => return Ok(vec![reg]),
            What::Parts(run) => return Ok(self.parts(run).to_vec()),
            What::Undefined => {
                return Ok(vec![self.virtual_value(ty.element(), what); ty.lanes() as usize]);
            }
            What::Pieces(run) => {
                let mut lanes = Vec::new();
                for piece in self.parts(run).to_vec() {
                    lanes.extend(self.lanes(piece)?);
                }
                lanes.truncate(ty.lanes() as usize);
                return lanes.into_iter().map(|lane| self.as_lane(lane, ty.element())).collect();
            }
            What::Real if has_whole_bytes(ty) => {}
            _ => return Err(Cause::NoRegister(ty.element()).into()),
        }
        if let Some(run) = self.work.scratch.lanes.get((real, ty, self.block)) {
            return Ok(self.parts(run).to_vec());
        }
        let lanes = match self.extracted_lanes(reg)? {
            Some(lanes) => lanes,
            None => self.lanes_through_stack(reg)?,
        };
        let vector = self.of_parts(ty, &lanes);
        if let What::Parts(run) = self.value(vector).what {
            self.work.scratch.lanes.insert((real, ty, self.block), run);
        }
        Ok(lanes)
    }

    fn extracted_lanes(&mut self, reg: Reg) -> Result<Option<Vec<Reg>>> {
        let ty = self.type_of(reg);
        let Some(piece) = self.piece_type(ty) else { return Ok(None) };
        let whole = match self.target.bits(ty) == self.target.bits(piece) {
            true => Some(self.cast(reg, piece)?),
            false => self.short_register_as_piece(reg, piece)?,
        };
        let (Some(whole), mut lanes) = (whole, Vec::new()) else { return Ok(None) };
        for at in 0..ty.lanes() {
            let Some(lane) = self.try_extract(whole, at)? else { return Ok(None) };
            lanes.push(self.cast(lane, ty.element())?);
        }
        Ok(Some(lanes))
    }

    fn lanes_through_stack(&mut self, reg: Reg) -> Result<Vec<Reg>> {
        let ty = self.type_of(reg);
        let step = self.target.lane_bits(ty) / 8;
        // A register that the target cannot store would be stored by its lanes.
        let outer = self.work.scratch.splitting.replace(reg);
        if outer == Some(reg) {
            return Err(Cause::NoRegister(ty).into());
        }
        self.in_scratch(reg, |own, start, align| {
            own.work.scratch.splitting = outer;
            let lane = |index: u32| {
                let address = own.offset(start, (index * step).into())?;
                own.load(ty.element(), address, align.min(1 << step.trailing_zeros()))
            };
            (0..ty.lanes()).map(lane).collect()
        })
    }

    /// A vector that is kept as its lanes or in a piece, put together without the stack.
    fn made_in_registers(&mut self, reg: Reg) -> Result<Option<Reg>> {
        let ty = self.type_of(reg);
        let Some(piece) = self.piece_type(ty) else { return Ok(None) };
        if piece == ty {
            let lanes = self.lanes(reg)?;
            return self.assemble(ty, &lanes);
        }
        let bits = match self.target.bits(ty) == self.target.bits(piece) {
            true => Some(self.pieces(reg, piece)?[0]),
            false => self.short_bits(reg)?,
        };
        bits.map(|bits| self.cast_in_registers(bits, ty)).transpose()
    }

    /// Machines make some vectors without a load, above all those of zeros or of ones.
    fn new_constant_vector(&mut self, ty: Type, constant: Constant) -> Result<Reg> {
        let bits = constant.bits & mask(self.target.bits(ty));
        let halves = [bits, bits >> 64].map(|half| self.function.imm((half as i64).into()));
        if let Some(whole) = self.try_op(G_VECTOR_CONSTANT, ty, &halves)? {
            return Ok(whole);
        }
        if let (number @ (-1 | 0), Some(words)) = (constant.bits as i128, self.integer_piece(32))
            && self.target.bits(words) == self.target.bits(ty)
            && let lane = self.constant(Type::S32, number)
            && let Some(splat) = self.try_splat(words, lane)?
        {
            return self.cast(splat, ty);
        }
        self.pooled(ty, constant)
    }

    /// A register with a vector that is kept as its lanes or in a piece.
    pub(super) fn vector_register(&mut self, reg: Reg) -> Result<Reg> {
        let ty = self.type_of(reg);
        let whole = if self.is_literal {
            let lanes = self.lanes(reg)?.into_iter().map(|lane| Ok(self.register(lane)?.into()));
            let lanes = lanes.collect::<Result<Vec<_>>>()?;
            self.raw_value(G_BUILD_VECTOR, ty, &lanes)?
        } else if let Some(constant) = self.constant_vector(reg) {
            self.once_in_block(ty, constant, Self::new_constant_vector)?
        } else if let Some(whole) = self.made_in_registers(reg)? {
            return self.register(whole);
        } else {
            let lanes = self.lanes(reg)?;
            let lanes = self.of_parts(ty, &lanes);
            self.in_scratch(lanes, |own, address, align| own.load(ty, address, align))?
        };
        if matches!(self.value(whole).what, What::Real) {
            self.register(whole)
        } else {
            Err(Cause::NoRegister(ty).into())
        }
    }
}
