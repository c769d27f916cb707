//! Checks of gisel's rules and tables: [`prove::verify`] proves rules, and [`fuzz::Fuzzer`] tests a table.
//!
//! Whatever is public but hidden from these pages serves the command, and may change with any release.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod explain;
pub mod fuzz;
mod members;
#[doc(hidden)]
pub mod mutate;
#[doc(hidden)]
pub mod plain_matcher;
pub mod prove;
#[doc(hidden)]
pub mod semantics;
