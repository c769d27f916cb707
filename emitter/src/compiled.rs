//! The machine code of one function, with all that an object file or a JIT needs to place it.

use crate::encode::Fixup;
use alloc::{string::String, vec::Vec};
use matcher_runtime::ir::{GlobalId, Label};

/// What a function's code refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Referee {
    /// A global of its module.
    Global(GlobalId),
    /// A name that the module need not declare, such as `memcpy`.
    External(String),
    /// The start of its own bytes.
    Own,
}

/// A place in a function's bytes that is still to be patched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the bytes to patch start.
    pub offset: u32,
    /// How to patch them.
    pub fixup: Fixup,
    /// What they refer to.
    pub to: Referee,
    /// What to add to its address.
    pub addend: i64,
}

/// A change in how to find the caller's frame. Registers have their DWARF numbers, and the frame's
/// *base* is where the stack pointer was before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The base is this far above a register.
    Base(u16, i32),
    /// The base is this far above the same register as before.
    Depth(i32),
    /// A register is saved at this offset from the base.
    Saved(u16, i32),
    /// A register has its caller's value again.
    Restored(u16),
    /// An epilogue starts.
    Remember,
    /// All is as it was before the epilogue.
    Recall,
}

/// What a personality function reads to find a function's landing pads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExceptionTable {
    /// The table. It is aligned as an address is.
    pub bytes: Vec<u8>,
    /// The offsets in it that are to hold the addresses of types' descriptions.
    pub types: Vec<(u32, GlobalId)>,
    /// The function that reads it.
    pub personality: GlobalId,
}

/// The machine code of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiled {
    /// Its instructions, then its jump tables and constants.
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions.
    pub code_size: u32,
    /// The alignment that the bytes need.
    pub alignment: u32,
    /// What they refer to, in the order of the offsets.
    pub relocations: Vec<Relocation>,
    /// The offsets of the blocks whose addresses stand in the module's data.
    pub labels: Vec<(Label, u32)>,
    /// How to unwind it, from each offset on; `None` if it needs no entry in the unwind table.
    pub unwind: Option<Vec<(u32, Unwind)>>,
    /// Where its exceptions land, if any does.
    pub exceptions: Option<ExceptionTable>,
    /// Whether it takes, gives or passes a value that C's convention does not describe, such as an
    /// `s256` or five lanes. Code from another compiler may look for that in another place.
    pub passes_odd_values: bool,
    /// Its instructions as text, if [`Options::listing`](crate::Options::listing) asks for that.
    pub listing: String,
}
