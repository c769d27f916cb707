//! The runtime.
#![no_std]

extern crate alloc;

pub mod expr;
