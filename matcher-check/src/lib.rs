//! Checks of gisel's rules and tables: a prover, an evaluator, a reference matcher and a fuzzer.

pub mod explain;
pub mod fuzz;
pub mod mutate;
pub mod prove;
pub mod reference;
pub mod semantics;
