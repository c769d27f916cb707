//! `gisel run`: compiles a program into memory, and becomes it.

use crate::failure::Failure;
use crate::native::{Native, NativeArgs};
use crate::options::{JobsArgs, MachineArgs};
use crate::{input::Input, rules::triple_of};
use std::ffi::OsString;
use std::{path::PathBuf, time::Instant};

const EXAMPLES: &str = "\
Example:
  clang-22 -O2 -S -emit-llvm x.c
  gisel run x.ll -- first second";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// LLVM IR as text, or - for standard input
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    /// Load a shared library besides those of C, such as libstdc++.so.6
    #[arg(long, value_name = "NAME")]
    library: Vec<OsString>,
    /// Write counts and times here, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    native: NativeArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (input, start) = (Input::read(&args.input)?, Instant::now());
    let source = input.module()?;
    let host = (!args.machine.rules.is_given()).then_some((std::env::consts::ARCH, 0..0));
    let rules = args.machine.load_for(&input, triple_of(&source).or(host))?;
    let (target, machine, jobs) = (rules.target(), &args.machine, args.jobs.count());
    let native = Native {
        input: &input,
        source: &source,
        target,
        args: &args.native,
        machine,
        jobs,
        is_for_jit: true,
        start,
    };
    process::become_program(&native, &args)
}

#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
pub use process::load_library;

#[cfg(not(target_os = "linux"))]
mod process {
    use super::{Args, Failure, Native};

    pub fn become_program(_: &Native, _: &Args) -> Result<(), Failure> {
        Err(Failure::usage("`run` needs Linux"))
    }
}
