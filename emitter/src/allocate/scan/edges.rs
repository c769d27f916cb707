//! Adds the moves that take the registers at the end of a block to those that its successor expects.

use super::liveness::Range;
use super::moves::{Phase, Place};
use super::registers::{NO_REGISTER, Set, members, only};
use super::{NONE, Scan};
use regalloc2::{Block, Function};

impl Scan {
    pub(super) fn mend_edges(&mut self, function: &impl Function) {
        for block in (0..function.num_blocks()).map(Block::new) {
            for (edge, &succ) in function.block_succs(block).iter().enumerate() {
                let exit = self.state.ends[block.index()].exit;
                if let Some(entry) = self.state.ends[succ.index()].entry
                    && !(function.block_params(succ).is_empty() && self.agree(exit, entry))
                {
                    self.restore(exit);
                    self.mend_edge(function, (block, edge, succ), entry);
                }
            }
        }
    }

    /// Whether two saved states are the same, as they are on most edges.
    fn agree(&self, exit: Range, entry: Range) -> bool {
        let saved = |run: Range| {
            self.state.saved[run.indices()]
                .iter()
                .map(|held| (held.value, held.register, held.is_dirty))
        };
        exit.indices().len() == entry.indices().len() && saved(exit).eq(saved(entry))
    }

    fn mend_edge(
        &mut self,
        function: &impl Function,
        (block, edge, succ): (Block, usize, Block),
        entry: Range,
    ) {
        let branch = function.block_insns(block).last();
        let (inst, stores, moves) = match function.block_preds(succ) {
            [_] if succ.index() != 0 => {
                (function.block_insns(succ).first(), Phase::EntryStores, Phase::EntryMoves)
            }
            _ => (branch, Phase::ExitStores, Phase::ExitMoves),
        };
        // The registers that the successor expects something in, and those that it may leave unsaved.
        let (mut expected, mut excused): (Set, Set) = (0, 0);
        for index in entry.indices() {
            let held = self.state.saved[index];
            if held.value == NONE {
                continue;
            }
            expected |= only(held.register);
            let value = &self.values[held.value as usize];
            if value.block != succ.raw_u32() {
                excused |= if held.is_dirty { only(value.register) } else { 0 };
                if value.register != held.register {
                    self.copy(held.value, held.register);
                }
            }
        }
        let mut unsaved = members(self.state.occupied & self.state.dirty & !excused)
            .filter(|&register| self.is_live_into(self.state.holder(register), succ.raw_u32()))
            .fold(0, |all, register| all | only(register));
        let arguments = function.branch_blockparams(block, branch, edge);
        for (param, argument) in function.block_params(succ).iter().zip(arguments) {
            unsaved |= self.pass_argument(param.vreg() as u32, argument.vreg() as u32, block);
        }
        for register in members(unsaved) {
            let frequency = self.flow.edge_frequency(block, succ);
            self.store(self.state.holder(register), register, (inst, stores), frequency);
        }
        if !self.moves.is_empty() {
            let spare = self.homes.paid & !expected;
            self.moves.flush((inst, moves), spare, &self.registers);
        }
    }

    /// Gives the register that must be saved for it, if any.
    fn pass_argument(&mut self, param: u32, argument: u32, from: Block) -> Set {
        let to = &self.values[param as usize];
        let (register, bundle, class) = (to.born_in, to.bundle, to.class);
        if register != NO_REGISTER {
            self.copy(argument, register);
        } else if to.ranges.indices().is_empty() {
            // Nothing uses it.
        } else if self.values[argument as usize].bundle == bundle {
            let argument = &mut self.values[argument as usize];
            argument.is_reloaded = true;
            return self.state.dirty & only(argument.register);
        } else {
            let source = self.source(argument);
            self.moves.add(source, Place::Slot(bundle), class);
            self.need_slot(bundle, Some(self.flow.blocks[from.index()].end - 1));
        }
        0
    }
}
