//! An expression that stands apart from the graph in which it was built.

use super::graph::{self, Definition, Graph, Id};
use super::{flatten, range};
use matcher_runtime::expr::{Node, Operator};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A typed, constant-folded expression over numbered inputs.
///
/// Two expressions built from the same operations are equal, whatever they were part of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    /// A hash of the steps, which tells most expressions apart at once.
    fingerprint: u64,
    /// Widths and definitions, operands first; the last is the result.
    steps: Arc<[(u32, Definition)]>,
}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

impl Expr {
    fn leaf(width: u32, definition: Definition) -> Self {
        let fingerprint = graph::fingerprint(width, definition);
        Self { fingerprint, steps: Arc::new([(width, definition)]) }
    }

    /// Input number `id`.
    pub fn input(id: u32, width: u32) -> Self {
        Self::leaf(width, Definition::Input(id))
    }

    /// The low `width` bits of `value`.
    pub fn constant(value: u128, width: u32) -> Self {
        let value = value & matcher_runtime::expr::mask(width);
        Self::leaf(width, Definition::Constant(value))
    }

    /// The result's width in bits.
    pub fn width(&self) -> u32 {
        self.steps[self.steps.len() - 1].0
    }

    /// The term that is the result.
    pub(crate) fn root(&self) -> Id {
        Id::at(self.steps.len() - 1)
    }

    /// The width and the definition of one of its terms.
    pub(crate) fn term(&self, id: Id) -> &(u32, Definition) {
        &self.steps[id.index()]
    }

    /// The value, if it depends on no input.
    pub fn as_constant(&self) -> Option<u128> {
        match *self.steps {
            [(_, Definition::Constant(value))] => Some(value),
            _ => None,
        }
    }

    /// The input's number, if the expression is just that input.
    pub fn as_input(&self) -> Option<u32> {
        match *self.steps {
            [(_, Definition::Input(id))] => Some(id),
            _ => None,
        }
    }

    /// The inputs that it reads, in ascending order.
    pub fn inputs(&self) -> Vec<u32> {
        let inputs = self.steps.iter().filter_map(|step| match step.1 {
            Definition::Input(id) => Some(id),
            _ => None,
        });
        let mut inputs: Vec<_> = inputs.collect();
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// The same expression with its inputs renumbered.
    #[must_use]
    pub fn map_inputs(&self, mut renumber: impl FnMut(u32) -> u32) -> Self {
        match *self.steps {
            [(width, Definition::Input(id))] => return Self::input(renumber(id), width),
            [_] => return self.clone(),
            _ => {}
        }
        let mut graph = Graph::default();
        let root = graph.import(self, |graph, id, width| graph.input(renumber(id), width));
        graph.export(root)
    }

    /// The same expression with `value`, sign-extended or truncated to fit, in place of an input.
    #[must_use]
    pub fn substitute(&self, input: u32, value: &Self) -> Self {
        let mut graph = Graph::default();
        let value = graph.import(value, Graph::input);
        let root = graph.import(self, |graph, id, width| {
            if id == input { graph.sext(value, width) } else { graph.input(id, width) }
        });
        graph.export(root)
    }

    /// The conditions that `&&` joins, from left to right. A constant `true` has none.
    pub fn conjuncts(&self) -> Vec<Self> {
        if !matches!(
            self.steps.last(),
            Some((1, Definition::Apply(Operator::And, _) | Definition::Constant(_)))
        ) {
            return vec![self.clone()];
        }
        let mut graph = Graph::default();
        let mut pending = vec![graph.import(self, Graph::input)];
        let (mut seen, mut conjuncts) = (rustc_hash::FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            match *graph.definition(id) {
                _ if !seen.insert(id) => {}
                Definition::Apply(Operator::And, [a, b, _]) if self.width() == 1 => {
                    pending.extend([b, a]);
                }
                Definition::Constant(1) if self.width() == 1 => {}
                _ => conjuncts.push(graph.export(id)),
            }
        }
        conjuncts
    }

    /// The value for the given inputs, which are cut to their widths.
    pub fn eval(&self, mut input: impl FnMut(u32) -> u128) -> u128 {
        let mut values: Vec<u128> = Vec::with_capacity(self.steps.len());
        for (width, definition) in self.steps.iter() {
            let operand = |id: Id| (values[id.index()], self.steps[id.index()].0);
            values.push(definition.eval(*width, operand, &mut input));
        }
        values[values.len() - 1]
    }

    /// Bounds on the result as a signed number, given any bounds on the inputs as signed numbers.
    pub fn signed_range(&self, input: impl FnMut(u32) -> Option<(i64, i64)>) -> (i64, i64) {
        let (low, high) = range::signed_range(&self.steps, input);
        low.try_into().ok().zip(high.try_into().ok()).unwrap_or((i64::MIN, i64::MAX))
    }

    /// The runtime's form, which skips the side of a condition that is not taken.
    ///
    /// # Panics
    /// If an input's number does not fit 16 bits.
    pub fn to_nodes(&self, intern_constant: impl FnMut(u128) -> u32) -> Vec<Node> {
        flatten::flatten(&self.steps, intern_constant)
    }
}

impl Graph {
    /// Copies an expression in, with the term that `input` gives for each number and width.
    pub fn import(&mut self, expr: &Expr, mut input: impl FnMut(&mut Self, u32, u32) -> Id) -> Id {
        let mut ids: Vec<Id> = Vec::with_capacity(expr.steps.len());
        for &(width, definition) in expr.steps.iter() {
            ids.push(match definition.map_operands(|id| ids[id.index()]) {
                Definition::Input(id) => input(self, id, width),
                definition => self.build(width, definition),
            });
        }
        ids[ids.len() - 1]
    }

    /// The expression that computes `root`.
    pub fn export(&self, root: Id) -> Expr {
        if self.definition(root).operands().is_empty() {
            return Expr::leaf(self.width(root), *self.definition(root));
        }
        let mut renamed = vec![Id::default(); root.index() + 1];
        let steps = self.reachable(&[root]).into_iter().enumerate().map(|(index, id)| {
            renamed[id.index()] = Id::at(index);
            (self.width(id), self.definition(id).map_operands(|operand| renamed[operand.index()]))
        });
        Expr { fingerprint: self.fingerprint(root), steps: steps.collect() }
    }
}
