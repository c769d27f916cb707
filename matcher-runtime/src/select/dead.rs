//! Dead instructions, which include all those that their users have folded.

use super::Selector;
use crate::ir::{Effects, Function, Inst, InstData, Operand, RegFlags, opcode};
use crate::table::{Action, Dispatch};

#[inline(always)]
fn is_unused(function: &Function, operand: Operand) -> bool {
    function.reg_of(operand).is_some_and(|reg| reg.uses == 0)
}

/// A register that is read has a use, so a first operand without one is a result.
#[inline(always)]
pub(super) fn may_be_dead(function: &Function, data: &InstData, dispatch: &Dispatch) -> bool {
    let first = function.operands.with_room().get(data.first as usize);
    !dispatch.effects.intersects(Effects::IMMOVABLE)
        && first.is_some_and(|&first| is_unused(function, first))
}

#[inline(always)]
pub(crate) fn is_dead(function: &Function, data: &InstData, dispatch: &Dispatch) -> bool {
    may_be_dead(function, data, dispatch)
        && (only_defines(data, dispatch) || nothing_else_counts(function, data, dispatch))
}

/// Whether it is generic, reads no memory and has one result: then that is all that it is for.
#[inline(always)]
fn only_defines(data: &InstData, dispatch: &Dispatch) -> bool {
    dispatch.action == Action::Match
        && !dispatch.effects.contains(Effects::LOAD)
        && data.defs() == 1
}

fn nothing_else_counts(function: &Function, data: &InstData, dispatch: &Dispatch) -> bool {
    let needed = |&operand: &Operand| {
        let is_dead = operand.flags().contains(RegFlags::LAST) && operand.as_phys().is_some();
        operand.is_def() && !is_unused(function, operand) && !is_dead
    };
    data.defs() != 0
        && !function.operands[data.operand_range()].iter().any(needed)
        && !(dispatch.effects.contains(Effects::LOAD)
            && function.memory_runs[data.memory as usize].ordered)
}

impl Selector {
    /// Erases an instruction that [`may_be_dead`] if it is, and says whether it was.
    #[inline(always)]
    pub(super) fn erase_if_dead(
        &mut self,
        function: &mut Function,
        inst: Inst,
        dispatch: &Dispatch,
    ) -> bool {
        let Function { insts, operands, regs, has_debug, .. } = function;
        let (insts, regs) = (&mut insts[..], &mut regs[..]);
        let data = &insts[inst.0 as usize];
        // A debug value can outlive a truncation, by way of its input.
        if only_defines(data, dispatch)
            && !(*has_debug && data.opcode == opcode::G_TRUNC)
            && let [result, inputs @ ..] = &operands.with_room()[data.operand_range()]
        {
            regs.get_mut(result.reg_key()).into_iter().for_each(|reg| reg.def = Inst::NONE);
            let mut release = |input: &Operand| {
                if let Some(reg) = regs.get_mut(input.reg_key()) {
                    reg.uses = reg.uses.wrapping_sub(1);
                }
            };
            match inputs {
                [only] => release(only),
                [first, second] => [first, second].into_iter().for_each(release),
                _ => inputs.iter().for_each(release),
            }
            InstData::discard(insts, inst);
            return true;
        }
        crate::rarely();
        self.erase_with_care(function, inst, dispatch)
    }

    #[inline(never)]
    fn erase_with_care(
        &mut self,
        function: &mut Function,
        inst: Inst,
        dispatch: &Dispatch,
    ) -> bool {
        if !nothing_else_counts(function, function.inst(inst), dispatch) {
            return false;
        }
        if function.has_debug {
            // Salvaging reads its input, which may yet be replaced.
            self.kept.push(inst);
            self.debug.removing(function, inst);
        }
        // Only a phi can read a register that was replaced before the phi was reached.
        if matches!(function.opcode(inst), opcode::G_PHI | opcode::PHI) {
            self.rename_inputs(function, inst);
        }
        function.erase(inst);
        true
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
