//! Division by a constant through a multiplication, which no solver can prove bit by bit.
//!
//! Let `M * d = 2^S + e`, with `e >= 0`. Then `y * M / 2^S = y / d + y * e / (d * 2^S)`, so the two
//! round down alike until that excess reaches `1 / d`. For a product that looks like such a `y * M`,
//! this is stated as a fact, under conditions that the solver must show to hold. The product and the
//! quotient then become unknowns, which leaves it only shifts and sums.
//!
//! Samples only suggest which fact to state. Each is true whatever they show.

use super::axioms::of_integers;
use super::lemma::fixed_terms;
use super::refine::Query;
use super::sample::{Assignment, evaluate, is_free, samples};
use super::split;
use crate::semantics::{Bits, terms::Terms};
use matcher_gen::expr::{Definition, Id, Operator, Operator::*, WORD_BITS};
use num_bigint::{BigInt, Sign};
use rustc_hash::FxHashMap;

/// How many inputs a guess must fit.
const SAMPLES: usize = 6;

/// An unknown of fewer bits than this and the dividend is taken for a poison bit or a selector.
const SELECTOR_BITS: u32 = 4;

/// A quotient or remainder whose divisor is known when the rule is applied.
#[derive(Clone, Copy)]
struct Division {
    id: Id,
    dividend: Id,
    divisor: Id,
    signed: bool,
    width: u32,
}

/// A product of `factor`, which is made from the dividend, and a `multiplier` that is known.
#[derive(Clone, Copy)]
struct Product {
    id: Id,
    factor: Id,
    multiplier: Id,
    width: u32,
}

/// That where `holds`, the product is exactly `y * m` and `(y * m + y * more) >> shift` rounds to
/// the quotient. `more` is 0, or a power of two with a sign.
struct Magic {
    holds: Id,
    y: Id,
    m_is_negative: Id,
    /// A width that `m` fits, if it is unsigned.
    m_bits: u32,
    more: Option<(Operator, u32)>,
    is_negative: bool,
    /// It is so wide that nothing which is said of the product wraps at its width.
    shift: Id,
}

fn divisions(query: &Query) -> Vec<Division> {
    let (terms, order) = (&query.terms, query.terms.program.needed([query.violation]));
    let division = |&id: &Id| match *terms.definition(id) {
        Definition::Apply(operator @ (Udiv | Urem | Sdiv | Srem), [dividend, divisor, _]) => {
            let (signed, width) = (matches!(operator, Sdiv | Srem), terms.width(id));
            (2..=WORD_BITS).contains(&width).then_some(Division {
                id,
                dividend,
                divisor,
                signed,
                width,
            })
        }
        _ => None,
    };
    let mut all: Vec<_> = order.iter().filter_map(division).collect();
    if !all.is_empty() {
        let fixed = fixed_terms(query, &order);
        all.retain(|own| fixed.contains(&own.divisor) && !fixed.contains(&own.dividend));
    }
    all
}

/// Inputs on which a wrong multiplier shows: the dividends round the outermost multiples.
pub fn suspects(query: &Query) -> Vec<Assignment> {
    let (program, mut suspects) = (&query.terms.program, Vec::new());
    for division in divisions(query) {
        // The dividend is most often one of these, or a copy or a part of one.
        let mut sources = program.needed([division.dividend]);
        sources.retain(|&id| is_free(program, id) && program.graph.width(id) > 1);
        let order = program.needed([division.divisor]);
        for inputs in samples(program, query.facts).take(SAMPLES) {
            let divisor = &evaluate(program, &order, &inputs)[division.divisor.index()];
            let step = division.read(divisor, division.width).into_parts().1.max(1u8.into());
            let (step, limit) = (BigInt::from(step), division.limit());
            let multiples = [&limit / &step * &step, (&limit - 1) / &step * &step, step];
            let near = |own: &BigInt| [own - 1, own.clone(), 1 - own, -own];
            for value in multiples.iter().flat_map(near).chain([-&limit, &limit - 1]) {
                let set = |&id: &Id| (id, Bits::wrapping(&value, program.graph.width(id)));
                suspects.push(inputs.clone().into_iter().chain(sources.iter().map(set)).collect());
            }
        }
    }
    suspects
}

