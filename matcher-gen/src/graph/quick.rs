//! Chooses the operation for an expression. The commonest have their own, which skip the evaluator
//! and give the same answer.

use super::{place::PlaceId, pools::Pools};
use crate::expr::{Definition, Expr, Graph, Id, Operator};
use matcher_runtime::table::{Input, Op, Property};

pub struct Shape(Graph);

impl Shape {
    fn of(expr: &Expr) -> (Shape, Id) {
        let mut graph = Graph::default();
        let root = graph.import(expr, Graph::input);
        (Shape(graph), root)
    }

    /// The place or slot whose 64-bit number this is.
    fn subject(&self, id: Id) -> Option<u32> {
        let &Definition::Input(input) = self.0.definition(id) else { return None };
        let Input { subject, property } = Input::from_id(input);
        (property == Property::Value && self.0.width(id) == 64).then_some(subject)
    }

    fn slot(&self, id: Id) -> Option<u8> {
        self.subject(id).map(|slot| slot as u8)
    }

    /// The place and the range that it must lie in, if that is all that a condition says.
    pub fn bounds(condition: &Expr) -> Option<(PlaceId, i64, i64)> {
        let (shape, root) = Shape::of(condition);
        let (negated, comparison) = match *shape.0.definition(root) {
            Definition::Apply(Operator::Not, [inner, ..]) => (true, inner),
            _ => (false, root),
        };
        let &Definition::Apply(operator, [left, right, _]) = shape.0.definition(comparison) else {
            return None;
        };
        let constant = |id| shape.0.as_constant(id).map(|value| value as i64);
        let (number, low, high) = match (operator, negated, constant(left), constant(right)) {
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

    /// The other operand of an operation on a constant, and that constant.
    fn with_constant(&self, id: Id, wanted: Operator) -> Option<(Id, i64)> {
        let &Definition::Apply(operator, [left, right, _]) = self.0.definition(id) else {
            return None;
        };
        let commutes = matches!(operator, Operator::Add | Operator::And | Operator::Equal);
        let constant = |id| self.0.as_constant(id).map(|value| value as i64);
        let swapped = || constant(left).filter(|_| commutes).map(|value| (right, value));
        constant(right).map(|value| (left, value)).or_else(swapped).filter(|_| operator == wanted)
    }
}

/// Puts the value of an expression over slots in slot `to`.
pub fn compute(expr: &Expr, to: u8, pools: &mut Pools) -> Op {
    let (shape, root) = Shape::of(expr);
    let shifted =
        shape.with_constant(root, Operator::Ashr).filter(|(_, amount)| (0..64).contains(amount));
    let (inner, shift) = shifted.unwrap_or((root, 0));
    match shape.slot(inner) {
        Some(from) => Op::Shift { from, to, shift: shift as u8 },
        None => Op::Compute { to, expr: pools.expr(expr) },
    }
}

/// Tests a condition over slots.
pub fn guard(expr: &Expr, fail: u32, pools: &mut Pools) -> Op {
    let (shape, root) = Shape::of(expr);
    let clear = || {
        let (masked, _) =
            shape.with_constant(root, Operator::Equal).filter(|&(_, value)| value == 0)?;
        let (number, mask) = shape.with_constant(masked, Operator::And)?;
        Some(Op::BitsClear { slot: shape.slot(number)?, mask: mask.try_into().ok()?, fail })
    };
    clear().unwrap_or_else(|| Op::Guard { expr: pools.expr(expr), fail })
}
