//! Why selection stops.

use crate::ir::{Inst, PhysReg};
use alloc::string::String;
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
pub struct SelectError {
    /// The instruction at fault, if one is.
    pub inst: Option<Inst>,
    /// What is wrong.
    pub cause: Cause,
}

impl fmt::Display for SelectError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match &self.cause {
            Cause::NoRule => "no rule selects this instruction",
            Cause::Declined(reason) => reason,
            Cause::NoClass => "the target has no register class for this type and bank",
            Cause::LiveRegister(_) => {
                "the selected code overwrites a live register that cannot be saved"
            }
            Cause::MissingHooks => "the target declares hooks, and none were given",
        })
    }
}

impl core::error::Error for SelectError {}
