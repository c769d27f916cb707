//! Decides what the registers hold where paths meet. The edges are made to agree afterwards.

use super::liveness::Range;
use super::registers::{NO_REGISTER, Register, Set, bit, favour, lowest, members, only};
use super::values::Origin;
use super::{NONE, Scan};
use alloc::vec::Vec;
use regalloc2::{Block, Function};

/// So many registers of each class are left to a block's own short-lived values.
const ELBOW_ROOM: u32 = 2;

/// A value that is in a register at the end of some earlier predecessor.
#[derive(Clone, Copy)]
struct Offer {
    value: u32,
    /// Where the most frequent of those has it, and that one's frequency.
    register: Register,
    best: f32,
    /// The sum of their frequencies.
    frequency: f32,
    is_dirty: bool,
    stays: bool,
}

/// A parameter, or a value that a loop uses, which should start the block in a register.
#[derive(Clone, Copy)]
struct Wish {
    value: u32,
    weight: f32,
    /// Where it comes from, most often.
    register: Register,
}

#[derive(Default)]
pub struct Join {
    offers: Vec<Offer>,
    /// For each value, its place among the offers, if the offer there is for it.
    offer_index: Vec<u32>,
    wishes: Vec<Wish>,
}

impl Join {
    pub fn reset(&mut self, values: usize) {
        self.offer_index.resize(values.max(self.offer_index.len()), NONE);
    }

    #[inline(always)]
    fn offer(&mut self, value: u32) -> Option<&mut Offer> {
        self.offers
            .get_mut(self.offer_index[value as usize] as usize)
            .filter(|own| own.value == value)
    }
}

/// The loop that a block begins.
#[derive(Clone, Copy)]
struct Headed {
    range: Range,
    /// How often it makes a call.
    calls: f32,
    entries: f32,
}

impl Scan {
    #[inline(never)]
    pub(super) fn join(&mut self, function: &impl Function, block: Block) {
        let node = self.flow.blocks[block.index()];
        let headed = self.flow.loop_of(block.raw_u32()).filter(|own| own.header == block.raw_u32());
        let headed = headed.map(|own| {
            let range = self.flow.extent(own);
            Headed { range, calls: self.survey.calls_across(range), entries: own.entries }
        });
        let (agreed, total) = self.gather_offers(function, block, headed.is_some());
        let mut staying = 0;
        for index in 0..self.join.offers.len() {
            let offer = self.join.offers[index];
            let stays = self.is_live_in(offer.value)
                && match headed {
                    Some(own) => own.calls < own.entries || self.is_safe(offer.register),
                    None => self.should_stay(offer.value, offer.frequency / total),
                };
            self.join.offers[index].stays = stays;
            staying |= if stays { only(offer.register) } else { 0 };
        }
        self.join.wishes.clear();
        self.wish_for_parameters(function, block, headed);
        if let Some(headed) = headed {
            self.wish_for_invariants(node.within, headed);
        }
        for register in members(agreed) {
            let value = self.state.holder(register);
            if !self.is_live_in(value) {
                self.release(value);
            }
        }
        if !self.join.wishes.is_empty() {
            self.grant_wishes_over_agreed(staying, headed);
        }
        self.accept_offers(headed.is_none());
    }

    fn is_safe(&self, register: Register) -> bool {
        only(register) & !self.survey.lost_in_calls != 0
    }

