//! What the registers hold at one point.

use super::NONE;
use super::registers::{NO_REGISTER, Register, Set, bit, members, only};

#[derive(Clone)]
pub struct Snapshot {
    /// Only those of the occupied registers mean anything.
    holders: [u32; 64],
    pub occupied: Set,
    /// The registers whose values may not be in their slots.
    pub dirty: Set,
}

impl Default for Snapshot {
    fn default() -> Snapshot {
        Snapshot { holders: [NONE; 64], occupied: 0, dirty: 0 }
    }
}

impl Snapshot {
    #[inline(always)]
    pub fn holder(&self, register: Register) -> u32 {
        self.holders[usize::from(register) % 64]
    }

    #[inline(always)]
    pub fn put(&mut self, value: u32, register: Register, is_dirty: bool) {
        let own = bit(register);
        self.holders[usize::from(register) % 64] = value;
        self.occupied |= own;
        self.dirty = if is_dirty { self.dirty | own } else { self.dirty & !own };
    }

    /// Those of some registers that hold the same values in both.
    #[inline(always)]
    pub fn agreed(&self, other: &Snapshot, among: Set) -> Set {
        let both = among & self.occupied & other.occupied;
        let differing = members(both).filter(|&own| self.holder(own) != other.holder(own));
        differing.fold(both, |rest, own| rest & !bit(own))
    }

    /// The register of a value, or [`NO_REGISTER`]. It is most likely to be `guess`.
    #[inline(always)]
    pub fn find(&self, value: u32, guess: Register) -> Register {
        if self.occupied & only(guess) != 0 && self.holder(guess) == value {
            return guess;
        }
        members(self.occupied).find(|&own| self.holder(own) == value).unwrap_or(NO_REGISTER)
    }
}
