//! Reaches a verdict on one case, trying the cheap ways first.

use super::axioms::script_for;
use super::cache::Answer;
use super::choices::{Choices, Convention};
use super::lemma::{Lemma, conjectures};
use super::refine::{Query, query};
use super::sample::{Assignment, evaluate, is_free, samples};
use super::slice::sliced;
use super::smt::{Theory, is_nonlinear};
use super::solver::{Effort, Solver};
use super::stop::Stop;
use super::verdict::{Error, Verdict};
use super::{division, exhaust, split};
use crate::semantics::Semantics;
use crate::semantics::terms::Terms;
use matcher_gen::expr::{Id, Primitive};
use matcher_gen::model::Case;
use matcher_gen::source::Diagnostic;
use rustc_hash::FxHashMap;

/// The most combinations of types, banks and sizes in one order of a case's operands.
const MAX_TYPINGS: usize = 20_000;

/// The search for inputs on which an instance goes wrong.
pub enum Search {
    None,
    Found(Assignment),
    GaveUp(&'static str),
}

const OUT_OF_EFFORT: &str = "the solver ran out of effort";

pub fn case(case: &Case, semantics: &mut Semantics, solver: &mut Solver) -> Result<Verdict, Error> {
    Ok(match (attempt(case, semantics, solver)?, &case.trusted) {
        (Verdict::Unmodelled(why) | Verdict::Unknown(why), Some(reason)) => {
            let name = &semantics.model().rules[case.rule].name;
            Verdict::Trusted(Diagnostic::new(why.span, format!("`{name}` is trusted: {reason}")))
        }
        (verdict, _) => verdict,
    })
}

fn attempt(case: &Case, semantics: &mut Semantics, solver: &mut Solver) -> Result<Verdict, Error> {
    let rule = &semantics.model().rules[case.rule];
    let row = if case.label.is_empty() { String::new() } else { format!(" with {}", case.label) };
    let about = |span, what: &str| Diagnostic::new(span, format!("`{}`{row} {what}", rule.name));
    let unmodelled =
        |why: &str| Verdict::Unmodelled(about(rule.span, &format!("is not modelled: {why}")));
    if case.decline.is_some() {
        return Ok(Verdict::Proved);
    }
    let (mut verdict, mut applies) = (Verdict::Proved, Answer::Unsat);
    for variant in 0..case.variants.len().max(1) {
        let mut choices = Choices::default();
        for typing in 1.. {
            match query(case, variant, semantics, &mut choices, None) {
                _ if typing > MAX_TYPINGS => {
                    let why = about(
                        rule.span,
                        &format!("has more than {MAX_TYPINGS} combinations of types"),
                    );
                    return Ok(Verdict::Unknown(why.help("name the types in its pattern")));
                }
                Err(Stop::Impossible) => {}
                Err(Stop::Unmodelled(why)) => verdict = verdict.worse(unmodelled(&why.0)),
                Ok(mut query) => {
                    if let Some(why) = &query.unmodelled {
                        verdict = verdict.worse(unmodelled(why));
                    }
                    match search(&mut query, solver)? {
                        Search::None => {}
                        Search::Found(inputs) => {
                            let (fault, mut details) = query.report.describe(&query.terms, &inputs);
                            let rebuild = |supposed| {
                                choices.rewind();
                                super::refine::query(
                                    case,
                                    variant,
                                    semantics,
                                    &mut choices,
                                    Some(supposed),
                                )
                                .ok()
                            };
                            details.extend(blame(&query.conventions, rebuild, solver)?);
                            let fault = about(case.output_span, &format!("is wrong: {fault}"));
                            return Ok(Verdict::Refuted(
                                details.into_iter().fold(fault, Diagnostic::help),
                            ));
                        }
                        Search::GaveUp(why) => {
                            let why = about(rule.span, &format!("is not proved: {why}"));
                            verdict = verdict.worse(Verdict::Unknown(
                                query.report.typing().into_iter().fold(why, Diagnostic::help),
                            ));
                        }
                    }
                    if applies != Answer::Sat {
                        let answer = satisfiable(&mut query.terms, query.facts, solver)?;
                        applies = if answer == Answer::Unsat { applies } else { answer };
                    }
                }
            }
            if !choices.advance() {
                break;
            }
        }
    }
    Ok(match applies {
        Answer::Unsat if verdict == Verdict::Proved => {
            let span = case.guards.first().map_or(rule.span, |guard| guard.span);
            Verdict::Vacuous(about(
                span,
                "can never apply: no operands meet its pattern and guards",
            ))
        }
        Answer::Unknown => {
            verdict.worse(Verdict::Unknown(about(rule.span, "is not known ever to apply")))
        }
        _ => verdict,
    })
}

/// Names a convention of a refuted instance, if the instance would be right under another.
fn blame(
    conventions: &[Convention],
    mut rebuild: impl FnMut(Convention) -> Option<Query>,
    solver: &mut Solver,
) -> Result<Option<String>, Error> {
    for &declared in conventions {
        for supposed in declared.alternatives() {
            let Some(mut query) = rebuild(supposed) else { continue };
            if let Search::None = search(&mut query, solver)? {
                let ty = declared.ty;
                return Ok(Some(format!(
                    "the convention of `{ty}` is `{declared}`; this would be right with `{supposed}`"
                )));
            }
        }
    }
    Ok(None)
}

fn satisfiable(terms: &mut Terms, root: Id, solver: &mut Solver) -> Result<Answer, Error> {
    if terms.as_constant(root) == Some(0) {
        return Ok(Answer::Unsat);
    } else if samples(&terms.program, root).next().is_some() {
        return Ok(Answer::Sat);
    }
    solver.check(&script_for(terms, root, Theory::Exact))
}

fn search(query: &mut Query, solver: &mut Solver) -> Result<Search, Error> {
    let mut outcome = Search::None;
    for violation in query.violations.clone() {
        query.violation = violation;
        match search_lane(query, solver)? {
            Search::None => {}
            found @ Search::Found(_) => return Ok(found),
            // The other lanes are likely to be as hard, and the verdict is no better for them.
            Search::GaveUp(OUT_OF_EFFORT) => return Ok(Search::GaveUp(OUT_OF_EFFORT)),
            gave_up => outcome = gave_up,
        }
    }
    Ok(outcome)
}

/// A search that splits nothing up but lanes. With no effort, it only tries samples.
pub fn search_briefly(
    query: &mut Query,
    solver: &mut Solver,
    mut effort: Option<Effort>,
) -> Result<Search, Error> {
    let mut outcome = Search::None;
    for violation in query.violations.clone() {
        query.violation = violation;
        match search_lane_briefly(query, solver, effort)? {
            Search::None => {}
            found @ Search::Found(_) => return Ok(found),
            gave_up => (outcome, effort) = (gave_up, None),
        }
    }
    Ok(outcome)
}

fn search_lane_briefly(
    query: &mut Query,
    solver: &mut Solver,
    effort: Option<Effort>,
) -> Result<Search, Error> {
    let root = query.violation;
    if let Some(settled) = at_sight(query, solver)? {
        return Ok(settled);
    }
    let bits = exhaust::bits(&query.terms, root).unwrap_or(u32::MAX);
    if bits <= exhaust::FEW_BITS {
        let found = exhaust::solution(&mut query.terms, root);
        return judge(query, found, solver);
    }
    let Some(effort) = effort else { return Ok(Search::GaveUp(OUT_OF_EFFORT)) };
    if is_proved_by_lemma(query, solver)? {
        return Ok(Search::None);
    } else if has_abstraction(query) {
        let outcome = solve(query, root, Theory::Abstract, effort, solver)?;
        if !matches!(outcome, Search::GaveUp(_)) {
            return Ok(outcome);
        } else if bits <= exhaust::MOST_BITS {
            let script = script_for(&mut query.terms, root, Theory::Exact);
            let found = solver.instead(&script, || exhaust::solution(&mut query.terms, root));
            return judge(query, found, solver);
        }
    }
    solve(query, root, Theory::Exact, effort, solver)
}

/// What folding and samples settle.
fn at_sight(query: &mut Query, solver: &mut Solver) -> Result<Option<Search>, Error> {
    if query.terms.as_constant(query.violation) == Some(0) {
        return Ok(Some(Search::None));
    }
    let suspects: Vec<_> = samples(&query.terms.program, query.violation).take(4).collect();
    for inputs in suspects.into_iter().chain(division::suspects(query)) {
        if is_confirmed(query, &inputs, solver)? {
            return Ok(Some(Search::Found(inputs)));
        }
    }
    Ok(None)
}

fn is_proved_by_lemma(query: &mut Query, solver: &mut Solver) -> Result<bool, Error> {
    'proofs: for questions in division::proofs(query) {
        for question in questions {
            let script = script_for(&mut query.terms, question, Theory::Abstract);
            if solver.check(&script)? != Answer::Unsat {
                continue 'proofs;
            }
        }
        return Ok(true);
    }
    Ok(false)
}

