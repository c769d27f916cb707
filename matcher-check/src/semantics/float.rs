//! IEEE 754 arithmetic on bit patterns. Every NaN result is the positive quiet one with no payload.

use super::bits::Bits;
use matcher_gen::expr::{Float as Operation, WORD_BITS};
use matcher_runtime::expr::{mask, signed};
use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

/// Evaluates `$body` with `$format` as the float type of `$bits` bits.
macro_rules! with_format {
    ($bits:expr, $format:ident => $body:expr) => {
        match $bits {
            16 => {
                type $format = Half;
                $body
            }
            32 => {
                type $format = Single;
                $body
            }
            64 => {
                type $format = Double;
                $body
            }
            80 => {
                type $format = X87DoubleExtended;
                $body
            }
            _ => {
                type $format = Quad;
                $body
            }
        }
    };
}

fn rounding(mode: u128) -> Round {
    match mode {
        1 => Round::TowardZero,
        2 => Round::TowardNegative,
        3 => Round::TowardPositive,
        4 => Round::NearestTiesToAway,
        _ => Round::NearestTiesToEven,
    }
}

/// [`apply`] for integers of any width.
pub fn apply_wide(operation: Operation, width: u32, source: u32, values: &[Bits]) -> Bits {
    let words: Vec<_> = values.iter().map(Bits::word).collect();
    if width.max(source) <= WORD_BITS {
        return Bits::new(apply(operation, width, source, &words));
    }
    let is_signed = matches!(operation, Operation::FromSigned | Operation::ToSigned);
    let round = rounding(words[1]);
    if operation.gives_float() {
        let value = if is_signed { values[0].signed(source) } else { values[0].long().into() };
        let text = format!("{value:#x}p0");
        return Bits::new(with_format!(width, F => {
            F::from_str_r(&text, round).expect("it is a hexadecimal float").value.to_bits()
        }));
    }
    let limit = BigInt::from(1) << (width - u32::from(is_signed));
    let whole = with_format!(source, F => integer_of(F::from_bits(words[0]), round, &limit));
    let least = if is_signed { -&limit } else { 0.into() };
    Bits::wrapping(&whole.clamp(least, limit - 1), width)
}

fn integer_of<F: Float>(value: F, round: Round, infinity: &BigInt) -> BigInt {
    let value = value.round_to_integral(round).value;
    let size = if value.is_finite_non_zero() {
        let (places, exponent) = (F::PRECISION as i32 - 1, value.ilogb());
        BigInt::from(value.abs().scalbn(places - exponent).to_u128(128).value) << exponent >> places
    } else {
        infinity * u8::from(value.is_infinite())
    };
    if value.is_negative() { -size } else { size }
}

/// `fmod`, `ldexp` or `powi` of a float and a second operand of `bits` bits. To the solver these
/// are only names, but they have exact values.
pub fn library(name: &str, width: u32, first: u128, (second, bits): (&Bits, u32)) -> Option<u128> {
    fn call<F: Float>(name: &str, a: F, (second, bits): (&Bits, u32)) -> Option<F> {
        let (number, far) = (second.signed(bits), BigInt::from(1 << 20));
        match name {
            "fmod" => Some(a.c_fmod(F::from_bits(second.word())).value),
            "ldexp" => Some(a.scalbn(number.clamp(-&far, far).try_into().ok()?)),
            "powi" => Some(power(a, &number)),
            _ => None,
        }
    }
    matches!(width, 16 | 32 | 64 | 80 | 128).then_some(())?;
    with_format!(width, F => call(name, F::from_bits(first), (second, bits)).map(canonical))
}

/// By squaring, from the lowest bit of the exponent up, as the compilers' libraries do.
fn power<F: Float>(mut square: F, exponent: &BigInt) -> F {
    let (one, size) = (F::from_u128(1).value, exponent.magnitude());
    let mut product = one;
    for bit in 0..size.bits() {
        product = if size.bit(bit) { (product * square).value } else { product };
        square = (square * square).value;
    }
    if exponent.sign() == Sign::Minus { (one / product).value } else { product }
}

/// Computes a result of `width` bits from `values`: operands of `source` bits, then a rounding mode.
pub fn apply(operation: Operation, width: u32, source: u32, values: &[u128]) -> u128 {
    let round = rounding(values[values.len() - 1]);
    let (a, bits, unused) = (values[0], width as usize, &mut false);
    match operation {
        // The library cannot make a number that is only a sign.
        Operation::ToSigned if width == 1 => apply(operation, 2, source, values) >> 1,
        Operation::ToSigned => with_format!(source, F => {
            F::from_bits(a).to_i128_r(bits, round, unused).value as u128 & mask(width)
        }),
        Operation::ToUnsigned => {
            with_format!(source, F => F::from_bits(a).to_u128_r(bits, round, unused).value)
        }
        Operation::FromSigned => {
            with_format!(width, F => F::from_i128_r(signed(a, source), round).value.to_bits())
        }
        Operation::FromUnsigned => {
            with_format!(width, F => F::from_u128_r(a, round).value.to_bits())
        }
        Operation::Convert => with_format!(source, From => with_format!(width, To => {
            canonical::<To>(From::from_bits(a).convert_r(round, unused).value)
        })),
        _ => with_format!(width, F => canonical(arithmetic::<F>(operation, values, round))),
    }
}

