//! The facts about division are true: at a small width, for every input.

use super::*;

const WIDTH: u32 = 5;

/// Every value of inputs `ids`, as runs of `order`.
fn all_runs(terms: &Terms, ids: &[Id], order: &[Id]) -> Vec<Vec<Bits>> {
    let inputs = |number: u128| {
        let values = (0..).map(|at| Bits::new(number).field(at * WIDTH, WIDTH));
        ids.iter().copied().zip(values).collect::<Assignment>()
    };
    (0..1 << (WIDTH * ids.len() as u32))
        .map(|number| evaluate(&terms.program, order, &inputs(number)))
        .collect()
}

fn parts(
    terms: &mut Terms,
    signed: bool,
    divisor: Id,
    multiplier: Id,
    k: u32,
) -> (Division, Product) {
    let (dividend, width) = (terms.input(0, WIDTH), terms.width(multiplier));
    let id = terms.binary(if signed { Srem } else { Urem }, dividend, divisor);
    let (division, k) =
        (Division { id, dividend, divisor, signed, width: WIDTH }, terms.constant(k.into(), WIDTH));
    let y = terms.binary(Lshr, dividend, k);
    let factor = division.extend(terms, y, width);
    (division, Product { id: terms.binary(Mul, factor, multiplier), factor, multiplier, width })
}

/// Checks `facts` on every input, and counts those for which the magic holds.
fn check(terms: &Terms, inputs: &[Id], facts: Id, magic: &Magic, about: &str) -> usize {
    let runs = all_runs(terms, inputs, &terms.program.needed([facts, magic.holds]));
    assert_eq!(runs.iter().position(|run| run[facts.index()].is_zero()), None, "{about}");
    runs.iter().filter(|run| !run[magic.holds.index()].is_zero()).count()
}

#[test]
fn for_every_constant_divisor() {
    let mut complete = 0;
    for (signed, k, width) in
        [(false, 0, 10), (false, 1, 10), (false, 0, 7), (true, 0, 10), (true, 0, 7)]
    {
        for (d, m) in (0..32)
            .flat_map(|d| (-32..40).filter(move |m| (d as i128 + m) % 3 == 0).map(move |m| (d, m)))
        {
            let mut terms = Terms::default();
            let (divisor, multiplier) = (terms.constant(d, WIDTH), terms.number(m, width));
            let (division, product) = parts(&mut terms, signed, divisor, multiplier, k);
            let runs = all_runs(
                &terms,
                &[division.dividend],
                &terms.program.needed([product.factor, divisor, multiplier]),
            );
            let Some(magic) = division.by_constant(&mut terms, product, m % 4 != 0, &runs) else {
                continue;
            };
            let (_, facts) = division.facts(&mut terms, product, &magic);
            let about = format!("{d} {m} {signed} {k} {width}");
            complete +=
                usize::from(check(&terms, &[division.dividend], facts, &magic, &about) == 32);
        }
    }
    assert!(complete > 30, "{complete}");
}

#[test]
fn for_multipliers_that_are_computed() {
    let mut found = 0;
    for (signed, top, more) in [false, true].into_iter().flat_map(|signed| {
        (8..=11).flat_map(move |top| (0..3).map(move |more| (signed, top, more)))
    }) {
        // The low bits of `2^(top - clz(d - 1)) / d + more`.
        let mut terms = Terms::default();
        let (divisor, unit) = (terms.input(1, WIDTH), terms.constant(1, WIDTH));
        let [one, top, more] = [1, top, more].map(|value| terms.constant(value, 12));
        let (below, wide) = (terms.binary(Sub, divisor, unit), terms.zext(divisor, 12));
        let count = terms.unary(Clz, below);
        let count = terms.zext(count, 12);
        let power = terms.binary(Sub, top, count);
        let numerator = terms.binary(Shl, one, power);
        let ratio = terms.binary(Udiv, numerator, wide);
        let whole = terms.binary(Add, ratio, more);
        let low = terms.zext(whole, WIDTH);
        let multiplier = if signed { terms.sext(low, 10) } else { terms.zext(low, 10) };
        let (division, product) = parts(&mut terms, signed, divisor, multiplier, 0);
        let (inputs, order) =
            ([division.dividend, divisor], terms.program.needed([product.id, division.id]));
        let runs = all_runs(&terms, &inputs, &order);
        let Some((magic, _, of_ratio)) = division.by_formula(&mut terms, product, &order, &runs)
        else {
            continue;
        };
        let (_, facts) = division.facts(&mut terms, product, &magic);
        let facts = terms.and(facts, of_ratio);
        found += usize::from(check(&terms, &inputs, facts, &magic, &format!("{signed}")) > 0);
    }
    assert!(found >= 3, "{found}");
}
