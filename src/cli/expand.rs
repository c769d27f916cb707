//! `gisel expand`.

use crate::failure::Failure;
use crate::options::RulesArgs;
use matcher_gen::expand::{Error, expand};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel expand --target riscv64 load FADD_D
  gisel expand --rules tables/riscv64";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The rules, declarations, tables or definitions to show [default: all the declarations]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    rules: RulesArgs,
    /// Write the result here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    match args.rules.with_files(|root, read| expand(root, read, &args.names))? {
        Ok(text) => crate::output::write(args.output.as_deref(), &[text]),
        Err(Error::Rules(faults)) => Err(faults.into()),
        Err(Error::Unknown(message)) => Err(Failure::usage(message)),
    }
}
