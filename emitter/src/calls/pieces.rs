//! A value to the pieces in which it is passed, and back.

use super::{Lowered, refuse};
use alloc::vec::Vec;
use matcher_runtime::Target;
use matcher_runtime::ir::{Extension, Operand, Param, Reg, Type, opcode};
use matcher_runtime::legalize::Lowering;

fn is_integer(ty: Type) -> bool {
    !ty.is_float() && !ty.is_vector()
}

fn integer(bits: u32) -> Lowered<Type> {
    Type::scalar(bits).ok_or_else(|| refuse("a value is too wide to pass"))
}

fn cast(with: &mut Lowering, value: Reg, to: Type) -> Lowered<Reg> {
    if with.type_of(value) == to { Ok(value) } else { with.cast(value, to) }
}

/// Whether a piece is a vector of integers with its lanes widened.
pub fn has_wider_lanes(target: &Target, piece: Type, whole: Type) -> bool {
    whole.is_vector()
        && piece.is_vector()
        && is_integer(whole.element())
        && piece.lanes() == whole.lanes()
        && target.bits(piece) > target.bits(whole)
}

/// How values of one type become pieces of another.
#[derive(Clone, Copy)]
pub struct Cut {
    whole: Type,
    whole_bits: u32,
    extension: Extension,
    ones: bool,
    /// The type of each piece.
    pub piece: Type,
    piece_bits: u32,
    widens_lanes: bool,
}

impl Cut {
    pub fn new(target: &Target, with: &Lowering, param: Param, piece: Type, ones: bool) -> Cut {
        let (whole, extension) = (param.ty, param.extension);
        let (whole_bits, piece_bits) = (target.bits(whole), target.bits(piece));
        let widens_lanes = has_wider_lanes(target, piece, whole);
        let is_loose = is_integer(whole) && extension == Extension::None && !ones;
        let fits = whole_bits == piece_bits || whole_bits < piece_bits && is_loose;
        if fits && is_integer(whole) == is_integer(piece) && with.holds(whole) {
            return Cut {
                whole,
                whole_bits,
                extension,
                ones,
                piece: whole,
                piece_bits: whole_bits,
                widens_lanes,
            };
        }
        Cut { whole, whole_bits, extension, ones, piece, piece_bits, widens_lanes }
    }

    /// The part of a long vector that makes one piece.
    fn subvector(&self) -> Option<Type> {
        let lane = self.whole_bits / self.whole.lanes();
        let divides = self.whole_bits.is_multiple_of(self.piece_bits)
            && self.piece_bits.is_multiple_of(lane)
            && self.piece_bits > lane;
        Type::vector(self.piece_bits / lane, self.whole.element()).filter(|_| divides)
    }

    /// Replaces the contents of `out` with the pieces, the lowest first.
    pub fn split(&self, with: &mut Lowering, value: Reg, out: &mut Vec<Reg>) -> Lowered<()> {
        out.clear();
        if self.whole_bits == self.piece_bits {
            out.push(value);
        } else if self.widens_lanes {
            out.push(with.op(opcode::G_ANYEXT, self.piece, &[Operand::reg(value)])?);
        } else if let Some(part) = self.subvector() {
            with.split(value, part, Extension::None, out)?;
        } else {
            let (bits, part) =
                (cast(with, value, integer(self.whole_bits)?)?, integer(self.piece_bits)?);
            if self.whole_bits > self.piece_bits {
                with.split(bits, part, self.extension, out)?;
            } else if self.ones {
                let low = with.resize(bits, part, Extension::None)?;
                let high = with.constant(part, -1 << self.whole_bits.min(127));
                out.push(with.op(opcode::G_OR, part, &[Operand::reg(low), Operand::reg(high)])?);
            } else {
                out.push(with.resize(bits, part, self.extension)?);
            }
        }
        out.iter_mut().try_for_each(|own| cast(with, *own, self.piece).map(|piece| *own = piece))
    }

    pub fn join(&self, with: &mut Lowering, pieces: &mut [Reg]) -> Lowered<Reg> {
        if self.whole_bits == self.piece_bits {
            return cast(with, pieces[0], self.whole);
        } else if self.widens_lanes {
            return with.op(opcode::G_TRUNC, self.whole, &[Operand::reg(pieces[0])]);
        }
        let (part, joined) = match self.subvector() {
            Some(part) => (part, self.whole),
            None => (integer(self.piece_bits)?, integer(self.whole_bits)?),
        };
        pieces.iter_mut().try_for_each(|own| cast(with, *own, part).map(|piece| *own = piece))?;
        let joined = with.join(joined, pieces, self.extension)?;
        cast(with, joined, self.whole)
    }
}
