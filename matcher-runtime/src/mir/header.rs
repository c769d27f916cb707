//! The keys of a function's document, and where each stands.

use super::yaml::{self, Section};
use super::{Document, Error, Parsed, cursor::Cursor};
use crate::Features;
use alloc::format;
use core::ops::Range;

/// What a document says of its function, the body aside.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Header<'a> {
    /// The function's name, without quotes.
    pub name: &'a str,
    /// It is marked `selected`.
    pub selected: bool,
    /// It is marked `failedISel`, so its body may be half made.
    pub failed: bool,
    /// Its `legalized` flag, if that is given.
    pub legalized: Option<bool>,
    /// Where `legalized` or `regBankSelected` is given as false, if either is.
    pub not_ready: Option<Range<usize>>,
    /// The features that are on.
    pub features: Features,
}

/// The parts of a document that are read or rewritten.
#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub document: Document,
    /// The number of blanks before each key.
    pub indent: usize,
    pub name: Range<usize>,
    /// The values of the flags.
    pub legalized: Option<Range<usize>>,
    pub has_banks: Option<Range<usize>>,
    pub selected: Option<Range<usize>>,
    pub failed: Option<Range<usize>>,
    pub registers: Option<Section>,
    pub live_ins: Option<Section>,
    pub frame_info: Option<Section>,
    pub constants: Option<Section>,
    pub signature: Option<Section>,
    pub stack: Option<Section>,
    pub jump_tables: Option<Section>,
    /// `callSites` and `calledGlobals`.
    pub sites: [Option<Section>; 2],
    pub body: Option<Section>,
}

impl Layout {
    /// The bytes of the lines below `body: |`.
    pub fn body_lines(&self, text: &str) -> Range<usize> {
        let Some(body) = &self.body else {
            return self.document.span().end..self.document.span().end;
        };
        let mut cursor = body.cursor(text);
        cursor.line();
        cursor.at..body.span.end
    }
}

const READ_KEYS: [&str; 15] = [
    "name",
    "legalized",
    "regBankSelected",
    "selected",
    "failedISel",
    "registers",
    "liveins",
    "frameInfo",
    "constants",
    "signature",
    "stack",
    "jumpTable",
    "callSites",
    "calledGlobals",
    "body",
];

pub(super) fn read<'a>(text: &'a str, document: Document) -> Parsed<(Header<'a>, Layout)> {
    let mut cursor = Cursor::new(text, document.span());
    let (mut header, mut layout) = (Header::default(), Layout { document, ..Layout::default() });
    let mut seen = [false; READ_KEYS.len()];
    cursor.eat("---");
    yaml::skip_filler(&mut cursor);
    let first_key = cursor.at;
    cursor.at =
        first_key - text[..first_key].bytes().rev().take_while(|&byte| byte == b' ').count();
    layout.indent = first_key - cursor.at;
    if cursor.at != 0 && !text[..cursor.at].ends_with(['\n', '\u{feff}']) {
        return Err(Error::new(first_key..first_key, "a function's keys must start their lines"));
    }
    while !yaml::sees_end(&cursor) {
        let line = cursor.at;
        cursor.blanks();
        let start = cursor.at;
        if start - line != layout.indent {
            return Err(cursor.fault(start, "a function's keys must all be indented alike"));
        }
        let key = yaml::key(&mut cursor)?;
        let mut value = cursor;
        if key.starts_with("bb.") {
            return Err(cursor.fault(start, "a block must be indented below `body: |`"));
        }
        yaml::skip_section(&mut cursor, layout.indent);
        let Some(known) = READ_KEYS.iter().position(|known| *known == key) else { continue };
        if core::mem::replace(&mut seen[known], true) {
            let message = format!("`{key}` is given twice; each function starts with a line `---`");
            return Err(Error::new(start..start + key.len(), message));
        }
        let section = Some(Section { span: line..cursor.at, value: value.at });
        match key {
            "registers" => layout.registers = section,
            "liveins" => layout.live_ins = section,
            "frameInfo" => layout.frame_info = section,
            "constants" => layout.constants = section,
            "signature" => layout.signature = section,
            "stack" => layout.stack = section,
            "jumpTable" => layout.jump_tables = section,
            "callSites" => layout.sites[0] = section,
            "calledGlobals" => layout.sites[1] = section,
            "body" => layout.body = section,
            _ => {
                let scalar = yaml::scalar(&mut value, false)?;
                let span = scalar.at..scalar.text.len();
                match key {
                    "name" => (header.name, layout.name) = (&text[span.clone()], span),
                    "selected" => {
                        (header.selected, layout.selected) = (yaml::boolean(scalar)?, Some(span))
                    }
                    "failedISel" => {
                        (header.failed, layout.failed) = (yaml::boolean(scalar)?, Some(span))
                    }
                    _ => {
                        let done = yaml::boolean(scalar)?;
                        if key == "legalized" {
                            (header.legalized, layout.legalized) = (Some(done), Some(span.clone()));
                        } else {
                            layout.has_banks = Some(span.clone());
                        }
                        if !done {
                            header.not_ready = header.not_ready.or(Some(start..span.end));
                        }
                    }
                }
            }
        }
    }
    yaml::skip_between(&mut cursor);
    if !cursor.is_done() {
        return Err(cursor.expected("`---` to start the next function"));
    }
    if header.name.is_empty() {
        return Err(Error::new(first_key..first_key, "this function has no `name:`"));
    }
    Ok((header, layout))
}
