//! Fuzzes the legalizer: a function of odd types must do the same once it is legal, and once selected.

mod follow;
mod make;

use super::dice::Dice;
use crate::semantics::{Bits, Datum, Semantics, State};
use follow::{BASE, Halt, SIZE, follow};
use matcher_gen::model::Model;
use matcher_runtime::ir::Function;
use matcher_runtime::legalize::Legalizer;
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, Selector, Target};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How many cases share one set of tools, so that stale state shows.
const BATCH: u64 = 100;

/// What fuzzing the legalizer found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoweringReport {
    /// How many functions were evaluated alike before and after.
    pub evaluated: u64,
    /// The rules that applied in those, as indices into [`Model::lowering_rules`].
    pub rules_evaluated: BTreeSet<usize>,
    /// The functions that fail, the smallest first, each with what is wrong.
    pub failures: Vec<(Function, String)>,
}

/// Checks so many functions, on rayon's current pool. `target` is the model's table.
pub fn fuzz_lowering(model: &Model, target: &Target, seed: u64, cases: u64) -> LoweringReport {
    let run = |batch: u64| {
        let (mut bench, mut report) = (Bench::new(model, target), LoweringReport::default());
        for number in batch * BATCH..cases.min((batch + 1) * BATCH) {
            let (dice, mut function) = (&mut Dice::seeded((seed, number)), Function::new());
            let inputs = make::make(target, &mut function, dice);
            let state = bench.initial(&inputs, dice);
            let checked = catch_unwind(AssertUnwindSafe(|| bench.check(&function, state, dice)));
            match checked.unwrap_or_else(|_| Err("something panicked".into())) {
                Ok(None) => {}
                Ok(Some(rules)) => {
                    report.evaluated += 1;
                    report.rules_evaluated.extend(rules);
                }
                Err(fault) => {
                    report.failures.push((function, fault));
                    bench = Bench::new(model, target);
                }
            }
        }
        report
    };
    let mut all = LoweringReport::default();
    for report in (0..cases.div_ceil(BATCH)).into_par_iter().map(run).collect::<Vec<_>>() {
        all.evaluated += report.evaluated;
        all.rules_evaluated.extend(report.rules_evaluated);
        all.failures.extend(report.failures);
    }
    all.failures.sort_by_key(|failure| failure.0.all_insts().count());
    all
}

struct Bench<'a> {
    target: &'a Target,
    semantics: Semantics<'a>,
    legalizer: Legalizer<'a>,
    selector: Selector,
    verifier: Verifier,
}

impl<'a> Bench<'a> {
    fn new(model: &'a Model, target: &'a Target) -> Self {
        let (semantics, legalizer) =
            (Semantics::new(model), Legalizer::new(target, target.base_features()));
        Self { target, semantics, legalizer, selector: Selector::new(), verifier: Verifier::new() }
    }

    /// Memory with telling values where the function loads.
    fn initial(&self, inputs: &[make::Input], dice: &mut Dice) -> State {
        let (mut state, mut hints) = (State::new(dice.word()), Vec::new());
        for &(at, ty) in inputs {
            let bits = self.target.lane_bits(ty);
            for lane in 0..ty.lanes() {
                let value = Bits::from_words(bits, || match ty.element().is_float() {
                    true => dice.float(bits),
                    false => dice.number(bits, &hints) as u128,
                });
                hints.push(value.word() as i128);
                state.store(BASE + at + u64::from(lane * bits / 8), bits, &Datum::of(value, bits));
            }
        }
        state
    }

    /// The rules that applied, if the function could be evaluated.
    fn check(
        &mut self,
        source: &Function,
        initial: State,
        dice: &mut Dice,
    ) -> Result<Option<Vec<usize>>, String> {
        let (target, mut function) = (self.target, source.clone());
        if self.verifier.generic(target, source).is_err() {
            return Ok(None);
        }
        self.legalizer.record();
        self.legalizer
            .legalize(&mut function)
            .map_err(|fault| format!("it is not legalized: {fault}"))?;
        let members = self.legalizer.recorded().iter().map(|applied| applied.member as usize);
        let rules = members.map(|member| target.table().lowerings[member].rule as usize).collect();
        let verified = self.verifier.generic(target, &function);
        verified.map_err(|fault| format!("once legal, it is invalid: {fault}"))?;
        let legal = function.clone();
        let context = &mut Context::new(target).with_features(target.base_features());
        self.selector
            .select(context, &mut function)
            .map_err(|fault| format!("it is not selected: {fault}"))?;

        let mut wanted = initial.clone();
        let Ok(readable) = follow(&mut self.semantics, source, &mut wanted) else {
            return Ok(None);
        };
        for (stage, function) in [("legal", &legal), ("selected", &function)] {
            let mut state = initial.clone();
            state.junk_chooses = true;
            state.junk = Some(fastrand::Rng::with_seed(dice.word()));
            let fault = match follow(&mut self.semantics, function, &mut state) {
                Err(Halt::Unknown) => return Ok(None),
                Err(Halt::Undefined) => Some("its behaviour is undefined".into()),
                Ok(read) => difference((&wanted, &readable), (&state, &read)),
            };
            fault.map_or(Ok(()), |fault| Err(format!("once {stage}, {fault}")))?;
        }
        Ok(Some(rules))
    }
}

/// A state at the return, and the addresses that were read.
type End<'a> = (&'a State, &'a BTreeSet<u64>);

fn difference((wanted, readable): End, (found, read): End) -> Option<String> {
    let stray = read.range(BASE - SIZE..BASE + SIZE).find(|at| !readable.contains(at));
    let stray =
        stray.map(|&at| format!("it reads byte {}, which it should not", at as i64 - BASE as i64));
    let written: BTreeSet<_> = wanted.memory.keys().chain(found.memory.keys()).copied().collect();
    let mut written = written.range(BASE - SIZE..BASE + SIZE);
    stray.or_else(|| {
        written.find_map(|&at| {
            let (old, new, place) =
                (wanted.load(at, 8), found.load(at, 8), at as i64 - BASE as i64);
            let is_right = wanted.memory.contains_key(&at) && new.refines(&old, 8);
            (!is_right).then(|| {
                format!(
                    "byte {place} is written as {}, and should be {}",
                    new.show(1, 8),
                    old.show(1, 8)
                )
            })
        })
    })
}
