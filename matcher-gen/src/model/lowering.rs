//! Lowering rules, as checked.

use crate::expr::Expr;
use crate::source::{Name, Span};
use matcher_runtime::table::{LoweringRow, LoweringStep};

/// A lowering rule as written.
#[derive(Clone, Debug)]
pub struct LoweringRule {
    /// The name.
    pub name: Name,
    /// The whole term.
    pub span: Span,
}

/// One member of a lowering rule. The numbers and runs in its rows refer to its own arrays.
#[derive(Clone, Debug)]
pub struct Lowering {
    /// When it applies. `rule` is an index into [`Model::lowering_rules`](super::Model).
    pub row: LoweringRow,
    /// What it builds.
    pub steps: Vec<LoweringStep>,
    /// The operands of the steps, and the results.
    pub slots: Vec<u8>,
    /// Its guards and numbers. Their inputs are [facts](matcher_runtime::table::Fact).
    pub exprs: Vec<Expr>,
    /// The functions that it calls. A step's name starts at its index here.
    pub callees: Vec<String>,
    /// Which member of its family it is.
    pub label: String,
    /// Its priority.
    pub priority: i32,
    /// Why it needs no proof.
    pub trusted: Option<Name>,
}
