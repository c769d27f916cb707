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
use crate::members::{Example, Legalizers, Member};
use crate::semantics::{Semantics, library::without_calls};
use choose::{Chooser, Group, Trial};
use matcher_gen::model::Model;
use matcher_gen::source::Diagnostic;
use matcher_runtime::Target;
use matcher_runtime::table::Fact;
use matcher_runtime::verify::Verifier;
use run::Unfinished;
use std::collections::BTreeSet;

/// A rule for integers wider than this is first proved on a machine with words of so few bits.
const WIDE: u32 = 64;
const SMALL_WORDS: [u32; 2] = [4, 8];

/// How much is tried of a lowering rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widths {
    /// The solver is asked at the widths that decide a verdict. A few others are sampled.
    Deciding,
    /// It is asked at those too while the questions are easy. More widths and constants are sampled.
    All,
}

/// What became of a lowering rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lowered {
    /// It is proved if each member is proved at its narrowest types that have five bits or more,
    /// and neither refuted nor unmodelled at any. There is no verdict if it suits no form on this target.
    pub verdict: Option<Verdict>,
    /// The widths of the widest operand in the forms that are proved.
    pub widths: BTreeSet<u32>,
    /// Those at which some form was only tried on sample inputs.
    pub sampled: BTreeSet<u32>,
    /// Those at which a loop has too many turns even for that.
    pub unchecked: BTreeSet<u32>,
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
        let (verdict, proved, sampled, unchecked, with_small_word) = Default::default();
        let lowered = Lowered { verdict, widths: proved, sampled, unchecked, with_small_word };
        let too_wide = if widths == Widths::All { u32::MAX } else { 0 };
        let mut prover = Prover { semantics, chooser, solver, lowered, widths, too_wide };
        for member in Member::all_of(model, rule) {
            prover.member(&member)?;
        }
        progress();
        Ok(prover.lowered)
    })
}

/// How far the samples of an example got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    None,
    /// Its loop has too many turns to run.
    TooLong,
    /// Its pattern is defined on one of them.
    Defined,
}

/// The proof of one rule.
struct Prover<'p, 'a, 's> {
    semantics: &'p mut Semantics<'a>,
    chooser: &'p mut Chooser<'a>,
    solver: &'p mut Solver<'s>,
    lowered: Lowered,
    widths: Widths,
    /// From this width on, a question that decides nothing is not worth asking.
    too_wide: u32,
}

