//! The short way through an instruction whose values need not make room for each other, as most need not.

use super::Scan;
use super::moves::{Phase, Place};
use super::registers::{NO_REGISTER, Register, Set, bit};
use super::survey::{Mention, Sort};
use regalloc2::{Allocation, RegAllocError};

impl Scan {
    /// Says whether it was that simple. If not, some inputs may have been loaded, and no more.
    #[inline(always)]
    pub(super) fn is_quickly_done(
        &mut self,
        sort: Sort,
        places: &mut [Allocation],
    ) -> Result<bool, RegAllocError> {
        let (first, after) = (self.state.mentions, self.state.gap + 1);
        let reused = match sort {
            Sort::NoResult | Sort::Result => NO_REGISTER,
            Sort::Tied | Sort::Commuting => match self.reusable(sort) {
                NO_REGISTER => return Ok(false),
                register => register,
            },
            Sort::Constant => {
                let constant = self.pass();
                self.slots.constants.push(constant);
                return Ok(true);
            }
            Sort::Demanding | Sort::Other => return Ok(false),
        };
        let (mut read, mut dying) = (0, 0);
        for at in usize::from(sort != Sort::NoResult)..places.len() {
            let Mention { value: id, next_use } = self.survey.mentions[first + at];
            let mut value = &mut self.values[id as usize];
            (value.next_use, value.touched) = (next_use, after);
            if value.register == NO_REGISTER {
                if !self.is_loaded(id) {
                    places.fill(Allocation::none());
                    return Ok(false);
                }
                value = &mut self.values[id as usize];
            }
            read |= bit(value.register);
            dying |= if value.current.to <= after { bit(value.register) } else { 0 };
            places[at] = self.registers.allocation(value.register);
        }
        self.release_all(dying);
        if sort != Sort::NoResult {
            let result = self.pass();
            let register = match reused {
                NO_REGISTER => self.take_for_result(result, read)?,
                register => register,
            };
            places[0] = self.registers.allocation(register);
            self.define(result, register);
        }
        self.state.mentions = first + places.len();
        Ok(true)
    }

    #[inline(always)]
    fn take_for_result(&mut self, result: u32, read: Set) -> Result<Register, RegAllocError> {
        let picked = self.pick_inline(result, Set::MAX, self.state.gap + 1, read);
        picked.map_or_else(|| self.make_room(self.class_of(result)), Ok)
    }

    /// Loads an input, or makes it again, if a register is free.
    #[inline(never)]
    fn is_loaded(&mut self, id: u32) -> bool {
        self.is_live(id);
        let Some(register) = self.pick(id, Set::MAX, self.state.gap, 0) else { return false };
        let from = self.source(id);
        self.moves.emit((self.state.inst(), Phase::Moves), from, Place::Register(register));
        self.hold(id, register, false);
        true
    }

    /// The register of the input that a tied result can take over, if there is one.
    #[inline]
    fn reusable(&self, sort: Sort) -> Register {
        let value = |at: usize| self.survey.mentions[self.state.mentions + at].value;
        let is_swapped = sort == Sort::Commuting && self.is_better(value(0), value(2), value(1));
        let input = value(if is_swapped { 2 } else { 1 });
        if self.dies(input) { self.values[input as usize].register } else { NO_REGISTER }
    }

    /// Whether a result had better reuse another input than the one that it is tied to.
    #[inline]
    pub(super) fn is_better(&self, result: u32, other: u32, tied: u32) -> bool {
        let cost = |input: u32| {
            let (result, value) = (&self.values[result as usize], &self.values[input as usize]);
            match (value.register, self.dies(input)) {
                (NO_REGISTER, _) => 2,
                (_, true) => u8::from(value.bundle != result.bundle),
                (_, false) => 3,
            }
        };
        cost(other) < cost(tied)
    }
}
