//! `gisel dump`.

use crate::failure::Failure;
use crate::options::{OutputArgs, RulesArgs};
use matcher_gen::dump;

const EXAMPLES: &str = "\
Examples:
  gisel dump --target riscv64
  gisel dump --target riscv64 --opcode G_ADD --format dot | dot -Tsvg -o add.svg";

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    /// Graphviz; it needs --opcode
    #[value(alias = "graphviz")]
    Dot,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show only this root opcode, with the fragments and macros that it calls
    #[arg(long, value_name = "NAME", required_if_eq_any = [("format", "dot"), ("format", "graphviz")])]
    opcode: Option<String>,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    rules: RulesArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let rules = args.rules.load()?;
    let (model, compiled) = rules.source()?;
    let find = |name: &String| {
        let mut roots = model.cases.iter().filter_map(|case| Some(case.root()?.opcode));
        roots.find(|&root| model.opcode_name(root) == name).ok_or_else(|| {
            Failure::usage(format!("no rule of {} has `{name}` at its root", model.name))
        })
    };
    let text = match (args.opcode.as_ref().map(find).transpose()?, args.format) {
        (Some(opcode), Format::Dot) => dump::graphviz(model, compiled, opcode),
        (opcode, _) => dump::text(model, compiled, opcode),
    };
    let (count, bytes) = (model.rules.len(), compiled.target.table().code_bytes());
    args.output.write_stats(&serde_json::json!({ "rules": count, "table_bytes": bytes }))?;
    args.output.write(&[text])
}
