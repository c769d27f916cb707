//! The combiner's driver: applies `Combine` rules until none applies.
//!
//! One sweep goes down the function, defs before their users, so an instruction is matched when all
//! beneath it is final and its operands can be renamed on arrival. That needs no lists of users.
//! Only a search that read a use count or a phi can be overtaken by a later change. Those are tried
//! again, and only if one then succeeds does the driver index the users and follow the changes.

mod constants;
mod error;
mod legal;
mod revisit;
mod watch;

pub use error::{Cause, CombineError};

use crate::edit::marks::Marks;
use crate::edit::{Users, debug::Deferred};
use crate::exec::{Context, Match, State};
use crate::ir::{Function, Inst, Operand, Reg, opcode};
use crate::select::{dead::is_dead, order::BottomUp};
use crate::{Observer, Target};
use alloc::vec::Vec;
use watch::Watch;

/// How far a function has come on its way to the selector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// A legalizer is still to run, so a rule may build anything.
    #[default]
    Generic,
    /// A rewrite that would leave something that the target cannot select is not made.
    Legalized,
}

/// Combines functions. It holds only scratch space: keep one for each thread and reuse it.
#[derive(Clone, Default)]
pub struct Combiner {
    state: State,
    stage: Stage,
    order: BottomUp,
    marks: Marks,
    debug: Deferred,
    budget: error::Budget,
    constants: constants::Constants,
    trial: legal::Trial,
    revisits: revisit::Revisits,
    users: Users,
    /// How many of the replaced registers have been renamed through `users`. It is `None` while
    /// operands are renamed on arrival instead.
    renamed: Option<usize>,
    /// New instructions that are still to be visited, the next one last.
    fresh: Vec<Inst>,
    /// Instructions that have gone, and whose inputs may have died with them.
    gone: Vec<Inst>,
    changed: bool,
}

impl Combiner {
    /// A combiner for any target.
    pub fn new() -> Combiner {
        Combiner::default()
    }

    /// Applies the target's combine rules until none applies, and removes dead code and copies.
    ///
    /// The function must pass [`verify`](crate::verify), and still does afterwards, even after an
    /// error. Blocks that nothing reaches are not combined.
    pub fn combine(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        stage: Stage,
    ) -> Result<(), CombineError> {
        self.combine_with(context, function, stage, &mut ())
    }

    /// As [`Combiner::combine`], with an observer. It also sees matches that the stage rules out.
    pub fn combine_with(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        stage: Stage,
        observer: &mut impl Observer,
    ) -> Result<(), CombineError> {
        if context.hooks.is_none() && !context.target.table().hooks.is_empty() {
            return Err(CombineError { inst: None, cause: Cause::MissingHooks });
        }
        self.marks.hold(context.target, function);
        self.start(function, stage);
        let mut watch = Watch::new(context.target.table(), observer);
        let result = self
            .sweep(context, function, &mut watch)
            .and_then(|()| self.revisit(context, function, &mut watch));
        self.finish(function);
        self.marks.release(context.target, function);
        result.map_err(|error::Spent| self.budget.error(context.target))
    }

    fn start(&mut self, function: &Function, stage: Stage) {
        (self.stage, self.changed) = (stage, false);
        // A trial must see the users of the root.
        self.renamed = (stage == Stage::Legalized).then_some(0);
        self.state.reset();
        self.order.compute(function);
        self.debug.clear();
        self.budget.start(function);
        self.constants.clear();
        self.revisits.clear();
        self.users.clear();
        self.fresh.clear();
    }

    fn finish(&mut self, function: &mut Function) {
        self.state.rename_replaced(function);
        if function.has_debug && self.changed {
            let values = function.all_insts().filter(|&inst| function.opcode(inst).is_debug());
            values.for_each(|value| self.debug.watch(value));
            self.debug.settle(function);
        }
    }

    fn sweep(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        watch: &mut Watch<impl Observer>,
    ) -> Result<(), error::Spent> {
        for position in (0..self.order.blocks().len()).rev() {
            let end = function.end(self.order.blocks()[position]);
            let mut below = function.after(end);
            while below != end {
                // An erased instruction still leads to what followed it.
                let inst = below;
                below = function.after(inst);
                self.settle(context, function, inst, watch)?;
            }
        }
        Ok(())
    }

    /// Visits an instruction, and then all that is made in its place.
    #[inline(always)]
    fn settle(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        origin: Inst,
        watch: &mut Watch<impl Observer>,
    ) -> Result<(), error::Spent> {
        let mut next = Some(origin);
        while let Some(inst) = next {
            if let Some(found) = self.visit(context, function, inst, watch) {
                self.budget.spend(origin, found.position)?;
                self.rewrite(context, function, found);
            }
            next = self.fresh.pop();
        }
        Ok(())
    }

