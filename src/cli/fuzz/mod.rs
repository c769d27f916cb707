//! `gisel fuzz`: checks the table and the rules on functions made from the rules.

#[cfg(target_os = "linux")]
mod host;
mod programs;
#[cfg(target_os = "linux")]
mod sandbox;

use crate::failure::Failure;
use crate::{batch::BatchArgs, options::OutputArgs, output};
use matcher_check::explain::words::{case_name, rule_name};
use matcher_check::fuzz::{self, Fuzzer, Options, Report};
use matcher_gen::{Compiled, model::Model, source::Diagnostic};
use matcher_runtime::{Target, mir};
use std::path::{Path, PathBuf};
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  gisel fuzz --target riscv64
  gisel fuzz --rules tables/riscv64 --rule immediate --seed 7
  gisel fuzz --target x86_64 --native";

/// How many functions go through the legalizer by default, and for how many of `--cases` one does
/// where there are other rules to fuzz too.
const PROGRAMS: u64 = 10_000;
const CASES_FOR_A_PROGRAM: u64 = 20;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    /// Decides every choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The number of functions [default: 200 for each expansion, and at least 200000; 10000 for the legalizer]
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// Save each failing function in this folder
    #[arg(long, value_name = "DIR", default_value = "fuzz-failures")]
    save: PathBuf,
    /// Also list the rows of families that never fired or were never evaluated
    #[arg(long)]
    rows: bool,
    /// Compile the functions, run them on this machine, and compare that with the evaluator
    #[arg(long, conflicts_with = "rows")]
    native: bool,
    #[command(flatten)]
    output: OutputArgs,
}

/// What one way of fuzzing has found.
struct Part {
    errors: String,
    summary: String,
    is_checked: bool,
    stats: serde_json::Value,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let model = args.batch.rules.model()?;
    let (compiled, chosen) = (matcher_gen::compile(&model)?, args.batch.chosen(&model)?);
    let (start, mut parts) = (Instant::now(), Vec::new());
    if args.native {
        let rules = [&chosen.rules[..], &chosen.lowering];
        parts.push(programs::native(
            &args,
            (&model, &compiled),
            rules,
            args.cases.unwrap_or(PROGRAMS),
        )?);
    } else if !chosen.rules.is_empty() {
        parts.push(selection(&args, &model, &compiled, chosen.rules)?);
    }
    let mut stats = parts.first().map_or(serde_json::json!({}), |part| part.stats.clone());
    if !args.native && !chosen.lowering.is_empty() {
        let share = if parts.is_empty() { 1 } else { CASES_FOR_A_PROGRAM };
        let cases = args.cases.map_or(PROGRAMS, |cases| cases.div_ceil(share));
        let part = programs::lowering(&args, (&model, &compiled.target), &chosen.lowering, cases)?;
        if parts.is_empty() {
            stats = part.stats.clone();
        }
        stats["lowering"] = part.stats.clone();
        parts.push(part);
    }
    stats["failures"] =
        parts.iter().filter_map(|part| part.stats["failures"].as_u64()).sum::<u64>().into();
    stats["fuzz_seconds"] = start.elapsed().as_secs_f64().into();
    args.output.write_stats(&stats)?;
    let errors: String = parts.iter().map(|part| &*part.errors).collect();
    let summary: String = parts.iter().map(|part| &*part.summary).collect();
    if !errors.is_empty() {
        Err(Failure::rendered(errors + &summary))
    } else if parts.iter().any(|part| part.is_checked) {
        args.output.write(&[summary])
    } else {
        let nothing = "no rule was evaluated, so nothing was checked; rules need cases that fire them, and instructions need `sem`";
        Err(Failure::input(format!("{nothing}\n{summary}").trim_end()))
    }
}

fn selection(
    args: &Args,
    model: &Model,
    compiled: &Compiled,
    rules: Vec<usize>,
) -> Result<Part, Failure> {
    let options = Options { seed: args.seed, cases: args.cases, rules, brief: false };
    let report = args.batch.run("fuzzing", "cases", |progress| {
        let fuzzer = Fuzzer::new(model, compiled, options);
        progress.set_length(fuzzer.cases());
        fuzzer.run_with_progress(|done| progress.inc(done))
    })?;
    let stats = serde_json::json!({
        "cases": report.cases,
        "evaluated": report.evaluated,
        "rules": report.rules,
        "rules_fired": report.rules_fired(),
        "rules_evaluated": report.rules_evaluated,
        "failures": report.failures.len(),
    });
    let shown = report.failures.iter().map(|failure| {
        let rule = failure.rule(model).map_or("case", |rule| &model.rules[rule].name);
        let rule =
            rule.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
        let name = format!("{rule:.100}-{}", failure.case);
        let saved = save(&args.save, &name, &failure.to_mir(model, &compiled.target));
        show(model, &compiled.target, failure, saved) + "\n\n"
    });
    let (errors, summary) = (shown.collect(), summary(model, &report, args.rows));
    Ok(Part { errors, summary, is_checked: report.rules_evaluated > 0, stats })
}

fn summary(model: &Model, report: &Report, rows: bool) -> String {
    let never_fired =
        report.never_fired.iter().map(|&rule| ("never fired", rule_name(model, rule)));
    let unevaluated = report.never_evaluated.iter();
    let unevaluated = unevaluated.map(|&rule| ("never evaluated", rule_name(model, rule)));
    let idle = report.idle_expansions.iter().filter(|_| rows);
    let idle = idle.map(|&case| ("row never fired", case_name(model, case)));
    let unchecked = report.unevaluated_expansions.iter().filter(|_| rows);
    let unchecked = unchecked.map(|&case| ("row never evaluated", case_name(model, case)));
    let lines = never_fired.chain(unevaluated).chain(idle).chain(unchecked);
    let Report { cases, evaluated, rules, .. } = report;
    let (fired, failures) = (report.rules_fired(), report.failures.len());
    let total = format!(
        "{cases} cases, {evaluated} evaluated; {fired} of {rules} rules fired; failures: {failures}\n"
    );
    lines.map(|(what, name)| format!("{what}: {name}\n")).chain([total]).collect()
}

/// Writes a failure's function, and says where it is or why it could not be written.
fn save(folder: &Path, name: &str, text: &str) -> String {
    let path = folder.join(format!("{name}.mir"));
    match std::fs::create_dir_all(folder).is_ok()
        && output::write_beside("--save", &path, text.as_bytes()).is_ok()
    {
        true => format!("saved as {}", path.display()),
        false => format!("could not be saved as {}: choose a folder with --save", path.display()),
    }
}

fn show(model: &Model, target: &Target, failure: &fuzz::Failure, saved: String) -> String {
    let span = failure.rule(model).map(|rule| model.rules[rule].span).unwrap_or_default();
    let body = |function| mir::print_body(target, function).trim_end().to_owned();
    let list = |cases: &[usize]| -> String {
        cases.iter().map(|&case| format!("\n  {}", case_name(model, case))).collect()
    };
    let hidden = (!failure.set_aside.is_empty())
        .then(|| format!("only these better rules hide the fault:{}", list(&failure.set_aside)));
    let shown = Diagnostic::new(span, format!("{}: {}", failure.fault, failure.message))
        .help(format!("the function, {saved}:\n{}", body(&failure.function)))
        .help(format!("became:\n{}", body(&failure.output)))
        .help(format!("by:{}", list(&failure.applied)));
    hidden.into_iter().fold(shown, Diagnostic::help).render(&model.sources, true)
}
