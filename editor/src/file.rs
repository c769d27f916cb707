//! A file's text, and the protocol's names for it and for places in it.

use crate::recover::{Slip, recover};
use lsp_types::{Position, Range, Uri};
use matcher_gen::source::Span;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub struct File {
    pub path: String,
    pub text: String,
    /// What the generator is given: the text without its slips.
    pub sound: String,
    pub slips: Vec<Slip>,
    line_starts: Vec<usize>,
    /// After each character that is not ASCII: the offset, and how many UTF-16 units lie before that.
    wide_ends: Vec<(usize, usize)>,
}

impl File {
    pub fn new(path: &str, text: String) -> File {
        let (sound, slips) = recover(&text);
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at);
        let ends = ends.filter(|&at| !text[at..].starts_with("\r\n"));
        let line_starts = std::iter::once(0).chain(ends.map(|at| at + 1)).collect();
        let (mut wide_ends, mut units) = (vec![(0, 0)], 0);
        for (at, letter) in text.char_indices() {
            units += letter.len_utf16();
            wide_ends.extend((!letter.is_ascii()).then_some((at + letter.len_utf8(), units)));
        }
        File { path: path.into(), text, sound, slips, line_starts, wide_ends }
    }

    /// The protocol counts columns in UTF-16 units.
    pub fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.text.len());
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = self.units_before(offset) - self.units_before(self.line_starts[line]);
        Position::new(line as u32, column as u32)
    }

    fn units_before(&self, offset: usize) -> usize {
        let (end, units) =
            self.wide_ends[self.wide_ends.partition_point(|own| own.0 <= offset) - 1];
        units + offset - end
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.line_starts.get(line as usize) else { return self.text.len() };
        let mut column = 0;
        let found = self.text[start..].find(|letter: char| {
            column += letter.len_utf16();
            column > character as usize || matches!(letter, '\n' | '\r')
        });
        found.map_or(self.text.len(), |at| start + at)
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start as usize), self.position(span.end as usize))
    }

    pub fn snippet(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

/// `None` for what is not a file on this machine.
pub fn path_of(uri: &Uri) -> Option<String> {
    let encoded = uri.as_str().strip_prefix("file://").filter(|rest| rest.starts_with('/'))?;
    let path = percent_decode_str(encoded).decode_utf8().ok()?;
    Some(if cfg!(windows) { path[1..].replace('/', "\\") } else { path.into() })
}

pub fn uri_of(path: &str) -> Option<Uri> {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let path = if cfg!(windows) { format!("/{}", path.replace('\\', "/")) } else { path.into() };
    format!("file://{}", utf8_percent_encode(&path, ENCODED)).parse().ok()
}
