//! The interpreter's scratch space.

use super::{aliases::Aliases, fold::Window};
use crate::ir::{Function, Inst, Operand, OperandPool, RegFlags};
use crate::table::Arg;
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

/// How far a walk is into fragments and macros.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
struct Level {
    /// Where its frame starts.
    base: u16,
    running: u8,
    /// How many more calls may start beneath it.
    depth: u8,
}

impl Default for Level {
    fn default() -> Level {
        Level { base: 0, running: 0, depth: MAX_DEPTH }
    }
}

/// A fragment or macro that is running.
#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    pub next: u32,
    pub fail: u32,
    /// One more than the index of the best plan so far, or 0.
    pub best: u32,
    caller: Level,
    pub shortest: bool,
}

/// The slots of one frame. A `u8` cannot index past them.
pub(super) type Frame = [Operand; 256];

#[derive(Clone)]
pub(super) struct Slots(Box<[Operand; SLOTS + 256]>);

impl Slots {
    #[inline(always)]
    pub fn get(&self, slot: usize) -> Operand {
        self.0[slot % SLOTS]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, operand: Operand) {
        self.0[slot % SLOTS] = operand;
    }

    #[inline(always)]
    pub fn frame(&mut self, base: usize) -> &mut Frame {
        self.0[base % SLOTS..].first_chunk_mut().unwrap_or_else(|| unreachable!())
    }

    /// A frame that is ready for [`Arg::value`].
    #[inline(always)]
    pub fn frame_for_args(&mut self, base: usize) -> &mut Frame {
        let frame = self.frame(base);
        frame[usize::from(Arg::EMPTY)] = Operand(0);
        frame
    }
}

impl Arg {
    /// The operand: a literal and a bound operand are made alike, with no branch between them.
    #[inline(always)]
    pub(super) fn value(&self, frame: &Frame) -> Operand {
        Operand(frame[usize::from(self.slot)].with_flags(RegFlags::empty()).0 | self.bits.0)
    }
}

/// The fragments and macros that are running.
#[derive(Clone, Default)]
pub(super) struct Calls {
    stack: [Call; MAX_DEPTH as usize + 1],
    level: Level,
    /// How many more calls this root may make.
    budget: u32,
}

impl Calls {
    /// Where the current frame starts.
    #[inline(always)]
    pub fn base(&self) -> usize {
        self.level.base.into()
    }

    #[inline(always)]
    pub fn current(&mut self) -> Option<&mut Call> {
        self.stack.get_mut(usize::from(self.level.running).wrapping_sub(1))
    }

    /// Starts a call in a frame at slot `head`, unless that is one too many or too deep.
    #[inline(always)]
    pub fn push(
        &mut self,
        (next, fail): (u32, u32),
        head: u8,
        depth: u8,
        shortest: bool,
    ) -> Option<()> {
        let caller = self.level;
        let depth = caller.depth.min(depth).checked_sub(1)?;
        self.budget = self.budget.checked_sub(1)?;
        self.stack[usize::from(caller.running & MAX_DEPTH)] =
            Call { next, fail, best: 0, caller, shortest };
        self.level =
            Level { base: caller.base + u16::from(head), running: caller.running + 1, depth };
        Some(())
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<&Call> {
        let call = self.stack.get(usize::from(self.level.running).wrapping_sub(1))?;
        self.level = call.caller;
        Some(call)
    }
}

/// The interpreter's state. One value serves any number of functions and targets in turn.
#[derive(Clone)]
pub struct State {
    /// The root, then the instructions captured beneath it: one entry for each group of slots.
    pub mis: Box<[Captured; GROUPS]>,
    /// The root again, where no table can overwrite it.
    pub(super) root: Inst,
    pub(super) slots: Slots,
    pub(super) calls: Calls,
    pub(super) plans: Vec<Plan>,
    pub(super) saved: Vec<Operand>,
    pub(super) evaluator: crate::expr::Evaluator,
    pub(super) hook_args: Vec<Operand>,
    pub(super) window: Window,
    pub(crate) aliases: Aliases,
    /// The registers that must hold one value, even if that is undefined.
    pub(crate) reread: Vec<crate::ir::Reg>,
}

fn boxed<T: Clone, const N: usize>(value: T) -> Box<[T; N]> {
    vec![value; N].into_boxed_slice().try_into().unwrap_or_else(|_| unreachable!())
}

impl Default for State {
    fn default() -> Self {
        State {
            mis: boxed(Captured { inst: Inst::NONE, via: 0 }),
            root: Inst::NONE,
            slots: Slots(boxed(Default::default())),
            calls: Calls::default(),
            plans: Vec::new(),
            saved: Vec::new(),
            evaluator: Default::default(),
            hook_args: Vec::new(),
            window: Window::default(),
            aliases: Aliases::default(),
            reread: Vec::new(),
        }
    }
}

/// Which entry of `State.mis` belongs to a slot.
#[inline(always)]
pub(super) fn group_of(slot: usize) -> usize {
    slot / GROUP as usize % GROUPS
}

impl State {
    /// Captures a root.
    #[inline(always)]
    pub(super) fn start(&mut self, function: &Function, root: Inst, first: u32) {
        fill_group(self.slots.frame(0), 0, &function.operands, first);
        (self.calls.level, self.calls.budget) = (Level::default(), CALL_LIMIT);
        (self.root, self.mis[0].inst) = (root, root);
        self.plans.clear();
    }

    /// The instruction of a slot's group.
    #[inline(always)]
    pub(super) fn mi(&self, slot: usize) -> Captured {
        self.mis[group_of(slot)]
    }
}

/// Fills a group from the operand pool. Slots past the instruction's end hold nothing of use.
#[inline(always)]
pub(super) fn fill_group(frame: &mut Frame, to: u8, operands: &OperandPool, first: u32) {
    let (operands, first) = (operands.with_room(), first as usize);
    let group = &mut frame[usize::from(to / GROUP * GROUP)..][..GROUP.into()];
    match operands.get(first..first + GROUP as usize) {
        Some(operands) => group.copy_from_slice(operands),
        None => fill_short(group, operands.get(first..).unwrap_or_default()),
    }
}

#[cold]
fn fill_short(group: &mut [Operand], operands: &[Operand]) {
    group.fill(Operand::NO_REG);
    group[..operands.len()].copy_from_slice(operands);
}
