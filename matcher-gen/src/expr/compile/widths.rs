//! Gives values their widths, and computes with those that have none yet.

use super::value::{Pending, Value};
use super::{Compiler, Typed};
use crate::expr::Operator::{self, *};
use crate::expr::{Id, WORD_BITS};
use matcher_runtime::expr::signed;

/// The width of a number that nothing else sizes.
pub const DEFAULT_WIDTH: u32 = 64;

fn exact(operator: Operator, a: i128, b: i128) -> Option<i128> {
    let amount = u32::try_from(b).ok().filter(|&amount| amount < 127);
    match operator {
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        Sdiv => a.checked_div(b),
        Srem => a.checked_rem(b),
        Udiv if a >= 0 && b > 0 => Some(a / b),
        Urem if a >= 0 && b > 0 => Some(a % b),
        And => Some(a & b),
        Or => Some(a | b),
        Xor => Some(a ^ b),
        Shl => a.checked_mul(1 << amount?),
        Ashr => Some(a >> amount?),
        Lshr if a >= 0 => Some(a >> amount?),
        _ => None,
    }
}

impl Compiler<'_> {
    pub(super) fn width_of(&self, value: &Value) -> Option<u32> {
        if let Value::Bits(id) = value { Some(self.graph.width(*id)) } else { None }
    }

    /// The number that a value is known to be.
    pub(super) fn number(&self, value: &Value) -> Option<i128> {
        match *value {
            Value::Literal(number) => Some(number),
            Value::Bits(id) => match (self.graph.as_constant(id)?, self.graph.width(id)) {
                (value, width @ ..=WORD_BITS) => Some(signed(value, width)),
                (value, _) => value.try_into().ok(),
            },
            _ => None,
        }
    }

    /// The value at its own width, or at the default if it has none.
    pub(super) fn bits(&mut self, value: &Value) -> Typed<Id> {
        self.sized(value, self.width_of(value).unwrap_or(DEFAULT_WIDTH))
    }

    /// The value at `width` bits, which it must have or be able to take.
    pub(super) fn sized(&mut self, value: &Value, width: u32) -> Typed<Id> {
        self.spend()?;
        match *value {
            Value::Bits(id) if self.graph.width(id) == width => Ok(id),
            Value::Bits(id) => Err(match (self.graph.width(id), width) {
                (found, 1) => {
                    format!("expected a condition, found {found} bits; compare it with 0")
                }
                (found, _) => format!(
                    "expected {width} bits, found {found}; convert with `trunc`, `sext` or `zext`"
                ),
            }),
            Value::Literal(number) if (-1..=1).contains(&number.unbounded_shr(width - 1)) => {
                Ok(self.graph.number(number, width))
            }
            Value::Literal(number) => Err(format!("{number} does not fit {width} bits")),
            Value::Nothing => Err("expected a value, found nothing".into()),
            Value::Pending(ref pending, _) => self.resolve(pending, width),
        }
    }

    fn resolve(&mut self, pending: &Pending, width: u32) -> Typed<Id> {
        Ok(match pending {
            Pending::Unary(operator, a) => {
                let a = self.sized(a, width)?;
                self.graph.unary(*operator, a)
            }
            Pending::Binary(operator, a, b) => {
                let (a, b) = (self.sized(a, width)?, self.sized(b, width)?);
                self.graph.binary(*operator, a, b)
            }
            Pending::Shift(operator, a, amount) => {
                let a = self.sized(a, width)?;
                self.graph.shift(*operator, a, *amount)
            }
            Pending::Cases(cases, last) => {
                let mut result = self.sized(last, width)?;
                for (condition, value) in cases.iter().rev() {
                    let value = self.sized(value, width)?;
                    result = self.graph.select(*condition, value, result);
                }
                result
            }
        })
    }

    /// Builds an operation now if one of its operands has a width, and otherwise leaves it pending.
    fn settle(&mut self, pending: Pending) -> Typed<Value> {
        const MAX_PENDING_DEPTH: usize = 64;
        let operands = match &pending {
            Pending::Unary(_, a) | Pending::Shift(_, a, _) => vec![a],
            Pending::Binary(_, a, b) => vec![a, b],
            Pending::Cases(cases, last) => cases.iter().map(|case| &case.1).chain([last]).collect(),
        };
        let depth = operands.iter().map(|operand| operand.depth() + 1).max().unwrap_or_default();
        match operands.iter().find_map(|operand| self.width_of(operand)) {
            Some(width) => self.resolve(&pending, width).map(Value::Bits),
            None if depth < MAX_PENDING_DEPTH => Ok(Value::Pending(pending.into(), depth)),
            None => self.resolve(&pending, DEFAULT_WIDTH).map(Value::Bits),
        }
    }

    pub(super) fn unary(&mut self, operator: Operator, a: &Value) -> Typed<Value> {
        match (operator, a) {
            (Not, Value::Literal(number)) => Ok(Value::Literal(!number)),
            (Neg, Value::Literal(number)) => Ok(Value::Literal(number.wrapping_neg())),
            _ => self.settle(Pending::Unary(operator, a.clone())),
        }
    }

    pub(super) fn binary(&mut self, operator: Operator, a: &Value, b: &Value) -> Typed<Value> {
        if let (&Value::Literal(a), &Value::Literal(b)) = (a, b)
            && let Some(result) = exact(operator, a, b)
        {
            return Ok(Value::Literal(result));
        }
        let pending = match operator {
            Shl | Lshr | Ashr | Rotl | Rotr => Pending::Shift(operator, a.clone(), self.bits(b)?),
            _ => Pending::Binary(operator, a.clone(), b.clone()),
        };
        self.settle(pending)
    }

    pub(super) fn compare(&mut self, operator: Operator, a: &Value, b: &Value) -> Typed<Id> {
        let exact = matches!((a, b), (Value::Literal(_), Value::Literal(_)));
        let default = if exact { 128 } else { DEFAULT_WIDTH };
        let width = self.width_of(a).or(self.width_of(b)).unwrap_or(default);
        let (a, b) = (self.sized(a, width)?, self.sized(b, width)?);
        Ok(self.graph.binary(operator, a, b))
    }

    pub(super) fn cases(&mut self, cases: Vec<(Id, Value)>, last: Value) -> Typed<Value> {
        let is_nothing = |value: &Value| matches!(value, Value::Nothing);
        if cases.is_empty() || is_nothing(&last) && cases.iter().all(|case| is_nothing(&case.1)) {
            return Ok(last);
        }
        self.settle(Pending::Cases(cases, last))
    }
}
