//! The order of blocks.

use crate::ir::{Block, Function};
use alloc::vec::Vec;

/// The blocks that the entry reaches, each after all that it dominates.
///
/// It is their numbers backwards, as far as that can be: their instructions lie in memory so. A block
/// is placed once one of its predecessors is, so every block on some path to it is placed, and with
/// them all that dominate it.
#[derive(Clone, Default)]
pub(crate) struct BottomUp {
    blocks: Vec<Block>,
    /// How many of them [`Self::next_block`] has given.
    given: usize,
    marks: Vec<u8>,
}

/// A block that has been placed leads here.
const REACHED: u8 = 1;
/// Its turn came before it was reached.
const WAITING: u8 = 2;

impl BottomUp {
    pub fn compute(&mut self, function: &Function) {
        let BottomUp { blocks, marks, .. } = self;
        blocks.clear();
        marks.clear();
        marks.resize(function.blocks.len(), 0);
        marks.iter_mut().take(1).for_each(|entry| *entry = REACHED);
        for block in function.blocks() {
            if marks[block.0 as usize] != REACHED {
                marks[block.0 as usize] = WAITING;
                continue;
            }
            let mut next = blocks.len();
            blocks.push(block);
            while let Some(&placed) = blocks.get(next) {
                next += 1;
                for &successor in function.successors(placed) {
                    if core::mem::replace(&mut marks[successor.0 as usize], REACHED) == WAITING {
                        blocks.push(successor);
                    }
                }
            }
        }
        blocks.reverse();
        self.given = 0;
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
        self.marks[block.0 as usize] == REACHED
    }
}
