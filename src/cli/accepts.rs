//! `gisel accepts`.

use crate::failure::Failure;
use crate::options::RulesArgs;
use matcher_runtime::{Context, query};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  gisel accepts --target riscv64 --features +zbb
  gisel accepts --rules tables/riscv64";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    rules: RulesArgs,
    /// Features to turn on or off first, such as +zba,-zbb
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, value_delimiter = ',')]
    features: Vec<String>,
    /// Write the result here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let rules = args.rules.load()?;
    rules.refuse_hooks()?;
    let target = rules.target();
    let features = args.features.iter().try_fold(target.base_features(), |features, item| {
        let name = item.trim_start_matches(['+', '-']);
        target.with_feature(features, name, !item.starts_with('-')).ok_or_else(|| {
            Failure::usage(format!("the rules for {} declare no feature `{name}`", target.name()))
        })
    })?;
    let page = query::reference(&mut Context::new(target).with_features(features));
    crate::output::write(args.output.as_deref(), &[page])
}
