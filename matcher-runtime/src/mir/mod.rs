//! Reads and writes LLVM's MIR text.
//!
//! A [`File`] finds the documents and reads the declarations of the embedded module. A [`Reader`] then takes one
//! document at a time, and writes it back with only the parts that changed replaced. Threads share
//! the file and keep a reader each. [`parse`] and [`print()`] serve a single function.
//!
//! ```
//! # use matcher_runtime::{Context, Selector, Target, ir::Function, mir, verify::Verifier};
//! fn select(target: &Target, text: &str) -> Result<String, Box<dyn core::error::Error>> {
//!     let file = mir::File::parse(text)?;
//!     let mut reader = mir::Reader::new(&file, target, mir::Overrides::default());
//!     let (mut function, mut selector) = (Function::new(), Selector::new());
//!     let mut out = file.prelude();
//!     for &document in file.documents() {
//!         let features = reader.open(document)?.features;
//!         reader.read(&mut function)?;
//!         Verifier::new().generic(target, &function)?;
//!         selector.select(&mut Context::new(target).with_features(features), &mut function)?;
//!         reader.write(&function, &mut out);
//!     }
//!     Ok(out)
//! }
//! ```

mod accept;
mod comments;
mod cursor;
mod file;
mod float;
mod header;
mod module;
mod names;
mod read;
mod signature;
mod sites;
mod spelling;
mod write;
mod yaml;

pub use accept::Acceptor;
pub use file::{Document, File, MAX_FILE_BYTES};
pub use header::Header;
pub use llvm_reader::Overrides;
pub use module::Module;
pub use read::Reader;
pub use write::{print, print_body, print_file, print_inst};

use crate::Target;
use crate::ir::Function;
use alloc::boxed::Box;
use core::{fmt, ops::Range};

/// A fault in MIR text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The bytes at fault.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: Box<str>,
    /// The text may be sound MIR: it names an opcode or class that the target does not declare, or
    /// something of LLVM's that the target does not accept.
    pub undeclared: bool,
}

impl Error {
    #[cold]
    fn new(span: Range<usize>, message: impl Into<Box<str>>) -> Box<Error> {
        Box::new(Error { span, message: message.into(), undeclared: false })
    }
}

impl From<Box<Error>> for Error {
    fn from(boxed: Box<Error>) -> Error {
        *boxed
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl core::error::Error for Error {}

/// Boxing the error lets most results travel in registers.
type Parsed<T = ()> = Result<T, Box<Error>>;

/// Reads the first function of a file, or a bare body that starts with a block such as `bb.0:`.
pub fn parse(target: &Target, text: &str) -> Result<Function, Error> {
    let mut function = Function::new();
    if text.trim_start().starts_with("bb.") {
        let file = File::without_documents(text)?;
        Reader::new(&file, target, Overrides::default()).read_bare(&mut function)?;
        return Ok(function);
    }
    let file = File::parse(text)?;
    let first = file.documents().first().ok_or_else(File::no_function)?;
    let mut reader = Reader::new(&file, target, Overrides::default());
    reader.open(*first)?;
    reader.read(&mut function)?;
    Ok(function)
}
