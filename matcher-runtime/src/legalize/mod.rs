//! Turns any well-typed generic function into one that the target's rules select.
//!
//! *Legal* means that those rules select it, so no second table can disagree with them. What is not
//! legal is rewritten by the target's lowering rules, whose outputs are legalized in turn.
//!
//! It is one forward pass. Each register of the input stands for a *value*, which need have no
//! register of its own: it may be a constant, the low bits of a wider value, or several parts. So
//! an extension or a split is mostly a look-up, and leaves nothing to clean up afterwards.
//!
//! ```
//! use matcher_runtime::{Context, Selector, Target, ir::Function, legalize::Legalizer};
//!
//! fn select(target: &Target, function: &mut Function) -> Result<(), Box<dyn std::error::Error>> {
//!     Legalizer::new(target, target.base_features()).legalize(function)?;
//!     Ok(Selector::new().select(&mut Context::new(target), function)?)
//! }
//! ```

mod access;
mod assemble;
mod build;
mod calls;
mod carry;
mod cast;
mod constants;
mod error;
mod fold;
mod form;
mod holes;
mod lanes;
mod machine;
mod once;
mod permute;
mod pieces;
mod piecewise;
mod plan;
mod rearrange;
mod recent;
mod refit;
mod rescale;
mod resize;
mod rules;
mod switch;
mod untyped;
mod values;
mod vectors;
mod walk;

pub use calls::Calls;
pub use error::{Cause, Error};
pub use form::Form;
pub use holes::Hole;
#[doc(hidden)]
pub use once::Sample;
pub(crate) use permute::permute_operands;

use crate::ir::{Block, Function, Inst};
use crate::{Features, Target};
use alloc::vec::Vec;
use plan::Planner;

/// The widest integer that can be legalized.
pub const MAX_BITS: u32 = 4096;
/// One operation on a vector of wide lanes could otherwise take all memory.
const MAX_REGS: usize = 1 << 23;
/// So could many copies of a long vector, though they need no registers.
const MAX_PARTS: usize = 1 << 25;

/// Whether lowering rules can be written for an opcode.
#[doc(hidden)]
pub fn takes_rules(opcode: crate::ir::Opcode) -> bool {
    use crate::ir::opcode::{G_ANYEXT, G_SEXT, G_TRUNC, G_ZEXT};
    matches!(opcode, G_ANYEXT | G_ZEXT | G_SEXT | G_TRUNC)
        || opcode.shared().is_some() && form::Layout::of(opcode).is_plain
}

type Result<T> = core::result::Result<T, Error>;

/// Legalizes functions for one target. It remembers what it finds out about the target, so keep
/// one and reuse it.
pub struct Legalizer<'t> {
    target: &'t Target,
    planner: Planner,
    work: Work,
}

/// One use of a lowering rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The instruction of the input that led to it.
    pub inst: Inst,
    /// How many rules were under way. It is 0 for the one that took that instruction.
    pub depth: usize,
    /// What it lowered.
    pub form: Form,
    /// The member of the rule: see [`Target::lowering_rule`].
    pub member: u32,
}

/// The room that one function needs, kept for the next.
#[derive(Default)]
struct Work {
    values: values::Values,
    rules: rules::Runs,
    flow: carry::Flow,
    walk: walk::Walk,
    scratch: cast::Scratch,
    shared: constants::Shared,
    trace: Option<Vec<Applied>>,
}

/// Builds legal code at one point of a function.
///
/// Its methods take and give *values*: registers of any type, as an author would write it. Only
/// those that [`Lowering::register`] and [`Lowering::fresh`] give may stand in an instruction.
pub struct Lowering<'a> {
    target: &'a Target,
    function: &'a mut Function,
    planner: &'a mut Planner,
    work: &'a mut Work,
    calls: Option<&'a mut dyn Calls>,
    /// New instructions go before this one, which is in `block`.
    position: Inst,
    block: Block,
    /// The debug location of new instructions.
    note: u32,
    /// Whether outputs are left as their rule wrote them, for a proof.
    is_literal: bool,
}

impl<'t> Legalizer<'t> {
    /// A legalizer for a target with these features.
    pub fn new(target: &'t Target, features: Features) -> Legalizer<'t> {
        Legalizer { target, planner: Planner::new(target, features), work: Work::default() }
    }

    /// Changes the features. It costs nothing if they are the same.
    pub fn set_features(&mut self, features: Features) {
        if features != self.planner.machine.features {
            self.planner = Planner::new(self.target, features);
        }
    }

    /// Says whether a small integer is made once for the whole function, as it is by default, or in
    /// each block that uses it. The latter suits an allocator that cannot make a constant again.
    pub fn share_constants(&mut self, is_on: bool) {
        self.work.shared.is_on = is_on;
    }

    /// Legalizes a function. Its calls stay generic, with each value as its legal registers.
    ///
    /// After an error the function is fit only to be cleared.
    pub fn legalize(&mut self, function: &mut Function) -> Result<()> {
        self.start(function, None).walk()
    }

    /// Legalizes a function, and lets a calling convention place its calls.
    pub fn legalize_with(&mut self, function: &mut Function, calls: &mut dyn Calls) -> Result<()> {
        self.start(function, Some(calls)).walk()
    }

    /// Starts to record the rules that apply.
    pub fn record(&mut self) {
        self.work.trace.get_or_insert_default();
    }

    /// The rules that applied in the last function, each before those that its output needed.
    pub fn recorded(&self) -> &[Applied] {
        self.work.trace.as_deref().unwrap_or_default()
    }

    fn start<'a>(
        &'a mut self,
        function: &'a mut Function,
        calls: Option<&'a mut dyn Calls>,
    ) -> Lowering<'a> {
        let Legalizer { target, planner, work } = self;
        work.trace.iter_mut().for_each(Vec::clear);
        work.rules.clear();
        work.scratch.clear();
        work.shared.clear();
        let (position, block) = (Inst::NONE, Block(0));
        Lowering {
            target,
            function,
            planner,
            work,
            calls,
            position,
            block,
            note: 0,
            is_literal: false,
        }
    }
}
