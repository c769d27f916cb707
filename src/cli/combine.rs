//! `gisel combine`.

use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Pass, Settings};
use crate::{failure::Failure, input::Input};
use matcher_runtime::combine::{Combiner, Stage};
use matcher_runtime::ir::{Bank, Function, Inst, opcode};
use matcher_runtime::{Context, Observer, SelectError, mir::Header, select::Cause};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel combine --target riscv64 examples/sum.mir
  llc-22 -global-isel -stop-after=irtranslator x.ll -o - | gisel combine --fallback - -o out.mir";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The MIR file, or - for standard input
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// Mark a function failedISel, with a warning, if MIR text has dropped state that llc needs
    #[arg(long)]
    fallback: bool,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The combiner as a pass.
pub struct Combining<O> {
    combiner: Combiner,
    stage: Stage,
    /// Whether the result may go back to llc.
    for_llc: bool,
    pub observer: O,
}

impl<O> Combining<O> {
    pub fn new(observer: O, for_llc: bool) -> Self {
        Combining { combiner: Combiner::new(), stage: Stage::Generic, for_llc, observer }
    }
}

impl<O: Observer + Send> Pass for Combining<O> {
    const NAME: &'static str = "combine";
    const NEEDS_LEGAL: bool = false;
    const MAY_FALL_BACK: bool = false;

    fn prepare(&mut self, header: &Header, function: &Function) {
        let has_banks = || {
            let mut regs = function.regs().map(|reg| function.reg(reg));
            regs.any(|reg| reg.bank() != Bank::NONE && reg.class().is_none())
        };
        let legalized = header.legalized.unwrap_or_else(has_banks);
        self.stage = if legalized { Stage::Legalized } else { Stage::Generic };
    }

    fn lost_state(&self, document: &str, function: &Function) -> Option<(Inst, &'static str)> {
        let start =
            function.all_insts().find(|&inst| function.opcode(inst) == opcode::G_VASTART)?;
        // The targets that keep this state do so under `machineFunctionInfo`.
        let kept = document.lines().any(|line| line.trim_start().starts_with("varArgsFrameIndex:"));
        let why = "MIR text drops where a variadic function saves its argument registers";
        (self.for_llc && !kept).then_some((start, why))
    }

    fn run(&mut self, context: &mut Context, function: &mut Function) -> Result<(), SelectError> {
        let result = self.combiner.combine_with(context, function, self.stage, &mut self.observer);
        result.map_err(|error| SelectError {
            inst: error.inst,
            cause: Cause::Declined(error.to_string()),
        })
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let input = Input::read(&args.input)?;
    let settings = Settings { fallback: args.fallback, jobs: args.jobs.count(), print: true };
    let job = Job::new(&input, &args.machine)?;
    let for_llc = job.file.module().triple().is_some();
    let outcome = job.run(settings, || Combining::new((), for_llc))?;
    // The statistics go first, so that a run that fails has not replaced the output.
    args.output.write_stats(&outcome.stats.json::<Combining<()>>())?;
    args.output.write(&outcome.pieces)
}
