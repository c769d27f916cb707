//! Translates `getelementptr`. The constant part is added last, where an access can absorb it.

use super::Translation;
use crate::error::Result;
use crate::shapes::Step;
use llvm_reader::{self as llvm, Constant, Operand, Value};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Flags, InstData, Opcode, Reg, Type};

impl Translation<'_> {
    pub(super) fn element_address(
        &mut self,
        ty: Type,
        mut element: llvm::Type,
        flags: llvm::Flags,
        operands: &[Operand],
    ) -> Result<Reg> {
        let is_unsigned = flags.contains(llvm::Flags::NUW);
        let sum_flags = if is_unsigned { Flags::NUW } else { Flags::empty() };
        let (base, mut pointer, mut offset) = (&operands[0], None, 0i64);
        for (place, index) in operands[1..].iter().enumerate() {
            let number = self.uniform_number(index);
            match (
                self.scratch.shapes.step(self.body.types, &mut element, place == 0, number)?,
                number,
            ) {
                (Step::Field(bytes), _) => offset = offset.wrapping_add(bytes as i64),
                (Step::Stride(stride), Some(number)) => {
                    offset = offset.wrapping_add(number.wrapping_mul(stride as i64))
                }
                (Step::Stride(0), None) => {}
                (Step::Stride(stride), None) => {
                    let from = pointer.map_or_else(|| self.in_lanes_of(ty, base), Ok)?;
                    let distance = self.scaled(ty, index, stride)?;
                    let sum = self.build.binary(G_PTR_ADD, from, distance)?;
                    self.mark(sum, sum_flags);
                    pointer = Some(sum);
                }
            }
        }
        let spare = 64 - self.word.0;
        let offset = offset << spare >> spare;
        // Only sums of unsigned numbers are known not to wrap once their order is changed.
        let is_signed = flags.intersects(llvm::Flags::INBOUNDS | llvm::Flags::NUSW);
        let cannot_wrap = is_unsigned || is_signed && pointer.is_none() && offset >= 0;
        match (pointer, base.value) {
            (None, Value::Global(id)) if offset != 0 && !ty.is_vector() => {
                Ok(self.build.address_of(self.unit.global(id)?, offset)?)
            }
            _ => {
                let from = pointer.map_or_else(|| self.in_lanes_of(ty, base), Ok)?;
                self.displaced(from, offset, cannot_wrap)
            }
        }
    }

    /// The number in a constant, or in each of its lanes.
    #[inline]
    fn uniform_number(&self, index: &Operand) -> Option<i64> {
        match index.value {
            Value::Int(number) => Some(number),
            Value::Zero => Some(0),
            Value::Constant(id) => match self.body.constant(id) {
                Constant::Splat(lane) => self.uniform_number(lane),
                _ => None,
            },
            _ => None,
        }
    }

    /// An operand with as many lanes as `shape`.
    #[inline]
    fn in_lanes_of(&mut self, shape: Type, operand: &Operand) -> Result<Reg> {
        let value = self.value(operand)?;
        let ty = self.build.type_of(value)?;
        if ty.is_vector() { Ok(value) } else { self.splat(shape.with_element(ty), value) }
    }

    fn scaled(&mut self, shape: Type, index: &Operand, stride: u64) -> Result<Reg> {
        let (words, index) = (shape.with_element(self.word), self.in_lanes_of(shape, index)?);
        let index = self.resize(index, words, G_SEXT)?;
        let (opcode, by) = match stride {
            1 => return Ok(index),
            _ if stride.is_power_of_two() && stride.ilog2() < self.word.0 => {
                (G_SHL, stride.ilog2().into())
            }
            _ => (G_MUL, stride as i64),
        };
        let by = self.in_each_lane(words, by)?;
        Ok(self.build.binary(opcode, index, by)?)
    }

    /// An address plus so many bytes. `cannot_wrap` speaks of the two as unsigned numbers.
    pub(super) fn displaced(
        &mut self,
        mut from: Reg,
        mut bytes: i64,
        mut cannot_wrap: bool,
    ) -> Result<Reg> {
        if bytes == 0 {
            return Ok(from);
        }
        if let Some((base, earlier, flags)) = self.displacement_of(from) {
            (from, bytes) = (base, bytes.wrapping_add(earlier));
            cannot_wrap &= flags.contains(Flags::NUW);
        }
        let bytes = self.in_each_lane(self.build.type_of(from)?.with_element(self.word), bytes)?;
        let sum = self.build.binary(G_PTR_ADD, from, bytes)?;
        self.mark(sum, if cannot_wrap { Flags::NUW } else { Flags::empty() });
        Ok(sum)
    }

    /// The parts of an address that this block has made by adding a constant.
    fn displacement_of(&mut self, address: Reg) -> Option<(Reg, i64, Flags)> {
        let (sum, base, bytes) = self.with_constant(address, G_PTR_ADD)?;
        (sum.block() == self.build.block()).then(|| (base, bytes as i64, sum.flags()))
    }

    /// The instruction with this opcode that has made a value of a register and a constant, and
    /// those two.
    pub(super) fn with_constant(
        &mut self,
        value: Reg,
        opcode: Opcode,
    ) -> Option<(InstData, Reg, i128)> {
        let function = self.build.function();
        let made_by = |reg: Reg, opcode| {
            function.reg(reg).def().filter(|&def| function.opcode(def) == opcode)
        };
        let def = made_by(value, opcode)?;
        let &[first, second] = function.inputs(def) else { return None };
        let number = function.number(function.inputs(made_by(second.as_reg()?, G_CONSTANT)?)[0])?;
        Some((*function.inst(def), first.as_reg()?, number))
    }
}
