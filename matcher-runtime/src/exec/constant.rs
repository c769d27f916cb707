//! Finds the constant in a register.

use super::Captured;
use crate::Target;
use crate::ir::{Function, Inst, Operand, RegData, opcode};

/// How many copies, conversions and vectors may lie between a use and what it is found to be.
const LOOK_THROUGH_LIMIT: u32 = 16;

/// The def of a register that selection has yet to reach, with its record.
#[inline(always)]
fn def_of(function: &Function, operand: Operand) -> Option<(Inst, &RegData)> {
    let reg = function.reg_of(operand)?;
    Some((reg.def()?, reg))
}

/// The input of a copy or hint, if it is a whole virtual register of the same type.
fn copied(function: &Function, operand: Operand) -> Option<Operand> {
    let (def, reg) = def_of(function, operand)?;
    let source = match (function.opcode(def), function.inputs(def)) {
        // A copy that also reads a register, such as a mask of lanes, may not equal its input later.
        (opcode::COPY, [_, _, ..]) => return None,
        (opcode, inputs) => *inputs.first().filter(|_| opcode.is_copy())?,
    };
    (function.reg_of(source)?.ty == reg.ty && source.subreg() == 0).then_some(source)
}

/// The register behind up to 16 copies and hints.
pub fn through_copies(function: &Function, operand: Operand) -> Operand {
    chain_of_copies(function, operand).last().unwrap_or(operand)
}

/// The same for a match, which reached the register `via` a slot: also says how it reaches the result.
#[inline(never)]
pub(super) fn behind_copies(function: &Function, operand: Operand, via: u16) -> (Operand, u16) {
    chain_of_copies(function, operand).skip(1).fold((operand, via), |(last, via), source| {
        let is_shared = function.reg_of(last).is_none_or(|reg| reg.uses != 1);
        (source, if is_shared { Captured::SHARED } else { via })
    })
}

/// The register, then each that it is a copy of.
fn chain_of_copies(function: &Function, operand: Operand) -> impl Iterator<Item = Operand> {
    core::iter::successors(Some(operand), |&operand| copied(function, operand))
        .take(LOOK_THROUGH_LIMIT as usize + 1)
}

/// The integer in a register, or in each of its lanes, sign-extended from the width of a lane.
///
/// It looks through copies, `G_TRUNC`, `G_SEXT`, `G_ZEXT` and `G_INTTOPTR`, but not `G_ANYEXT`.
pub fn int_constant(target: &Target, function: &Function, operand: Operand) -> Option<i128> {
    int_within(target, function, operand, LOOK_THROUGH_LIMIT, true)
}

/// [`int_constant`] as an operand.
#[inline(never)]
pub(super) fn folded_constant(
    target: &Target,
    function: &mut Function,
    operand: Operand,
) -> Option<Operand> {
    // Few conversions are of constants, and following the first inputs shows that quickly.
    let mut source = operand;
    for _ in 0..=LOOK_THROUGH_LIMIT {
        let (_, data) =
            function.def_of(source).filter(|(_, data)| data.opcode.may_be_constant())?;
        if data.opcode == opcode::G_CONSTANT {
            return int_constant(target, function, operand).map(|value| function.imm(value));
        }
        source = *function.operands.get(data.first as usize + 1)?;
    }
    None
}

/// The low `bits` of a value, sign-extended.
pub(super) fn wrap(value: i128, bits: u32) -> i128 {
    let unused = 128 - bits.clamp(1, 128);
    value << unused >> unused
}

fn int_within(
    target: &Target,
    function: &Function,
    operand: Operand,
    depth: u32,
    splat: bool,
) -> Option<i128> {
    let (def, reg) = def_of(function, operand)?;
    let inputs = function.inputs(def);
    let input = *inputs.first()?;
    let inner = |input, splat| int_within(target, function, input, depth.checked_sub(1)?, splat);
    let value = match function.opcode(def) {
        opcode::G_CONSTANT => return function.number(input),
        opcode::COPY => inner(copied(function, operand)?, splat)?,
        opcode::G_TRUNC | opcode::G_SEXT => inner(input, splat)?,
        opcode::G_ZEXT | opcode::G_INTTOPTR => {
            let bits = target.lane_bits(function.reg_of(input)?.ty);
            let value = inner(input, splat)?;
            if bits >= 128 { value } else { value & i128::MAX >> (127 - bits) }
        }
        opcode::G_BUILD_VECTOR | opcode::G_BUILD_VECTOR_TRUNC | opcode::G_SPLAT_VECTOR if splat => {
            let lane = |input| Some(wrap(inner(input, false)?, target.lane_bits(reg.ty)));
            let first = lane(input)?;
            inputs[1..].iter().all(|&other| lane(other) == Some(first)).then_some(first)?
        }
        _ => return None,
    };
    let bits = target.lane_bits(reg.ty);
    (bits <= 128).then(|| wrap(value, bits))
}

/// The operand of the `G_FCONSTANT` in a register or in each of its lanes, behind any copies.
pub fn float_constant(function: &Function, operand: Operand) -> Option<Operand> {
    let scalar = |operand| {
        let (def, _) = def_of(function, through_copies(function, operand))?;
        function
            .inputs(def)
            .first()
            .copied()
            .filter(|_| function.opcode(def) == opcode::G_FCONSTANT)
    };
    let (def, _) = def_of(function, through_copies(function, operand))?;
    if !matches!(function.opcode(def), opcode::G_BUILD_VECTOR | opcode::G_SPLAT_VECTOR) {
        return scalar(operand);
    }
    let (&first, rest) = function.inputs(def).split_first()?;
    let first = scalar(first)?;
    let equal = |&lane| scalar(lane).is_some_and(|other| function.same_operand(first, other));
    rest.iter().all(equal).then_some(first)
}
