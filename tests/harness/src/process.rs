//! Running other programs.

use anyhow::{Context, Result, ensure};
use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Output},
};

/// Runs a command to its end. Failure is an error that holds the command and its first messages.
pub fn run(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| {
        format!("cannot run {:?} (scripts/test installs the tools)", command.get_program())
    })?;
    ensure!(output.status.success(), "{command:?}: {}\n{}", output.status, gist(&output.stderr));
    Ok(output)
}

/// Runs a command and returns what it printed.
pub fn stdout(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command)?.stdout).into_owned())
}

/// Runs a command from one file to another, so that no file's name can end up in the result.
pub fn filter(command: &mut Command, input: &Path, output: &Path) -> Result<()> {
    run(command.stdin(File::open(input)?).stdout(File::create(output)?))
        .with_context(|| format!("on {}", input.display()))?;
    Ok(())
}

/// Reads a text file; an error names it.
pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The start of the messages. The machine verifier prints a whole function before its complaint.
fn gist(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let start = text.find("*** Bad machine code").unwrap_or(0);
    let lines = text[start..].lines().filter(|line| !line.contains("used fallback path"));
    lines
        .take_while(|line| !line.starts_with("PLEASE submit"))
        .take(24)
        .map(|line| format!("    {line:.240}\n"))
        .collect()
}
