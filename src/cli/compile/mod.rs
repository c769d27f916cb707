//! `gisel compile`: chooses between our own back end and the round trip through `llc`.

mod round_trip;
mod served;
pub mod wasm32;

use crate::claims::{Use, claim};
use crate::failure::{Failure, warn};
use crate::native::{Native, NativeArgs, Refusal};
use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::{input::Input, rules::triple_of};
use llc_bridge::LLC;
use matcher_runtime::Target;
use std::io::{IsTerminal, stdout};
use std::{path::PathBuf, time::Instant};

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
    /// The back end [default: own, if the target has one and --keep is not given]
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,
    /// Fail, rather than leave anything to LLVM
    #[arg(long)]
    no_fallback: bool,
    #[command(flatten)]
    native: NativeArgs,
    /// Leave the round trip's prepared.ll, before.mir and selected.mir in this folder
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

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Backend {
    /// Ours, which needs no other program
    Own,
    /// The round trip: llc on either side of the selector
    Llc,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.output.output.is_none() && stdout().is_terminal() {
        return Err(Failure::usage("an object file is not for a terminal: give -o FILE"));
    }
    if args.llc.components().count() > 1 {
        claim(&args.llc, Use::Read)?;
    }
    let (input, start) = (Input::read(&args.input)?, Instant::now());
    let module = input.module()?;
    if module.triple.is_none() && !args.machine.rules.is_given() {
        return Err(no_triple(&input));
    }
    let rules = args.machine.load_for(&input, triple_of(&module))?;
    let mut lacking = None;
    if args.uses_own(rules.target())? {
        let (target, machine, jobs) = (rules.target(), &args.machine, args.jobs.count());
        let native = Native {
            input: &input,
            source: &module,
            target,
            args: &args.native,
            machine,
            jobs,
            is_for_jit: false,
            start,
        };
        match own(&native, &args) {
            Err(Refusal::Lacks(place, what)) if !args.no_fallback => {
                lacking = Some(format!("{place}: {}", round_trip::left_whole(&what)))
            }
            Err(Refusal::Lacks(place, what)) => {
                return Err(round_trip::forbidden(&format!("{place}: {what}")));
            }
            done => return Ok(done?),
        }
    }
    round_trip::compile(&args, &input, &module, rules, lacking)
}

fn no_triple(input: &Input) -> Failure {
    input.error(0..0, "the module has no `target triple`; add one or pass --target")
}

fn own(native: &Native, args: &Args) -> Result<(), Refusal> {
    let (mut built, start, output) = (native.build()?, Instant::now(), &args.output);
    if let Some((id, _)) = built.functions.iter().find(|(_, code)| code.passes_odd_values) {
        let name = &built.module[*id].name;
        let place = native.place_of(Some(name));
        let what = format!(
            "`{}` passes a value that C's convention does not describe",
            name.escape_debug()
        );
        if !args.no_fallback {
            return Err(Refusal::Lacks(place, what));
        }
        warn(format!("{place}: {what}, so gisel must compile the other side of the call too"));
    }
    let object =
        matcher_emit::elf::write(native.target, &built.module, &built.functions, built.is_pic);
    let object = object.map_err(|error| native.refusal(error))?;
    built.stats.link = start.elapsed();
    native.write_listing(&built)?;
    output.write_stats(&built.stats.json())?;
    Ok(output.write(&[object])?)
}

impl Args {
    fn uses_own(&self, target: &Target) -> Result<bool, Failure> {
        let has_own = !target.table().stacks.is_empty();
        let is_own = self.backend.map_or(has_own && self.keep.is_none(), |own| own == Backend::Own);
        Err(Failure::usage(match is_own {
            true if !has_own => format!("the target {} has no back end of its own", target.name()),
            true if self.keep.is_some() => "--keep is for --backend llc".into(),
            false if self.native.listing.is_some() => "--listing is for --backend own".into(),
            _ => return Ok(is_own),
        }))
    }
}
