//! Integers at other widths.
//!
//! A width is *regular* if the target has arithmetic for it, or if it is a larger power of two. An
//! integer of the second sort is kept as its halves, and any other as the low bits of a regular one.

use super::build::Op;
use super::machine::is_integer;
use super::values::{Above, Value, What};
use super::{Error, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Extension, Operand, Reg, Type};
use alloc::{format, vec::Vec};

impl Above {
    pub fn of(extension: Extension) -> Above {
        Above { zeros: extension == Extension::Zero, sign: extension == Extension::Sign }
    }

    pub fn gives(self, extension: Extension) -> bool {
        match extension {
            Extension::None => true,
            Extension::Zero => self.zeros,
            Extension::Sign => self.sign,
        }
    }

    /// What lies above a value within a third, if this lies above it within a second, and `outer`
    /// above the second.
    fn then(self, outer: Above) -> Above {
        Above { zeros: self.zeros && (outer.zeros || outer.sign), sign: self.sign && outer.sign }
    }
}

impl Lowering<'_> {
    /// An integer truncated or extended to a type, or as it is.
    pub fn resize(&mut self, value: Reg, to: Type, how: Extension) -> Result<Reg> {
        self.resize_knowing(value, to, how, Above::default())
    }

    /// As [`Lowering::resize`], given what a truncation would drop.
    #[inline]
    pub(super) fn resize_knowing(
        &mut self,
        value: Reg,
        to: Type,
        how: Extension,
        dropped: Above,
    ) -> Result<Reg> {
        let from = self.type_of(value);
        if from == to {
            Ok(value)
        } else if !is_integer(from) || !is_integer(to) || from.min(to) == Type::NONE {
            Err(Error::invalid(format!("{from} cannot be resized to {to}")))
        } else if to < from {
            Ok(self.truncate(value, to, dropped))
        } else {
            self.extend(value, to, how)
        }
    }

    fn truncate(&mut self, mut reg: Reg, to: Type, mut above: Above) -> Reg {
        loop {
            let Value { ty, what, .. } = self.value(reg);
            match what {
                _ if ty == to => return reg,
                What::Constant(index) => {
                    return self.constant(to, self.work.values.constants[index as usize]);
                }
                What::Undefined => return self.virtual_value(to, What::Undefined),
                What::Low(wide, outer) => (reg, above) = (wide, above.then(outer)),
                What::Parts(run) if to.0 <= ty.0 / 2 => reg = self.parts(run)[0],
                _ => return self.virtual_value(to, What::Low(reg, above)),
            }
        }
    }

    fn extend(&mut self, reg: Reg, to: Type, how: Extension) -> Result<Reg> {
        let Value { ty: from, what, .. } = self.value(reg);
        let (regular, word_bits) =
            (self.planner.machine.regular(to.0), self.planner.machine.word_bits);
        match what {
            What::Undefined if how == Extension::None => return Ok(self.virtual_value(to, what)),
            What::Undefined => return Ok(self.constant(to, 0)),
            What::Constant(index) => {
                let number = self.work.values.constants[index as usize];
                if how == Extension::Sign
                    || how == Extension::None && from != Type::S1
                    || number >= 0
                {
                    return Ok(self.constant(to, number));
                } else if from.0 < 128 {
                    return Ok(self.constant(to, number & crate::expr::mask(from.0) as i128));
                }
            }
            What::Low(wide, above) if above.gives(how) => {
                let above = Above { sign: above.sign || above.zeros, ..above };
                return self.resize_knowing(wide, to, how, above);
            }
            _ => {}
        }
        if regular != to {
            let wide = self.extend(reg, regular, how)?;
            let above = Above { zeros: how == Extension::Zero, sign: how != Extension::None };
            return Ok(self.truncate(wide, to, above));
        }
        if to.0 > word_bits && from.0 <= to.0 / 2 {
            let half = Type(to.0 / 2);
            let low = self.resize(reg, half, how)?;
            let high = match how {
                Extension::Sign => self.with_number(G_ASHR, low, (half.0 - 1).into())?,
                _ => self.constant(half, 0),
            };
            return Ok(self.of_parts(to, &[low, high]));
        }
        let opcode = match how {
            Extension::None => G_ANYEXT,
            Extension::Zero => G_ZEXT,
            Extension::Sign => G_SEXT,
        };
        let wide = match what {
            What::Constant(index) => self.constant(to, self.work.values.constants[index as usize]),
            What::Low(wide, _)
                if !self.holds(from) || !self.is_legal(Form::new(opcode, &[to, from])) =>
            {
                self.resize(wide, to, Extension::None)?
            }
            _ => {
                return Ok(self.build_by_plan(Op {
                    opcode,
                    types: &[to],
                    inputs: &[reg.into()],
                    memory: 0,
                })?[0]);
            }
        };
        self.extend_in_place(wide, from.0, how)
    }

    fn extend_in_place(&mut self, wide: Reg, bits: u32, how: Extension) -> Result<Reg> {
        let ty = self.type_of(wide);
        match how {
            Extension::None => Ok(wide),
            Extension::Sign => self.op(G_SEXT_INREG, ty, &[wide.into(), Operand::int(bits as i32)]),
            Extension::Zero if bits < 128 => {
                self.with_number(G_AND, wide, crate::expr::mask(bits) as i128)
            }
            Extension::Zero => {
                let ones = self.constant(ty, -1);
                let mask = self.with_number(G_LSHR, ones, (ty.0 - bits).into())?;
                self.binary(G_AND, wide, mask)
            }
        }
    }

    /// A register with the low bits of a wider integer.
    pub(super) fn low_register(&mut self, ty: Type, wide: Reg) -> Result<Reg> {
        let form = Form::new(G_TRUNC, &[ty, self.type_of(wide)]);
        if !self.is_legal(form) {
            return Err(self.no_way(form));
        }
        let wide = self.register(wide)?;
        self.raw_value(G_TRUNC, ty, &[wide.into()])
    }

    /// The low and the high half of an integer.
    pub(super) fn halves(&mut self, reg: Reg) -> Result<[Reg; 2]> {
        let Value { ty, what, .. } = self.value(reg);
        let half = Type(ty.0 / 2);
        if !is_integer(ty) || ty.0 % 2 == 1 {
            return Err(Error::invalid(format!("{ty} has no halves")));
        }
        Ok(match what {
            What::Parts(run) => [self.parts(run)[0], self.parts(run)[1]],
            What::Undefined => [self.virtual_value(half, what); 2],
            What::Constant(index) => {
                let number = self.work.values.constants[index as usize];
                [self.constant(half, number), self.constant(half, number >> half.0.min(127))]
            }
            _ if self.is_literal => {
                let (halves, whole) = ([self.fresh(half)?, self.fresh(half)?], self.register(reg)?);
                self.raw(G_UNMERGE_VALUES, &halves, &[whole.into()]);
                halves
            }
            _ if ty.0 > self.planner.machine.word_bits && ty.0.is_power_of_two() => {
                return Err(Error::invalid(format!(
                    "a register of {ty} is read before it is defined, or cannot be split"
                )));
            }
            _ => {
                let high = self.with_number(G_LSHR, reg, half.0.into())?;
                let zeros = Above::of(Extension::Zero);
                [self.truncate(reg, half, Above::default()), self.truncate(high, half, zeros)]
            }
        })
    }

    /// An integer of twice the width.
    pub(super) fn join_halves(&mut self, low: Reg, high: Reg) -> Result<Reg> {
        let half = self.type_of(low);
        let whole = Type::scalar(half.0.saturating_mul(2)).filter(|_| self.type_of(high) == half);
        let Some(whole) = whole else {
            return Err(Error::invalid(format!(
                "{half} and {} are not halves of an integer",
                self.type_of(high)
            )));
        };
        if self.is_literal {
            let inputs = &[low.into(), high.into()];
            return Ok(self.insert(Op {
                opcode: G_MERGE_VALUES,
                types: &[whole],
                inputs,
                memory: 0,
            })?[0]);
        } else if whole.0 > self.planner.machine.word_bits && whole.0.is_power_of_two() {
            return Ok(self.of_parts(whole, &[low, high]));
        }
        let low = self.extend(low, whole, Extension::Zero)?;
        let high = self.extend(high, whole, Extension::None)?;
        let high = self.with_number(G_SHL, high, half.0.into())?;
        self.binary(G_OR, low, high)
    }

    /// Appends the parts of a value, the lowest first: integers, lanes or shorter vectors. If the
    /// last part is not full, `how` fills it.
    pub fn split(
        &mut self,
        value: Reg,
        part: Type,
        how: Extension,
        out: &mut Vec<Reg>,
    ) -> Result<()> {
        let (ty, bits) = (self.type_of(value), self.target.bits(part).max(1));
        if ty.is_vector()
            && ty.element() == part.element()
            && ty.lanes().is_multiple_of(part.lanes())
        {
            if self.piece_type(ty) == Some(part) {
                out.extend(self.pieces(value, part)?);
                return Ok(());
            }
            for lanes in self.lanes(value)?.chunks(part.lanes() as usize) {
                out.push(if part.is_vector() { self.of_parts(part, lanes) } else { lanes[0] });
            }
            return Ok(());
        }
        let count = self.bits_of(value).div_ceil(bits);
        let value = self.cast(value, integer(self.bits_of(value))?)?;
        let whole = self.resize(value, integer(count * bits)?, how)?;
        for index in 0..count {
            let piece = self.field(whole, index * bits, Type(bits))?;
            out.push(self.cast(piece, part)?);
        }
        Ok(())
    }

    /// The bits of an integer from a position up.
    fn field(&mut self, reg: Reg, at: u32, ty: Type) -> Result<Reg> {
        let own = self.value(reg);
        let half = own.ty.0 / 2;
        match own.what {
            What::Low(wide, _) if at != 0 => self.field(wide, at, ty),
            What::Parts(run) if at >= half => self.field(self.parts(run)[1], at - half, ty),
            What::Parts(run) if at + ty.0 <= half => self.field(self.parts(run)[0], at, ty),
            _ => {
                let shifted = self.with_number(G_LSHR, reg, at.into())?;
                Ok(self.truncate(shifted, ty, Above::default()))
            }
        }
    }

    /// The reverse of [`Lowering::split`]. `known` says what the spare bits of the last part hold.
    pub fn join(&mut self, ty: Type, parts: &[Reg], known: Extension) -> Result<Reg> {
        let Some(part) = parts.first().map(|&first| self.type_of(first)) else {
            return Err(Error::invalid("a value has no parts"));
        };
        if ty.is_vector() && ty.element() == part.element() {
            if self.piece_type(ty) == Some(part)
                && parts.len() as u32 == ty.lanes().div_ceil(part.lanes())
            {
                return Ok(self.of_pieces(ty, parts));
            }
            let mut lanes = Vec::new();
            for &part in parts {
                lanes.extend(self.lanes(part)?);
            }
            return self.vector(ty, &lanes[..lanes.len().min(ty.lanes() as usize)]);
        }
        let (piece, whole) = (integer(self.target.bits(part))?, integer(self.target.bits(ty))?);
        let joined = match *parts {
            [only] => self.cast(only, piece)?,
            _ => {
                let pieces = parts.iter().map(|&part| self.cast(part, piece));
                let pieces = pieces.collect::<Result<Vec<_>>>()?;
                self.join_all(&pieces, known)?
            }
        };
        let joined = self.resize_knowing(joined, whole, Extension::None, Above::of(known))?;
        self.cast(joined, ty)
    }

    /// Equal integers side by side, extended to as many as are a power of two.
    fn join_all(&mut self, pieces: &[Reg], how: Extension) -> Result<Reg> {
        if let [only] = *pieces {
            return Ok(only);
        }
        let (low, high) = pieces.split_at(pieces.len().next_power_of_two() / 2);
        let (low, high) = (self.join_all(low, how)?, self.join_all(high, how)?);
        let high = self.resize(high, self.type_of(low), how)?;
        self.join_halves(low, high)
    }
}

/// The integer type of a width.
pub(super) fn integer(bits: u32) -> Result<Type> {
    let ty = Type::scalar(bits).filter(|_| bits <= 2 * super::MAX_BITS);
    ty.ok_or_else(|| Error::refused(format!("an integer cannot have {bits} bits")))
}
