//! IEEE 754 arithmetic on bit patterns. Every NaN result is the positive quiet one with no payload.

use matcher_gen::expr::Float as Operation;
use matcher_runtime::expr::{mask, signed};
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

/// Computes a result of `width` bits from `values`: operands of `source` bits, then a rounding mode.
pub fn apply(operation: Operation, width: u32, source: u32, values: &[u128]) -> u128 {
    let round = match values[values.len() - 1] {
        1 => Round::TowardZero,
        2 => Round::TowardNegative,
        3 => Round::TowardPositive,
        4 => Round::NearestTiesToAway,
        _ => Round::NearestTiesToEven,
    };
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
