//! Programs that go through gisel and LLVM and are then run. The tests that need LLVM are ignored
//! by default; scripts/test installs it and runs them.

mod compile;
mod corpus;
mod judging;
mod kernels;
mod languages;
mod preparation;

const GISEL: &str = env!("CARGO_BIN_EXE_gisel");