    /// Most values are in one register on all ways here. Unless the block begins a loop, those are
    /// simply held, and only the others make offers. Gives the registers of the former, and the
    /// sum of the frequencies of the edges from earlier blocks.
    #[inline(always)]
    fn gather_offers(&mut self, function: &impl Function, block: Block, heads: bool) -> (Set, f32) {
        let preds = function.block_preds(block).iter().filter(|&&pred| pred < block);
        let (mut agreed, mut dirty) = (0, 0);
        if let Some(last) = preds.clone().next_back().filter(|_| !heads) {
            self.restore(self.state.ends[last.index()].exit);
            agreed = Set::MAX;
            for pred in preds.clone() {
                let exit = &self.state.saved[self.state.ends[pred.index()].exit as usize];
                if pred != last {
                    agreed = exit.agreed(&self.state.now, agreed);
                }
                dirty |= exit.dirty;
            }
        }
        self.release_all(self.state.now.occupied & !agreed);
        (agreed, self.state.now.dirty) = (self.state.now.occupied, dirty);

        let (join, mut total) = (&mut self.join, 0.0);
        join.offers.clear();
        for &pred in preds {
            let frequency = self.flow.edge_frequency(pred, block);
            total += frequency;
            let exit = &self.state.saved[self.state.ends[pred.index()].exit as usize];
            for register in members(exit.occupied & !agreed) {
                let (value, is_dirty) = (exit.holder(register), exit.dirty & bit(register) != 0);
                let Some(offer) = join.offer(value) else {
                    join.offer_index[value as usize] = join.offers.len() as u32;
                    join.offers.push(Offer {
                        value,
                        register,
                        best: frequency,
                        frequency,
                        is_dirty,
                        stays: false,
                    });
                    continue;
                };
                offer.frequency += frequency;
                offer.is_dirty |= is_dirty;
                if frequency > offer.best {
                    (offer.register, offer.best) = (register, frequency);
                }
            }
        }
        (agreed, total)
    }

    /// Whether to keep a value that is in a register on a share of the ways here. The others must load it.
    fn should_stay(&self, value: u32, share: f32) -> bool {
        share >= 0.75 || share >= 0.25 && self.is_needed_soon(value)
    }

    /// Whether a value is likely to be used before a call takes its register.
    fn is_needed_soon(&self, id: u32) -> bool {
        let (value, node) =
            (&self.values[id as usize], &self.flow.blocks[self.state.block as usize]);
        let extent = self.flow.loop_of(self.state.block).map(|own| self.flow.extent(own));
        let next_round = extent.filter(|own| value.touched > own.from && value.born < own.from);
        let needed = next_round.map_or(value.next_use, |own| value.next_use.min(own.to - 1));
        needed < value.current.to
            && (self.is_safe(self.bundle_of(id).home)
                || 2.0 * self.survey.calls_across(Range { from: node.start, to: needed + 1 })
                    < node.frequency)
    }

    fn wish_for_parameters(
        &mut self,
        function: &impl Function,
        block: Block,
        headed: Option<Headed>,
    ) {
        let preds = function.block_preds(block);
        let edge = if preds.len() == 1 { self.flow.blocks[block.index()].edge as usize } else { 0 };
        for (index, param) in function.block_params(block).iter().enumerate() {
            let value = param.vreg() as u32;
            self.pass();
            if !self.is_live(value) {
                continue;
            }
            let (mut register, mut best, mut total, mut in_slot) = (NO_REGISTER, 0.0, 0.0, 0.0);
            for &pred in preds.iter().filter(|&&pred| pred < block) {
                let branch = function.block_insns(pred).last();
                let argument = function.branch_blockparams(pred, branch, edge)[index].vreg();
                let frequency = self.flow.edge_frequency(pred, block);
                total += frequency;
                let agreed = Some(self.values[argument].register).filter(|&own| own != NO_REGISTER);
                match agreed.or_else(|| Some(self.join.offer(argument as u32)?.register)) {
                    Some(own) if frequency > best => (register, best) = (own, frequency),
                    None if self.values[argument].bundle == self.values[value as usize].bundle => {
                        in_slot += frequency
                    }
                    _ => {}
                }
            }
            let bundle = self.bundle_of(value);
            let is_wanted = match headed {
                Some(own) => bundle.home != NO_REGISTER || bundle.weight > 2.0 * own.calls,
                None => 2.0 * in_slot < total || self.should_stay(value, 1.0 - in_slot / total),
            };
            if is_wanted {
                self.join.wishes.push(Wish { value, weight: bundle.weight, register });
            }
        }
    }

