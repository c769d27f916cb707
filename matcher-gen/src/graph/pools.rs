//! The arrays that operations refer to. Equal entries and equal runs are stored once.

use super::memo::Memo;
use crate::expr::Expr;
use indexmap::IndexSet;
use matcher_runtime::expr::Node;
use matcher_runtime::table::{Arg, Case, FlagChange, HookArg, Kinds, Span, Step, Table, Template};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::Hash;

pub struct Pool<T>(IndexSet<T, FxBuildHasher>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool(IndexSet::default())
    }
}

impl<T: Hash + Eq + Clone> Pool<T> {
    pub fn add(&mut self, value: T) -> u32 {
        self.0.insert_full(value).0 as u32
    }

    pub fn rows(self) -> std::borrow::Cow<'static, [T]> {
        self.0.into_iter().collect()
    }
}

pub struct Runs<T> {
    rows: Vec<T>,
    known: FxHashMap<Vec<T>, Span>,
}

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Runs { rows: Vec::new(), known: FxHashMap::default() }
    }
}

impl<T: Hash + Eq + Clone> Runs<T> {
    pub fn add(&mut self, run: Vec<T>) -> Span {
        *self.known.entry(run).or_insert_with_key(|run| {
            self.rows.extend_from_slice(run);
            Span((self.rows.len() - run.len()) as u32, run.len() as u32)
        })
    }

    pub fn rows(self) -> std::borrow::Cow<'static, [T]> {
        self.rows.into()
    }
}

#[derive(Default)]
pub struct Pools {
    strings: String,
    names: FxHashMap<Box<str>, Span>,
    flag_changes: Pool<FlagChange>,
    constants: Pool<u128>,
    nodes: Runs<Node>,
    exprs: Pool<Span>,
    expr_indices: FxHashMap<Expr, u32>,
    pub memo: Memo,
    pub kind_sets: Pool<Kinds>,
    pub ranges: Pool<(i64, i64)>,
    pub jumps: Runs<u32>,
    pub numbers: Runs<i32>,
    pub cases: Runs<Case>,
    pub templates: Pool<Template>,
    pub steps: Runs<Step>,
    pub args: Runs<Arg>,
    pub hook_args: Runs<HookArg>,
}

impl Pools {
    pub fn name(&mut self, text: &str) -> Span {
        if let Some(&span) = self.names.get(text) {
            return span;
        }
        let span = Span(self.strings.len() as u32, text.len() as u32);
        self.strings.push_str(text);
        self.names.insert(text.into(), span);
        span
    }

    /// The index of a change. `finish` refuses a table with more than the index can tell apart.
    pub fn flag_change(&mut self, change: FlagChange) -> u16 {
        self.flag_changes.add(change) as u16
    }

    /// The index of an expression that reads slots.
    pub fn expr(&mut self, expr: &Expr) -> u32 {
        *self.expr_indices.entry(expr.clone()).or_insert_with(|| {
            let nodes = expr.to_nodes(|constant| self.constants.add(constant));
            self.exprs.add(self.nodes.add(nodes))
        })
    }

    pub fn finish(self, table: &mut Table) -> Result<(), String> {
        if self.flag_changes.0.len() > 1 << u16::BITS {
            return Err("the rules use more than 65536 different sets of flags".into());
        }
        (table.strings, table.kind_sets) = (self.strings.into(), self.kind_sets.rows());
        (table.flag_changes, table.ranges, table.constants) =
            (self.flag_changes.rows(), self.ranges.rows(), self.constants.rows());
        (table.nodes, table.exprs) = (self.nodes.rows(), self.exprs.rows());
        (table.jumps, table.cases) = (self.jumps.rows(), self.cases.rows());
        (table.templates, table.steps, table.args) =
            (self.templates.rows(), self.steps.rows(), self.args.rows());
        (table.numbers, table.hook_args) = (self.numbers.rows(), self.hook_args.rows());
        Ok(())
    }
}
