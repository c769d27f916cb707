//! Physical registers: keeps outputs from overwriting live ones, and copies to them legal.

use super::Cause;
use crate::ir::{Block, Class, Effects, Function, Inst, Operand, PhysReg, RegFlags};
use crate::table::{Dispatch, RegisterSet};
use crate::{Target, rarely};

/// Of the registers that some rule overwrites, those that are live below the current instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Live(RegisterSet);

impl Live {
    pub const NONE: Live = Live(0);

    #[inline(always)]
    pub fn at_end(target: &Target, function: &Function, block: Block) -> Live {
        if target.table().clobbered == 0 || function.block_live_ins.is_empty() {
            return Live::NONE;
        }
        let live_out =
            function.successors(block).iter().flat_map(|&next| function.block_live_ins(next));
        Live(live_out.filter_map(|&reg| target.register(reg)).fold(0, |live, row| live | row.bit))
    }

    /// Every register, for a place where nothing is known.
    pub fn all(target: &Target) -> Live {
        Live(target.table().clobbered)
    }

    /// Moves up past an instruction that names physical registers of its own accord.
    #[inline(always)]
    pub fn pass(&mut self, target: &Target, operands: &[Operand]) {
        if target.table().clobbered == 0 {
            return;
        }
        let (mut written, mut read) = (0, 0);
        for operand in operands {
            let Some(row) = target.table().registers.get(operand.phys_key()) else { continue };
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
        self,
        target: &Target,
        function: &mut Function,
        above: Inst,
        below: Inst,
    ) -> Result<(), Cause> {
        if self.0 == 0 {
            return Ok(());
        }
        rarely();
        self.save_round(target, function, above, below)
    }

    #[inline(never)]
    fn save_round(
        self,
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

/// Whether a copy is to or from a physical register, and neither a rule nor [`bridge`] could want it.
#[inline(always)]
pub(super) fn is_plain_copy(
    target: &Target,
    function: &Function,
    dispatch: &Dispatch,
    def: Operand,
    source: Operand,
) -> bool {
    let (phys, other) = if def.as_phys().is_some() { (def, source) } else { (source, def) };
    let row = target.table().registers.get(phys.phys_key());
    let crosses_banks = || {
        row.zip(function.reg_of(other))
            .is_some_and(|(row, reg)| target.bank_of(row.class) != reg.bank)
    };
    phys.as_phys().is_some()
        && !(dispatch.reads_physical && def.as_reg().is_some())
        && !crosses_banks()
}

/// Splits a copy to or from a physical register of another bank and width, which no machine does in
/// one step. The half between virtual registers is then for the rules. Says whether it did.
#[inline]
pub(super) fn bridge(target: &Target, function: &mut Function, copy: Inst) -> bool {
    let &[def, source] = function.operands(copy) else { return false };
    let (phys, other) = if def.as_phys().is_some() { (def, source) } else { (source, def) };
    let middle = || {
        let (class, reg) =
            (target.class(target.register(phys.as_phys()?)?.class)?, function.reg_of(other)?);
        let differs = class.bank != reg.bank
            && class.bits != target.class(target.kind(reg.kind)?.class)?.bits;
        (differs && target.kind(target.kind_of(reg.ty, class.bank)).is_some())
            .then_some((reg.ty, class.bank))
    };
    let Some((ty, bank)) = middle() else { return false };
    let middle = Operand::reg(function.add_reg(target, ty, bank));
    function.insert_copy(copy, copy, middle, source);
    function.set_operand(copy, 1, middle);
    true
}
