//! Places in the text, and what is wrong at one.

use alloc::{boxed::Box, string::String};
use core::{fmt, ops::Range};

/// Some bytes of the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The offset of the first.
    pub start: u32,
    /// The offset after the last.
    pub end: u32,
}

impl Span {
    /// Its offsets, for slicing the text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Why a text cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Span, String)>);

/// The result of reading.
pub type Result<T = ()> = core::result::Result<T, Error>;

impl Error {
    #[cold]
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Error {
        Error(Box::new((span, message.into())))
    }

    /// The bytes at fault. They start and end between characters.
    pub fn span(&self) -> Span {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl core::error::Error for Error {}
