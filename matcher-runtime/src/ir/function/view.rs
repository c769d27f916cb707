//! A function's arrays as plain slices, for the loops that handle every instruction.
//!
//! Through `&mut Function` each write makes the compiler fetch every array's address and length
//! again. Slices stay put.

use super::{Block, BlockData, Function, MemoryRun, Properties};
use crate::ir::{Inst, InstData, Operand, PhysReg, RegData, opcode};
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

/// The operands of all instructions. Unlike a `Vec`'s, its spare room is a slice that can be written.
#[derive(Clone, Debug, Default)]
pub(crate) struct OperandPool {
    room: Vec<Operand>,
    len: usize,
}

impl OperandPool {
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) {
        if self.room.len() - self.len < more {
            self.grow(more);
        }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        self.room.resize((self.len + more).max(self.room.len() * 3 / 2).max(64), Operand::NO_REG);
    }

    #[inline]
    pub fn extend_from_slice(&mut self, operands: &[Operand]) {
        self.reserve(operands.len());
        self.room[self.len..][..operands.len()].copy_from_slice(operands);
        self.len += operands.len();
    }
}

impl Deref for OperandPool {
    type Target = [Operand];

    #[inline(always)]
    fn deref(&self) -> &[Operand] {
        &self.room[..self.len]
    }
}

impl DerefMut for OperandPool {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Operand] {
        &mut self.room[..self.len]
    }
}

/// Whatever can be done to a function without adding an instruction or a register.
pub(crate) struct View<'a> {
    pub insts: &'a mut [InstData],
    pub regs: &'a mut [RegData],
    /// The pool of operands, spare room included.
    pub operands: &'a mut [Operand],
    /// How much of that is in use.
    pub filled: &'a mut usize,
    pub memory_runs: &'a [MemoryRun],
}

/// What matching reads of a function.
#[derive(Clone, Copy)]
pub(crate) struct Arrays<'a> {
    pub insts: &'a [InstData],
    pub regs: &'a [RegData],
    pub operands: &'a [Operand],
    pub memory_runs: &'a [MemoryRun],
}

/// A function's blocks and the edges between them.
pub(crate) struct Flow<'a> {
    blocks: &'a [BlockData],
    edges: &'a [Block],
    live_ins: &'a [PhysReg],
}

impl Flow<'_> {
    #[inline(always)]
    pub fn head(&self, block: Block) -> Inst {
        self.blocks[block.0 as usize].head
    }

    /// The live-in registers of a block's successors.
    #[inline(always)]
    pub fn live_out(&self, block: Block) -> impl Iterator<Item = PhysReg> {
        let successors = if self.live_ins.is_empty() {
            &[]
        } else {
            self.blocks[block.0 as usize].successors.of(self.edges)
        };
        successors
            .iter()
            .flat_map(|next| self.blocks[next.0 as usize].live_ins.of(self.live_ins))
            .copied()
    }
}

impl Function {
    #[inline(always)]
    pub(crate) fn view(&mut self) -> View<'_> {
        self.view_with_flow().0
    }

    #[inline(always)]
    pub(crate) fn view_with_flow(&mut self) -> (View<'_>, Flow<'_>, &mut Properties) {
        let OperandPool { room, len } = &mut self.operands;
        let view = View {
            insts: &mut self.insts,
            regs: &mut self.regs,
            operands: room,
            filled: len,
            memory_runs: &self.memory_runs,
        };
        (
            view,
            Flow { blocks: &self.blocks, edges: &self.edges, live_ins: &self.block_live_ins },
            &mut self.properties,
        )
    }

    #[inline(always)]
    pub(crate) fn arrays(&self) -> Arrays<'_> {
        Arrays {
            insts: &self.insts,
            regs: &self.regs,
            operands: &self.operands.room,
            memory_runs: &self.memory_runs,
        }
    }
}

impl View<'_> {
    #[inline(always)]
    pub fn arrays(&self) -> Arrays<'_> {
        Arrays {
            insts: self.insts,
            regs: self.regs,
            operands: self.operands,
            memory_runs: self.memory_runs,
        }
    }

    /// Takes an instruction out of its block, and leaves its operands counted.
    #[inline(always)]
    pub fn unlink(&mut self, inst: Inst) {
        let InstData { prev, next, .. } = self.insts[inst.0 as usize];
        self.insts[prev.0 as usize].next = next;
        self.insts[next.0 as usize].prev = prev;
    }

    /// Removes an instruction that is in a block. `counted` says whether its uses count.
    #[inline(always)]
    pub fn erase(&mut self, inst: Inst, counted: bool) {
        let data = &mut self.insts[inst.0 as usize];
        data.opcode = opcode::ERASED;
        for &operand in &self.operands[data.operand_range()] {
            uncount_operand(self.regs, inst, counted, operand);
        }
        self.unlink(inst);
    }
}

#[inline(always)]
pub(super) fn uncount_operand(regs: &mut [RegData], inst: Inst, counted: bool, operand: Operand) {
    let Some(reg) = regs.get_mut(operand.reg_key()) else { return };
    if !operand.is_def() {
        reg.uses = reg.uses.wrapping_sub(counted.into());
    } else if reg.def == inst {
        reg.def = Inst::NONE;
    }
}
