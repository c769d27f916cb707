//! The names of globals, locals and types.

use alloc::{borrow::Cow, vec::Vec};
use core::fmt::{self, Write};

/// What follows `@` or `%`. It displays as IR spells it, without that mark.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    /// An unnamed value's number.
    Number(u32),
    /// Any bytes, with quotes and escapes undone.
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// Its bytes, unless it is a number.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Name::Number(_) => None,
            Name::Text(bytes) => Some(bytes),
        }
    }

    /// Whether it can be written without quotes.
    pub fn is_plain(&self) -> bool {
        self.bytes().is_none_or(|bytes| {
            bytes.first().is_some_and(|first| !first.is_ascii_digit())
                && bytes.iter().all(|&byte| is_name_byte(byte))
        })
    }
}

impl<'a> From<&'a str> for Name<'a> {
    fn from(text: &'a str) -> Self {
        Name::Text(text.as_bytes().into())
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bytes = match self {
            Name::Number(number) => return write!(f, "{number}"),
            Name::Text(bytes) => bytes,
        };
        let quote = if self.is_plain() { "" } else { "\"" };
        f.write_str(quote)?;
        for &byte in bytes.iter() {
            match byte {
                b'"' | b'\\' | ..b' ' | 0x7f.. => write!(f, "\\{byte:02X}")?,
                _ => f.write_char(byte.into())?,
            }
        }
        f.write_str(quote)
    }
}

/// An intrinsic's name without the types that end it: `llvm.memcpy` for `llvm.memcpy.p0.p0.i64`.
pub fn without_types(mut name: &str) -> &str {
    const STEMS: [&str; 7] = ["i", "f", "p", "v", "nxv", "bf", "ppcf"];
    let is_type = |part: &str| {
        let stem = part.find(|letter: char| letter.is_ascii_digit()).map(|end| &part[..end]);
        stem.is_some_and(|stem| STEMS.contains(&stem)) || part.starts_with("sl_")
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name
}

pub(crate) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_')
}

/// The bytes that a string's inside stands for. A backslash that starts no escape is itself.
pub(crate) fn unescape(text: &str) -> Cow<'_, [u8]> {
    let mut rest = text.as_bytes();
    if !rest.contains(&b'\\') {
        return rest.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((first, 1), |(high, low)| (high << 4 | low, 3))
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes.into()
}
