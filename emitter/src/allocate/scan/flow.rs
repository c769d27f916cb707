//! Finds the loops, and guesses how often each block runs.

use super::liveness::Range;
use super::{NONE, Refusal, refill};
use alloc::vec::Vec;
use regalloc2::{Block, Function, RegAllocError};

/// How often a loop is taken to go round.
const ROUNDS: f32 = 8.0;
/// How likely a cold successor is, beside an ordinary one.
const COLD: f32 = 1.0 / 1024.0;
/// The least share of its loop's runs that a block gets, and that a loop within it gets. Without
/// these, whatever follows a row of early exits would seem never to run.
const LEAST_SHARE: f32 = 1.0 / 512.0;
const LEAST_SHARE_OF_LOOP: f32 = 1.0 / 32.0;
const MAX_FREQUENCY: f32 = 1e9;
const MAX_TIDY_DEPTH: u32 = 16;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// The block's first gap, and the one after its last.
    pub start: u32,
    pub end: u32,
    /// How often it runs for each call of the function.
    pub frequency: f32,
    /// The innermost loop that it is in.
    pub within: u32,
    /// Which successor it is of its predecessor, if it has only one.
    pub edge: u32,
    /// The last block from which control may come back to this one or an earlier one.
    pub horizon: u32,
    is_cold: bool,
}

/// A run of blocks from whose last one there is a way back to the first.
#[derive(Clone, Copy)]
pub struct Loop {
    pub header: u32,
    pub last: u32,
    pub parent: u32,
    depth: u32,
    /// How often it is entered.
    pub entries: f32,
}

#[derive(Default)]
pub struct Flow {
    pub blocks: Vec<Node>,
    pub loops: Vec<Loop>,
    /// Whether every loop is entered by its header alone, and none is very deep.
    is_tidy: bool,
}

impl Flow {
    pub fn study(&mut self, function: &impl Function) -> Result<(), Refusal> {
        refill(&mut self.blocks, function.num_blocks(), Node::default());
        self.loops.clear();
        self.is_tidy = true;
        let is_small = function.num_insts() < 1 << 23;
        if !is_small || self.blocks.is_empty() || function.entry_block().index() != 0 {
            return Err(Refusal::Unsupported);
        }
        self.find_loops(function)?;
        self.find_cold(function);
        self.guess_frequencies(function);
        Ok(())
    }

