//! The commands that a user types: clang with its default flags, `gisel compile`, and the linker.

use crate::{Target, process};
use anyhow::{Context, Result};
use std::{fs, path::Path, path::PathBuf, process::Command};
use tempfile::TempDir;

/// How gisel gets a program to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Way {
    /// `gisel compile --backend llc`
    RoundTrip,
    /// `gisel compile --backend own --no-fallback`
    Object,
    /// `gisel run`
    Memory,
}

impl Way {
    /// The subcommand and its options. Our own back end checks each allocation.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Way::RoundTrip => &["compile", "--backend=llc"],
            Way::Object => &["compile", "--backend=own", "--no-fallback", "--self-check"],
            Way::Memory => &["run", "--self-check", "--library=libatomic.so.1"],
        }
    }
}

/// A folder in which to build one small program.
#[derive(Debug)]
pub struct Workshop<'a> {
    gisel: PathBuf,
    target: &'a Target,
    level: String,
    way: Way,
    folder: TempDir,
}

/// What `gisel compile` said of a module.
#[derive(Debug)]
pub struct Compiled {
    /// Its warnings.
    pub messages: String,
    /// The functions in the module.
    pub functions: u64,
    /// Those that LLVM selected.
    pub fallbacks: u64,
}

impl Compiled {
    /// Why all of the module went to plain `llc`, if it did.
    pub fn whole_module_warning(&self) -> Option<&str> {
        self.messages
            .lines()
            .find_map(|line| Some(line.split_once("whole module is left to LLVM: ")?.1))
    }
}

impl<'a> Workshop<'a> {
    /// An empty folder, for a target and a level of optimisation.
    pub fn new(gisel: impl AsRef<Path>, target: &'a Target, level: u8) -> Result<Self> {
        let (gisel, folder) = (std::path::absolute(gisel)?, tempfile::tempdir()?);
        Ok(Workshop { gisel, target, level: format!("-O{level}"), way: Way::RoundTrip, folder })
    }

    /// The same, for another way than the round trip.
    pub fn by(self, way: Way) -> Self {
        Workshop { way, ..self }
    }

    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Saves a file in the folder, and gives its path.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        fs::write(self.path(name), text)?;
        Ok(self.path(name))
    }

    /// A command that runs in the folder, and is stopped after so many seconds.
    fn command(&self, seconds: &str, words: &[&str]) -> Command {
        let mut command = Command::new("timeout");
        command.arg(seconds).args(words).current_dir(&self.folder);
        command
    }

    /// Runs clang on a source with more flags, and with `mode`, such as `-c`.
    pub fn clang(&self, source: &Path, flags: &str, mode: &str, output: &str) -> Result<()> {
        let mut clang = self.command("120", &["clang-22", &self.level, "-o", output]);
        clang.args(self.target.default_flags()).args(flags.split_whitespace());
        process::run(clang.args(mode.split(' ')).arg(source)).map(drop)
    }

    /// Compiles a source to IR text.
    pub fn emit_ir(&self, source: &Path, flags: &str, output: &str) -> Result<()> {
        self.clang(source, flags, "-S -emit-llvm", output)
    }

    /// Runs `gisel run` with more options, and gives what the program prints. It must exit with 0.
    pub fn run_in_memory(&self, ir: &str, options: &[&str]) -> Result<String> {
        let mut gisel = self.command("60", &[]);
        process::stdout(
            gisel.arg(&self.gisel).args(Way::Memory.words()).args([ir, &self.level]).args(options),
        )
    }

    /// Runs `gisel compile`.
    pub fn compile(&self, ir: &str, object: &str, options: &[&str]) -> Result<Compiled> {
        let mut gisel = self.command("300", &[]);
        gisel.arg(&self.gisel).args(self.way.words());
        gisel.args([ir, &self.level, "-o", object, "--stats=stats.json"]);
        let messages = String::from_utf8_lossy(&process::run(gisel.args(options))?.stderr).into();
        let stats: serde_json::Value = serde_json::from_slice(&fs::read(self.path("stats.json"))?)?;
        let count = |key: &str| stats[key].as_u64().context("a count is missing");
        Ok(Compiled { messages, functions: count("functions")?, fallbacks: count("fallbacks")? })
    }

    /// Links objects and flags, runs the program, and gives what it prints. It must exit with 0.
    pub fn run(&self, inputs: &[&str]) -> Result<String> {
        self.run_under(self.target.emulator, inputs)
    }

    /// The same with another emulator.
    pub fn run_under(&self, emulator: &[&str], inputs: &[&str]) -> Result<String> {
        let mut link = self.command("120", &["clang-22", "-fuse-ld=lld", "-o", "program"]);
        link.args(self.target.default_flags()).args(self.target.static_only.then_some("-static"));
        process::run(link.args(inputs).args(["-lm", "-latomic"]))?;
        process::stdout(self.command("60", emulator).arg("./program"))
    }

    /// The code of an object, with its relocations.
    pub fn disassemble(&self, object: &str) -> Result<String> {
        process::stdout(&mut self.command("60", &["llvm-objdump-22", "-dr", object]))
    }
}
