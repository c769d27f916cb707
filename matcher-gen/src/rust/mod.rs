//! Writes a table as Rust.
