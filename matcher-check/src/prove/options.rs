//! The settings of a run of the prover.

use std::path::PathBuf;

/// How to prove.
#[derive(Clone, Debug)]
pub struct Options {
    /// The z3 program: by default `$GISEL_Z3`, or else `z3` on the path.
    pub solver: PathBuf,
    /// A file that remembers the solver's answers from run to run.
    pub cache: Option<PathBuf>,
    /// The work allowed for one question, in millions of z3's resource units. Unlike a time limit,
    /// it gives the same verdicts on a slow or busy machine.
    pub effort: u32,
}

impl Options {
    /// The default for [`Options::effort`].
    pub const EFFORT: u32 = 100;
}

impl Default for Options {
    fn default() -> Self {
        let solver = std::env::var_os("GISEL_Z3").unwrap_or_else(|| "z3".into()).into();
        Self { solver, cache: None, effort: Self::EFFORT }
    }
}
