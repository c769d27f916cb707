//! Proves rules with an SMT solver. `docs/reference/prover.md` says what a proof covers and what it trusts.
//!
//! A case is taken at each of its typings in turn. An `Instance` runs the pattern (`source`) and
//! the output (`target`) on symbolic values, `refine` turns the two into a `Query`, and `decide`
//! settles that: by simplification, by sampling, and only then by the solver.
//!
//! ```no_run
//! use matcher_check::prove::{Options, Verdict, verify};
//! # fn test(model: &matcher_gen::model::Model) -> Result<(), Box<dyn std::error::Error>> {
//! let rules: Vec<usize> = (0..model.rules.len()).collect();
//! let verdicts = verify(model, &rules, &Options::default(), || ())?;
//! assert!(verdicts.iter().all(|verdict| *verdict == Verdict::Proved));
//! # Ok(()) }
//! ```

mod axioms;
mod cache;
mod decide;
mod division;
mod effects;
mod escapes;
mod exhaust;
mod flags;
mod generic;
mod guard;
mod instance;
mod lemma;
mod lowering;
mod parts;
mod refine;
mod registers;
mod report;
mod sample;
mod slice;
mod smt;
mod solver;
mod source;
mod split;
mod symbols;
mod target;
#[cfg(test)]
mod tests;
mod typing;
mod undefined;
mod witness;

pub use lowering::{Lowered, Widths, verify_lowering};
pub use solver::Error;
pub(crate) use {cache::Cache, solver::Solver, symbols::keeps_symbols_out};

use crate::semantics::Semantics;
use matcher_gen::model::{Form, Model, Step};
use matcher_gen::source::Diagnostic;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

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

    fn worse(self, other: Self) -> Self {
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

/// `rules` and the cases of all the fragments and macros that they call, in the model's order.
///
/// A rule is proved from the contracts of what it calls, so it is right only if all these are.
pub fn with_callees(model: &Model, rules: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let (mut all, mut open) = (BTreeSet::new(), Vec::from_iter(rules));
    let mut called = BTreeSet::new();
    while let Some(rule) = open.pop() {
        if !all.insert(rule) {
            continue;
        }
        let mut call = |sub: usize| {
            if called.insert(sub) {
                open.extend(model.subs[sub].cases.iter().map(|&case| model.cases[case].rule));
            }
        };
        for case in model.rules[rule].cases.iter().map(|&case| &model.cases[case]) {
            for step in &case.steps {
                if let Step::Macro { sub, .. } = *step {
                    call(sub);
                }
            }
            for root in &case.variants {
                root.walk(&mut |pattern| {
                    if let Form::Fragment { sub, .. } = pattern.form {
                        call(sub);
                    }
                });
            }
        }
    }
    all.into_iter().collect()
}

/// Gives a verdict on each of `rules`, which index [`Model::rules`].
///
/// Each thread of the current rayon pool runs a solver. `progress` is called after each expansion.
pub fn verify(
    model: &Model,
    rules: &[usize],
    options: &Options,
    progress: impl Fn() + Sync,
) -> Result<Vec<Verdict>, Error> {
    let cases: Vec<usize> =
        rules.iter().flat_map(|&rule| model.rules[rule].cases.iter().copied()).collect();
    let decide = |semantics: &mut Semantics, solver: &mut Solver, case: usize| {
        decide::case(&model.cases[case], semantics, solver).inspect(|_| progress())
    };
    let mut verdicts = with_solvers(&cases, options, || Semantics::new(model), decide)?.into_iter();
    let of_rule = |&rule: &usize| {
        verdicts.by_ref().take(model.rules[rule].cases.len()).fold(Verdict::Proved, Verdict::worse)
    };
    Ok(rules.iter().map(of_rule).collect())
}

/// Does `work` for each item on all threads, each with a solver and tools of its own.
fn with_solvers<Tools, T: Send>(
    items: &[usize],
    options: &Options,
    tools: impl Fn() -> Tools + Sync,
    work: impl Fn(&mut Tools, &mut Solver, usize) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (cache, next) = (Cache::open(options.cache.as_deref())?, AtomicUsize::new(0));
    let run = |_| -> Result<Vec<_>, Error> {
        let (mut tools, mut solver) = (tools(), Solver::start(options, &cache)?);
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let claimed = claimed.take_while(|&index| index < items.len());
        claimed.map(|index| Ok((index, work(&mut tools, &mut solver, items[index])?))).collect()
    };
    let workers = rayon::current_num_threads().min(items.len());
    let results: Result<Vec<_>, _> = (0..workers).into_par_iter().map(run).collect();
    let mut results: Vec<_> = results?.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// The worst verdict on some expansions, with the first that is refuted. It stops at that one.
pub(crate) fn until_refuted(
    model: &Model,
    cases: &[usize],
    solver: &mut Solver,
) -> Result<(Verdict, Option<usize>), Error> {
    let (mut semantics, mut worst) = (Semantics::new(model), Verdict::Proved);
    for &case in cases {
        worst = worst.worse(decide::case(&model.cases[case], &mut semantics, solver)?);
        if let Verdict::Refuted(_) = worst {
            return Ok((worst, Some(case)));
        }
    }
    Ok((worst, None))
}
