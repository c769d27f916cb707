//! `gisel compile`: `llc`, then selection, then `llc` again.

mod llc;
mod round_trip;

use crate::failure::{Failure, warn};
use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Settings};
use crate::{input::Input, output};
use matcher_runtime::Selector;
use round_trip::{LLC, Overrides, Plan, Refusal, functions, mark_failed};
use std::io::{IsTerminal, stdout};
use std::{fs, path::PathBuf};

const EXAMPLES: &str = "\
Example:
  clang-22 --target=riscv64-linux-gnu -O2 -S -emit-llvm x.c
  gisel compile x.ll -o x.o";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// LLVM IR as text, or - for standard input
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// The optimisation level of llc
    #[arg(short = 'O', value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// Leave prepared.ll, before.mir and selected.mir in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// LLVM 22's llc
    #[arg(long, value_name = "PATH", default_value = LLC)]
    llc: PathBuf,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.output.output.is_none() && stdout().is_terminal() {
        return Err(Failure::usage("an object file is not for a terminal: give -o FILE"));
    }
    let input = Input::read(&args.input)?;
    let refused =
        |Refusal { line, message }| input.error(input.line(line).unwrap_or(0..0), message);
    let overrides = Overrides {
        architecture: args.machine.rules.target.as_deref(),
        features: args.machine.features.as_deref().unwrap_or_default(),
        pic: args.machine.pic(),
    };
    let plan = Plan::new(&input.text, args.level, overrides).map_err(refused)?;
    if let Some(reason) = wasm_translator::UNAVAILABLE.filter(|_| plan.translates()) {
        return Err(Failure::input(format!("{}: {reason}", input.name)));
    }
    let prepared = plan.prepare(&input.text).map_err(refused)?;
    args.keep("prepared.ll", prepared.as_bytes())?;

    let before = llc::run(&args.llc, &plan.before_selection(), prepared.as_bytes())?
        .map_err(|complaint| complaint.about_ir(&input))?;
    let before = String::from_utf8(before)
        .map_err(|_| Failure::input(format!("{} did not write MIR", args.llc.display())))?;
    let left = |name: &str, reason: &str| {
        warn(format!("{}: `{name}` is left to LLVM: {reason}", input.name));
    };
    for function in functions(&before) {
        let reason = match function {
            _ if function.failed => "its passes before selection gave up on it",
            _ if function.handles_exceptions() => "MIR text cannot hold its exception tables",
            _ => continue,
        };
        left(function.name, reason);
    }
    let mut before = mark_failed(&plan.mend(before), |function| function.handles_exceptions());
    if plan.translates() {
        let translation = wasm_translator::translate(&before)
            .map_err(|message| Failure::input(format!("{}: {message}", input.name)))?;
        translation.declined.iter().for_each(|each| left(&each.function, &each.reason));
        before = translation.mir;
    }

    let before = Input::new(args.keep("before.mir", before.as_bytes())?, before);
    let settings = Settings { fallback: true, jobs: args.jobs.count(), print: true };
    let outcome = Job::new(&before, &args.machine)?.run(settings, Selector::new)?;
    let selected = outcome.pieces.concat();
    args.keep("selected.mir", &selected)?;

    let selected = String::from_utf8_lossy(&selected);
    let object = llc::run(&args.llc, &plan.after_selection(), plan.finish(&selected).as_bytes())?
        .map_err(|complaint| complaint.about_selection(&input))?;
    args.output.write_stats(&outcome.stats.json::<Selector>())?;
    args.output.write(&[object])
}

impl Args {
    /// Saves a stage if `--keep` asks for it, and gives the name that messages should call it by.
    fn keep(&self, name: &str, content: &[u8]) -> Result<String, Failure> {
        let Some(folder) = &self.keep else { return Ok(format!("<{name}>")) };
        fs::create_dir_all(folder).map_err(|error| {
            Failure::input(format!("cannot create {}: {error}", folder.display()))
        })?;
        let path = folder.join(name);
        if path.canonicalize().is_ok_and(|path| self.input.canonicalize().ok() == Some(path)) {
            return Err(Failure::usage(format!("--keep would overwrite {}", path.display())));
        }
        output::write(Some(&path), &[content])?;
        Ok(path.display().to_string())
    }
}
