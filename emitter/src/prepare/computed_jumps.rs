//! Functions with several computed jumps to one block.
//!
//! The address of a block is that of the moves on its edge from a computed jump, so it can have only
//! one such edge. Any later jump compares its address with each block's in turn.

use super::Editor;
use alloc::vec::Vec;
use matcher_runtime::edit::split_after;
use matcher_runtime::ir::{Block, Inst, Operand, Predicate, Type, opcode};

impl Editor<'_> {
    pub fn separate_computed_jumps(&mut self) {
        let mut is_claimed = Vec::new();
        for block in self.function.blocks() {
            let last = self.function.prev(self.function.end(block));
            let Some(jump) = last.filter(|&own| self.function.opcode(own) == opcode::G_BRINDIRECT)
            else {
                continue;
            };
            is_claimed.resize(self.function.blocks().len(), false);
            let successors = self.function.successors(block);
            if successors.iter().any(|to| is_claimed[to.0 as usize]) {
                self.compare_in_turn(block, jump);
            } else {
                successors.iter().for_each(|to| is_claimed[to.0 as usize] = true);
            }
        }
    }

    fn compare_in_turn(&mut self, first: Block, jump: Inst) {
        let mut targets = self.function.successors(first).to_vec();
        targets.sort_unstable();
        targets.dedup();
        let (address, mut block) = (self.function.inputs(jump)[0], first);
        self.function.set_successors(first, &[]);
        for to in targets {
            let symbol = self.function.block_address(to);
            let own = self.value(jump, opcode::G_BLOCK_ADDR, Type::P0, &[symbol]);
            let test = [Operand::predicate(Predicate::EQ), address, own];
            let is_it = self.value(jump, opcode::G_ICMP, Type::S1, &test);
            let branch = self.function.insert(jump, opcode::G_BRCOND, &[is_it, Operand::block(to)]);
            let rest = split_after(self.target, self.function, branch);
            self.function.push(block, opcode::G_BR, &[Operand::block(rest)]);
            self.function.set_successors(block, &[to, rest]);
            self.repoint_phis(to, first, block, false);
            block = rest;
        }
        self.function.erase(jump);
        self.function.push(block, opcode::G_UNREACHABLE, &[]);
    }
}
