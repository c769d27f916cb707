//! The runtime of gisel: a machine IR, the match-table interpreter and the drivers round it.
//!
//! It knows no RON, no target and no file system, and needs only `alloc`. A [`Target`] comes from
//! matcher-gen, or ready made from the `gisel` crate. A [`Selector`] turns the generic instructions
//! of an [`ir::Function`] into the target's.
//!
//! Whatever is public but hidden from these pages serves the generator and the code that it
//! writes, and may change with any release.
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

pub mod build;
pub mod combine;
pub mod edit;
#[doc(hidden)]
pub mod exec;
#[doc(hidden)]
pub mod expr;
mod hooks;
pub mod ir;
pub mod known_bits;
pub mod legalize;
#[cfg(feature = "mir")]
pub mod mir;
pub mod query;
pub mod select;
mod set;
#[doc(hidden)]
pub mod table;
mod target;
pub mod verify;

pub use combine::Combiner;
pub use exec::Context;
pub use hooks::{Hooks, Observer};
pub use select::{SelectError, Selector};
pub use set::Features;
pub use target::{Rule, Target};

/// Marks a path as seldom taken, so that the common one keeps its values in registers.
#[cold]
#[inline(always)]
fn rarely() {}
