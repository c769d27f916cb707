//! Keeps a syntax slip in one declaration from hiding the others.
//!
//! The reader stops at a file's first slip. Here each item that it refuses is replaced by as many
//! spaces, so every offset stays. Brackets and quotes cannot be trusted in such an item, so its
//! indentation says where it ends.

use crate::tokens::{Kind, code};
use matcher_gen::MAX_FAULTS;
use matcher_gen::source::{self, Diagnostic, Sources, Span};
use matcher_gen::survey::starts_a_rule;
use std::ops::Range;

/// How deep in a declaration's own lists an item may be dropped alone.
const MAX_DEPTH: usize = 3;

/// A syntax error, and the text that is dropped to get past it.
pub struct Slip {
    /// Its span is in the file 0.
    pub fault: Diagnostic,
    /// The text that is left out.
    pub lost: Range<usize>,
    /// Whether other declarations may use a name from that text.
    pub loses_names: bool,
}

/// Text that the reader takes, with the offsets of the original, and the slips that were in the way.
pub fn recover(text: &str) -> (String, Vec<Slip>) {
    let mut text = text.strip_prefix('\u{feff}').map_or(text.into(), |rest| format!("   {rest}"));
    if !text.contains('\n') {
        text = text.replace('\r', "\n");
    }
    let Some(fault) = fault_in(text.clone()) else { return (text, Vec::new()) };
    let (length, open) = (text.len(), code(&text, 0).next().filter(|token| token.text == "["));
    if let Some(start) = open.map(|open| open.end()).filter(|_| length <= source::MAX_FILE_BYTES) {
        let mut mender = Mender { text, slips: Vec::new() };
        if mender.list(start..length, 0).is_none() {
            let end = mender.text.trim_end().len();
            mender.note(end, "expected `]`, to end the file's list");
            mender.text += "\n]";
        }
        if !mender.slips.is_empty() && fault_in(mender.text.clone()).is_none() {
            return (mender.text, mender.slips);
        }
    }
    ("[]".into(), vec![Slip { fault, lost: 0..length, loses_names: true }])
}

fn fault_in(text: String) -> Option<Diagnostic> {
    let mut sources = Sources::default();
    let file = sources.add(String::new(), text);
    source::read(&sources, file).err()
}

struct Mender {
    text: String,
    slips: Vec<Slip>,
}

impl Mender {
    /// Mends the items of a list, and gives the offset of its `]` if that is within the range.
    fn list(&mut self, Range { start: mut at, end }: Range<usize>, depth: usize) -> Option<usize> {
        loop {
            let mut ahead = code(&self.text[..end], at);
            let first = ahead.next()?;
            if first.text == "]" && (depth > 0 || ahead.next().is_none()) {
                return Some(first.start);
            }
            drop(ahead);
            let start = first.start;
            if self.slips.len() >= MAX_FAULTS {
                self.blank(start..end);
                return None;
            }
            at = self.item(start..end).unwrap_or_else(|| self.faulty_item(start..end, depth));
        }
    }

    /// The offset after an item and its comma, if it is sound or lacks only that.
    fn item(&mut self, Range { start, end }: Range<usize>) -> Option<usize> {
        let (mut ahead, mut depth) = (code(&self.text[..end], start).peekable(), 0usize);
        let stop = loop {
            let token = ahead.next()?;
            depth += usize::from(token.kind == Kind::Open);
            depth = depth.checked_sub(usize::from(token.kind == Kind::Close))?;
            let is_head = token.kind == Kind::Word && ahead.peek().is_some_and(|to| to.text == "(");
            if depth == 0 && !is_head {
                break token.end();
            }
        };
        let next = ahead.next().filter(|next| next.text != "]").map(|next| (next.kind, next.start));
        drop(ahead);
        if self.fault(start..stop).is_some() {
            return None;
        }
        match next {
            None => Some(stop),
            Some((Kind::Comma, comma)) => Some(comma + 1),
            Some((Kind::Word | Kind::Open, next)) if self.text[stop..next].contains('\n') => {
                self.note(stop, "expected `,`");
                // A comment may stand where the comma goes.
                self.blank(stop..next);
                self.text.replace_range(stop..=stop, ",");
                Some(stop + 1)
            }
            _ => None,
        }
    }

