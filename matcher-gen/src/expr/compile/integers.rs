//! Types the operators and built-in functions on integers.

use super::value::Value;
use super::{Compiler, Typed, wrong_count};
use crate::expr::Operator::*;
use crate::expr::builtin::{BUILTINS, Builtin};
use crate::expr::{Id, MAX_BITS, WORD_BITS};

impl Compiler<'_> {
    /// Applies the built-in `name`, if there is one.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Value]) -> Option<Typed<Value>> {
        let builtin = match (name, arguments) {
            ("-", [_]) => Builtin::Unary(Neg),
            _ => BUILTINS.iter().find(|builtin| builtin.0 == name)?.1,
        };
        let expected = match builtin {
            Builtin::Unary(_) | Builtin::Width => 1,
            Builtin::Bits => 3,
            Builtin::Concatenate => arguments.len().max(1),
            _ => 2,
        };
        if arguments.len() != expected {
            return Some(Err(wrong_count(name, expected, arguments.len())));
        }
        Some(self.apply(builtin, name, arguments))
    }

    /// A constant argument that must lie in `low..=high`.
    pub(super) fn bounded(&self, value: &Value, what: &str, low: u32, high: u32) -> Typed<u32> {
        let number = self.number(value).ok_or_else(|| format!("{what} must be a constant"))?;
        let in_range = u32::try_from(number).ok().filter(|number| (low..=high).contains(number));
        in_range.ok_or_else(|| format!("{what} must be {low} to {high}, not {number}"))
    }

    /// Only semantics can be wider than what a table computes.
    pub(super) fn max_bits(&self) -> u32 {
        if self.calls.is_some() { MAX_BITS } else { WORD_BITS }
    }

    pub(super) fn leading_width(&self, value: &Value) -> Typed<u32> {
        self.bounded(value, "the width, which comes first,", 1, self.max_bits())
    }

    /// Joins one part or more, the first highest.
    pub(super) fn concatenate(&mut self, parts: &[Value]) -> Typed<Id> {
        let part = |value: &Value| match value {
            Value::Bits(id) => Ok(*id),
            _ => Err("each part needs a width, as in `0u12`"),
        };
        let mut result = part(&parts[0])?;
        for next in &parts[1..] {
            let next = part(next)?;
            if self.graph.width(result) + self.graph.width(next) > self.max_bits() {
                return Err(format!("the result is wider than {} bits", self.max_bits()));
            }
            result = self.graph.binary(Concat, result, next);
        }
        Ok(result)
    }

    fn apply(&mut self, builtin: Builtin, name: &str, arguments: &[Value]) -> Typed<Value> {
        let first = &arguments[0];
        Ok(Value::Bits(match builtin {
            Builtin::Unary(operator @ (Not | Neg)) => return self.unary(operator, first),
            Builtin::Binary(operator) => return self.binary(operator, first, &arguments[1]),
            Builtin::Unary(operator) => {
                let value = self.bits(first)?;
                if operator == Bswap && !self.graph.width(value).is_multiple_of(8) {
                    return Err("`bswap` needs whole bytes".into());
                }
                self.graph.unary(operator, value)
            }
            Builtin::Width => {
                let value = self.bits(first)?;
                return Ok(Value::Literal(self.graph.width(value).into()));
            }
            Builtin::Compare { operator, swapped, negated } => {
                let (a, b) = (&arguments[usize::from(swapped)], &arguments[usize::from(!swapped)]);
                let holds = self.compare(operator, a, b)?;
                if negated { self.graph.not(holds) } else { holds }
            }
            Builtin::Resize(operator) => {
                let width = self.leading_width(first)?;
                let value = match arguments[1] {
                    Value::Literal(number) if operator == Extract => {
                        self.graph.number(number, width)
                    }
                    Value::Bits(id) => id,
                    _ if operator == Extract => self.sized(&arguments[1], width.max(64))?,
                    _ => self.sized(&arguments[1], width)?,
                };
                let from = self.graph.width(value);
                if from != width && (from > width) != (operator == Extract) {
                    return Err(format!("`{name}` cannot make {width} bits out of {from}"));
                }
                if operator == Sext {
                    self.graph.sext(value, width)
                } else {
                    self.graph.zext(value, width)
                }
            }
            Builtin::Bits => {
                let value = self.bits(first)?;
                let high =
                    self.bounded(&arguments[1], "the high bit", 0, self.graph.width(value) - 1)?;
                let low = self.bounded(&arguments[2], "the low bit", 0, high)?;
                self.graph.extract(value, low, high - low + 1)
            }
            Builtin::Bit if matches!(arguments[1], Value::Literal(_)) => {
                let value = self.bits(first)?;
                let position =
                    self.bounded(&arguments[1], "the bit", 0, self.graph.width(value) - 1)?;
                self.graph.extract(value, position, 1)
            }
            Builtin::Bit => {
                let (value, position) = (self.bits(first)?, self.bits(&arguments[1])?);
                let shifted = self.graph.shift(Lshr, value, position);
                self.graph.extract(shifted, 0, 1)
            }
            Builtin::Concatenate => self.concatenate(arguments)?,
        }))
    }
}
