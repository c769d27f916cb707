//! Splits a hard question into one for each value of a term. Constants make those easy.

use super::axioms::script_for;
use super::cache::Answer;
use super::refine::Query;
use super::smt::{Theory, is_nonlinear};
use super::solver::Solver;
use super::verdict::Error;
use crate::semantics::terms::Terms;
use matcher_gen::expr::{Definition, Id, Operator::*};
use matcher_runtime::expr::mask;
use std::collections::BTreeSet;

/// The most questions that one is split into.
const MAX_PARTS: usize = 300;

/// `root` where `term` has `value`.
pub fn case_of(terms: &mut Terms, root: Id, term: Id, value: u128) -> Id {
    let width = terms.width(term);
    let constant = terms.constant(value, width);
    let has_value = terms.equal(term, constant);
    let folded = terms.substitute(root, [(term, constant)].into_iter().collect());
    terms.and(has_value, folded)
}

/// The values among `values` that folding does not rule out.
fn possible(query: &mut Query, term: Id, values: impl IntoIterator<Item = u128>) -> Vec<u128> {
    let may_apply = |&value: &u128| {
        let applies = case_of(&mut query.terms, query.facts, term, value);
        query.terms.as_constant(applies) != Some(0)
    };
    values.into_iter().filter(may_apply).take(MAX_PARTS + 1).collect()
}

fn parts(query: &mut Query, term: Id, values: Vec<u128>) -> Vec<Id> {
    let parts =
        values.into_iter().map(|value| case_of(&mut query.terms, query.violation, term, value));
    let mut parts: Vec<_> = parts.collect();
    parts.retain(|&part| query.terms.as_constant(part) != Some(0));
    parts
}

/// By a factor or divisor, if the guards confine it to values that shifts can multiply by.
pub fn by_factor(query: &mut Query, solver: &mut Solver) -> Result<Option<Vec<Id>>, Error> {
    let mut hard = query.terms.program.needed([query.violation]);
    hard.retain(|&id| is_nonlinear(&query.terms, id));
    let beneath = query.terms.program.needed(hard);
    for factor in query.immediates.clone().into_iter().filter(|id| beneath.contains(id)) {
        let width = query.terms.width(factor);
        let near = (0..width).flat_map(|shift| {
            let multiples = (0..16u128).map(move |small| small << shift);
            multiples.chain([(1 << shift) - 1, (1 << shift) + 1])
        });
        let signed =
            near.flat_map(|value| [value, value.wrapping_neg()]).map(|value| value & mask(width));
        let values = possible(query, factor, signed.collect::<BTreeSet<_>>());
        let is_listed = query.terms.is_among(factor, values.iter().copied());
        let rest = query.terms.but_not(query.facts, is_listed);
        if values.len() <= MAX_PARTS
            && solver.check(&script_for(&mut query.terms, rest, Theory::Abstract))? == Answer::Unsat
        {
            return Ok(Some(parts(query, factor, values)));
        }
    }
    Ok(None)
}

/// By the count or small immediate that the most shift amounts depend on.
pub fn by_amount(query: &mut Query) -> Option<Vec<Id>> {
    let terms = &query.terms;
    let order = terms.program.needed([query.violation]);
    let amounts = order.iter().filter_map(|&id| match *terms.definition(id) {
        Definition::Apply(Shl | Lshr | Ashr | Rotl | Rotr, [_, amount, _]) => {
            Some(terms.program.needed([amount]))
        }
        _ => None,
    });
    let amounts: Vec<_> = amounts.collect();
    let candidates = order.iter().filter_map(|&id| {
        let greatest = match *terms.definition(id) {
            Definition::Apply(Clz | Ctz | Popcount, _) => terms.width(id).into(),
            _ if terms.width(id) <= 8 && query.immediates.contains(&id) => mask(terms.width(id)),
            _ => return None,
        };
        Some((amounts.iter().filter(|beneath| beneath.contains(&id)).count(), id, greatest))
    });
    let (_, term, greatest) = candidates.filter(|candidate| candidate.0 > 0).max()?;
    let values = possible(query, term, 0..=greatest);
    (values.len() <= MAX_PARTS).then(|| parts(query, term, values))
}
