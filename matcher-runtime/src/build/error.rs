//! Why an instruction cannot be built.

use super::Typed;
use crate::ir::{Block, GlobalId, Opcode, Reg, Type};
use alloc::string::String;
use core::fmt;

/// Why an instruction cannot be built.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildError {
    /// The target declares no such type, or not in this bank.
    Undeclared(Typed),
    /// The operands do not suit the opcode.
    Malformed(Opcode, String),
    /// The number is neither a signed nor an unsigned value of the type.
    DoesNotFit(Type),
    /// The register has a def already.
    Redefined(Reg),
    /// The block ends in a jump or return already.
    BlockEnded(Block),
    /// The register is not the result of a phi.
    NotAPhi(Reg),
    /// A register, block, opcode or other operand belongs to another function or target.
    Unknown,
    /// The instruction has more than 255 results or 65,535 operands.
    TooManyOperands,
    /// A [`Form`](crate::query::Form) names fewer types than its opcode has.
    TooFewTypes,
    /// The builder has no module, or the module has no such global.
    NoSuchGlobal(GlobalId),
    /// The global of this name is not a function.
    NotAFunction(String),
    /// The function has no parameter of this number.
    NoSuchParameter(usize),
    /// The alignment is not a power of two.
    BadAlignment(u32),
}

impl fmt::Display for BuildError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Undeclared(Typed { ty, bank: None }) => {
                write!(out, "the target declares no values of type {ty}")
            }
            Self::Undeclared(Typed { ty, .. }) => {
                write!(out, "the target declares no values of type {ty} in this bank")
            }
            Self::Malformed(opcode, problem) => match opcode.shared() {
                Some(shared) if !problem.starts_with(shared.name) => {
                    write!(out, "{}: {problem}", shared.name)
                }
                _ => problem.fmt(out),
            },
            Self::DoesNotFit(ty) => write!(out, "the constant does not fit {ty}"),
            Self::Redefined(reg) => write!(out, "%{} is defined already", reg.0),
            Self::BlockEnded(block) => {
                write!(out, "bb.{} ends in a jump or return already", block.0)
            }
            Self::NotAPhi(reg) => write!(out, "%{} is not the result of a phi", reg.0),
            Self::Unknown => {
                out.write_str("an operand or opcode belongs to another function or target")
            }
            Self::TooManyOperands => {
                out.write_str("an instruction has at most 255 results and 65,535 operands")
            }
            Self::TooFewTypes => out.write_str("the opcode has more types than were given"),
            Self::NoSuchGlobal(id) => write!(out, "the builder's module has no global {}", id.0),
            Self::NotAFunction(name) => write!(out, "`{name}` is not a function"),
            Self::NoSuchParameter(index) => write!(out, "the function has no parameter {index}"),
            Self::BadAlignment(align) => write!(out, "the alignment {align} is no power of two"),
        }
    }
}

impl core::error::Error for BuildError {}
