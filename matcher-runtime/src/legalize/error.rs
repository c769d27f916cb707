//! Why legalizing stops.

use crate::ir::{Inst, Type};
use alloc::{boxed::Box, string::String, vec::Vec};
use core::fmt;

/// Why a function could not be legalized.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The target neither selects nor lowers an instruction.
    NoWay {
        /// Its opcode and types.
        form: String,
        /// The rule that came closest to applying, with its place, and what stood in its way.
        nearest: Option<String>,
    },
    /// These rules lead back to each other.
    Cycle(Vec<String>),
    /// A value of this type is needed in one register, and the target has none for it.
    NoRegister(Type),
    /// The function is not valid, or a rule's output is not.
    Invalid(String),
    /// A limit is passed, or a calling convention refuses the function.
    Refused(String),
}

/// A function could not be legalized.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    cause: Cause,
    inst: Option<Inst>,
    /// The form that was being lowered by the outermost rule, and the innermost rule.
    within: Option<(String, String)>,
}

impl Error {
    /// An error for a [`Calls`](super::Calls) to give.
    pub fn refused(reason: impl Into<String>) -> Error {
        Cause::Refused(reason.into()).into()
    }

    pub(super) fn invalid(reason: impl Into<String>) -> Error {
        Cause::Invalid(reason.into()).into()
    }

    /// What is wrong.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The instruction of the input that led to it. It may have been erased since.
    pub fn inst(&self) -> Option<Inst> {
        self.0.inst
    }

    pub(super) fn at(mut self, inst: Inst) -> Error {
        self.0.inst.get_or_insert(inst);
        self
    }

    /// Says that a rule was lowering a form. The innermost rule is told first.
    pub(super) fn within(mut self, form: String, rule: String) -> Error {
        let rule = self.0.within.take().map_or(rule, |(_, innermost)| innermost);
        self.0.within = Some((form, rule));
        self
    }
}

impl From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Error {
        Error(Box::new(Details { cause, inst: None, within: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.cause() {
            Cause::NoWay { form, nearest } => {
                write!(out, "no rule selects or lowers `{form}`")?;
                nearest.iter().try_for_each(|rule| write!(out, "; the nearest is {rule}"))?;
            }
            Cause::Cycle(rules) => {
                write!(out, "lowering rules go round in a cycle: {}", rules.join(", then "))?;
            }
            Cause::NoRegister(ty) => write!(out, "the target has no register for {ty}")?,
            Cause::Invalid(reason) | Cause::Refused(reason) => out.write_str(reason)?,
        }
        match (&self.0.within, self.cause()) {
            (None, _) => Ok(()),
            (Some((form, _)), Cause::Cycle(_)) => write!(out, " (while lowering `{form}`)"),
            (Some((form, rule)), _) => write!(out, " (needed by {rule} while lowering `{form}`)"),
        }
    }
}

impl core::error::Error for Error {}