    /// Drops as little of an item as will do, and gives the offset after it.
    fn faulty_item(&mut self, Range { start, end }: Range<usize>, depth: usize) -> usize {
        let (stop, known) = (self.extent(start..end), self.slips.len());
        let fault = self.fault(start..stop);
        let mut at = start;
        while let Some(open) = self.next_block(at..stop).filter(|_| depth < MAX_DEPTH) {
            at = self.list(open..stop, depth + 1).unwrap_or(stop);
        }
        if self.slips.len() > known
            && let Some(after) = self.item(start..end)
        {
            return after;
        }
        self.slips.truncate(known);
        let head = code(&self.text, start).next().map_or("", |token| token.text);
        self.slips.push(Slip {
            fault: fault.unwrap_or_else(|| invalid(start, "expected one declaration")),
            lost: start..stop,
            loses_names: !starts_a_rule(head),
        });
        self.blank(start..stop);
        stop
    }

    /// The offset after the first `[` that ends a line.
    fn next_block(&self, within: Range<usize>) -> Option<usize> {
        let opens = self.text[within.clone()].match_indices('[');
        let mut afters = opens.map(|(at, _)| within.start + at + 1);
        afters.find(|&after| self.text[after..within.end].starts_with(['\n', '\r']))
    }

    /// The end of the lines that are indented as parts of an item.
    fn extent(&self, Range { start, end }: Range<usize>) -> usize {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let line_start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        let own = indent(&self.text[line_start..start]);
        let mut lines = self.text[start..end].split_inclusive('\n');
        let mut stop = start + lines.next().map_or(0, str::len);
        let head = code(&self.text, start).next().map_or("", |token| token.text);
        for line in lines {
            let first = code(line, 0).next().map(|token| token.text);
            let is_next_rule = starts_a_rule(head) && first == Some(head);
            let closes = line.trim_start().starts_with([')', ']', '}']) && line.trim() != "]";
            let is_void = line.trim().is_empty() || line.trim_start().starts_with("//");
            if is_next_rule || !is_void && indent(line) + usize::from(closes) <= own {
                break;
            }
            stop += line.len();
        }
        stop
    }

    /// What the reader says of some items on their own.
    fn fault(&self, items: Range<usize>) -> Option<Diagnostic> {
        let text = self.text[items.clone()].trim_end();
        let fault = fault_in(format!("[{text}\n]"))?;
        let place = |at: u32| (items.start + (at as usize).clamp(1, text.len() + 1) - 1) as u32;
        let span = Span { file: 0, start: place(fault.span.start), end: place(fault.span.end) };
        // The `]` that was added above is not the author's.
        if fault.span.start as usize == text.len() + 2 && fault.message == "unexpected ']'" {
            return Some(invalid(span.start as usize, "a bracket is not closed"));
        }
        let moved = Diagnostic::new(span, &fault.message);
        Some(fault.helps().iter().fold(moved, Diagnostic::help))
    }

    /// Records a slip that costs no text.
    fn note(&mut self, at: usize, message: &str) {
        self.slips.push(Slip { fault: invalid(at, message), lost: at..at, loses_names: false });
    }

    fn blank(&mut self, range: Range<usize>) {
        let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
        let spaces: String = self.text[range.clone()].bytes().map(blank).collect();
        self.text.replace_range(range, &spaces);
    }
}

fn invalid(at: usize, message: &str) -> Diagnostic {
    let span = Span { file: 0, start: at as u32, end: at as u32 };
    Diagnostic::new(span, format!("invalid RON: {message}"))
}
