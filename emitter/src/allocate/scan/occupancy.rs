//! A set of registers for each gap, with a quick union over any run of gaps.

use super::liveness::Range;
use super::refill;
use super::registers::Set;
use alloc::vec::Vec;

/// Each entry of a level is the union of so many entries of the one below.
const FAN: usize = 8;

#[derive(Default)]
pub struct Occupancy {
    levels: [Vec<Set>; 8],
    /// How many of them this function needs.
    height: usize,
}

/// Most runs are short, and those take no loop.
#[inline(always)]
fn union(entries: &[Set]) -> Set {
    match entries.len() {
        0 => 0,
        len @ 1..=4 => entries[0] | entries[(len - 1) / 2] | entries[len / 2] | entries[len - 1],
        _ => entries.iter().fold(0, |all, entry| all | entry),
    }
}

impl Occupancy {
    pub fn reset(&mut self, mut gaps: usize) {
        self.height = 0;
        for level in &mut self.levels {
            refill(level, gaps + 1, 0);
            self.height += 1;
            if gaps < 4 * FAN {
                break;
            }
            gaps /= FAN;
        }
    }

    #[inline]
    pub fn add(&mut self, range: Range, set: Set) {
        let (mut first, mut last) = (range.from as usize, range.to as usize - 1);
        for level in &mut self.levels[..self.height] {
            if first == last {
                level[first] |= set;
            } else {
                level[first..last + 1].iter_mut().for_each(|entry| *entry |= set);
            }
            (first, last) = (first / FAN, last / FAN);
        }
    }

    #[inline(always)]
    pub fn at(&self, gap: u32) -> Set {
        self.levels[0][gap as usize]
    }

    #[inline(always)]
    pub fn within(&self, range: Range) -> Set {
        if range.to - range.from < 4 * FAN as u32 {
            union(&self.levels[0][range.indices()])
        } else {
            self.within_long(range.from as usize, range.to as usize)
        }
    }

    fn within_long(&self, mut from: usize, mut to: usize) -> Set {
        let (mut found, mut level) = (0, 0);
        while to - from >= 4 * FAN && level + 1 < self.height {
            let (above_from, above_to) = (from.div_ceil(FAN), to / FAN);
            let entries = &self.levels[level];
            found |= union(&entries[from..above_from * FAN]) | union(&entries[above_to * FAN..to]);
            (from, to, level) = (above_from, above_to, level + 1);
        }
        found | union(&self.levels[level][from..to])
    }
}
