//! Notices a search whose outcome a change further down the function could alter.

use crate::Observer;
use crate::expr::{Node, Operator};
use crate::ir::{Function, Inst, Operand, opcode::G_PHI};
use crate::table::{Input, Op, Property, Span, Table};

/// Wraps the caller's observer.
pub(super) struct Watch<'a, O> {
    table: &'a Table,
    code: &'a [Op],
    inner: &'a mut O,
    /// The search may have read a use count or the inputs of a phi.
    pub provisional: bool,
}

impl<'a, O> Watch<'a, O> {
    pub fn new(table: &'a Table, inner: &'a mut O) -> Self {
        Watch { table, code: &table.code, inner, provisional: false }
    }
}

#[inline]
fn counts_uses(node: &Node) -> bool {
    node.operator == Operator::Input
        && matches!(Input::from_id(node.operands[0].into()).property, Property::Uses)
}

impl<O: Observer> Observer for Watch<'_, O> {
    #[inline(always)]
    fn step(&mut self, position: u32) {
        let table = self.table;
        match self.code[position as usize] {
            Op::Uses { .. }
            | Op::Foldable { .. }
            | Op::Predicate { .. }
            | Op::Pattern { .. }
            | Op::Def { opcode: G_PHI, .. } => self.provisional = true,
            Op::SwitchDef { len, sieve, cases, .. }
            | Op::SwitchDefThrough { len, sieve, cases, .. }
                if sieve.wrapping_shr(G_PHI.0.into()) & 1 != 0 =>
            {
                let cases = &table.cases[Span(cases, len.into()).range()];
                self.provisional |= cases.iter().any(|case| case.0 == G_PHI.0.into());
            }
            Op::Guard { expr, .. } | Op::Compute { expr, .. } => {
                let nodes = &table.nodes[table.exprs[expr as usize].range()];
                self.provisional |= nodes.iter().any(counts_uses);
            }
            _ => {}
        }
        self.inner.step(position);
    }

    #[inline(always)]
    fn root(&mut self, function: &Function, root: Inst) {
        self.inner.root(function, root);
    }

    #[inline(always)]
    fn call(&mut self, frame: u8) {
        self.inner.call(frame);
    }

    #[inline(always)]
    fn back(&mut self) {
        self.inner.back();
    }

    #[inline(always)]
    fn matched(&mut self, function: &Function, position: u32, slots: &[Operand]) {
        self.inner.matched(function, position, slots);
    }
}
