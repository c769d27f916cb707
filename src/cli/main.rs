//! The `gisel` command.

mod accepts;
mod batch;
mod check;
mod claims;
mod combine;
mod compile;
mod coverage;
mod dump;
mod expand;
mod explain;
mod failure;
mod fmt;
mod fuzz;
mod import;
mod input;
mod legalize;
mod lsp;
mod native;
mod new;
mod options;
mod output;
mod pipeline;
mod rules;
mod run;
mod select;
mod text;
mod translate;
mod verify;

use claims::{Use, claim};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use failure::Failure;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Loading rules makes over a million small allocations, and the system's allocator is slow at those.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  gisel select --target riscv64 examples/sum.mir
  gisel select pre.mir -o sel.mir
  gisel check --rules tables/riscv64

Exit status: 0 for success, 1 if the input is at fault, 2 for a wrong call.";

/// A compiler back end whose machines are data, with rules that can be proved.
#[derive(Parser)]
#[command(name = "gisel", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Select the instructions of every function in a MIR file
    Select(select::Args),
    /// Compile LLVM IR to an object file
    Compile(compile::Args),
    /// Turn generic MIR of any types into MIR that `select` takes
    Legalize(legalize::Args),
    /// Compile LLVM IR into memory, and run its `main`
    Run(run::Args),
    /// Apply the combine rules to every function in a MIR file
    Combine(combine::Args),
    /// Report every fault in the rules
    Check(check::Args),
    /// Show rules and declarations with their families written out
    Expand(expand::Args),
    /// Lay out rule files, or upgrade those of an earlier release
    Fmt(fmt::Args),
    /// Write a small target to start from
    New(new::Args),
    /// Serve an editor, on standard input and output
    Lsp(lsp::Args),
    /// List the generic instructions that a target accepts, as Markdown
    Accepts(accepts::Args),
    /// Turn a TableGen target into a folder of rules
    Import(import::Args),
    /// Show the table as text or Graphviz, with each entry's rule
    Dump(dump::Args),
    /// Say which rule selects an instruction, and why each better one does not
    Explain(explain::Args),
    /// Count each rule's uses over MIR files, unused rules first
    Coverage(coverage::Args),
    /// Prove that each rule's output does what its pattern does
    Verify(verify::Args),
    /// Check the rules and their table on functions made from the rules
    Fuzz(fuzz::Args),
    /// Show the generic functions that LLVM IR becomes, as MIR
    #[command(hide = true)]
    Translate(translate::Args),
    /// Print a script that completes gisel's arguments in a shell
    #[command(after_help = "Example:\n  source <(gisel completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let result = claim_outputs(&matches).and_then(|()| run(command));
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

/// Claims the files that the shared options name, before anything is read or written.
fn claim_outputs(matches: &ArgMatches) -> Result<(), Failure> {
    let Some((_, args)) = matches.subcommand() else { return Ok(()) };
    let path = |id| args.try_get_one::<PathBuf>(id).ok().flatten();
    claim(path("output").map_or(Path::new("-"), PathBuf::as_path), Use::Write("-o"))?;
    for (id, option) in [("stats", "--stats"), ("cache", "--cache"), ("listing", "--listing")] {
        path(id).map_or(Ok(()), |path| claim(path, Use::Write(option)))?;
    }
    Ok(())
}

fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Select(args) => select::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Legalize(args) => legalize::run(args),
        Command::Run(args) => run::run(args),
        Command::Combine(args) => combine::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Check(args) => check::run(args),
        Command::Expand(args) => expand::run(args),
        Command::Fmt(args) => fmt::run(args),
        Command::New(args) => new::run(args),
        Command::Lsp(_) => lsp::run(),
        Command::Accepts(args) => accepts::run(args),
        Command::Import(args) => import::run(args),
        Command::Dump(args) => dump::run(args),
        Command::Coverage(args) => coverage::run(args),
        Command::Fuzz(args) => fuzz::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Translate(args) => translate::run(args),
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gisel", &mut script);
    output::write(None, &[script])
}
