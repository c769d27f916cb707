//! The expression language of guards, computed immediates and semantics.
//!
//! `syntax` parses a string, `compile` types it and inlines functions into a [`Graph`], and an
//! [`Expr`] is the part of a graph that one value needs. See `docs/reference/expressions.md`.

mod builtin;
mod compile;
mod flatten;
mod graph;
mod grouping;
mod library;
mod primitive;
mod range;
mod simplify;
mod syntax;
#[cfg(test)]
mod tests;

pub use graph::{Definition, Graph, Id};
pub use library::Library;
pub use matcher_runtime::expr::Operator;
pub use primitive::{Call, Float, MODE_BITS, Primitive, Program};

use matcher_runtime::expr::Node;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The most operations in one expression, once its functions are inlined.
pub const MAX_NODES: usize = 20_000;

/// The widest term in semantics. It holds the full product of the widest operands.
pub const MAX_BITS: u32 = 4096;

/// The widest term that a table computes, and the widest whose every value is a constant.
pub const WORD_BITS: u32 = u128::BITS;

/// The names that an expression can use besides those of its [`Library`].
///
/// Each method gives `None` for a name that is not the scope's, and an error message for one that
/// is but cannot be used in that way.
pub trait Scope {
    /// The value of a variable.
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>>;
    /// The value of `function(variable)`. Asked first for any call on one bare name.
    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>>;
    /// Names to suggest in place of a misspelt one.
    fn names(&self) -> Vec<String>;
    /// A name that stands for a number and takes its width from its use, as a literal does.
    fn literal(&mut self, _name: &str) -> Option<i128> {
        None
    }
    /// The variables that a name stands for among the arguments of a declared function.
    fn group(&self, _name: &str) -> Option<Vec<crate::source::Name>> {
        None
    }
}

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
