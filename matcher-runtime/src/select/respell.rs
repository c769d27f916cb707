//! Spells LLVM's shuffles and constant vectors with numbers, which rules can read.

use crate::exec::{RuleSet, State, float_constant, int_constant, through_copies};
use crate::expr::mask;
use crate::ir::opcode::*;
use crate::ir::{Function, Inst, Operand, Type};
use crate::legalize::permute_operands;
use crate::{Context, Target};
use alloc::vec::Vec;

/// Replaces an instruction with a `G_PERMUTE` or a `G_VECTOR_CONSTANT` that a rule matches, and
/// gives the new one. If no rule does, the old one stays.
pub(super) fn respell(
    state: &mut State,
    context: &mut Context,
    function: &mut Function,
    inst: Inst,
) -> Option<Inst> {
    let target = context.target;
    let &[def] = function.defs(inst) else { return None };
    let ty = function.reg_of(def)?.ty;
    let (opcode, operands) = match (function.opcode(inst), function.inputs(inst)) {
        (G_SHUFFLE_VECTOR, &[first, second, mask]) if function.reg_of(first)?.ty == ty => {
            let sources = (0..).zip(function.lanes_of_mask(mask)?);
            let sources: Vec<_> = sources.map(|(at, from)| from.unwrap_or(at)).collect();
            let [lanes, sides] = permute_operands(function, ty, &sources)?;
            (G_PERMUTE, alloc::vec![def, first, second, lanes, sides])
        }
        (G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC, lanes) => {
            let bits = constant_bits(target, function, ty, lanes)?;
            let [low, high] = [bits, bits >> 64].map(|half| function.imm((half as i64).into()));
            (G_VECTOR_CONSTANT, alloc::vec![def, low, high])
        }
        _ => return None,
    };
    if target.dispatch(opcode).select == 0 {
        return None;
    }
    let (old, position, note) = (function.opcode(inst), function.after(inst), function.note(inst));
    function.erase(inst);
    let new = function.insert(position, opcode, &operands);
    function.set_note(new, note);
    if state.find(context, function, new, RuleSet::Select, &mut ()).is_none() {
        function.erase(new);
        function.revive(inst, old, position);
        return None;
    }
    Some(new)
}

/// The bits of a vector whose lanes are all constants, or undefined.
fn constant_bits(
    target: &Target,
    function: &Function,
    ty: Type,
    lanes: &[Operand],
) -> Option<u128> {
    let width = Some(target.lane_bits(ty)).filter(|_| target.bits(ty) <= 128 && lanes.len() > 1)?;
    lanes.iter().rev().try_fold(0u128, |all, &lane| {
        let number = match function.def_of(through_copies(function, lane))?.1.opcode {
            G_IMPLICIT_DEF => 0,
            G_FCONSTANT => function.constant_of(float_constant(function, lane)?)?.bits,
            _ => int_constant(target, function, lane)? as u128,
        };
        Some(all.unbounded_shl(width) | number & mask(width))
    })
}
