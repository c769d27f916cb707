//! Runs `llvm-tblgen`, and reads what it prints.

pub mod logic;
pub mod pattern;
pub mod records;
pub mod registers;
pub mod table;

use crate::{Error, Map};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

/// The release of LLVM whose output can be read.
const RELEASE: &str = "22";

/// A TableGen target, and how to read it.
#[derive(Clone, Debug)]
pub struct Source {
    /// The `llvm-tblgen` to run.
    pub program: PathBuf,
    /// The target's main file.
    pub file: PathBuf,
    /// The folders of the files that it includes. Its own is searched last.
    pub includes: Vec<PathBuf>,
    /// Whether to read the selection patterns, which takes longest.
    pub patterns: bool,
}

/// All that TableGen says of a target.
#[derive(Default)]
pub struct Dump {
    pub(crate) records: String,
    pub(crate) registers: String,
    pub(crate) descriptions: String,
    pub(crate) table: String,
    warnings: String,
}

impl Source {
    /// Runs TableGen, two of its generators at a time.
    pub fn read(&self) -> Result<Dump, Error> {
        fs::read(&self.file).map_err(|error| Error::file("read", &self.file, error))?;
        self.check_release()?;
        let scratch =
            tempfile::tempdir().map_err(|error| Error::file("make", "a folder", error))?;
        let run = |flags: &[&str]| self.generate(flags, scratch.path());
        let (table, others) = thread::scope(|scope| {
            let table = scope.spawn(|| match self.patterns {
                true => run(&[
                    "-gen-global-isel",
                    "-optimize-match-table=false",
                    "-warn-on-skipped-patterns",
                ]),
                false => Ok(Default::default()),
            });
            let others = || {
                let records = run(&["-print-records"])?.0;
                let registers = run(&["-gen-register-info", "-register-info-debug"])?.1;
                Ok((records, registers, run(&["-gen-instr-info"])?.0))
            };
            let others: Result<_, Error> = others();
            (table.join().expect("running a program does not panic"), others)
        });
        let ((records, registers, descriptions), (table, warnings)) = (others?, table?);
        let dump = Dump { records, registers, descriptions, table, warnings };
        self.check_form(&dump).map(|()| dump)
    }

    /// Output in another form would pass for a target that has nothing.
    fn check_form(&self, dump: &Dump) -> Result<(), Error> {
        let parts = [
            ("records", dump.records.contains("------------- Defs")),
            ("register classes", dump.registers.contains("RegisterClass ")),
            ("instructions", dump.instructions().next().is_some()),
            ("match table", !self.patterns || dump.table.contains(table::START)),
        ];
        let Some((part, _)) = parts.iter().find(|part| !part.1) else { return Ok(()) };
        let (program, file) = (self.program.display(), self.file.display());
        Err(Error(format!(
            "{program} gave no {part} for {file} in the form that LLVM {RELEASE} has"
        )))
    }

    fn cannot_run(&self, error: std::io::Error) -> Error {
        let program = self.program.display();
        Error(format!("cannot run {program}: {error}; install LLVM {RELEASE}, or give --tblgen"))
    }

    fn check_release(&self) -> Result<(), Error> {
        let output = Command::new(&self.program).arg("--version").stdin(Stdio::null()).output();
        let said = text(output.map_err(|error| self.cannot_run(error))?.stdout);
        let version =
            said.split("LLVM version ").nth(1).and_then(|rest| rest.split_whitespace().next());
        let found = match version {
            Some(version) if version.split('.').next() == Some(RELEASE) => return Ok(()),
            Some(version) => format!("is from LLVM {version}"),
            None => "does not say which LLVM it is from".into(),
        };
        let program = self.program.display();
        Err(Error(format!("{program} {found}, and only LLVM {RELEASE}'s output can be imported")))
    }

    /// What a generator writes, and what it says meanwhile.
    fn generate(&self, flags: &[&str], scratch: &Path) -> Result<(String, String), Error> {
        let (result, messages) =
            (scratch.join(flags[0]), scratch.join(format!("{}.log", flags[0])));
        let log =
            fs::File::create(&messages).map_err(|error| Error::file("write", &messages, error))?;
        let mut command = Command::new(&self.program);
        command.args(flags).arg("-o").arg(&result).stdin(Stdio::null()).stdout(Stdio::null());
        let own = self.file.parent().filter(|folder| *folder != "");
        for folder in self.includes.iter().map(PathBuf::as_path).chain(own) {
            command.arg("-I").arg(folder);
        }
        let status = command.arg("--").arg(&self.file).stderr(log).status();
        let status = status.map_err(|error| self.cannot_run(error))?;
        let read = |path: &Path| {
            fs::read(path).map(text).map_err(|error| Error::file("read", path, error))
        };
        let messages = read(&messages)?;
        if status.success() {
            return Ok((read(&result)?, messages));
        }
        let start = messages.lines().position(|line| line.contains("error:"));
        let (program, file, flag) = (self.program.display(), self.file.display(), flags[0]);
        let mut lines = vec![format!("{program} failed on {file}, with {flag} ({status})")];
        // What a crash prints says nothing of the file.
        let shown = if status.code().is_some() { 12 } else { 0 };
        lines.extend(messages.lines().skip(start.unwrap_or(0)).take(shown).map(String::from));
        if flag == "-gen-global-isel" {
            lines.push("--no-patterns imports the declarations alone".into());
        }
        Err(Error(lines.join("\n")))
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

impl Dump {
    /// Each instruction's name and its flags, with those that TableGen infers from patterns.
    pub(crate) fn flags(&self) -> Map<&str, &str> {
        let rows = self.descriptions.lines().rev().filter(|line| line.starts_with("    { "));
        let rows = rows.filter_map(|line| line.rsplit_once("ULL },  // "));
        rows.map(|(flags, name)| (name.trim(), flags)).collect()
    }

    /// The name of every instruction.
    pub fn instructions(&self) -> impl Iterator<Item = &str> {
        self.flags().into_keys()
    }

    /// The cause and place of each pattern that TableGen itself leaves out of its table.
    pub(crate) fn skipped(&self) -> Vec<(&str, &str)> {
        let mut all: Vec<(&str, &str)> = Vec::new();
        for line in self.warnings.lines() {
            if let Some((place, cause)) = line.split_once(": warning: Skipped pattern: ") {
                all.push((cause, place));
            } else if let (Some(place), Some(last)) =
                (line.strip_suffix(": note: instantiated from multiclass"), all.last_mut())
            {
                last.1 = place;
            }
        }
        all
    }
}
