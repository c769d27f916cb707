//! Vectors of any length, kept in the machine's own.
//!
//! A *piece* is a vector that fills a register. A long vector is several pieces, and a short one the
//! first lanes of a piece whose others hold anything. A *mask* is a vector of `s1`: each lane of its
//! pieces is zero or all ones, and as wide as what was compared.

use super::machine::is_integer;
use super::values::{Above, EVERYWHERE, Value, What};
use super::{Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Extension, Reg, Type};
use alloc::{vec, vec::Vec};

pub(super) fn is_mask(ty: Type) -> bool {
    ty.is_vector() && ty.element() == Type::S1
}

impl Lowering<'_> {
    /// The piece whose lanes are integers of so many bits, if the machine has one.
    pub(super) fn integer_piece(&self, bits: u32) -> Option<Type> {
        let lanes = self.planner.machine.vector_bits.checked_div(bits)?;
        Type::vector(lanes, Type::scalar(bits)?).filter(|&ty| lanes > 1 && self.holds(ty))
    }

    /// The type of a vector's pieces, if it can have any. Pointers become integers. For a mask it is
    /// the type in which one crosses an edge.
    pub(super) fn piece_type(&self, ty: Type) -> Option<Type> {
        if ty.lanes() < 2 || ty.is_scalable() {
            return None;
        } else if is_mask(ty) {
            let bits = self.planner.machine.vector_bits / ty.lanes().next_power_of_two();
            return self.integer_piece(bits.clamp(8, 64));
        }
        let integers = self.integer_piece(self.target.lane_bits(ty))?;
        if !ty.is_float() {
            return Some(integers);
        }
        Some(integers.with_element(ty)).filter(|&own| self.holds(own) && self.holds(ty.element()))
    }

    /// Whether a value is a vector that is in registers already.
    pub(super) fn is_in_registers(&self, reg: Reg) -> bool {
        let own = self.value(reg);
        own.ty.is_vector() && (own.scope == EVERYWHERE || matches!(own.what, What::Pieces(_)))
    }

    pub(super) fn of_pieces(&mut self, ty: Type, pieces: &[Reg]) -> Reg {
        if self.type_of(pieces[0]) == ty {
            return pieces[0];
        }
        let run = self.add_parts(pieces);
        self.virtual_value(ty, What::Pieces(run))
    }

    /// The width of the lanes in which a mask is kept, if it is in registers.
    pub(super) fn mask_bits(&self, mask: Reg) -> Option<u32> {
        let What::Pieces(run) = self.value(mask).what else { return None };
        Some(self.target.lane_bits(self.type_of(self.parts(run)[0])))
    }

    /// A vector's pieces. Their type is its [own](Lowering::piece_type), or for a mask any of integers.
    pub(super) fn pieces(&mut self, reg: Reg, piece: Type) -> Result<Vec<Reg>> {
        let Value { ty, what, .. } = self.value(reg);
        match what {
            _ if ty == piece => return Ok(vec![reg]),
            What::Pieces(run) => {
                let own = self.parts(run).to_vec();
                return self.resize_pieces(own, ty.lanes(), piece, Extension::Sign, is_mask(ty));
            }
            What::Real if self.target.bits(ty) == self.target.bits(piece) => {
                return Ok(vec![self.cast(reg, piece)?]);
            }
            What::Real => {
                if let Some(whole) = self.short_register_as_piece(reg, piece)? {
                    return Ok(vec![whole]);
                }
            }
            _ => {}
        }
        let (mut lanes, count) = (self.lanes(reg)?, piece.lanes() as usize);
        for lane in &mut lanes {
            *lane = match is_mask(ty) {
                true => self.resize(*lane, piece.element(), Extension::Sign)?,
                false => self.cast(*lane, piece.element())?,
            };
        }
        let spare = match self.has_constant_lanes(reg) {
            true => lanes[0],
            false => self.virtual_value(piece.element(), What::Undefined),
        };
        lanes.resize(lanes.len().next_multiple_of(count), spare);
        Ok(lanes.chunks(count).map(|lanes| self.of_parts(piece, lanes)).collect())
    }

    /// The scalar that best holds the bits of a vector that is shorter than a piece.
    pub(super) fn short_carrier(&self, ty: Type) -> Option<Type> {
        let bits = self.target.bits(ty);
        self.piece_type(ty).filter(|_| !is_mask(ty))?;
        let piece = self.integer_piece(bits)?;
        let float = Type::float(bits).filter(|&own| self.holds(own));
        Some(float.filter(|&own| self.holds(piece.with_element(own))).unwrap_or(Type(bits)))
    }

    /// The piece that starts with a short vector which has a register of its own.
    pub(super) fn short_register_as_piece(&mut self, reg: Reg, piece: Type) -> Result<Option<Reg>> {
        let Some(carrier) = self.short_carrier(self.type_of(reg)) else { return Ok(None) };
        let scalar = self.cast_in_registers(reg, carrier)?;
        self.piece_starting_with(scalar, piece)
    }

    /// A piece whose lowest bits are those of a scalar.
    pub(super) fn piece_starting_with(&mut self, scalar: Reg, piece: Type) -> Result<Option<Reg>> {
        let own = self.integer_piece(self.bits_of(scalar));
        let own = own.map(|own| own.with_element(self.type_of(scalar)));
        let Some(own) = own.filter(|&own| self.piece_type(own) == Some(own)) else {
            return Ok(None);
        };
        let empty = self.virtual_value(own, What::Undefined);
        self.try_insert(empty, scalar, 0)?.map(|whole| self.cast(whole, piece)).transpose()
    }

    /// The bits of a short vector, as its [carrier](Lowering::short_carrier).
    pub(super) fn short_bits(&mut self, reg: Reg) -> Result<Option<Reg>> {
        let ty = self.type_of(reg);
        let (Some(carrier), Some(piece)) = (self.short_carrier(ty), self.piece_type(ty)) else {
            return Ok(None);
        };
        let Some(view) = self.integer_piece(self.target.bits(ty)) else { return Ok(None) };
        let whole = self.pieces(reg, piece)?[0];
        let whole = self.cast(whole, view.with_element(carrier))?;
        self.try_extract(whole, 0)
    }

    /// A cast to or from a vector in pieces that keeps to registers, if there is one.
    pub(super) fn cast_pieces(&mut self, reg: Reg, to: Type) -> Result<Option<Reg>> {
        let Value { ty: from, what, .. } = self.value(reg);
        let of = |ty| self.piece_type(ty).filter(|_| !is_mask(ty));
        let is_real = matches!(what, What::Real);
        match (of(from), of(to)) {
            _ if is_mask(from) && is_integer(to) => self.mask_as_integer(reg, to),
            (Some(old), Some(new))
                if matches!(what, What::Pieces(_)) || is_real && !self.holds(to) =>
            {
                let pieces = self.pieces(reg, old)?.into_iter().map(|own| self.cast(own, new));
                let pieces = pieces.collect::<Result<Vec<_>>>()?;
                Ok(Some(self.of_pieces(to, &pieces)))
            }
            (Some(_), None) if matches!(what, What::Pieces(_)) && !to.is_vector() => {
                self.short_bits(reg)?.map(|bits| self.cast(bits, to)).transpose()
            }
            (None, Some(new)) if is_real && !from.is_vector() && !self.holds(to) => {
                Ok(self.piece_starting_with(reg, new)?.map(|whole| self.of_pieces(to, &[whole])))
            }
            _ => Ok(None),
        }
    }

    /// The lanes of a mask as the bits of an integer.
    fn mask_as_integer(&mut self, mask: Reg, to: Type) -> Result<Option<Reg>> {
        let What::Pieces(run) = self.value(mask).what else { return Ok(None) };
        let (pieces, wide) = (self.parts(run).to_vec(), self.planner.machine.regular(to.0.max(32)));
        let piece = self.type_of(pieces[0]);
        if !self.is_legal(Form::new(G_SIGN_MASK, &[Type::S32, piece])) {
            return Ok(None);
        }
        let mut all = self.constant(wide, 0);
        for (index, own) in (0..).zip(pieces) {
            let bits = self.op(G_SIGN_MASK, Type::S32, &[own.into()])?;
            let bits = self.resize(bits, wide, Extension::Zero)?;
            let bits = self.with_number(G_SHL, bits, (index * piece.lanes()).into())?;
            all = self.binary(G_OR, all, bits)?;
        }
        let zeros = to.0.is_multiple_of(piece.lanes());
        self.resize_knowing(all, to, Extension::None, Above { zeros, sign: false }).map(Some)
    }

    /// A vector of lanes that is put together here, and not again in each block that reads it.
    pub(super) fn assembled(&mut self, reg: Reg) -> Result<Reg> {
        let ty = self.type_of(reg);
        let Some(piece) = self.piece_type(ty) else { return Ok(reg) };
        let pieces = self.pieces(reg, piece)?;
        for &own in &pieces {
            if self.constant_vector(own).is_none() {
                self.register(own)?;
                self.work.values.all[own.0 as usize].scope = EVERYWHERE;
            }
        }
        Ok(self.of_pieces(ty, &pieces))
    }
}
