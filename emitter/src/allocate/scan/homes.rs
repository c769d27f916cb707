//! The plan: reserves a register for each bundle that spans blocks or calls, heaviest first.

use super::Scan;
use super::bundles::Bundle;
use super::liveness::Range;
use super::occupancy::Occupancy;
use super::registers::{Register, Set, lowest, only};
use alloc::vec::Vec;

/// How many loads and stores a register must spare to be worth saving and restoring.
const WORTH_SAVING: f32 = 1.5;

#[derive(Default)]
pub struct Homes {
    /// The registers that are reserved, or that an instruction other than a call demands.
    pub claims: Occupancy,
    /// The registers that cost nothing more to use: the volatile ones, and those already saved.
    pub paid: Set,
    /// Bundles, with their weights in the upper half so that the heaviest sorts first.
    queue: Vec<u64>,
}

impl Scan {
    #[inline(never)]
    pub(super) fn give_homes(&mut self) {
        self.homes.paid = self.registers.volatile;
        self.homes.queue.clear();
        for (id, bundle) in (0..).zip(&mut self.bundles.all) {
            let lives_long = match self.liveness.ranges[bundle.ranges.indices()] {
                [] => false,
                [whole] if !bundle.spans_blocks => {
                    bundle.end = whole.to;
                    self.survey.calls_across(whole) > 0.0
                }
                _ => true,
            };
            if lives_long && !bundle.is_constant {
                self.homes.queue.push(u64::from(!bundle.weight.to_bits()) << 32 | id);
            }
        }
        self.homes.queue.sort_unstable();
        for index in 0..self.homes.queue.len() {
            let id = self.homes.queue[index] as u32 as usize;
            let bundle = self.bundles.all[id];
            let class = self.registers.of_class[usize::from(self.values[id].class)];
            let Some(home) = self.find_home(&bundle, class) else { continue };
            self.bundles.all[id].home = home;
            self.homes.paid |= only(home);
            for &range in &self.liveness.ranges[bundle.ranges.indices()] {
                self.homes.claims.add(range, only(home));
            }
        }
    }

    /// The registers that the plan or an instruction other than a call needs within a range.
    #[inline(always)]
    pub(super) fn claimed(&self, range: Range) -> Set {
        if range.from >= range.to {
            return 0;
        }
        // The last instruction only reads the value, so what that demands is not in its way.
        let (claims, last) = (&self.homes.claims, range.to - 1);
        claims.within(range.across()) | claims.at(last) & !self.survey.fixed[last as usize]
    }

    fn find_home(&self, bundle: &Bundle, mut open: Set) -> Option<Register> {
        let mut calls = 0.0;
        for &range in &self.liveness.ranges[bundle.ranges.indices()] {
            open &= !self.claimed(range);
            if open == 0 {
                return None;
            }
            calls += self.survey.calls_across(range);
        }
        let when = |condition: bool, set: Set| if condition { set } else { 0 };
        let (paid, volatile) = (open & self.homes.paid, open & self.registers.volatile);
        let safe = open & !self.survey.lost_in_calls;
        // A volatile register is stored before each call, and loaded after it.
        let spared = bundle.weight.min(2.0 * calls);
        let choices = if calls == 0.0 {
            [volatile, paid, when(bundle.weight >= 2.0 * WORTH_SAVING, open), 0]
        } else {
            let is_worth_saving = spared >= WORTH_SAVING;
            [
                when(is_worth_saving || 8.0 * calls > bundle.weight, safe & paid),
                when(is_worth_saving, safe),
                when(bundle.weight > 3.0 * calls, volatile),
                safe & paid,
            ]
        };
        let set = choices.into_iter().find(|&set| set != 0)?;
        // The walk takes the lowest volatile registers first, and conventions name those too.
        let highest_volatile = (set & volatile).checked_ilog2().map(|bit| bit as Register);
        lowest(set & only(bundle.hint)).or(highest_volatile).or(lowest(set))
    }
}
