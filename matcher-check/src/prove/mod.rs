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
mod choices;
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
mod options;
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
mod stop;
mod symbols;
mod target;
#[cfg(test)]
mod tests;
mod tracked;
mod typing;
mod undefined;
mod verdict;
mod witness;

pub use lowering::{Lowered, Widths, verify_lowering};
pub use options::Options;
pub use verdict::{Error, Verdict};
pub(crate) use {cache::Cache, solver::Solver, symbols::keeps_symbols_out};

use crate::semantics::Semantics;
use matcher_gen::model::{Form, Model, Step};
use solver::with_solvers;
use std::collections::BTreeSet;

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
