//! Edits of the control-flow graph.

use crate::Target;
use crate::ir::{Block, Function, Inst, Operand, PhysReg, RegFlags, Run, opcode};
use alloc::vec::Vec;
use core::iter::successors;

/// Adds an item to a run unless it is there, moving the run to the end of its pool if need be.
fn include<T: Copy + PartialEq>(run: &mut Run, pool: &mut Vec<T>, item: T) {
    if run.of(pool).contains(&item) {
        return;
    }
    let range = run.start as usize..(run.start + run.len) as usize;
    if range.end != pool.len() {
        run.start = pool.len() as u32;
        pool.extend_from_within(range);
    }
    pool.push(item);
    run.len += 1;
}

/// Says that control can pass from one block to another.
pub fn add_successor(function: &mut Function, from: Block, to: Block) {
    include(&mut function.blocks[from.0 as usize].successors, &mut function.edges, to);
}

/// Says that a physical register holds a value at the top of a block.
pub fn add_block_live_in(function: &mut Function, block: Block, reg: PhysReg) {
    include(&mut function.blocks[block.0 as usize].live_ins, &mut function.block_live_ins, reg);
}

/// Moves all that follows `inst` into a new block, which comes next in the layout.
///
/// The new block takes over the successors and its place in their phis, and gets as live-ins the
/// physical registers that it needs. It becomes the only successor of the old one. `inst` must not
/// be followed by a phi.
pub fn split_after(target: &Target, function: &mut Function, inst: Inst) -> Block {
    let head = function.inst(inst).block();
    let tail = function.add_block_after(head);
    while let Some(next) = function.next(inst) {
        function.move_before(next, function.end(tail));
    }
    let exits = function.successors(head).to_vec();
    function.set_successors(tail, &exits);
    function.set_successors(head, &[tail]);
    for exit in exits {
        let is_phi = |&inst: &Inst| matches!(function.opcode(inst), opcode::PHI | opcode::G_PHI);
        for phi in function.insts(exit).take_while(is_phi).collect::<Vec<_>>() {
            let range = function.inst(phi).operand_range();
            let edges = function.operands[range].iter_mut();
            edges
                .filter(|edge| edge.as_block() == Some(head))
                .for_each(|edge| *edge = Operand::block(tail));
        }
    }
    let live = live_at_top(target, function, tail);
    function.set_block_live_ins(tail, &live);
    tail
}

fn live_at_top(target: &Target, function: &Function, block: Block) -> Vec<PhysReg> {
    let exits = function.successors(block).iter();
    let mut live: Vec<_> = exits.flat_map(|&exit| function.block_live_ins(exit)).copied().collect();
    let covers = |written: PhysReg, reg: PhysReg| {
        let rows = target.register(written).zip(target.register(reg));
        written == reg || rows.is_some_and(|(written, reg)| written.covers & reg.bit != 0)
    };
    let upwards = successors(function.prev(function.end(block)), |&inst| function.prev(inst));
    for inst in upwards.filter(|&inst| !function.opcode(inst).is_debug()) {
        let operands = function.operands(inst).iter();
        for written in operands.clone().filter(|own| own.is_def()).filter_map(|own| own.as_phys()) {
            live.retain(|&reg| !covers(written, reg));
        }
        let reads = operands.filter(|own| !own.flags().intersects(RegFlags::DEF | RegFlags::UNDEF));
        live.extend(reads.filter_map(|own| own.as_phys()));
        live.sort_unstable();
        live.dedup();
    }
    live
}
