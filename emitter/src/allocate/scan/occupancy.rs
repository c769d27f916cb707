//! A set of registers for each gap, with a quick union over any run of gaps.

use super::liveness::Range;
use super::refill;
use super::registers::Set;
use alloc::vec::Vec;

/// Each entry of a level is the union of so many entries of the one below.
const FAN: usize = 16;

#[derive(Default)]
pub struct Occupancy {
    levels: [Vec<Set>; 5],
    /// The union of everything.
    all: Set,
}

impl Occupancy {
    pub fn reset(&mut self, mut gaps: usize) {
        self.all = 0;
        for level in &mut self.levels {
            refill(level, gaps + 1, 0);
            gaps /= FAN;
        }
    }

    pub fn add(&mut self, range: Range, set: Set) {
        let (mut first, mut last) = (range.from as usize, range.to as usize - 1);
        self.all |= set;
        for level in &mut self.levels {
            level[first..=last].iter_mut().for_each(|entry| *entry |= set);
            (first, last) = (first / FAN, last / FAN);
        }
    }

    #[inline]
    pub fn within(&self, range: Range) -> Set {
        let (mut from, mut to) = (range.from as usize, range.to as usize);
        if self.all == 0 || from >= to {
            return 0;
        }
        let union = |entries: &[Set]| entries.iter().fold(0, |all, entry| all | entry);
        let (mut found, mut level) = (0, 0);
        while to - from >= 2 * FAN && level + 1 < self.levels.len() {
            let (above_from, above_to) = (from.div_ceil(FAN), to / FAN);
            let entries = &self.levels[level];
            found |= union(&entries[from..above_from * FAN]) | union(&entries[above_to * FAN..to]);
            (from, to, level) = (above_from, above_to, level + 1);
        }
        found | union(&self.levels[level][from..to])
    }
}
