//! Adds the moves that take the registers at the end of a block to those that its successor expects.

use super::moves::{Phase, Place};
use super::registers::{NO_REGISTER, Set, bit, members, only};
use super::snapshot::Snapshot;
use super::{NONE, Scan};
use regalloc2::{Block, Function, Inst};

impl Scan {
    #[inline(never)]
    pub(super) fn mend_edges(&mut self, function: &impl Function) {
        let saved = core::mem::take(&mut self.state.saved);
        for succ in (0..self.state.ends.len()).map(Block::new) {
            let Some(entry) = saved.get(self.state.ends[succ.index()].entry as usize) else {
                continue;
            };
            for &block in function.block_preds(succ) {
                let exit = &saved[self.state.ends[block.index()].exit as usize];
                self.mend_edge(function, (block, exit), (succ, entry));
            }
        }
        self.state.saved = saved;
    }

    #[inline(always)]
    fn mend_edge(
        &mut self,
        function: &impl Function,
        (block, exit): (Block, &Snapshot),
        (succ, entry): (Block, &Snapshot),
    ) {
        let (from, to) = (&self.flow.blocks[block.index()], &self.flow.blocks[succ.index()]);
        let (branch, has_params) =
            (Inst::new(from.end as usize - 2 - block.index()), to.has_params);
        let (edge, inst, stores, moves) = if to.only_pred != NONE {
            let first = Inst::new(to.start as usize - succ.index());
            (to.edge as usize, first, Phase::EntryStores, Phase::EntryMoves)
        } else {
            (0, branch, Phase::ExitStores, Phase::ExitMoves)
        };
        let agreed = exit.agreed(entry, Set::MAX);
        // The registers that the successor may leave unsaved.
        let mut excused = agreed & entry.dirty;
        for register in members(entry.occupied & !agreed) {
            let id = entry.holder(register);
            if self.values[id as usize].block != succ.raw_u32() {
                let source = exit.find(id, NO_REGISTER);
                excused |= if entry.dirty & bit(register) != 0 { only(source) } else { 0 };
                let (from, class) = (self.place_of(id, source), self.values[id as usize].class);
                self.moves.add(from, Place::Register(register), class);
            }
        }
        let mut unsaved = members(exit.occupied & exit.dirty & !excused)
            .filter(|&register| self.is_live_into(exit.holder(register), succ.raw_u32()))
            .fold(0, |all, register| all | bit(register));
        if has_params {
            let arguments = function.branch_blockparams(block, branch, edge);
            for (param, argument) in function.block_params(succ).iter().zip(arguments) {
                let (param, argument) = (param.vreg() as u32, argument.vreg() as u32);
                unsaved |= self.pass_argument(param, argument, block, exit);
            }
        }
        for register in members(unsaved) {
            let frequency = self.flow.edge_frequency(block, succ);
            self.store(exit.holder(register), register, (inst, stores), frequency);
        }
        if !self.moves.is_empty() {
            let spare = self.homes.paid & !entry.occupied;
            self.moves.flush((inst, moves), spare, &self.registers);
        }
    }

    /// Gives the register that must be saved for it, if any.
    #[inline(always)]
    fn pass_argument(&mut self, param: u32, argument: u32, from: Block, exit: &Snapshot) -> Set {
        let to = &self.values[param as usize];
        let (register, bundle, class) = (to.born_in, to.bundle, to.class);
        let source = exit.find(argument, register);
        if register != NO_REGISTER {
            let source = self.place_of(argument, source);
            self.moves.add(source, Place::Register(register), class);
        } else if to.ranges.indices().is_empty() {
            // Nothing uses it.
        } else if self.values[argument as usize].bundle == bundle {
            self.note_reload(argument);
            return exit.dirty & only(source);
        } else {
            let source = self.place_of(argument, source);
            self.moves.add(source, Place::Slot(bundle), class);
            self.need_slot(bundle, Some(self.flow.blocks[from.index()].end - 1));
        }
        0
    }
}
