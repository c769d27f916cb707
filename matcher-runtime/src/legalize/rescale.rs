//! Makes the lanes of pieces wider or narrower, by doubling or halving them step by step.

use super::build::Op;
use super::{Cause, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Extension, Operand, Predicate, Reg, Type};
use alloc::vec::Vec;

impl Lowering<'_> {
    /// Pieces with so many integers in all, at another width.
    pub(super) fn resize_pieces(
        &mut self,
        mut pieces: Vec<Reg>,
        count: u32,
        to: Type,
        how: Extension,
        is_mask: bool,
    ) -> Result<Vec<Reg>> {
        // A lane of a mask is extended by a copy of itself.
        let how = if is_mask { Extension::None } else { how };
        loop {
            let (bits, wanted) =
                (self.target.lane_bits(self.type_of(pieces[0])), self.target.lane_bits(to));
            if bits == wanted {
                return Ok(pieces);
            }
            let next = if bits < wanted { bits * 2 } else { bits / 2 };
            let next = self.integer_piece(next).ok_or(Cause::NoRegister(to))?;
            let resized =
                (0..count.div_ceil(next.lanes()) as usize).map(|at| match bits < wanted {
                    true => self.widened_half(pieces[at / 2], at as u32 % 2, next, how),
                    false => {
                        self.narrowed_pair(pieces[2 * at], pieces.get(2 * at + 1).copied(), next)
                    }
                });
            pieces = resized.collect::<Result<_>>()?;
        }
    }

    fn narrowed_pair(&mut self, low: Reg, high: Option<Reg>, to: Type) -> Result<Reg> {
        let count = if high.is_some() { to.lanes() } else { to.lanes() / 2 };
        let evens: Vec<_> = (0..to.lanes()).map(|at| (at < count).then_some(2 * at)).collect();
        let low = self.cast(low, to)?;
        let high = high.map_or(Ok(low), |own| self.cast(own, to))?;
        self.shuffle(low, high, &evens)
    }

    /// The low or the high half of a piece, with each lane beside what extends it.
    fn widened_half(&mut self, piece: Reg, half: u32, to: Type, how: Extension) -> Result<Reg> {
        if let Some(wide) = self.extended_by_target(piece, half, to, how)? {
            return Ok(wide);
        }
        let ty = self.type_of(piece);
        let (zero, below) = (self.constant(ty, 0), Operand::predicate(Predicate::SLT));
        let above = match how {
            Extension::Zero => zero,
            Extension::Sign => self.op(G_ICMP, ty, &[below, piece.into(), zero.into()])?,
            Extension::None => piece,
        };
        let pairs =
            (0..ty.lanes()).map(|at| Some(half * to.lanes() + at / 2 + at % 2 * ty.lanes()));
        let pairs = self.shuffle(piece, above, &pairs.collect::<Vec<_>>())?;
        self.cast(pairs, to)
    }

    /// The same by an extension of a short vector, if the target has one.
    fn extended_by_target(
        &mut self,
        piece: Reg,
        half: u32,
        to: Type,
        how: Extension,
    ) -> Result<Option<Reg>> {
        let opcode = if how == Extension::Sign { G_SEXT } else { G_ZEXT };
        let short = to.with_element(self.type_of(piece));
        let view = self.integer_piece(self.target.bits(short));
        let Some((view, carrier)) = view.zip(self.short_carrier(short)) else { return Ok(None) };
        if how == Extension::None || !self.is_legal(Form::new(opcode, &[to, short])) {
            return Ok(None);
        }
        let halves = self.cast(piece, view.with_element(carrier))?;
        let Some(bits) = self.try_extract(halves, half)? else { return Ok(None) };
        let inputs = &[self.cast_in_registers(bits, short)?.into()];
        Ok(Some(self.insert(Op { opcode, types: &[to], inputs, memory: 0 })?[0]))
    }
}
