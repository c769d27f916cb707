//! The rows that operations and steps refer to, and those that lead the drivers to them.

use super::Span;
use crate::ir::{Class, Effects, Flags, MemSource, Operand};

/// The layout of the frame of a fragment or macro.
pub mod frame {
    /// The slots of a captured instruction.
    pub const GROUP: u8 = 4;
    /// The register that a fragment matches, or the one that a macro is asked to define.
    pub const SUBJECT: u8 = 0;
    /// Which plan, if any, has yet to be built for the results to be complete.
    pub const PLAN: u8 = 1;
    /// The first result. A macro has one, and its arguments follow.
    pub const RESULTS: u8 = 2;
    /// How deeply fragments and macros may nest.
    pub const MAX_DEPTH: u8 = 15;
}

/// What the selector does with an instruction that is not dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Match it against the rules.
    Match,
    /// It is selected already.
    Keep,
    /// It is a `COPY`: try the rules, then remove or keep it.
    Copy,
    /// It is a `G_PHI`: try the rules, then make it a `PHI`.
    Phi,
    /// Replace its result with its input.
    Hint,
    /// Give it the opcode that its [`OpcodeRow`](super::OpcodeRow) names, and keep it.
    Become,
    /// Erase it.
    Erase,
    /// It only informs a debugger.
    Debug,
}

/// How the drivers treat one opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// What the selector does.
    pub action: Action,
    /// Whether some rule matches a physical register as its input.
    pub reads_physical: bool,
    /// What the instruction does.
    pub effects: Effects,
    /// Where its selection rules start in `code`; 0, which is `Fail`, if it has none.
    pub select: u32,
    /// Where the same rules start with the tests of `features` left out, as the base has them.
    pub usual: u32,
    /// The [fold](crate::Features::folded) of the features that must be as in the base for `usual` to serve.
    pub features: u64,
    /// Where its combine rules start.
    pub combine: u32,
}

impl Dispatch {
    /// Where its selection rules start, given the fold of the features that are not as in the base.
    #[inline(always)]
    pub(crate) fn entry(&self, unusual: u64) -> u32 {
        if unusual & self.features == 0 { self.usual } else { self.select }
    }
}

/// A value of a switch, and how far it jumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case(pub i32, pub u32);

/// An operation that ends a match, by its position in `code`, and the expansion that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub u32, pub u32);

/// What the template of an [`Op::Build`](super::Op::Build) has to do first, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Before {
    /// Nothing.
    Nothing,
    /// Only to build what the cases of fragments have left, which is seldom anything.
    Plans,
    /// More than that.
    Steps,
}

/// What a rule or case builds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    /// A run of `steps`.
    pub steps: Span,
    /// What a case hands to its caller: a run of `args`.
    pub results: Span,
    /// The slots in use, rounded up to whole groups.
    pub slots: u16,
}

/// An operand of a step: what a slot holds, less its register flags, with some bits added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    /// The bits to add: flags and a subregister or, to the empty slot, a whole operand.
    pub bits: Operand,
    /// The slot.
    pub slot: u8,
    /// The class that a register must be narrowed to.
    pub class: Class,
    /// What to add to a register's use count.
    pub uses: u8,
}

impl Arg {
    /// The slot that holds no bits while operands are made.
    pub const EMPTY: u8 = 255;
}

/// An argument of a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HookArg {
    /// The operand in a slot.
    Operand(u8),
    /// The instruction of a slot's group.
    Inst(u8),
}

/// How a new instruction gets its flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FlagChange {
    /// Those that it inherits.
    pub keep: Flags,
    /// Those that it has in any case.
    pub set: Flags,
}

/// The memory operands of a built instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOf {
    /// It has none.
    Nothing,
    /// Those of the root.
    Root,
    /// Those of the defs of the registers in a run of `args`, then those of the root if `true`.
    Merged(Span, bool),
    /// A new one, for a load of so many bytes that never change.
    Constant(MemSource, u16),
}
