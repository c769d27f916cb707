//! Finds the loops, and guesses how often each block runs.

use super::liveness::Range;
use super::{NONE, Refusal};
use alloc::vec::Vec;
use regalloc2::{Block, Function};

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
    /// Its predecessor, if it has only one, and which successor it is of that.
    pub only_pred: u32,
    pub edge: u32,
    /// How many values its branch passes on.
    pub arguments: u32,
    pub has_params: bool,
    /// Whether it does nothing with any register.
    pub is_empty: bool,
    is_cold: bool,
}

/// A run of blocks from whose last one there is a way back to the first.
#[derive(Clone, Copy)]
pub struct Loop {
    pub header: u32,
    pub last: u32,
    pub parent: u32,
    outermost: u32,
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
    #[inline(never)]
    pub fn study(&mut self, function: &impl Function) -> Result<(), Refusal> {
        self.blocks.clear();
        self.loops.clear();
        self.is_tidy = true;
        let is_small = function.num_insts() < 1 << 23;
        if !is_small || function.num_blocks() == 0 || function.entry_block().index() != 0 {
            return Err(Refusal::Unsupported);
        }
        self.find_loops(function)?;
        self.guess_frequencies(function);
        Ok(())
    }

    pub fn gaps(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.end as usize)
    }

    #[inline(always)]
    pub fn loop_of(&self, block: u32) -> Option<&Loop> {
        self.loops.get(self.blocks[block as usize].within as usize)
    }

    /// The gaps of a loop.
    #[inline]
    pub fn extent(&self, of: &Loop) -> Range {
        Range { from: self.blocks[of.header as usize].start, to: self.blocks[of.last as usize].end }
    }

    /// The end of the last block from which control may come back to a block or an earlier one.
    pub fn horizon(&self, block: u32) -> u32 {
        let last = self.loop_of(block).map_or(block, |own| self.loops[own.outermost as usize].last);
        self.blocks[last as usize].end
    }

    /// The outermost loop round a block that starts after another block, if all loops are tidy.
    #[inline(always)]
    pub fn loop_after(&self, block: u32, earlier: u32) -> Option<&Loop> {
        let mut found = self.loop_of(block).filter(|own| own.header > earlier && self.is_tidy)?;
        while let Some(own) =
            self.loops.get(found.parent as usize).filter(|own| own.header > earlier)
        {
            found = own;
        }
        Some(found)
    }

    /// How often the edge between two blocks is taken. It is the only way out of one, or into the other.
    #[inline]
    pub fn edge_frequency(&self, from: Block, to: Block) -> f32 {
        self.blocks[from.index()].frequency.min(self.blocks[to.index()].frequency)
    }

    fn find_loops(&mut self, function: &impl Function) -> Result<(), Refusal> {
        let (mut open, mut start) = (NONE, 0);
        for index in 0..function.num_blocks() as u32 {
            let block = Block::new(index as usize);
            let (insts, preds) = (function.block_insns(block), function.block_preds(block));
            let span = |(first, last): (u32, u32), pred: &Block| {
                (first.min(pred.raw_u32()), last.max(pred.raw_u32() + 1))
            };
            let (first, past_last) = preds.iter().fold((NONE, 0), span);
            let is_reached = index == 0 || first < index;
            if insts.len() == 0 || insts.first().raw_u32() + index != start || !is_reached {
                return Err(Refusal::Unsupported);
            }
            open = self.close_loops(open, index);
            let around = self.loops.get(open as usize);
            self.is_tidy &= around.is_none_or(|own| first >= own.header);
            if past_last > index {
                let own = self.loops.len() as u32;
                let (depth, outermost) = around.map_or((0, own), |up| (up.depth + 1, up.outermost));
                self.is_tidy &= depth < MAX_TIDY_DEPTH;
                let (header, last, parent) = (index, past_last - 1, open);
                self.loops.push(Loop { header, last, parent, outermost, depth, entries: 0.0 });
                open = own;
            }
            let end = start + insts.len() as u32 + 1;
            self.blocks.push(Node {
                start,
                end,
                within: open,
                only_pred: if preds.len() == 1 && index != 0 { first } else { NONE },
                is_cold: index != 0 && function.is_block_cold(block),
                ..Node::default()
            });
            start = end;
        }
        self.close_loops(open, NONE);
        Ok(())
    }

    /// Gives the innermost loop that is still open at a block. Loops that overlap are made to nest.
    #[inline(always)]
    fn close_loops(&mut self, mut open: u32, block: u32) -> u32 {
        while let Some(&ended) = self.loops.get(open as usize).filter(|own| own.last < block) {
            open = ended.parent;
            if let Some(parent) = self.loops.get_mut(open as usize) {
                parent.last = parent.last.max(ended.last);
            }
        }
        open
    }

    fn guess_frequencies(&mut self, function: &impl Function) {
        self.blocks[0].frequency = 1.0;
        for index in 0..self.blocks.len() {
            let frequency = self.settle_frequency(index as u32);
            let own = self.loop_of(index as u32);
            let (last, entries) = own.map_or((NONE, 0.0), |own| (own.last, own.entries));
            let odds = |next: &Node, succ: Block| match succ.raw_u32() > last {
                _ if next.is_cold => COLD,
                true => 1.0 / (ROUNDS - 1.0),
                false => 1.0,
            };
            let succs = function.block_succs(Block::new(index));
            let total = succs.iter().map(|&succ| odds(&self.blocks[succ.index()], succ));
            let unit = frequency / total.sum::<f32>();
            for (edge, &succ) in succs.iter().enumerate() {
                if succ.index() > index {
                    let next = &mut self.blocks[succ.index()];
                    let share = unit * odds(next, succ);
                    let is_limited = succ.raw_u32() > last && share > entries;
                    next.frequency += if is_limited { entries } else { share };
                    next.edge = edge as u32;
                }
            }
        }
    }

    /// Turns the sum of the forward edges into a block into its frequency.
    #[inline(always)]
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
