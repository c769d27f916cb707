//! What is known of one value, and what each operation makes of it.

use crate::table::Upper;

/// A mask of the low `bits`.
pub(super) fn low(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// Facts of a value of 1 to 64 bits. The masks are clear above the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Facts {
    pub zeros: u64,
    pub ones: u64,
    /// How many top bits are equal, from 1 to the width.
    pub sign: u32,
    pub width: u32,
}

impl Facts {
    pub fn unknown(width: u32) -> Facts {
        Facts { zeros: 0, ones: 0, sign: 1, width }
    }

    pub fn constant(width: u32, value: u64) -> Facts {
        Facts::unknown(width).with(!value, value, 1)
    }

    /// Other facts of a value of the same width, cut to that width.
    fn with(self, zeros: u64, ones: u64, sign: u32) -> Facts {
        let mask = low(self.width);
        Facts { zeros: zeros & mask, ones: ones & mask, sign: sign.clamp(1, self.width), ..self }
    }

    /// Lets the masks inform the count of sign bits.
    pub fn settled(self) -> Facts {
        let leading = |mask: u64| (mask << (64 - self.width)).leading_ones();
        Facts { sign: self.sign.max(leading(self.zeros)).max(leading(self.ones)), ..self }
    }

    /// The greatest unsigned value.
    pub fn max(self) -> u64 {
        !self.zeros & low(self.width)
    }

    /// The value, if every bit is known.
    pub fn value(self) -> Option<u64> {
        (self.max() == self.ones).then_some(self.ones)
    }

    /// Adds that the unsigned value does not exceed `bound`.
    pub fn at_most(self, bound: u64) -> Facts {
        let above = !low(64 - bound.leading_zeros());
        self.with(self.zeros | above, self.ones & !above, self.sign)
    }

    /// What holds whichever of the two the value is.
    pub fn either(self, other: Facts) -> Facts {
        self.with(self.zeros & other.zeros, self.ones & other.ones, self.sign.min(other.sign))
    }

    pub fn and(self, other: Facts) -> Facts {
        self.with(self.zeros | other.zeros, self.ones & other.ones, self.sign.min(other.sign))
    }

    pub fn or(self, other: Facts) -> Facts {
        self.not().and(other.not()).not()
    }

    pub fn xor(self, other: Facts) -> Facts {
        self.and(other.not()).or(self.not().and(other))
    }

    fn not(self) -> Facts {
        Facts { zeros: self.ones, ones: self.zeros, ..self }
    }

    /// A carry is known where the least and the greatest sum agree on it.
    pub fn add(self, other: Facts) -> Facts {
        let least = self.ones.wrapping_add(other.ones);
        let greatest = self.max().wrapping_add(other.max());
        let carries_differ = least ^ self.ones ^ other.ones ^ greatest ^ self.max() ^ other.max();
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !carries_differ;
        self.with(!least & known, least & known, self.sign.min(other.sign) - 1)
    }

    pub fn sub(self, other: Facts) -> Facts {
        self.not().add(other).not()
    }

    pub fn mul(self, other: Facts) -> Facts {
        let known = |facts: Facts| (facts.zeros | facts.ones).trailing_ones();
        let (exact, product) =
            (low(known(self).min(known(other))), self.ones.wrapping_mul(other.ones));
        let trailing = low(self.zeros.trailing_ones() + other.zeros.trailing_ones());
        let sign = (self.sign + other.sign).saturating_sub(self.width + 1);
        self.with(!product & exact | trailing, product & exact, sign)
            .at_most(self.max().saturating_mul(other.max()))
    }

    pub fn urem(self, divisor: Facts) -> Facts {
        match divisor.value().filter(|value| value.is_power_of_two()) {
            Some(power) => self.and(Facts::constant(self.width, power - 1)),
            None => {
                Facts::unknown(self.width).at_most(self.max().min(divisor.max().wrapping_sub(1)))
            }
        }
    }

    /// The least and greatest amounts by which this shifts a value of `width` bits. One that may be
    /// too large could be any, since machines take it modulo the width.
    pub fn amounts(self, width: u32) -> (u32, u32) {
        if self.max() < width.into() {
            (self.ones as u32, self.max() as u32)
        } else {
            (0, width - 1)
        }
    }

    pub fn shl(self, (least, most): (u32, u32)) -> Facts {
        let sign = self.sign.saturating_sub(most);
        if least == most {
            return self.with(self.zeros << least | low(least), self.ones << least, sign);
        }
        self.with(low(self.zeros.trailing_ones() + least), 0, sign)
            .at_most(self.max().saturating_mul(1 << most))
    }

    pub fn lshr(self, (least, most): (u32, u32)) -> Facts {
        let (zeros, ones) = if least == most { (self.zeros, self.ones) } else { (0, 0) };
        self.with(zeros >> least, ones >> least, 1).at_most(self.max() >> least)
    }

    pub fn ashr(self, (least, most): (u32, u32)) -> Facts {
        let moved = |mask: u64| {
            let unused = 64 - self.width;
            let kept = if least == most {
                mask << unused
            } else {
                !(u64::MAX.unbounded_shr((mask << unused).leading_ones()))
            };
            (kept as i64 >> least) as u64 >> unused
        };
        self.with(moved(self.zeros), moved(self.ones), self.sign + least)
    }

    /// Truncates, or extends with `upper` in the new bits.
    pub fn resize(self, width: u32, upper: Upper) -> Facts {
        let (resized, above) = (Facts::unknown(width), !low(self.width));
        let copied = |mask: u64| if mask >> (self.width - 1) == 0 { mask } else { mask | above };
        if width <= self.width || upper == Upper::Sign {
            let sign = (self.sign + width).saturating_sub(self.width);
            return resized.with(copied(self.zeros), copied(self.ones), sign);
        }
        resized.with(self.zeros | if upper == Upper::Zero { above } else { 0 }, self.ones, 1)
    }
}
