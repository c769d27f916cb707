//! Where each value is live, found by walking back from its uses to its definition.

use super::flow::Flow;
use super::survey::Survey;
use super::values::{Origin, Value};
use super::{NONE, Refusal, Scan, refill};
use alloc::vec::Vec;
use regalloc2::{Block, Function, RegAllocError};

/// How many edges the walks may follow in all, for each gap. Many values that are live through
/// many blocks would otherwise take quadratic time.
const STEPS_PER_GAP: usize = 100;
/// How many each walk may follow after that. One that needs more gets a single, generous range.
const STEPS_PER_VALUE: usize = 32;

/// A run of gaps or of indices, without its upper end.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Range {
    pub from: u32,
    pub to: u32,
}

impl Range {
    pub const EMPTY: Range = Range { from: 0, to: 0 };

    /// The gaps of the instructions that a value with this range lives through.
    #[inline(always)]
    pub fn across(self) -> Range {
        Range { from: self.from, to: self.to.max(self.from + 1) - 1 }
    }

    #[inline(always)]
    pub fn indices(self) -> core::ops::Range<usize> {
        self.from as usize..self.to as usize
    }
}

/// A value's uses in one block, which is not the one that defines it.
#[derive(Clone, Copy)]
pub struct FarUse {
    pub block: u32,
    /// Where its range must reach.
    pub end: u32,
    pub weight: f32,
    pub earlier: u32,
}

/// A value that a loop uses and does not define.
#[derive(Clone, Copy)]
pub struct Invariant {
    pub value: u32,
    pub weight: f32,
    pub next: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub far_uses: Vec<FarUse>,
    /// The ranges of each value in order, and later those of bundles.
    pub ranges: Vec<Range>,
    pub invariants: Vec<Invariant>,
    /// For each loop, the first of its invariants.
    pub first_invariant: Vec<u32>,
    /// For each block, the last value that was found live there, and up to which gap.
    marks: Vec<(u32, u32)>,
    /// The blocks that the present value is live into.
    found: Vec<u32>,
    steps_left: usize,
}

impl Scan {
    #[inline(never)]
    pub(super) fn find_ranges(&mut self, function: &impl Function) -> Result<(), Refusal> {
        let (own, flow) = (&mut self.liveness, &self.flow);
        own.ranges.clear();
        own.invariants.clear();
        refill(&mut own.first_invariant, flow.loops.len(), NONE);
        refill(&mut own.marks, flow.blocks.len(), (NONE, 0));
        own.steps_left = STEPS_PER_GAP * flow.gaps();
        for (id, value) in (0..).zip(&mut self.values) {
            let first = own.ranges.len();
            if value.far_use != NONE {
                own.note_far_uses(id, value, flow);
                if value.origin == Origin::Constant {
                    own.push_constant_ranges(value, flow, &self.survey);
                } else if own.walk_back(function, id, value, flow)? {
                    own.push_ranges(id, value, flow);
                } else {
                    let last = own.far_uses[value.far_use as usize].block;
                    own.ranges.push(Range { from: value.born, to: flow.horizon(last) });
                }
                value.current = own.ranges[first];
            } else if value.current.from < value.current.to {
                own.ranges.push(value.current);
            }
            value.ranges = Range { from: first as u32, to: own.ranges.len() as u32 };
        }
        Ok(())
    }

    /// Whether a value that was defined in an earlier block is live at the start of this one.
    pub(super) fn is_live_into(&self, value: u32, block: u32) -> bool {
        let (value, gap) = (&self.values[value as usize], self.flow.blocks[block as usize].start);
        value.block < block && self.liveness.range_from(value, gap).from <= gap
    }
}

impl Liveness {
    /// The first of a value's ranges that ends after a gap.
    #[inline]
    pub fn range_from(&self, value: &Value, gap: u32) -> Range {
        let found = match &self.ranges[value.ranges.indices()] {
            [only] => Some(only).filter(|only| only.to > gap),
            ranges => ranges.get(ranges.partition_point(|range| range.to <= gap)),
        };
        found.copied().unwrap_or(Range { from: NONE, to: NONE })
    }

