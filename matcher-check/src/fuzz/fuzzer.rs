//! A run: seeks code for each expansion, makes the cases from it, and gathers what fails.

use super::dice::Dice;
use super::draw;
use super::report::{Failure, Fault, Report};
use super::sketch::Sketch;
use super::trial::{Rig, Tables, Verdict};
use super::vary::Varier;
use super::witness::{self, Callers, Goal, Witnesses};
use crate::plain_matcher::PlainMatcher;
use matcher_gen::Compiled;
use matcher_gen::model::Condition;
use matcher_gen::model::Model;
use matcher_runtime::{Features, ir::Function};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The default number of cases: at least so many in all, and so many for each expansion.
const DEFAULT_CASES: u64 = 200_000;
const DEFAULT_CASES_EACH: u64 = 200;
/// How many cases a thread takes at a time.
const BATCH: u64 = 256;
/// How many drawings the search gives an expansion, and then all those of a rule that has not fired.
const DRAWINGS_EACH: usize = 32;
const DRAWINGS_IF_BRIEF: usize = 4;
const DRAWINGS_FOR_HARD_RULE: usize = 2000;
/// How many sets of arguments a case is evaluated on. A witness may be the only one at some edge.
const ROUNDS: usize = 1;
const ROUNDS_FOR_WITNESS: usize = 32;
const ROUNDS_IF_BRIEF: usize = 8;

/// What to fuzz. The same options give the same report, on any number of threads.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Decides every choice.
    pub seed: u64,
    /// How many functions to make. By default 200 for each expansion, and at least 200,000.
    pub cases: Option<u64>,
    /// The rules to make functions from, as indices into [`Model::rules`]; all if empty.
    pub rules: Vec<usize>,
    /// Spend little on the search for code that satisfies guards, though fewer rules may then fire.
    pub brief: bool,
}

/// How many functions are made for so many expansions, unless the options say.
pub(crate) fn default_cases(expansions: usize) -> u64 {
    DEFAULT_CASES.max(expansions as u64 * DEFAULT_CASES_EACH)
}

/// A fuzzer for one target. It runs on rayon's current pool.
pub struct Fuzzer<'a> {
    tables: Tables<'a>,
    callers: Callers,
    witnesses: Witnesses,
    options: Options,
}

/// What one thread has seen.
struct Tally {
    /// For each expansion, how often it applied, and how often in a function that was evaluated.
    counts: Vec<[u64; 2]>,
    evaluated: u64,
    /// For each rule and kind of fault, the first case that failed.
    failed: BTreeMap<(usize, Fault), Failure>,
}

impl<'a> Fuzzer<'a> {
    /// Prepares a run: searches for code on which each expansion applies.
    pub fn new(model: &'a Model, compiled: &'a Compiled, options: Options) -> Self {
        let mut fuzzer = Self {
            tables: Tables::new(model, compiled),
            callers: Callers::new(model),
            witnesses: Witnesses::default(),
            options,
        };
        let rules = fuzzer.rules().into_iter().map(|rule| &model.rules[rule]);
        let cases: Vec<_> = rules.flat_map(|rule| rule.cases.iter().copied()).collect();
        let brief = fuzzer.options.brief;
        let mut goals =
            fuzzer.seek(&cases, |_| if brief { DRAWINGS_IF_BRIEF } else { DRAWINGS_EACH });
        let mut witnessed = vec![false; model.rules.len()];
        for goal in goals.values().filter(|goal| goal.selectable) {
            witnessed[model.cases[goal.wanted.case].rule] = true;
        }
        let hard =
            cases.iter().copied().filter(|&case| !brief && !witnessed[model.cases[case].rule]);
        let share =
            |case: usize| DRAWINGS_FOR_HARD_RULE / model.rules[model.cases[case].rule].cases.len();
        goals.extend(fuzzer.seek(&hard.collect::<Vec<_>>(), share));
        fuzzer.witnesses = Witnesses::new(goals.into_values().collect());
        fuzzer
    }

