//! Instructions that need no rule: copies, hints, phis, and those that arrive selected.

use super::{Cause, Selector, class_result, physical};
use crate::exec::{Context, RuleSet};
use crate::ir::{Effects, FOREIGN, Function, Inst, Opcode, Operand, Properties, Type, opcode, tag};
use crate::table::{Action, Dispatch};
use crate::{Observer, Target, rarely};

/// The bit of inline assembly's second operand that asks for an aligned stack.
const ALIGNS_STACK: i64 = 2;

impl Selector {
    /// Finishes such an instruction. A copy or phi may have rules all the same.
    #[inline(always)]
    pub(super) fn pass_by(
        &mut self,
        target: &Target,
        context: &mut Context,
        function: &mut Function,
        inst: Inst,
        dispatch: &Dispatch,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let data = &function.insts[inst.0 as usize];
        let operands = &function.operands.with_room()[data.operand_range()];
        if dispatch.action == Action::Keep {
            self.live.pass(target, operands);
            note(&mut function.properties, data.opcode, operands, dispatch);
            if operands.iter().all(|operand| operand.as_reg().is_none()) {
                return Ok(());
            }
        } else if let (Action::Copy, &[def, source]) = (dispatch.action, operands)
            && physical::is_plain_copy(target, function, dispatch, def, source)
        {
            self.live.pass(target, &[def, source]);
            if source.as_reg().is_some() {
                self.copied.push(data.first + 1);
            }
            return class_result(target, &mut function.regs, def);
        }
        rarely();
        self.pass_with_care(context, function, inst, dispatch, observer)
    }

    #[inline(never)]
    fn pass_with_care(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        inst: Inst,
        dispatch: &Dispatch,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let target = context.target;
        if dispatch.select != 0
            && rules_may_take(function, inst)
            && let Some(found) = self.state.find(context, function, inst, RuleSet::Select, observer)
        {
            self.live.pass(target, function.operands(inst));
            let built = self.state.apply(context, function, found);
            return self.finish(target, function, built);
        }
        match dispatch.action {
            Action::Copy if dispatch.select != 0 && physical::bridge(target, function, inst) => {
                self.above = inst;
                return Ok(());
            }
            Action::Copy | Action::Hint => self.select_copy(target, function, inst)?,
            Action::Phi => {
                self.bridge_inputs(context, function, inst, observer)?;
                class_results(target, function, inst)?;
                function.insts[inst.0 as usize].opcode = opcode::PHI;
            }
            Action::Keep | Action::Match => class_results(target, function, inst)?,
            Action::Become => {
                let opcode = &mut function.insts[inst.0 as usize].opcode;
                let to = target.own_opcode(*opcode).and_then(|row| row.becomes);
                *opcode = to
                    .filter(|&to| target.dispatch(to).action == Action::Keep)
                    .ok_or(Cause::NoRule)?;
                self.above = inst;
                return Ok(());
            }
            Action::Debug => self.debug.watch(inst),
            Action::Erase => function.erase(inst),
        }
        self.kept.push(inst);
        Ok(())
    }

    /// Removes a copy or hint if its two registers can be one, and otherwise leaves a `COPY`.
    #[inline(always)]
    fn select_copy(
        &mut self,
        target: &Target,
        function: &mut Function,
        inst: Inst,
    ) -> Result<(), Cause> {
        let &[def, source, ref rest @ ..] = function.operands(inst) else {
            return Err(Cause::NoRule);
        };
        // A copy with implicit operands, such as a mask of lanes, does more than rename.
        let is_plain = rest.is_empty() || function.opcode(inst) != opcode::COPY;
        if is_plain
            && are_alike(function, def, source)
            && self.state.rename(target, &mut function.regs, def, source)
        {
            function.erase(inst);
            return Ok(());
        }
        self.live.pass(target, function.operands(inst));
        let data = &mut function.insts[inst.0 as usize];
        if data.opcode != opcode::COPY {
            (data.opcode, data.len) = (opcode::COPY, 2);
        }
        class_result(target, &mut function.regs, def)
    }
}

/// Whether a whole register is defined from one of the same type or class.
#[inline(always)]
fn are_alike(function: &Function, def: Operand, source: Operand) -> bool {
    let (Some(old), Some(new)) = (function.reg_of(def), function.reg_of(source)) else {
        return false;
    };
    let same_type = old.ty == new.ty && old.ty != Type::NONE;
    let same_class = old.class == new.class && old.class().is_some();
    (same_type || same_class) && def.subreg() == 0
}

/// Whether rules may take a copy or phi: it defines a virtual register, and names no subregister.
#[inline(always)]
fn rules_may_take(function: &Function, inst: Inst) -> bool {
    matches!(function.operands(inst), [def, input, ..] if def.as_reg().is_some() && def.subreg() | input.subreg() == 0)
}

#[inline(always)]
fn class_results(target: &Target, function: &mut Function, inst: Inst) -> Result<(), Cause> {
    let data = function.insts[inst.0 as usize];
    let mut defs = function.operands[data.operand_range()].iter().take(data.defs());
    defs.try_for_each(|&def| class_result(target, &mut function.regs, def))
}

/// Records what the frame must know of an instruction that arrives selected.
#[inline(always)]
fn note(properties: &mut Properties, opcode: Opcode, operands: &[Operand], dispatch: &Dispatch) {
    if matches!(opcode, opcode::INLINEASM | opcode::INLINEASM_BR) {
        rarely();
        let info = operands.get(1).and_then(|info| info.number());
        properties.has_calls |= info.is_some_and(|info| info & ALIGNS_STACK != 0);
        properties.has_inline_asm = true;
    } else if !properties.has_calls {
        properties.has_calls = if opcode.0 >= FOREIGN {
            operands.iter().any(|operand| operand.has_tag(tag::REG_MASK))
        } else {
            dispatch.effects & (Effects::CALL | Effects::RETURN) == Effects::CALL
        };
    }
}
