//! Values of which some bits may be undefined, and some lanes poison.

use super::bits::Bits;
use matcher_gen::expr::{Definition, Id, Operator::*, WORD_BITS};
use std::fmt::Write;

/// A value. Its undefined bits are tracked, so that two runs can be compared on the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Datum {
    /// The bits; clear where they are undefined.
    pub bits: Bits,
    /// The bits that may be anything. Tracking errs towards too many.
    pub undefined: Bits,
    /// The bits of the lanes that are poison. They are undefined too.
    pub poison: Bits,
    /// How many bits it has. Any that are read above them are undefined.
    pub width: u32,
}

impl Datum {
    /// A value with no defined bit.
    pub const UNDEFINED: Self = Self::of(Bits::ZERO, 0);

    /// A fully defined value of 128 bits.
    pub const fn new(bits: u128) -> Self {
        Self::of(Bits::new(bits), WORD_BITS)
    }

    /// A fully defined value, whose bits fit `width`.
    pub const fn of(bits: Bits, width: u32) -> Self {
        Self { bits, undefined: Bits::ZERO, poison: Bits::ZERO, width }
    }

    /// The low 128 bits, if all its bits are defined.
    pub fn known(&self) -> Option<u128> {
        (self.undefined.is_zero() && self.width > 0).then(|| self.bits.word())
    }

    /// `width` bits from `offset` up.
    #[must_use]
    pub fn part(&self, offset: u32, width: u32) -> Self {
        let cut = |bits: &Bits| bits.field(offset, width);
        let mut undefined = cut(&self.undefined);
        if offset + width > self.width {
            let missing = Bits::ones(width).without(&Bits::ones(self.width.saturating_sub(offset)));
            undefined = &undefined | &missing;
        }
        Self { bits: cut(&self.bits), undefined, poison: cut(&self.poison), width }
    }

    /// This value with the low `width` bits of `part` in place of its own from `offset` up.
    #[must_use]
    pub fn with_part(&self, part: &Self, offset: u32, width: u32) -> Self {
        let (old, new) = (self.part(0, self.width.max(offset + width)), part.part(0, width));
        let place = &Bits::ones(width) << offset;
        let merge = |old: &Bits, new: &Bits| &old.without(&place) | &(new << offset);
        Self {
            bits: merge(&old.bits, &new.bits),
            undefined: merge(&old.undefined, &new.undefined),
            poison: merge(&old.poison, &new.poison),
            width: old.width,
        }
    }

    /// This value with these bits poison as well.
    #[must_use]
    pub fn spoilt(&self, poison: &Bits) -> Self {
        Self {
            bits: self.bits.without(poison),
            undefined: &self.undefined | poison,
            poison: &self.poison | poison,
            width: self.width,
        }
    }

    /// This value with bits from `junk` for those that are undefined and no poison.
    #[must_use]
    pub fn filled(self, junk: impl FnMut() -> u128) -> Self {
        if self.undefined == self.poison {
            return self;
        }
        let junk = &Bits::from_words(self.width, junk) & &self.undefined.without(&self.poison);
        Self { bits: &self.bits | &junk, undefined: self.poison.clone(), ..self }
    }

    /// Whether this has, in its low `width` bits, every bit that `source` defines, and no more poison.
    pub fn refines(&self, source: &Self, width: u32) -> bool {
        let (own, source) = (self.part(0, width), source.part(0, width));
        let differing = &(&own.bits ^ &source.bits) | &own.undefined;
        differing.without(&source.undefined).is_zero()
            && own.poison.without(&source.poison).is_zero()
    }

    /// Lanes of `bits` bits in hexadecimal, with `?` for each digit that is not wholly defined.
    pub fn show(&self, lanes: u32, bits: u32) -> String {
        show_lanes(lanes, |index| {
            let lane = self.part(index * bits, bits);
            if !lane.poison.is_zero() {
                return "poison".into();
            }
            (0..bits.div_ceil(4)).rev().fold("0x".to_owned(), |mut text, at| {
                let _ = match lane.undefined.field(4 * at, 4).is_zero() {
                    true => write!(text, "{:x}", lane.bits.field(4 * at, 4)),
                    false => write!(text, "?"),
                };
                text
            })
        })
    }

    /// The result of an operation, given each operand with its width.
    pub(super) fn compute<'a>(
        definition: &Definition,
        width: u32,
        operand: impl Fn(Id) -> (&'a Self, u32),
    ) -> Self {
        let on = |read: &dyn Fn(Id, &'a Self) -> &'a Bits| {
            Bits::compute(definition, width, |id| (read(id, operand(id).0), operand(id).1))
        };
        let bits = Bits::compute(definition, width, |id| (&operand(id).0.bits, operand(id).1));
        let ids = definition.operands();
        if ids.iter().all(|&id| operand(id).0.undefined.is_zero()) {
            return Self::of(bits, width);
        }
        let [a, b, c] = [0, 1, 2].map(|at: usize| operand(ids[at.min(ids.len() - 1)]).0);
        let any = &(&a.undefined | &b.undefined) | &c.undefined;
        let maybe_set = |datum: &Self| &datum.bits | &datum.undefined;
        let lowest = |bits: &Bits| bits.trailing_zeros().unwrap_or(width);
        let from_up = |position: u32| Bits::ones(width).without(&Bits::ones(position));
        let undefined = match *definition {
            Definition::Extract(..)
            | Definition::Apply(Zext | Sext | Concat | Bswap | Bitreverse, _) => {
                on(&|_, datum| &datum.undefined)
            }
            Definition::Apply(Shl | Lshr | Ashr | Rotl | Rotr, [value, ..])
                if b.undefined.is_zero() =>
            {
                on(&|id, datum| if id == value { &datum.undefined } else { &datum.bits })
            }
            Definition::Apply(Not | Xor, _) => any,
            Definition::Apply(And, _) => &(&any & &maybe_set(a)) & &maybe_set(b),
            Definition::Apply(Or, _) => any.without(&bits),
            Definition::Apply(Add | Sub | Neg, _) => from_up(lowest(&any)),
            Definition::Apply(Mul, _) => {
                let reach = |x: &Self, y| lowest(&x.undefined) + lowest(&maybe_set(y));
                from_up(reach(a, b).min(reach(b, a)).min(width))
            }
            Definition::Apply(Equal, _) if !(&a.bits ^ &b.bits).without(&any).is_zero() => {
                Bits::ZERO
            }
            Definition::Apply(Select, _) if a.undefined.is_zero() => {
                if a.bits.is_zero() { c } else { b }.undefined.clone()
            }
            Definition::Apply(Select, _) => &(&b.undefined | &c.undefined) | &(&b.bits ^ &c.bits),
            _ => Bits::ones(width),
        };
        Self { bits: bits.without(&undefined), undefined, poison: Bits::ZERO, width }
    }
}

/// A scalar as it is, and a vector as its lanes from the first, in angle brackets.
pub fn show_lanes(lanes: u32, lane: impl Fn(u32) -> String) -> String {
    let list = (0..lanes).map(lane).collect::<Vec<_>>().join(", ");
    if lanes > 1 { format!("<{list}>") } else { list }
}
