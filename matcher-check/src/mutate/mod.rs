//! Plants one mistake at a time in a target's rules, and sees which tool finds it.

mod edits;

pub use edits::{Mistake, Mutant, mutants};

use crate::fuzz::{self, Fuzzer};
use crate::prove::{self, Verdict};
use matcher_gen::model::Model;
use rayon::prelude::*;

/// What the tools make of a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The rules no longer load, so that every tool stops at it.
    Refused,
    /// The rules load.
    Checked {
        /// The prover's verdict on the changed expansions.
        verdict: Verdict,
        /// Whether the fuzzer reports a failure.
        fuzz_fails: bool,
        /// Whether the fuzzer saw the changed rule apply.
        fired: bool,
    },
}

/// Checks each mutant, on rayon's current pool.
pub fn check_all(
    original: &Model,
    mutants: &[Mutant],
    options: &prove::Options,
) -> Result<Vec<Fate>, prove::Error> {
    mutants.par_iter().map(|mutant| mutant.check(original, options)).collect()
}

impl Mutant {
    /// Proves and fuzzes only what has changed, with the share of cases that a default run gives it.
    pub fn check(&self, original: &Model, options: &prove::Options) -> Result<Fate, prove::Error> {
        let Some(model) = self.apply(original) else { return Ok(Fate::Refused) };
        let Ok(compiled) = matcher_gen::compile_with_dead_rules(&model) else {
            return Ok(Fate::Refused);
        };
        let verdict = prove::verify(&model, &[self.rule], options, || ())?.remove(0);
        let each = fuzz::default_cases(original.cases.len()) / original.cases.len() as u64;
        let cases = Some(each * model.rules[self.rule].cases.len() as u64);
        let options = fuzz::Options { seed: 0, cases, rules: vec![self.rule], brief: false };
        let report = Fuzzer::new(&model, &compiled, options).run();
        let (fuzz_fails, fired) = (!report.failures.is_empty(), report.never_fired.is_empty());
        Ok(Fate::Checked { verdict, fuzz_fails, fired })
    }
}
