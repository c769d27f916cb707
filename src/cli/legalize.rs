//! `gisel legalize`.

use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Pass, Settings};
use crate::{failure::Failure, input::Input};
use matcher_runtime::ir::{Function, Inst};
use matcher_runtime::legalize::Legalizer;
use matcher_runtime::{Context, Features, SelectError, Target, select::Cause};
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

/// The rules that lower one instruction, each above those that its output needs.
pub fn account(target: &Target, features: Features, mut function: Function, inst: Inst) -> String {
    const MAX_SHOWN: usize = 200;
    let mut legalizer = Legalizer::new(target, features);
    legalizer.record();
    let failure = legalizer.legalize(&mut function).err();
    let own: Vec<_> = legalizer.recorded().iter().filter(|own| own.inst == inst).collect();
    let mut text = String::new();
    for applied in own.iter().take(MAX_SHOWN) {
        let Some(rule) = target.lowering_rule(applied.member) else { continue };
        let (indent, form) = ("  ".repeat(applied.depth), applied.form.show(target));
        text += &format!("{indent}{form}: `{}` ({}:{})\n", rule.name, rule.file, rule.line);
    }
    match failure {
        Some(error) if error.inst() == Some(inst) => text + &format!("{error}\n"),
        Some(error) if own.is_empty() => {
            format!("Another instruction stops the legalizer: {error}\n")
        }
        _ if own.is_empty() => "It needs no lowering rule.\n".into(),
        _ if own.len() > MAX_SHOWN => text + &format!("and {} more\n", own.len() - MAX_SHOWN),
        _ => text,
    }
}
