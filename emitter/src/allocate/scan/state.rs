//! What each register holds as the walk goes, and the copies of that which are kept for blocks.

use super::liveness::Range;
use super::moves::{Phase, Place};
use super::registers::{NO_REGISTER, Register, Set, members, only};
use super::survey::Origin;
use super::{NONE, Scan};
use alloc::vec::Vec;
use regalloc2::{Block, Function, Inst};

/// A value in a register, at the start or the end of a block.
#[derive(Clone, Copy)]
pub struct Held {
    /// [`NONE`] once it has been struck out.
    pub value: u32,
    pub register: Register,
    pub is_dirty: bool,
    /// The entry for the same value before this one.
    earlier: u32,
}

/// Where a block's entries are among the saved ones.
#[derive(Clone, Copy)]
pub struct Ends {
    /// Nothing if the block carries on from its one predecessor, with no moves between them.
    pub entry: Option<Range>,
    pub exit: Range,
}

pub struct State {
    pub holders: [u32; 64],
    pub occupied: Set,
    /// The registers whose values may not be in their slots.
    pub dirty: Set,
    /// The registers that the moves before the present instruction will fill, and from where.
    pub arriving: Set,
    sources: [Place; 64],
    pub block: u32,
    pub gap: u32,
    /// How many mentions of values the walk has passed.
    pub mentions: usize,
    pub saved: Vec<Held>,
    pub ends: Vec<Ends>,
}

impl Default for State {
    fn default() -> Self {
        State {
            holders: [NONE; 64],
            occupied: 0,
            dirty: 0,
            arriving: 0,
            sources: [Place::Register(0); 64],
            block: 0,
            gap: 0,
            mentions: 0,
            saved: Vec::new(),
            ends: Vec::new(),
        }
    }
}

impl State {
    pub fn reset(&mut self) {
        (self.occupied, self.dirty, self.arriving, self.mentions) = (0, 0, 0, 0);
        self.saved.clear();
        self.ends.clear();
    }

    pub fn holder(&self, register: Register) -> u32 {
        self.holders[usize::from(register) % 64]
    }

    pub fn inst(&self) -> Inst {
        Inst::new((self.gap - self.block) as usize)
    }
}

impl Scan {
    #[inline]
    pub(super) fn hold(&mut self, value: u32, register: Register, is_dirty: bool) {
        self.values[value as usize].register = register;
        self.state.holders[usize::from(register) % 64] = value;
        self.state.occupied |= only(register);
        self.state.dirty = self.state.dirty & !only(register) | Set::from(is_dirty) << register;
    }

    /// Frees the value's register, if it has one.
    #[inline]
    pub(super) fn release(&mut self, value: u32) {
        let register = core::mem::replace(&mut self.values[value as usize].register, NO_REGISTER);
        self.state.occupied &= !only(register);
    }

    pub(super) fn release_all(&mut self) {
        members(self.state.occupied).for_each(|register| self.release(self.state.holder(register)));
    }

    /// Where a value is before the moves that are being gathered. It counts as read from there.
    pub(super) fn source(&mut self, id: u32) -> Place {
        let value = &mut self.values[id as usize];
        value.touched = self.state.gap + 1;
        match value.register {
            NO_REGISTER if value.origin == Origin::Constant => {
                Place::Constant(value.born - 1 - value.block)
            }
            NO_REGISTER => {
                value.is_reloaded = true;
                Place::Slot(value.bundle)
            }
            register if self.state.arriving & only(register) != 0 => {
                self.state.sources[usize::from(register)]
            }
            register => Place::Register(register),
        }
    }

    /// Adds a move that copies a value to a register, which does not count as holding it.
    pub(super) fn copy(&mut self, value: u32, to: Register) -> Place {
        let from = self.source(value);
        self.moves.add(from, Place::Register(to), self.values[value as usize].class);
        from
    }

    /// Moves or loads a value to a free register, before the present instruction.
    pub(super) fn bring(&mut self, value: u32, to: Register) {
        let is_dirty = self.state.dirty & only(self.values[value as usize].register) != 0;
        self.state.sources[usize::from(to)] = self.copy(value, to);
        self.state.arriving |= only(to);
        self.release(value);
        self.hold(value, to, is_dirty);
    }

    /// Takes a live value out of its register, before the present instruction.
    pub(super) fn evict(&mut self, value: u32) {
        if self.state.dirty & only(self.values[value as usize].register) != 0
            && let Place::Register(from) = self.source(value)
        {
            let frequency = self.flow.blocks[self.state.block as usize].frequency;
            self.store(value, from, (self.state.inst(), Phase::Stores), frequency);
        }
        self.release(value);
    }

