//! Makes a mutant cheap to check, by leaving out what its mistake cannot touch.

use crate::fuzz::Callers;
use crate::prove::with_callees;
use matcher_gen::model::{Case, Model, Owner};
use matcher_runtime::ir::{Opcode, opcode::*};
use std::collections::BTreeSet;

/// What the fuzzer builds round any pattern: constants, copies, and bits that are known.
const COMPANY: [Opcode; 11] = [
    COPY,
    G_PHI,
    G_CONSTANT,
    G_FCONSTANT,
    G_BUILD_VECTOR,
    G_IMPLICIT_DEF,
    G_AND,
    G_OR,
    G_SHL,
    G_LSHR,
    G_TRUNC,
];

/// The expansions of `rule` whose bounds or guards differ, or else all of them.
pub fn changed(original: &Model, model: &Model, rule: usize) -> Vec<usize> {
    let (before, after) = (&original.rules[rule].cases, &model.rules[rule].cases);
    let is_same = |old: &Case, new: &Case| {
        old.vars.iter().map(|var| &var.sort).eq(new.vars.iter().map(|var| &var.sort))
            && old.guards.iter().map(|own| &own.expr).eq(new.guards.iter().map(|own| &own.expr))
    };
    let differs = |&case: &usize| !is_same(&original.cases[case], &model.cases[case]);
    let changed: Vec<_> =
        after.iter().copied().filter(|case| before == after && differs(case)).collect();
    if changed.is_empty() { after.clone() } else { changed }
}

/// Keeps in the table only the rules for opcodes that code for some expansions may have, and what
/// those rules call. All that could hide such an expansion stays.
pub fn keep_what_selects(model: &mut Model, expansions: &[usize]) {
    let callers = Callers::new(model);
    let leading = expansions.iter().flat_map(|&case| callers.wanted(model, case).leading);
    let drawn = with_callees(model, leading.map(|case| model.cases[case].rule));
    let drawn = drawn.iter().flat_map(|&rule| &model.rules[rule].cases);
    let mut opcodes = BTreeSet::new();
    for root in drawn.flat_map(|&case| model.cases[case].variants.first()) {
        root.walk(&mut |pattern| opcodes.extend(pattern.inst().map(|inst| inst.opcode)));
    }
    let combines = expansions.iter().any(|&case| model.cases[case].owner == Owner::Combine);
    let is_kept = |case: &Case| match case.owner {
        Owner::Select if combines => false,
        Owner::Select if case.root().is_some_and(|root| COMPANY.contains(&root.opcode)) => true,
        _ => case.root().is_some_and(|root| opcodes.contains(&root.opcode)),
    };
    model.select_order.retain(|&case| is_kept(&model.cases[case]));
    model.combine_order.retain(|&case| is_kept(&model.cases[case]));
    let kept = model.select_order.iter().chain(&model.combine_order);
    let called = with_callees(model, kept.map(|&case| model.cases[case].rule));
    for sub in &mut model.subs {
        sub.cases.retain(|&case| called.binary_search(&model.cases[case].rule).is_ok());
    }
}
