//! `gisel check`.

mod json;

use crate::failure::{Failure, warn};
use crate::options::{OutputArgs, RulesArgs};

/// An imported target lacks thousands of encodings.
const SHOWN_WARNINGS: usize = 20;

const EXAMPLES: &str = "\
Examples:
  gisel check --rules tables/riscv64
  gisel check --target aarch64 --holes
  gisel check --rules tables/riscv64 --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also list the instructions that have rules only for special cases, or cannot be legalized
    #[arg(long)]
    holes: bool,
    /// How to report
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    rules: RulesArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    Text,
    /// One object on standard output, with or without faults
    Json,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.format == Format::Json {
        return json::run(args);
    }
    let rules = args.rules.load()?;
    let (model, compiled) = rules.source()?;
    args.rules.profile(&rules, None)?;
    let (count, bytes) = (model.rules.len(), compiled.target.table().code_bytes());
    let mut stats = serde_json::json!({ "rules": count, "table_bytes": bytes });
    let warnings = matcher_gen::lint::warnings(model);
    for warning in warnings.iter().take(SHOWN_WARNINGS) {
        warn(warning.render_line(&model.sources));
    }
    if warnings.len() > SHOWN_WARNINGS {
        warn(format!("and {} more, which --format json lists", warnings.len() - SHOWN_WARNINGS));
    }
    stats["warnings"] = warnings.len().into();
    let mut report = String::new();
    let lowering_holes = matcher_gen::lint::lowering_holes(model, &compiled.target, args.holes)
        .map_err(|fault| Failure::rendered(fault.render(&model.sources, true)))?;
    let mut summary = format!(
        "{}: no faults in {count} rules ({} expansions); the table takes {bytes} bytes",
        model.name,
        model.cases.len()
    );
    if args.holes {
        let holes = matcher_gen::lint::holes(model);
        report.extend(
            holes
                .iter()
                .map(|hole| format!("{}: {}\n", model.sources.location(hole.span), hole.message)),
        );
        summary += &format!("; holes: {}", holes.len());
        if let Some(lines) = lowering_holes {
            summary += &format!("; opcodes and types with no way to the machine: {}", lines.len());
            stats["lowering_holes"] = lines.len().into();
            report.extend(lines);
        }
        stats["holes"] = holes.len().into();
    }
    args.output.write_stats(&stats)?;
    args.output.write(&[report, summary + "\n"])
}