    /// Notes that a value is live in a block up to a gap. One that comes from outside a loop is then
    /// live all round it, so the loop counts as one long block.
    #[inline(always)]
    fn mark(&mut self, id: u32, value: &Value, place: (u32, u32), flow: &Flow) {
        let around = flow.loop_after(place.0, value.block);
        let (block, end) = around.map_or(place, |own| (own.header, flow.extent(own).to));
        if core::mem::replace(&mut self.marks[block as usize], (id, end)).0 != id {
            self.found.push(block);
        }
    }

    fn note_far_uses(&mut self, id: u32, value: &Value, flow: &Flow) {
        self.found.clear();
        self.marks[value.block as usize] = (id, value.current.to);
        let mut next = value.far_use;
        while let Some(&far) = self.far_uses.get(next as usize) {
            next = far.earlier;
            self.mark(id, value, (far.block, far.end), flow);
            if flow.loop_of(far.block).is_none_or(|own| own.header <= value.block) {
                continue;
            }
            let first = &mut self.first_invariant[flow.blocks[far.block as usize].within as usize];
            match self.invariants.get_mut(*first as usize).filter(|known| known.value == id) {
                Some(known) => known.weight += far.weight,
                None => {
                    let next = core::mem::replace(first, self.invariants.len() as u32);
                    self.invariants.push(Invariant { value: id, weight: far.weight, next });
                }
            }
        }
    }

    /// A constant is live only where it is used, and throughout a loop that is better off keeping it.
    fn push_constant_ranges(&mut self, value: &Value, flow: &Flow, survey: &Survey) {
        let first = self.ranges.len();
        let earlier = |far: &&FarUse| self.far_uses.get(far.earlier as usize);
        let far_ranges = core::iter::successors(self.far_uses.get(value.far_use as usize), earlier)
            .map(|far| {
                let around = flow
                    .loop_of(far.block)
                    .filter(|own| own.header > value.block && far.weight > own.entries);
                let kept = around
                    .map(|own| flow.extent(own))
                    .filter(|&all| far.weight > survey.calls_across(all));
                kept.unwrap_or(Range { from: flow.blocks[far.block as usize].start, to: far.end })
            });
        for mut range in far_ranges.chain([value.current]).filter(|range| range.from < range.to) {
            while let Some(&later) =
                self.ranges[first..].last().filter(|later| later.from <= range.to)
            {
                range = Range { from: range.from.min(later.from), to: range.to.max(later.to) };
                self.ranges.pop();
            }
            self.ranges.push(range);
        }
        self.ranges[first..].reverse();
    }

    /// Marks every block between the value's definition and its uses. Says whether it finished.
    fn walk_back(
        &mut self,
        function: &impl Function,
        id: u32,
        value: &Value,
        flow: &Flow,
    ) -> Result<bool, Refusal> {
        self.steps_left += STEPS_PER_VALUE;
        let mut done = 0;
        while let Some(&block) = self.found.get(done) {
            done += 1;
            // Some path to a use passes the definition by.
            if block < value.block {
                return Err(RegAllocError::EntryLivein.into());
            }
            let preds = match flow.blocks[block as usize].only_pred {
                NONE => function.block_preds(Block::new(block as usize)),
                only => &[Block::new(only as usize)],
            };
            let Some(left) = self.steps_left.checked_sub(preds.len()) else { return Ok(false) };
            self.steps_left = left;
            for pred in preds {
                self.mark(id, value, (pred.raw_u32(), flow.blocks[pred.index()].end), flow);
            }
        }
        Ok(true)
    }

    fn push_ranges(&mut self, id: u32, value: &Value, flow: &Flow) {
        let Liveness { marks, ranges, found, .. } = self;
        let mut open = Range { from: value.born, to: marks[value.block as usize].1 };
        let mut extend = |start: u32, end: u32| {
            if start != open.to {
                ranges.push(open);
                open.from = start;
            }
            open.to = end;
        };
        let last = found.iter().fold(value.block, |last, &block| last.max(block)) as usize;
        let between = value.block as usize + 1..last + 1;
        // Where most of the blocks in between are marked, looking at each is quicker than sorting.
        if between.len() <= 8 * found.len() {
            for (node, &(marked, end)) in flow.blocks[between.clone()].iter().zip(&marks[between]) {
                if marked == id {
                    extend(node.start, end);
                }
            }
        } else {
            found.sort_unstable();
            for &block in &*found {
                extend(flow.blocks[block as usize].start, marks[block as usize].1);
            }
        }
        ranges.push(open);
    }
}
