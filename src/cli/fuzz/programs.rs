//! The parts of `gisel fuzz` that take whole functions through the legalizer.

use super::{Args, Part, save};
use crate::failure::Failure;
use matcher_check::fuzz::{ProgramFailure, ProgramFuzzer};
use matcher_gen::{Compiled, Model};
use matcher_runtime::{Target, mir};
use serde_json::json;

/// How many of the functions that fail are shown and saved.
const MAX_SHOWN: usize = 5;

pub fn lowering(
    args: &Args,
    (model, target): (&Model, &Target),
    rules: &[usize],
    cases: u64,
) -> Result<Part, Failure> {
    let (fuzzer, report) = args.batch.run("fuzzing the legalizer", "cases", |progress| {
        let fuzzer = ProgramFuzzer::new(model, target, rules, args.seed);
        progress.set_length(cases);
        let report = fuzzer.run(cases, |done| progress.inc(done));
        (fuzzer, report)
    })?;
    let mut summary = String::new();
    for &rule in rules.iter().filter(|rule| !report.rules_evaluated.contains(rule)) {
        let (what, why) = match (report.rules_fired.contains(&rule), fuzzer.reaches(rule)) {
            (true, _) => ("never evaluated", ""),
            (false, true) => ("never fired", ""),
            (false, false) => ("never fired", ", which this target does not need"),
        };
        let mut members = model.lowerings.iter().filter(|own| own.row.rule as usize == rule);
        let trusted = if members.any(|own| own.trusted.is_some()) { "trusted " } else { "" };
        summary += &format!(
            "{what}: the {trusted}lowering rule {}{why}\n",
            model.lowering_rules[rule].name
        );
    }
    let [fired, checked] = [&report.rules_fired, &report.rules_evaluated]
        .map(|own| rules.iter().filter(|rule| own.contains(rule)).count());
    let (evaluated, failures, count) = (report.evaluated, report.failures.len(), rules.len());
    summary += &format!(
        "{cases} cases, {evaluated} evaluated; {fired} of {count} lowering rules fired; failures: {failures}\n"
    );
    let stats = json!({
        "cases": cases, "evaluated": evaluated, "rules": count, "rules_fired": fired,
        "rules_evaluated": checked, "failures": failures,
    });
    Ok(Part {
        errors: show(args, (model, target), &report.failures),
        summary,
        is_checked: checked > 0,
        stats,
    })
}

#[cfg(not(target_os = "linux"))]
pub fn native(_: &Args, _: (&Model, &Compiled), _: [&[usize]; 2], _: u64) -> Result<Part, Failure> {
    Err(Failure::usage("--native needs Linux"))
}

#[cfg(target_os = "linux")]
pub fn native(
    args: &Args,
    (model, compiled): (&Model, &Compiled),
    [selection, lowering]: [&[usize]; 2],
    cases: u64,
) -> Result<Part, Failure> {
    use matcher_check::fuzz::{Fuzzer, Options};
    let target = &compiled.target;
    let host = super::host::open(target)?;
    let report = args.batch.run("fuzzing on the host", "cases", |progress| {
        let options =
            Options { seed: args.seed, cases: None, rules: selection.into(), brief: true };
        let selection = (!selection.is_empty()).then(|| Fuzzer::new(model, compiled, options));
        progress.set_length(cases);
        let fuzzer = ProgramFuzzer::new(model, target, lowering, args.seed);
        fuzzer.run_natively((&host, selection.as_ref()), cases, |done| progress.inc(done))
    })?;
    let (evaluated, failures) = (report.evaluated, report.failures.len());
    Ok(Part {
        errors: show(args, (model, target), &report.failures),
        summary: format!(
            "{cases} cases, {evaluated} ran on the host as the evaluator says; failures: {failures}\n"
        ),
        is_checked: evaluated > 0,
        stats: json!({"cases": cases, "evaluated": evaluated, "failures": failures}),
    })
}

fn show(args: &Args, (model, target): (&Model, &Target), failures: &[ProgramFailure]) -> String {
    let shown = failures.iter().take(MAX_SHOWN).map(|failure| {
        let ProgramFailure { case, function, features, message, .. } = failure;
        let file = mir::print_file(target, function, "f", *features);
        let file = format!("# {}\n{file}", message.replace(char::is_control, " "));
        let saved = save(&args.save, &format!("program-{case}"), &file);
        let rules: Vec<_> =
            failure.rules.iter().map(|&rule| &*model.lowering_rules[rule].name).collect();
        let by = if rules.is_empty() {
            String::new()
        } else {
            format!("lowered by: {}\n", rules.join(", "))
        };
        format!(
            "error: {message}\nthe function, {saved}:\n{}{by}\n",
            mir::print_body(target, function)
        )
    });
    shown.collect()
}