    /// Does what needs no rule, or else finds the rule.
    #[inline(always)]
    fn visit(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        inst: Inst,
        watch: &mut Watch<impl Observer>,
    ) -> Option<Match> {
        let target = context.target;
        let data = function.inst(inst);
        let (opcode, dispatch) = (data.opcode, target.dispatch(data.opcode));
        if is_dead(function, data, dispatch) {
            self.remove(function, inst);
            self.remove_dead_inputs(target, function);
            return None;
        }
        let twin = match opcode {
            opcode::G_CONSTANT if self.stage == Stage::Generic => self.constants.share(
                function,
                inst,
                self.budget.is_new(inst),
                self.renamed.is_none(),
            ),
            opcode::COPY => {
                self.rename_inputs(function, inst);
                copied(function, inst)
            }
            _ => {
                self.rename_inputs(function, inst);
                None
            }
        };
        if let Some(twin) = twin {
            self.merge(function, inst, twin);
            return None;
        }
        if dispatch.combine == 0 {
            return None;
        }
        watch.provisional = opcode == opcode::G_PHI;
        let found = self.state.run(
            target,
            context,
            function,
            (inst, function.inst(inst).first),
            dispatch.combine,
            watch,
        );
        if found.is_none() && watch.provisional {
            self.revisits.wait(inst);
        }
        Some(Match { root: inst, position: found?.0 })
    }

    #[inline(never)]
    fn rewrite(&mut self, context: &mut Context, function: &mut Function, found: Match) {
        let first = function.inst_limit();
        if self.stage == Stage::Legalized {
            if !self.try_legally(context, function, found) {
                return self.revisits.wait(found.root);
            }
        } else if self.state.apply(context, function, found).is_err() {
            return;
        }
        self.changed = true;
        self.state.forget_barriers();
        self.rename_users(function);
        for inst in (first..function.inst_limit()).rev().map(|inst| Inst(inst as u32)) {
            self.fresh.push(inst);
            self.rename_inputs(function, inst);
        }
        self.gone.push(found.root);
        self.remove_dead_inputs(context.target, function);
    }

    /// Lets another register stand for the only result of an instruction.
    #[inline(never)]
    fn merge(&mut self, function: &mut Function, inst: Inst, twin: Reg) {
        let Some(old) = function.operands(inst)[0].as_reg() else { return };
        self.changed = true;
        function.erase(inst);
        self.state.aliases.replace(&mut function.regs, old, twin);
        self.rename_users(function);
        self.revisits.touch(function, inst);
    }

    fn remove(&mut self, function: &mut Function, inst: Inst) {
        self.changed = true;
        self.rename_inputs(function, inst);
        if function.has_debug {
            self.debug.removing(function, inst);
        }
        function.erase(inst);
        self.gone.push(inst);
    }

    #[inline(never)]
    fn remove_dead_inputs(&mut self, target: &Target, function: &mut Function) {
        while let Some(inst) = self.gone.pop() {
            self.revisits.touch(function, inst);
            for index in function.inst(inst).operand_range() {
                let unused = function.reg_of(function.operands[index]).filter(|reg| reg.uses == 0);
                let Some(def) = unused.and_then(|reg| reg.def()) else { continue };
                let data = function.inst(def);
                if is_dead(function, data, target.dispatch(data.opcode)) {
                    self.remove(function, def);
                }
            }
        }
    }

    /// Makes an instruction read the registers that have taken the place of its inputs.
    #[inline(always)]
    fn rename_inputs(&mut self, function: &mut Function, inst: Inst) {
        let aliases = &mut self.state.aliases;
        if aliases.pairs().is_empty() {
            return;
        }
        let Function { insts, operands, regs, .. } = function;
        for operand in &mut operands[insts[inst.0 as usize].operand_range()] {
            // A replaced register has no def, and this test is cheaper than looking for an alias.
            if regs.get(operand.reg_key()).is_some_and(|reg| reg.def().is_none())
                && !operand.is_def()
            {
                let old = operand.index();
                let new = aliases.resolve(Reg(old)).0;
                *operand = crate::edit::repoint(*operand, Operand::reg(Reg(new)));
                // Only an output that reads a phi's stale input leaves a count behind.
                let late = core::mem::take(&mut regs[old as usize].uses);
                regs[new as usize].uses = regs[new as usize].uses.wrapping_add(late);
            }
        }
    }

    /// Once users are indexed, renames those of each newly replaced register at once.
    fn rename_users(&mut self, function: &mut Function) {
        let Some(done) = &mut self.renamed else { return };
        let pairs = self.state.replaced();
        for &(old, new) in &pairs[core::mem::replace(done, pairs.len())..] {
            self.revisits.expect(self.users.of(function, old).map(|user| user.inst));
            // The counts have moved already.
            let uses = function.reg(new).uses;
            self.users.replace(function, old, new);
            (function.regs[old.0 as usize].uses, function.regs[new.0 as usize].uses) = (0, uses);
        }
    }
}

/// The input of a copy, if nothing tells it apart from the result.
#[inline(always)]
fn copied(function: &Function, copy: Inst) -> Option<Reg> {
    let &[def, source] = function.operands(copy) else { return None };
    let (old, new) = (function.reg_of(def)?, function.reg_of(source)?);
    let alike = (old.ty, old.bank, old.class) == (new.ty, new.bank, new.class);
    source.as_reg().filter(|_| alike && new.def().is_some() && def.subreg() | source.subreg() == 0)
}
