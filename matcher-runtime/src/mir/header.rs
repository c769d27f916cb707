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
    pub name: Range<usize>,
    /// The values of the two flags.
    pub selected: Option<Range<usize>>,
    pub failed: Option<Range<usize>>,
    pub registers: Option<Section>,
    pub live_ins: Option<Section>,
    pub frame_info: Option<Section>,
    pub constants: Option<Section>,
    pub body: Option<Section>,
}

const READ_KEYS: [&str; 10] = [
    "name",
    "legalized",
    "regBankSelected",
    "selected",
    "failedISel",
    "registers",
    "liveins",
    "frameInfo",
    "constants",
    "body",
];

pub(super) fn read<'a>(text: &'a str, document: Document) -> Parsed<(Header<'a>, Layout)> {
    let mut cursor = Cursor::new(text, document.span());
    let (mut header, mut layout) = (Header::default(), Layout { document, ..Layout::default() });
    let mut seen = [false; READ_KEYS.len()];
    cursor.eat("---");
    yaml::skip_filler(&mut cursor);
    let first_key = cursor.at;
    if text[document.span().start..first_key].ends_with([' ', '\t']) {
        return Err(cursor.fault(first_key, "a function's keys must start their lines"));
    }
    while !cursor.is_done() && !cursor.sees("...") {
        let start = cursor.at;
        let key = yaml::key(&mut cursor)?;
        let mut value = cursor;
        if key.starts_with("bb.") {
            return Err(cursor.fault(start, "a block must be indented below `body: |`"));
        }
        yaml::skip_section(&mut cursor);
        let Some(known) = READ_KEYS.iter().position(|known| *known == key) else { continue };
        if core::mem::replace(&mut seen[known], true) {
            let message = format!("`{key}` is given twice; each function starts with a line `---`");
            return Err(Error::new(start..start + key.len(), message));
        }
        let section = Some(Section { span: start..cursor.at, value: value.at });
        match key {
            "registers" => layout.registers = section,
            "liveins" => layout.live_ins = section,
            "frameInfo" => layout.frame_info = section,
            "constants" => layout.constants = section,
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
                            header.legalized = Some(done);
                        }
                        if !done {
                            header.not_ready = header.not_ready.or(Some(start..span.end));
                        }
                    }
                }
            }
        }
    }
    while cursor.eat("...") || cursor.eat("---") {
        yaml::skip_filler(&mut cursor);
    }
    if !cursor.is_done() {
        return Err(cursor.expected("`---` to start the next function"));
    }
    if header.name.is_empty() {
        return Err(Error::new(first_key..first_key, "this function has no `name:`"));
    }
    Ok((header, layout))
}