    pub fn gaps(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.end as usize)
    }

    pub fn loop_of(&self, block: u32) -> Option<&Loop> {
        self.loops.get(self.blocks[block as usize].within as usize)
    }

    /// The gaps of a loop.
    pub fn extent(&self, of: &Loop) -> Range {
        Range { from: self.blocks[of.header as usize].start, to: self.blocks[of.last as usize].end }
    }

    /// The outermost loop round a block that starts after another block, if all loops are tidy.
    #[inline]
    pub fn loop_after(&self, block: u32, earlier: u32) -> Option<&Loop> {
        let innermost = self.loop_of(block).filter(|_| self.is_tidy);
        let loops = core::iter::successors(innermost, |own| self.loops.get(own.parent as usize));
        loops.take_while(|own| own.header > earlier).last()
    }

    /// How often the edge between two blocks is taken. It is the only way out of one, or into the other.
    pub fn edge_frequency(&self, from: Block, to: Block) -> f32 {
        self.blocks[from.index()].frequency.min(self.blocks[to.index()].frequency)
    }

    fn find_loops(&mut self, function: &impl Function) -> Result<(), Refusal> {
        let (mut open, mut start) = (NONE, 0);
        for index in 0..self.blocks.len() as u32 {
            let block = Block::new(index as usize);
            let (insts, preds) = (function.block_insns(block), function.block_preds(block));
            let is_reached = index == 0 || preds.iter().any(|&pred| pred < block);
            if insts.len() == 0 || insts.first().raw_u32() + index != start || !is_reached {
                return Err(Refusal::Unsupported);
            }
            if preds.len() + usize::from(index == 0) > 1 {
                preds.iter().try_for_each(|&pred| check_edge(function, pred, block))?;
            }
            // Loops that overlap are made to nest.
            while let Some(&ended) = self.loops.get(open as usize).filter(|own| own.last < index) {
                open = ended.parent;
                if let Some(parent) = self.loops.get_mut(open as usize) {
                    parent.last = parent.last.max(ended.last);
                }
            }
            let around = self.loops.get(open as usize);
            let depth = around.map_or(0, |own| own.depth + 1);
            self.is_tidy &= depth <= MAX_TIDY_DEPTH
                && around.is_none_or(|own| preds.iter().all(|pred| pred.raw_u32() >= own.header));
            if let Some(last) = preds.iter().max().filter(|&&last| last >= block) {
                self.loops.push(Loop {
                    header: index,
                    last: last.raw_u32(),
                    parent: open,
                    depth,
                    entries: 0.0,
                });
                open = self.loops.len() as u32 - 1;
            }
            let end = start + insts.len() as u32 + 1;
            self.blocks[index as usize] = Node { start, end, within: open, ..Node::default() };
            start = end;
        }
        while let Some(&ended) = self.loops.get(open as usize) {
            open = ended.parent;
            if let Some(parent) = self.loops.get_mut(open as usize) {
                parent.last = parent.last.max(ended.last);
            }
        }
        let mut outermost = self.loops.iter().filter(|own| own.parent == NONE).peekable();
        let mut horizon = 0;
        for (index, block) in (0..).zip(&mut self.blocks) {
            let begun = outermost.next_if(|own| own.header == index);
            horizon = begun.map_or(horizon.max(index), |own| own.last);
            block.horizon = horizon;
        }
        Ok(())
    }

    fn find_cold(&mut self, function: &impl Function) {
        for block in (1..self.blocks.len()).rev().map(Block::new) {
            let succs = function.block_succs(block);
            self.blocks[block.index()].is_cold = function.is_block_cold(block)
                || !succs.is_empty() && succs.iter().all(|succ| self.blocks[succ.index()].is_cold);
        }
    }

    fn guess_frequencies(&mut self, function: &impl Function) {
        self.blocks[0].frequency = 1.0;
        for index in 0..self.blocks.len() {
            let frequency = self.settle_frequency(index as u32);
            let own = self.loop_of(index as u32).copied();
            let leaves = |succ: Block| own.filter(|own| succ.raw_u32() > own.last);
            let odds = |blocks: &[Node], succ: Block| match leaves(succ) {
                _ if blocks[succ.index()].is_cold => COLD,
                Some(_) => 1.0 / (ROUNDS - 1.0),
                None => 1.0,
            };
            let succs = function.block_succs(Block::new(index));
            let unit = frequency / succs.iter().map(|&succ| odds(&self.blocks, succ)).sum::<f32>();
            for (edge, &succ) in (0..).zip(succs).filter(|(_, succ)| succ.index() > index) {
                let share = unit * odds(&self.blocks, succ);
                let next = &mut self.blocks[succ.index()];
                next.frequency += leaves(succ).map_or(share, |own| share.min(own.entries));
                next.edge = edge;
            }
        }
    }

    /// Turns the sum of the forward edges into a block into its frequency.
    fn settle_frequency(&mut self, block: u32) -> f32 {
        let node = self.blocks[block as usize];
        let headed = self.loop_of(block).filter(|own| own.header == block).copied();
        let around = self.loops.get(headed.map_or(node.within, |own| own.parent) as usize);
        let most = around.map_or(1.0, |own| self.blocks[own.header as usize].frequency);
        let least = match headed {
            _ if node.is_cold => LEAST_SHARE * COLD,
            Some(_) => LEAST_SHARE_OF_LOOP,
            None => LEAST_SHARE,
        };
        let mut frequency = node.frequency.min(most).max(most * least).max(1.0 / MAX_FREQUENCY);
        if headed.is_some() {
            self.loops[node.within as usize].entries = frequency;
            frequency = (frequency * ROUNDS).min(MAX_FREQUENCY);
        }
        self.blocks[block as usize].frequency = frequency;
        frequency
    }
}

/// The moves for an edge into a block with several predecessors go before the branch.
fn check_edge(function: &impl Function, from: Block, to: Block) -> Result<(), RegAllocError> {
    let branch = function.block_insns(from).last();
    if function.block_succs(from).len() > 1 {
        Err(RegAllocError::CritEdge(from, to))
    } else if !function.inst_operands(branch).is_empty() {
        Err(RegAllocError::DisallowedBranchArg(branch))
    } else {
        Ok(())
    }
}
