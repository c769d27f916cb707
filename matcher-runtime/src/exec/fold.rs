//! Decides whether a load can move down to the root.

use super::{Captured, State};
use crate::Target;
use crate::ir::{Effects, Function, Inst, Operand, Ordering};
use crate::table::{Action, frame::GROUP};
use alloc::vec::Vec;

/// Whether memory may read differently after an instruction.
///
/// A write to the stack pointer frees memory. That register is a reserved one, or one that the
/// target does not declare, so a write to any of those counts.
#[inline(always)]
fn is_barrier(target: &Target, function: &Function, inst: Inst) -> bool {
    let dispatch = target.dispatch(function.opcode(inst));
    let may_free = |operand: &Operand| {
        let written = operand.as_phys().filter(|_| operand.is_def());
        written.is_some_and(|reg| target.register(reg).is_none_or(|row| row.reserved))
    };
    // A generic instruction writes only virtual registers.
    dispatch.effects.intersects(Effects::BARRIER)
        || dispatch.action != Action::Match && function.operands(inst).iter().any(may_free)
}

/// A stretch of one block with no barrier in it, grown upwards on demand.
///
/// The selector's roots move upwards too, so it looks at each instruction once.
#[derive(Clone, Default)]
pub(super) struct Window {
    /// An instruction is in the stretch if its mark is `epoch`.
    marks: Vec<u64>,
    epoch: u64,
    /// The highest instruction looked at, unless the stretch can grow no further.
    top: Option<Inst>,
}

impl Window {
    pub fn forget(&mut self) {
        self.epoch += 1;
        self.top = None;
    }

    fn holds(&self, inst: Inst) -> bool {
        self.marks[inst.0 as usize] == self.epoch + 1
    }

    fn reaches(&mut self, target: &Target, function: &Function, root: Inst, load: Inst) -> bool {
        if self.marks.len() < function.insts.len() {
            self.marks.resize(function.insts.len(), 0);
        }
        let erased = |top| function.opcode(top) == crate::ir::opcode::ERASED;
        if !self.holds(root) || self.top.is_some_and(erased) {
            self.forget();
            self.top = Some(root);
        }
        while !self.holds(load) {
            let above = self.top.and_then(|top| function.prev(top));
            self.top = above.filter(|&inst| !is_barrier(target, function, inst));
            let Some(top) = self.top else { return false };
            self.marks[top.0 as usize] = self.epoch + 1;
        }
        true
    }
}

/// How many instructions may lie between a volatile load and the root that folds it.
const VOLATILE_REACH: usize = 8;

/// Whether a load is volatile but not atomic, and would pass no other access on its way to the root.
#[cold]
fn is_next_access(target: &Target, function: &Function, root: Inst, load: Inst) -> bool {
    let above = core::iter::successors(function.prev(root), |&inst| function.prev(inst));
    let mut near = above.filter(|&inst| !function.opcode(inst).is_debug()).take(VOLATILE_REACH + 1);
    let accesses = |&inst: &Inst| {
        target.effects(function.opcode(inst)).contains(Effects::LOAD)
            || is_barrier(target, function, inst)
    };
    matches!(function.memory(load), [only] if only.ordering == Ordering::NotAtomic)
        && near.find(accesses) == Some(load)
}

impl State {
    /// Whether the load in a group would die with the root, and nothing it reads can change first.
    pub(super) fn foldable(&mut self, target: &Target, function: &Function, group: usize) -> bool {
        let (root, load) = (self.root, self.mi(group).inst);
        let Some(data) = function.insts.get(load.0 as usize) else { return false };
        let run = &function.memory_runs[data.memory as usize];
        data.block == function.inst(root).block
            && self.only_root_needs(function, group)
            && if run.ordered {
                is_next_access(target, function, root, load)
            } else {
                self.window.reaches(target, function, root, load)
            }
    }

    fn only_root_needs(&self, function: &Function, mut slot: usize) -> bool {
        let uses = |operand| function.reg_of(operand).map_or(2, |reg| u64::from(reg.uses));
        while slot >= GROUP as usize {
            let Captured { inst, via } = self.mi(slot);
            if via as usize >= slot {
                return via == Captured::ROOT;
            }
            slot = via as usize;
            let Some(def) = function.reg_of(self.slots.get(slot)).and_then(|reg| reg.def()) else {
                return false;
            };
            // The groups of fragments and copies hold no instruction, and only pass the way on.
            if def == inst && function.defs(def).iter().map(|&def| uses(def)).sum::<u64>() != 1 {
                return false;
            }
        }
        true
    }
}
