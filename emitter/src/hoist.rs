//! Takes the loads of constant vectors out of vectorised loops.
//!
//! The legalizer makes such a constant in each block that uses it. The allocator keeps one in a
//! register throughout a loop only if it is made above the loop. Its place there costs nothing,
//! since the allocator makes a constant where it is needed.

use alloc::vec::Vec;
use matcher_runtime::ir::opcode::{G_ARGUMENTS, G_CONSTANT_POOL, G_LOAD};
use matcher_runtime::ir::{Block, Function, Inst};

/// Moves those of each loop of one block to the top of a legal function.
pub fn constant_vectors(function: &mut Function) {
    let top = function.insts(Block(0)).next();
    let Some(top) = top.filter(|&own| function.opcode(own) == G_ARGUMENTS) else { return };
    let loops = function.blocks().filter(|own| function.successors(*own).contains(own));
    let loads: Vec<_> = loops
        .flat_map(|block| function.insts(block))
        .filter_map(|inst| Some([inst, pool_address(function, inst)?]))
        .collect();
    for inst in loads.into_iter().flatten() {
        function.move_before(inst, function.after(top));
    }
}

/// What gives an instruction its address, if it loads a vector from the pool.
fn pool_address(function: &Function, inst: Inst) -> Option<Inst> {
    let (G_LOAD, &[value, address]) = (function.opcode(inst), function.operands(inst)) else {
        return None;
    };
    let address = function.reg_of(address)?.def()?;
    (function.opcode(address) == G_CONSTANT_POOL && function.reg_of(value)?.ty().is_vector())
        .then_some(address)
}
