//! Chooses the operation for an expression. The commonest have their own, which skip the evaluator
//! and give the same answer.

use super::pools::Pools;
use crate::expr::{Definition, Expr, Graph, Id, Operator};
use matcher_runtime::table::{Input, Op, Property};

struct Shape(Graph);

impl Shape {
    fn of(expr: &Expr) -> (Shape, Id) {
        let mut graph = Graph::default();
        let root = graph.import(expr, Graph::input);
        (Shape(graph), root)
    }

    /// The slot whose 64-bit number this is.
    fn slot(&self, id: Id) -> Option<u8> {
        let &Definition::Input(input) = self.0.definition(id) else { return None };
        let Input { subject, property } = Input::from_id(input);
        (property == Property::Value && self.0.width(id) == 64).then_some(subject as u8)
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
