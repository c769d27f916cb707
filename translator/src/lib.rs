//! Translates LLVM IR into generic functions, for any target.
//!
//! A [`Unit`] holds a module's declarations and data, and threads share it. Each has a
//! [`Translator`], which makes one function at a time, ready for the legalizer.
//!
//! ```
//! use llvm_translator::{Error, Translator, Unit};
//! use matcher_runtime::{Target, ir::Function, query};
//!
//! fn show(target: &Target, text: &str) -> Result<(), Error> {
//!     let source = llvm_reader::Module::read(text)?;
//!     let unit = Unit::new(target, &source)?;
//!     let (mut translator, mut function) = (Translator::new(&unit), Function::new());
//!     for &id in unit.functions() {
//!         translator.translate(id, &mut function)?;
//!         println!("{}:\n{}", unit.module[id].name, query::show(target, &function));
//!     }
//!     Ok(())
//! }
//! ```
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

mod attributes;
mod body;
mod error;
mod intrinsic;
mod shapes;
mod unit;

pub use body::Translator;
pub use error::Error;
pub use unit::Unit;
