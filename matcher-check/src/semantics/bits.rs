//! Bit patterns of any width, and the operations of expressions on them.

use matcher_gen::expr::{Definition, Id, Operator, WORD_BITS};
use matcher_runtime::expr::mask;
use num_bigint::{BigInt, BigUint};
use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};
use std::sync::Arc;

/// An unsigned number. One that fits 128 bits allocates nothing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bits(Form);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Form {
    /// The halves of a `u128`, whose own alignment would make every value a third larger.
    Word([u64; 2]),
    Long(Arc<BigUint>),
}

impl Bits {
    /// No bit set.
    pub const ZERO: Self = Self::new(0);

    /// The bits of a number.
    pub const fn new(value: u128) -> Self {
        Self(Form::Word([value as u64, (value >> 64) as u64]))
    }

    /// The low `width` bits set.
    #[inline]
    pub fn ones(width: u32) -> Self {
        match width {
            0 => Self::ZERO,
            1..=WORD_BITS => Self::new(mask(width)),
            _ => ((BigUint::from(1u8) << width) - 1u8).into(),
        }
    }

    /// `width` bits, made of as many of `words` as that takes, the first lowest.
    pub fn from_words(width: u32, mut words: impl FnMut() -> u128) -> Self {
        let offsets = (0..width).step_by(WORD_BITS as usize);
        offsets.fold(Self::ZERO, |all, at| &all | &(&Self::new(words()) << at)).low(width)
    }

    /// The number, if it fits.
    #[inline]
    pub fn as_word(&self) -> Option<u128> {
        match self.0 {
            Form::Word([low, high]) => Some(u128::from(high) << 64 | u128::from(low)),
            Form::Long(_) => None,
        }
    }

    /// The low 128 bits.
    #[inline]
    pub fn word(&self) -> u128 {
        self.as_word().or_else(|| self.low(WORD_BITS).as_word()).unwrap_or_default()
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.as_word() == Some(0)
    }

    /// The low `width` bits.
    #[inline]
    #[must_use]
    pub fn low(&self, width: u32) -> Self {
        match self.as_word() {
            Some(_) if width >= WORD_BITS => self.clone(),
            _ => self & &Self::ones(width),
        }
    }

    /// `width` bits from `offset` up.
    #[inline]
    #[must_use]
    pub fn field(&self, offset: u32, width: u32) -> Self {
        (self >> offset).low(width)
    }

    /// The bits that are set here and clear in `other`.
    #[inline]
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        self ^ &(self & other)
    }

    /// How many of the low bits are clear, unless all are.
    pub fn trailing_zeros(&self) -> Option<u32> {
        match self.as_word() {
            Some(word) => (word != 0).then(|| word.trailing_zeros()),
            None => self.long().trailing_zeros().map(|count| count as u32),
        }
    }

    /// The same number, for arithmetic of any size.
    pub fn long(&self) -> BigUint {
        match &self.0 {
            Form::Long(long) => BigUint::clone(long),
            Form::Word(_) => self.word().into(),
        }
    }

    /// The number that `width` bits stand for in two's complement.
    pub fn signed(&self, width: u32) -> BigInt {
        BigInt::from(self.long()) - (BigInt::from(self.field(width - 1, 1).word()) << width)
    }

    /// The low `width` bits of a number in two's complement.
    pub fn wrapping(value: &BigInt, width: u32) -> Self {
        (value & BigInt::from(Self::ones(width).long())).into_parts().1.into()
    }

    /// The result of an operation of `width` bits, given each operand with its width.
    #[inline]
    pub fn compute<'a>(
        definition: &Definition,
        width: u32,
        operand: impl Fn(Id) -> (&'a Self, u32),
    ) -> Self {
        if definition.operands().iter().all(|&id| operand(id).1 <= WORD_BITS) && width <= WORD_BITS
        {
            let word = |id| (operand(id).0.word(), operand(id).1);
            return Self::new(definition.eval(width, word, |_| 0));
        }
        match *definition {
            Definition::Input(_) => Self::ZERO,
            Definition::Constant(value) => Self::new(value),
            Definition::Extract(source, low) => operand(source).0.field(low, width),
            Definition::Apply(operator, [first, ..]) => {
                let value = |at| {
                    definition.operands().get(at).map_or(operand(first).0, |&id| operand(id).0)
                };
                apply_wide(operator, width, operand(first).1, [0, 1, 2].map(value))
            }
        }
    }
}

