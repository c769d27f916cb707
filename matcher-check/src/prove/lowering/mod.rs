//! Proves lowering rules. Their widths are variables, so each is proved at a number of forms.
//!
//! The legalizer itself applies a member of a rule to a function of one instruction. That function
//! is run on symbolic values before and after (`run`), and the two runs are compared (`refine`).

mod library;
mod memory;
mod refine;
mod run;

use super::decide::{Search, search_briefly};
use super::{Cache, Error, Options, Solver, Verdict};
use crate::semantics::Semantics;
use matcher_gen::model::Model;
use matcher_gen::source::Diagnostic;
use matcher_runtime::ir::Function;
use matcher_runtime::legalize::{Form, Legalizer, Sample};
use matcher_runtime::table::Fact;
use matcher_runtime::{Features, Target};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// The widths of the integers in the forms that are tried.
const WIDTHS: [u32; 9] = [1, 5, 8, 16, 24, 32, 64, 128, 256];
/// The values that are tried for an input that must be a constant.
const NUMBERS: [i128; 18] = [0, 1, -1, 2, 3, 4, 7, 8, 10, -5, 13, 16, 31, 64, 70, 127, 140, 641];
/// The most typings of one member, and the most constants in one form.
const MAX_TYPINGS: usize = 5;
const MAX_NUMBERS: usize = 4;
/// There are many questions, so each gets this fraction of the effort.
const EFFORT_SHARE: u32 = 50;

/// What became of a lowering rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lowered {
    /// It is proved if each member that applies is proved at some form, and refuted at none.
    pub verdict: Verdict,
    /// Whether it suits any of the forms that are tried. If not, it is vacuous.
    pub is_tried: bool,
    /// The widths of the first type in the forms that are proved.
    pub widths: BTreeSet<u32>,
    /// Those in the forms that were only tried on sample inputs.
    pub sampled: BTreeSet<u32>,
}

/// Gives a verdict on each of `rules`, which index [`Model::lowering_rules`]. `target` is the
/// model's table. `progress` is called after each rule.
pub fn verify_lowering(
    model: &Model,
    target: &Target,
    rules: &[usize],
    options: &Options,
    progress: impl Fn() + Sync,
) -> Result<Vec<Lowered>, Error> {
    let cache = Cache::open(options.cache.as_deref())?;
    let options = Options { effort: options.effort.div_ceil(EFFORT_SHARE), ..options.clone() };
    let prove_some = |some: &[usize]| -> Result<Vec<_>, Error> {
        let mut prover = Prover {
            model,
            target,
            semantics: Semantics::new(model),
            solver: Solver::start(&options, &cache)?,
        };
        some.iter().map(|&rule| prover.rule(rule).inspect(|_| progress())).collect()
    };
    Ok(rules.par_chunks(8).map(prove_some).collect::<Result<Vec<_>, _>>()?.concat())
}

struct Prover<'a> {
    model: &'a Model,
    target: &'a Target,
    semantics: Semantics<'a>,
    solver: Solver<'a>,
}

/// A function of one instruction, and what a member makes of it.
struct Trial {
    form: Form,
    shown: String,
    before: Function,
    after: Result<Function, String>,
}

