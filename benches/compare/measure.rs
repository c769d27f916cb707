//! The instruments.

use crate::Bench;
use anyhow::{Context, Result};
use harness::{Build, process};
use llc_bridge::LLC;
use std::{path::Path, process::Command, time::Instant};
use tempfile::NamedTempFile;

/// What one run cost.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Peak resident memory; zero where only a pass was timed.
    pub mebibytes: f64,
}

impl Cost {
    /// Runs a command for its wall-clock time and peak memory.
    pub fn of(command: &Command) -> Result<Self> {
        let report = NamedTempFile::new()?;
        let mut timed = Command::new("time");
        timed.args(["--format=%M", "--output"]).arg(report.path());
        timed.arg(command.get_program()).args(command.get_args());
        let seconds = Self::wall_clock(&mut timed)?.seconds;
        let kibibytes: f64 = process::read(report.path())?.trim().parse()?;
        Ok(Self { seconds, mebibytes: kibibytes / 1024.0 })
    }

    /// Runs a command for its wall-clock time alone.
    pub fn wall_clock(command: &mut Command) -> Result<Self> {
        let start = Instant::now();
        process::run(command)?;
        Ok(Self::seconds(start.elapsed().as_secs_f64()))
    }

    /// The wall-clock time of one pass within a full `llc` run. Under `-run-pass` it is slower.
    pub fn of_llvm_pass(build: &Build, pass: &str) -> Result<Self> {
        Self::of_llvm_passes(build, &[pass])
    }

    /// The same for several passes together.
    pub fn of_llvm_passes(build: &Build, passes: &[&str]) -> Result<Self> {
        let mut llc = Command::new(LLC);
        llc.args(build.plan.early_flags()).args(["-time-passes", "-filetype=null", "-o", "-"]);
        let report = process::run(llc.arg(&build.prepared.path))?.stderr;
        let report = String::from_utf8_lossy(&report);
        let seconds = |&pass: &&str| {
            let seconds = report.lines().find_map(|line| {
                // The last column reads `0.0416 (  2.9%)`.
                let (columns, _) =
                    line.strip_suffix(pass)?.strip_suffix(")  ")?.rsplit_once('(')?;
                columns.split_whitespace().last()?.parse::<f64>().ok()
            });
            seconds.with_context(|| format!("llc did not time {pass}"))
        };
        Ok(Self::seconds(passes.iter().map(seconds).sum::<Result<_>>()?))
    }

    pub fn seconds(seconds: f64) -> Self {
        Self { seconds, mebibytes: 0.0 }
    }

    pub fn milliseconds(self) -> f64 {
        self.seconds * 1e3
    }
}

/// The JSON that `--stats` writes.
pub struct Stats(serde_json::Value);

impl Stats {
    /// Runs a gisel command with `--stats`.
    pub fn of(command: &mut Command) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("stats.json");
        process::run(command.arg("--stats").arg(&file))?;
        Ok(Self(serde_json::from_str(&process::read(&file)?)?))
    }

    pub fn get(&self, key: &str) -> Result<f64> {
        self.0[key].as_f64().with_context(|| format!("--stats wrote no `{key}`"))
    }
}

impl Bench {
    /// Runs the contenders in turn, so that they meet the same noise, and keeps each one's best.
    pub fn race<const N: usize>(
        &self,
        contenders: [&dyn Fn() -> Result<Cost>; N],
    ) -> Result<[Cost; N]> {
        let mut best = [Cost::seconds(f64::INFINITY); N];
        for _ in 0..self.runs.get() {
            for (best, contender) in best.iter_mut().zip(contenders) {
                let cost = contender()?;
                if cost.seconds < best.seconds {
                    *best = cost;
                }
            }
        }
        Ok(best)
    }

    /// `gisel select` or `gisel combine` on so many threads.
    pub fn gisel(&self, verb: &str, jobs: usize, input: &Path, output: &Path) -> Command {
        let mut command = self.selector.command(verb, input, output);
        command.arg(format!("--jobs={jobs}"));
        command
    }
}
