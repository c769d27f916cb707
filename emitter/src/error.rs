//! Why there is no code.

use crate::encode::EncodeError;
use alloc::{boxed::Box, string::ToString};
use core::fmt;
use matcher_runtime::{SelectError, combine::CombineError, legalize, verify::Fault};

/// Why a function, an object or a link failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    is_unsupported: bool,
    global: Option<Box<str>>,
    message: Box<str>,
}

pub type Result<T> = core::result::Result<T, Error>;

impl Error {
    #[cold]
    fn new(is_unsupported: bool, message: &dyn fmt::Display) -> Error {
        Error(Box::new(Details {
            is_unsupported,
            global: None,
            message: message.to_string().into(),
        }))
    }

    pub(crate) fn unsupported(message: impl fmt::Display) -> Error {
        Error::new(true, &message)
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Error {
        Error::new(false, &message)
    }

    pub(crate) fn within(mut self, global: &str) -> Error {
        self.0.global.get_or_insert_with(|| global.into());
        self
    }

    /// Whether the input may be right, but needs something that the target or the emitter lacks.
    pub fn is_unsupported(&self) -> bool {
        self.0.is_unsupported
    }

    /// The name of the function or variable at fault, if there is one.
    pub fn global(&self) -> Option<&str> {
        self.0.global.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.global().map_or(Ok(()), |name| write!(out, "in `{}`: ", name.escape_debug()))?;
        out.write_str(&self.0.message)
    }
}

impl core::error::Error for Error {}

macro_rules! convert {
    ($($from:ty => $make:ident,)*) => {$(
        impl From<$from> for Error {
            fn from(error: $from) -> Error {
                Error::$make(error)
            }
        }
    )*};
}

convert! {
    Fault => invalid,
    legalize::Error => unsupported,
    CombineError => unsupported,
    SelectError => unsupported,
    EncodeError => unsupported,
}
