//! The machine has one instruction for a trap and for `unreachable`, and it must end its block.

use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Bank, Function, Inst, Operand, Type};
use matcher_runtime::{Target, edit};

/// Puts what follows a trap behind a branch that is never taken.
pub fn end_blocks(target: &Target, function: &mut Function) {
    let is_trap =
        |&inst: &Inst| matches!(function.opcode(inst), G_TRAP | G_DEBUGTRAP | G_UBSANTRAP);
    // From the last on, so that no instruction is moved twice.
    for trap in function.all_insts().filter(is_trap).collect::<Vec<_>>().into_iter().rev() {
        if function.next(trap).is_none_or(|next| function.opcode(next) != G_UNREACHABLE) {
            let (block, rest) =
                (function.inst(trap).block(), edit::split_after(target, function, trap));
            let (own, never) =
                (function.add_block_after(block), function.add_reg(target, Type::S1, Bank::NONE));
            function.push(block, G_CONSTANT, &[Operand::def(never), Operand::int(0)]);
            function.push(block, G_BRCOND, &[never.into(), Operand::block(rest)]);
            function.push(block, G_BR, &[Operand::block(own)]);
            function.set_successors(block, &[rest, own]);
            let end = function.push(own, G_UNREACHABLE, &[]);
            function.copy_note(end, trap);
        }
        function.erase(trap);
    }
}

pub fn mark_unreachable(function: &mut Function) {
    for block in function.blocks() {
        let last = function.prev(function.end(block));
        if let Some(last) = last.filter(|&last| function.opcode(last) == G_UNREACHABLE) {
            function.set_opcode(last, G_TRAP);
        }
    }
}
