//! Fuzzes with whole functions of any types, which go through the legalizer.
//!
//! A function is random (`make`), or is built round an instruction that one rule takes (`aims`,
//! `graft`). The evaluator runs it as it is (`inputs`). That is compared with what the evaluator says
//! of its later forms (`stages`), or with what the host does (`native`).

mod aims;
mod compute;
mod flow;
mod follow;
mod graft;
mod inputs;
mod make;
mod native;
mod stages;

pub use native::{Host, NativeCase};

use super::dice::Dice;
use super::fuzzer::{Fuzzer, Runner};
use crate::members::{Legalizers, Setting};
use crate::semantics::Semantics;
use aims::Aims;
use make::{Maker, Program};
use matcher_gen::model::Model;
use matcher_runtime::ir::Function;
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Features, Selector, Target};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How many cases a thread takes at a time.
const BATCH: u64 = 100;

/// A function on which something goes wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProgramFailure {
    /// The number of its case.
    pub case: u64,
    /// The function. It is given an address, and works on the memory there.
    pub function: Function,
    /// The features that were on.
    pub features: Features,
    /// What goes wrong.
    pub message: String,
    /// The lowering rules that applied, if that is known.
    pub rules: BTreeSet<usize>,
}

/// What a run found. Rules are indices into [`Model::lowering_rules`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProgramReport {
    /// How many functions did what the evaluator says.
    pub evaluated: u64,
    /// The rules that applied. A native run does not say.
    pub rules_fired: BTreeSet<usize>,
    /// Those that applied in a function that was evaluated.
    pub rules_evaluated: BTreeSet<usize>,
    /// The smallest first.
    pub failures: Vec<ProgramFailure>,
}

/// A fuzzer of the legalizer and of all that follows it. It runs on rayon's current pool.
pub struct ProgramFuzzer<'a> {
    model: &'a Model,
    target: &'a Target,
    aims: Aims<'a>,
    /// Whether it has all the rules, and so makes random functions too.
    is_whole: bool,
    seed: u64,
}

/// One thread's tools. They serve case after case, so that stale state shows.
struct Bench<'a> {
    semantics: Semantics<'a>,
    legalizers: Legalizers<'a>,
    selector: Selector,
    verifier: Verifier,
    selection: Option<Runner<'a>>,
    /// The features that a function may have.
    allowed: Features,
}

impl<'a> ProgramFuzzer<'a> {
    /// One that makes functions for these of [`Model::lowering_rules`]. `target` is the model's table.
    pub fn new(model: &'a Model, target: &'a Target, rules: &[usize], seed: u64) -> Self {
        let is_whole = rules.len() == model.lowering_rules.len();
        Self { model, target, aims: Aims::new(model, target, rules), is_whole, seed }
    }

    /// Whether a lowering rule can apply on the target, where others may always come first.
    pub fn reaches(&self, rule: usize) -> bool {
        self.aims.has(rule)
    }

    /// Evaluates so many functions once they are legal, and once they are selected.
    pub fn run(&self, cases: u64, progress: impl Fn(u64) + Sync) -> ProgramReport {
        self.share(cases, None, progress, |bench, report, numbers| {
            for case in numbers {
                let dice = &mut Dice::seeded((self.seed, case));
                let Some((program, features)) = self.make(bench, case, dice) else { continue };
                let mut rules = BTreeSet::new();
                let check = || self.check(bench, (&program, features), &mut rules, dice);
                let checked = catch_unwind(AssertUnwindSafe(check));
                if checked.is_err() {
                    *bench = self.bench(None);
                }
                report.rules_fired.extend(&rules);
                match checked.unwrap_or_else(|_| Err("something panicked".into())) {
                    Ok(false) => {}
                    Ok(true) => {
                        report.evaluated += 1;
                        report.rules_evaluated.extend(rules);
                    }
                    Err(message) => report.failures.push(ProgramFailure {
                        case,
                        function: program.function,
                        features,
                        message,
                        rules,
                    }),
                }
            }
        })
    }

