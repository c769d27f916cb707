//! `gisel legalize`.

use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Pass, Settings};
use crate::{failure::Failure, input::Input};
use matcher_runtime::legalize::Legalizer;
use matcher_runtime::{Context, SelectError, Target, ir::Function, select::Cause};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel legalize --target x86_64 examples/odd-types.mir
  gisel legalize --target riscv64 examples/odd-types.mir | gisel select --target riscv64 -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The MIR file, or - for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The legalizer as a pass.
pub struct Legalizing<'t>(pub Legalizer<'t>);

impl<'t> Legalizing<'t> {
    pub fn new(target: &'t Target) -> Self {
        Legalizing(Legalizer::new(target, target.base_features()))
    }
}

impl Pass for Legalizing<'_> {
    const NAME: &'static str = "legalize";
    const NEEDS_LEGAL: bool = false;
    const MAY_FALL_BACK: bool = false;

    fn run(&mut self, context: &mut Context, function: &mut Function) -> Result<(), SelectError> {
        self.0.set_features(context.features);
        let result = self.0.legalize(function);
        result.map_err(|error| SelectError::new(error.inst(), Cause::Declined(error.to_string())))
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let settings = Settings { fallback: false, jobs: args.jobs.count(), print: true };
    let input = Input::read_on(&args.input, settings.jobs)?;
    let job = Job::new(&input, &args.machine)?;
    job.write(settings, || Legalizing::new(job.rules.target()), |piece| piece, &args.output)
}