impl Prover<'_, '_, '_> {
    fn member(&mut self, member: &Member) -> Result<(), Error> {
        for group in self.chooser.groups(member, None) {
            if matches!(self.lowered.verdict, Some(Verdict::Refuted(_))) {
                break;
            }
            let verdict = match (self.group(member, &group)?, &member.own.trusted) {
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

    /// The verdict of the first trial, unless another refutes the member or has no meaning.
    fn group(&mut self, member: &Member, group: &Group) -> Result<Verdict, Error> {
        let Some(deciding) = group.trials.first() else {
            let why = "is not proved: none of the numbers that were tried meets its guard";
            return Ok(Verdict::Unknown(self.about(member, why)));
        };
        let effort = if member.own.trusted.is_some() { Effort::Glance } else { Effort::Full };
        let is_wide = deciding.width > WIDE && member.reads(Fact::WordBits);
        let is_settled = is_wide && self.with_small_words(member, deciding, effort)?;
        let mut verdict = Verdict::Proved;
        for (index, trial) in group.trials.iter().enumerate() {
            let decides = index == 0 && !is_settled;
            let glance = (trial.width < self.too_wide).then_some(Effort::Glance);
            match self.trial(member, trial, if decides { Some(effort) } else { glance })? {
                Verdict::Proved => _ = self.lowered.widths.insert(trial.width),
                refuted @ Verdict::Refuted(_) => return Ok(refuted),
                Verdict::Vacuous(_) if !decides => {}
                doubt => {
                    self.lowered.sampled.insert(trial.width);
                    self.too_wide = self.too_wide.min(trial.width);
                    if decides || matches!(doubt, Verdict::Unmodelled(_)) {
                        verdict = verdict.worse(doubt);
                    }
                }
            }
        }
        if self.widths == Widths::All {
            for example in self.chooser.extras(member, group) {
                match self.example(member, &example, None)?.0 {
                    refuted @ Verdict::Refuted(_) => return Ok(refuted),
                    gap @ Verdict::Unmodelled(_) => verdict = verdict.worse(gap),
                    _ => {}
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
            let mut deciding = groups.iter().filter_map(|group| group.trials.first());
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
        let (mut verdict, mut has_meaning) = (Verdict::Proved, false);
        for example in &trial.examples {
            let (own, reach) = self.example(member, example, effort)?;
            has_meaning |= reach == Reach::Defined;
            self.lowered.unchecked.extend((reach == Reach::TooLong).then_some(trial.width));
            effort = effort.filter(|_| own == Verdict::Proved || reach == Reach::TooLong);
            verdict = match (verdict, own) {
                (_, refuted @ Verdict::Refuted(_)) => return Ok(refuted),
                // This counts at any width, so a hard question must not hide it.
                (gap @ Verdict::Unmodelled(_), _) | (_, gap @ Verdict::Unmodelled(_)) => gap,
                (verdict, own) => verdict.worse(own),
            };
        }
        let idle = || {
            Verdict::Vacuous(self.about(member, "was tried only where its pattern is undefined"))
        };
        Ok(if has_meaning || verdict != Verdict::Proved { verdict } else { idle() })
    }

    /// With no effort, the solver is not asked.
    fn example(
        &mut self,
        member: &Member,
        example: &Example,
        effort: Option<Effort>,
    ) -> Result<(Verdict, Reach), Error> {
        let target = self.chooser.legalizers.target;
        let about = |prover: &Self, what: &str, why: &str| {
            let numbers = example.numbers.iter().map(|own| format!(", with {}", own.1));
            let place = format!("at: {}{}", example.form.show(target), String::from_iter(numbers));
            prover.about(member, &format!("is {what}: {why}")).help(place)
        };
        let after = example.after.as_ref().map_err(String::clone).and_then(|after| {
            let checked = self.chooser.verifier.generic(target, after);
            checked.map(|()| after).map_err(|fault| format!("its output is invalid: {fault}"))
        });
        let after = match after {
            Ok(after) => without_calls(target, after, after),
            Err(fault) => return Ok((Verdict::Refuted(about(self, "wrong", &fault)), Reach::None)),
        };
        let query = after
            .map_err(Unfinished::from)
            .and_then(|own| refine::query(self.semantics, &example.before, &own));
        let mut query = match query {
            Ok(query) => query,
            Err(Unfinished::TooManyTurns) => {
                let fault = about(self, "not proved", "its loop has too many turns");
                return Ok((Verdict::Unknown(fault), Reach::TooLong));
            }
            Err(Unfinished::Unmodelled(why)) => {
                return Ok((Verdict::Unmodelled(about(self, "not modelled", &why.0)), Reach::None));
            }
        };
        let has_meaning = samples(&query.terms.program, query.facts).next().is_some();
        let verdict = match (search_briefly(&mut query, self.solver, effort)?, &query.unmodelled) {
            (Search::None, _) => Verdict::Proved,
            (Search::GaveUp(why), _) => Verdict::Unknown(about(self, "not proved", why)),
            (Search::Found(_), Some(why)) => Verdict::Unmodelled(about(self, "not modelled", why)),
            (Search::Found(inputs), None) => {
                let (fault, details) = query.report.describe(&query.terms, &inputs);
                let fault = about(self, "wrong", &fault);
                Verdict::Refuted(details.into_iter().fold(fault, Diagnostic::help))
            }
        };
        Ok((verdict, if has_meaning { Reach::Defined } else { Reach::None }))
    }
}
