//! An input file, and messages that point at places in it.

use crate::claims::{Use, claim};
use crate::failure::{Failure, one_line};
use crate::text::{Text, Unread};
use matcher_gen::source::{Diagnostic, Sources, Span};
use matcher_runtime::mir;
use std::{ops::Range, path::Path, sync::OnceLock};

/// A named text, with no byte-order mark and with `\n` for its line ends.
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: Text,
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
    pub fn new(name: impl Into<String>, text: impl Into<Text>) -> Input {
        Input { name: name.into(), text: text.into().normalized(), line_counts: OnceLock::new() }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input, Failure> {
        Input::read_on(path, 1)
    }

    /// Reads a large file on so many threads.
    pub fn read_on(path: &Path, threads: usize) -> Result<Input, Failure> {
        claim(path, Use::Read)?;
        let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
        match Text::read(path, threads) {
            Ok(text) => Ok(Input::new(name, text)),
            Err(Unread::Io(error)) => Err(Failure::input(format!("cannot read {name}: {error}"))),
            Err(Unread::Binary(kind)) => {
                Err(Failure::input(format!("{name}:1:1: this is {kind}; expected UTF-8 text")))
            }
            Err(Unread::BadByteAfter(valid)) => {
                let input = Input::new(name, valid + "\u{fffd}");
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

    /// The declarations of the LLVM IR that it holds.
    pub fn module(&self) -> Result<llvm_reader::Module<'_>, Failure> {
        llvm_reader::Module::read(&self.text).map_err(|error| self.ir_error(&error))
    }

    pub fn ir_error(&self, error: &llvm_reader::Error) -> Failure {
        // The end of the text is shown on its last line.
        let last = self.text.len().saturating_sub(1);
        let Range { start, end } = error.span().range();
        self.error(start.min(last)..end.min(last), error.to_string())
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
        diagnostic.message = one_line(&diagnostic.message);
        diagnostic.span = span(start - line.start..end.min(line.end) - line.start);
        diagnostic.render(&sources, true)
    }
}

/// The position of some bytes of an input.
pub fn span(bytes: Range<usize>) -> Span {
    Span { file: 0, start: bytes.start as u32, end: bytes.end as u32 }
}
