//! Why selection stops.

use crate::ir::{Function, Inst, Operand, OperandValue, PhysReg, Type, opcode};
use crate::{Target, table::Span};
use alloc::{format, string::String, vec::Vec};
use core::fmt;

/// Why selection stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// No rule applies.
    NoRule,
    /// A rule applies that declines the instruction, for this reason.
    Declined(String),
    /// The target declares no class for the type and bank of a result.
    NoClass,
    /// The output overwrites this live register, which cannot be saved and restored round it.
    LiveRegister(PhysReg),
    /// The target declares hooks, and the context has none.
    MissingHooks,
}

/// A function could not be selected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SelectError {
    /// The instruction at fault, if one is.
    pub inst: Option<Inst>,
    /// What is wrong.
    pub cause: Cause,
    /// The instruction's opcode, types and banks, as in `gpr(s32) = G_ADD gpr(s32), gpr(s32)`.
    pub form: Option<String>,
}

impl SelectError {
    /// An error that describes no instruction.
    pub fn new(inst: Option<Inst>, cause: Cause) -> SelectError {
        SelectError { inst, cause, form: None }
    }

    /// The error with the form of its instruction, which outlives the function.
    #[cold]
    pub(super) fn described(self, target: &Target, function: &Function) -> SelectError {
        let present = self.inst.filter(|&inst| function.opcode(inst) != opcode::ERASED);
        // By now the instruction is the output that overwrites the register.
        let unselected = present.filter(|_| !matches!(self.cause, Cause::LiveRegister(_)));
        SelectError { form: unselected.map(|inst| form(target, function, inst)), ..self }
    }
}

/// The most results, and the most inputs, that a form shows.
const MAX_SHOWN: usize = 8;

fn form(target: &Target, function: &Function, inst: Inst) -> String {
    let list = |operands: &[Operand]| {
        let shown = operands.iter().take(MAX_SHOWN).map(|&own| operand(target, function, own));
        let more = (operands.len() > MAX_SHOWN).then(|| "..".into());
        shown.chain(more).collect::<Vec<_>>().join(", ")
    };
    let (opcode, defs) = (function.opcode(inst), function.defs(inst));
    let name = target.opcode_name(opcode).or_else(|| function.name(opcode.0)).unwrap_or("?");
    let equals = if defs.is_empty() { "" } else { " = " };
    format!("{}{equals}{name} {}", list(defs), list(function.inputs(inst))).trim_end().into()
}

fn operand(target: &Target, function: &Function, operand: Operand) -> String {
    let table = target.table();
    let named = |own: Option<Span>, id| own.map(|own| table.str(own)).or_else(|| function.name(id));
    match function.value(operand) {
        OperandValue::Reg(reg) => {
            let reg = function.reg(reg);
            let bank = target.bank_name(reg.bank()).unwrap_or("_");
            match reg.class().and_then(|class| target.class(class)) {
                Some(class) if reg.ty() == Type::NONE => table.str(class.name).into(),
                _ => format!("{bank}({})", reg.ty()),
            }
        }
        OperandValue::Phys(reg) => {
            format!("${}", named(target.register(reg).map(|row| row.name), reg.0).unwrap_or("?"))
        }
        OperandValue::Intrinsic(id) => {
            let own = table.intrinsics.get(usize::from(id)).map(|row| row.name);
            format!("@{}", named(own, id).unwrap_or("?"))
        }
        OperandValue::Imm(value) => format!("{value}"),
        OperandValue::Predicate(predicate) => predicate.name().into(),
        _ => "_".into(),
    }
}

impl fmt::Display for SelectError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match &self.cause {
            Cause::NoRule => "no rule selects this instruction",
            Cause::Declined(reason) => return out.write_str(reason),
            Cause::NoClass => "the target has no register class for this type and bank",
            Cause::LiveRegister(_) => {
                "the selected code overwrites a live register that cannot be saved"
            }
            Cause::MissingHooks => "the target declares hooks, and none were given",
        })?;
        self.form.iter().try_for_each(|form| write!(out, ": `{form}`"))
    }
}

impl core::error::Error for SelectError {}