    /// Says whether a value was evicted at a loop's entry instead, after the event. That is better
    /// than loading it for each round, and is possible if the loop has not read its register yet.
    pub(super) fn evict_before_loop(&mut self, id: u32) -> bool {
        const MAX_LOOPS: usize = 8;
        let (value, flow) = (&mut self.values[id as usize], &self.flow);
        let frequency = flow.blocks[self.state.block as usize].frequency;
        let loops = core::iter::successors(flow.loop_of(self.state.block), |own| {
            flow.loops.get(own.parent as usize)
        });
        let idle = loops.take(MAX_LOOPS).take_while(|own| {
            let Range { from: start, to: end } = flow.extent(own);
            let is_usual = 2.0 * frequency >= flow.blocks[own.header as usize].frequency;
            value.born <= start && value.touched <= start && (is_usual || value.next_use >= end)
        });
        let Some(header) = idle.last().map(|own| own.header) else { return false };
        let Some(entry) = self.state.ends[header as usize].entry else { return false };
        while value.saved != NONE && value.saved >= entry.from {
            let held = &mut self.state.saved[value.saved as usize];
            (held.value, value.saved) = (NONE, held.earlier);
        }
        if value.block == header {
            value.born_in = NO_REGISTER;
        }
        self.release(id);
        true
    }

    /// Passes a mention of a value.
    #[inline]
    pub(super) fn pass(&mut self, value: u32) {
        self.values[value as usize].next_use = self.survey.next_uses[self.state.mentions];
        self.state.mentions += 1;
    }

    /// Brings a value's current range up to the walk, and says whether it is live here.
    #[inline]
    pub(super) fn is_live(&mut self, value: u32) -> bool {
        let (value, gap) = (&mut self.values[value as usize], self.state.gap);
        if value.current.to <= gap {
            value.current = self.liveness.range_from(value, gap);
        }
        value.current.from <= gap
    }

    /// As [`Self::is_live`] at the start of a block, for a value that a predecessor has.
    pub(super) fn is_live_in(&mut self, value: u32) -> bool {
        self.is_live(value) && self.values[value as usize].block < self.state.block
    }

    pub(super) fn save(&mut self) -> Range {
        let state = &mut self.state;
        let from = state.saved.len() as u32;
        for register in members(state.occupied) {
            let (value, is_dirty) = (state.holder(register), state.dirty & only(register) != 0);
            let earlier = core::mem::replace(
                &mut self.values[value as usize].saved,
                state.saved.len() as u32,
            );
            state.saved.push(Held { value, register, is_dirty, earlier });
        }
        Range { from, to: state.saved.len() as u32 }
    }

    pub(super) fn restore(&mut self, saved: Range) {
        self.release_all();
        for index in saved.indices() {
            let held = self.state.saved[index];
            if held.value != NONE {
                self.hold(held.value, held.register, held.is_dirty);
            }
        }
    }

    /// The block whose registers this one starts with, if there are no moves between the two.
    fn carries_on_from(&self, function: &impl Function, block: Block) -> Option<Block> {
        let &[pred] = function.block_preds(block) else { return None };
        // To evict a value before a loop, every way into the loop must have room for moves.
        let first = self.flow.loop_of(block.raw_u32()).map_or(0, |own| own.header);
        let is_near = (first..block.raw_u32()).contains(&pred.raw_u32());
        (is_near && function.block_params(block).is_empty()).then_some(pred)
    }

    /// Says whether the block's instructions must be walked. A third of all blocks only stand on an edge.
    pub(super) fn enter(&mut self, function: &impl Function, block: Block) -> bool {
        let Some(pred) = self.carries_on_from(function, block) else {
            self.start(block);
            self.join(function, block);
            let entry = Some(self.save());
            self.state.ends.push(Ends { entry, exit: Range::EMPTY });
            return true;
        };
        let (exit, insts) = (self.state.ends[pred.index()].exit, function.block_insns(block));
        self.state.ends.push(Ends { entry: None, exit });
        if insts.len() == 1
            && function.inst_operands(insts.first()).is_empty()
            && self.survey.demands[insts.first().index()] == 0
        {
            return false;
        }
        if pred.raw_u32() != self.state.block {
            self.restore(exit);
        }
        self.start(block);
        for register in members(self.state.occupied) {
            let value = self.state.holder(register);
            if !self.is_live(value) {
                self.release(value);
            }
        }
        true
    }

    fn start(&mut self, block: Block) {
        (self.state.block, self.state.gap) =
            (block.raw_u32(), self.flow.blocks[block.index()].start);
    }

    pub(super) fn pass_arguments(&mut self, function: &impl Function, block: Block) {
        let branch = function.block_insns(block).last();
        for edge in 0..function.block_succs(block).len() {
            for argument in function.branch_blockparams(block, branch, edge) {
                self.pass(argument.vreg() as u32);
            }
        }
    }
}
