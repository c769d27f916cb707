//! The order of blocks.

use crate::ir::{Block, Function};
use alloc::vec::Vec;

/// The blocks that the entry reaches, each after all that it dominates.
#[derive(Clone, Default)]
pub(crate) struct PostOrder {
    blocks: Vec<Block>,
    /// How many of them [`Self::next_block`] has given.
    given: usize,
    reached: Vec<bool>,
    /// Each block on the path, with the range of its edges that is still to follow.
    path: Vec<(Block, u32, u32)>,
}

impl PostOrder {
    pub fn compute(&mut self, function: &Function) {
        self.blocks.clear();
        self.given = 0;
        self.reached.clear();
        self.reached.resize(function.blocks.len(), false);
        let enter = |block: Block| {
            let edges = function.blocks[block.0 as usize].successors;
            (block, edges.start, edges.start + edges.len)
        };
        let Some(entry) = self.reached.first_mut() else { return };
        *entry = true;
        let (mut block, mut edge, mut end) = enter(Block(0));
        loop {
            if edge == end {
                self.blocks.push(block);
                let Some(parent) = self.path.pop() else { return };
                (block, edge, end) = parent;
                continue;
            }
            let successor = function.edges[edge as usize];
            edge += 1;
            if !core::mem::replace(&mut self.reached[successor.0 as usize], true) {
                self.path.push((block, edge, end));
                (block, edge, end) = enter(successor);
            }
        }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    #[inline(always)]
    pub fn next_block(&mut self) -> Option<Block> {
        self.given += 1;
        self.blocks.get(self.given - 1).copied()
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.reached[block.0 as usize]
    }
}
