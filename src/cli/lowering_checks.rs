//! `gisel verify --lowering` and `gisel fuzz --lowering`.

use crate::batch::BatchArgs;
use crate::failure::Failure;
use crate::options::OutputArgs;
use matcher_check::fuzz::fuzz_lowering;
use matcher_check::prove::Lowered;
use matcher_gen::Model;
use matcher_runtime::mir;
use std::collections::BTreeSet;

/// How many functions are made by default, and how many of those that fail are shown.
const DEFAULT_CASES: u64 = 5000;
const MAX_SHOWN: usize = 10;

/// The line that says at which widths a rule is proved.
pub fn widths(name: &str, rule: &Lowered) -> String {
    let list =
        |widths: &BTreeSet<u32>| Vec::from_iter(widths.iter().map(u32::to_string)).join(", ");
    let sampled = list(&(&rule.sampled - &rule.widths));
    let sampled = if sampled.is_empty() { sampled } else { format!("; only sampled at {sampled}") };
    format!("{name}: proved at {} bits{sampled}\n", list(&rule.widths))
}

pub fn fuzz(
    model: &Model,
    (batch, output): (&BatchArgs, &OutputArgs),
    seed: u64,
    cases: Option<u64>,
) -> Result<(), Failure> {
    if model.lowering_rules.is_empty() {
        return Err(Failure::input("there are no lowering rules"));
    }
    let (target, cases) = (matcher_gen::compile(model)?.target, cases.unwrap_or(DEFAULT_CASES));
    let report = batch.run("fuzzing", "cases", |_| fuzz_lowering(model, &target, seed, cases))?;
    let (evaluated, failures) = (report.evaluated, report.failures.len());
    let (rules, fired) = (model.lowering_rules.len(), report.rules_evaluated.len());
    output.write_stats(&serde_json::json!({
        "cases": cases, "evaluated": evaluated, "rules": rules, "rules_evaluated": fired, "failures": failures,
    }))?;
    let summary = format!(
        "{cases} cases, {evaluated} evaluated; {fired} of {rules} lowering rules evaluated; failures: {failures}\n"
    );
    if failures == 0 && evaluated > 0 {
        return output.write(&[summary]);
    }
    let shown = report.failures.iter().take(MAX_SHOWN).map(|(function, fault)| {
        format!("error: {fault}\n{}\n", mir::print_body(&target, function))
    });
    Err(Failure::rendered(shown.chain([summary]).collect::<String>()))
}
