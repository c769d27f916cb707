//! Compiles RON rules into match tables.

pub mod expr;
pub mod source;
