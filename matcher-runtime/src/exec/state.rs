//! The interpreter's scratch space.

use super::{aliases::Aliases, fold::Window};
use crate::ir::{Function, Inst, Operand};
use crate::table::frame::{GROUP, MAX_DEPTH};
use alloc::{boxed::Box, vec, vec::Vec};

/// Room for a full frame at every depth. Indices are masked, which spares the bounds checks.
const SLOTS: usize = 256 * (MAX_DEPTH as usize + 1);
const GROUPS: usize = SLOTS / GROUP as usize;

/// How many fragment and macro calls one root may make. Real rules need a few hundred at most.
pub(super) const CALL_LIMIT: u32 = 1 << 16;

/// An instruction under the root.
#[derive(Clone, Copy, Debug)]
pub struct Captured {
    /// The instruction.
    pub inst: Inst,
    /// The slot of the register through which it was reached, or [`Captured::SHARED`].
    pub(super) via: u16,
}

impl Captured {
    /// Something on the way down has another user.
    pub(super) const SHARED: u16 = u16::MAX;
    /// The group holds more operands of the root.
    pub(super) const ROOT: u16 = u16::MAX - 1;
}

/// A case of a fragment or macro, chosen while matching and built only if its rule is.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub template: u32,
    /// Where its frame starts in `saved`.
    pub saved: u32,
    /// How many instructions it builds.
    pub cost: u32,
}

/// A fragment or macro that is running.
#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    pub next: u32,
    pub fail: u32,
    pub caller_base: u16,
    pub caller_depth: u8,
    pub shortest: bool,
    /// One more than the index of the best plan so far, or 0.
    pub best: u32,
}

#[derive(Clone)]
pub(super) struct Slots(Box<[[Operand; GROUP as usize]; GROUPS]>);

impl Slots {
    #[inline(always)]
    pub fn get(&self, slot: usize) -> Operand {
        self.0.as_flattened()[slot % SLOTS]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, operand: Operand) {
        self.0.as_flattened_mut()[slot % SLOTS] = operand;
    }

    /// The slots from `base` on, as many as a frame can have.
    pub fn frame(&self, base: usize) -> &[Operand] {
        let rest = &self.0.as_flattened()[base % SLOTS..];
        &rest[..rest.len().min(256)]
    }
}

/// The interpreter's state. One value serves any number of functions and targets in turn.
#[derive(Clone)]
pub struct State {
    /// The root, then the instructions captured beneath it: one entry for each group of slots.
    pub mis: Box<[Captured; GROUPS]>,
    pub(super) slots: Slots,
    pub(super) calls: [Call; MAX_DEPTH as usize + 1],
    pub(super) plans: Vec<Plan>,
    pub(super) saved: Vec<Operand>,
    pub(super) values: Vec<u128>,
    pub(super) hook_args: Vec<Operand>,
    pub(super) window: Window,
    pub(crate) aliases: Aliases,
}

fn boxed<T: Clone, const N: usize>(value: T) -> Box<[T; N]> {
    vec![value; N].into_boxed_slice().try_into().unwrap_or_else(|_| unreachable!())
}

impl Default for State {
    fn default() -> Self {
        State {
            mis: boxed(Captured { inst: Inst::NONE, via: 0 }),
            slots: Slots(boxed(Default::default())),
            calls: Default::default(),
            plans: Vec::new(),
            saved: Vec::new(),
            values: Vec::new(),
            hook_args: Vec::new(),
            window: Window::default(),
            aliases: Aliases::default(),
        }
    }
}

impl State {
    /// The instruction of a slot's group.
    #[inline(always)]
    pub(super) fn mi(&self, slot: usize) -> Captured {
        self.mis[slot / GROUP as usize % GROUPS]
    }

    #[inline(always)]
    pub(super) fn set_mi(&mut self, slot: usize, captured: Captured) {
        self.mis[slot / GROUP as usize % GROUPS] = captured;
    }

    /// Fills a group from the operand pool. Slots past the instruction's end hold nothing of use.
    #[inline(always)]
    pub(super) fn capture(&mut self, function: &Function, to: usize, first: usize, mi: Captured) {
        self.set_mi(to, mi);
        let group = &mut self.slots.0[to / GROUP as usize % GROUPS];
        match function.operands.get(first..first + GROUP as usize) {
            Some(operands) => group.copy_from_slice(operands),
            None => fill_short(group, function.operands.get(first..).unwrap_or_default()),
        }
    }
}

#[cold]
fn fill_short(group: &mut [Operand], operands: &[Operand]) {
    group.fill(Operand::NO_REG);
    group[..operands.len()].copy_from_slice(operands);
}
