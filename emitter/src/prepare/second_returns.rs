//! Functions that call `setjmp`.
//!
//! When that returns again, the allocator may long since have reused the place of a value that was
//! live at the call. So every call ends its block, and a value that leaves its block does so in a
//! slot of its own.

use super::Editor;
use alloc::vec::Vec;
use matcher_runtime::edit::split_after;
use matcher_runtime::ir::{Block, Effects, Inst, Opcode, Operand, opcode};

/// Whether the legalizer makes the value again in each block that uses it.
fn is_remade(own: Opcode) -> bool {
    use opcode::{G_CONSTANT, G_FCONSTANT, G_FRAME_INDEX, G_IMPLICIT_DEF};
    matches!(own, G_CONSTANT | G_FCONSTANT | G_FRAME_INDEX | G_IMPLICIT_DEF)
}

impl Editor<'_> {
    pub fn keep_values_in_memory(&mut self) {
        let insts: Vec<_> = self.function.all_insts().collect();
        for &inst in insts.iter().rev() {
            let next = self.function.opcode(self.function.after(inst));
            if self.function.opcode(inst) == opcode::G_CALL && next != opcode::G_UNWIND_EDGE {
                let block = self.function.inst(inst).block();
                let rest = split_after(self.target, self.function, inst);
                self.function.push(block, opcode::G_BR, &[Operand::block(rest)]);
            }
        }
        let mut slots = alloc::vec![None; self.function.regs().len()];
        for inst in insts {
            for at in self.function.defs(inst).len()..self.function.operands(inst).len() {
                self.reload(inst, at, &mut slots);
            }
        }
    }

    /// Reads an input from its slot, if it comes from another block.
    fn reload(&mut self, inst: Inst, at: usize, slots: &mut [Option<u32>]) -> Option<()> {
        let operands = self.function.operands(inst);
        let reg = operands[at].as_reg()?;
        let (ty, def) = (self.function.reg(reg).ty(), self.function.reg(reg).def()?);
        let before = match self.function.opcode(inst) {
            opcode::G_PHI => self.first_branch(operands.get(at + 1)?.as_block()?),
            _ => inst,
        };
        let block = |inst| self.function.inst(inst).block();
        if block(def) == block(before) || is_remade(self.function.opcode(def)) {
            return None;
        }
        let slot = *slots.get_mut(reg.0 as usize)?.get_or_insert_with(|| {
            let size = self.target.bits(ty).div_ceil(8).next_power_of_two();
            let slot = self.function.add_slot(size.into(), self.alignment(ty));
            let mut below = self.function.after(def);
            while self.function.opcode(below) == opcode::G_PHI {
                below = self.function.after(below);
            }
            self.store(below, ty, Operand::reg(reg), slot);
            slot
        });
        let value = self.load(before, ty, slot);
        self.function.set_operand(inst, at, value);
        Some(())
    }

    fn first_branch(&self, block: Block) -> Inst {
        let mut first = self.function.end(block);
        while let Some(above) = self.function.prev(first)
            && self.target.effects(self.function.opcode(above)).contains(Effects::BRANCH)
        {
            first = above;
        }
        first
    }
}
