//! Fuzzes a table and its rules with functions made from the rules themselves.
//!
//! For each function it checks that the table chooses as the plain matcher
//! does, that the result is valid, and that it computes what the function did.
//!
//! ```
//! use matcher_check::fuzz::{Fuzzer, Options};
//!
//! let model = matcher_gen::load_str(r#"[
//!     Target(tiny, {pointer: 32}), Bank(b), Class(gpr, b, 32), Values(b, [s32], gpr),
//!     Inst(SUB, {d: gpr}, {x: gpr, y: gpr}, {sem: "x - y"}),
//!     Rule(sub, G_SUB(a, b), SUB(b, a)),
//! ]"#).unwrap();
//! let compiled = matcher_gen::compile(&model).unwrap();
//! let options = Options { cases: Some(100), ..Options::default() };
//! let report = Fuzzer::new(&model, &compiled, options).run();
//! assert_eq!(report.failures.len(), 1);
//! ```

mod agree;
mod arguments;
mod dice;
mod draw;
mod edges;
mod events;
mod execute;
mod fuzzer;
mod hidden;
mod legal;
mod programs;
mod report;
mod shrink;
mod sketch;
mod surround;
mod trial;
mod values;
mod vary;
mod witness;

pub use fuzzer::{Fuzzer, Options};
pub use programs::{Host, NativeCase, ProgramFailure, ProgramFuzzer, ProgramReport};
pub use report::{Failure, Fault, Report};
#[doc(hidden)]
pub use {dice::Dice, fuzzer::Runner};
pub(crate) use {fuzzer::default_cases, witness::Callers};
