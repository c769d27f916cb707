//! Registers for constants.
//!
//! A small integer is made once for the whole function, since the selector folds most of its uses
//! and an allocator can make it again anywhere. Any other constant is made in each block that uses it.

use super::recent::Recent;
use super::values::{EVERYWHERE, What};
use super::{Form, Lowering, Result};
use crate::expr::mask;
use crate::ir::opcode::{G_CONSTANT, G_FCONSTANT};
use crate::ir::{Block, Constant, Format, Inst, Operand, Reg, Type};

/// The numbers that any machine makes with one instruction.
const SMALL: core::ops::Range<i128> = -2048..2048;
/// How many of them are remembered. It is a power of two.
const REMEMBERED: usize = 256;

/// The small integers that have a register in the entry block.
pub(super) struct Shared {
    pub is_on: bool,
    /// Each with its type, and the number of its function.
    known: [(u32, Type, i32, Reg); REMEMBERED],
    function: u32,
    /// New ones go after this, once the function's arguments have been placed.
    pub top: Option<Inst>,
    /// The last few floats and vectors to get a register, and where they did.
    recent: Recent<(u128, Type, Block), Reg>,
}

impl Default for Shared {
    fn default() -> Shared {
        Shared {
            is_on: true,
            known: [(0, Type::NONE, 0, Reg(0)); REMEMBERED],
            function: 0,
            top: None,
            recent: Recent::default(),
        }
    }
}

impl Shared {
    pub fn clear(&mut self) {
        self.top = None;
        self.recent.clear();
        match self.function.checked_add(1) {
            Some(next) => self.function = next,
            None => *self = Shared { is_on: self.is_on, ..Shared::default() },
        }
    }

    #[inline]
    fn entry(&mut self, ty: Type, number: i32) -> &mut (u32, Type, i32, Reg) {
        let mixed = (number as u32 ^ ty.0 << 12).wrapping_mul(0x9e37_79b9);
        &mut self.known[(mixed >> (32 - REMEMBERED.ilog2())) as usize]
    }
}

impl Lowering<'_> {
    #[inline]
    fn is_shared(&self, ty: Type, number: i128) -> bool {
        self.work.shared.is_on && SMALL.contains(&number) && !ty.is_float()
    }

    /// Takes a constant of the input, which stays where it is if it can serve all its users there.
    #[inline]
    pub(super) fn visit_constant(
        &mut self,
        inst: Inst,
        def: Reg,
        ty: Type,
        number: i128,
    ) -> Result<()> {
        let mut value = self.work.values.constant(ty, self.target.lane_bits(ty), number);
        if self.is_shared(ty, number) && self.holds(ty) && self.function.opcode(inst) == G_CONSTANT
        {
            self.make_real(def)?;
            (value.real, value.scope) = (def, EVERYWHERE);
            let function = self.work.shared.function;
            if self.block.0 == 0 {
                *self.work.shared.entry(ty, number as i32) = (function, ty, number as i32, def);
            }
        } else {
            self.check_width(ty)?;
            self.function.erase(inst);
        }
        self.work.values.all[def.0 as usize] = value;
        Ok(())
    }

    /// A register with an integer, a pointer or the bits of a float.
    #[inline]
    pub(super) fn constant_register(&mut self, ty: Type, number: i128) -> Result<Reg> {
        let function = self.work.shared.function;
        match *self.work.shared.entry(ty, number as i32) {
            (own, known, small, real)
                if (own, known, i128::from(small)) == (function, ty, number) =>
            {
                Ok(real)
            }
            _ => self.new_constant_register(ty, number),
        }
    }

    /// The register that a float or a vector has in this block, or else a new one. Rules can then see
    /// that two uses are of one value.
    pub(super) fn once_in_block(
        &mut self,
        ty: Type,
        constant: Constant,
        make: fn(&mut Self, Type, Constant) -> Result<Reg>,
    ) -> Result<Reg> {
        if let Some(value) = self.work.shared.recent.get((constant.bits, ty, self.block)) {
            return Ok(value);
        }
        let value = make(self, ty, constant)?;
        if self.work.shared.is_on {
            self.work.shared.recent.insert((constant.bits, ty, self.block), value);
        }
        Ok(value)
    }

    fn new_float(&mut self, ty: Type, constant: Constant) -> Result<Reg> {
        if !self.is_literal && !self.is_legal(Form::new(G_FCONSTANT, &[ty])) {
            return self.pooled(ty, constant);
        }
        let constant = self.function.constant(constant);
        self.raw_value(G_FCONSTANT, ty, &[constant])
    }

    fn new_constant_register(&mut self, ty: Type, number: i128) -> Result<Reg> {
        let bits = self.target.bits(ty);
        if let Some(format) = Format::float(bits).filter(|_| ty.is_float()) {
            let constant = Constant { format, bits: number as u128 & mask(bits) };
            return self.once_in_block(ty, constant, Self::new_float);
        } else if ty == Type::S1 && !self.is_literal && !self.holds(ty) {
            // A condition has a register, but the target has no constants of its type.
            let wide = self.constant(self.planner.machine.regular(1), number & 1);
            return self.low_register(ty, wide);
        }
        let (real, operand): (_, Operand) = (self.fresh(ty)?, self.function.imm(number));
        let inst = self.raw(G_CONSTANT, &[real], &[operand]);
        if let Some(top) = self.work.shared.top.filter(|_| self.is_shared(ty, number)) {
            self.function.move_before(inst, self.function.after(top));
            self.function.insts[inst.0 as usize].note = 0;
            let function = self.work.shared.function;
            *self.work.shared.entry(ty, number as i32) = (function, ty, number as i32, real);
        }
        Ok(real)
    }

    /// A register with an integer at another width. The commonest cases make no value on the way.
    #[inline]
    pub(super) fn resized_register(
        &mut self,
        reg: Reg,
        to: Type,
        how: crate::ir::Extension,
    ) -> Result<Reg> {
        let own = self.value(reg);
        let resized = match own.what {
            What::Low(wide, above) if above.gives(how) && self.type_of(wide) == to => wide,
            What::Constant(index)
                if (0..64).contains(&self.work.values.constants[index as usize])
                    && to >= Type::S8 =>
            {
                return self.constant_register(to, self.work.values.constants[index as usize]);
            }
            _ => self.resize(reg, to, how)?,
        };
        self.register(resized)
    }
}
