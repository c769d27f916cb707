//! Checks SSA form: defs and uses, dominance, phis and branches.

use super::{Fault, Verdict, dominators::Dominators};
use crate::Target;
use crate::ir::{Block, Effects, Function, Inst, Operand, RegFlags, opcode};
use alloc::{format, vec::Vec};

/// What the walk has seen of a register so far.
#[derive(Clone, Copy, Default)]
struct Seen {
    uses: u32,
    defined: bool,
    live_in: bool,
}

/// How a block stands to the block and the phi being checked.
#[derive(Clone, Copy)]
struct Marks {
    successor_of: Option<Block>,
    predecessor_of: Option<Block>,
    named_by: Option<Inst>,
}

#[derive(Clone, Default)]
pub(super) struct Flow {
    dominators: Dominators,
    regs: Vec<Seen>,
    blocks: Vec<Marks>,
}

fn whole(message: impl Into<alloc::string::String>) -> Fault {
    Fault { inst: None, operand: None, message: message.into() }
}

impl Flow {
    /// Walks the function once, and gives each instruction to `check` before looking at it.
    pub fn check(
        &mut self,
        target: &Target,
        function: &Function,
        check: impl Fn(Inst) -> Verdict,
    ) -> Verdict {
        self.prepare(function)?;
        for block in function.blocks() {
            let predecessors = self.mark_neighbours(function, block);
            let (mut past_phis, mut has_left) = (false, false);
            for inst in function.insts(block) {
                check(inst)?;
                let opcode = function.opcode(inst);
                let effects = target.effects(opcode);
                if matches!(opcode, opcode::G_PHI | opcode::PHI) {
                    if past_phis {
                        return Err(Fault::at(inst, "a phi must come first in its block"));
                    }
                    self.phi(function, block, inst, predecessors)?;
                    continue;
                }
                if opcode.is_debug() {
                    continue;
                }
                past_phis = true;
                if effects.intersects(Effects::BRANCH | Effects::RETURN) {
                    has_left = true;
                    self.branch(function, block, inst)?;
                } else if has_left && target.is_generic(opcode) {
                    return Err(Fault::at(inst, "this instruction follows a branch or a return"));
                }
                let operands = function.operands(inst);
                for (index, operand) in operands.iter().enumerate() {
                    if !operand.is_def() {
                        self.read(function, inst, index, *operand, block, false)?;
                    }
                }
                for (index, operand) in operands.iter().enumerate() {
                    if operand.is_def() {
                        self.define(function, inst, index, *operand)?;
                    }
                }
            }
        }
        self.check_records(function)
    }

    fn prepare(&mut self, function: &Function) -> Verdict {
        let count = function.blocks().len();
        if count == 0 {
            return Err(whole("the function has no blocks"));
        }
        let mut successors = function.blocks().flat_map(|block| function.successors(block));
        if successors.any(|successor| successor.0 as usize >= count) {
            return Err(whole("a successor is no block of this function"));
        }
        self.dominators.compute(function);
        self.blocks.clear();
        self.blocks
            .resize(count, Marks { successor_of: None, predecessor_of: None, named_by: None });
        self.regs.clear();
        self.regs.resize(function.regs().len(), Seen::default());
        for reg in function.live_ins.iter().filter_map(|live| live.reg) {
            let seen = self.regs.get_mut(reg.0 as usize);
            seen.ok_or_else(|| whole("a live-in is no register of this function"))?.live_in = true;
        }
        Ok(())
    }

    /// Gives the number of distinct predecessors.
    fn mark_neighbours(&mut self, function: &Function, block: Block) -> usize {
        for successor in function.successors(block) {
            self.blocks[successor.0 as usize].successor_of = Some(block);
        }
        let is_new = |from: &&Block| {
            self.blocks[from.0 as usize].predecessor_of.replace(block) != Some(block)
        };
        self.dominators.predecessors(block).iter().filter(is_new).count()
    }

    fn branch(&self, function: &Function, block: Block, inst: Inst) -> Verdict {
        let is_unlisted = |to: Block| {
            self.blocks.get(to.0 as usize).is_none_or(|marks| marks.successor_of != Some(block))
        };
        let operands = function.operands(inst);
        match operands.iter().position(|operand| operand.as_block().is_some_and(is_unlisted)) {
            Some(index) => {
                Err(Fault::of_operand(function, inst, index, "is not among the block's successors"))
            }
            None => Ok(()),
        }
    }

