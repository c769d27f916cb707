//! Dead instructions, which include all those that their users have folded.

use super::Selector;
use crate::ir::{Arrays, Effects, Function, Inst, InstData, Opcode, Operand, RegFlags, opcode};
use crate::table::Dispatch;

#[inline(always)]
fn is_unused(arrays: Arrays, operand: Operand) -> bool {
    arrays.regs.get(operand.reg_key()).is_some_and(|reg| reg.uses == 0)
}

/// A register that is read has a use, so a first operand without one is a result.
#[inline(always)]
pub(crate) fn is_dead(arrays: Arrays, data: &InstData, dispatch: &Dispatch) -> bool {
    !dispatch.effects.intersects(Effects::IMMOVABLE)
        && arrays.operands.get(data.first as usize).is_some_and(|&first| is_unused(arrays, first))
        && (data.defs() == 1 && dispatch.only_defines()
            || nothing_else_counts(arrays, data, dispatch))
}

#[inline(always)]
fn nothing_else_counts(arrays: Arrays, data: &InstData, dispatch: &Dispatch) -> bool {
    let needed = |&operand: &Operand| {
        let is_dead = operand.flags().contains(RegFlags::LAST) && operand.as_phys().is_some();
        operand.is_def() && !is_unused(arrays, operand) && !is_dead
    };
    data.defs() != 0
        && !arrays.operands[data.operand_range()].iter().any(needed)
        && !(dispatch.effects.contains(Effects::LOAD)
            && arrays.memory_runs[data.memory as usize].ordered)
}

impl Dispatch {
    /// Whether it is generic and reads no memory: it has no implicit results and no access to keep.
    #[inline(always)]
    fn only_defines(&self) -> bool {
        self.action == crate::table::Action::Match && !self.effects.contains(Effects::LOAD)
    }
}

/// Whether a debug value can outlive a dead instruction, by way of its input.
pub(super) fn may_be_salvaged(opcode: Opcode) -> bool {
    opcode.is_copy() || opcode == opcode::G_TRUNC
}

pub(super) fn is_phi(opcode: Opcode) -> bool {
    matches!(opcode, opcode::G_PHI | opcode::PHI)
}

impl Selector {
    pub(super) fn erase_dead(&mut self, function: &mut Function, inst: Inst) {
        if function.has_debug {
            // Salvaging reads its input, which may yet be replaced.
            self.kept.push(inst);
            self.debug.removing(function, inst);
        }
        // Only a phi can read a register that was replaced before the phi was reached.
        if is_phi(function.opcode(inst)) {
            self.rename_inputs(function, inst);
        }
        function.erase(inst);
    }

    #[cold]
    fn rename_inputs(&mut self, function: &mut Function, phi: Inst) {
        let range = function.inst(phi).operand_range();
        for operand in function.operands[range].iter_mut().filter(|operand| !operand.is_def()) {
            *operand = operand
                .as_reg()
                .map_or(*operand, |reg| Operand::reg(self.state.aliases.resolve(reg)));
        }
    }
}