/// As [`matcher_runtime::expr::apply`], at any width.
fn apply_wide(operator: Operator, width: u32, source: u32, [a, b, c]: [&Bits; 3]) -> Bits {
    use Operator::*;
    let whole = |value: &Bits| BigInt::from(value.long());
    let amount = b.as_word().map_or(width, |amount| amount.min(width.into()) as u32);
    let reverse = |step: u32| {
        let fields = (0..width).step_by(step as usize).map(|at| a.field(at, step));
        fields.fold(Bits::ZERO, |above, field| &(&above << step) | &field)
    };
    let exact: BigInt = match operator {
        Input | Constant | SkipIfClear | SkipIfSet | Extract | Zext => return a.clone(),
        Not => return a ^ &Bits::ones(width),
        And => return a & b,
        Or => return a | b,
        Xor => return a ^ b,
        Shl => return (a << amount).low(width),
        Lshr => return a >> amount,
        Concat => return &(a << (width - source)) | b,
        Select => return if a.is_zero() { c } else { b }.clone(),
        Bswap => return reverse(8),
        Bitreverse => return reverse(1),
        Rotl | Rotr => {
            let by = Bits::from(b.long() % width).word() as u32;
            let up = if operator == Rotl { by } else { width - by };
            return (&(a << up) | &(a >> (width - up))).low(width);
        }
        Neg => -whole(a),
        Clz => (u64::from(source) - a.long().bits()).into(),
        Ctz => a.trailing_zeros().unwrap_or(source).into(),
        Popcount => a.long().count_ones().into(),
        Sext => a.signed(source),
        Add => whole(a) + whole(b),
        Sub => whole(a) - whole(b),
        Mul => whole(a) * whole(b),
        Sdiv if b.is_zero() && !a.field(source - 1, 1).is_zero() => 1.into(),
        Udiv | Sdiv if b.is_zero() => (-1).into(),
        Urem | Srem if b.is_zero() => whole(a),
        Udiv => whole(a) / whole(b),
        Urem => whole(a) % whole(b),
        Sdiv => a.signed(source) / b.signed(source),
        Srem => a.signed(source) % b.signed(source),
        Ashr => a.signed(source) >> amount,
        Equal => u8::from(a == b).into(),
        Ult => u8::from(a.long() < b.long()).into(),
        Slt => u8::from(a.signed(source) < b.signed(source)).into(),
    };
    Bits::wrapping(&exact, width)
}

impl Default for Bits {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<BigUint> for Bits {
    fn from(long: BigUint) -> Self {
        u128::try_from(&long).map_or_else(|_| Self(Form::Long(long.into())), Self::new)
    }
}

impl std::fmt::LowerHex for Bits {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::LowerHex::fmt(&self.long(), out)
    }
}

impl std::fmt::Debug for Bits {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{self:#x}")
    }
}

macro_rules! bitwise {
    ($($name:ident $method:ident),*) => {$(
        impl $name for &Bits {
            type Output = Bits;

            #[inline]
            fn $method(self, other: Self) -> Bits {
                match self.as_word().zip(other.as_word()) {
                    Some((a, b)) => Bits::new(a.$method(b)),
                    None => self.long().$method(other.long()).into(),
                }
            }
        }
    )*};
}

bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Shl<u32> for &Bits {
    type Output = Bits;

    #[inline]
    fn shl(self, by: u32) -> Bits {
        match self.as_word() {
            Some(word) if word == 0 || by <= word.leading_zeros() => {
                Bits::new(word.unbounded_shl(by))
            }
            _ => (self.long() << by).into(),
        }
    }
}

impl Shr<u32> for &Bits {
    type Output = Bits;

    #[inline]
    fn shr(self, by: u32) -> Bits {
        self.as_word()
            .map_or_else(|| (self.long() >> by).into(), |word| Bits::new(word.unbounded_shr(by)))
    }
}

#[cfg(test)]
#[test]
fn wide_operations_agree_with_those_of_tables() {
    use Operator::*;
    let mut random = fastrand::Rng::with_seed(2);
    let operators = [
        Not, Neg, Clz, Ctz, Popcount, Bswap, Bitreverse, Zext, Sext, Add, Sub, Mul, Udiv, Urem,
        Sdiv, Srem, And, Or, Xor, Shl, Lshr, Ashr, Rotl, Rotr, Equal, Ult, Slt, Concat, Select,
    ];
    for operator in operators.repeat(200) {
        let source = 8 * random.u32(1..=8);
        let width = match operator {
            Zext | Sext | Concat => 2 * source,
            Equal | Ult | Slt => 1,
            _ => source,
        };
        let values =
            [0; 3].map(|_| (random.i128(..) >> random.u32(50..128)) as u128 & mask(source));
        let [a, b, c] = values.map(Bits::new);
        let expected = matcher_runtime::expr::apply(operator, width, source, values);
        let found = apply_wide(operator, width, source, [&a, &b, &c]);
        assert_eq!(found.as_word(), Some(expected), "{operator:?} {values:x?}");
    }
}
