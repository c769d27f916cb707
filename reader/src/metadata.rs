//! Metadata, as it is written. The reader does not know what the fields of a node mean.

use crate::Operand;
use alloc::{borrow::Cow, vec::Vec};

/// A node, or one of its parts.
#[derive(Clone, Debug, PartialEq)]
pub enum Metadata<'a> {
    /// `!7`, which `Reader::node` reads.
    Reference(u32),
    /// `!"text"` or `"text"`.
    String(Cow<'a, [u8]>),
    /// A value with its type.
    Value(Operand),
    /// `null`, a number, a keyword such as `DW_TAG_member`, or flags joined by `|`.
    Word(&'a str),
    /// `!{..}`.
    Tuple(Vec<Metadata<'a>>),
    /// A node such as `!DILocation(line: 1)`: its kind, and each field with its name if it has one.
    Special(&'a str, Vec<(&'a str, Metadata<'a>)>),
}

/// Metadata on an instruction or a global, such as `!dbg !7`.
#[derive(Clone, Debug, PartialEq)]
pub struct Attachment<'a> {
    /// Its kind, without the `!`.
    pub kind: &'a str,
    /// Its node.
    pub node: Metadata<'a>,
}
