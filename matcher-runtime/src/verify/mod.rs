//! Checks a function before and after selection, in time close to linear in its size.
//!
//! The selector and the combiner trust a function that passes [`Verifier::generic`].

mod calls;
mod copies;
mod dominators;
mod flow;
mod selected;
mod shapes;

#[doc(hidden)]
pub use dominators::Dominators;

pub(crate) use calls::mismatch;

use crate::Target;
use crate::ir::{Function, Inst};
use alloc::string::String;
use core::fmt;

/// The first thing found wrong with a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The instruction at fault, if one is.
    pub inst: Option<Inst>,
    /// The operand at fault, if one is; results come first.
    pub operand: Option<usize>,
    /// What is wrong. It speaks of operands by position, since a function has no names for them.
    pub message: String,
}

impl Fault {
    #[cold]
    fn at(inst: Inst, message: impl Into<String>) -> Fault {
        Fault { inst: Some(inst), operand: None, message: message.into() }
    }

    /// A fault whose message starts by naming the operand, as in "input 2".
    #[cold]
    fn of_operand(function: &Function, inst: Inst, index: usize, what: impl fmt::Display) -> Fault {
        let message = match (function.inst(inst).defs(), index) {
            (1, 0) => alloc::format!("the result {what}"),
            (defs, _) if index < defs => alloc::format!("result {} {what}", index + 1),
            (defs, _) => alloc::format!("input {} {what}", index - defs + 1),
        };
        Fault { inst: Some(inst), operand: Some(index), message }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl core::error::Error for Fault {}

type Verdict = Result<(), Fault>;

/// Checks functions. It holds only scratch space: keep one for each thread and reuse it.
#[derive(Clone, Default)]
pub struct Verifier {
    flow: flow::Flow,
}

impl Verifier {
    /// A verifier for any target.
    pub fn new() -> Verifier {
        Verifier::default()
    }

    /// Checks a function that is still to be selected: that it is in SSA form, and that each
    /// generic instruction has the operands and types of its opcode. Banks may be missing.
    pub fn generic(&mut self, target: &Target, function: &Function) -> Result<(), Fault> {
        self.flow.check(target, function, |inst| shapes::check(target, function, inst))
    }

    /// Checks a selected function: that it is in SSA form, that nothing generic is left, and that
    /// each declared instruction has its operands, in classes that fit them.
    pub fn selected(&mut self, target: &Target, function: &Function) -> Result<(), Fault> {
        self.flow.check(target, function, |inst| selected::check(target, function, inst))
    }
}

/// Checks the operands and types of one instruction that is still to be selected, without a look
/// at the rest of its function.
pub fn check_inst(target: &Target, function: &Function, inst: Inst) -> Result<(), Fault> {
    shapes::check(target, function, inst)
}
