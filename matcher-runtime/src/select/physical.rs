//! Physical registers: keeps outputs from overwriting live ones, and copies to them legal.

use super::Cause;
use crate::Target;
use crate::ir::{Block, Class, Effects, Flow, Function, Inst, Operand, PhysReg, RegData, RegFlags};

/// Of the registers that some rule overwrites, those that are live below the current instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Live(u64);

impl Live {
    pub const NONE: Live = Live(0);

    #[inline(always)]
    pub fn at_end(target: &Target, flow: &Flow, block: Block) -> Live {
        if target.table().clobbered == 0 {
            return Live::NONE;
        }
        Live(
            flow.live_out(block)
                .filter_map(|reg| target.register(reg))
                .fold(0, |live, row| live | row.bit),
        )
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

/// Whether a declared physical register and a virtual one are in different banks.
#[inline(always)]
pub(super) fn crosses_banks(
    target: &Target,
    regs: &[RegData],
    phys: Operand,
    other: Operand,
) -> bool {
    let bank =
        phys.as_phys().and_then(|phys| Some(target.class(target.register(phys)?.class)?.bank));
    bank.is_some_and(|bank| regs.get(other.reg_key()).is_some_and(|reg| reg.bank != bank))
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