    fn phi(
        &mut self,
        function: &Function,
        block: Block,
        inst: Inst,
        predecessors: usize,
    ) -> Verdict {
        let malformed =
            || Fault::at(inst, "a phi has one result, then pairs of a register and a block");
        let (operands, mut named) = (function.operands(inst), 0);
        if function.inst(inst).defs() != 1 || operands.len().is_multiple_of(2) {
            return Err(malformed());
        }
        for index in (1..operands.len()).step_by(2) {
            let (Some(_), Some(from)) = (operands[index].as_reg(), operands[index + 1].as_block())
            else {
                return Err(malformed());
            };
            let marks = self.blocks.get_mut(from.0 as usize);
            let marks =
                marks.filter(|marks| marks.predecessor_of == Some(block)).ok_or_else(|| {
                    Fault::of_operand(function, inst, index + 1, "is no predecessor of this block")
                })?;
            named += usize::from(marks.named_by.replace(inst) != Some(inst));
            self.read(function, inst, index, operands[index], from, true)?;
        }
        if self.dominators.reaches(block) && (named != predecessors || block == Block(0)) {
            return Err(Fault::at(
                inst,
                match block {
                    Block(0) => "the entry block cannot have a phi".into(),
                    _ => {
                        format!("this phi names {named} of its block's {predecessors} predecessors")
                    }
                },
            ));
        }
        self.define(function, inst, 0, operands[0])
    }

    /// Checks a use in `block`, or for a phi at the end of it.
    #[inline(always)]
    fn read(
        &mut self,
        function: &Function,
        inst: Inst,
        index: usize,
        operand: Operand,
        block: Block,
        at_end: bool,
    ) -> Verdict {
        let Some(reg) = operand.as_reg() else { return Ok(()) };
        let fault = |what| Err(Fault::of_operand(function, inst, index, what));
        let Some(seen) = self.regs.get_mut(reg.0 as usize) else {
            return fault("is no register of this function");
        };
        seen.uses += 1;
        match function.reg(reg).def().map(|def| function.inst(def).block()) {
            None if seen.live_in || operand.flags().contains(RegFlags::UNDEF) => Ok(()),
            None => fault("is never defined"),
            Some(home) if home == block && !at_end && !seen.defined => {
                fault("is used before it is defined")
            }
            // A register that is defined twice is reported at its second def.
            Some(home) if home == block || self.dominators.dominates(home, block) => Ok(()),
            Some(_) => match Self::second_def(function, operand) {
                Some(fault) => Err(fault),
                None => fault("is not defined on every path to this use"),
            },
        }
    }

    #[cold]
    fn second_def(function: &Function, used: Operand) -> Option<Fault> {
        let operands = function.all_insts().flat_map(|inst| {
            function.operands(inst).iter().enumerate().map(move |(index, op)| (inst, index, op))
        });
        let mut defs = operands.filter(|(.., op)| op.is_def() && op.as_reg() == used.as_reg());
        defs.nth(1).map(|(inst, index, _)| Fault::of_operand(function, inst, index, TWICE))
    }

    #[inline(always)]
    fn define(
        &mut self,
        function: &Function,
        inst: Inst,
        index: usize,
        operand: Operand,
    ) -> Verdict {
        let Some(reg) = operand.as_reg() else { return Ok(()) };
        let fault = |what| Err(Fault::of_operand(function, inst, index, what));
        let Some(seen) = self.regs.get_mut(reg.0 as usize) else {
            return fault("is no register of this function");
        };
        if core::mem::replace(&mut seen.defined, true) {
            return fault(TWICE);
        }
        if function.reg(reg).def() != Some(inst) {
            let twice = Self::second_def(function, operand);
            return twice.map_or_else(|| fault("is recorded as defined elsewhere"), Err);
        }
        Ok(())
    }

    fn check_records(&self, function: &Function) -> Verdict {
        for (reg, seen) in function.regs().zip(&self.regs) {
            let (data, id) = (function.reg(reg), reg.0);
            if data.uses() != seen.uses {
                let (recorded, found) = (data.uses(), seen.uses);
                return Err(whole(format!(
                    "register {id} records {recorded} uses and has {found}"
                )));
            }
            if data.def().is_some() && !seen.defined {
                return Err(whole(format!("register {id} records a def that is in no block")));
            }
        }
        Ok(())
    }
}

const TWICE: &str = "is defined a second time";