/// Ways to show that the query has no violation: in each, no question may have a solution. That one
/// has shows nothing.
pub fn proofs(query: &mut Query) -> Vec<Vec<Id>> {
    let divisions = divisions(query);
    if divisions.is_empty() {
        return Vec::new();
    }
    let order = query.terms.program.needed([query.violation]);
    let narrowest = divisions.iter().map(|own| own.width).min().unwrap_or(0);
    let (fixed, runs) = (fixed_terms(query, &order), runs(query, &order, narrowest));
    let products = order.iter().filter_map(|&id| match *query.terms.definition(id) {
        Definition::Apply(Mul, [a, b, _]) if fixed.contains(&a) != fixed.contains(&b) => {
            let (factor, multiplier) = if fixed.contains(&b) { (a, b) } else { (b, a) };
            Some(Product { id, factor, multiplier, width: query.terms.width(id) })
        }
        _ => None,
    });
    let products: Vec<_> = products.collect();
    let (terms, mut root, mut hidden, mut counted) =
        (&mut query.terms, query.violation, Vec::new(), None);
    for (division, &product) in
        divisions.iter().flat_map(|own| products.iter().map(move |product| (own, product)))
    {
        let varies = terms.program.needed([division.divisor, product.multiplier]);
        let magics = match varies.iter().any(|&id| is_free(&terms.program, id)) {
            false => {
                [false, true].map(|is_short| division.by_constant(terms, product, is_short, &runs))
            }
            true => {
                let found = division.by_formula(terms, product, &order, &runs);
                let magic = found.map(|(magic, count, facts)| {
                    (root, counted) = (terms.and(root, facts), Some(count));
                    magic
                });
                [magic, None]
            }
        };
        for magic in magics.into_iter().flatten() {
            let (quotient, facts) = division.facts(terms, product, &magic);
            root = terms.and(root, facts);
            hidden.extend([division.id, quotient, product.id]);
        }
    }
    if hidden.is_empty() {
        return Vec::new();
    }
    // A remainder takes a second product, which may be alike on both sides or spelt out on one.
    let mut others = terms.program.needed([root]);
    others.retain(|id| {
        matches!(terms.definition(*id), Definition::Apply(Mul, _)) && !hidden.contains(id)
    });
    others.sort_by_key(|&id| terms.width(id));
    let mut related = root;
    for (index, &wide) in others.iter().enumerate() {
        for &narrow in &others[..index] {
            related =
                of_integers(terms, narrow, wide).map_or(related, |fact| terms.and(related, fact));
        }
    }
    let both = (related != root).then(|| (related, [&hidden[..], &others].concat()));
    let proof = |(root, hidden): (Id, Vec<Id>)| {
        let unknowns = hidden.into_iter().map(|id| {
            let width = terms.width(id);
            (id, terms.undefined(width))
        });
        let unknowns: FxHashMap<_, _> = unknowns.collect();
        let root = terms.substitute(root, unknowns);
        let Some(count) = counted else { return vec![root] };
        (0..=terms.width(count))
            .map(|value| split::case_of(terms, root, count, value.into()))
            .collect()
    };
    both.into_iter().chain([(root, hidden)]).map(proof).collect()
}

/// The values of all terms on some inputs: immediates that meet the guards, and the rest random.
/// Poison bits and selectors are zero, so that a freeze gives its operand.
fn runs(query: &Query, order: &[Id], narrowest: u32) -> Vec<Vec<Bits>> {
    let (program, mut random) = (&query.terms.program, fastrand::Rng::with_seed(1));
    let run = |mut inputs: Assignment| {
        for &id in
            order.iter().filter(|id| is_free(program, **id) && !query.immediates.contains(id))
        {
            let width = program.graph.width(id);
            let value = Bits::from_words(width, || random.u128(..));
            inputs
                .insert(id, if width < narrowest.min(SELECTOR_BITS) { Bits::ZERO } else { value });
        }
        evaluate(program, order, &inputs)
    };
    let lawful =
        samples(program, query.facts).chain(std::iter::repeat_n(Assignment::default(), SAMPLES));
    let mut runs: Vec<_> = lawful.map(run).collect();
    runs.truncate((runs.len() - SAMPLES).max(SAMPLES));
    runs
}

/// The greatest `y` up to which `y / d` is right, if it is so for all with `y * excess < room`.
///
/// Only a `y` just below a multiple of `d` goes wrong as soon as it may. The others need twice the
/// error, which they cannot reach before the next such `y` unless that is the first of all.
fn reach(d: &BigInt, excess: &BigInt, room: &BigInt) -> BigInt {
    let first_doubtful = (room + excess - 1) / excess;
    match first_doubtful >= *d {
        true => &first_doubtful / d * d + d - 2,
        false => first_doubtful - 1,
    }
}

