//! Measures the fuzzer's speed, and what it and the prover make of planted mistakes.
//! docs/reference/fuzzer.md describes the method.

use clap::Parser;
use matcher_check::fuzz::{Fuzzer, Options};
use matcher_check::mutate::{self, Fate, Mistake, Mutant};
use matcher_check::prove::{self, Verdict};
use matcher_gen::Model;
use std::{num::NonZeroUsize, path::PathBuf, time::Instant};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Prints Markdown tables.
#[derive(Parser)]
struct Bench {
    /// The targets' folders
    #[arg(default_values = ["tables/riscv64", "tables/aarch64", "tables/x86_64"])]
    folders: Vec<PathBuf>,
    /// Plant mistakes instead of measuring speed; it needs z3
    #[arg(long)]
    mutate: bool,
    /// Check at most N mutants of each kind, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Decides the sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Check only the mutants whose description has this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let bench = Bench::parse();
    if !bench.mutate {
        println!(
            "| Target | Cases | Evaluated | Rules fired | Failures | Seconds | Cases a second |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
    }
    bench.folders.iter().try_for_each(|folder| {
        let model = matcher_gen::load_dir(folder)?;
        if bench.mutate { mutation(&model, &bench) } else { speed(&model) }
    })
}

/// Times a run of 200,000 cases, the search before it included.
fn speed(model: &Model) -> Result<()> {
    let (compiled, start) = (matcher_gen::compile(model)?, Instant::now());
    let options = Options { cases: Some(200_000), ..Options::default() };
    let report = Fuzzer::new(model, &compiled, options).run();
    let seconds = start.elapsed().as_secs_f64();
    let (cases, fired, failures) = (report.cases, report.rules_fired(), report.failures.len());
    println!(
        "| {} | {cases} | {} | {fired} of {} | {failures} | {seconds:.1} | {:.0} |",
        model.name,
        report.evaluated,
        report.rules,
        cases as f64 / seconds
    );
    Ok(())
}

const COLUMNS: [&str; 7] = [
    "Refused on loading",
    "Caught by both",
    "By `verify`, listed by `fuzz`",
    "Only by `verify`",
    "Only by `fuzz`",
    "Proved right",
    "Undecided",
];

/// The index into [`COLUMNS`] of a fate.
fn column(fate: &Fate) -> usize {
    let Fate::Checked { verdict, failure, fuzz_lists } = fate else { return 0 };
    match (verdict, failure.is_some()) {
        (Verdict::Refuted(_) | Verdict::Vacuous(_), true) => 1,
        (Verdict::Refuted(_) | Verdict::Vacuous(_), false) => {
            if *fuzz_lists {
                2
            } else {
                3
            }
        }
        (_, true) => 4,
        (Verdict::Proved, false) => 5,
        (_, false) => 6,
    }
}

fn mutation(model: &Model, bench: &Bench) -> Result<()> {
    let all = mutate::mutants(model);
    let is_named = |mutant: &&Mutant| {
        bench.only.is_empty() || bench.only.iter().any(|text| mutant.description.contains(text))
    };
    let of_kind = |mistake| {
        let own = all.iter().filter(|mutant| mutant.mistake == mistake).filter(is_named);
        let mut own: Vec<_> = own.cloned().collect();
        fastrand::Rng::with_seed(bench.seed).shuffle(&mut own);
        own.into_iter().take(bench.sample.map_or(usize::MAX, NonZeroUsize::get))
    };
    let mutants: Vec<Mutant> = Mistake::ALL.into_iter().flat_map(of_kind).collect();
    eprintln!("{}: checking {} of {} mutants", model.name, mutants.len(), all.len());
    let fates = mutate::check_all(model, &mutants, &prove::Options::default())?;
    let results = || mutants.iter().zip(&fates);
    println!(
        "| {} | Mutants | {} |\n|---|{}",
        model.name,
        COLUMNS.join(" | "),
        "--:|".repeat(COLUMNS.len() + 1)
    );
    for mistake in Mistake::ALL {
        let mut counts = [0; COLUMNS.len()];
        let own = results().filter(|(mutant, _)| mutant.mistake == mistake);
        own.for_each(|(_, fate)| counts[column(fate)] += 1);
        let (total, counts) = (counts.iter().sum::<u32>(), counts.map(|count| count.to_string()));
        println!("| {mistake:?} | {total} | {} |", counts.join(" | "));
    }
    for (index, title) in COLUMNS.iter().enumerate().skip(2) {
        println!("\n{title}:");
        for (mutant, fate) in results().filter(|(_, fate)| column(fate) == index) {
            let Fate::Checked { verdict, failure, .. } = fate else { continue };
            let why = verdict.diagnostic().map(|why| &why.message).or(failure.as_ref());
            let why = why.map(|why| format!("; {why}"));
            println!("- {}{}", mutant.description, why.unwrap_or_default());
        }
    }
    Ok(())
}
