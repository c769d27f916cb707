//! The selector's driver.
//!
//! Blocks go in post-order and instructions last to first, so a value's users are selected before
//! its def: a def that all of them have folded is dead by the time it is reached.

mod clean_up;
mod error;
mod live_ins;
pub(crate) mod order;
mod physical;

pub use error::{Cause, SelectError};

use crate::edit::debug::Deferred;
use crate::exec::{Context, Declined, State};
use crate::ir::{Block, Effects, Function, Inst, InstData, Operand, opcode, tag};
use crate::table::{Action, Dispatch};
use crate::{Observer, Target};

/// Gets an instruction that no rule selects, untouched. To select it, it builds target instructions
/// just before it, erases it and returns `true`. It must leave the instructions above alone.
pub type Fallback<'a> = dyn FnMut(&mut Function, Inst) -> bool + 'a;

/// Selects functions. It holds only scratch space: keep one for each thread and reuse it.
#[derive(Clone, Default)]
pub struct Selector {
    state: State,
    order: order::PostOrder,
    debug: Deferred,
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
    pub fn select_with(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        observer: &mut impl Observer,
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
        let result = (0..self.order.blocks().len()).try_for_each(|position| {
            self.select_block(context, function, self.order.blocks()[position], observer, fallback)
        });
        self.state.rename_replaced(function);
        result?;
        live_ins::add_copies(function, arguments);
        self.debug.settle(function);
        clean_up::run_finishing_hooks(context, function);
        function.properties.selected = true;
        Ok(())
    }

    fn select_block(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        block: Block,
        observer: &mut impl Observer,
        fallback: &mut Fallback,
    ) -> Result<(), SelectError> {
        let target = context.target;
        let mut live = physical::Live::at_end(target, function, block);
        let mut above = function.inst(function.end(block)).prev;
        loop {
            let inst = above;
            let data = *function.inst(inst);
            above = data.prev;
            let dispatch = target.dispatch(data.opcode);
            if is_dead(function, &data, dispatch) {
                self.erase_dead(function, inst, &data);
                continue;
            }
            let fail = |cause| SelectError { inst: Some(inst), cause };
            if dispatch.select != 0
                && (dispatch.action == Action::Match || defines_virtual(function, inst))
                && let Some(position) =
                    self.state.run(context, function, inst, dispatch.select, observer)
            {
                if dispatch.action == Action::Copy {
                    live.pass(target, function, inst);
                }
                let declined =
                    |Declined(reason)| fail(Cause::Declined(target.table().str(reason).into()));
                self.state.build(context, function, inst, position).map_err(declined)?;
                live.protect(target, function, above, data.next).map_err(fail)?;
                continue;
            }
            match dispatch.action {
                Action::End => return Ok(()),
                Action::Copy
                    if dispatch.select != 0 && physical::bridge(target, function, inst) =>
                {
                    above = inst
                }
                Action::Copy | Action::Hint => {
                    self.select_copy(target, function, inst, &mut live).map_err(fail)?
                }
                Action::Keep => {
                    live.pass(target, function, inst);
                    note_effects(function, inst, dispatch);
                    class_results(target, function, inst).map_err(fail)?;
                }
                Action::Phi => {
                    class_results(target, function, inst).map_err(fail)?;
                    function.insts[inst.0 as usize].opcode = opcode::PHI;
                }
                Action::Debug => self.debug.watch(inst),
                Action::Erase => function.erase(inst),
                Action::Match if fallback(function, inst) => {
                    self.state.forget_barriers();
                    live.protect(target, function, above, data.next).map_err(fail)?;
                }
                Action::Match => return Err(fail(Cause::NoRule)),
            }
        }
    }