impl Division {
    fn read(&self, bits: &Bits, width: u32) -> BigInt {
        if self.signed { bits.signed(width) } else { bits.long().into() }
    }

    /// The magnitude just past the greatest dividend.
    fn limit(&self) -> BigInt {
        BigInt::from(1) << (self.width - u32::from(self.signed))
    }

    fn extend(&self, terms: &mut Terms, id: Id, width: u32) -> Id {
        if self.signed { terms.sext(id, width) } else { terms.zext(id, width) }
    }

    fn exact_width(&self, product: Product) -> u32 {
        product.width.max(self.width) + self.width + 4
    }

    /// The `k` and `j` for which the factor seems to be `dividend >> k << j`.
    fn shifts(&self, product: Product, most: u32, runs: &[Vec<Bits>]) -> Option<(u32, u32)> {
        let fits = |&(k, j): &(u32, u32)| {
            runs.iter().all(|run| {
                let moved = self.read(&run[self.dividend.index()], self.width) >> k << j;
                Bits::wrapping(&moved, product.width) == run[product.factor.index()]
            })
        };
        (0..=most).flat_map(|k| (0..product.width).map(move |j| (k, j))).find(fits)
    }

    /// `dividend >> k`, and whether the factor is that times `2^j`.
    fn factor(&self, terms: &mut Terms, product: Product, (k, j): (u32, u32)) -> (Id, Id) {
        let (k, j) =
            (terms.constant(k.into(), self.width), terms.constant(j.into(), product.width));
        let y = terms.binary(Lshr, self.dividend, k);
        let wide = self.extend(terms, y, product.width);
        let moved = terms.binary(Shl, wide, j);
        (y, terms.equal(moved, product.factor))
    }

    /// For a given multiplier, which `is_short` if its top bit is added separately.
    fn by_constant(
        &self,
        terms: &mut Terms,
        product: Product,
        is_short: bool,
        runs: &[Vec<Bits>],
    ) -> Option<Magic> {
        let [divisor, multiplier] =
            [self.divisor, product.multiplier].map(|id| &runs[0][id.index()]);
        let (k, j) =
            self.shifts(product, if self.signed { 0 } else { divisor.trailing_zeros()? }, runs)?;
        let d = BigInt::from(self.read(divisor, self.width).into_parts().1) >> k;
        let m = self.read(&(multiplier << j).low(product.width), product.width);
        if d < 2.into() || m.sign() == Sign::NoSign {
            return None;
        }
        let powers = (0..=product.width).flat_map(|power| [Some((Add, power)), Some((Sub, power))]);
        let candidates = [None].into_iter().chain(powers.filter(|_| is_short)).filter_map(|more| {
            let whole = match more {
                Some((Add, power)) => &m + (BigInt::from(1) << power),
                Some((_, power)) => &m - (BigInt::from(1) << power),
                None => m.clone(),
            };
            let (sign, magnitude) = whole.into_parts();
            let scaled = BigInt::from(magnitude) * &d;
            let shift =
                scaled.bits().checked_sub(1).filter(|_| self.signed || sign == Sign::Plus)?;
            let room = BigInt::from(1) << shift;
            let excess = Some(scaled - &room).filter(|excess| excess.sign() == Sign::Plus)?;
            // A negative product is rounded up, so it may be too small by the whole room.
            Some(([reach(&d, &excess, &room), reach(&d, &excess, &(&room + 1))], more, sign, shift))
        });
        let (mut reaches, more, sign, shift) =
            candidates.rev().max_by_key(|own| own.0[0].clone().min((self.limit() >> k) - 1))?;
        reaches.rotate_left(usize::from(sign == Sign::Minus));
        let fitting: BigInt = ((BigInt::from(1) << (product.width - u32::from(self.signed))) - 1)
            / BigInt::from(m.magnitude().clone());
        let [above, below] = reaches.map(|reach| reach.min(fitting.clone()));
        let bounds: [BigInt; 2] = [
            above.min(self.limit() - 1),
            if self.signed { -below.min(self.limit()) } else { 0.into() },
        ];
        let [greatest, least] = bounds
            .map(|bound| terms.constant(Bits::wrapping(&bound, self.width).word(), self.width));
        let ((y, is_factor), less) =
            (self.factor(terms, product, (k, j)), if self.signed { Slt } else { Ult });
        let outside = [terms.binary(less, greatest, y), terms.binary(less, y, least)];
        let outside = terms.any(outside);
        Some(Magic {
            holds: terms.but_not(is_factor, outside),
            y,
            m_is_negative: terms.boolean(m.sign() == Sign::Minus),
            m_bits: m.bits() as u32,
            more,
            is_negative: sign == Sign::Minus,
            shift: terms.constant(shift.into(), self.exact_width(product)),
        })
    }

