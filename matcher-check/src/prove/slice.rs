//! Asks about one bit of a value in place of all of them.
//!
//! Two values differ if they differ at some position. Following an unknown position through shifts
//! and masks leaves arithmetic on eight bits, where the solver would otherwise face whole shifters.

use crate::semantics::terms::Terms;
use matcher_gen::expr::Operator::{self, *};
use matcher_gen::expr::{Definition, Id};
use rustc_hash::FxHashMap;

/// Holds a position plus a shift amount, each below 128.
const INDEX_BITS: u32 = 8;
/// Each shift can double the bits followed; past this many, the rest are read whole.
const MAX_FOLLOWED: usize = 120;

/// A term that can be true for just the inputs that `root` can, with an unknown position added for
/// each difference of shifted values.
pub fn sliced(terms: &mut Terms, root: Id) -> Id {
    if terms.program.needed([root]).iter().any(|&id| terms.width(id) > 128) {
        return root;
    }
    // The terms that `root` joins with and and or. Making one of them true never makes it false.
    let (mut pending, mut joined) = (vec![root], std::collections::BTreeSet::new());
    while let Some(id) = pending.pop() {
        if let (true, Definition::Apply(And | Or, [a, b, _])) =
            (joined.insert(id), *terms.definition(id))
        {
            pending.extend([a, b]);
        }
    }
    let mut copies = FxHashMap::default();
    for id in joined {
        let copy = match *terms.definition(id) {
            Definition::Apply(operator @ (And | Or), [a, b, _]) => {
                terms.binary(operator, copies[&a], copies[&b])
            }
            Definition::Apply(Not, [inner, ..]) => difference(terms, inner).unwrap_or(id),
            _ => id,
        };
        copies.insert(id, copy);
    }
    copies[&root]
}

/// The negation of `equality`, if following one bit gets it past a shift by a varying amount.
fn difference(terms: &mut Terms, equality: Id) -> Option<Id> {
    let Definition::Apply(Equal, [a, b, _]) = *terms.definition(equality) else { return None };
    let width = terms.width(a);
    if width <= INDEX_BITS {
        return None;
    }
    let position = terms.undefined(INDEX_BITS);
    let mut slicer =
        Slicer { terms, followed: FxHashMap::default(), reads: Vec::new(), helps: false };
    let (first, second) = (slicer.bit(a, position), slicer.bit(b, position));
    let inside = slicer.is_below(position, width);
    let Slicer { terms, reads, helps, .. } = slicer;
    let mut conditions = vec![inside, terms.binary(Xor, first, second)];
    // These follow from the rest, but the solver would be slow to find them.
    for (index, &(value, at, bit)) in reads.iter().enumerate() {
        for &(_, other_at, other_bit) in reads[..index].iter().filter(|read| read.0 == value) {
            let (same_place, same_bit) = (terms.equal(at, other_at), terms.equal(bit, other_bit));
            conditions.push(terms.implies(same_place, same_bit));
        }
    }
    helps.then(|| terms.all(conditions))
}

struct Slicer<'a> {
    terms: &'a mut Terms,
    followed: FxHashMap<(Id, Id), Id>,
    /// The values that were read whole, each with the position and the bit there.
    reads: Vec<(Id, Id, Id)>,
    helps: bool,
}

