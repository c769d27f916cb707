//! `gisel fmt`.

use crate::failure::Failure;
use crate::rules::{read_rules, root_of};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Example:
  gisel fmt --upgrade --check tables/riscv64";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Rewrite what gisel 0.1 read differently, so that it keeps the meaning that it had
    #[arg(long, required = true)]
    upgrade: bool,
    /// Change nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
    /// A target's folder, which holds its target.ron
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let changed = matcher_gen::upgrade(&root_of(&args.folder), &mut read_rules)?;
    if args.check && !changed.is_empty() {
        let paths: Vec<_> = changed.keys().map(String::as_str).collect();
        return Err(Failure::input(format!("these files need an upgrade: {}", paths.join(", "))));
    }
    changed.iter().try_for_each(|(path, text)| {
        crate::output::write(Some(path.as_ref()), &[text])?;
        crate::output::write(None, &[format!("upgraded {path}\n")])
    })
}
