//! The rows that describe a target: its registers, instructions and rules.

use super::Span;
use crate::Features;
use crate::ir::{Bank, Class, Opcode, PhysReg, Type};

/// A feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeatureRow {
    /// The name in rules.
    pub name: Span,
    /// The name in LLVM's `target-features` and in `--features`.
    pub llvm_name: Span,
    /// The features that come with it, itself included.
    pub implies: Features,
}

/// The width of the pointers into one address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct PointerRow {
    pub space: u32,
    pub bits: u32,
}

impl PointerRow {
    /// The width of one lane of a type, given a target's pointers.
    #[inline]
    pub fn lane_bits(pointers: &[PointerRow], ty: Type) -> u32 {
        ty.scalar_bits().unwrap_or_else(|| {
            let own = pointers.iter().find(|row| Some(row.space) == ty.address_space());
            own.or(pointers.first()).map_or(64, |row| row.bits)
        })
    }
}

/// A register class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct ClassRow {
    pub name: Span,
    /// The bank, or the first of them for a class that spans several.
    pub bank: Bank,
    pub bits: u32,
    /// Whether the parts of its registers have names, so that a narrower value belongs in one.
    pub divided: bool,
}

/// What the bits above a narrow value hold in its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Upper {
    Undefined,
    Zero,
    Sign,
}

/// How values of one type live in one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct KindRow {
    pub ty: Type,
    pub bank: Bank,
    /// The class that holds them; [`Class::ANY`] when there is no bank.
    pub class: Class,
    /// What lies above the value in its register.
    pub upper: Upper,
    /// What lies above the lowest bit of a comparison's result or a condition.
    pub boolean: Upper,
    /// Whether it also stands for the bank's undeclared types of its width.
    pub stands_in: bool,
    /// Whether the legalizer keeps floats of its width here, and no integers.
    pub floats: bool,
}

/// A physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterRow {
    /// The name in MIR, without its `$`.
    pub name: Span,
    /// The smallest class that holds it, or [`Class::ANY`].
    pub class: Class,
    /// Whether it belongs to the machine, as a stack pointer does, or overlaps one that does.
    pub reserved: bool,
    /// Its bit among the registers that rules may overwrite, or 0.
    pub bit: RegisterSet,
    /// The bits of the registers that share storage with it.
    pub overlaps: RegisterSet,
    /// The bits of the registers that a write to it replaces whole.
    pub covers: RegisterSet,
}

/// Some of the physical registers that rules may overwrite: a bit for each.
pub type RegisterSet = u128;

/// A subregister index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct SubregRow {
    pub name: Span,
    pub offset: u32,
    pub bits: u32,
}

/// One of the target's own opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpcodeRow {
    /// The name in MIR.
    pub name: Span,
    /// Whether it is still to be selected.
    pub generic: bool,
    /// Whether a later pass must expand it before it can be encoded.
    pub pseudo: bool,
    /// Whether more operands may follow those described.
    pub variadic: bool,
    /// The number of explicit defs.
    pub defs: u8,
    /// The operands of a target instruction: a run of `operands`.
    pub operands: Span,
    /// The operands of a generic one: a run of `roles`.
    pub roles: Span,
    /// The hook that expands it after selection, or that fixes it up.
    pub hook: Option<u16>,
    /// The opcode that selection gives it, with all its operands as they are.
    pub becomes: Option<Opcode>,
}

/// An operand of a target instruction, explicit or implicit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandRow {
    /// The name in its declaration.
    pub name: Span,
    /// The class of a register here; [`Class::ANY`] if this is no register.
    pub class: Class,
    /// For an input, the def that must get the same register.
    pub tied_to: Option<u8>,
    /// For an implicit operand, the register and whether it is written.
    pub implicit: Option<(PhysReg, bool)>,
}

/// An intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntrinsicRow {
    /// The name in MIR, without its `@`.
    pub name: Span,
    /// Which of the `G_INTRINSIC` opcodes calls it.
    pub opcode: Opcode,
    /// The number of results.
    pub defs: u8,
    /// The results, the intrinsic itself and the arguments: a run of `roles`.
    pub roles: Span,
}

/// What a hook is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum HookKind {
    Predicate,
    Pattern,
    Renderer,
    Inserter,
    Fixup,
}

/// A hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct HookRow {
    pub name: Span,
    pub kind: HookKind,
}

/// Where a rule was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct RuleRow {
    pub name: Span,
    pub file: Span,
    pub line: u32,
}