    fn rules(&self) -> Vec<usize> {
        match self.options.rules.is_empty() {
            true => (0..self.tables.matcher.model.rules.len()).collect(),
            false => self.options.rules.clone(),
        }
    }

    /// Does `work` for each of `0..count` on all threads, each with a rig and a state of its own.
    fn share<T: Send>(
        &self,
        count: usize,
        start: impl Fn() -> T + Sync,
        work: impl Fn(&mut Rig, &mut T, usize) + Sync,
    ) -> Vec<T> {
        use rayon::prelude::*;
        let next = AtomicUsize::new(0);
        let tasks = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let threads = (0..rayon::current_num_threads().min(count)).into_par_iter();
        let run = |_| {
            let (mut rig, mut state) = (Rig::new(&self.tables), start());
            tasks()
                .take_while(|&task| task < count)
                .for_each(|task| work(&mut rig, &mut state, task));
            state
        };
        threads.map(run).collect()
    }

    fn seek(
        &self,
        cases: &[usize],
        drawings: impl Fn(usize) -> usize + Sync,
    ) -> BTreeMap<usize, Goal> {
        let found = self.share(cases.len(), Vec::new, |rig, goals, index| {
            let case = cases[index];
            goals.push(witness::seek(
                rig,
                &self.callers,
                case,
                (drawings(case), !self.options.brief),
                self.options.seed,
            ))
        });
        found.into_iter().flatten().map(|goal| (goal.wanted.case, goal)).collect()
    }

    /// How many functions a run makes.
    pub fn cases(&self) -> u64 {
        match self.witnesses.goals.len() {
            0 => 0,
            goals => self.options.cases.unwrap_or(default_cases(goals)),
        }
    }

    /// Makes and checks all the functions.
    pub fn run(&self) -> Report {
        self.run_with_progress(|_| {})
    }

    /// As [`Fuzzer::run`], telling `progress` of each further number of cases done.
    pub fn run_with_progress(&self, progress: impl Fn(u64) + Sync) -> Report {
        let (model, cases) = (self.tables.matcher.model, self.cases());
        let start = || Tally {
            counts: vec![[0; 2]; model.cases.len()],
            evaluated: 0,
            failed: <_>::default(),
        };
        let tallies = self.share(cases.div_ceil(BATCH) as usize, start, |rig, tally, batch| {
            let first = batch as u64 * BATCH;
            (first..cases.min(first + BATCH)).for_each(|number| self.run_case(rig, tally, number));
            progress(BATCH.min(cases - first));
        });
        let mut total = start();
        for tally in tallies {
            total.evaluated += tally.evaluated;
            for (sum, [fired, evaluated]) in total.counts.iter_mut().zip(tally.counts) {
                *sum = [sum[0] + fired, sum[1] + evaluated];
            }
            for (key, failure) in tally.failed {
                if total.failed.get(&key).is_none_or(|first| failure.case < first.case) {
                    total.failed.insert(key, failure);
                }
            }
        }
        let failed: Vec<_> = total.failed.into_values().collect();
        let shrunk = self.share(failed.len(), Vec::new, |rig, failures, index| {
            let (sketch, seed, _) = self.numbered_case(rig, failed[index].case);
            failures.extend(sketch.map(|sketch| rig.shrink(sketch, seed, failed[index].clone())));
        });
        let failures = shrunk.into_iter().flatten().collect();
        Report::new(model, &self.rules(), cases, total.evaluated, &total.counts, failures)
    }

    fn run_case(&self, rig: &mut Rig, tally: &mut Tally, number: u64) {
        let (Some(sketch), seed, rounds) = self.numbered_case(rig, number) else { return };
        let verdict = rig.try_out(&sketch, seed, rounds);
        let evaluated = u64::from(verdict == Verdict::Passed { evaluated: true });
        tally.evaluated += evaluated;
        // What applies only for want of a better case has not fired.
        for &case in rig.fired.iter().filter(|_| sketch.set_aside.is_empty()) {
            let count = &mut tally.counts[case];
            *count = [count[0] + 1, count[1] + evaluated];
        }
        if let Verdict::Failed(fault, message) = verdict {
            let rule = self.tables.matcher.model.cases[self.goal_of(number).wanted.case].rule;
            tally
                .failed
                .entry((rule, fault))
                .or_insert_with(|| rig.failure(&sketch, fault, message, number));
        }
    }

