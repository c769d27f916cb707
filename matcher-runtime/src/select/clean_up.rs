//! The driver's work on either side of the walk.

use super::{SelectError, class_result, order::PostOrder};
use crate::Target;
use crate::exec::{Context, State};
use crate::ir::{Function, Inst, Operand, opcode};
use alloc::vec::Vec;

/// Empties the blocks that nothing reaches. A value that a phi still reads becomes undefined.
pub(super) fn empty_unreachable(
    target: &Target,
    function: &mut Function,
    order: &PostOrder,
) -> Result<(), SelectError> {
    if order.blocks().len() == function.blocks().len() {
        return Ok(());
    }
    let mut lost = Vec::new();
    for block in function.blocks().filter(|&block| !order.reaches(block)) {
        while let Some(inst) = function.next(function.end(block)) {
            let defs = function.operands(inst).iter().filter(|operand| operand.is_def());
            lost.extend(defs.filter_map(|def| Some((block, inst, def.as_reg()?))));
            function.erase(inst);
        }
    }
    for (block, inst, reg) in lost {
        if function.reg(reg).uses() != 0 {
            class_result(target, function, Operand::def(reg))
                .map_err(|cause| SelectError { inst: Some(inst), cause })?;
            function.push(block, opcode::IMPLICIT_DEF, &[Operand::def(reg)]);
        }
    }
    Ok(())
}

/// Points the debug values of a dead copy or truncation at its input.
pub(super) fn salvage(state: &mut State, function: &mut Function, dead: Inst) {
    let opcode = function.opcode(dead);
    if let &[def, source, ..] = function.operands(dead)
        && (opcode.is_copy() || opcode == opcode::G_TRUNC)
        && let (Some(old), Some(new)) = (def.as_reg(), source.as_reg())
        && source.subreg() == 0
        && !function.reg(old).ty().is_vector()
    {
        state.aliases.replace(function, old, new);
    }
}

/// Makes each debug operand whose def is gone `$noreg`.
pub(super) fn drop_lost_debug_operands(function: &mut Function, debug_insts: &[Inst]) {
    for &inst in debug_insts {
        for index in function.inst(inst).operand_range() {
            if function.reg_of(function.operands[index]).is_some_and(|reg| reg.def().is_none()) {
                function.operands[index] = Operand::NO_REG;
            }
        }
    }
}

/// Runs the inserter or fix-up of each instruction that has one, in layout order.
pub(super) fn run_finishing_hooks(context: &mut Context, function: &mut Function) {
    let Some(hooks) = &mut context.hooks else { return };
    let hook_of = |inst| Some((inst, context.target.own_opcode(function.opcode(inst))?.hook?));
    let pending: Vec<_> = function.all_insts().filter_map(hook_of).collect();
    for (inst, hook) in pending {
        if function.opcode(inst) != opcode::ERASED {
            hooks.finish(hook, function, inst);
        }
    }
}
