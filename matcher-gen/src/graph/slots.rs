//! Gives places their slots along one path of the graph.

use super::place::{Place, PlaceId, Places, subjects};
use super::pools::Pools;
use crate::expr::Expr;
use matcher_runtime::table::{Op, frame};

/// The slots that a frame can use: whole groups, short of the one that holds `Arg::EMPTY`.
pub const MAX_SLOTS: usize = 252;

/// The slots in use on the way to some point. What a branch adds is gone when it fails.
#[derive(Clone)]
pub struct Slots {
    given: Vec<(PlaceId, u8)>,
    /// The first free slot. Past `MAX_SLOTS` the numbers handed out are useless, and the rule is refused.
    pub top: usize,
}

impl Slots {
    /// A frame whose first `head` slots have their own meaning.
    pub fn new(head: usize) -> Slots {
        Slots { given: Vec::new(), top: head.next_multiple_of(frame::GROUP.into()) }
    }

    pub fn take(&mut self) -> u8 {
        self.top += 1;
        (self.top - 1) as u8
    }

    pub fn give(&mut self, place: PlaceId) -> u8 {
        let slot = self.take();
        self.given.push((place, slot));
        slot
    }

    /// Gives a place whole groups, enough for so many slots.
    pub fn give_groups(&mut self, place: PlaceId, slots: usize) -> u8 {
        self.top = self.top.next_multiple_of(frame::GROUP.into());
        let first = self.give(place);
        self.top += slots.next_multiple_of(frame::GROUP.into()) - 1;
        first
    }

    /// The slot that already holds a place.
    pub fn known(&self, places: &Places, place: PlaceId) -> Option<u8> {
        match *places.get(place) {
            Place::Frame => Some(0),
            Place::Slot(parent, index) => Some(self.known(places, parent)?.wrapping_add(index)),
            _ => self.given.iter().rev().find(|(own, _)| *own == place).map(|&(_, slot)| slot),
        }
    }
}

/// Fills slots on demand, and gathers the operations that do it.
pub struct Filler<'a> {
    pub places: &'a Places,
    pub pools: &'a mut Pools,
    pub slots: &'a mut Slots,
    pub ops: Vec<Op>,
}

impl Filler<'_> {
    pub fn slot(&mut self, place: PlaceId) -> u8 {
        if let Some(slot) = self.slots.known(self.places, place) {
            return slot;
        }
        let (op, to) = match *self.places.get(place) {
            Place::Slot(parent, index) => return self.slot(parent).wrapping_add(index),
            Place::More(inst, index) => {
                let (mi, to) = (self.slot(inst), self.slots.give_groups(place, 1));
                (Op::MoreOperands { mi, to, index }, to)
            }
            Place::Rest(inst, index) => {
                let (mi, to) = (self.slot(inst), self.slots.give(place));
                (Op::Rest { mi, to, index }, to)
            }
            Place::Through(reg) => {
                let (from, to) = (self.slot(reg), self.slots.give_groups(place, 1));
                (Op::Through { from, to }, to)
            }
            Place::Computed(ref expr) => {
                let (expr, to) = (self.over_slots(expr), self.slots.give(place));
                (super::quick::compute(&expr, to, self.pools), to)
            }
            Place::LookUp(number, first, ref values) => {
                let (from, to, len) =
                    (self.slot(number), self.slots.give(place), values.len() as u8);
                let values = self.pools.numbers.add(values.clone()).0;
                (Op::LookUp { from, to, len, first, values }, to)
            }
            _ => unreachable!("a test finds this place before anything reads it"),
        };
        self.ops.push(op);
        to
    }

    pub fn over_slots(&mut self, expr: &Expr) -> Expr {
        let moves = subjects(expr).map(|place| (place, self.slot(PlaceId(place)).into())).collect();
        self.pools.memo.moved(expr, moves)
    }
}
