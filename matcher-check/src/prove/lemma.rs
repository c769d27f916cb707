//! Finds encodings that are decoded again, so that each is proved once and not in every rule.
//!
//! A large term made only of immediates often equals one of them. Samples suggest which; the claim
//! is then a question of its own, with the same text wherever it comes up.

use super::refine::Query;
use super::sample::{evaluate, samples};
use crate::semantics::terms::Terms;
use matcher_gen::expr::{Definition, Graph, Id, Operator};
use std::collections::BTreeSet;

/// Smaller terms cost the solver less than a question of their own would.
const LEAST_SIZE: usize = 40;

/// That `term` equals `simple` whenever the rule applies.
pub struct Lemma {
    pub term: Id,
    pub simple: Id,
    /// Has no violation if the lemma is true.
    pub claim: Query,
}

/// Those of `order` that are made only of immediates.
pub fn fixed_terms(query: &Query, order: &[Id]) -> BTreeSet<Id> {
    let mut fixed = BTreeSet::new();
    for &id in order {
        let is_fixed = match query.terms.definition(id) {
            Definition::Input(_) => query.immediates.contains(&id),
            definition => definition.operands().iter().all(|operand| fixed.contains(operand)),
        };
        fixed.extend(is_fixed.then_some(id));
    }
    fixed
}

pub fn conjectures(query: &mut Query) -> Vec<Lemma> {
    let order = query.terms.program.needed([query.violation, query.facts]);
    let (fixed, terms) = (fixed_terms(query, &order), &mut query.terms);
    let (mut pending, mut guards) = (vec![query.facts], Vec::new());
    while let Some(id) = pending.pop() {
        match *terms.definition(id) {
            _ if fixed.contains(&id) => guards.push(id),
            Definition::Apply(Operator::And, [a, b, _]) => pending.extend([a, b]),
            _ => {}
        }
    }
    let users = order.iter().filter(|id| !fixed.contains(id));
    let mut large: BTreeSet<Id> =
        users.flat_map(|&id| terms.definition(id).operands()).copied().collect();
    large.retain(|id| {
        fixed.contains(id) && !guards.contains(id) && terms.reachable(&[*id]).len() >= LEAST_SIZE
    });
    let known = terms.all(guards);
    large.into_iter().filter_map(|term| conjecture(terms, &query.immediates, known, term)).collect()
}

fn conjecture(terms: &mut Terms, immediates: &[Id], known: Id, term: Id) -> Option<Lemma> {
    let width = terms.width(term);
    let mut candidates = vec![terms.constant(0, width), terms.number(-1, width)];
    for &immediate in immediates {
        let value = terms.sext(immediate, width);
        candidates.extend([value, terms.not(value), terms.unary(Operator::Neg, value)]);
    }
    let order = terms.program.needed(candidates.iter().copied().chain([term, known]));
    let runs: Vec<_> = samples(&terms.program, known)
        .map(|inputs| evaluate(&terms.program, &order, &inputs))
        .collect();
    let agrees = |simple: &Id| {
        !runs.is_empty() && runs.iter().all(|values| values[simple.index()] == values[term.index()])
    };
    let simple = candidates.into_iter().find(agrees)?;
    let same = terms.equal(term, simple);
    // Numbered afresh, since the order of a sum's operands follows from their numbers.
    let (mut own, mut inputs) = (Terms::default(), Vec::new());
    let mut renumber = |graph: &mut Graph, id, width| {
        let position =
            inputs.iter().position(|input: &(u32, Id)| input.0 == id).unwrap_or(inputs.len());
        let input = graph.input(position as u32, width);
        inputs.extend((position == inputs.len()).then_some((id, input)));
        input
    };
    let [facts, same] = [known, same].map(|root| own.import(&terms.export(root), &mut renumber));
    let wrong = own.not(same);
    let claim = Query::claim(own, facts, wrong, inputs.into_iter().map(|input| input.1).collect());
    Some(Lemma { term, simple, claim })
}
