//! Loads and stores: those that the legalizer adds, and those of vectors that it must split.

use super::build::{NO_RESULTS, Op, Results};
use super::cast::has_whole_bytes;
use super::pieces::is_mask;
use super::resize::integer;
use super::values::What;
use super::{Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Flags, MemFlags, MemOperand, Ordering, Reg, Run, Type};
use alloc::{vec, vec::Vec};

impl Lowering<'_> {
    /// An address plus a number of bytes, within one object.
    pub fn offset(&mut self, mut address: Reg, mut bytes: i64) -> Result<Reg> {
        if bytes == 0 {
            return Ok(address);
        }
        let (own, mut cannot_wrap) = (self.value(address), bytes > 0 && !self.is_literal);
        if let (What::Real, false) = (own.what, self.is_literal)
            && let Some(def) = self.function.reg(own.real).def()
            && self.function.opcode(def) == G_PTR_ADD
            && let &[base, earlier] = self.function.inputs(def)
            && let (Some(base), Some(earlier)) = (base.as_reg(), earlier.as_reg())
            && let Some(earlier) =
                crate::exec::int_constant(self.target, self.function, earlier.into())
        {
            (address, bytes) = (base, bytes.wrapping_add(earlier as i64));
            cannot_wrap &= self.function.inst(def).flags().contains(Flags::NUW);
        }
        let bytes = self.constant(Type(self.bits_of(address)), bytes.into());
        let (first_new, sum) =
            (self.function.inst_limit(), self.binary(G_PTR_ADD, address, bytes)?);
        // Some machines fold only such a sum into an access.
        if let (true, What::Real) = (cannot_wrap, self.value(sum).what)
            && let Some(def) = self.function.reg(self.value(sum).real).def()
            && def.0 as usize >= first_new
            && self.function.opcode(def) == G_PTR_ADD
        {
            self.function.set_flags(def, Flags::NUW);
        }
        Ok(sum)
    }

    /// Loads a value from an address that is aligned to so many bytes.
    pub fn load(&mut self, ty: Type, address: Reg, align: u32) -> Result<Reg> {
        let memory = self.plain_access(MemFlags::LOAD, self.target.bits(ty), align);
        Ok(self.build(Op { opcode: G_LOAD, types: &[ty], inputs: &[address.into()], memory })?[0])
    }

    /// Stores a value likewise.
    pub fn store(&mut self, value: Reg, address: Reg, align: u32) -> Result<()> {
        let memory = self.plain_access(MemFlags::STORE, self.bits_of(value), align);
        let inputs = &[value.into(), address.into()];
        self.build(Op { opcode: G_STORE, types: &[], inputs, memory }).map(drop)
    }

    /// Copies bytes without a call.
    pub fn copy_bytes(&mut self, to: Reg, from: Reg, size: u64, align: u32) -> Result<()> {
        let memory = self.plain_access(MemFlags::LOAD | MemFlags::STORE, 0, align);
        let size = self.constant(Type(self.bits_of(to)), size.into());
        let inputs = &[to.into(), from.into(), size.into()];
        self.build(Op { opcode: G_MEMCPY_INLINE, types: &[], inputs, memory }).map(drop)
    }

    fn plain_access(&mut self, flags: MemFlags, bits: u32, align: u32) -> u32 {
        let (bits, align_log2) = (bits.next_multiple_of(8), align.max(1).ilog2() as u8);
        self.access(MemOperand { flags, bits, align_log2, ..MemOperand::default() })
    }

    /// A new run of one memory operand.
    pub(super) fn access(&mut self, memory: MemOperand) -> u32 {
        let start = self.function.mem_operands.len() as u32;
        self.function.mem_operands.push(memory);
        self.function.add_memory_run(Run { start, len: 1 })
    }

    #[inline]
    pub(super) fn memory(&self, run: u32) -> &[MemOperand] {
        self.function.memory_runs[run as usize].operands.of(&self.function.mem_operands)
    }

    /// Loads or stores a vector a register at a time, if its size allows that.
    pub(super) fn access_by_pieces(&mut self, op: Op, form: Form) -> Result<Option<Results>> {
        let (ty, memory) = (form.types[0], self.memory(op.memory)[0]);
        let bits = self.target.bits(ty);
        let is_plain = memory.bits == bits && memory.ordering == Ordering::NotAtomic;
        let piece = self.piece_type(ty).filter(|&own| is_plain && own != ty && !is_mask(ty));
        let Some(piece) = piece else { return Ok(None) };
        let carrier = self.short_carrier(ty);
        if carrier.is_none() && !bits.is_multiple_of(self.target.bits(piece)) {
            return Ok(None);
        } else if op.opcode == G_LOAD {
            let parts = self.access_in_parts(op, carrier.unwrap_or(piece), bits, Vec::new())?;
            let started = carrier.map(|_| self.piece_starting_with(parts[0], piece)).transpose()?;
            return Ok(Some(match started {
                None => [self.of_pieces(ty, &parts); 2],
                Some(Some(whole)) => [self.of_pieces(ty, &[whole]); 2],
                Some(None) => [self.cast(parts[0], ty)?; 2],
            }));
        }
        let parts = match carrier {
            Some(_) if self.has_constant_lanes(op.reg(0)?) => {
                vec![self.cast(op.reg(0)?, Type(bits))?]
            }
            Some(_) => Vec::from_iter(self.short_bits(op.reg(0)?)?),
            None => self.pieces(op.reg(0)?, piece)?,
        };
        if parts.is_empty() {
            return Ok(None);
        }
        self.access_in_parts(op, carrier.unwrap_or(piece), bits, parts)?;
        Ok(Some(NO_RESULTS))
    }

    /// Loads or stores a vector lane by lane. It goes as one integer if it is atomic, or if its
    /// lanes are not whole bytes.
    pub(super) fn access_by_lanes(&mut self, op: Op, form: Form) -> Result<Results> {
        let (ty, memory) = (form.types[0], self.memory(op.memory)[0]);
        let (bits, is_load) = (self.target.bits(ty), op.opcode == G_LOAD);
        if !is_load && op.opcode != G_STORE || memory.bits.div_ceil(8) != bits.div_ceil(8) {
            return Err(self.no_way(form));
        }
        let is_packed = !has_whole_bytes(ty) || memory.ordering != Ordering::NotAtomic;
        let piece = if is_packed { integer(bits)? } else { ty.element() };
        let pieces = match (is_load, is_packed) {
            (true, _) => Vec::new(),
            (false, true) => vec![self.cast(op.reg(0)?, piece)?],
            (false, false) => self.lanes(op.reg(0)?)?,
        };
        let pieces = self.access_in_parts(op, piece, bits, pieces)?;
        Ok(match (is_load, is_packed) {
            (false, _) => NO_RESULTS,
            (true, true) => [self.cast(pieces[0], ty)?; 2],
            (true, false) => [self.of_parts(ty, &pieces); 2],
        })
    }

    /// Stores `parts`, or loads and gives them, in place of one access of so many bits.
    pub(super) fn access_in_parts(
        &mut self,
        op: Op,
        part: Type,
        bits: u32,
        mut parts: Vec<Reg>,
    ) -> Result<Vec<Reg>> {
        let (memory, step) = (self.memory(op.memory)[0], self.target.bits(part).div_ceil(8));
        let start = op.reg(op.inputs.len() - 1)?;
        for index in 0..bits.div_ceil(8) / step {
            let at = index * step;
            let address = self.offset(start, at.into())?.into();
            let align_log2 = memory.align_log2.min(at.trailing_zeros() as u8);
            let memory = self.access(MemOperand {
                bits: step * 8,
                align_log2,
                text: Default::default(),
                ..memory
            });
            if op.opcode == G_LOAD {
                parts.push(self.build(Op { types: &[part], inputs: &[address], memory, ..op })?[0]);
            } else {
                self.build(Op { inputs: &[parts[index as usize].into(), address], memory, ..op })?;
            }
        }
        Ok(parts)
    }
}
