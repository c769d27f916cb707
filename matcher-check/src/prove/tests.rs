//! The solver is told the same operations that the evaluator computes.

use super::Options;
use super::axioms::with_axioms;
use super::cache::{Answer, Cache};
use super::sample::{draw, evaluate};
use super::smt::{Theory, script};
use super::solver::Solver;
use crate::semantics::terms::Terms;
use matcher_gen::expr::{Definition, Float, Id, Operator::*, Primitive};

/// Checks that on sampled inputs the solver can find no value for `roots` but the evaluator's.
fn solver_agrees(terms: &Terms, roots: &[Id], rounds: u64) {
    let cache = Cache::default();
    let mut solver = Solver::start(&Options::default(), &cache).unwrap();
    let order = terms.program.needed(roots.iter().copied());
    for round in 8..8 + rounds {
        let (mut terms, inputs) = (terms.clone(), draw(&terms.program, &order, round));
        let values = evaluate(&terms.program, &order, &inputs);
        let mut pinned = |ids: &[Id]| {
            let tests: Vec<_> = ids
                .iter()
                .map(|&id| {
                    let width = terms.width(id);
                    let value = terms.literal(&values[id.index()], width);
                    terms.equal(id, value)
                })
                .collect();
            terms.all(tests)
        };
        let (given, agrees) = (pinned(&Vec::from_iter(inputs.keys().copied())), pinned(roots));
        let differs = terms.but_not(given, agrees);
        let answer = solver.check(&script(&terms.program, differs, Theory::Exact)).unwrap();
        assert_eq!(answer, Answer::Unsat, "round {round}: {inputs:x?}");
    }
}

#[test]
fn integer_operations() {
    let (mut terms, mut roots) = (Terms::default(), Vec::new());
    for width in [1, 5, 24, 64, 136] {
        let [a, b] = [0, 1].map(|id| terms.input(id, width));
        let unary = [Not, Neg, Clz, Ctz, Popcount, Bitreverse]
            .into_iter()
            .chain((width % 8 == 0).then_some(Bswap));
        let binary = [
            Add, Sub, Mul, Udiv, Urem, Sdiv, Srem, And, Or, Xor, Shl, Lshr, Ashr, Rotl, Rotr, Ult,
            Slt, Concat,
        ];
        roots.extend(
            unary
                .chain(binary)
                .map(|operator| terms.build(width, Definition::Apply(operator, [a, b, a]))),
        );
        roots.extend([terms.sext(a, 300), terms.zext(a, 300), terms.extract(a, width - 1, 1)]);
    }
    solver_agrees(&terms, &roots, 24);
}

/// Each operation on inputs 0 to 2, rounded as input 3 says.
fn floats(terms: &mut Terms, width: u32, inputs: [u32; 3]) -> Vec<Id> {
    use Float::*;
    let [a, b, c] = inputs.map(|id| terms.input(id, width));
    let mode = terms.input(3, 3);
    let calls = [
        (Add, vec![a, b], width),
        (Sub, vec![a, b], width),
        (Mul, vec![a, b], width),
        (Div, vec![a, b], width),
        (Fma, vec![a, b, c], width),
        (Sqrt, vec![a], width),
        (Round, vec![a], width),
        (Convert, vec![a], if width == 32 { 80 } else { 32 }),
        (FromSigned, vec![a], 32),
        (FromUnsigned, vec![a], 32),
        (ToSigned, vec![a], 8),
        (ToUnsigned, vec![a], 32),
    ];
    let call = |(operation, mut arguments, width): (Float, Vec<Id>, u32)| {
        arguments.push(mode);
        terms.pure(Primitive::Float(operation), arguments, width)
    };
    calls.into_iter().map(call).collect()
}

#[test]
fn float_operations() {
    let mut terms = Terms::default();
    let roots = [16, 32, 80].map(|width| floats(&mut terms, width, [0, 1, 2])).concat();
    solver_agrees(&terms, &roots, 60);
}

#[test]
fn axioms_are_true() {
    let mut terms = Terms::default();
    let mut unknowns = [[0, 1, 2], [1, 0, 2]].map(|inputs| floats(&mut terms, 16, inputs)).concat();
    let narrow = [4, 5].map(|id| terms.input(id, 3));
    for operator in [Mul, Udiv, Sdiv, Urem, Srem] {
        let (signed, unsigned) =
            (narrow.map(|id| terms.sext(id, 8)), narrow.map(|id| terms.zext(id, 8)));
        unknowns.extend([narrow, signed, unsigned].map(|[a, b]| terms.binary(operator, a, b)));
    }
    // A term that is always true, and that the simplifier does not see through.
    let mentions = unknowns.into_iter().map(|id| {
        let (inverse, zero) = (terms.not(id), [0]);
        let none = terms.and(id, inverse);
        terms.is_among(none, zero)
    });
    let mentions: Vec<_> = mentions.collect();
    let root = terms.all(mentions);
    let axioms = with_axioms(&mut terms, root, Theory::Abstract);
    assert_ne!(axioms, root);
    let order = terms.program.needed([axioms]);
    for round in 0..3000 {
        let inputs = draw(&terms.program, &order, round);
        assert_eq!(
            evaluate(&terms.program, &order, &inputs)[axioms.index()].word(),
            1,
            "{inputs:x?}"
        );
    }
}
