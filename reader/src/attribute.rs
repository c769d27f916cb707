//! Attributes of functions, parameters and calls, and calling conventions.

use crate::{Span, Type};
use alloc::borrow::Cow;
use core::{fmt, ops::Range};

/// One attribute, such as `nounwind`, `align 8` or `"target-cpu"="generic"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// Its keyword, or what stands in its quotes.
    pub name: Cow<'a, str>,
    /// Whether the name is in quotes.
    pub quoted: bool,
    /// What follows the name.
    pub value: AttributeValue<'a>,
    /// The whole of it.
    pub span: Span,
}

/// What follows an attribute's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttributeValue<'a> {
    /// Nothing.
    None,
    /// As in `align 8` or `dereferenceable(8)`.
    Number(u64),
    /// As in `byval(i32)`.
    Type(Type),
    /// The string after `=`, or what stands in the parentheses of `memory(..)` and its like.
    Text(Cow<'a, str>),
    /// `#7`, which has no name. It stands for the attributes of that group, and lists that the
    /// reader gives out never hold one.
    Group(u32),
}

impl Attribute<'_> {
    /// Whether it is this keyword.
    pub fn is(&self, keyword: &str) -> bool {
        !self.quoted && self.name == keyword
    }

    /// Its text, or else nothing.
    pub fn text(&self) -> &str {
        if let AttributeValue::Text(text) = &self.value { text } else { "" }
    }
}

/// Some attributes, which `Module::attributes` or `Body::attributes` gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AttributeList {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl AttributeList {
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention<'a> {
    pub(crate) keyword: Option<&'a str>,
    /// Where it is written. This is empty if the C convention is left unsaid.
    pub span: Span,
}

impl<'a> Convention<'a> {
    /// Its keyword, such as `ccc` or `fastcc`; or as written, if only a number is known of it.
    pub fn name(&self) -> &'a str {
        self.keyword.unwrap_or("ccc")
    }
}

impl fmt::Display for Convention<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
