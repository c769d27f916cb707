//! Values of which some bits may be undefined.

use matcher_gen::expr::{Definition, Id, Operator::*};
use matcher_runtime::expr::mask;

/// A value. Its undefined bits are tracked, so that two runs can be compared on the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Datum {
    /// The bits; clear where they are undefined.
    pub bits: u128,
    /// The bits that may be anything. Tracking errs towards too many.
    pub undefined: u128,
    /// Whether it is poison, and so undefined throughout.
    pub poison: bool,
}

impl Datum {
    /// A value with no defined bit.
    pub const UNDEFINED: Self = Self { bits: 0, undefined: !0, poison: false };
    /// Poison.
    pub const POISON: Self = Self { poison: true, ..Self::UNDEFINED };

    /// A fully defined value.
    pub const fn new(bits: u128) -> Self {
        Self { bits, undefined: 0, poison: false }
    }

    /// `width` bits from `offset` up, with zeros above them.
    #[must_use]
    pub fn part(self, offset: u32, width: u32) -> Self {
        let cut = |bits: u128| bits.checked_shr(offset).unwrap_or(0) & mask(width.clamp(1, 128));
        Self { bits: cut(self.bits), undefined: cut(self.undefined), poison: self.poison }
    }

    /// This value with the low `width` bits of `part` in place of its own from `offset` up.
    #[must_use]
    pub fn with_part(self, part: Self, offset: u32, width: u32) -> Self {
        let place =
            |bits: u128| (bits & mask(width.clamp(1, 128))).checked_shl(offset).unwrap_or(0);
        let merge = |old: u128, new| old & !place(!0) | place(new);
        let (bits, undefined) =
            (merge(self.bits, part.bits), merge(self.undefined, part.undefined));
        Self { bits, undefined, poison: part.poison }
    }

    /// Whether this has, in its low `width` bits, every bit that `source` defines.
    pub fn refines(self, source: Self, width: u32) -> bool {
        let differing = (self.bits ^ source.bits) | self.undefined;
        source.poison
            || !self.poison && differing & !source.undefined & mask(width.clamp(1, 128)) == 0
    }

    /// The result of an operation, given each operand with its width.
    pub(super) fn compute(
        definition: &Definition,
        width: u32,
        operand: impl Fn(Id) -> (Self, u32),
    ) -> Self {
        let mut data = [Self::default(); 3];
        for (datum, &id) in data.iter_mut().zip(definition.operands()) {
            *datum = operand(id).0;
        }
        let [a, b, c] = data;
        let any = a.undefined | b.undefined | c.undefined;
        let bits = definition.eval(width, |id| (operand(id).0.bits, operand(id).1), |_| 0);
        if any == 0 {
            return Self::new(bits);
        }
        let on = |read: &dyn Fn(Id, Self) -> u128| {
            definition.eval(width, |id| (read(id, operand(id).0), operand(id).1), |_| 0)
        };
        let undefined = mask(width)
            & match *definition {
                Definition::Extract(..)
                | Definition::Apply(Zext | Sext | Concat | Bswap | Bitreverse, _) => {
                    on(&|_, datum| datum.undefined)
                }
                Definition::Apply(Shl | Lshr | Ashr | Rotl | Rotr, [value, ..])
                    if b.undefined == 0 =>
                {
                    on(&|id, datum| if id == value { datum.undefined } else { datum.bits })
                }
                Definition::Apply(Not | Xor, _) => any,
                Definition::Apply(And, _) => any & (a.bits | a.undefined) & (b.bits | b.undefined),
                Definition::Apply(Or, _) => any & !bits,
                Definition::Apply(Add | Sub | Mul | Neg, _) => any | any.wrapping_neg(),
                Definition::Apply(Equal, _) if (a.bits ^ b.bits) & !any != 0 => 0,
                Definition::Apply(Select, _) if a.undefined == 0 => {
                    if a.bits == 0 { c } else { b }.undefined
                }
                Definition::Apply(Select, _) => b.undefined | c.undefined | (b.bits ^ c.bits),
                _ => !0,
            };
        Self { bits: bits & !undefined, undefined, poison: false }
    }
}
