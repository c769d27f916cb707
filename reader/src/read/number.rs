//! The values of integer and floating-point literals.

use super::Reader;
use crate::{Constant, Error, FloatKind, MAX_DIGITS, Result, Type, TypeData, Value};
use alloc::{format, vec, vec::Vec};

impl Reader<'_, '_> {
    /// Takes a literal of this type.
    #[inline]
    pub(super) fn number(&mut self, ty: Type) -> Result<Value> {
        let text = self.syntax.spelling();
        let value = match self.syntax.types[ty] {
            TypeData::Int(bits) => match text.parse::<i64>() {
                Ok(small) => Some(Value::Int(sign_extended(small, bits))),
                Err(_) if text.len() > MAX_DIGITS => {
                    let message = format!("an integer has at most {MAX_DIGITS} digits");
                    return Err(Error::new(self.syntax.span(), message));
                }
                Err(_) => wide_integer(text, bits).map(|words| match words[..] {
                    [small] => Value::Int(small as i64),
                    _ => self.add(Constant::Wide(words.into())),
                }),
            },
            TypeData::Float(kind) if has_spare_digits(text, kind) => {
                let message = "this float has more digits than its type has bits for";
                return Err(Error::new(self.syntax.span(), message));
            }
            TypeData::Float(kind) => float(text, kind).map(|bits| match kind.bits() {
                ..=64 => Value::Float(bits as u64),
                _ => self.add(Constant::Wide([bits as u64, (bits >> 64) as u64].into())),
            }),
            _ => None,
        };
        let value = value.ok_or_else(|| self.no_value_of(ty))?;
        self.syntax.advance();
        Ok(value)
    }
}

fn has_spare_digits(text: &str, kind: FloatKind) -> bool {
    let digits = text.strip_prefix("0x").unwrap_or_default().trim_start_matches(['L', 'M', 'K']);
    let digits = if kind.bits() <= 64 { digits.trim_start_matches('0') } else { digits };
    digits.len() > kind.bits().max(64) as usize / 4
}

/// LLVM cuts a literal to its type's width.
fn sign_extended(value: i64, bits: u32) -> i64 {
    let spare = 64u32.saturating_sub(bits);
    value << spare >> spare
}

/// The fewest words that sign-extend to the value.
fn wide_integer(text: &str, bits: u32) -> Option<Vec<u64>> {
    let (digits, radix) = match text.as_bytes() {
        [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
        [b'-', digits @ ..] | digits => (digits, 10),
    };
    let mut words = vec![0u64];
    for &digit in Some(digits).filter(|digits| !digits.is_empty())? {
        let mut carry = u128::from(char::from(digit).to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            (*word, carry) = (carry as u64, carry >> 64);
        }
        words.extend((carry != 0).then_some(carry as u64));
    }
    // The highest bit that is set in `s0x..` is its sign.
    let used = words.len() as u32 * 64 - words[words.len() - 1].leading_zeros();
    let bits = if text.starts_with('s') && used > 0 { bits.min(used) } else { bits };
    words.push(0);
    if text.starts_with('-') {
        let mut carry = true;
        words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
    }
    let top = (bits as usize - 1) / 64;
    if top < words.len() {
        words.truncate(top + 1);
        words[top] = sign_extended(words[top] as i64, bits - top as u32 * 64) as u64;
    }
    while let [.., below, last] = words[..]
        && last as i64 == (below as i64) >> 63
    {
        words.pop();
    }
    Some(words)
}

/// The bits of a float. A literal with no letter is a double's, and must be exact in a narrower type.
fn float(text: &str, kind: FloatKind) -> Option<u128> {
    let hex = |digits: &str, most: usize| {
        u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= most)
    };
    let double = match (text.get(..3).unwrap_or_default(), kind) {
        ("0xH", FloatKind::Half) | ("0xR", FloatKind::Brain) => return hex(&text[3..], 4),
        ("0xK", FloatKind::X87) => return hex(&text[3..], 20),
        // The low word is written first, and a short literal is the high word alone.
        ("0xL", FloatKind::Quad) | ("0xM", FloatKind::DoubleDouble) => {
            let (low, high) = text[3..].split_at_checked(16).unwrap_or(("", &text[3..]));
            let word = |digits: &str| if digits.is_empty() { Some(0) } else { hex(digits, 16) };
            return Some(word(high)? << 64 | word(low)?);
        }
        _ if text.starts_with("0x") => u64::from_str_radix(&text[2..], 16).ok()?,
        _ => text.parse::<f64>().ok().filter(|_| text.contains('.'))?.to_bits(),
    };
    match kind {
        FloatKind::Double => Some(double.into()),
        FloatKind::Single => narrowed(double, 8, 23),
        FloatKind::Half => narrowed(double, 5, 10),
        FloatKind::Brain => narrowed(double, 8, 7),
        _ => None,
    }
}

/// A double in a format with fewer bits, if it loses nothing there.
fn narrowed(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u128> {
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i64, double & ((1 << 52) - 1));
    let (highest, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
    let (exponent, fraction, dropped) = match exponent - 1023 + highest / 2 {
        _ if double << 1 == 0 => (0, 0, 0),
        _ if exponent == 0x7ff => (highest, fraction, dropped),
        biased @ ..=0 => (0, fraction | 1 << 52, dropped + (1 - biased) as u32),
        biased if biased < highest => (biased, fraction, dropped),
        _ => return None,
    };
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (fraction.trailing_zeros() >= dropped)
        .then(|| (sign | (exponent as u64) << fraction_bits | fraction >> dropped).into())
}
