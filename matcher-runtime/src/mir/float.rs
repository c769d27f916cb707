//! Floating-point constants as LLVM spells them: a `float` as the `double` of the same value, and
//! other formats as their bits after a letter.

use crate::ir::{Constant, Format};
use alloc::{format, string::String};
use core::fmt::Write;

/// Each format with its type in IR and the letter after its `0x`.
const FORMATS: [(Format, &str, &str); 6] = [
    (Format::Half, "half", "H"),
    (Format::BFloat, "bfloat", "R"),
    (Format::Float, "float", ""),
    (Format::Double, "double", ""),
    (Format::X87, "x86_fp80", "K"),
    (Format::Quad, "fp128", "L"),
];

const FRACTION: u32 = 52;
const TOP_EXPONENT: u64 = 0x7ff;
const BIAS: i32 = 1023;

pub(super) fn format_named(name: &str) -> Option<Format> {
    FORMATS.iter().find(|row| row.1 == name).map(|row| row.0)
}

/// The bits of a literal, if the format holds its value exactly.
pub(super) fn parse(format: Format, literal: &str) -> Option<u128> {
    let letter = FORMATS.iter().find(|row| row.0 == format)?.2;
    let double = match literal.strip_prefix("0x") {
        Some(hex) if !letter.is_empty() && hex.starts_with(letter) => {
            let bits = u128::from_str_radix(&hex[1..], 16).ok()?;
            let fits = 128 - bits.leading_zeros() <= format.bits();
            return fits.then_some(swap_quad(format, bits));
        }
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => literal.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits(),
    };
    let bits = match format {
        Format::Double => double,
        Format::Float => narrow(double, 8, 23)?,
        Format::Half => narrow(double, 5, 10)?,
        Format::BFloat => narrow(double, 8, 7)?,
        _ => return None,
    };
    Some(bits.into())
}

/// An `fp128` is written with its low half first.
fn swap_quad(format: Format, bits: u128) -> u128 {
    if format == Format::Quad { bits.rotate_left(64) } else { bits }
}

/// A double in a smaller format, unless that loses bits. Casts may change a NaN; this does not.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let (exponent, fraction) = (double >> FRACTION & TOP_EXPONENT, double % (1 << FRACTION));
    let top = (1 << exponent_bits) - 1;
    let rebiased = exponent as i32 - BIAS + top / 2;
    let (exponent, significand, further) = match exponent {
        TOP_EXPONENT => (top, fraction, 0),
        0 if fraction == 0 => (0, 0, 0),
        _ if rebiased >= top => return None,
        _ if rebiased > 0 => (rebiased, fraction, 0),
        _ => (0, fraction | 1 << FRACTION, (1 - rebiased) as u32),
    };
    let dropped = FRACTION - fraction_bits + further;
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (significand.trailing_zeros() >= dropped)
        .then(|| sign | (exponent as u64) << fraction_bits | significand >> dropped)
}

fn widen(float: u32) -> u64 {
    let value = f32::from_bits(float);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    let float = u64::from(float);
    float >> 31 << 63 | TOP_EXPONENT << FRACTION | (float % (1 << 23)) << (FRACTION - 23)
}

/// Writes a constant with its type, as in `i32 7` or `float 1.500000e+00`.
pub(super) fn write(out: &mut String, Constant { format, bits }: Constant) {
    let Some((_, name, letter)) = FORMATS.iter().find(|row| row.0 == format) else {
        _ = match format.bits() {
            1 => write!(out, "i1 {}", bits != 0),
            width => write!(out, "i{width} {}", bits as i128),
        };
        return;
    };
    if !letter.is_empty() {
        let digits = format.bits() as usize / 4;
        _ = write!(out, "{name} 0x{letter}{:0digits$X}", swap_quad(format, bits));
        return;
    }
    let double = if format == Format::Float { widen(bits as u32) } else { bits as u64 };
    let short = format!("{:.6e}", f64::from_bits(double));
    let exact = short.split_once('e').filter(|_| short.parse().map(f64::to_bits) == Ok(double));
    _ = match exact.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => write!(out, "{name} {digits}e{power:+03}"),
        None => write!(out, "{name} 0x{double:X}"),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_have_the_bits_that_llvm_gives_them() {
        for (format, literal, bits) in [
            (Format::Float, "1.500000e+00", Some(0x3fc0_0000)),
            (Format::Float, "0x3FB99999A0000000", Some(0x3dcc_cccd)),
            (Format::Float, "0x36A0000000000000", Some(1)),
            (Format::Float, "0x7FF4000000000000", Some(0x7fa0_0000)),
            (Format::Float, "0.1", None),
            (Format::Float, "1.0e+39", None),
            (Format::Float, "0x1", None),
            (Format::Half, "-2.0", Some(0xc000)),
            (Format::Half, "0xH13C00", None),
            (Format::BFloat, "1.0", Some(0x3f80)),
            (Format::Double, "-0.0", Some(1 << 63)),
            (Format::Double, "nan", None),
            (Format::X87, "0xK3FFF8000000000000000", Some(0x3fff_8000_0000_0000_0000)),
            (Format::Quad, "0xL00000000000000013FFF000000000000", Some(0x3fff << 112 | 1)),
        ] {
            assert_eq!(parse(format, literal), bits, "{literal}");
        }
    }

    #[test]
    fn every_constant_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for (format, ..) in FORMATS.into_iter().cycle().take(30_000) {
            let sparse = random.u128(..) << random.u32(..128) | random.u128(..2) << 127;
            let bits = sparse >> (128 - format.bits());
            let mut text = String::new();
            write(&mut text, Constant { format, bits });
            let (name, literal) = text.split_once(' ').unwrap();
            assert_eq!(parse(format_named(name).unwrap(), literal), Some(bits), "{text}");
        }
    }
}
