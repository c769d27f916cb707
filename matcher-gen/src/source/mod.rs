//! Source text, positions in it, diagnostics, and RON read as untyped terms.

mod diagnostic;
mod print;
mod reader;
#[cfg(test)]
mod tests;

pub use diagnostic::{CURSOR, Diagnostic, Unknown};
pub use print::is_writable;
pub use reader::{MAX_DEPTH, MAX_FILE_BYTES, block_comment_length, read};

use std::sync::Arc;

/// A name or string from a rule file; cheap to clone.
pub type Name = Arc<str>;

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The number that [`Sources::add`] gave.
    pub file: u32,
    /// The offset of the first byte.
    pub start: u32,
    /// The offset past the last byte.
    pub end: u32,
}

/// A RON value with its position; cheap to clone.
#[derive(Clone, Debug)]
pub struct Term {
    /// Where it is written.
    pub span: Span,
    /// What is written.
    pub kind: TermKind,
}

/// The forms of a [`Term`].
#[derive(Clone, Debug)]
pub enum TermKind {
    /// A bare name, or `_`.
    Name(Name),
    /// `F(a, b)` or `F()`. `F(k: v)` has one argument, a map.
    Call(Name, Arc<[Term]>),
    /// An integer.
    Int(i128),
    /// A floating-point number.
    Float(f64),
    /// `true` or `false`.
    Bool(bool),
    /// `low..=high`.
    Range(i128, i128),
    /// A string, without its quotes and escapes.
    Str(Name),
    /// `[a, b]` or `(a, b)`.
    List(Arc<[Term]>),
    /// `{k: v}` or `(k: v)`. The keys are distinct names, integers or strings.
    Map(Arc<[(Term, Term)]>),
}

impl Term {
    /// Says that it is written in the file of this number.
    pub(crate) fn move_to(&mut self, file: u32) {
        self.span.file = file;
        match &mut self.kind {
            TermKind::Call(_, terms) | TermKind::List(terms) => {
                Arc::make_mut(terms).iter_mut().for_each(|term| term.move_to(file));
            }
            TermKind::Map(entries) => {
                for (key, value) in Arc::make_mut(entries) {
                    key.move_to(file);
                    value.move_to(file);
                }
            }
            _ => {}
        }
    }
}

#[derive(Debug)]
struct File {
    path: String,
    text: String,
    line_starts: Vec<usize>,
    first_line: usize,
}

/// The text of every rule file, by number.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<File>>,
}

impl Sources {
    /// Adds a file, less its byte-order mark, and gives its number.
    #[doc(hidden)]
    pub fn add(&mut self, path: String, mut text: String) -> u32 {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        self.add_excerpt(path, text, 1)
    }

    /// Adds some lines of a file, the first of which has the number `first_line`.
    #[doc(hidden)]
    pub fn add_excerpt(&mut self, path: String, text: String, first_line: usize) -> u32 {
        let after_newlines = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        self.files.push(Arc::new(File { path, text, line_starts, first_line }));
        self.files.len() as u32 - 1
    }

    /// The path of every file.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.path)
    }

    /// The path that a file was added under.
    pub fn path(&self, file: u32) -> &str {
        &self.files[file as usize].path
    }

    /// A file's text.
    pub fn text(&self, file: u32) -> &str {
        &self.files[file as usize].text
    }

    /// The text that a span covers; empty if it is no range of its file.
    pub fn snippet(&self, span: Span) -> &str {
        self.text(span.file).get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// The line where a span starts, counted from 1. Unlike the column, it is quick on any line.
    pub fn line(&self, span: Span) -> u32 {
        self.line_of(span).0 as u32
    }

    /// The line and the column, in characters, where a span starts. Both count from 1.
    pub fn line_column(&self, span: Span) -> (u32, u32) {
        let (line, start) = self.line_of(span);
        let before = self.snippet(Span { start: start as u32, end: span.start, ..span });
        (line as u32, before.chars().count() as u32 + 1)
    }

    /// `path:line:column` for a span.
    pub fn location(&self, span: Span) -> String {
        let (line, column) = self.line_column(span);
        format!("{}:{line}:{column}", self.path(span.file))
    }

    /// The number and the offset of the line where a span starts.
    fn line_of(&self, span: Span) -> (usize, usize) {
        let File { line_starts: starts, first_line, .. } = &*self.files[span.file as usize];
        let line = starts.partition_point(|&start| start <= span.start as usize);
        (first_line + line - 1, starts[line - 1])
    }
}
