//! Moves a model's lowering rules into its table.

use super::pools::{Pools, Runs};
use crate::model::{Lowering, Model};
use matcher_runtime::table::{LoweringField, LoweringRow, Span, Table};

pub fn add(model: &Model, table: &mut Table, pools: &mut Pools) {
    let (mut steps, mut slots) = (Runs::default(), Runs::default());
    let mut row = |own: &Lowering| {
        let mut run = |span: Span| slots.add(own.slots[span.range()].to_vec());
        let mut moved = own.steps.clone();
        for step in &mut moved {
            step.fields(|field| match field {
                LoweringField::Expr(expr) => *expr = pools.expr(&own.exprs[*expr as usize]),
                LoweringField::Slots(span) => *span = run(*span),
                LoweringField::Name(name) => *name = pools.name(&own.callees[name.0 as usize]),
                LoweringField::Type(_) | LoweringField::Opcode(_) => {}
            });
        }
        let mut guard = |guard: Option<u32>| guard.map(|at| pools.expr(&own.exprs[at as usize]));
        LoweringRow {
            form_guard: guard(own.row.form_guard),
            guard: guard(own.row.guard),
            steps: steps.add(moved),
            results: run(own.row.results),
            ..own.row
        }
    };
    table.lowerings = model.lowerings.iter().map(&mut row).collect();
    (table.lowering_steps, table.lowering_slots) = (steps.rows(), slots.rows());
    let rules = model.lowering_rules.iter();
    table.lowering_rules = rules
        .map(|rule| super::target_rows::rule_row(model, pools, &rule.name, rule.span))
        .collect();
}
