//! What the fields of operations and steps mean. The validator and `dump` know these meanings, and
//! no operation.

use super::{Feature, MemoryOf, Span};
use crate::ir::{Class, Format, Opcode, PhysReg};

/// What the members of a set, or the cases of a switch, stand for.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Subject {
    Kind,
    Access,
    Opcode,
    /// Numbers, counted from this one.
    Number(i16),
}

/// A field with its meaning: its own value first, then whatever else is needed to read it.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// A slot, a count or some other number, of which every value is valid.
    Number(i64),
    /// Something other than a number, of which every value is valid.
    Any,
    /// A choice, with the words for true and for false.
    Word(bool, &'static str, &'static str),
    /// Three slots.
    Slots([u8; 3]),
    /// The least of a range, with the greatest.
    UpTo(i32, i32),
    /// A set, with a bit for each member.
    Set(u64, Subject),
    /// A set of an instruction's flags.
    Flags(u32),
    /// The [properties of a symbol](super::Property::OF_SYMBOLS) that are true, with those that are
    /// false. Each has the bit of its number.
    Facts(u32, u32),
    /// How far to jump when no test or case holds.
    Fail(u32),
    /// The start of a run of `jumps`, with its length and the value that its first jump is for.
    Jumps(u32, u8, u8, Subject),
    /// The start of a run of `cases`, with its length.
    Cases(u32, u16, Subject),
    /// A position in `code`.
    Entry(u32),
    /// How deeply calls may nest.
    Depth(u8),
    /// The generator's number for a fragment or macro, with the slot of its subject.
    Sub(u16, u8),
    /// An entry of `features`.
    Feature(Feature),
    /// An entry of `kind_sets`.
    KindSet(u32),
    /// An entry of `ranges`.
    Range(u32),
    /// An entry of `exprs`.
    Expr(u32),
    /// An entry of `hooks`.
    Hook(u16),
    /// An entry of `templates`.
    Template(u32),
    /// An entry of `flag_changes`.
    FlagChange(u16),
    /// The start of a run of `numbers`, with its length.
    Numbers(u32, u8),
    /// The start of a run of `args`, with its length.
    Args(u32, u8),
    /// A run of `args`.
    ArgSpan(Span),
    /// The start of a run of `hook_args`, with its length.
    HookArgs(u32, u8),
    /// A run of `strings`.
    Text(Span),
    /// An opcode to match.
    Opcode(Opcode),
    /// An opcode to build.
    Built(Opcode),
    /// A physical register.
    Register(PhysReg),
    /// A register class.
    Class(Class),
    /// A target flag of symbols, or 0 for none.
    SymbolFlag(u16),
    /// The format of a constant that carries its width.
    Format(Format),
    /// The memory operands of a new instruction.
    Memory(MemoryOf),
}

/// The [`Field`] for a value, given what its declaration says after `as`.
macro_rules! field {
    ($value:ident) => { Field::Number($value.into()) };
    ($value:ident Any) => {{ let _ = $value; Field::Any }};
    ($value:ident $sort:ident $(($($with:expr),*))?) => { Field::$sort($value $($(, $with)*)?) };
}
pub(super) use field;
