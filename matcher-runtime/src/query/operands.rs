//! An instruction's operands, with all that a register allocator or an emitter needs of them.

use crate::Target;
use crate::ir::{Class, Function, Inst, OperandValue, RegFlags};

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Described<'a> {
    /// What it is.
    pub value: OperandValue,
    /// Its name in the instruction's declaration, if it is explicit and has one.
    pub name: Option<&'a str>,
    /// The class of a virtual register.
    pub class: Option<Class>,
    /// The part of the register that is meant: 0 for the whole, then the target's from 1.
    pub subreg: u8,
    /// Whether it is written.
    pub is_def: bool,
    /// Whether it is a fixed register that the encoding does not name.
    pub is_implicit: bool,
    /// Whether it is written and never read.
    pub is_dead: bool,
    /// Whether it is written before the inputs are read, so that it may share a register with none.
    pub is_early: bool,
    /// For an input, the position of the result that must get the same register.
    pub tied_to: Option<usize>,
}

/// The operands of an instruction: results, explicit inputs, then implicit registers.
///
/// ```
/// use matcher_runtime::ir::{Function, Inst};
/// use matcher_runtime::{Target, query::describe};
///
/// /// The pairs of an input and a result that must get one register.
/// fn ties(target: &Target, function: &Function, inst: Inst) -> Vec<(usize, usize)> {
///     let operands = describe(target, function, inst).enumerate();
///     operands.filter_map(|(index, operand)| Some((index, operand.tied_to?))).collect()
/// }
/// ```
pub fn describe<'a>(
    target: &'a Target,
    function: &'a Function,
    inst: Inst,
) -> impl Iterator<Item = Described<'a>> {
    let table = target.table();
    let declared = target.own_opcode(function.opcode(inst));
    let rows = declared.map_or(&[][..], |row| &table.operands[row.operands.range()]);
    function.operands(inst).iter().enumerate().map(move |(index, &operand)| {
        let (value, flags, reg) =
            (function.value(operand), operand.flags(), function.reg_of(operand));
        let is_implicit = flags.contains(RegFlags::IMPLICIT);
        let row = rows.get(index).filter(|row| row.implicit.is_none() && !is_implicit);
        let register =
            matches!(value, OperandValue::Reg(_) | OperandValue::Phys(_)).then_some(operand);
        let tie = row.and_then(|row| row.tied_to).or(register.and_then(|own| own.tied_def()));
        let unread = flags.contains(RegFlags::LAST) || reg.is_some_and(|reg| reg.uses() == 0);
        Described {
            value,
            name: row.map(|row| table.str(row.name)),
            class: reg.and_then(|reg| reg.class()),
            subreg: register.map_or(0, |own| own.subreg()),
            is_def: operand.is_def(),
            is_implicit,
            is_dead: operand.is_def() && unread,
            is_early: flags.contains(RegFlags::EARLY_CLOBBER),
            tied_to: tie.map(usize::from),
        }
    })
}
