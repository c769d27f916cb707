//! How the interpreter calls out: to a target's Rust hooks, and to an observer.

use crate::ir::{Function, Inst, Operand};

/// A target's hooks, by their position in its table.
///
/// The generator writes a typed trait for each target that declares hooks, and an adapter that
/// implements this one. An instruction is passed as the immediate of its id.
pub trait Hooks {
    /// Whether a rule's condition holds.
    fn predicate(&mut self, hook: u16, function: &Function, args: &[Operand]) -> bool;

    /// Matches an operand and fills `results`. It may add to the function's pools, and no more.
    fn pattern(
        &mut self,
        hook: u16,
        function: &mut Function,
        subject: Operand,
        results: &mut [Operand],
    ) -> bool;

    /// Computes an operand of an output. It may add to the function's pools, and no more.
    fn render(&mut self, hook: u16, function: &mut Function, args: &[Operand]) -> Operand;

    /// Expands or fixes up an instruction once the whole function is selected.
    fn finish(&mut self, hook: u16, function: &mut Function, inst: Inst);
}

/// Watches the interpreter. `()` watches nothing and costs nothing.
pub trait Observer {
    /// An instruction is about to be matched.
    fn root(&mut self, _function: &Function, _root: Inst) {}

    /// The operation at this position in the code is about to run.
    #[doc(hidden)]
    fn step(&mut self, _position: u32) {}

    /// A fragment or macro starts, in a frame at this slot of its caller's.
    #[doc(hidden)]
    fn call(&mut self, _frame: u8) {}

    /// The latest fragment or macro to start is over, whether or not a case applied.
    #[doc(hidden)]
    fn back(&mut self) {}

    /// A match ended at this position, for a rule or for a case of a fragment or macro that the
    /// rule may not go on to use. [`Target::rule_at`](crate::Target::rule_at) names it.
    /// `slots` holds what it has captured, and the function is still unchanged.
    fn matched(&mut self, _function: &Function, _position: u32, _slots: &[Operand]) {}
}

impl Observer for () {}
