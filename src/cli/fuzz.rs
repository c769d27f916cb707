//! `gisel fuzz`: checks the table and the rules on functions made from the rules.

use crate::failure::Failure;
use crate::{batch::BatchArgs, options::OutputArgs, output};
use matcher_check::explain::words::{case_name, rule_name};
use matcher_check::fuzz::{self, Fuzzer, Options, Report};
use matcher_gen::{model::Model, source::Diagnostic};
use matcher_runtime::{Target, mir};
use std::path::{Path, PathBuf};
use std::time::Instant;

const EXAMPLES: &str = "\
Examples:
  gisel fuzz --target riscv64
  gisel fuzz --rules tables/riscv64 --rule immediate --seed 7";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    /// Decides every choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The number of functions [default: 200 for each expansion, and at least 200000]
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// Save each failing function in this folder
    #[arg(long, value_name = "DIR", default_value = "fuzz-failures")]
    save: PathBuf,
    /// Also list the rows of families that never fired or were never evaluated
    #[arg(long)]
    rows: bool,
    /// Fuzz the legalizer instead, with functions of odd types [default: 5000 cases]
    #[arg(long, conflicts_with_all = ["rows", "names", "save"])]
    lowering: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let model = args.batch.rules.model()?;
    if args.lowering {
        let places = (&args.batch, &args.output);
        return crate::lowering_checks::fuzz(&model, places, args.seed, args.cases);
    }
    let compiled = matcher_gen::compile(&model)?;
    let rules = args.batch.chosen(&model)?;
    let options = Options { seed: args.seed, cases: args.cases, rules, brief: false };
    let start = Instant::now();
    let report = args.batch.run("fuzzing", "cases", |progress| {
        let fuzzer = Fuzzer::new(&model, &compiled, options);
        progress.set_length(fuzzer.cases());
        fuzzer.run_with_progress(|done| progress.inc(done))
    })?;
    args.output.write_stats(&serde_json::json!({
        "cases": report.cases,
        "evaluated": report.evaluated,
        "rules": report.rules,
        "rules_fired": report.rules_fired(),
        "rules_evaluated": report.rules_evaluated,
        "failures": report.failures.len(),
        "fuzz_seconds": start.elapsed().as_secs_f64(),
    }))?;
    let summary = summary(&model, &report, args.rows);
    if report.failures.is_empty() && report.rules_evaluated == 0 {
        let nothing = "no rule was evaluated, so nothing was checked; rules need cases that fire them, and instructions need `sem`";
        return Err(Failure::input(format!("{nothing}\n{}", summary.trim_end())));
    } else if report.failures.is_empty() {
        return args.output.write(&[summary]);
    }
    let shown = report.failures.iter().map(|failure| {
        let saved = save(&model, &compiled.target, failure, &args.save);
        show(&model, &compiled.target, failure, saved) + "\n\n"
    });
    Err(Failure::rendered(shown.chain([summary]).collect::<String>()))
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
fn save(model: &Model, target: &Target, failure: &fuzz::Failure, folder: &Path) -> String {
    let rule = failure.rule(model).map_or("case", |rule| &model.rules[rule].name);
    let rule = rule.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
    let path = folder.join(format!("{rule:.100}-{}.mir", failure.case));
    let text = failure.to_mir(model, target);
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
