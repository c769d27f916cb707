//! Runs `llc`, and puts its complaints in the user's terms.

use crate::failure::{Failure, warn};
use crate::input::Input;
use indicatif::ProgressBar;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

/// The most lines of a complaint that are shown.
const MAX_LINES: usize = 30;

/// What `llc` said when it failed.
pub struct Complaint(String);

/// Runs `llc` on some text. It is given no file name, so none can be taken for an option.
pub fn run(llc: &Path, flags: &[&str], text: &[u8]) -> Result<Result<Vec<u8>, Complaint>, Failure> {
    let spinner = ProgressBar::new_spinner().with_message("running llc");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let piped = pipe(Command::new(llc).args(flags), text);
    spinner.finish_and_clear();
    let Output { status, stdout, stderr } = piped.map_err(|error| {
        Failure::input(format!(
            "cannot run {}: {error}\n`compile` needs the llc of LLVM 22: install it (on Debian, \
             the package llvm-22), or name it with --llc",
            llc.display()
        ))
    })?;
    let messages = String::from_utf8_lossy(&stderr);
    // Those functions have had a warning of ours, which says why.
    let lines = messages.lines().filter(|line| !line.contains("selection used fallback path"));
    if status.success() {
        lines.for_each(|line| warn(format!("llc: {}", line.trim_start_matches("warning: "))));
        return Ok(Ok(stdout));
    }
    // The machine verifier lists a whole function before it says what is wrong.
    let first = lines.clone().position(|line| line.starts_with("*** Bad machine code"));
    let lines =
        lines.skip(first.unwrap_or(0)).take_while(|line| !line.starts_with("PLEASE submit"));
    let shown: Vec<_> = lines.take(MAX_LINES).collect();
    Ok(Err(Complaint(if shown.is_empty() { status.to_string() } else { shown.join("\n") })))
}

fn pipe(command: &mut Command, text: &[u8]) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        // The write fails only if llc has stopped, and then its status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(text)));
        child.wait_with_output()
    })
}

impl Complaint {
    /// For a failure before selection. A fault in the IR is shown in the user's own file.
    pub fn about_ir(self, input: &Input) -> Failure {
        self.located(input).unwrap_or_else(|| {
            Failure::input(format!("{}: llc failed before selection:\n{}", input.name, self.0))
        })
    }

    /// For a failure after selection.
    pub fn about_selection(self, input: &Input) -> Failure {
        Failure::input(format!(
            "{}: llc refused the selected code, which --keep DIR saves:\n{}",
            input.name, self.0
        ))
    }

    fn located(&self, input: &Input) -> Option<Failure> {
        let (_, rest) = self.0.lines().next()?.split_once("<stdin>:")?;
        let (line, rest) = rest.split_once(':')?;
        let (column, message) = rest.split_once(": error: ")?;
        let end = input.text.len() - 1;
        let line = input.line(line.parse().ok()?).unwrap_or(end..end);
        let at = line.start + column.parse::<usize>().ok()?.saturating_sub(1);
        // A line that was rewritten may be longer than the user's.
        let at = if at <= line.end && input.text.is_char_boundary(at) { at } else { line.start };
        Some(input.error(at..at, message))
    }
}