    /// For a multiplier that is computed as `K / d`, or one more, and a shift that follows from a count
    /// of leading zeros. Also gives that count, and facts about `K / d`.
    fn by_formula(
        &self,
        terms: &mut Terms,
        product: Product,
        order: &[Id],
        runs: &[Vec<Bits>],
    ) -> Option<(Magic, Id, Id)> {
        let (n, beneath) = (self.width, terms.program.needed([product.multiplier]));
        let find = |ids: &[Id], wanted| {
            ids.iter().find_map(|&id| match *terms.definition(id) {
                Definition::Apply(operator, operands) if operator == wanted => Some((id, operands)),
                _ => None,
            })
        };
        let (ratio, [numerator, denominator, _]) = find(&beneath, Udiv)?;
        let count = find(&beneath, Clz).or(find(order, Clz))?.0;
        self.shifts(product, 0, runs)
            .filter(|&shifts| shifts == (0, 0) && product.width >= 2 * n)?;
        let top = BigInt::from(1) << n;
        let guess = |run: &Vec<Bits>, adds: bool| {
            let d = BigInt::from(self.read(&run[self.divisor.index()], n).into_parts().1);
            let whole =
                self.read(&run[product.multiplier.index()], product.width) + &top * u8::from(adds);
            let (beyond, scaled) = (&whole - BigInt::from(run[ratio.index()].long()), whole * &d);
            let shift = scaled.bits().checked_sub(1).filter(|_| d.magnitude().count_ones() > 1)?;
            let is_close =
                (scaled - (BigInt::from(1) << shift)) * self.limit() <= BigInt::from(1) << shift;
            let mut forms = [(0u8, 0u8), (1, 0), (0, 1), (1, 1)].into_iter();
            let (ones, tops) =
                forms.find(|&(ones, tops)| is_close && beyond == &top * tops + ones)?;
            Some((adds, ones, tops, u128::from(shift) + run[count.index()].word()))
        };
        let (adds, ones, tops, total) =
            runs.iter().find_map(|run| guess(run, false).or(guess(run, true)))?;

        let width = self.exact_width(product).max(terms.width(ratio) + 4);
        let rest = terms.binary(Urem, numerator, denominator);
        let [k, t, r, by, counted] =
            [numerator, ratio, rest, denominator, count].map(|id| terms.zext(id, width));
        let [m, divisor] =
            [product.multiplier, self.divisor].map(|id| self.extend(terms, id, width));
        let [zero, one, bits, total, less_one, greatest] =
            [0, 1, n.into(), total, (n - 1).into(), (2 * n + 1).into()]
                .map(|value| terms.constant(value, width));
        let (is_negative, negated) = (terms.binary(Slt, divisor, zero), terms.unary(Neg, divisor));
        let (d, top) = (terms.select(is_negative, negated, divisor), terms.binary(Shl, one, bits));
        let sum = |terms: &mut Terms, base, parts: [(bool, Id); 2]| {
            parts
                .into_iter()
                .filter(|part| part.0)
                .fold(base, |sum, part| terms.binary(Add, sum, part.1))
        };
        let (d_top, multiple) = (terms.binary(Shl, d, bits), terms.binary(Sub, k, r));
        let whole = sum(terms, m, [(adds, top), (false, zero)]);
        let by_ratio = sum(terms, t, [(ones == 1, one), (tops == 1, top)]);
        let scaled = sum(terms, multiple, [(ones == 1, d), (tops == 1, d_top)]);
        let shift = terms.binary(Sub, total, counted);
        let room = terms.binary(Shl, one, shift);
        let (excess, allowed) = (
            terms.binary(Sub, scaled, room),
            terms.binary(Lshr, room, if self.signed { less_one } else { bits }),
        );
        let (y, is_factor) = self.factor(terms, product, (0, 0));
        let (narrow, lowest) =
            (terms.extract(m, 0, n + u32::from(self.signed)), if self.signed { one } else { zero });
        let kept = self.extend(terms, narrow, width);
        let (divides, is_least) = (terms.equal(by, d), terms.binary(Ult, lowest, d));
        let required =
            [is_factor, divides, is_least, terms.equal(whole, by_ratio), terms.equal(kept, m)];
        let forbidden = [(greatest, shift), (allowed, excess), (excess, lowest)]
            .map(|(a, b)| terms.binary(Ult, a, b));
        let (required, forbidden) = (terms.all(required), terms.any(forbidden));

        // The ratio is an unknown too, so the solver is told where it passes the bounds of a register.
        let mut facts = vec![terms.binary(Ult, r, d)];
        for (power, less) in
            [bits, less_one].into_iter().flat_map(|power| [(power, false), (power, true)])
        {
            let [bound, times_d] = [one, d].map(|unit| {
                let moved = terms.binary(Shl, unit, power);
                if less { terms.binary(Sub, moved, unit) } else { moved }
            });
            let [is_below, must_be] =
                [(t, bound), (k, times_d)].map(|(a, b)| terms.binary(Ult, a, b));
            facts.push(terms.equal(is_below, must_be));
        }
        let (applies, facts) = (terms.and(divides, is_least), terms.all(facts));
        let magic = Magic {
            holds: terms.but_not(required, forbidden),
            y,
            m_is_negative: terms.binary(Slt, m, zero),
            m_bits: n,
            more: adds.then_some((Add, n)),
            is_negative: false,
            shift,
        };
        Some((magic, count, terms.implies(applies, facts)))
    }

