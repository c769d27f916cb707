//! The steps of a build that run gisel.

use crate::{Artifact, Build, cache::hash, process};
use anyhow::{Result, ensure};
use llc_bridge::functions;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// A `gisel` binary and the way to use it.
#[derive(Debug, Clone, clap::Args)]
pub struct Selector {
    /// The gisel binary
    #[arg(long, value_name = "PATH", default_value = "target/debug/gisel")]
    pub gisel: PathBuf,
    /// Select with the rules in this folder instead of the built-in ones
    #[arg(long, value_name = "DIR")]
    pub rules: Option<PathBuf>,
    /// Run `gisel combine --fallback` after the IR translator
    #[arg(long)]
    pub combine: bool,
    /// Combine with the rules in this folder instead of the built-in ones
    #[arg(long, value_name = "DIR", requires = "combine")]
    pub combine_rules: Option<PathBuf>,
    /// Let LLVM select, to test the combiner by itself
    #[arg(long, requires = "combine")]
    pub llvm_selects: bool,
    /// Where the MIR files that gisel writes are left
    #[arg(long, value_name = "DIR", default_value = "target/round-trip")]
    pub out: PathBuf,
}

/// What selection made of one build.
#[derive(Debug)]
pub struct Selection {
    /// The selector's input.
    pub input: PathBuf,
    /// Its output.
    pub output: Artifact,
    /// Its warnings.
    pub messages: String,
    /// The functions in the program.
    pub functions: usize,
    /// Those that LLVM's earlier passes did not give up on. Our own translator is no excuse.
    pub reached: usize,
    /// Those that reached the selector and were selected.
    pub selected: usize,
    /// The functions that were not selected although they reached the selector.
    pub missed: Vec<String>,
}

impl Selection {
    /// Fails if a function that reached the selector was left to SelectionDAG.
    pub fn require_complete(&self) -> Result<()> {
        ensure!(self.reached > 0, "no function reached the selector");
        let (count, names) = (self.missed.len(), self.missed.join(" "));
        ensure!(count == 0, "{count} functions were not selected: {names:.200}");
        Ok(())
    }
}

impl Selector {
    /// Uses the built-in rules of `gisel`, and leaves its files in `out`.
    pub fn new(gisel: impl Into<PathBuf>, out: impl Into<PathBuf>) -> Self {
        let (gisel, out) = (gisel.into(), out.into());
        Self { gisel, out, rules: None, combine: false, combine_rules: None, llvm_selects: false }
    }

    /// The selector's input, before any combining.
    pub fn input(&self, build: &Build) -> Result<PathBuf> {
        let from_llvm = build.pre_mir()?;
        if !build.plan.translates() {
            return Ok(from_llvm);
        }
        let (filled, mut command) = (self.file(build, "pre.mir")?, Command::new(&self.gisel));
        command.arg("translate").arg(from_llvm).arg("-o").arg(&filled);
        command.args(self.rules.iter().flat_map(|rules| ["--rules".as_ref(), rules.as_os_str()]));
        process::run(&mut command).map(|_| filled)
    }

    /// Selects a build's functions and counts them from the MIR text, not from gisel's own report.
    pub fn select(&self, build: &Build) -> Result<Selection> {
        let uncombined = self.input(build)?;
        let input = if self.combine { self.combined(build)? } else { uncombined.clone() };
        let path = self.file(build, "sel.mir")?;
        let mut messages = String::new();
        if self.llvm_selects {
            let flags = [build.plan.early_flags(), vec!["-x=mir", "-run-pass=instruction-select"]];
            fs::copy(build.llc(&flags.concat(), &artifact(&input)?)?.path, &path)?;
        } else {
            messages = self.gisel("select", &input, &path)?;
        }

        // Counting from the uncombined input shows a function that the combiner made LLVM give up on.
        let (before, after) = (process::read(&uncombined)?, process::read(&path)?);
        let output = Artifact { path, hash: hash(after.as_bytes()) };
        let (before, after): (Vec<_>, Vec<_>) =
            (functions(&before).collect(), functions(&after).collect());
        ensure!(
            before.iter().map(|function| &function.name).eq(after.iter().map(|f| &f.name)),
            "{} does not hold the functions of {}",
            output.path.display(),
            input.display(),
        );
        let reached: Vec<_> = before.iter().zip(&after).filter(|(old, _)| !old.failed).collect();
        let declined: Vec<_> =
            reached.iter().filter(|(_, new)| new.failed).map(|(old, _)| old).collect();
        let missed = declined.iter().filter(|_| !self.llvm_selects);
        Ok(Selection {
            missed: missed.map(|function| function.name.to_string()).collect(),
            functions: before.len(),
            reached: if build.plan.translates() { before.len() } else { reached.len() },
            selected: reached.len() - declined.len(),
            input,
            output,
            messages,
        })
    }

    /// The whole trip: every function is selected, verified, and prints what it should if it can be run.
    pub fn round_trip(&self, build: &Build) -> Result<(Selection, Artifact)> {
        let selection = self.select(build)?;
        let object = build.object(&selection.output)?;
        if !build.target.is_gpu() {
            build.judge(&object)?;
        }
        selection.require_complete()?;
        Ok((selection, object))
    }

    /// The selector's input by way of our combiner.
    fn combined(&self, build: &Build) -> Result<PathBuf> {
        let combined = self.file(build, "combined.mir")?;
        self.gisel("combine", &build.translated_mir()?, &combined)?;
        let resume = ["-x=mir", "-start-after=irtranslator", "-verify-machineinstrs"];
        Ok(build.up_to_selection(&resume, &artifact(&combined)?)?.path)
    }

    /// The call of a subcommand, such as `gisel select`, from one file to another.
    pub fn command(&self, verb: &str, input: &Path, output: &Path) -> Command {
        let mut command = Command::new(&self.gisel);
        let can_fall_back = matches!(verb, "select" | "combine");
        command.arg(verb).args(can_fall_back.then_some("--fallback"));
        command.arg(input).arg("-o").arg(output);
        if let Some(rules) = if verb == "combine" { &self.combine_rules } else { &self.rules } {
            command.arg("--rules").arg(rules);
        }
        command
    }

    fn gisel(&self, verb: &str, input: &Path, output: &Path) -> Result<String> {
        let ended = process::run(&mut self.command(verb, input, output))?;
        Ok(String::from_utf8_lossy(&ended.stderr).into())
    }

    /// The path of one of the build's files under `out`.
    pub(crate) fn file(&self, build: &Build, suffix: &str) -> Result<PathBuf> {
        let path = self.out.join(format!("{}.{suffix}", build.name()));
        fs::create_dir_all(path.parent().unwrap_or(&self.out))?;
        Ok(path)
    }
}

fn artifact(path: &Path) -> Result<Artifact> {
    Ok(Artifact { path: path.into(), hash: hash(&fs::read(path)?) })
}
