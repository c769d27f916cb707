//! The source of every choice, and the numbers that are worth choosing.

use matcher_runtime::expr::{mask, signed};
use std::hash::{BuildHasher, Hash};

/// Makes choices from a script of bytes while it lasts, and then from a seed.
///
/// A coverage-guided fuzzer writes the script, and so steers each choice on its own.
pub struct Dice<'a> {
    script: &'a [u8],
    rng: fastrand::Rng,
}

impl<'a> Dice<'a> {
    /// Dice that depend only on `key`.
    pub fn seeded(key: impl Hash) -> Self {
        let mut mixer = fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(key));
        Self { script: &[], rng: mixer.fork() }
    }

    /// Dice that follow `script`.
    pub fn scripted(script: &'a [u8]) -> Self {
        Self { script, ..Self::seeded(0) }
    }

    fn take(&mut self, bytes: usize) -> Option<u64> {
        let (taken, rest) = self.script.split_at_checked(bytes)?;
        self.script = rest;
        Some(taken.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// A number in `0..count`, where `count` is at least 1.
    pub fn below(&mut self, count: usize) -> usize {
        let bytes = (usize::BITS - (count - 1).leading_zeros()).div_ceil(8);
        let scripted = if self.script.is_empty() { None } else { self.take(bytes as usize) };
        scripted.map_or_else(|| self.rng.u64(..count as u64), |value| value % count as u64) as usize
    }

    /// True once in `count` times.
    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    /// Any 64 bits.
    pub fn word(&mut self) -> u64 {
        self.take(8).unwrap_or_else(|| self.rng.u64(..))
    }

    /// Any 128 bits.
    pub fn bits(&mut self) -> u128 {
        u128::from(self.word()) << 64 | u128::from(self.word())
    }

    /// One of `items`, unless there are none.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())])
    }

    /// One of `items`, unless there are none.
    pub fn choose<I: Iterator + Clone>(&mut self, mut items: I) -> Option<I::Item> {
        let count = items.clone().count();
        items.nth(self.below(count.max(1)))
    }

    /// One of a fixed list.
    pub fn of<T: Copy, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.below(N)]
    }

    /// An integer of `width` bits, sign-extended: a hint or something akin to one, or a bit pattern
    /// of the sort that encodings single out.
    pub(super) fn number(&mut self, width: u32, hints: &[i128]) -> i128 {
        let width = width.clamp(1, 128);
        let hint = if self.one_in(2) { self.pick(hints) } else { None };
        let value = match hint {
            Some(hint) => self.akin(hint as u128, width),
            None => self.pattern(width),
        };
        signed(value, width)
    }

    /// An integer in a range, often at one of its ends.
    pub(super) fn number_in(&mut self, (low, high): (i128, i128), hints: &[i128]) -> i128 {
        let span = high.abs_diff(low);
        if span <= u32::MAX.into() && self.one_in(4) {
            return self.of([low, high]);
        }
        let width = 129 - (low ^ low >> 127 | high ^ high >> 127).leading_zeros();
        let value = self.number(width, hints);
        match (low..=high).contains(&value) {
            true => value,
            false => low.wrapping_add_unsigned(self.bits() % span.saturating_add(1)),
        }
    }

    fn akin(&mut self, hint: u128, width: u32) -> u128 {
        let amount = (hint % 129) as u32;
        let ones = if amount == 0 { 0 } else { mask(amount) };
        match self.below(20) {
            0..=6 => hint,
            7..=9 => hint.wrapping_add(1),
            10..=12 => hint.wrapping_sub(1),
            13 => hint.wrapping_neg().wrapping_sub(self.below(2) as u128),
            14 => u128::from(width).wrapping_sub(hint),
            15 => self.of([ones, !ones, ones.wrapping_add(1)]),
            16 => hint << self.of([1, 2, 3, 4, 8, 12, 16, 32]),
            17 => hint ^ 1 << self.below(width as usize),
            18 => hint & self.pattern(width),
            _ => hint.wrapping_add(self.pattern(width)),
        }
    }

    fn pattern(&mut self, width: u32) -> u128 {
        let place = self.below(width as usize) as u32;
        let length = 1 + self.below(width as usize) as u32;
        let short = |dice: &mut Self| {
            let bits = dice.of([4, 8, 12, 13, 16, 20, 32]);
            signed(dice.word().into(), bits + dice.below(2) as u32 * 32) as u128 & mask(bits)
        };
        let value = match self.below(16) {
            0 => self.below(3) as u128,
            1 => self.below(17) as u128,
            2 => self.below(width as usize + 2) as u128,
            3 => 1 << place,
            4 => mask(length),
            5 => (1u128 << (self.of([8, 12, 16, 32, width]).min(width) - 1) << self.below(2))
                .wrapping_sub(self.below(2) as u128),
            6 => mask(length) << place,
            7 => short(self),
            8 => short(self) << self.of([1, 2, 3, 4, 12, 16, 32, 48]),
            9 => (short(self) << place).wrapping_add(self.of([0, 0, 1]) * short(self)),
            10 => (0..width.div_ceil(16)).fold(0, |value, _| {
                let any = u128::from(self.word() as u16);
                value << 16 | self.of([0, 0xffff, any])
            }),
            11 => {
                let period = self.of([2, 4, 8, 16, 32]);
                let run = mask(1 + length % period) << (place % period);
                let any = u128::from(self.word());
                let unit = self.of([run | run >> period, any]) & mask(period);
                (0..128 / period).fold(0, |value, _| value << period | unit)
            }
            12 => short(self).wrapping_mul(self.of([3, 5, 9])),
            13 => {
                let value = short(self) & mask(width);
                value << place | (value >> 1) >> (width - 1 - place)
            }
            14 => self.bits() & mask(length),
            _ => self.bits(),
        };
        match self.below(8) {
            0 => !value,
            1 => value.wrapping_neg(),
            _ => value,
        }
    }

    /// The bits of a float: a special value, a short fraction, or one near the limit of an integer.
    pub(super) fn float(&mut self, width: u32) -> u128 {
        let exponent_bits = match width {
            16 => 5,
            32 => 8,
            64 => 11,
            80 | 128 => 15,
            _ => return self.pattern(width.clamp(1, 128)),
        };
        let fraction_bits = width - 1 - exponent_bits;
        let (top, bias) = (mask(exponent_bits), mask(exponent_bits - 1));
        let exponent = match self.below(8) {
            0 => 0,
            1 => self.of([top, top, top - 1, 1]),
            2 => (bias + self.of([7, 8, 15, 16, 30, 31, 32, 62, 63, 64])).min(top),
            3 => self.bits() & top,
            // Only the unsigned conversions can take these.
            4 => (bias + self.of([31, 63])).min(top),
            _ => bias - 4 + self.below(10) as u128,
        };
        let fraction = match self.below(6) {
            0 | 1 => 0,
            2 | 3 => (self.below(16) as u128) << (fraction_bits - 4),
            4 => self.of([1, !0]),
            _ => self.bits(),
        };
        let sign = u128::from(self.one_in(3)) << (width - 1);
        sign | exponent << fraction_bits | fraction & mask(fraction_bits)
    }
}