    #[inline(always)]
    fn erase_dead(&mut self, function: &mut Function, inst: Inst, data: &InstData) {
        for index in data.operand_range() {
            let operand = function.operands[index];
            let Some(mut reg) = operand.as_reg() else { continue };
            if operand.is_def() {
                function.reg_mut(operand).into_iter().for_each(|reg| reg.def = Inst::NONE);
                continue;
            }
            // Only a phi can read a register that was replaced before the phi was reached.
            if matches!(data.opcode, opcode::G_PHI | opcode::PHI) {
                reg = self.state.aliases.resolve(reg);
            }
            if let Some(reg) = function.regs.get_mut(reg.0 as usize) {
                reg.uses = reg.uses.wrapping_sub(1);
            }
        }
        if function.has_debug {
            self.debug.removing(function, inst);
        }
        function.unlink(inst);
        function.insts[inst.0 as usize].opcode = opcode::ERASED;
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
        let (old, new) = (function.reg_of(def), function.reg_of(source));
        if let (Some(old), Some(new)) = (old, new) {
            let alike = old.ty == new.ty && old.ty != crate::ir::Type::NONE;
            let same_class = old.class == new.class && old.class().is_some();
            if (alike || same_class)
                && def.subreg() == 0
                && self.state.rename(target, function, def, source)
            {
                function.erase(inst);
                return Ok(());
            }
            let data = &mut function.insts[inst.0 as usize];
            if data.opcode != opcode::COPY {
                (data.opcode, data.len) = (opcode::COPY, 2);
            }
        } else {
            live.pass(target, function, inst);
        }
        class_result(target, function, def)
    }
}

#[inline(always)]
fn is_dead(function: &Function, data: &InstData, dispatch: &Dispatch) -> bool {
    let unused = |&operand: &Operand| function.reg_of(operand).is_some_and(|reg| reg.uses == 0);
    if dispatch.effects.intersects(Effects::IMMOVABLE) {
        return false;
    }
    if !function.operands.get(data.first as usize).is_some_and(unused) || data.defs() == 0 {
        return false;
    }
    let operands = &function.operands[data.operand_range()];
    let needed = |operand: &Operand| {
        let dead =
            operand.flags().contains(crate::ir::RegFlags::LAST) && operand.as_phys().is_some();
        operand.is_def() && !unused(operand) && !dead
    };
    let ordered = || function.memory_runs[data.memory as usize].ordered;
    !operands.iter().skip(1).any(needed) && !(dispatch.effects.contains(Effects::LOAD) && ordered())
}

/// Whether rules may take a copy or phi: it defines a virtual register, and names no subregister.
fn defines_virtual(function: &Function, inst: Inst) -> bool {
    matches!(function.operands(inst), [def, input, ..] if def.as_reg().is_some() && def.subreg() | input.subreg() == 0)
}

#[inline(always)]
fn class_results(target: &Target, function: &mut Function, inst: Inst) -> Result<(), Cause> {
    let data = *function.inst(inst);
    data.operand_range()
        .take(data.defs())
        .try_for_each(|index| class_result(target, function, function.operands[index]))
}

/// Gives a register that no user has narrowed the class of its type and bank.
#[inline(always)]
fn class_result(target: &Target, function: &mut Function, def: Operand) -> Result<(), Cause> {
    if let Some(reg) = function.reg_mut(def).filter(|reg| reg.class().is_none()) {
        let class = target.kind(reg.kind).map(|kind| kind.class);
        reg.class = class.filter(|class| class.index().is_some()).ok_or(Cause::NoClass)?;
    }
    Ok(())
}

/// Records what the frame must know of an instruction that arrived selected.
#[inline(always)]
fn note_effects(function: &mut Function, inst: Inst, dispatch: &Dispatch) {
    const ALIGNS_STACK: i64 = 2;
    let operands = function.operands(inst);
    let opcode = function.opcode(inst);
    let is_asm = matches!(opcode, opcode::INLINEASM | opcode::INLINEASM_BR);
    let calls = if is_asm {
        operands.get(1).and_then(|info| info.number()).is_some_and(|info| info & ALIGNS_STACK != 0)
    } else if opcode.0 >= crate::ir::FOREIGN {
        operands.iter().any(|operand| operand.tag() == tag::REG_MASK)
    } else {
        dispatch.effects & (Effects::CALL | Effects::RETURN) == Effects::CALL
    };
    function.properties.has_calls |= calls;
    function.properties.has_inline_asm |= is_asm;
}
