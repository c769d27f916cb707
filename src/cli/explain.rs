//! `gisel explain`: says what becomes of one instruction, and why.

use crate::options::{MachineArgs, OutputArgs};
use crate::{failure::Failure, input::Input, pipeline::Job};
use matcher_check::explain::Explainer;
use std::{num::NonZero, path::PathBuf};

const EXAMPLES: &str = "\
Examples:
  gisel explain --target riscv64 examples/sum.mir --line 34
  gisel explain --target riscv64 examples/odd-types.mir --line 6 --lowering
  gisel explain pre.mir --line 812 --features +zba";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The MIR file, or - for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// The line of the instruction, counted from 1
    #[arg(long, value_name = "N")]
    line: NonZero<usize>,
    /// Explain the combine rules, on the instruction as it stands in the file
    #[arg(long)]
    combine: bool,
    /// Show the lowering rules that legalize the instruction
    #[arg(long, conflicts_with = "combine")]
    lowering: bool,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (input, number) = (Input::read(&args.input)?, args.line.get());
    let job = Job::new(&input, &args.machine)?;
    let line = input.line(number).ok_or_else(|| {
        let last = input.text.lines().count();
        Failure::input(format!("{} has no line {number}: its last is {last}", input.name))
    })?;
    let (reader, function, features) = job.function_at(line.start)?;
    let inst = reader.inst_at(line.start);
    let inst = inst.ok_or_else(|| input.error(line, "this line holds no instruction"))?;
    let (model, compiled) = job.rules.source()?;
    let explainer = Explainer::new(model, &compiled.target, features).spelt_by(&reader);
    let account = match args.combine {
        _ if args.lowering => {
            crate::legalize::account(&compiled.target, features, function.clone(), inst)
        }
        true => explainer.combination(&function, inst),
        false => explainer.selection(&function, inst),
    };
    args.output.write_stats(&serde_json::json!({}))?;
    let title = format!("{}:{number}: {}\n\n", input.name, reader.show(&function, inst));
    args.output.write(&[title, account])
}
