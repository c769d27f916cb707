//! The selector's driver.
//!
//! Blocks go in post-order and instructions last to first, so a value's users are selected before
//! its def: a def that all of them have folded is dead by the time it is reached.

mod clean_up;
pub(crate) mod dead;
mod error;
mod live_ins;
pub(crate) mod order;
mod passing;
mod phis;
mod physical;
mod sprint;

pub use error::{Cause, SelectError};

use crate::edit::debug::Deferred;
use crate::exec::{Context, Declined, State};
use crate::ir::{Function, Inst, Operand, RegData, opcode};
use crate::table::Action;
use crate::{Observer, Target};
use alloc::vec::Vec;
use sprint::{Cursor, Progress, Stop};

/// Gets an instruction that no rule selects, untouched. To select it, it builds target instructions
/// just before it, erases it and returns `true`. It must leave the instructions above alone.
pub type Fallback<'a> = dyn FnMut(&mut Function, Inst) -> bool + 'a;

/// Selects functions. It holds only scratch space: keep one for each thread and reuse it.
#[derive(Clone, Default)]
pub struct Selector {
    state: State,
    order: order::PostOrder,
    debug: Deferred,
    /// The instructions that keep their operands, and among those a virtual register that is read.
    kept: Vec<Inst>,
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
            return Err(SelectError { inst: None, cause: Cause::MissingHooks });
        }
        self.state.reset();
        self.debug.clear();
        live_ins::add_copies(function, 0);
        let arguments = function.live_ins.len();
        self.order.compute(function);
        clean_up::empty_unreachable(target, function, &self.order)?;
        self.kept.clear();
        let first_new = function.operands.len();
        let mut cursor = Cursor::START;
        while let Some(stop) = self.sprint::<O>(target, context.features, function, &mut cursor) {
            if let Err(cause) =
                self.select_inst(context, function, &stop, &mut cursor, observer, fallback)
            {
                self.state.rename_replaced(function);
                return Err(SelectError { inst: Some(stop.inst), cause });
            }
        }
        self.state.aliases.sweep(function, first_new, &self.kept);
        live_ins::add_copies(function, arguments);
        self.debug.settle(function);
        clean_up::run_finishing_hooks(context, function);
        function.properties.selected = true;
        Ok(())
    }

    /// Finishes an instruction of any sort.
    #[inline(always)]
    fn select_inst(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        &Stop { inst, ref progress }: &Stop,
        cursor: &mut Cursor,
        observer: &mut impl Observer,
        fallback: &mut Fallback,
    ) -> Result<(), Cause> {
        let target = context.target;
        let data = function.inst(inst);
        let (dispatch, below, live) = (target.dispatch(data.opcode), data.next, &mut cursor.live);
        let found = match *progress {
            Progress::Matching(position) => {
                self.state.resume(context, function, inst, position, observer)
            }
            Progress::Clashed(position) => {
                State::mend_clashes(target, function, inst, position);
                return Ok(());
            }
            Progress::Untouched if dead::is_dead(function.arrays(), data, dispatch) => {
                self.erase_dead(function, inst);
                return Ok(());
            }
            Progress::Untouched
                if dispatch.action == Action::Match
                    || dispatch.select != 0 && rules_may_take(function, inst) =>
            {
                self.state.run(context, function, inst, context.entry(dispatch), observer)
            }
            Progress::Untouched => None,
        };
        if let Some(position) = found {
            if dispatch.action == Action::Copy {
                live.pass(target, function.operands(inst));
            }
            let declined = |Declined(reason)| Cause::Declined(target.table().str(reason).into());
            self.state.build(context, function, inst, position).map_err(declined)?;
            return live.protect(target, function, cursor.above, below);
        }
        match dispatch.action {
            Action::Copy if dispatch.select != 0 && physical::bridge(target, function, inst) => {
                cursor.above = inst
            }
            Action::Copy | Action::Hint => self.select_copy(target, function, inst, live)?,
            Action::Keep | Action::Debug => {
                live.pass(target, function.operands(inst));
                let operands = &function.operands[function.inst(inst).operand_range()];
                passing::note(
                    &mut function.properties,
                    function.insts[inst.0 as usize].opcode,
                    operands,
                    dispatch,
                );
                self.kept.push(inst);
                class_results(target, function, inst)?;
            }
            Action::Phi => {
                self.bridge_inputs(context, function, inst, observer)?;
                class_results(target, function, inst)?;
                function.insts[inst.0 as usize].opcode = opcode::PHI;
                self.kept.push(inst);
            }
            Action::Erase => function.erase(inst),
            Action::Match if fallback(function, inst) => {
                self.kept.push(inst);
                self.state.forget_barriers();
                live.protect(target, function, cursor.above, below)?;
            }
            Action::Match => return Err(Cause::NoRule),
        }
        Ok(())
    }

    /// Removes a copy or hint if its two registers can be one, and otherwise leaves a `COPY`.
    #[inline(always)]
    fn select_copy(
        &mut self,
        target: &Target,
        function: &mut Function,
        inst: Inst,
        live: &mut physical::Live,
    ) -> Result<(), Cause> {
        let &[def, source, ..] = function.operands(inst) else { return Err(Cause::NoRule) };
        self.kept.push(inst);
        if merge(&mut self.state, target, &mut function.regs, def, source) {
            function.erase(inst);
            return Ok(());
        }
        live.pass(target, function.operands(inst));
        let data = &mut function.insts[inst.0 as usize];
        if data.opcode != opcode::COPY {
            (data.opcode, data.len) = (opcode::COPY, 2);
        }
        class_result(target, &mut function.regs, def)
    }
}

/// Renames the result of a copy or hint to its input, if the two registers can be one.
#[inline(always)]
fn merge(
    state: &mut State,
    target: &Target,
    regs: &mut [RegData],
    def: Operand,
    source: Operand,
) -> bool {
    let (Some(old), Some(new)) = (regs.get(def.reg_key()), regs.get(source.reg_key())) else {
        return false;
    };
    let alike = old.ty == new.ty && old.ty != crate::ir::Type::NONE;
    let same_class = old.class == new.class && old.class().is_some();
    (alike || same_class) && def.subreg() == 0 && state.rename(target, regs, def, source)
}

/// Whether rules may take a copy or phi: it defines a virtual register, and names no subregister.
#[inline(always)]
fn rules_may_take(function: &Function, inst: Inst) -> bool {
    matches!(function.operands(inst), [def, input, ..] if def.as_reg().is_some() && def.subreg() | input.subreg() == 0)
}

#[inline(always)]
fn class_results(target: &Target, function: &mut Function, inst: Inst) -> Result<(), Cause> {
    let data = *function.inst(inst);
    data.operand_range()
        .take(data.defs())
        .try_for_each(|index| class_result(target, &mut function.regs, function.operands[index]))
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
