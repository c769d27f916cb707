//! Builds and runs real programs through gisel and LLVM, for tests and benchmarks.
//!
//! A [`Build`] is one [`Program`] for one [`Target`] in one [`Config`]. Its steps that do not
//! depend on gisel are computed on demand and kept in the [`Cache`]. A [`Selector`] takes a build
//! through a `gisel` binary and judges the result. docs/how-to/run-tests.md is the manual.

pub mod apt;
pub mod bisect;
mod build;
mod cache;
pub mod causes;
mod config;
pub mod gcc;
pub mod llvm_tests;
pub mod own;
pub mod process;
mod program;
mod selector;
pub mod size;
mod suite;
pub mod tablegen;
mod target;
pub mod user;

pub use anyhow::Result;
pub use build::{Build, Peer};
pub use cache::{Artifact, Cache};
pub use config::Config;
pub use program::Program;
pub use selector::{Selection, Selector};
pub use suite::Suite;
pub use target::Target;
