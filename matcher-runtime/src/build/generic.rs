//! The common generic instructions.

use super::{BuildError, Builder, Result, Typed};
use crate::ir::opcode::{self, Opcode};
use crate::ir::{
    Constant, Effects, Format, Inst, MemFlags, MemOperand, Operand, Predicate, Reg, Type,
};

impl Builder<'_> {
    /// `G_CONSTANT`. The value may be signed or unsigned: at 8 bits, 255 and -1 are the same.
    pub fn constant(&mut self, result: impl Into<Typed>, value: i128) -> Result<Reg> {
        let result = result.into();
        let value = self.number(result.ty, value)?;
        if result.ty.is_vector() {
            return self.value(opcode::G_CONSTANT, result, &[value]);
        }
        self.define_unchecked(opcode::G_CONSTANT, self.describe(result)?, &[value])
    }

    /// The immediate for a signed or unsigned value of an integer or pointer type.
    #[inline]
    pub(super) fn number(&mut self, ty: Type, value: i128) -> Result<Operand> {
        let unused = 128 - self.target.lane_bits(ty).clamp(1, 128);
        let signed = value << unused >> unused;
        if signed != value && (value as u128).leading_zeros() < unused || ty.is_float() {
            return Err(BuildError::DoesNotFit(ty));
        }
        Ok(self.function.imm(signed))
    }

    /// `G_FCONSTANT`, from the bits of the IEEE format that is as wide as the type.
    pub fn float(&mut self, result: impl Into<Typed>, bits: u128) -> Result<Reg> {
        let result = result.into();
        let format = Format::float(self.target.bits(result.ty))
            .filter(|format| bits.unbounded_shr(format.bits()) == 0)
            .ok_or(BuildError::DoesNotFit(result.ty))?;
        let value = self.function.constant(Constant { format, bits });
        self.value(opcode::G_FCONSTANT, result, &[value])
    }

    /// An operation such as `G_FNEG` whose result has the type and bank of its input.
    pub fn unary(&mut self, opcode: Opcode, input: Reg) -> Result<Reg> {
        self.define(opcode, self.like(input)?, &[input.into()])
    }

    /// An operation such as `G_ADD` or `G_PTR_ADD` whose result has the type and bank of `left`.
    pub fn binary(&mut self, opcode: Opcode, left: Reg, right: Reg) -> Result<Reg> {
        self.define(opcode, self.like(left)?, &[left.into(), right.into()])
    }

    /// A conversion such as `G_ZEXT`, or a `COPY` into another bank.
    pub fn convert(&mut self, opcode: Opcode, result: impl Into<Typed>, input: Reg) -> Result<Reg> {
        self.define(opcode, self.describe(result.into())?, &[input.into()])
    }

    /// `G_ICMP` or `G_FCMP`, as the predicate says.
    pub fn compare(
        &mut self,
        predicate: Predicate,
        result: impl Into<Typed>,
        left: Reg,
        right: Reg,
    ) -> Result<Reg> {
        let opcode = if predicate.is_int() { opcode::G_ICMP } else { opcode::G_FCMP };
        let inputs = [Operand::predicate(predicate), left.into(), right.into()];
        self.define(opcode, self.describe(result.into())?, &inputs)
    }

    /// `G_SELECT`.
    pub fn select(&mut self, condition: Reg, then: Reg, otherwise: Reg) -> Result<Reg> {
        self.define(
            opcode::G_SELECT,
            self.like(then)?,
            &[condition, then, otherwise].map(Operand::reg),
        )
    }

    /// A plain `G_LOAD` of a whole value, aligned to its size.
    pub fn load(&mut self, result: impl Into<Typed>, address: Reg) -> Result<Reg> {
        let result = result.into();
        self.load_with(result, address, self.plain_memory(result.ty, address)?)
    }

    /// A `G_LOAD` with the alignment, flags and ordering that `memory` has.
    pub fn load_with(
        &mut self,
        result: impl Into<Typed>,
        address: Reg,
        mut memory: MemOperand,
    ) -> Result<Reg> {
        let result = self.describe(result.into())?;
        memory.flags |= MemFlags::LOAD;
        if !self.is_plain_access(result.ty, address, &memory) {
            let result = self.function.push_reg(result);
            return self
                .append(opcode::G_LOAD, &[result], &[address.into()], &[memory])
                .map(|_| result);
        }
        let result = self.define_unchecked(opcode::G_LOAD, result, &[address.into()])?;
        self.function.set_memory(self.function.reg(result).def, &[memory]);
        Ok(result)
    }

    /// A plain `G_STORE` of a whole value, aligned to its size.
    pub fn store(&mut self, value: Reg, address: Reg) -> Result<Inst> {
        self.store_with(value, address, self.plain_memory(self.type_of(value)?, address)?)
    }

    /// A `G_STORE` with the alignment, flags and ordering that `memory` has.
    pub fn store_with(&mut self, value: Reg, address: Reg, mut memory: MemOperand) -> Result<Inst> {
        let inputs = [value.into(), address.into()];
        memory.flags |= MemFlags::STORE;
        if !self.is_plain_access(self.type_of(value)?, address, &memory) {
            return self.append(opcode::G_STORE, &[], &inputs, &[memory]);
        }
        let store = self.effect_unchecked(opcode::G_STORE, &inputs)?;
        self.function.set_memory(store, &[memory]);
        Ok(store)
    }

    /// Describes a plain access to a value of this type at `address`, aligned to its size. Change
    /// what differs and pass it to [`Builder::access`].
    #[inline]
    pub fn plain_memory(&self, ty: Type, address: Reg) -> Result<MemOperand> {
        let bits = self.target.bits(ty);
        Ok(MemOperand {
            bits,
            align_log2: bits.div_ceil(8).max(1).trailing_zeros() as u8,
            space: self.known_reg(address)?.ty().address_space().unwrap_or(0),
            ..MemOperand::default()
        })
    }

    /// As [`Builder::inst`], with a memory operand. Its direction follows from the opcode.
    pub fn access(
        &mut self,
        opcode: Opcode,
        results: &[Reg],
        inputs: &[Operand],
        mut memory: MemOperand,
    ) -> Result<Inst> {
        let effects = self.target.effects(opcode);
        for (effect, flag) in [(Effects::LOAD, MemFlags::LOAD), (Effects::STORE, MemFlags::STORE)] {
            if effects.contains(effect) {
                memory.flags |= flag;
            }
        }
        self.append(opcode, results, inputs, &[memory])
    }
}
