//! Chooses the operation for an expression. The commonest have their own, which skip the evaluator
//! and give the same answer.

use super::{place::PlaceId, pools::Pools};
use crate::expr::{Definition, Expr, Id, Operator};
use matcher_runtime::table::{Input, Op, Property};

pub struct Shape(Expr);

impl Shape {
    fn of(expr: &Expr) -> (Shape, Id) {
        (Shape(expr.clone()), expr.root())
    }

    fn definition(&self, id: Id) -> &Definition {
        &self.0.term(id).1
    }

    fn width(&self, id: Id) -> u32 {
        self.0.term(id).0
    }

    fn as_constant(&self, id: Id) -> Option<u128> {
        if let Definition::Constant(value) = *self.definition(id) { Some(value) } else { None }
    }

    /// The place or slot whose 64-bit number this is.
    fn subject(&self, id: Id) -> Option<u32> {
        let &Definition::Input(input) = self.definition(id) else { return None };
        let Input { subject, property } = Input::from_id(input);
        (property == Property::Value && self.width(id) == 64).then_some(subject)
    }

    /// The place and the range that it must lie in, if that is all that a condition says.
    pub fn bounds(condition: &Expr) -> Option<(PlaceId, i64, i64)> {
        let (shape, root) = Shape::of(condition);
        let (holds, comparison) = shape.without_not(root);
        let &Definition::Apply(operator, [left, right, _]) = shape.definition(comparison) else {
            return None;
        };
        let constant = |id| shape.as_constant(id).map(|value| value as i64);
        let (number, low, high) = match (operator, !holds, constant(left), constant(right)) {
            (Operator::Equal, false, _, Some(value)) => (left, value, value),
            (Operator::Equal, false, Some(value), _) => (right, value, value),
            (Operator::Slt, false, _, Some(limit)) => (left, i64::MIN, limit.checked_sub(1)?),
            (Operator::Slt, true, _, Some(limit)) => (left, limit, i64::MAX),
            (Operator::Slt, false, Some(limit), _) => (right, limit.checked_add(1)?, i64::MAX),
            (Operator::Slt, true, Some(limit), _) => (right, i64::MIN, limit),
            (Operator::Ult, false, _, Some(limit @ 1..)) => (left, 0, limit - 1),
            (Operator::Ult, true, Some(limit @ 0..), _) => (right, 0, limit),
            _ => return None,
        };
        Some((PlaceId(shape.subject(number)?), low, high))
    }

    /// The place, with the bit of a symbol's property that must be true or else of one that must not.
    pub fn symbol_fact(condition: &Expr) -> Option<(PlaceId, u32, u32)> {
        let (shape, root) = Shape::of(condition);
        let (holds, fact) = shape.without_not(root);
        let &Definition::Input(input) = shape.definition(fact) else { return None };
        let Input { subject, property } = Input::from_id(input);
        let bit = Property::OF_SYMBOLS.contains(&property).then_some(1 << property as u32)?;
        Some(if holds { (PlaceId(subject), bit, 0) } else { (PlaceId(subject), 0, bit) })
    }

    /// The place and the number of its low bits that must be clear, if that is all a condition says.
    pub fn alignment(condition: &Expr) -> Option<(PlaceId, u8)> {
        let (shape, root) = Shape::of(condition);
        let (place, mask) = shape.bits_clear(root)?;
        (mask < 1 << 30 && (mask as u64).wrapping_add(1).is_power_of_two())
            .then_some((PlaceId(place), mask.count_ones() as u8))
    }

    /// The place and the amount, if an expression is a number shifted right arithmetically.
    pub fn shift(expr: &Expr) -> Option<(PlaceId, u8)> {
        let (shape, root) = Shape::of(expr);
        let shifted = shape
            .with_constant(root, Operator::Ashr)
            .filter(|(_, amount)| (0..64).contains(amount));
        let (inner, shift) = shifted.unwrap_or((root, 0));
        Some((PlaceId(shape.subject(inner)?), shift as u8))
    }

    /// The place or slot and the mask in `number & mask == 0`.
    fn bits_clear(&self, id: Id) -> Option<(u32, i64)> {
        let (masked, _) =
            self.with_constant(id, Operator::Equal).filter(|&(_, value)| value == 0)?;
        let (number, mask) = self.with_constant(masked, Operator::And)?;
        Some((self.subject(number)?, mask))
    }

    /// Whether a condition is not a negation, and what it affirms or denies.
    fn without_not(&self, id: Id) -> (bool, Id) {
        match *self.definition(id) {
            Definition::Apply(Operator::Not, [inner, ..]) => (false, inner),
            _ => (true, id),
        }
    }

    /// The other operand of an operation on a constant, and that constant.
    fn with_constant(&self, id: Id, wanted: Operator) -> Option<(Id, i64)> {
        let &Definition::Apply(operator, [left, right, _]) = self.definition(id) else {
            return None;
        };
        let commutes = matches!(operator, Operator::Add | Operator::And | Operator::Equal);
        let constant = |id| self.as_constant(id).map(|value| value as i64);
        let swapped = || constant(left).filter(|_| commutes).map(|value| (right, value));
        constant(right).map(|value| (left, value)).or_else(swapped).filter(|_| operator == wanted)
    }
}

/// Puts the value of an expression over slots in slot `to`.
pub fn compute(expr: &Expr, to: u8, pools: &mut Pools) -> Op {
    match Shape::shift(expr).filter(|_| expr.width() <= 64) {
        Some((from, shift)) => Op::Shift { from: from.0 as u8, to, shift },
        None => Op::Compute { to, expr: pools.expr(expr) },
    }
}

/// Tests a condition over slots.
pub fn guard(expr: &Expr, fail: u32, pools: &mut Pools) -> Op {
    if let Some((slot, need, without)) = Shape::symbol_fact(expr) {
        return Op::SymbolFacts { slot: slot.0 as u8, need, without, fail };
    }
    let (shape, root) = Shape::of(expr);
    let clear = || {
        let (slot, mask) = shape.bits_clear(root)?;
        Some(Op::BitsClear { slot: slot as u8, mask: mask.try_into().ok()?, fail })
    };
    clear().unwrap_or_else(|| Op::Guard { expr: pools.expr(expr), fail })
}
