//! `gisel combine`.

use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Pass, Settings};
use crate::{failure::Failure, input::Input};
use matcher_runtime::combine::{Combiner, Stage};
use matcher_runtime::ir::{Bank, Function, Inst, opcode};
use matcher_runtime::{Context, Observer, SelectError, mir::Header, select::Cause};
use std::{borrow::Cow, cmp::Reverse, path::PathBuf};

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
        result.map_err(|error| SelectError::new(error.inst, Cause::Declined(error.to_string())))
    }
}

/// A variadic function's document, with its fixed stack objects listed from the highest id down.
///
/// `varArgsFrameIndex` counts those objects in the order of their making. llc prints them last made
/// first, yet makes them in the order listed, so as printed the index would name another object.
fn with_fixed_objects_in_order(document: &str) -> Option<String> {
    const ENTRY: &str = "  - { id: ";
    if !document.contains("G_VASTART") {
        return None;
    }
    let (above, rest) = document.split_once("\nfixedStack:\n")?;
    let list = rest.split_inclusive('\n').take_while(|line| line.starts_with(' '));
    let (list, below) = rest.split_at(list.map(str::len).sum());
    let numbered = |entry| Some((str::split_once(entry, ',')?.0.parse::<u32>().ok()?, entry));
    let mut entries =
        list.strip_prefix(ENTRY)?.split(ENTRY).map(numbered).collect::<Option<Vec<_>>>()?;
    entries.sort_by_key(|&(id, _)| Reverse(id));
    let list: String = entries.into_iter().flat_map(|(_, entry)| [ENTRY, entry]).collect();
    Some(format!("{above}\nfixedStack:\n{list}{below}"))
}

pub fn run(args: Args) -> Result<(), Failure> {
    let settings = Settings { fallback: args.fallback, jobs: args.jobs.count(), print: true };
    let input = Input::read_on(&args.input, settings.jobs)?;
    let job = Job::new(&input, &args.machine)?;
    let for_llc = job.file.module().triple().is_some();
    let amend = |piece| {
        let text = for_llc.then(|| str::from_utf8(Cow::as_ref(&piece)).ok()).flatten();
        text.and_then(with_fixed_objects_in_order).map_or(piece, |text| text.into_bytes().into())
    };
    job.write(settings, || Combining::new((), for_llc), amend, &args.output)
}
