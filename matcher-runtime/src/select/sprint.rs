//! The driver's inner loop, for the instructions that need nothing new made and nothing called.
//!
//! That is most of them: dead ones, those that turn into one target instruction or none, copies to and from
//! physical registers, and those that arrive selected. It stops at any other and leaves it to
//! `Selector::select_inst`, which calls the same functions.

use super::physical::{self, Live};
use super::{Selector, class_result, dead, passing};
use crate::exec::{Ended, build_in_place};
use crate::ir::{Function, Inst, opcode};
use crate::table::Action;
use crate::{Features, Observer, Target};

/// How far the walk over a function has come.
pub(super) struct Cursor {
    /// How many blocks have been entered.
    pub blocks: usize,
    /// The next instruction, unless it is `end`.
    pub above: Inst,
    /// The head of the current block.
    pub end: Inst,
    pub live: Live,
}

/// An instruction that the inner loop has left.
pub(super) struct Stop {
    pub inst: Inst,
    pub progress: Progress,
}

pub(super) enum Progress {
    Untouched,
    /// Its match has got to this position in the code.
    Matching(u32),
    /// The operation at this position has built it, and some register needs a copy.
    Clashed(u32),
}

impl Cursor {
    pub const START: Cursor =
        Cursor { blocks: 0, above: Inst::NONE, end: Inst::NONE, live: Live::NONE };
}

impl Selector {
    /// Goes on from the cursor, to the first instruction that it cannot finish or to the end.
    /// For an observer that watches, it matches nothing itself, so that every match is seen.
    #[inline(always)]
    pub(super) fn sprint<O: Observer>(
        &mut self,
        target: &Target,
        features: Features,
        function: &mut Function,
        cursor: &mut Cursor,
    ) -> Option<Stop> {
        let Cursor { mut above, mut end, mut live, .. } = *cursor;
        let (table, has_debug) = (target.table(), function.has_debug);
        let unusual = features.0 ^ table.base_features;
        let (mut view, flow, properties) = function.view_with_flow();
        let (inst, progress) = loop {
            while above == end {
                let block = *self.order.blocks().get(cursor.blocks)?;
                cursor.blocks += 1;
                (end, live) = (flow.head(block), Live::at_end(target, &flow, block));
                above = view.insts[end.0 as usize].prev;
            }
            let inst = above;
            let data = &view.insts[inst.0 as usize];
            above = data.prev;
            let dispatch = target.dispatch(data.opcode);
            if dead::is_dead(view.arrays(), data, dispatch) {
                if has_debug && dead::may_be_salvaged(data.opcode) || dead::is_phi(data.opcode) {
                    break (inst, Progress::Untouched);
                }
                view.erase(inst, true);
            } else if dispatch.action == Action::Match {
                if O::WATCHES || live != Live::NONE {
                    break (inst, Progress::Untouched);
                }
                self.state.start(view.operands, inst, data.first);
                match self.state.walk(
                    table,
                    view.arrays(),
                    features.0,
                    dispatch.entry(unusual),
                    &mut (),
                ) {
                    Ended::InPlace(position) => {
                        match build_in_place(table, &mut view, &mut self.state, inst, position) {
                            Some(false) => {}
                            Some(true) => break (inst, Progress::Clashed(position)),
                            None => break (inst, Progress::Matching(position)),
                        }
                    }
                    Ended::At(position) if self.state.only_rename(target, view.regs, position) => {
                        view.erase(inst, true)
                    }
                    Ended::At(position) => break (inst, Progress::Matching(position)),
                }
            } else if dispatch.action == Action::Copy {
                let operands = &view.operands[data.operand_range()];
                let &[def, source] = operands else { break (inst, Progress::Untouched) };
                let (phys, other) =
                    if def.as_phys().is_some() { (def, source) } else { (source, def) };
                let is_plain = phys.as_phys().is_some()
                    && !(dispatch.reads_physical && def.as_reg().is_some())
                    && (dispatch.select == 0
                        || !physical::crosses_banks(target, view.regs, phys, other));
                if !is_plain || class_result(target, view.regs, def).is_err() {
                    break (inst, Progress::Untouched);
                }
                live.pass(target, operands);
                self.kept.extend(source.as_reg().map(|_| inst));
            } else if dispatch.action == Action::Keep {
                let operands = &view.operands[data.operand_range()];
                if passing::note(properties, data.opcode, operands, dispatch) {
                    break (inst, Progress::Untouched);
                }
                live.pass(target, operands);
            } else if data.opcode == opcode::G_PHI && dispatch.select == 0 {
                let operands = &view.operands[data.operand_range()];
                if !super::phis::in_one_bank(view.regs, operands)
                    || operands
                        .first()
                        .is_none_or(|&def| class_result(target, view.regs, def).is_err())
                {
                    break (inst, Progress::Untouched);
                }
                view.insts[inst.0 as usize].opcode = opcode::PHI;
                self.kept.push(inst);
            } else if dispatch.action == Action::Hint && dispatch.select == 0 {
                match view.operands[data.operand_range()] {
                    [def, source, ..]
                        if super::merge(&mut self.state, target, view.regs, def, source) =>
                    {
                        view.erase(inst, true)
                    }
                    _ => break (inst, Progress::Untouched),
                }
            } else if dispatch.action == Action::Debug {
                self.kept.push(inst);
                self.debug.watch(inst);
            } else {
                break (inst, Progress::Untouched);
            }
        };
        (cursor.above, cursor.end, cursor.live) = (above, end, live);
        Some(Stop { inst, progress })
    }
}