/// The NaN that arithmetic gives.
pub fn quiet_nan(width: u32) -> u128 {
    with_format!(width, F => F::NAN.to_bits())
}

fn canonical<F: Float>(value: F) -> u128 {
    if value.is_nan() { F::NAN } else { value }.to_bits()
}

fn arithmetic<F: Float>(operation: Operation, values: &[u128], round: Round) -> F {
    let (a, b) = (F::from_bits(values[0]), F::from_bits(values[1]));
    match operation {
        Operation::Add => a.add_r(b, round).value,
        Operation::Sub => a.sub_r(b, round).value,
        Operation::Mul => a.mul_r(b, round).value,
        Operation::Div => a.div_r(b, round).value,
        Operation::Fma => a.mul_add_r(b, F::from_bits(values[2]), round).value,
        Operation::Sqrt => square_root(a, round),
        _ => a.round_to_integral(round).value,
    }
}

/// `rustc_apfloat` has no square root. This one works digit by digit on the significand.
fn square_root<F: Float>(value: F, round: Round) -> F {
    if value.is_negative() && !value.is_zero() {
        return F::NAN;
    } else if !value.is_finite_non_zero() {
        return value;
    }
    let (precision, exponent) = (F::PRECISION as i32, value.ilogb());
    let half = exponent.div_euclid(2);
    // The value scaled into [1, 4), as an integer with an even number of fraction bits.
    let pairs = precision / 2;
    let significand = value.scalbn(2 * (pairs - half)).to_u128(128);
    let (mut root, mut rest) = (0u128, 0u128);
    for pair in (pairs - precision - 1..=pairs).rev() {
        rest = rest << 2 | if pair >= 0 { significand.value >> (2 * pair) & 3 } else { 0 };
        let trial = root << 2 | 1;
        root = root << 1 | u128::from(rest >= trial);
        rest -= if rest >= trial { trial } else { 0 };
    }
    // Two bits beyond the precision, the last one sticky, round as the exact root would.
    F::from_u128_r(root | u128::from(rest != 0), round).value.scalbn(half - precision - 1)
}

#[cfg(test)]
#[test]
fn arithmetic_agrees_with_the_host() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let bits = [0; 3].map(|_| random.u64(..) >> random.choice([0, 1, 12]).unwrap());
        let [a, b, c] = bits.map(f64::from_bits);
        let check = |operation, operands: &[u64], expected: f64| {
            let values: Vec<u128> = operands.iter().map(|&bits| bits.into()).chain([0]).collect();
            let expected = if expected.is_nan() { 0x7ff8 << 48 } else { expected.to_bits() };
            assert_eq!(
                apply(operation, 64, 64, &values),
                expected.into(),
                "{operation:?} {bits:x?}"
            );
        };
        check(Operation::Sqrt, &bits[..1], a.sqrt());
        check(Operation::Sub, &bits[..2], a - b);
        check(Operation::Fma, &bits, a.mul_add(b, c));
        check(Operation::Round, &bits[..1], a.round_ties_even());
        check(Operation::FromSigned, &bits[..1], bits[0] as i64 as f64);
        let values = [bits[0].into(), 1];
        assert_eq!(apply(Operation::ToSigned, 32, 64, &values), (a as i32 as u32).into());
        assert_eq!(apply(Operation::ToUnsigned, 32, 64, &values), (a as u32).into());
        let single = f32::from_bits(bits[1] as u32 % 0x7f80_0000);
        let root = apply(Operation::Sqrt, 32, 32, &[single.to_bits().into(), 0]);
        assert_eq!(root, single.sqrt().to_bits().into());
    }
    assert_eq!(apply(Operation::Sqrt, 16, 16, &[0x4000, 3]), 0x3da9);
}

#[test]
fn a_float_saturates_to_one_signed_bit() {
    let convert = |value: f32| apply(Operation::ToSigned, 1, 32, &[value.to_bits().into(), 1]);
    assert_eq!([-9.0, -1.0, -0.5, 1.0, 9.0].map(convert), [1, 1, 0, 0, 0]);
}

#[test]
fn wide_conversions_agree_with_the_host() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..2000 {
        let (number, up) = (random.i128(..) >> random.u32(..128), random.i32(0..100));
        let wide = Bits::wrapping(&(BigInt::from(number) << up), 256);
        let float = apply_wide(Operation::FromSigned, 64, 256, &[wide, Bits::ZERO]);
        assert_eq!(float.word(), (number as f64 * 2f64.powi(up)).to_bits().into());
        let back = apply_wide(Operation::ToSigned, 256, 64, &[float, Bits::new(1)]);
        assert_eq!(back.signed(256), BigInt::from(number as f64 as i128) << up);
    }
}
