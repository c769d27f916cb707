//! Measures how soon the language server answers an edit, and its memory over many of them.

#[path = "../../tests/cli/editor/client.rs"]
mod client;

use clap::Parser;
use client::Client;
use std::{path::PathBuf, time::Instant};

/// Types a rule into each target's first file, a letter at a time, and prints a Markdown table.
#[derive(Parser)]
struct Bench {
    /// The targets' folders
    #[arg(default_values = ["tables/aarch64", "tables/amdgcn", "tables/x86_64", "tables/riscv64"])]
    folders: Vec<PathBuf>,
    /// The number of edits
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(10..))]
    edits: u16,
    /// The program to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_gisel"))]
    gisel: PathBuf,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

/// Each of its starts has a fault, which leaves the other rules to be checked and compiled.
const TYPED: &str = "Rule(typed, G_ADD(a, Imm(c)), MISSPELT(a, c), {priority: 1}),";
const FILE: &str = "target.ron";

fn main() -> std::io::Result<()> {
    let bench = Bench::parse();
    println!(
        "| Target | Median ms | 95% ms | Worst ms | CPU ms | MiB after a tenth | MiB at the end |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for folder in &bench.folders {
        let mut client = Client::start(&bench.gisel, &folder.canonicalize()?);
        let (text, edits) = (client.open(FILE), usize::from(bench.edits));
        let end = text.rfind(']').unwrap_or(0);
        let (mut times, mut early) = (Vec::new(), 0.0);
        for edit in 0..edits {
            let typed = &TYPED[..=edit % TYPED.len()];
            let start = Instant::now();
            let faults = client.edit(FILE, &format!("{}  {typed}\n]", &text[..end]));
            times.push(start.elapsed().as_secs_f64() * 1e3);
            assert!(!faults.is_empty(), "no fault in {typed}");
            if edit % 10 == 0 {
                client.ask("completion", FILE, end + 2);
            }
            if edit == edits / 10 {
                early = resident(&client)?;
            }
        }
        times.sort_by(f64::total_cmp);
        let [median, high, worst] = [50, 95, 100].map(|share| times[(edits - 1) * share / 100]);
        let (cpu, late) = (processor(&client)? / edits as f64, resident(&client)?);
        let name = folder.display();
        println!(
            "| {name} | {median:.0} | {high:.0} | {worst:.0} | {cpu:.0} | {early:.0} | {late:.0} |"
        );
    }
    Ok(())
}

/// The numbers in one of Linux's files about the server.
fn numbers(client: &Client, file: &str) -> std::io::Result<Vec<f64>> {
    let text = std::fs::read_to_string(format!("/proc/{}/{file}", client.server.id()))?;
    Ok(text.split_whitespace().map(|word| word.parse().unwrap_or(0.0)).collect())
}

/// In MiB, from pages of 4 KiB.
fn resident(client: &Client) -> std::io::Result<f64> {
    Ok(numbers(client, "statm")?[1] / 256.0)
}

/// The time of all its threads in ms, from ticks of 10.
fn processor(client: &Client) -> std::io::Result<f64> {
    Ok(numbers(client, "stat")?[13..15].iter().sum::<f64>() * 10.0)
}
