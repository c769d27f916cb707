//! What each register holds as the walk goes, and the copies of that which are kept for blocks.

use super::liveness::Range;
use super::moves::{Phase, Place};
use super::registers::{NO_REGISTER, Register, Set, members, only};
use super::snapshot::Snapshot;
use super::values::{Origin, Value};
use super::{NONE, Scan};
use alloc::vec::Vec;
use regalloc2::{Block, Function, Inst};

/// Which of the saved snapshots are a block's.
#[derive(Clone, Copy)]
pub struct Ends {
    /// [`NONE`] if the block carries on from its one predecessor, with no moves between them.
    pub entry: u32,
    pub exit: u32,
}

pub struct State {
    pub now: Snapshot,
    /// The registers that the moves before the present instruction will fill, and from where.
    pub arriving: Set,
    sources: [Place; 64],
    pub block: u32,
    pub gap: u32,
    /// The gap after the block's last.
    pub end: u32,
    /// How many mentions of values the walk has passed, and how many instructions with demands.
    pub mentions: usize,
    pub demands: usize,
    pub saved: Vec<Snapshot>,
    pub ends: Vec<Ends>,
}

impl Default for State {
    fn default() -> Self {
        State {
            now: Snapshot::default(),
            arriving: 0,
            sources: [Place::Register(0); 64],
            block: 0,
            gap: 0,
            end: 0,
            mentions: 0,
            demands: 0,
            saved: Vec::new(),
            ends: Vec::new(),
        }
    }
}

impl State {
    pub fn reset(&mut self) {
        (self.now.occupied, self.now.dirty, self.arriving) = (0, 0, 0);
        (self.mentions, self.demands) = (0, 0);
        self.saved.clear();
        self.ends.clear();
    }

    #[inline(always)]
    pub fn holder(&self, register: Register) -> u32 {
        self.now.holder(register)
    }

    #[inline(always)]
    pub fn inst(&self) -> Inst {
        Inst::new((self.gap - self.block) as usize)
    }
}

impl Scan {
    #[inline(always)]
    pub(super) fn hold(&mut self, value: u32, register: Register, is_dirty: bool) {
        self.values[value as usize].register = register;
        self.state.now.put(value, register, is_dirty);
    }

    /// Frees the value's register, if it has one.
    #[inline]
    pub(super) fn release(&mut self, value: u32) {
        let register = core::mem::replace(&mut self.values[value as usize].register, NO_REGISTER);
        self.state.now.occupied &= !only(register);
    }

    /// Frees some occupied registers.
    #[inline(always)]
    pub(super) fn release_all(&mut self, registers: Set) {
        for register in members(registers) {
            self.values[self.state.holder(register) as usize].register = NO_REGISTER;
        }
        self.state.now.occupied &= !registers;
    }

    /// Where a value is before the moves that are being gathered. It counts as read from there.
    #[inline]
    pub(super) fn source(&mut self, id: u32) -> Place {
        let value = &mut self.values[id as usize];
        value.touched = self.state.gap + 1;
        match value.register {
            register if self.state.arriving & only(register) != 0 => {
                self.state.sources[usize::from(register)]
            }
            register => self.place_of(id, register),
        }
    }

    /// Where to read a value that is in this register, or in none.
    #[inline(always)]
    pub(super) fn place_of(&mut self, id: u32, register: Register) -> Place {
        if register != NO_REGISTER {
            return Place::Register(register);
        }
        let Value { origin, born, block, bundle, .. } = self.values[id as usize];
        if origin == Origin::Constant {
            return Place::Constant(born - 1 - block);
        }
        self.note_reload(id);
        Place::Slot(bundle)
    }

    /// Adds a move that copies a value to a register, which does not count as holding it.
    pub(super) fn copy(&mut self, value: u32, to: Register) -> Place {
        let from = self.source(value);
        self.moves.add(from, Place::Register(to), self.values[value as usize].class);
        from
    }

    /// Moves or loads a value to a free register, before the present instruction.
    pub(super) fn bring(&mut self, value: u32, to: Register) {
        let is_dirty = self.state.now.dirty & only(self.values[value as usize].register) != 0;
        self.state.sources[usize::from(to)] = self.copy(value, to);
        self.state.arriving |= only(to);
        self.release(value);
        self.hold(value, to, is_dirty);
    }

    /// Takes a live value out of its register, before the present instruction.
    pub(super) fn evict(&mut self, value: u32) {
        if self.state.now.dirty & only(self.values[value as usize].register) != 0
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
        let entry = self.state.ends[header as usize].entry;
        let Some(since) = self.state.saved.get_mut(entry as usize..) else { return false };
        since.iter_mut().for_each(|own| own.occupied &= !only(own.find(id, value.register)));
        if value.block == header {
            value.born_in = NO_REGISTER;
        }
        self.release(id);
        true
    }

    /// Passes a mention, and gives its value.
    #[inline(always)]
    pub(super) fn pass(&mut self) -> u32 {
        let mention = self.survey.mentions[self.state.mentions];
        self.values[mention.value as usize].next_use = mention.next_use;
        self.state.mentions += 1;
        mention.value
    }

    /// Brings a value's current range up to the walk, and says whether it is live here.
    #[inline(always)]
    pub(super) fn is_live(&mut self, value: u32) -> bool {
        let (value, gap) = (&mut self.values[value as usize], self.state.gap);
        if value.current.to <= gap {
            value.current = self.liveness.range_from(value, gap);
        }
        value.current.from <= gap
    }

    /// As [`Self::is_live`] at the start of a block, for a value that a predecessor has.
    #[inline(always)]
    pub(super) fn is_live_in(&mut self, value: u32) -> bool {
        self.is_live(value) && self.values[value as usize].block < self.state.block
    }

    #[inline(always)]
    pub(super) fn save(&mut self) -> u32 {
        self.state.saved.push(self.state.now.clone());
        self.state.saved.len() as u32 - 1
    }

    #[inline(always)]
    pub(super) fn restore(&mut self, saved: u32) {
        let agreed = self.state.now.agreed(&self.state.saved[saved as usize], Set::MAX);
        self.release_all(self.state.now.occupied & !agreed);
        let (now, saved) = (&mut self.state.now, &self.state.saved[saved as usize]);
        for register in members(saved.occupied & !agreed) {
            self.values[saved.holder(register) as usize].register = register;
            now.put(saved.holder(register), register, false);
        }
        now.dirty = saved.dirty;
    }

    /// Says whether the block's instructions must be walked. A third of all blocks only stand on an edge.
    #[inline(always)]
    pub(super) fn enter(&mut self, function: &impl Function, block: u32) -> bool {
        let node = &self.flow.blocks[block as usize];
        // To evict a value before a loop, every way into the loop must have room for moves.
        let first = self.flow.loops.get(node.within as usize).map_or(0, |own| own.header);
        let (pred, place) = (node.only_pred, (block, node.start, node.end));
        if node.has_params || !(first..block).contains(&pred) {
            (self.state.block, self.state.gap, self.state.end) = place;
            self.join(function, Block::new(block as usize));
            let entry = self.save();
            self.state.ends.push(Ends { entry, exit: NONE });
            return true;
        }
        let exit = self.state.ends[pred as usize].exit;
        self.state.ends.push(Ends { entry: NONE, exit });
        if node.is_empty {
            return false;
        }
        if pred != self.state.block {
            self.restore(exit);
        }
        (self.state.block, self.state.gap, self.state.end) = place;
        for register in members(self.state.now.occupied) {
            let value = self.state.holder(register);
            if !self.is_live(value) {
                self.release(value);
            }
        }
        true
    }
}
