//! The driver's work on either side of the walk.

use super::{SelectError, class_result, order::BottomUp};
use crate::Target;
use crate::exec::Context;
use crate::ir::{Function, Operand, opcode};
use alloc::vec::Vec;

/// Empties the blocks that nothing reaches. A value that a phi still reads becomes undefined.
pub(super) fn empty_unreachable(
    target: &Target,
    function: &mut Function,
    order: &BottomUp,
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
            class_result(target, &mut function.regs, Operand::def(reg))
                .map_err(|cause| SelectError::new(Some(inst), cause))?;
            function.push(block, opcode::IMPLICIT_DEF, &[Operand::def(reg)]);
        }
    }
    Ok(())
}

/// Runs the inserter or fix-up of each instruction that has one.
///
/// It goes from last to first, so that splitting a block many times moves each instruction once.
pub(super) fn run_finishing_hooks(context: &mut Context, function: &mut Function) {
    let Some(hooks) = &mut context.hooks else { return };
    let hook_of = |inst| Some((inst, context.target.own_opcode(function.opcode(inst))?.hook?));
    let pending: Vec<_> = function.all_insts().filter_map(hook_of).collect();
    for (inst, hook) in pending.into_iter().rev() {
        if function.opcode(inst) != opcode::ERASED {
            hooks.finish(hook, function, inst);
        }
    }
}
