//! Finds what a register holds behind copies and conversions.

use matcher_gen::model::Model;
use matcher_runtime::expr::{mask, signed};
use matcher_runtime::ir::{Function, Inst, Operand, opcode::*};

/// How many instructions may lie between a use and what it is found to be.
pub(super) const LIMIT: usize = 16;

pub(super) fn def(function: &Function, operand: Operand) -> Option<Inst> {
    function.reg_of(operand)?.def()
}

/// What a copy or hint reads, if that is a whole register of the same type.
pub(super) fn copy_source(function: &Function, operand: Operand) -> Option<Operand> {
    let copy = def(function, operand).filter(|&inst| function.opcode(inst).is_copy())?;
    let source = *function.inputs(copy).first()?;
    let same_type = function.reg_of(source)?.ty() == function.reg_of(operand)?.ty();
    let reads_more = function.opcode(copy) == COPY && function.inputs(copy).len() > 1;
    (same_type && source.subreg() == 0 && !reads_more).then_some(source)
}

pub(super) fn behind_copies(function: &Function, operand: Operand) -> Operand {
    (0..LIMIT).fold(operand, |operand, _| copy_source(function, operand).unwrap_or(operand))
}

/// The integer in a register or in each of its lanes, sign-extended.
pub(super) fn integer(model: &Model, function: &Function, operand: Operand) -> Option<i128> {
    integer_within(model, function, operand, LIMIT)
}

fn integer_within(
    model: &Model,
    function: &Function,
    operand: Operand,
    limit: usize,
) -> Option<i128> {
    let width = |operand| Some(model.lane_bits(function.reg_of(operand)?.ty()));
    let inst = def(function, operand)?;
    let inputs = function.inputs(inst);
    let first = *inputs.first()?;
    if function.opcode(inst) == G_CONSTANT {
        return function.number(first);
    }
    let own_width = width(operand).filter(|bits| (1..=128).contains(bits))?;
    let below = |input| integer_within(model, function, input, limit.checked_sub(1)?);
    let cut = |value: i128| signed(value as u128, own_width);
    match function.opcode(inst) {
        COPY => below(copy_source(function, operand)?),
        G_TRUNC | G_SEXT => below(first).map(cut),
        G_ZEXT | G_INTTOPTR => Some(cut(below(first)? & mask(width(first)?.clamp(1, 128)) as i128)),
        G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC | G_SPLAT_VECTOR => {
            let lane = below(first).map(cut)?;
            inputs.iter().all(|&input| below(input).map(cut) == Some(lane)).then_some(lane)
        }
        _ => None,
    }
}

/// The operand of the `G_FCONSTANT` in a register or in each of its lanes.
pub(super) fn float(function: &Function, operand: Operand) -> Option<Operand> {
    let scalar = |operand| {
        let inst = def(function, behind_copies(function, operand))?;
        function.inputs(inst).first().copied().filter(|_| function.opcode(inst) == G_FCONSTANT)
    };
    let inst = def(function, behind_copies(function, operand))?;
    if !matches!(function.opcode(inst), G_BUILD_VECTOR | G_SPLAT_VECTOR) {
        return scalar(operand);
    }
    let lanes: Vec<_> =
        function.inputs(inst).iter().map(|&op| scalar(op)).collect::<Option<_>>()?;
    let first = *lanes.first()?;
    lanes.iter().all(|&lane| function.same_operand(lane, first)).then_some(first)
}
