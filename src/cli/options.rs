//! The options that subcommands share.

use crate::{failure::Failure, output};
use clap::builder::PossibleValuesParser;
use llvm_reader::Overrides;
use std::{num::NonZero, path::PathBuf};

/// Which rules to use.
#[derive(clap::Args, Clone, Debug)]
pub struct RulesArgs {
    /// A built-in target; where there is an input, that of its module by default
    #[arg(long, value_name = "NAME", conflicts_with = "rules")]
    #[arg(value_parser = PossibleValuesParser::new(crate::rules::bundled_names()))]
    pub target: Option<String>,
    /// A target's folder, which holds its target.ron; it is read now
    #[arg(long, value_name = "DIR")]
    pub rules: Option<PathBuf>,
}

/// Which rules to use, and for what machine.
#[derive(clap::Args, Clone, Debug)]
pub struct MachineArgs {
    #[command(flatten)]
    pub rules: RulesArgs,
    /// Features to turn on or off after each function's own, such as +zba,-zbb
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub features: Option<String>,
    /// The relocation model [default: pic if the module has a PIC Level]
    #[arg(long, value_name = "MODEL")]
    pub relocation_model: Option<RelocationModel>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationModel {
    Static,
    Pic,
}

impl MachineArgs {
    /// What the call says in place of the module.
    pub fn overrides(&self) -> Overrides<'_> {
        let pic = self.relocation_model.map(|model| model == RelocationModel::Pic);
        Overrides { features: self.features.as_deref().unwrap_or_default(), pic }
    }

    /// The features that the call turns on or off.
    pub fn feature_names(&self) -> impl Iterator<Item = &str> {
        let items = self.overrides().features.split(',');
        items.map(|item| item.trim().trim_start_matches(['+', '-'])).filter(|name| !name.is_empty())
    }
}

/// Where results go.
#[derive(clap::Args, Clone, Debug)]
pub struct OutputArgs {
    /// Write the result here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write counts and times here, as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
}

impl OutputArgs {
    /// Writes the result.
    pub fn write(&self, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
        output::write(self.output.as_deref(), pieces)
    }

    /// Writes the statistics, if they were asked for.
    pub fn write_stats(&self, stats: &serde_json::Value) -> Result<(), Failure> {
        output::write_stats(self.stats.as_deref(), stats)
    }
}

/// How many threads to use.
#[derive(clap::Args, Clone, Debug)]
pub struct JobsArgs {
    /// The number of threads, or 0 for one for each core; the output is the same
    #[arg(short, long, value_name = "N", default_value_t = 1)]
    pub jobs: usize,
}

impl JobsArgs {
    /// More threads than cores would gain nothing.
    pub fn count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        match self.jobs {
            0 => cores(),
            1 => 1,
            jobs => jobs.min(cores().max(2)),
        }
    }
}