fn search_lane(query: &mut Query, solver: &mut Solver) -> Result<Search, Error> {
    if let Some(settled) = at_sight(query, solver)? {
        return Ok(settled);
    } else if is_proved_by_lemma(query, solver)? {
        return Ok(Search::None);
    }
    let mut root = query.violation;
    for Lemma { term, simple, mut claim } in conjectures(query) {
        if let Search::None = search(&mut claim, solver)? {
            root = query.terms.substitute(root, [(term, simple)].into_iter().collect());
        }
    }
    if root != query.violation {
        query.violation = query.terms.and(query.facts, root);
    }
    if query.terms.as_constant(root) == Some(0) { Ok(Search::None) } else { ask(query, solver) }
}

/// Whether [`Theory::Abstract`] leaves anything out of the question.
fn has_abstraction(query: &Query) -> bool {
    let is_float = |id: &Id| {
        query
            .terms
            .program
            .call_of(*id)
            .is_some_and(|call| matches!(call.primitive, Primitive::Float(_)))
    };
    let order = query.terms.program.needed([query.violation]);
    order.iter().any(|id| is_float(id) || is_nonlinear(&query.terms, *id))
}

fn ask(query: &mut Query, solver: &mut Solver) -> Result<Search, Error> {
    let root = query.violation;
    if has_abstraction(query)
        && let settled @ (Search::None | Search::Found(_)) =
            solve(query, root, Theory::Abstract, Effort::Full, solver)?
    {
        return Ok(settled);
    }
    let mut parts = split::by_factor(query, solver)?;
    if parts.is_none() {
        let by_bit = Some(sliced(&mut query.terms, root)).filter(|&by_bit| by_bit != root);
        for question in by_bit.into_iter().chain([root]) {
            if let settled @ (Search::None | Search::Found(_)) =
                solve(query, question, Theory::Exact, Effort::Brief, solver)?
            {
                return Ok(settled);
            }
        }
        parts = split::by_amount(query);
    }
    for part in parts.unwrap_or_else(|| vec![root]) {
        match solve(query, part, Theory::Exact, Effort::Full, solver)? {
            Search::None => {}
            other => return Ok(other),
        }
    }
    Ok(Search::None)
}

