//! The same bits as another type: in place, by a move between banks, or through the stack.

use super::machine::is_integer;
use super::recent::Recent;
use super::resize::integer;
use super::values::{EVERYWHERE, Value, What};
use super::{Error, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{
    Block, Constant, Extension, MemFlags, MemOperand, MemSource, Operand, Reg, Run, Type,
};
use alloc::{format, vec::Vec};

/// The stack slots that values pass through.
#[derive(Default)]
pub(super) struct Scratch {
    /// The size and number of each that is not in use.
    free: Vec<(u32, u32)>,
    /// The lanes of the last few vector registers that were taken apart, each in one block.
    pub lanes: Recent<(Reg, Type, Block), Run>,
    /// The vector that is being stored in one for the sake of its lanes.
    pub splitting: Option<Reg>,
}

impl Scratch {
    pub fn clear(&mut self) {
        self.free.clear();
        self.lanes.clear();
        self.splitting = None;
    }
}

impl Lowering<'_> {
    /// A value's bits as another type of the same size.
    pub fn cast(&mut self, reg: Reg, to: Type) -> Result<Reg> {
        let Value { ty: from, mut what, real, scope } = self.value(reg);
        if from == to {
            return Ok(reg);
        }
        let bits = self.target.bits(to);
        if self.target.bits(from) != bits || from.is_scalable() || to.is_scalable() {
            return Err(Error::invalid(format!("{from} cannot be cast to {to}")));
        }
        if from.is_vector() && scope == EVERYWHERE {
            what = What::Real;
        }
        if (from.is_vector() || to.is_vector())
            && let Some(cast) = self.cast_pieces(reg, to)?
        {
            return Ok(cast);
        }
        let is_float = |ty: Type| ty.is_float() && !ty.is_vector();
        let is_pointer = |ty: Type| ty.is_pointer() && !ty.is_vector();
        match what {
            What::Undefined => Ok(self.virtual_value(to, what)),
            What::Constant(_) if !to.is_vector() => Ok(self.virtual_value(to, what)),
            What::Cast(source) => self.cast(source, to),
            What::Real if self.share_registers(from, to) => {
                Ok(self.add_value(Value::real(to, real)))
            }
            _ if is_pointer(from) => {
                let number = self.op(G_PTRTOINT, Type(bits), &[reg.into()])?;
                self.cast(number, to)
            }
            _ if is_pointer(to) => {
                let number = self.cast(reg, Type(bits))?;
                self.op(G_INTTOPTR, to, &[number.into()])
            }
            _ if is_float(to) => {
                let source = if from.is_vector() && !self.holds(to) {
                    self.cast(reg, Type(bits))?
                } else {
                    reg
                };
                Ok(self.virtual_value(to, What::Cast(source)))
            }
            // Lanes with no address of their own would be loaded as this integer again.
            What::Real if has_whole_bytes(to) || !is_integer(from) => {
                self.cast_in_registers(reg, to)
            }
            _ if from.is_vector() && to.is_vector() && from.lanes() == to.lanes() => {
                let lanes = self.lanes(reg)?;
                self.vector(to, &lanes)
            }
            _ if bits > 128 && has_whole_bytes(from) && has_whole_bytes(to) => {
                self.through_stack(reg, to)
            }
            _ if from.is_vector() => {
                let lanes = self.lanes(reg)?;
                let number = self.join(integer(bits)?, &lanes, Extension::None)?;
                self.cast(number, to)
            }
            _ if is_integer(from) => {
                let mut lanes = Vec::new();
                self.split(reg, to.element(), Extension::None, &mut lanes)?;
                self.vector(to, &lanes)
            }
            _ => Err(Error::invalid("a register is read before it is defined")),
        }
    }

    fn share_registers(&self, from: Type, to: Type) -> bool {
        let kind = |ty| self.planner.machine.home(ty).map(|home| home.data.kind);
        kind(from).is_some() && kind(from) == kind(to)
    }

    /// A cast to or from a type that has a register.
    pub(super) fn cast_in_registers(&mut self, reg: Reg, to: Type) -> Result<Reg> {
        let from = self.type_of(reg);
        let plain = Type(self.target.bits(to));
        let has_home = |ty| self.planner.machine.home(ty).is_some();
        let fit = plain.0 <= self.planner.machine.word_bits && has_home(from) && has_home(to);
        let fit = fit || self.holds(from) && self.holds(to);
        let opcode = if fit && self.is_legal(Form::new(G_BITCAST, &[to, from])) {
            G_BITCAST
        } else if fit && from.plain() == to.plain() {
            COPY
        } else if !from.is_vector() && !is_integer(from) && to.is_vector() && self.holds(plain) {
            let number = self.cast(reg, plain)?;
            return self.cast(number, to);
        } else {
            return self.through_stack(reg, to);
        };
        let source = self.register(reg)?;
        self.raw_value(opcode, to, &[source.into()])
    }

    fn through_stack(&mut self, reg: Reg, to: Type) -> Result<Reg> {
        self.in_scratch(reg, |own, address, align| own.load(to, address, align))
    }

    /// Stores a value in a stack slot, and lets `read` have its address and alignment.
    pub(super) fn in_scratch<T>(
        &mut self,
        reg: Reg,
        read: impl FnOnce(&mut Self, Reg, u32) -> Result<T>,
    ) -> Result<T> {
        let size = self.bits_of(reg).div_ceil(8).next_power_of_two();
        let (align, free) = (size.min(16), &mut self.work.scratch.free);
        let slot = match free.iter().position(|own| own.0 == size) {
            Some(index) => free.swap_remove(index).1,
            None => self.function.add_slot(size.into(), align),
        };
        let address = self.op(G_FRAME_INDEX, Type::P0, &[Operand::frame(slot)])?;
        self.store(reg, address, align)?;
        let result = read(self, address, align);
        self.work.scratch.free.push((size, slot));
        result
    }

    /// A register with a constant from the pool.
    pub(super) fn pooled(&mut self, ty: Type, constant: Constant) -> Result<Reg> {
        let entry = self.function.pool_entry(constant);
        let address = self.op(G_CONSTANT_POOL, Type::P0, &[entry])?;
        let bits = constant.format.bits();
        let memory = self.access(MemOperand {
            flags: MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE,
            bits,
            align_log2: (bits / 8).next_power_of_two().ilog2() as u8,
            source: MemSource::ConstantPool,
            ..MemOperand::default()
        });
        let load =
            super::build::Op { opcode: G_LOAD, types: &[ty], inputs: &[address.into()], memory };
        Ok(self.insert(load)?[0])
    }
}

/// Whether each lane has an address of its own in memory.
pub(super) fn has_whole_bytes(ty: Type) -> bool {
    ty.scalar_bits().is_none_or(|bits| bits.is_multiple_of(8))
}
