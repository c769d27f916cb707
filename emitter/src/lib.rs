//! Turns selected functions into machine code. It knows no target, and needs only `alloc`.
#![no_std]
#![deny(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

#[doc(hidden)]
pub mod allocate;
pub mod encode;