impl Slicer<'_> {
    fn index(&mut self, number: u32) -> Id {
        self.terms.constant(number.into(), INDEX_BITS)
    }

    fn is_below(&mut self, value: Id, limit: u32) -> Id {
        let width = self.terms.width(value);
        let limit = self.terms.constant(limit.into(), width);
        self.terms.binary(Ult, value, limit)
    }

    /// Bit `at` of `value`. It is right only where `at` is below the width.
    fn bit(&mut self, value: Id, at: Id) -> Id {
        if let Some(&known) = self.followed.get(&(value, at)) {
            return known;
        }
        let follows = self.followed.len() < MAX_FOLLOWED && self.terms.width(value) > INDEX_BITS;
        // The entry counts against the limit from now, which also bounds the recursion.
        self.followed.insert((value, at), at);
        let bit = follows.then(|| self.follow(value, at)).flatten().unwrap_or_else(|| {
            let moved = self.terms.shift(Lshr, value, at);
            let bit = self.terms.extract(moved, 0, 1);
            self.reads.push((value, at, bit));
            bit
        });
        self.followed.insert((value, at), bit);
        bit
    }

    fn follow(&mut self, value: Id, at: Id) -> Option<Id> {
        let (operator, [a, b, c]) = match *self.terms.definition(value) {
            Definition::Apply(operator, operands) => (operator, operands),
            Definition::Extract(source, low) => {
                let low = self.index(low);
                let at = self.terms.binary(Add, at, low);
                return Some(self.bit(source, at));
            }
            Definition::Constant(0) => return Some(self.terms.boolean(false)),
            Definition::Constant(ones) if ones.count_ones() == self.terms.width(value) => {
                return Some(self.terms.boolean(true));
            }
            _ => return None,
        };
        let source = self.terms.width(a);
        Some(match operator {
            Not => {
                let bit = self.bit(a, at);
                self.terms.not(bit)
            }
            And | Or | Xor => {
                let (left, right) = (self.bit(a, at), self.bit(b, at));
                self.terms.binary(operator, left, right)
            }
            Select => {
                let (then, otherwise) = (self.bit(b, at), self.bit(c, at));
                self.terms.select(a, then, otherwise)
            }
            Zext | Sext => {
                let inside = self.is_below(at, source);
                self.extended(a, at, inside, operator == Sext)
            }
            Concat => {
                let split = self.terms.width(b);
                let (is_low, split) = (self.is_below(at, split), self.index(split));
                let above = self.terms.binary(Sub, at, split);
                let (low, high) = (self.bit(b, at), self.bit(a, above));
                self.terms.select(is_low, low, high)
            }
            Shl | Lshr | Ashr => self.shifted(operator, a, b, at),
            Rotl | Rotr if source.is_power_of_two() => {
                self.helps |= self.terms.as_constant(b).is_none();
                let (by, last) = (self.terms.zext(b, INDEX_BITS), self.index(source - 1));
                let from = self.terms.binary(if operator == Rotl { Sub } else { Add }, at, by);
                let from = self.terms.and(from, last);
                self.bit(a, from)
            }
            _ => return None,
        })
    }

    /// Bit `at` of `value` where that is `inside` it, and elsewhere its sign or zero.
    fn extended(&mut self, value: Id, at: Id, inside: Id, is_signed: bool) -> Id {
        if is_signed {
            let top = self.index(self.terms.width(value) - 1);
            let at = self.terms.select(inside, at, top);
            return self.bit(value, at);
        }
        let bit = self.bit(value, at);
        self.terms.and(inside, bit)
    }

    fn shifted(&mut self, operator: Operator, value: Id, amount: Id, at: Id) -> Id {
        self.helps |= self.terms.as_constant(amount).is_none();
        let (width, by) = (self.terms.width(value), self.terms.zext(amount, INDEX_BITS));
        // Below position 0 the difference wraps to 129 or more, which is outside too.
        let from = self.terms.binary(if operator == Shl { Sub } else { Add }, at, by);
        let (in_range, in_value) = (self.is_below(amount, width), self.is_below(from, width));
        let inside = self.terms.and(in_range, in_value);
        self.extended(value, from, inside, operator == Ashr)
    }
}

#[cfg(test)]
#[test]
fn a_followed_bit_is_the_bit_of_the_value() {
    use super::sample::{draw, evaluate};
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..4000 {
        let (mut terms, width) = (Terms::default(), random.choice([9, 32, 128]).unwrap());
        let mut values =
            vec![terms.input(0, width), terms.input(1, width), terms.constant(!0, width)];
        for _ in 0..5 {
            let [a, b] = [0; 2].map(|_| values[random.usize(..values.len())]);
            let cut = random.u32(1..width);
            let (high, low) = (terms.extract(a, cut, width - cut), terms.extract(b, 0, cut));
            let operator = random
                .choice([And, Xor, Shl, Lshr, Ashr, Rotl, Rotr, Sext, Zext, Concat, Select])
                .unwrap();
            let operands = match operator {
                Sext | Zext | Concat => [high, low, low],
                Select => [terms.extract(a, 0, 1), a, b],
                _ => [a, if random.bool() { b } else { terms.zext(low, width) }, a],
            };
            values.push(terms.build(width, Definition::Apply(operator, operands)));
        }
        let (value, position) = (values[values.len() - 1], random.u32(..width));
        let mut slicer = Slicer {
            terms: &mut terms,
            followed: FxHashMap::default(),
            reads: Vec::new(),
            helps: false,
        };
        let at = slicer.index(position);
        let bit = slicer.bit(value, at);
        let order = terms.program.needed([value, bit]);
        let results = evaluate(&terms.program, &order, &draw(&terms.program, &order, round));
        assert_eq!(
            results[bit.index()],
            results[value.index()].field(position, 1),
            "round {round}"
        );
    }
}