impl Prover<'_> {
    fn rule(&mut self, rule: usize) -> Result<Lowered, Error> {
        let mut lowered = Lowered {
            verdict: Verdict::Proved,
            is_tried: false,
            widths: BTreeSet::new(),
            sampled: BTreeSet::new(),
        };
        let (model, mut applies) = (self.model, false);
        let written = &model.lowering_rules[rule];
        for (member, own) in (0..).zip(&model.lowerings) {
            if own.row.rule as usize != rule {
                continue;
            }
            let trials = self.trials(member, &mut lowered.is_tried);
            applies |= !trials.is_empty();
            let verdict = match (self.member(member, &trials, &mut lowered)?, &own.trusted) {
                (Verdict::Unknown(_) | Verdict::Unmodelled(_), Some(reason)) => {
                    let text = format!("`{}` is trusted: {reason}", written.name);
                    Verdict::Trusted(Diagnostic::new(written.span, text))
                }
                (verdict, _) => verdict,
            };
            lowered.verdict = lowered.verdict.worse(verdict);
        }
        if !applies {
            let text = format!("`{}` applies to none of the forms that are tried", written.name);
            lowered.verdict = Verdict::Vacuous(Diagnostic::new(written.span, text));
        }
        Ok(lowered)
    }

    fn member(
        &mut self,
        member: u32,
        trials: &[Trial],
        rule: &mut Lowered,
    ) -> Result<Verdict, Error> {
        let own = &self.model.lowerings[member as usize];
        let written = &self.model.lowering_rules[own.row.rule as usize];
        let row = if own.label.is_empty() { String::new() } else { format!(" with {}", own.label) };
        let about = |trial: &Trial, what: &str| {
            Diagnostic::new(written.span, format!("`{}`{row} {what}", written.name))
                .help(format!("at: {}", trial.shown))
        };
        // Wider forms are no easier, and a rule that is not proved gains nothing by more questions.
        let (mut asks, mut is_proved) = (rule.verdict == Verdict::Proved, false);
        let mut doubt = Verdict::Proved;
        for trial in trials {
            let query = match &trial.after {
                Ok(after) => refine::query(&mut self.semantics, &trial.before, after),
                Err(fault) => {
                    return Ok(Verdict::Refuted(about(trial, &format!("is wrong: {fault}"))));
                }
            };
            let mut query = match query {
                Ok(query) => query,
                Err(why) => {
                    doubt = Verdict::Unmodelled(about(trial, &format!("is not modelled: {why}")));
                    continue;
                }
            };
            let width = self.model.bits(trial.form.types[0]);
            match (search_briefly(&mut query, &mut self.solver, asks)?, &query.unmodelled) {
                (Search::None, _) => {
                    is_proved = true;
                    rule.widths.insert(width);
                }
                (_, Some(why)) => {
                    doubt = Verdict::Unmodelled(about(trial, &format!("is not modelled: {why}")))
                }
                (Search::Found(inputs), None) => {
                    let (fault, details) = query.report.describe(&query.terms, &inputs);
                    let fault = about(trial, &format!("is wrong: {fault}"));
                    return Ok(Verdict::Refuted(details.into_iter().fold(fault, Diagnostic::help)));
                }
                (Search::GaveUp(why), None) => {
                    asks = false;
                    rule.sampled.insert(width);
                    if doubt == Verdict::Proved {
                        doubt = Verdict::Unknown(about(trial, &format!("is not proved: {why}")));
                    }
                }
            }
        }
        Ok(if is_proved { Verdict::Proved } else { doubt })
    }

    /// The trials of a member, the narrowest first, with the features that are on by default if it
    /// applies with those.
    fn trials(&self, member: u32, suits: &mut bool) -> Vec<Trial> {
        let settings = [self.target.base_features(), !Features::NONE, Features::NONE];
        // A pattern may name one variable for its first two inputs.
        let ways =
            [None, Some((0, 1))].into_iter().flat_map(|same| settings.map(|own| (own, same)));
        let mut each = ways.map(|way| self.trials_with(member, way, suits));
        each.find(|trials| !trials.is_empty()).unwrap_or_default()
    }

    fn trials_with(
        &self,
        member: u32,
        (features, same): (Features, Option<(usize, usize)>),
        suits: &mut bool,
    ) -> Vec<Trial> {
        let (row, model) = (self.model.lowerings[member as usize].row, self.model);
        let mut legalizer = Legalizer::new(self.target, features);
        let mut forms = legalizer.forms(row.opcode, &WIDTHS);
        forms.retain(|&form| legalizer.suits(member, form));
        *suits |= !forms.is_empty();
        forms.sort_by_key(|form| {
            (form.types.map(|ty| model.bits(ty)).iter().sum::<u32>(), form.types)
        });
        let typings: Vec<_> = forms.chunk_by(|one, other| one.types == other.types).collect();

        let mut constants = BTreeSet::new();
        for bit in (0..32).filter(|bit| row.facts >> bit & 1 != 0) {
            if let Fact::IsNumber(at) | Fact::IsUnsigned(at) = Fact::from_id(Fact::FIRST_TEST + bit)
            {
                constants.insert(usize::from(at));
            }
        }
        let numbers = if constants.is_empty() { &NUMBERS[..1] } else { &NUMBERS[..] };
        let mut trials_of = |form: Form| {
            let trials = numbers.iter().filter_map(|&number| {
                let numbers: Vec<_> = constants.iter().map(|&at| (at, number)).collect();
                let sample = Sample { form, numbers: &numbers, same, align: None };
                let (mut before, mut after) = (Function::new(), Function::new());
                let after = match legalizer.apply_once(member, sample, &mut after) {
                    Ok(applied) => Ok(applied.then_some(after)?),
                    Err(fault) => Err(fault.to_string()),
                };
                sample.build(self.target, &mut before)?;
                let with =
                    if numbers.is_empty() { String::new() } else { format!(", with {number}") };
                Some(Trial { form, shown: form.show(self.target) + &with, before, after })
            });
            spread(trials.collect(), MAX_NUMBERS)
        };
        // A narrow type may have no room for the constants that the member wants.
        let typings = spread(typings, 4 * MAX_TYPINGS).into_iter();
        let typings = typings.map(|forms| forms.iter().flat_map(|&form| trials_of(form)).collect());
        let typings = typings.filter(|trials: &Vec<Trial>| !trials.is_empty());
        spread(typings.collect(), MAX_TYPINGS).into_iter().flatten().collect()
    }
}

/// At most `count` items at even distances, among them the first and the last.
fn spread<T>(items: Vec<T>, count: usize) -> Vec<T> {
    let last = items.len().saturating_sub(1);
    let is_kept = |at: usize| (0..count).any(|step| step * last / (count - 1) == at);
    items.into_iter().enumerate().filter(|(at, _)| is_kept(*at)).map(|(_, item)| item).collect()
}
