//! Plants one mistake at a time in a target's rules, and sees which tool finds it.

mod added;
mod edits;
mod mutant;
mod narrow;

pub use mutant::{Mistake, Mutant};

use crate::fuzz::{self, Fuzzer};
use crate::prove::{self, Cache, Solver, Verdict};
use matcher_gen::model::Model;
use mutant::Edit;
use rayon::prelude::*;

const SHARING_A_SOLVER: usize = 16;

/// Every mutant of a target.
pub fn mutants(model: &Model) -> Vec<Mutant> {
    let mut all = Vec::new();
    edits::edit_rules(model, &mut all);
    added::add_rules(model, &mut all);
    all
}

/// What the tools make of a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The rules no longer load, so that every tool stops at it.
    Refused,
    /// The rules load.
    Checked {
        /// The prover's verdict on the changed expansions.
        verdict: Verdict,
        /// The first failure that the fuzzer reports.
        failure: Option<String>,
        /// Whether the fuzzer lists the rule, or a row of it that is not proved, as unchecked.
        fuzz_lists: bool,
    },
}

/// Checks each mutant, on rayon's current pool.
pub fn check_all(
    original: &Model,
    mutants: &[Mutant],
    options: &prove::Options,
) -> Result<Vec<Fate>, prove::Error> {
    let cache = Cache::open(options.cache.as_deref())?;
    let check_some = |some: &[Mutant]| -> Result<Vec<_>, _> {
        let mut solver = Solver::start(options, &cache)?;
        some.iter().map(|mutant| mutant.check(original, &mut solver)).collect()
    };
    let fates: Result<Vec<_>, _> = mutants.par_chunks(SHARING_A_SOLVER).map(check_some).collect();
    Ok(fates?.concat())
}

impl Mutant {
    /// Proves and fuzzes only the expansions that have changed.
    fn check(&self, original: &Model, solver: &mut Solver) -> Result<Fate, prove::Error> {
        let Some(mut model) = self.apply(original) else { return Ok(Fate::Refused) };
        let planted = || model.rules.iter().position(|rule| &*rule.name == "planted");
        let Some(rule) = self.rule.or_else(planted) else { return Ok(Fate::Refused) };
        let changed = match self.edit {
            Edit::Case(index, _) => vec![index],
            Edit::Text(..) => narrow::changed(original, &model, rule),
            Edit::Added(_) => model.rules[rule].cases.clone(),
        };
        narrow::keep_what_selects(&mut model, &changed);
        let Ok(compiled) = matcher_gen::compile_with_dead_rules(&model) else {
            return Ok(Fate::Refused);
        };
        let (verdict, refuted) = prove::until_refuted(&model, &changed, solver)?;
        // Each expansion gets the share of cases that a default run gives it.
        let each = fuzz::default_cases(original.cases.len()) / original.cases.len() as u64;
        let mut fuzz = |expansions: Vec<usize>| {
            let cases = Some(each * expansions.len() as u64);
            model.rules[rule].cases = expansions;
            let options = fuzz::Options { seed: 0, cases, rules: vec![rule], brief: false };
            Fuzzer::new(&model, &compiled, options).run()
        };
        let first = refuted.filter(|_| changed.len() > 1).map(|case| fuzz(vec![case]));
        let report =
            first.filter(|first| !first.failures.is_empty()).unwrap_or_else(|| fuzz(changed));
        let failure = report.failures.first().map(|first| first.summary(&model));
        let mut fuzz_lists = !report.never_fired.is_empty() || !report.never_evaluated.is_empty();
        if failure.is_none() && !fuzz_lists && verdict != Verdict::Proved {
            let rows = [report.idle_expansions, report.unevaluated_expansions].concat();
            fuzz_lists = prove::until_refuted(&model, &rows, solver)?.0 != Verdict::Proved;
        }
        Ok(Fate::Checked { verdict, failure, fuzz_lists })
    }
}
