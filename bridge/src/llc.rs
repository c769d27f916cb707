//! Runs `llc` so that it can neither take the machine nor outlive its caller.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{sync::mpsc, thread, time::Duration};

/// The release of `llc` whose MIR we read and write.
pub const LLC: &str = "llc-22";

/// The most lines of a complaint that are kept.
const MAX_LINES: usize = 30;
/// The most bytes of messages that are read. A failing verifier prints whole functions.
const MAX_MESSAGES: u64 = 64 << 20;

/// What one run may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes of address space, and of output.
    pub memory: u64,
    /// Seconds of processor time. A run that only waits gets twice as many on the clock.
    pub seconds: u64,
}

impl Limits {
    /// Several times what a healthy run needs for a module of this size.
    pub fn for_module(bytes: usize) -> Limits {
        let bytes = bytes as u64;
        Limits { memory: (1 << 30) + 256 * bytes, seconds: 10 + bytes / 50_000 }
    }
}

/// What a run that succeeds gives.
#[derive(Debug)]
pub struct Output {
    /// What it wrote.
    pub bytes: Vec<u8>,
    /// Its warnings.
    pub warnings: Vec<String>,
}

/// Why a run gave nothing.
#[derive(Debug)]
pub enum Failure {
    /// It could not be started.
    NotRun(io::Error),
    /// What it said, or else how it ended.
    Complaint(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::NotRun(error)
    }
}

/// Runs `llc` on some text. It is given no file name, so none can be taken for an option.
///
/// # Errors
///
/// If it does not start, fails, crashes or passes a limit.
pub fn run(
    llc: &Path,
    flags: &[&str],
    text: &[u8],
    limits: Option<Limits>,
) -> Result<Output, Failure> {
    let (guard, mut command) = guarded(llc, limits)?;
    command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // A crash is reported in our words, and looking up its stack takes seconds.
    let mut child = command.env("LLVM_DISABLE_SYMBOLIZATION", "1").spawn()?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (done, has_ended) = mpsc::channel::<()>();
    let (status, bytes, messages, is_late) = thread::scope(|scope| {
        // The write fails only if llc has stopped, and then its status says why.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(text)));
        let bytes = scope.spawn(|| read(stdout, limits.map_or(u64::MAX, |limits| limits.memory)));
        let messages = scope.spawn(|| read(stderr, MAX_MESSAGES));
        let is_late = scope.spawn(move || {
            let wait =
                limits.map_or(Duration::MAX, |limits| Duration::from_secs(2 * limits.seconds));
            let is_late = has_ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            guard.end();
            is_late
        });
        let status = child.wait();
        drop(done);
        let [bytes, messages] = [bytes, messages].map(|reader| reader.join().unwrap_or_default());
        (status, bytes, messages, is_late.join().unwrap_or_default())
    });
    let (status, messages) = (status?, String::from_utf8_lossy(&messages));
    // Those functions have had a warning of ours, which says why.
    let lines = messages.lines().filter(|line| !line.contains("selection used fallback path"));
    match status.code() {
        Some(0) if bytes.is_empty() => Err(Failure::Complaint("it wrote nothing".into())),
        Some(0) => {
            let lines = lines.filter(|line| !line.is_empty());
            let warnings = lines.map(|line| line.trim_start_matches("warning: ").into()).collect();
            Ok(Output { bytes, warnings })
        }
        // The shell's statuses for a program that it cannot start.
        Some(126) => Err(Failure::NotRun(io::ErrorKind::PermissionDenied.into())),
        Some(127) => Err(Failure::NotRun(io::ErrorKind::NotFound.into())),
        _ if is_late => Err(Failure::Complaint("it ran out of time".into())),
        _ => {
            // The machine verifier lists a whole function before it says what is wrong.
            let first = lines.clone().position(|line| line.starts_with("*** Bad machine code"));
            let lines = lines
                .skip(first.unwrap_or(0))
                .take_while(|line| !line.starts_with("PLEASE submit"));
            let shown: Vec<_> = lines.take(MAX_LINES).collect();
            Err(Failure::Complaint(if shown.is_empty() {
                status.to_string()
            } else {
                shown.join("\n")
            }))
        }
    }
}

/// Past `most` bytes the pipe is closed, which ends the writer.
fn read(pipe: Option<impl Read>, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = pipe.map(|pipe| pipe.take(most).read_to_end(&mut bytes));
    bytes
}

/// A process that kills its whole group once its input closes. The system closes that however the
/// caller ends, so this works when the caller is killed too.
struct Guard(Option<Child>);

impl Guard {
    fn end(self) {
        // Waiting closes the input first.
        _ = self.0.map(|mut child| child.wait());
    }
}

/// A guard, and the start of a command that runs in its group under the limits.
#[cfg(unix)]
fn guarded(llc: &Path, limits: Option<Limits>) -> io::Result<(Guard, Command)> {
    use std::os::unix::process::CommandExt;
    let shell = |script: &str, group: u32| {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).process_group(group as i32);
        command
    };
    let mut guard = shell("read -r _; kill -s KILL 0", 0);
    let guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let limits = limits.map_or(String::new(), |Limits { memory, seconds }| {
        // A lower limit that is already in force stays.
        format!("{{ ulimit -c 0; ulimit -v {}; ulimit -t {seconds}; }} 2>/dev/null;", memory >> 10)
    });
    let mut command = shell(&format!("{limits} exec \"$0\" \"$@\""), guard.id());
    command.arg(llc);
    Ok((Guard(Some(guard)), command))
}

#[cfg(not(unix))]
fn guarded(llc: &Path, _: Option<Limits>) -> io::Result<(Guard, Command)> {
    Ok((Guard(None), Command::new(llc)))
}
