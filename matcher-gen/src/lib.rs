//! Compiles RON rules into match tables.

pub mod dump;
pub mod expr;
pub mod lint;
pub mod model;
pub mod rust;
pub mod semantics;
pub mod source;
