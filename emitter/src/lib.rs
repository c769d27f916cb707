//! Turns generic functions into machine code, for an object file or for the running program.
//!
//! A [`Compiler`] legalizes, combines and selects a function, allocates its registers, lays out its
//! frame and encodes it. The feature `elf` adds object files, and `jit` adds a JIT for Linux. It
//! knows no target, and without `jit` it needs only `alloc`.
#![no_std]
#![deny(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(feature = "jit")]
extern crate std;

#[doc(hidden)]
pub mod allocate;
mod calls;
mod compile;
mod compiled;
#[cfg(feature = "elf")]
pub mod elf;
pub mod encode;
mod error;
mod frame;
mod hoist;
#[cfg(all(feature = "jit", target_os = "linux"))]
mod jit;
#[cfg(any(feature = "elf", feature = "jit"))]
mod linking;
mod listing;
mod machine;
mod prepare;
mod program;
#[cfg(any(feature = "elf", feature = "jit"))]
mod unwind;
mod write;

pub use allocate::Allocator;
pub use compile::{Compiler, Options, Times};
pub use compiled::{Compiled, ExceptionTable, Referee, Relocation, Unwind};
pub use error::Error;
#[cfg(all(feature = "jit", target_os = "linux"))]
pub use jit::Jit;