    fn wish_for_invariants(&mut self, within: u32, headed: Headed) {
        let mut next = self.liveness.first_invariant[within as usize];
        while let Some(&invariant) = self.liveness.invariants.get(next as usize) {
            let (value, weight) = (invariant.value, invariant.weight);
            next = invariant.next;
            let register = self.join.offer(value).map_or(NO_REGISTER, |offer| offer.register);
            let survives = weight > headed.calls || self.is_safe(self.bundle_of(value).home);
            if survives
                && (register != NO_REGISTER || weight > headed.entries)
                && self.is_live(value)
            {
                self.join.wishes.push(Wish { value, weight, register });
            }
        }
    }

    /// A wish may take a register on which all ways agree. Its value is then one more offer.
    fn grant_wishes_over_agreed(&mut self, staying: Set, headed: Option<Headed>) {
        let before = self.state.now.clone();
        self.state.now.occupied = 0;
        self.grant_wishes(staying | before.occupied, headed);
        for register in members(before.occupied & self.state.now.occupied) {
            let (value, is_dirty) = (before.holder(register), before.dirty & bit(register) != 0);
            self.values[value as usize].register = NO_REGISTER;
            let (best, frequency, stays) = (0.0, 0.0, true);
            self.join.offers.push(Offer { value, register, best, frequency, is_dirty, stays });
        }
        self.state.now.occupied |= before.occupied;
    }

    fn grant_wishes(&mut self, staying: Set, headed: Option<Headed>) {
        let mut wishes = core::mem::take(&mut self.join.wishes);
        wishes.sort_unstable_by_key(|wish| (!wish.weight.to_bits(), wish.value));
        let mut room = self.registers.counts.map(|count| count.saturating_sub(ELBOW_ROOM));
        // Homes are handed out first, so that no other value takes one.
        wishes.retain(|wish| {
            let room = &mut room[usize::from(self.values[wish.value as usize].class)];
            let Some(left) = room.checked_sub(1) else { return false };
            *room = left;
            let home = self.bundle_of(wish.value).home;
            let taken = self.state.now.occupied | if headed.is_some() { 0 } else { staying };
            let is_free = only(home) & !taken != 0;
            if is_free {
                self.start_in(wish.value, home);
            }
            !is_free
        });
        let blocked =
            headed.filter(|_| !wishes.is_empty()).map_or(0, |own| self.blocked(own.range));
        for wish in &wishes {
            let is_parameter = self.values[wish.value as usize].block == self.state.block;
            let others = if is_parameter { staying } else { staying & !only(wish.register) };
            let free = self.class_of(wish.value) & !self.state.now.occupied;
            let best = favour(favour(favour(free, self.homes.paid), !blocked), !others);
            let register = lowest(best & only(wish.register));
            if let Some(register) =
                register.or_else(|| self.pick(wish.value, best, self.state.gap, 0))
            {
                self.start_in(wish.value, register);
            }
        }
        self.join.wishes = wishes;
    }

    fn accept_offers(&mut self, may_move: bool) {
        for is_moved in [false, true] {
            let mut is_done = true;
            for index in 0..self.join.offers.len() {
                let Offer { value, register, stays, is_dirty, .. } = self.join.offers[index];
                if !stays || self.values[value as usize].register != NO_REGISTER {
                    continue;
                }
                if self.state.now.occupied & only(register) == 0 {
                    self.hold(value, register, is_dirty);
                } else if !is_moved {
                    is_done = false;
                } else if let Some(other) = self.pick(value, self.homes.paid, self.state.gap, 0) {
                    self.hold(value, other, is_dirty);
                }
            }
            if is_done || !may_move {
                break;
            }
        }
    }

    fn start_in(&mut self, id: u32, register: Register) {
        let value = &mut self.values[id as usize];
        let is_new = value.origin == Origin::Parameter && value.block == self.state.block;
        if is_new {
            value.born_in = register;
            self.bundles.all[value.bundle as usize].hint = register;
        }
        let is_dirty = is_new || self.join.offer(id).is_some_and(|offer| offer.is_dirty);
        self.hold(id, register, is_dirty);
    }
}
