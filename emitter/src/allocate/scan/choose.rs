//! Which register a value takes, and which value gives way when none is free.

use super::Scan;
use super::liveness::Range;
use super::registers::{Register, Set, bit, favour, lowest, members, only};
use regalloc2::RegAllocError;

impl Scan {
    #[inline(always)]
    pub(super) fn class_of(&self, value: u32) -> Set {
        self.registers.of_class[usize::from(self.values[value as usize].class)]
    }

    /// The registers that a value could not keep throughout a range.
    #[inline(always)]
    pub(super) fn blocked(&self, range: Range) -> Set {
        let has_calls = self.survey.calls_across(range) > 0.0;
        self.claimed(range) | if has_calls { self.survey.lost_in_calls } else { 0 }
    }

    /// A free register for a value that is live from a gap on. `near` is taken if nothing speaks against it.
    #[inline(never)]
    pub(super) fn pick(&mut self, id: u32, allowed: Set, from: u32, near: Set) -> Option<Register> {
        self.pick_inline(id, allowed, from, near)
    }

    #[inline(always)]
    pub(super) fn pick_inline(
        &mut self,
        id: u32,
        allowed: Set,
        from: u32,
        near: Set,
    ) -> Option<Register> {
        let free = allowed & self.class_of(id) & !self.state.now.occupied;
        let (value, bundle) = (&self.values[id as usize], self.bundle_of(id));
        if free & only(bundle.home) != 0 {
            return Some(bundle.home);
        }
        let end = bundle.end.max(value.current.to);
        let cheap = favour(free, self.homes.paid);
        let mut best = cheap & !self.blocked(Range { from, to: end });
        if best == 0 {
            best = self.free_until_use(cheap, from, end.min(value.next_use.saturating_add(1)));
        }
        let register =
            lowest(favour(favour(favour(best, only(bundle.hint)), self.registers.volatile), near))?;
        self.homes.paid |= bit(register);
        let bundle = &mut self.bundles.all[value.bundle as usize];
        if bundle.spans_blocks {
            bundle.hint = register;
        }
        Some(register)
    }

    #[inline(never)]
    fn free_until_use(&self, among: Set, from: u32, to: u32) -> Set {
        favour(among, !self.blocked(Range { from, to }))
    }

    /// As [`Self::pick`], but evicts a value if it must.
    #[inline]
    pub(super) fn take(
        &mut self,
        value: u32,
        allowed: Set,
        from: u32,
        near: Set,
    ) -> Result<Register, RegAllocError> {
        self.pick(value, allowed, from, near)
            .map_or_else(|| self.make_room(allowed & self.class_of(value)), Ok)
    }

    pub(super) fn make_room(&mut self, among: Set) -> Result<Register, RegAllocError> {
        let least = members(among).min_by_key(|&register| self.worth(register).to_bits());
        let register = least.ok_or(RegAllocError::TooManyLiveRegs)?;
        self.give_way(self.state.holder(register));
        Ok(register)
    }

    fn give_way(&mut self, value: u32) {
        if !self.evict_before_loop(value) {
            self.evict(value);
        }
    }

    /// How much we would like a register to keep its value: most if this block needs it soon, and
    /// least if this loop does not need it at all.
    fn worth(&self, register: Register) -> f32 {
        let id = self.state.holder(register);
        let (value, bundle) = (&self.values[id as usize], self.bundle_of(id));
        let is_idle = |own| {
            let Range { from: start, to: end } = self.flow.extent(own);
            value.next_use >= end && value.touched <= start
        };
        let need = if value.next_use < self.state.end - 1 {
            1e30 / (value.next_use.saturating_sub(self.state.gap) + 1) as f32
        } else if self.flow.loop_of(self.state.block).is_some_and(is_idle) {
            bundle.weight * 1e-12
        } else {
            bundle.weight
        };
        match self.state.now.dirty & only(register) {
            _ if bundle.is_constant => need * 0.25,
            0 => need,
            _ => need * 1.5,
        }
    }

    /// Gets a live value out of a register that the present instruction needs.
    pub(super) fn displace(&mut self, id: u32, allowed: Set, is_call: bool) {
        if self.evict_before_loop(id) {
            return;
        }
        let bundle = *self.bundle_of(id);
        let home = allowed & only(bundle.home);
        if is_call && home & self.state.now.occupied != 0 {
            let lodger = self.state.holder(bundle.home);
            if self.bundle_of(lodger).home != bundle.home {
                self.give_way(lodger);
            }
        }
        let mut free = allowed & self.class_of(id) & self.homes.paid & !self.state.now.occupied;
        if is_call && free & home == 0 && free != 0 {
            // A move is wasted if the value is evicted before its next use after all.
            let value = &self.values[id as usize];
            let to = value.current.to.min(value.next_use.max(self.state.gap + 1).saturating_add(1));
            free &= !self.claimed(Range { from: self.state.gap, to });
        }
        let moved =
            (free != 0 && !bundle.is_constant).then(|| self.pick(id, free, self.state.gap, 0));
        match moved.flatten() {
            Some(register) => self.bring(id, register),
            None => self.evict(id),
        }
    }
}