    /// Runs so many functions on `host`. Some are those that `selection` makes from its rules.
    pub fn run_natively(
        &'a self,
        (host, selection): (&impl Host, Option<&'a Fuzzer<'a>>),
        cases: u64,
        progress: impl Fn(u64) + Sync,
    ) -> ProgramReport {
        self.share(cases, selection, progress, |bench, report, numbers| {
            bench.allowed = host.features() | self.target.base_features();
            let (mut batch, mut wanted) = (Vec::new(), Vec::new());
            for case in numbers {
                let dice = &mut Dice::seeded((self.seed, case));
                let Some((program, features)) = self.make(bench, case, dice) else { continue };
                let mut runs = program.runs(&mut bench.semantics, dice);
                runs.retain(|run| !run.journey.invents && run.journey.effects.is_empty());
                if !runs.is_empty() {
                    let memories = runs.iter().map(|run| run.image(program.size)).collect();
                    batch.push(NativeCase {
                        function: program.function.clone(),
                        features,
                        variation: dice.word(),
                        memories,
                    });
                    wanted.push((case, program, runs));
                }
            }
            for ((found, own), (case, program, runs)) in
                host.run(&batch).into_iter().zip(batch).zip(wanted)
            {
                let fault = found.map_or_else(Some, |images| {
                    runs.iter().zip(images).find_map(|(run, image)| {
                        Some(format!(
                            "on the host, {}{}",
                            run.judge_image(&image)?,
                            program.describe(&bench.semantics, &run.start)
                        ))
                    })
                });
                let (function, features, rules) = (own.function, own.features, BTreeSet::new());
                report.evaluated += u64::from(fault.is_none());
                report.failures.extend(fault.map(|message| ProgramFailure {
                    case,
                    function,
                    features,
                    message,
                    rules,
                }));
            }
        })
    }

    fn bench(&self, selection: Option<&'a Fuzzer<'a>>) -> Bench<'a> {
        Bench {
            semantics: Semantics::with_library(self.model),
            legalizers: Legalizers::new(self.target),
            selector: Selector::new(),
            verifier: Verifier::new(),
            selection: selection.map(Fuzzer::runner),
            allowed: !Features::NONE,
        }
    }

    fn share(
        &self,
        cases: u64,
        selection: Option<&'a Fuzzer<'a>>,
        progress: impl Fn(u64) + Sync,
        work: impl Fn(&mut Bench<'a>, &mut ProgramReport, Range<u64>) + Sync,
    ) -> ProgramReport {
        let threads = rayon::current_num_threads() as u64;
        let run = |thread: u64| {
            let (mut bench, mut report) = (self.bench(selection), ProgramReport::default());
            for first in (thread * BATCH..cases).step_by((threads * BATCH) as usize) {
                work(&mut bench, &mut report, first..cases.min(first + BATCH));
                progress(BATCH.min(cases - first));
            }
            report
        };
        let mut all = ProgramReport::default();
        for report in (0..threads).into_par_iter().map(run).collect::<Vec<_>>() {
            all.evaluated += report.evaluated;
            all.rules_fired.extend(report.rules_fired);
            all.rules_evaluated.extend(report.rules_evaluated);
            all.failures.extend(report.failures);
        }
        all.failures.sort_by_cached_key(|own| (own.function.all_insts().count(), own.case));
        all
    }

    /// The function of a case and its features, unless the choices give an invalid one.
    fn make(&self, bench: &mut Bench, case: u64, dice: &mut Dice) -> Option<(Program, Features)> {
        let mut maker = Maker::new(self.target, dice);
        let has_company = self.is_whole && maker.dice.one_in(4);
        if has_company && maker.dice.one_in(2) {
            maker.crowd();
        }
        let mut is_particular = false;
        let aim = self.aims.turn(case / 3 * 2 + case % 3);
        let features = match (case % 3, aim, &mut bench.selection) {
            (2, ..) if self.is_whole => {
                maker.chain();
                self.target.base_features()
            }
            (_, _, Some(selection)) if aim.is_none() || maker.dice.one_in(2) => {
                let (function, features) = selection.function(maker.dice)?;
                maker.graft(&function, None)?;
                is_particular = function
                    .all_insts()
                    .any(|inst| graft::is_particular(self.target, &function, inst));
                features | self.target.base_features()
            }
            _ => {
                let (setting, example) =
                    aim?.draw((&mut bench.legalizers, &mut bench.verifier), maker.dice)?;
                maker.graft(&example.before, aim?.preparation())?;
                setting.features
            }
        };
        if has_company {
            maker.chain();
        }
        let (program, features) = (maker.finish(), features & bench.allowed);
        bench.verifier.generic(self.target, &program.function).ok()?;
        if is_particular {
            let legalizer = bench.legalizers.get(Setting { features, word: None });
            let tools = (legalizer, &mut bench.selector, &mut bench.verifier);
            stages::compile((self.target, features), tools, &program.function).ok()?;
        }
        Some((program, features))
    }

    fn check(
        &self,
        bench: &mut Bench,
        (program, features): (&Program, Features),
        rules: &mut BTreeSet<usize>,
        dice: &mut Dice,
    ) -> Result<bool, String> {
        let (target, legalizer) =
            (self.target, bench.legalizers.get(Setting { features, word: None }));
        legalizer.record();
        let tools = (&mut *legalizer, &mut bench.selector, &mut bench.verifier);
        let compiled = stages::compile((target, features), tools, &program.function);
        let members = legalizer.recorded().iter().map(|applied| applied.member as usize);
        rules.extend(members.map(|member| target.table().lowerings[member].rule as usize));
        stages::compare((target, &mut bench.semantics), program, &compiled?, dice)
    }
}
