//! Proves lowering rules. Their widths are variables, so each is proved at a number of forms.
//!
//! The legalizer itself applies a member of a rule to a function of one instruction (`choose`). That
//! function is run on symbolic values before and after (`run`), and the runs are compared (`refine`).

mod choose;
mod memory;
mod refine;
mod run;
mod trace;

use super::decide::{Search, search_briefly};
use super::options::Options;
use super::sample::samples;
use super::solver::{Effort, Solver, with_solvers};
use super::verdict::{Error, Verdict};
use crate::members::{Legalizers, Member};
use crate::semantics::{Semantics, library::without_calls};
use choose::{Chooser, Trial};
use matcher_gen::model::Model;
use matcher_gen::source::Diagnostic;
use matcher_runtime::Target;
use matcher_runtime::table::Fact;
use matcher_runtime::verify::Verifier;
use std::collections::BTreeSet;

/// A rule for integers wider than this is first proved on a machine with words of so few bits.
const WIDE: u32 = 64;
const SMALL_WORDS: [u32; 2] = [4, 8];

/// At which widths the solver is asked. Samples are tried at all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widths {
    /// Those that decide whether a rule counts as proved.
    Deciding,
    /// Others too, for as long as the questions are easy.
    All,
}

/// What became of a lowering rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lowered {
    /// It is proved if each member is proved at its narrowest types that have five bits or more,
    /// and refuted at none. There is no verdict if it suits no form on this target.
    pub verdict: Option<Verdict>,
    /// The widths of the widest operand in the forms that are proved.
    pub widths: BTreeSet<u32>,
    /// Those at which some form was only tried on sample inputs.
    pub sampled: BTreeSet<u32>,
    /// A width at which it is proved for a smaller word than the target's, and that word's.
    pub with_small_word: Option<(u32, u32)>,
}

/// Gives a verdict on each of `rules`, which index [`Model::lowering_rules`]. `target` is the
/// model's table. `progress` is called after each rule.
pub fn verify_lowering(
    (model, target): (&Model, &Target),
    rules: &[usize],
    (options, widths): (&Options, Widths),
    progress: impl Fn() + Sync,
) -> Result<Vec<Lowered>, Error> {
    let tools = || {
        let chooser = Chooser { legalizers: Legalizers::new(target), verifier: Verifier::new() };
        (Semantics::with_library(model), chooser)
    };
    with_solvers(rules, options, tools, |(semantics, chooser), solver, rule| {
        let (verdict, proved, sampled, with_small_word) = Default::default();
        let lowered = Lowered { verdict, widths: proved, sampled, with_small_word };
        let too_wide = if widths == Widths::All { u32::MAX } else { 0 };
        let mut prover = Prover { semantics, chooser, solver, lowered, too_wide };
        for member in Member::all_of(model, rule) {
            prover.member(&member)?;
        }
        progress();
        Ok(prover.lowered)
    })
}

/// The proof of one rule.
struct Prover<'p, 'a, 's> {
    semantics: &'p mut Semantics<'a>,
    chooser: &'p mut Chooser<'a>,
    solver: &'p mut Solver<'s>,
    lowered: Lowered,
    /// From this width on, a question that decides nothing is not worth asking.
    too_wide: u32,
}

