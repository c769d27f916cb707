//! `gisel compile`: `llc`, then selection, then `llc` again.

mod llc;
mod repair;
mod round_trip;

use crate::failure::{Failure, warn};
use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{Job, Settings};
use crate::{input::Input, output};
use matcher_runtime::Selector;
use round_trip::{LLC, Overrides, Plan, Refusal};
use std::io::{IsTerminal, stdout};
use std::{fs, path::PathBuf};
use wasm_translator::{Declined, Translation};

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
    let prepared = repair::plain_names(&plan.prepare(&input.text).map_err(refused)?);
    args.keep("prepared.ll", prepared.as_bytes())?;

    let before = llc::run(&args.llc, &plan.before_selection(), prepared.as_bytes())?
        .map_err(|complaint| complaint.about_ir(&input))?;
    let before = String::from_utf8(before)
        .map_err(|_| Failure::input(format!("{} did not write MIR", args.llc.display())))?;
    let (mut before, table_flags) = repair::before_selection(&input.name, &plan.mend(before));
    if plan.translates() {
        before = translate(&input.name, &before)?;
    }

    let before = Input::new(args.keep("before.mir", before.as_bytes())?, before);
    let settings = Settings { fallback: true, jobs: args.jobs.count(), print: true };
    let outcome = Job::new(&before, &args.machine)?.run(settings, Selector::new)?;
    let selected = repair::after_selection(&outcome.pieces.concat());
    args.keep("selected.mir", selected.as_bytes())?;

    let flags = [&plan.after_selection(), table_flags].concat();
    let object = llc::run(&args.llc, &flags, plan.finish(&selected).as_bytes())?
        .map_err(|complaint| complaint.about_selection(&input))?;
    args.output.write_stats(&outcome.stats.json::<Selector>())?;
    args.output.write(&[object])
}

/// Fills the functions that llc has left empty with generic instructions.
fn translate(file: &str, mir: &str) -> Result<String, Failure> {
    let Translation { mir, declined } = wasm_translator::translate(mir)
        .map_err(|message| Failure::input(format!("{file}: {message}")))?;
    for Declined { function, reason } in declined {
        warn(format!("{file}: `{function}` is left to LLVM: {reason}"));
    }
    Ok(mir)
}

impl Args {
    /// Saves a stage if `--keep` asks for it, and gives the name that messages should call it by.
    fn keep(&self, name: &str, content: &[u8]) -> Result<String, Failure> {
        let Some(folder) = &self.keep else { return Ok(format!("<{name}>")) };
        fs::create_dir_all(folder).map_err(|error| {
            Failure::input(format!("cannot create {}: {error}", folder.display()))
        })?;
        let path = folder.join(name);
        output::write_beside("--keep", &path, content)?;
        Ok(path.display().to_string())
    }
}
