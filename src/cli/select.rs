//! `gisel select`.

use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Pass, Settings};
use crate::{failure::Failure, input::Input};
use matcher_runtime::{Context, SelectError, Selector, ir::Function};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel select --target riscv64 examples/sum.mir
  gisel select --rules tables/riscv64 --features +zba examples/sum.mir
  llc-22 -global-isel -stop-before=instruction-select x.ll -o - | gisel select - -o sel.mir";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The MIR file, or - for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// Mark a function that cannot be selected failedISel, with a warning, instead of stopping
    #[arg(long)]
    fallback: bool,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Pass for Selector {
    const NAME: &str = "select";
    const NEEDS_LEGAL: bool = true;

    fn run(&mut self, context: &mut Context, function: &mut Function) -> Result<(), SelectError> {
        self.select(context, function)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let settings = Settings { fallback: args.fallback, jobs: args.jobs.count(), print: true };
    let input = Input::read_on(&args.input, settings.jobs)?;
    Job::new(&input, &args.machine)?.write(settings, Selector::new, |text| text, &args.output)
}
