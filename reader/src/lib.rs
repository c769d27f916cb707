//! Reads LLVM IR text, as LLVM 22 and rustc write it and as people type it.
//!
//! Reading has two stages. [`Module::read`] takes in the declarations, and only notes where each
//! function's body, each initialiser and each metadata node stands. A [`Reader`] then reads those
//! on demand, so a caller pays for what it uses, and each thread can have a reader of its own.
//!
//! ```
//! use llvm_reader::{Module, Opcode, Reader};
//!
//! let module = Module::read("define i32 @twice(i32 %x) { %y = add i32 %x, %x  ret i32 %y }")?;
//! let mut reader = Reader::new(&module);
//! let body = reader.body(module.find("twice").unwrap())?;
//! let opcodes: Vec<_> = body.insts.iter().map(|inst| inst.opcode).collect();
//! assert_eq!(opcodes, [Opcode::Add, Opcode::Ret]);
//! # Ok::<(), llvm_reader::Error>(())
//! ```
//!
//! The reader checks the grammar, that each name is defined once, and that each value is used at
//! its own type. It does not check dominance, or the rules of attributes and intrinsics.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

#[macro_use]
mod keywords;

mod attribute;
mod body;
mod declare;
mod error;
mod global;
mod layout;
mod metadata;
mod module;
mod name;
mod opcode;
mod read;
mod syntax;
mod types;
mod value;

pub use attribute::{Attribute, AttributeList, AttributeValue, Convention};
pub use body::*;
pub use error::{Error, Result, Span};
pub use global::*;
pub use layout::{DataLayout, Layout, Layouts};
pub use metadata::{Attachment, Metadata};
pub use module::*;
pub use name::{Name, without_types};
pub use opcode::*;
pub use read::Reader;
pub use types::{FloatKind, Type, TypeData, Types};
pub use value::{Constant, ConstantId, Operand, Value};

/// The most bytes in a text.
pub const MAX_BYTES: usize = 1 << 30;
/// How deep types, constants and metadata may nest.
pub const MAX_NESTING: u32 = 128;
/// The most digits in an integer.
pub const MAX_DIGITS: usize = 20_000;
