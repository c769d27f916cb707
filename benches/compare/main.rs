//! Measures gisel beside LLVM, in one run. docs/how-to/run-benchmarks.md describes each section's method.

mod backend;
mod combine;
mod files;
mod generator;
mod growth;
mod interfaces;
mod legalize;
mod measure;
mod pass;
mod plot;
mod reader;
mod run_time;
mod scaling;
mod table;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use harness::{Build, Config, Selector, Suite, Target};
use std::{num::NonZeroUsize, path::PathBuf};

/// Measures gisel beside LLVM and prints Markdown tables.
#[derive(Parser)]
#[command(
    mut_arg("programs", |arg| arg.default_values(["lua", "sqlite"])),
    mut_arg("config", |arg| arg.default_values(["O2", "O0"])),
    mut_arg("gisel", |arg| arg.default_value(env!("CARGO_BIN_EXE_gisel"))),
)]
struct Bench {
    #[command(flatten)]
    suite: Suite,
    #[command(flatten)]
    selector: Selector,
    /// What to measure, separated by commas [default: everything]
    #[arg(short, long, value_delimiter = ',')]
    section: Vec<Section>,
    /// How many times each contender runs, in turn with the others; its best run counts
    #[arg(long, default_value = "3")]
    runs: NonZeroUsize,
    /// Draw the `pass` section in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Only turn a folder of rules into Rust, so that the generator has a process to itself
    #[arg(long, hide = true)]
    generate: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// Each stage of our back end
    Stages,
    /// IR text to an object file, beside `llc -O0` and `llc -O2`
    Compile,
    /// How fast our back end's code runs on an x86-64 host
    Code,
    /// How fast its vectorised loops run there
    Kernels,
    /// Our back end on functions ten times as large
    Growth,
    /// The selection pass beside LLVM's InstructionSelect, or for wasm32 beside FastISel
    Pass,
    /// The pass through the library and the command, beside the floor
    Interfaces,
    /// Instructions in the final object beside GlobalISel's and SelectionDAG's
    Size,
    /// Time and memory from file to file, beside `llc -run-pass`
    Files,
    /// Two jobs beside one
    Jobs,
    /// How fast the selected programs run on an x86-64 host
    RunTime,
    /// The generator beside llvm-tblgen
    Generator,
    /// Blocks, functions and files ten times as large
    Scaling,
    /// Checking, and selecting a small file, with rules that are read at run time
    EditLoop,
    /// The combiner beside AArch64PreLegalizerCombiner
    Combine,
    /// The legalizer beside LLVM's Legalizer and RegBankSelect
    Legalize,
    /// The reader of LLVM IR text
    Reader,
}

impl Bench {
    /// Measures every build of the suite, one at a time.
    fn each<T: Send>(&self, work: impl Fn(&Build) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.suite.map(1, work)?.into_iter().collect()
    }

    /// As [`Self::each`], for a section that applies to one target and to optimised code only.
    fn each_on<T: Send>(
        &self,
        target: &str,
        work: impl Fn(&Build) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let optimised = |config: &&Config| config.level() > 0;
        let suite = Suite {
            programs: self.suite.programs.clone(),
            target: vec![Target::named(target)?],
            config: self.suite.config.iter().filter(optimised).copied().collect(),
        };
        suite.map(1, work)?.into_iter().collect()
    }
}

fn main() -> Result<()> {
    let bench = Bench::parse();
    if let Some(rules) = &bench.generate {
        return generator::generate(rules);
    }
    let wanted = |section: &&Section| match section {
        _ if bench.section.is_empty() => true,
        Section::Pass if bench.plot.is_some() => true,
        _ => bench.section.contains(section),
    };
    for section in Section::value_variants().iter().filter(wanted) {
        let value = section.to_possible_value().unwrap_or_default();
        println!("## {}\n", value.get_help().map(ToString::to_string).unwrap_or_default());
        let table = match section {
            Section::Stages => backend::stages(&bench),
            Section::Compile => backend::compile_time(&bench),
            Section::Code => backend::run_time(&bench),
            Section::Kernels => backend::kernels(&bench),
            Section::Growth => growth::measure(&bench),
            Section::Pass => pass::time(&bench),
            Section::Interfaces => interfaces::measure(&bench),
            Section::Size => pass::size(&bench),
            Section::Files => files::beside_llc(&bench),
            Section::Jobs => files::jobs(&bench),
            Section::RunTime => run_time::measure(&bench),
            Section::Generator => generator::measure(&bench),
            Section::Scaling => scaling::measure(&bench),
            Section::EditLoop => scaling::edit_loop(&bench),
            Section::Combine => combine::measure(&bench),
            Section::Legalize => legalize::measure(&bench),
            Section::Reader => reader::measure(&bench),
        };
        println!("{}", table?);
    }
    Ok(())
}
