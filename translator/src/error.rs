//! Why something is not translated.

use alloc::{boxed::Box, string::String, string::ToString};
use core::fmt::{self, Display};
use llvm_reader::Span;
use matcher_runtime::build::BuildError;

/// IR that is wrong, or that is right and beyond the translator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    span: Option<Span>,
    message: String,
    is_unsupported: bool,
}

pub type Result<T = (), E = Error> = core::result::Result<T, E>;

#[cold]
pub fn invalid<T>(message: impl Display) -> Result<T> {
    Err(Error::new(message, false))
}

/// `what` is a noun phrase.
#[cold]
pub fn unsupported<T>(what: impl Display) -> Result<T> {
    Err(Error::new(what, true))
}

pub trait Locate {
    /// Gives an error a place, unless it has a closer one.
    fn at(self, span: Span) -> Self;
}

impl<T> Locate for Result<T> {
    #[inline(always)]
    fn at(mut self, span: Span) -> Self {
        if let Err(error) = &mut self {
            error.0.span.get_or_insert(span);
        }
        self
    }
}

impl Error {
    fn new(message: impl Display, is_unsupported: bool) -> Error {
        Error(Box::new(Details { span: None, message: message.to_string(), is_unsupported }))
    }

    /// The bytes at fault.
    pub fn span(&self) -> Span {
        self.0.span.unwrap_or_default()
    }

    /// Whether another compiler may take the IR. The message then only names what the translator
    /// lacks, as in "the attribute `naked`".
    pub fn is_unsupported(&self) -> bool {
        self.0.is_unsupported
    }
}

impl From<llvm_reader::Error> for Error {
    fn from(error: llvm_reader::Error) -> Error {
        let mut own = Error::new(&error, false);
        own.0.span = Some(error.span());
        own
    }
}

impl From<BuildError> for Error {
    #[cold]
    fn from(error: BuildError) -> Error {
        match error {
            BuildError::TooManyOperands => {
                Error::new("more than 255 parameters or results, or 32,766 inputs", true)
            }
            _ => Error::new(error, false),
        }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl core::error::Error for Error {}