    /// The quotient, and all that the solver needs to know of it and of the product.
    fn facts(&self, terms: &mut Terms, product: Product, magic: &Magic) -> (Id, Id) {
        let width = terms.width(magic.shift);
        let quotient =
            terms.binary(if self.signed { Sdiv } else { Udiv }, self.dividend, self.divisor);
        let [y, exact, wanted, divisor] =
            [magic.y, product.id, quotient, self.divisor].map(|id| self.extend(terms, id, width));
        let times_power = |terms: &mut Terms, power: u32| {
            let power = terms.constant(power.into(), width);
            terms.binary(Shl, y, power)
        };
        let total = magic.more.map_or(exact, |(operator, power)| {
            let more = times_power(terms, power);
            terms.binary(operator, exact, more)
        });
        let (zero, mut rounded) =
            (terms.constant(0, width), terms.binary(Ashr, total, magic.shift));
        let mut facts = Vec::new();
        if self.signed {
            let [below, above, exact_is_negative, total_is_negative, divisor_is_negative] =
                [(y, zero), (zero, y), (exact, zero), (total, zero), (divisor, zero)]
                    .map(|(a, b)| terms.binary(Slt, a, b));
            let (is_opposed, m_is_negative) =
                (terms.select(magic.m_is_negative, above, below), terms.boolean(magic.is_negative));
            let is_zero = terms.is_among(product.multiplier, [0]);
            let is_opposed = terms.but_not(is_opposed, is_zero);
            let rounds_up = if magic.is_negative { above } else { below };
            facts.extend([
                terms.equal(exact_is_negative, is_opposed),
                terms.equal(total_is_negative, rounds_up),
            ]);
            let carry = terms.zext(rounds_up, width);
            rounded = terms.binary(Add, rounded, carry);
            let (flips, negated) =
                (terms.binary(Xor, divisor_is_negative, m_is_negative), terms.unary(Neg, rounded));
            rounded = terms.select(flips, negated, rounded);
        } else {
            let most = times_power(terms, magic.m_bits);
            let exceeds = terms.binary(Ult, most, exact);
            facts.push(terms.not(exceeds));
        }
        facts.push(terms.equal(wanted, rounded));
        let facts = terms.all(facts);
        let mut facts = terms.implies(magic.holds, facts);
        if self.id != quotient {
            let multiple = terms.binary(Mul, quotient, self.divisor);
            let rest = terms.binary(Sub, self.dividend, multiple);
            let definition = terms.equal(self.id, rest);
            facts = terms.and(facts, definition);
        }
        (quotient, facts)
    }
}

#[cfg(test)]
mod tests;