    fn goal_of(&self, number: u64) -> &Goal {
        &self.witnesses.goals[(number % self.witnesses.goals.len() as u64) as usize]
    }

    /// The function of a case, the seed of its arguments, and how many sets of them it gets.
    fn numbered_case(&self, rig: &mut Rig, number: u64) -> (Option<Sketch>, u64, usize) {
        let dice = &mut Dice::seeded((self.options.seed, number));
        let goal = self.goal_of(number);
        // The first cases of a goal are its witnesses as they are, so that even a short run has them.
        let mut found = goal.witnesses.iter().chain(&goal.hidden);
        if let Some(witness) = found.nth((number / self.witnesses.goals.len() as u64) as usize) {
            let rounds = if self.options.brief { ROUNDS_IF_BRIEF } else { ROUNDS_FOR_WITNESS };
            return (Some(witness.clone()), dice.word(), rounds);
        }
        let mut sketch = self.make(goal, dice);
        if let Some(sketch) = sketch.as_mut().filter(|_| !self.options.brief && dice.one_in(3)) {
            sketch.set_aside = rig.rivals(sketch, &goal.wanted).unwrap_or_default();
        }
        (sketch, dice.word(), ROUNDS)
    }

    /// Tools for checking one function at a time.
    #[doc(hidden)]
    pub fn runner(&'a self) -> Runner<'a> {
        Runner { fuzzer: self, rig: Rig::new(&self.tables) }
    }

    fn make(&self, goal: &Goal, dice: &mut Dice) -> Option<Sketch> {
        let PlainMatcher { model, target, .. } = self.tables.matcher;
        let drawn = (goal.witnesses.is_empty() || dice.one_in(3)).then(|| {
            let path = self.callers.path(model, goal.wanted.case, dice)?;
            draw::draw(model, &path, &goal.hints, dice)
        });
        let mut sketch = drawn.flatten().or_else(|| dice.choose(goal.witnesses.iter()).cloned())?;
        if dice.one_in(8) {
            sketch.features = draw::features(model, &Condition::ALWAYS, dice);
        }
        let mut varier = Varier { model, sketch: &mut sketch, hints: &goal.hints, dice };
        for _ in 0..varier.dice.of([0, 0, 0, 0, 1, 1, 1, 2]) {
            varier.near_miss();
        }
        for _ in 0..varier.dice.of([0, 0, 0, 1, 1, 1, 2, 3]) {
            varier.surround(target, &self.witnesses);
        }
        if varier.dice.one_in(10) {
            varier.add_debug_values();
        }
        Some(sketch)
    }
}

/// Makes functions by given dice, which lets a coverage-guided fuzzer steer.
#[doc(hidden)]
pub struct Runner<'a> {
    fuzzer: &'a Fuzzer<'a>,
    rig: Rig<'a>,
}

impl Runner<'_> {
    fn sketch(&self, dice: &mut Dice) -> Option<Sketch> {
        self.fuzzer.make(dice.choose(self.fuzzer.witnesses.goals.iter())?, dice)
    }

    /// Makes and checks a function.
    pub fn check(&mut self, dice: &mut Dice) -> Option<Failure> {
        let sketch = self.sketch(dice)?;
        let (rig, seed) = (&mut self.rig, dice.word());
        let Verdict::Failed(fault, message) = rig.try_out(&sketch, seed, ROUNDS) else {
            return None;
        };
        let failure = rig.failure(&sketch, fault, message, 0);
        Some(rig.shrink(sketch, seed, failure))
    }

    /// Makes a function and the features for it, unless the choices give an invalid one.
    pub fn function(&mut self, dice: &mut Dice) -> Option<(Function, Features)> {
        let sketch = self.sketch(dice)?;
        let valid = self.rig.try_out(&sketch, 0, 0) != Verdict::Invalid;
        valid.then(|| (self.rig.source.clone(), sketch.features))
    }
}