impl Prover<'_, '_, '_> {
    fn member(&mut self, member: &Member) -> Result<(), Error> {
        for trials in self.chooser.groups(member, None) {
            if matches!(self.lowered.verdict, Some(Verdict::Refuted(_))) {
                break;
            }
            let verdict = match (self.group(member, &trials)?, &member.own.trusted) {
                (Verdict::Unknown(why) | Verdict::Unmodelled(why), Some(reason)) => {
                    let name =
                        &self.semantics.model().lowering_rules[member.own.row.rule as usize].name;
                    Verdict::Trusted(Diagnostic::new(
                        why.span,
                        format!("`{name}` is trusted: {reason}"),
                    ))
                }
                (verdict, _) => verdict,
            };
            let so_far = self.lowered.verdict.take().unwrap_or(Verdict::Proved);
            self.lowered.verdict = Some(so_far.worse(verdict));
        }
        Ok(())
    }

    fn about(&self, member: &Member, what: &str) -> Diagnostic {
        let (own, model) = (member.own, self.semantics.model());
        let written = &model.lowering_rules[own.row.rule as usize];
        let row = if own.label.is_empty() { String::new() } else { format!(" with {}", own.label) };
        Diagnostic::new(written.span, format!("`{}`{row} {what}", written.name))
    }

    /// The verdict of the first trial, unless another refutes the member.
    fn group(&mut self, member: &Member, trials: &[Trial]) -> Result<Verdict, Error> {
        let Some(deciding) = trials.first() else {
            let why = "is not proved: none of the numbers that were tried meets its guard";
            return Ok(Verdict::Unknown(self.about(member, why)));
        };
        let effort = if member.own.trusted.is_some() { Effort::Glance } else { Effort::Full };
        let is_wide = deciding.width > WIDE && member.reads(Fact::WordBits);
        let is_settled = is_wide && self.with_small_words(member, deciding, effort)?;
        let mut verdict = Verdict::Proved;
        for (index, trial) in trials.iter().enumerate() {
            let decides = index == 0 && !is_settled;
            let glance = (trial.width < self.too_wide).then_some(Effort::Glance);
            match self.trial(member, trial, if decides { Some(effort) } else { glance })? {
                Verdict::Proved => _ = self.lowered.widths.insert(trial.width),
                refuted @ Verdict::Refuted(_) => return Ok(refuted),
                Verdict::Vacuous(_) if !decides => {}
                doubt => {
                    self.lowered.sampled.insert(trial.width);
                    self.too_wide = self.too_wide.min(trial.width);
                    verdict = if decides { doubt } else { verdict };
                }
            }
        }
        Ok(verdict)
    }

    /// No rule need suit such a machine, so a failure there shows nothing.
    fn with_small_words(
        &mut self,
        member: &Member,
        real: &Trial,
        effort: Effort,
    ) -> Result<bool, Error> {
        for word in SMALL_WORDS {
            let groups = self.chooser.groups(member, Some(word));
            let mut deciding = groups.iter().filter_map(|trials| trials.first());
            let small = deciding.find(|own| own.sorts == real.sorts && own.width < real.width);
            if let Some(small) = small
                && self.trial(member, small, Some(effort))? == Verdict::Proved
            {
                self.lowered.with_small_word = Some((small.width, word));
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A trial is proved if all its examples are, and one of them means something.
    fn trial(
        &mut self,
        member: &Member,
        trial: &Trial,
        mut effort: Option<Effort>,
    ) -> Result<Verdict, Error> {
        let (target, mut verdict, mut has_meaning) =
            (self.chooser.legalizers.target, Verdict::Proved, false);
        for example in &trial.examples {
            let about = |prover: &Self, what: String| {
                let numbers = example.numbers.iter().map(|own| format!(", with {}", own.1));
                let place =
                    format!("at: {}{}", example.form.show(target), String::from_iter(numbers));
                prover.about(member, &what).help(place)
            };
            let after = example.after.as_ref().map_err(String::clone).and_then(|after| {
                let checked = self.chooser.verifier.generic(target, after);
                checked.map(|()| after).map_err(|fault| format!("its output is invalid: {fault}"))
            });
            let after = match after {
                Ok(after) => without_calls(target, after, after),
                Err(fault) => {
                    return Ok(Verdict::Refuted(about(self, format!("is wrong: {fault}"))));
                }
            };
            let mut query = match after
                .and_then(|own| refine::query(self.semantics, &example.before, &own))
            {
                Ok(query) => query,
                Err(why) => {
                    verdict = verdict
                        .worse(Verdict::Unmodelled(about(self, format!("is not modelled: {why}"))));
                    continue;
                }
            };
            has_meaning =
                has_meaning || samples(&query.terms.program, query.facts).next().is_some();
            let doubt = match (search_briefly(&mut query, self.solver, effort)?, &query.unmodelled)
            {
                (Search::None, _) => continue,
                (_, Some(why)) => {
                    Verdict::Unmodelled(about(self, format!("is not modelled: {why}")))
                }
                (Search::GaveUp(why), None) => {
                    Verdict::Unknown(about(self, format!("is not proved: {why}")))
                }
                (Search::Found(inputs), None) => {
                    let (fault, details) = query.report.describe(&query.terms, &inputs);
                    let fault = about(self, format!("is wrong: {fault}"));
                    return Ok(Verdict::Refuted(details.into_iter().fold(fault, Diagnostic::help)));
                }
            };
            (verdict, effort) = (verdict.worse(doubt), None);
        }
        let idle = || {
            Verdict::Vacuous(self.about(member, "was tried only where its pattern is undefined"))
        };
        Ok(if has_meaning || verdict != Verdict::Proved { verdict } else { idle() })
    }
}
