//! Shapes a legal function for a stack machine, in ways that llc does not at -O0.

use matcher_runtime::Target;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Function, Inst, Opcode, Operand, Reg};

/// Adds an instruction before `user` whose result has the type and the bank of another register.
fn add(
    target: &Target,
    function: &mut Function,
    user: Inst,
    like: Reg,
    opcode: Opcode,
    inputs: &[Operand],
) -> Operand {
    let like = *function.reg(like);
    let result = function.add_reg(target, like.ty(), like.bank());
    let inst = function.insert(user, opcode, &[&[Operand::def(result)], inputs].concat());
    function.copy_note(inst, user);
    result.into()
}

/// Has a branch leave for the block that is not the next, so that the rules see its opposite condition.
pub fn turn_branches(target: &Target, function: &mut Function) {
    for block in function.blocks() {
        let jump = function.prev(function.end(block)).filter(|&last| function.opcode(last) == G_BR);
        let Some((jump, branch)) = jump.and_then(|jump| Some((jump, function.prev(jump)?))) else {
            continue;
        };
        if let (G_BRCOND, &[condition, then]) = (function.opcode(branch), function.operands(branch))
            && let Some(like) =
                condition.as_reg().filter(|_| then.as_block() == function.follower(block))
        {
            let one = add(target, function, branch, like, G_CONSTANT, &[Operand::int(1)]);
            let opposite = add(target, function, branch, like, G_XOR, &[condition, one]);
            function.set_operand(branch, 0, opposite);
            function.set_operand(branch, 1, function.operands(jump)[0]);
            function.set_operand(jump, 0, then);
        }
    }
}

/// Gives each user a constant of its own, just above it. Making one again is shorter than keeping it in a local.
pub fn repeat_constants(target: &Target, function: &mut Function) {
    for user in
        function.all_insts().filter(|&inst| function.opcode(inst) != G_PHI).collect::<Vec<_>>()
    {
        for index in function.defs(user).len()..function.operands(user).len() {
            if let Some(reg) = function.operands(user)[index].as_reg()
                && let Some(def) = function.reg(reg).def()
                && let opcode @ (G_CONSTANT | G_FCONSTANT | G_GLOBAL_VALUE) = function.opcode(def)
            {
                let own = add(target, function, user, reg, opcode, &[function.inputs(def)[0]]);
                function.set_operand(user, index, own);
                if function.reg(reg).uses() == 0 {
                    function.erase(def);
                }
            }
        }
    }
}
