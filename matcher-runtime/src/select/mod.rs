//! The selector's driver.
//!
//! A block goes after those that it dominates, and instructions last to first, so a value's users are
//! selected before its def: a def that all of them have folded is dead by the time it is reached.

mod clean_up;
pub(crate) mod dead;
mod error;
mod live_ins;
pub(crate) mod order;
mod passing;
mod phis;
mod physical;
mod respell;
mod undefined;

pub use error::{Cause, SelectError};

use crate::edit::{debug::Deferred, marks::Marks};
use crate::exec::{Context, Declined, State};
use crate::ir::{Function, Inst, Operand, RegData};
use crate::table::Action;
use crate::{Observer, Target, rarely};
use alloc::vec::Vec;
use physical::Live;

/// Gets an instruction that no rule selects, untouched. To select it, it builds target instructions
/// just before it, erases it and returns `true`. It must leave the instructions above alone.
pub type Fallback<'a> = dyn FnMut(&mut Function, Inst) -> bool + 'a;

/// Selects functions. It holds only scratch space: keep one for each thread and reuse it.
#[derive(Clone, Default)]
pub struct Selector {
    state: State,
    order: order::BottomUp,
    debug: Deferred,
    marks: Marks,
    /// The instructions that keep their operands, and among those a virtual register that is read.
    kept: Vec<Inst>,
    /// The same for copies to physical registers, which are many: the index of the operand.
    copied: Vec<u32>,
    /// The neighbours of the current instruction, which its output will lie between.
    above: Inst,
    below: Inst,
    live: Live,
    /// Which registers are known to hold one value.
    settled: Vec<bool>,
    backup: Option<Function>,
}

impl Selector {
    /// A selector for any target.
    pub fn new() -> Selector {
        Selector::default()
    }

    /// Turns a function's generic instructions into the target's.
    ///
    /// The function must pass [`verify`](crate::verify). After an error it is half selected, with
    /// the failing instruction and all that it reads untouched.
    pub fn select(
        &mut self,
        context: &mut Context,
        function: &mut Function,
    ) -> Result<(), SelectError> {
        self.select_with(context, function, &mut (), &mut |_, _| false)
    }

    /// As [`Selector::select`], but an error leaves the function as it was, for another selector.
    /// That costs a copy of the function.
    pub fn select_or_restore(
        &mut self,
        context: &mut Context,
        function: &mut Function,
    ) -> Result<(), SelectError> {
        self.backup.get_or_insert_default().clone_from(function);
        let result = self.select(context, function);
        if let (Err(_), Some(backup)) = (&result, &mut self.backup) {
            core::mem::swap(function, backup);
        }
        result
    }

    /// As [`Selector::select`], with an observer and a fallback.
    pub fn select_with<O: Observer>(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        observer: &mut O,
        fallback: &mut Fallback,
    ) -> Result<(), SelectError> {
        let target = context.target;
        if context.hooks.is_none() && !target.table().hooks.is_empty() {
            return Err(SelectError::new(None, Cause::MissingHooks));
        }
        self.state.reset();
        self.debug.clear();
        live_ins::add_copies(function, 0);
        let arguments = function.live_ins.len();
        self.order.compute(function);
        clean_up::empty_unreachable(target, function, &self.order)?;
        self.kept.clear();
        self.copied.clear();
        self.marks.hold(target, function);
        let first_new = function.operands.len();
        if let Err(error) = self.select_blocks(target, context, function, observer, fallback) {
            self.state.rename_replaced(function);
            self.marks.release(target, function);
            return Err(error.described(target, function));
        }
        undefined::settle(&mut self.state, function, &mut self.settled);
        self.state.aliases.sweep(function, first_new, &self.kept, &self.copied);
        self.marks.release(target, function);
        live_ins::add_copies(function, arguments);
        self.debug.settle(function);
        clean_up::run_finishing_hooks(context, function);
        function.properties.selected = true;
        Ok(())
    }

    #[inline(never)]
    fn select_blocks(
        &mut self,
        target: &Target,
        context: &mut Context,
        function: &mut Function,
        observer: &mut impl Observer,
        fallback: &mut Fallback,
    ) -> Result<(), SelectError> {
        let unusual = context.unusual();
        while let Some(block) = self.order.next_block() {
            self.live = Live::at_end(target, function, block);
            let end = function.end(block);
            self.above = function.inst(end).prev;
            while self.above != end {
                let (inst, data) = (self.above, function.inst(self.above));
                let (dispatch, first) = (target.dispatch(data.opcode), data.first);
                self.above = data.prev;
                let fault = |cause| SelectError::new(Some(inst), cause);
                if dead::may_be_dead(function, data, dispatch) {
                    if self.erase_if_dead(function, inst, dispatch) {
                        continue;
                    }
                    rarely();
                }
                self.below = function.after(inst);
                if dispatch.action != Action::Match {
                    self.pass_by(target, context, function, inst, dispatch, observer)
                        .map_err(fault)?;
                } else if let Some((_, op)) = self.state.run(
                    target,
                    context,
                    function,
                    (inst, first),
                    dispatch.entry(unusual),
                    observer,
                ) {
                    let built = self.state.build(target, context, function, inst, op);
                    self.finish(target, function, built).map_err(fault)?;
                } else {
                    self.fall_back(context, function, inst, fallback).map_err(fault)?;
                }
            }
        }
        Ok(())
    }

    /// Completes the output of the current instruction.
    #[inline(always)]
    fn finish(
        &self,
        target: &Target,
        function: &mut Function,
        built: Result<(), Declined>,
    ) -> Result<(), Cause> {
        built.map_err(|Declined(reason)| Cause::Declined(target.table().str(reason).into()))?;
        self.live.protect(target, function, self.above, self.below)
    }

    #[cold]
    fn fall_back(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        inst: Inst,
        fallback: &mut Fallback,
    ) -> Result<(), Cause> {
        if !fallback(function, inst) {
            // The loop comes to the new instruction next.
            self.above =
                respell::respell(&mut self.state, context, function, inst).ok_or(Cause::NoRule)?;
            return Ok(());
        }
        self.kept.push(inst);
        self.state.forget_barriers();
        self.finish(context.target, function, Ok(()))
    }
}

/// Gives a register that no user has narrowed the class of its type and bank.
#[inline(always)]
fn class_result(target: &Target, regs: &mut [RegData], def: Operand) -> Result<(), Cause> {
    if let Some(reg) = regs.get_mut(def.reg_key()).filter(|reg| reg.class().is_none()) {
        let class = target.kind(reg.kind).map(|kind| kind.class);
        reg.class = class.filter(|class| class.index().is_some()).ok_or(Cause::NoClass)?;
    }
    Ok(())
}
