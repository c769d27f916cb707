//! Joins the values that would like one register, where they are never live at once.

use super::liveness::Range;
use super::registers::{NO_REGISTER, Register};
use super::values::Origin;
use super::{NONE, Scan};
use alloc::vec::Vec;

/// A join is given up if it would shift more ranges than this for each that it adds.
const MAX_SHIFTED: usize = 1024;

/// A branch's argument and the parameter that it goes to.
#[derive(Clone, Copy)]
pub struct Link {
    pub to: u32,
    pub from: u32,
    pub frequency: f32,
}

/// A bundle has the number of one of its values.
#[derive(Clone, Copy)]
pub struct Bundle {
    /// Its live ranges, among those of the values.
    pub ranges: Range,
    /// How far those may grow in place. Zero while they are still a value's own.
    room: u32,
    /// Where it ends if it lies in one block, and otherwise zero.
    pub end: u32,
    pub weight: f32,
    pub home: Register,
    /// The register that it was last in, or else one that an operand is fixed to.
    pub hint: Register,
    pub spans_blocks: bool,
    pub is_constant: bool,
    /// Its entry among the stack slots.
    pub slot: u32,
}

#[derive(Default)]
pub struct Bundles {
    pub all: Vec<Bundle>,
    /// Results, and the inputs that they reuse.
    pub ties: Vec<(u32, u32)>,
    pub copies: Vec<Link>,
    /// The values that have joined the bundle of another.
    joined: Vec<u32>,
}

impl Scan {
    #[inline(never)]
    pub(super) fn form_bundles(&mut self) {
        self.bundles.all.clear();
        self.bundles.all.extend((0..).zip(&mut self.values).map(|(id, value)| {
            value.bundle = id;
            Bundle {
                ranges: value.ranges,
                room: 0,
                end: 0,
                weight: value.weight,
                home: NO_REGISTER,
                hint: value.hint,
                spans_blocks: value.far_use != NONE || value.origin == Origin::Parameter,
                is_constant: value.origin == Origin::Constant,
                slot: NONE,
            }
        }));
        // A sum that goes round a loop should stay in its register, whichever input it is.
        for index in 1..self.bundles.ties.len() {
            let [first, second] = [index - 1, index].map(|at| self.bundles.ties[at]);
            let is_parameter = |value: u32| self.values[value as usize].origin == Origin::Parameter;
            if first.0 == second.0 && is_parameter(second.1) && !is_parameter(first.1) {
                self.bundles.ties.swap(index - 1, index);
            }
        }
        let mut last_tied = NONE;
        for index in 0..self.bundles.ties.len() {
            let (result, input) = self.bundles.ties[index];
            if result != last_tied && self.unite(input, result) {
                last_tied = result;
            }
        }
        self.order.sort(self.bundles.copies.iter().map(|copy| !copy.frequency.to_bits()));
        for at in 0..self.bundles.copies.len() {
            let Link { to, from, .. } = self.bundles.copies[self.order.get(at)];
            self.unite(to, from);
        }
        while let Some(value) = self.bundles.joined.pop() {
            self.values[value as usize].bundle = self.root(value);
        }
    }

    #[inline(always)]
    pub(super) fn bundle_of(&self, value: u32) -> &Bundle {
        &self.bundles.all[self.values[value as usize].bundle as usize]
    }

    fn root(&mut self, mut value: u32) -> u32 {
        loop {
            let parent = self.values[value as usize].bundle;
            if parent == value {
                return value;
            }
            let above = self.values[parent as usize].bundle;
            self.values[value as usize].bundle = above;
            value = above;
        }
    }

    /// Says whether the two values were joined.
    fn unite(&mut self, first: u32, second: u32) -> bool {
        let mut ids = [self.root(first) as usize, self.root(second) as usize];
        let all = &mut self.bundles.all;
        if ids[0] == ids[1] || all[ids[0]].is_constant || all[ids[1]].is_constant {
            return false;
        }
        if all[ids[0]].ranges.indices().len() < all[ids[1]].ranges.indices().len() {
            ids.reverse();
        }
        let (mut large, small, ranges) = (all[ids[0]], all[ids[1]], &mut self.liveness.ranges);
        if !fits(ranges, &large, &small) {
            return false;
        }
        for index in small.ranges.indices() {
            let range = ranges[index];
            insert(ranges, &mut large, range);
        }
        large.weight += small.weight;
        large.spans_blocks |= small.spans_blocks;
        if large.hint == NO_REGISTER {
            large.hint = small.hint;
        }
        all[ids[0]] = large;
        all[ids[1]].ranges = Range::EMPTY;
        self.values[ids[1]].bundle = ids[0] as u32;
        self.bundles.joined.push(ids[1] as u32);
        true
    }
}

fn fits(ranges: &[Range], large: &Bundle, small: &Bundle) -> bool {
    let (mut rest, added) = (&ranges[large.ranges.indices()], &ranges[small.ranges.indices()]);
    !added.is_empty()
        && added.iter().all(|range| {
            rest = &rest[rest.partition_point(|other| other.to <= range.from)..];
            rest.len() <= MAX_SHIFTED && rest.first().is_none_or(|next| next.from >= range.to)
        })
}

/// Adds a range to a bundle's, and fuses it with those that it touches.
fn insert(ranges: &mut Vec<Range>, bundle: &mut Bundle, range: Range) {
    if bundle.ranges.to >= bundle.room {
        let (old, start) = (bundle.ranges.indices(), ranges.len());
        ranges.extend_from_within(old.clone());
        ranges.resize(start + 2 * old.len() + 1, Range::EMPTY);
        bundle.ranges = Range { from: start as u32, to: (start + old.len()) as u32 };
        bundle.room = ranges.len() as u32;
    }
    let own = bundle.ranges.indices();
    let at = own.start + ranges[own.clone()].partition_point(|other| other.to <= range.from);
    let follows = at > own.start && ranges[at - 1].to == range.from;
    match (follows, at < own.end && ranges[at].from == range.to) {
        (true, true) => {
            ranges[at - 1].to = ranges[at].to;
            ranges.copy_within(at + 1..own.end, at);
            bundle.ranges.to -= 1;
        }
        (true, false) => ranges[at - 1].to = range.to,
        (false, true) => ranges[at].from = range.from,
        (false, false) => {
            ranges.copy_within(at..own.end, at + 1);
            ranges[at] = range;
            bundle.ranges.to += 1;
        }
    }
}
