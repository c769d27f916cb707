//! Keeps outputs from overwriting live physical registers.

use super::Cause;
use crate::Target;
use crate::ir::{Block, Class, Effects, Function, Inst, Operand, PhysReg, RegFlags};

/// Of the registers that some rule overwrites, those that are live below the current instruction.
pub(super) struct Live(u64);

impl Live {
    #[inline]
    pub fn at_end(target: &Target, function: &Function, block: Block) -> Live {
        if target.table().clobbered == 0 {
            return Live(0);
        }
        let regs =
            function.successors(block).iter().flat_map(|&next| function.block_live_ins(next));
        Live(regs.filter_map(|&reg| target.register(reg)).fold(0, |live, row| live | row.bit))
    }

    /// Moves up past an instruction that names physical registers of its own accord.
    #[inline(always)]
    pub fn pass(&mut self, target: &Target, function: &Function, inst: Inst) {
        if target.table().clobbered == 0 {
            return;
        }
        let (mut written, mut read) = (0, 0);
        for operand in function.operands(inst) {
            let Some(row) = operand.as_phys().and_then(|reg| target.register(reg)) else {
                continue;
            };
            if operand.is_def() {
                written |= row.covers;
            } else if !operand.flags().contains(RegFlags::UNDEF) {
                read |= row.bit;
            }
        }
        self.0 = self.0 & !written | read;
    }

    /// Saves and restores whatever live registers the new code between two positions overwrites.
    #[inline(always)]
    pub fn protect(
        &self,
        target: &Target,
        function: &mut Function,
        above: Inst,
        below: Inst,
    ) -> Result<(), Cause> {
        if self.0 == 0 { Ok(()) } else { self.save_round(target, function, above, below) }
    }

    #[inline(never)]
    fn save_round(
        &self,
        target: &Target,
        function: &mut Function,
        above: Inst,
        below: Inst,
    ) -> Result<(), Cause> {
        let first = function.after(above);
        let (mut inst, mut lost, mut leaves) = (first, 0, false);
        while inst != below {
            let defs = function.operands(inst).iter().filter(|operand| operand.is_def());
            lost = defs
                .filter_map(|def| target.register(def.as_phys()?))
                .fold(lost, |lost, row| lost | row.overlaps);
            leaves |=
                target.effects(function.opcode(inst)).intersects(Effects::BRANCH | Effects::RETURN);
            inst = function.after(inst);
        }
        if lost & self.0 == 0 {
            return Ok(());
        }
        let registers = (0..).map(PhysReg).zip(target.table().registers.iter());
        for (reg, row) in registers.filter(|(_, row)| row.bit & lost & self.0 != 0) {
            if leaves || row.class == Class::ANY {
                return Err(Cause::LiveRegister(reg));
            }
            let saved = Operand::reg(function.add_class_reg(target, row.class));
            function.insert_copy(first, first, saved, Operand::phys(reg));
            function.insert_copy(below, first, Operand::phys(reg), saved);
        }
        Ok(())
    }
}
