//! Phis whose inputs are in another bank, which bank selection sometimes leaves.

use super::{Cause, Selector, class_result, physical::Live};
use crate::Observer;
use crate::exec::{Context, RuleSet};
use crate::ir::{Function, Inst, Operand, RegData, opcode};

#[inline(always)]
fn in_one_bank(regs: &[RegData], operands: &[Operand]) -> bool {
    let bank = |operand: &Operand| regs.get(operand.reg_key()).map(|reg| reg.bank);
    operands
        .split_first()
        .is_none_or(|(def, inputs)| inputs.chunks_exact(2).all(|pair| bank(&pair[0]) == bank(def)))
}

impl Selector {
    /// Copies each input whose register differs from the phi's in both bank and width. The copy that
    /// register allocation would make of it is one that no machine has, so the rules must make it.
    pub(super) fn bridge_inputs(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        phi: Inst,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let operands = function.operands(phi);
        let Some(&result) = operands.first().and_then(|&def| function.reg_of(def)) else {
            return Ok(());
        };
        if in_one_bank(&function.regs, operands) {
            return Ok(());
        }
        (1..operands.len()).step_by(2).try_for_each(|index| {
            self.bridge_input(context, function, (phi, index), result, observer)
        })
    }

    #[cold]
    fn bridge_input(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        (phi, index): (Inst, usize),
        result: RegData,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let target = context.target;
        let width = |reg: &RegData| Some(target.class(target.kind(reg.kind)?.class)?.bits);
        let input = function.operands(phi)[index];
        let Some(&old) = function
            .reg_of(input)
            .filter(|old| old.bank != result.bank && width(old) != width(&result))
        else {
            return Ok(());
        };
        let source = self.state.aliases.resolve(crate::ir::Reg(input.index()));
        let Some(mut above) = function.reg(source).def() else { return Ok(()) };
        while let Some(next) = function
            .next(above)
            .filter(|&next| matches!(function.opcode(next), opcode::G_PHI | opcode::PHI))
        {
            above = next;
        }
        // The rules must see the input's own type, which the register that replaced it may not have.
        let seen = Operand::reg(function.add_reg(target, old.ty, old.bank));
        let moved = Operand::reg(function.add_reg(target, result.ty, result.bank));
        let below = function.after(above);
        function.insert_copy(below, phi, seen, Operand::reg(source));
        let last_kept = function.inst(below).prev;
        function.insert_copy(below, phi, moved, seen);
        function.operands[function.insts[phi.0 as usize].first as usize + index] =
            Operand::reg(source);
        function.set_operand(phi, index, moved);
        let copy = function.after(last_kept);
        if let Some(found) = self.state.find(context, function, copy, RuleSet::Select, observer) {
            self.state.apply(context, function, found).map_err(|_| Cause::NoRule)?;
            Live::all(target).protect(target, function, last_kept, below)?;
        }
        class_result(target, &mut function.regs, seen)
            .and_then(|()| class_result(target, &mut function.regs, moved))
    }
}
