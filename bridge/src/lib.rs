//! The round trip through `llc`: IR, LLVM's passes before selection, a selector of MIR text, and
//! LLVM's passes after it.
//!
//! Those first passes (the *front half*) miscompile some constructs, and MIR text drops some facts.
//! So a function makes the trip only if a target's [`Profile`] lists all that it does. Any other is
//! *handed over*: marked `failedISel`, which has the last run of `llc` redo it with SelectionDAG.
//!
//! | Step | Call |
//! |---|---|
//! | Choose the flags | [`Plan::new`] |
//! | Hand functions over, and rewrite the others | [`Plan::prepare`] |
//! | Run the front half | [`llc::run`] with [`Plan::before_selection`] |
//! | Judge what it made | [`Plan::mend`] |
//! | Select | The caller |
//! | Make the text fit to read back | [`Plan::finish`] |
//! | Make the object | [`llc::run`] with [`Plan::after_selection`] |
//!
//! The crate names no target, and knows no selector.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod llc;
mod mir;
mod plan;
mod prepare;
mod profile;
mod screen;

pub use llc::LLC;
pub use mir::{Function, Mended, functions, mark_failed};
pub use plan::Plan;
pub use prepare::{Prepared, with_named_blocks};
pub use profile::{Profile, ProfileError};

use std::ops::Range;

/// A function that is left to SelectionDAG.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handover {
    /// Its name.
    pub function: String,
    /// Why.
    pub reason: String,
    /// The bytes of the user's IR that show why, if any do.
    pub span: Option<Range<usize>>,
}
