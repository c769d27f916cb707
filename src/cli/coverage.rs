//! `gisel coverage`.

use crate::combine::Combining;
use crate::legalize::Legalizing;
use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Pass, Settings};
use crate::{failure::Failure, input::Input};
use matcher_gen::Span;
use matcher_gen::coverage::Coverage;
use matcher_gen::model::{Model, Purpose};
use matcher_runtime::{Context, SelectError, Selector, ir::Function};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel coverage --target riscv64 examples/sum.mir
  gisel coverage --rules tables/riscv64 --format lcov -o rules.info *.mir && genhtml rules.info";

#[derive(clap::ValueEnum, Clone, Copy)]
enum Format {
    Table,
    Json,
    Lcov,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The MIR files, all for one target
    #[arg(value_name = "IN.mir", required = true)]
    inputs: Vec<PathBuf>,
    /// Count the combine rules instead, as `gisel combine` applies them
    #[arg(long)]
    combine: bool,
    /// Count the lowering rules instead, as `gisel legalize` applies them
    #[arg(long, conflicts_with = "combine")]
    lowering: bool,
    /// The form of the result
    #[arg(long, default_value = "table")]
    format: Format,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

struct Counting<'a>(Selector, Coverage<'a>);

impl Pass for Counting<'_> {
    const NAME: &'static str = "select";
    const NEEDS_LEGAL: bool = true;

    fn run(&mut self, context: &mut Context, function: &mut Function) -> Result<(), SelectError> {
        self.0.select_with(context, function, &mut self.1, &mut |_, _| false)
    }
}

/// Counts the uses of each lowering rule.
struct Lowering<'a>(Legalizing<'a>, Vec<u64>);

impl Pass for Lowering<'_> {
    const NAME: &'static str = Legalizing::NAME;
    const NEEDS_LEGAL: bool = false;

    fn run(&mut self, context: &mut Context, function: &mut Function) -> Result<(), SelectError> {
        self.0.0.record();
        let result = self.0.run(context, function);
        for applied in self.0.0.recorded() {
            self.1[context.target.table().lowerings[applied.member as usize].rule as usize] += 1;
        }
        result
    }
}

/// A rule that is counted.
struct Rule<'a> {
    name: &'a str,
    span: Span,
}

pub fn run(args: Args) -> Result<(), Failure> {
    // A function that cannot be selected is warned of, and the rules used before that still count.
    let settings = Settings { fallback: true, jobs: args.jobs.count(), print: false };
    let (mut rules, mut uses) = (None, Vec::new());
    for path in &args.inputs {
        let input = Input::read_on(path, settings.jobs)?;
        let job = Job::after(rules, &input, &args.machine)?;
        let (model, compiled) = job.rules.source()?;
        let coverage = || Coverage::new(model, compiled);
        let counts: Vec<_> = if args.lowering {
            let counting =
                || Lowering(Legalizing::new(&compiled.target), vec![0; model.lowering_rules.len()]);
            job.run(settings, counting)?.passes.into_iter().map(|pass| pass.1).collect()
        } else if args.combine {
            let outcome = job.run(settings, || Combining::new(coverage(), false))?;
            outcome.passes.into_iter().map(|pass| pass.observer.uses).collect()
        } else {
            let outcome = job.run(settings, || Counting(Selector::new(), coverage()))?;
            outcome.passes.into_iter().map(|pass| pass.1.uses).collect()
        };
        uses.resize(model.rules.len().max(model.lowering_rules.len()), 0);
        for own in counts {
            uses.iter_mut().zip(own).for_each(|(total, own)| *total += own);
        }
        rules = Some(job.rules);
    }
    let rules = rules.ok_or_else(|| Failure::usage("no file is named"))?;
    let (model, _) = rules.source()?;
    let mut rows: Vec<_> = if args.lowering {
        model
            .lowering_rules
            .iter()
            .map(|rule| Rule { name: &rule.name, span: rule.span })
            .zip(uses)
            .collect()
    } else {
        let own = model
            .rules
            .iter()
            .zip(uses)
            .filter(|(rule, _)| (rule.purpose == Purpose::Combine) == args.combine);
        own.map(|(rule, uses)| (Rule { name: &rule.name, span: rule.span }, uses)).collect()
    };
    rows.sort_by_key(|(rule, uses)| (*uses, rule.span));
    let used = rows.iter().filter(|(_, uses)| *uses != 0).count();
    args.output.write_stats(&serde_json::json!({ "rules": rows.len(), "rules_used": used }))?;
    args.output.write(&[match args.format {
        Format::Table => {
            table(model, &rows) + &format!("{used} of {} rules were used\n", rows.len())
        }
        Format::Json => json(model, &rows),
        Format::Lcov => lcov(model, &rows),
    }])
}

fn table(model: &Model, rows: &[(Rule, u64)]) -> String {
    let width = rows.iter().map(|(rule, _)| rule.name.chars().count()).max().unwrap_or(0).min(60);
    let row = |(rule, uses): &(Rule, u64)| {
        format!("{uses:>9}  {:width$}  {}\n", rule.name, model.sources.location(rule.span))
    };
    format!("{:>9}  {:width$}  place\n", "uses", "rule") + &rows.iter().map(row).collect::<String>()
}

fn json(model: &Model, rows: &[(Rule, u64)]) -> String {
    let row = |(rule, uses): &(Rule, u64)| {
        let (file, (line, _)) =
            (model.sources.path(rule.span.file), model.sources.line_column(rule.span));
        serde_json::json!({ "rule": rule.name, "file": file, "line": line, "uses": uses })
    };
    format!(
        "{:#}\n",
        serde_json::json!({ "target": model.name, "rules": rows.iter().map(row).collect::<Vec<_>>() })
    )
}

/// Each rule is a function to lcov, and its first line carries its count.
fn lcov(model: &Model, rows: &[(Rule, u64)]) -> String {
    let mut files = BTreeMap::<u32, BTreeMap<u32, Vec<(&str, u64)>>>::new();
    for (rule, uses) in rows {
        files
            .entry(rule.span.file)
            .or_default()
            .entry(model.sources.line(rule.span))
            .or_default()
            .push((rule.name, *uses));
    }
    let mut out = String::new();
    for (file, lines) in files {
        let _ = writeln!(out, "SF:{}", model.sources.path(file).replace(['\n', '\r'], " "));
        let rules = || {
            lines
                .iter()
                .flat_map(|(line, rules)| rules.iter().map(move |&(name, uses)| (line, name, uses)))
        };
        out.extend(rules().map(|(line, name, _)| format!("FN:{line},{name}\n")));
        out.extend(rules().map(|(_, name, uses)| format!("FNDA:{uses},{name}\n")));
        let _ = writeln!(
            out,
            "FNF:{}\nFNH:{}",
            rules().count(),
            rules().filter(|&(_, _, uses)| uses != 0).count()
        );
        // A line with several rules is as good as its least used.
        let least =
            |rules: &Vec<(&str, u64)>| rules.iter().map(|&(_, uses)| uses).min().unwrap_or(0);
        out.extend(lines.iter().map(|(line, rules)| format!("DA:{line},{}\n", least(rules))));
        let _ = writeln!(
            out,
            "LF:{}\nLH:{}\nend_of_record",
            lines.len(),
            lines.values().filter(|rules| least(rules) != 0).count()
        );
    }
    out
}
