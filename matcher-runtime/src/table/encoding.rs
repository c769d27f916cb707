//! The rows of encodings. The runtime only holds them: the emitter's encoder walks them.
//!
//! An encoding is a path through [`Piece`]s that writes bytes and tests operands. Nearly all that
//! either needs is a constant and a few runs of the operands' bits, each moved into place. Such a
//! run is a [`BitField`], and a piece joins its fields with exclusive or.

use super::Span;

/// Where the values that fields read are kept.
pub mod slot {
    /// The most operands that an encoded instruction can have. They take the first slots.
    pub const OPERANDS: u8 = 16;
    /// What each operand is: its bit, counted from one of the three positions below.
    pub const SORTS: u8 = 16;
    /// In `SORTS`: the operand is a symbol or a label.
    pub const IS_REFERENCE: u8 = 0;
    /// In `SORTS`: it is `$noreg`.
    pub const IS_NONE: u8 = 16;
    /// In `SORTS`: it is a number.
    pub const IS_NUMBER: u8 = 32;
    /// A bit for each of the table's `encoding_features`.
    pub const FEATURES: u8 = 17;
    /// How many forms of a branch have turned out too short.
    pub const ATTEMPT: u8 = 18;
    /// The first slot for computed values.
    pub const COMPUTED: u8 = 19;
    /// The number of slots.
    pub const COUNT: usize = 32;

    /// In a fixup: the address that is referred to.
    pub const TO: u8 = 0;
    /// In a fixup: its own address.
    pub const HERE: u8 = 1;
    /// In a fixup: the first less the second.
    pub const DISTANCE: u8 = 2;
}

/// A slot's value, rotated left and then masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct BitField {
    pub slot: u8,
    pub rotate: u8,
    pub mask: u64,
}

/// One step of an encoding. It goes on at an earlier piece, or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Piece {
    /// Writes the low `len` bytes of `bits` and `fields`, the lowest first.
    Bytes { bits: u64, fields: Span, len: u8, next: u32 },
    /// Goes to `next` if `bits` and `fields` make a number from `least` to `span` above it.
    Test { bits: u64, fields: Span, least: u64, span: u64, next: u32, otherwise: u32 },
    /// If the operand is a reference, puts a fixup here. A run of `flag_fixups` says which.
    Refer { operand: u8, fixups: Span, next: u32 },
    /// Puts the value of an expression in a slot.
    Compute { expr: u32, slot: u8, next: u32 },
}

impl Piece {
    /// The end of a path that has written the instruction.
    pub const DONE: u32 = u32::MAX;
    /// The end of a path on which the operands do not fit.
    pub const REFUSE: u32 = u32::MAX - 1;
}

/// How one of the target's instructions is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodingRow {
    /// Its first piece, or [`Piece::REFUSE`] if it has no encoding.
    pub entry: u32,
    /// A run of `encoded_operands`.
    pub operands: Span,
    /// How many times it can grow to reach a label.
    pub growths: u8,
}

/// What may stand in the place of an encoded operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EncodedOperand {
    /// The least number.
    pub least: i64,
    /// The greatest number.
    pub most: i64,
    /// A bit for each allowed remainder of a number, modulo 64.
    pub remainders: u64,
    /// The run of `register_numbers` for its class.
    pub numbers: Span,
    /// The register that the run starts with.
    pub first_register: u16,
    /// Whether `$noreg` may.
    pub noreg: bool,
    /// Whether a symbol or a label may.
    pub refers: bool,
}

/// In `register_numbers`: the register is not in the class.
pub const NO_NUMBER: u16 = u16::MAX;

/// Which of the things that belong to a symbol a fixup refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    /// Its address.
    Address,
    /// Its address, or that of a stub that jumps there.
    Call,
    /// A word that holds its address.
    Got,
    /// Its distance from the thread pointer.
    ThreadOffset,
    /// A word that holds that distance.
    ThreadOffsetInGot,
    /// The words from which the loader finds a thread's variable.
    ThreadIndex,
}

/// A way to put an address into code or data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixupRow {
    /// The name in the rules.
    pub name: Span,
    /// The first piece of the bits that it sets.
    pub entry: u32,
    /// The number of bytes that it patches.
    pub bytes: u8,
    /// What it refers to.
    pub of: Referent,
    /// Whether its bits follow from the distance alone.
    pub relative: bool,
    /// Whether the distance counts from the end of the instruction. The addend makes up for that.
    pub from_end: bool,
    /// The least and the greatest distance.
    pub reach: (i64, i64),
    /// The number of its ELF relocation, or 0 if it has none.
    pub elf: u32,
    /// A second relocation, with its offset from the first. Its symbol is the place of the first.
    pub pair: Option<(u8, u32)>,
}
