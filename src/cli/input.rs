//! Reads an input file, and points at places in it.

use crate::failure::Failure;
use matcher_gen::source::{Diagnostic, Sources, Span};
use matcher_runtime::mir::{self, MAX_FILE_BYTES};
use std::io::{self, Read};
use std::{fs::File, ops::Range, path::Path, sync::OnceLock};

/// The text of an input, with no byte-order mark and with `\n` for its line ends.
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// The number of newlines before each stretch of the text.
    line_counts: OnceLock<Vec<usize>>,
}

/// Short enough to count the lines in at each warning.
const STRETCH: usize = 4096;

fn newlines(bytes: &[u8]) -> usize {
    // Sums that fit in a byte compile to wider vector code.
    let count = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>();
    bytes.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

impl Input {
    pub fn new(name: impl Into<String>, mut text: String) -> Input {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        // The reader copes with a stray carriage return, so the first line can speak for all.
        if text.find(['\r', '\n']).is_some_and(|end| text[end..].starts_with('\r')) {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Input { name: name.into(), text, line_counts: OnceLock::new() }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input, Failure> {
        let is_stdin = path == "-";
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let bytes = if is_stdin { read_all(io::stdin().lock(), 0) } else { read_file(path) };
        let bytes =
            bytes.map_err(|error| Failure::input(format!("cannot read {name}: {error}")))?;
        if let Some(kind) = binary_kind(&bytes) {
            return Err(Failure::input(format!("{name}:1:1: this is {kind}; expected UTF-8 text")));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Input::new(name, text)),
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let input =
                    Input::new(name, String::from_utf8_lossy(valid).into_owned() + "\u{fffd}");
                let at = input.text.len() - "\u{fffd}\n".len();
                Err(input.error(at..at + 1, "this byte is not UTF-8: save the file as UTF-8"))
            }
        }
    }

    /// The bytes of a line, counted from 1, without its newline.
    pub fn line(&self, number: usize) -> Option<Range<usize>> {
        let mut lines = self.text.split_inclusive('\n');
        let start = lines.by_ref().take(number.checked_sub(1)?).map(str::len).sum();
        Some(start..start + lines.next()?.len() - 1)
    }

    /// `path:line:column` for a byte.
    pub fn location(&self, offset: usize) -> String {
        let (before, line) = self.text.split_at(self.line_at(offset).start);
        let column = line[..offset - before.len()].chars().count() + 1;
        format!("{}:{}:{column}", self.name, self.line_number(offset))
    }

    /// The bytes of the line that holds a byte, without its newline.
    pub fn line_at(&self, offset: usize) -> Range<usize> {
        let (before, after) = self.text.split_at(offset);
        before.rfind('\n').map_or(0, |at| at + 1)..offset + after.find('\n').unwrap_or(after.len())
    }

    fn line_number(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let counts = self.line_counts.get_or_init(|| {
            let mut counts = vec![0];
            for stretch in bytes.chunks(STRETCH) {
                counts.push(counts[counts.len() - 1] + newlines(stretch));
            }
            counts
        });
        counts[offset / STRETCH] + newlines(&bytes[offset - offset % STRETCH..offset]) + 1
    }

    /// An error that shows these bytes.
    pub fn error(&self, bytes: Range<usize>, message: impl Into<String>) -> Failure {
        Failure::rendered(self.render(&Diagnostic::new(span(bytes), message)))
    }

    pub fn mir_error(&self, error: mir::Error) -> Failure {
        self.error(error.span, error.message)
    }

    /// Shows a diagnostic whose position comes from [`span`], and which points at no other.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let (start, end) = (diagnostic.span.start as usize, diagnostic.span.end as usize);
        let (line, mut sources) = (self.line_at(start), Sources::default());
        let text = self.text[line.clone()].to_owned();
        sources.add_excerpt(self.name.clone(), text, self.line_number(start));
        let mut diagnostic = diagnostic.clone();
        diagnostic.span = span(start - line.start..end.min(line.end) - line.start);
        diagnostic.render(&sources, true)
    }
}

/// The position of some bytes of an input.
pub fn span(bytes: Range<usize>) -> Span {
    Span { file: 0, start: bytes.start as u32, end: bytes.end as u32 }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

/// Stops early at a NUL near the start, so that an endless or huge binary is refused at once.
fn read_all(mut source: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    const LIMIT: u64 = MAX_FILE_BYTES as u64;
    let too_long = || io::Error::other(format!("it is over the limit of {} MiB", LIMIT >> 20));
    if expected > LIMIT {
        return Err(too_long());
    }
    let mut bytes = Vec::new();
    source.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.len() == SNIFFED_BYTES && binary_kind(&bytes).is_none() {
        bytes.try_reserve_exact(expected as usize)?;
        source.take(LIMIT).read_to_end(&mut bytes)?;
    }
    if bytes.len() > MAX_FILE_BYTES { Err(too_long()) } else { Ok(bytes) }
}

const SNIFFED_BYTES: usize = 1024;

fn binary_kind(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16 or UTF-32"),
        [b'B', b'C', 0xc0, 0xde, ..] => Some("LLVM bitcode"),
        [0x1f, 0x8b, ..] => Some("compressed with gzip"),
        _ => bytes.iter().take(SNIFFED_BYTES).any(|&byte| byte == 0).then_some("binary or UTF-16"),
    }
}
