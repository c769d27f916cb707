//! How a proof ends.

use matcher_gen::source::Diagnostic;
use std::io;
use std::path::PathBuf;

/// What became of a rule. Each diagnostic is of the first expansion that fared worst.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every expansion refines its pattern.
    Proved,
    /// An expansion is not proved, and its author vouches for it.
    Trusted(Diagnostic),
    /// An expansion uses something that has no semantics.
    Unmodelled(Diagnostic),
    /// The solver gave up.
    Unknown(Diagnostic),
    /// An expansion can never apply.
    Vacuous(Diagnostic),
    /// An expansion is wrong for the inputs shown, as the evaluator has confirmed.
    Refuted(Diagnostic),
}

impl Verdict {
    /// Why the rule is not proved.
    pub fn diagnostic(&self) -> Option<&Diagnostic> {
        match self {
            Self::Proved => None,
            Self::Trusted(why)
            | Self::Unmodelled(why)
            | Self::Unknown(why)
            | Self::Vacuous(why)
            | Self::Refuted(why) => Some(why),
        }
    }

    pub(super) fn worse(self, other: Self) -> Self {
        let rank = |verdict: &Self| match verdict {
            Self::Proved => 0,
            Self::Trusted(_) => 1,
            Self::Unmodelled(_) => 2,
            Self::Unknown(_) => 3,
            Self::Vacuous(_) => 4,
            Self::Refuted(_) => 5,
        };
        if rank(&other) > rank(&self) { other } else { self }
    }
}

/// Why no verdicts could be reached.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The solver could not be started.
    Start(PathBuf, io::Error),
    /// The solver stopped, or said something that is no answer.
    Solver(String),
    /// The cache could not be opened.
    Cache(PathBuf, io::Error),
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Start(program, error) => write!(
                out,
                "cannot run the solver `{}`: {error}; install z3, or set GISEL_Z3 to its path",
                program.display()
            ),
            Self::Solver(reply) => write!(out, "the solver failed: {reply}"),
            Self::Cache(path, error) => {
                write!(out, "cannot open the cache {}: {error}", path.display())
            }
        }
    }
}

impl std::error::Error for Error {}