fn solve(
    query: &mut Query,
    root: Id,
    theory: Theory,
    effort: Effort,
    solver: &mut Solver,
) -> Result<Search, Error> {
    match solver.solve(&script_for(&mut query.terms, root, theory), effort)? {
        (Answer::Unknown, _) => Ok(Search::GaveUp(OUT_OF_EFFORT)),
        (answer, inputs) => judge(query, (answer == Answer::Sat).then_some(inputs), solver),
    }
}

/// What it means that a violation has this solution, or none at all.
fn judge(
    query: &mut Query,
    solution: Option<Assignment>,
    solver: &mut Solver,
) -> Result<Search, Error> {
    Ok(match solution {
        None => Search::None,
        Some(inputs) if is_confirmed(query, &inputs, solver)? => Search::Found(inputs),
        Some(_) => Search::GaveUp("it depends on which bits the pattern leaves undefined"),
    })
}

/// Whether the evaluator finds the rule wrong on `inputs`, whatever the pattern's undefined bits are.
fn is_confirmed(
    query: &mut Query,
    inputs: &Assignment,
    solver: &mut Solver,
) -> Result<bool, Error> {
    let terms = &mut query.terms;
    let order = terms.program.needed([query.violation, query.wrong]);
    let values = evaluate(&terms.program, &order, inputs);
    if values[query.violation.index()].is_zero() {
        return Ok(false);
    }
    let mut fixed = FxHashMap::default();
    for id in order.into_iter().filter(|id| !query.choices.contains(id)) {
        let is_opaque = terms
            .program
            .call_of(id)
            .is_some_and(|call| matches!(call.primitive, Primitive::Opaque(_)));
        if is_opaque || is_free(&terms.program, id) {
            let width = terms.width(id);
            fixed.insert(id, terms.literal(&values[id.index()], width));
        }
    }
    let wrong = terms.substitute(query.wrong, fixed);
    let right = terms.not(wrong);
    Ok(satisfiable(terms, right, solver)? == Answer::Unsat)
}
