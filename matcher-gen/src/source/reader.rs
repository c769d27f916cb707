//! Reads RON into [`Term`]s in one pass.
//!
//! ron parses and validates but tells neither names nor positions, so a cursor follows it through
//! the text. The cursor only ever passes over what ron has already accepted.

use super::{Diagnostic, Sources, Span, Term, TermKind};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::ops::RangeInclusive;

/// How deeply brackets may nest.
pub const MAX_DEPTH: usize = 64;
/// The size of the largest rule file.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// The words that RON does not take for names.
pub(super) const RESERVED: [&str; 10] =
    ["true", "false", "inf", "NaN", "Some", "None", "inff32", "inff64", "NaNf32", "NaNf64"];

/// Reads the list that makes up a file.
pub fn read(sources: &Sources, file: u32) -> Result<Vec<Term>, Diagnostic> {
    let text = sources.text(file);
    let mut cursor = Cursor { text, file, at: 0, depth: 0, fault: None };
    if text.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Diagnostic::new(cursor.span(0, 0), message));
    }
    cursor.skip(&[]);
    if !cursor.rest().starts_with('[') {
        let here = cursor.span(cursor.at, cursor.at);
        return Err(Diagnostic::new(here, "a rule file is a list: expected `[`"));
    }
    // The final newline closes a last line comment, which ron would refuse.
    let closed = format!("{text}\n");
    let options = ron::Options::default().without_recursion_limit();
    match options.from_str_seed(&closed, &mut cursor) {
        Ok(Term { kind: TermKind::List(terms), .. }) => Ok(terms.to_vec()),
        Ok(term) => Ok(vec![term]),
        Err(error) => Err(cursor.fault.take().unwrap_or_else(|| cursor.syntax_error(&error))),
    }
}

struct Cursor<'a> {
    text: &'a str,
    file: u32,
    at: usize,
    depth: usize,
    /// A fault of ours, which ron's error type cannot carry.
    fault: Option<Diagnostic>,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    /// Passes white space, comments and any of `separators`.
    fn skip(&mut self, separators: &[char]) {
        loop {
            let rest = self.rest().trim_start_matches(|c: char| {
                c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}') || separators.contains(&c)
            });
            self.at = self.text.len() - rest.len();
            if rest.starts_with("//") {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if rest.starts_with("/*") {
                self.at += block_comment_length(rest.as_bytes());
            } else {
                return;
            }
        }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !belongs(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn fail<T, E: de::Error>(&mut self, fault: Diagnostic) -> Result<T, E> {
        self.fault = Some(fault);
        Err(E::custom("refused"))
    }

    fn syntax_error(&self, error: &ron::error::SpannedError) -> Diagnostic {
        let position = error.span.end;
        let lines = self.text.split_inclusive('\n').take(position.line - 1);
        let line_start: usize = lines.map(str::len).sum();
        let columns = self.text[line_start..].chars().take(position.col - 1);
        let at = line_start + columns.map(char::len_utf8).sum::<usize>();
        let at = at.min(self.text.trim_end().len());
        let fault = Diagnostic::new(self.span(at, at), format!("invalid RON: {}", error.code));
        if self.text[at..].starts_with(':') {
            return fault.help("after other arguments, options go in braces: `F(a, {key: value})`");
        }
        fault
    }

    fn scalar_or_compound<'de, D: Deserializer<'de>>(
        &mut self,
        ron: D,
        is_key: bool,
    ) -> Result<Term, D::Error> {
        self.skip(&[',', ':']);
        let (start, rest) = (self.at, self.rest());
        if rest.starts_with('"') || rest.starts_with("r\"") || rest.starts_with("r#") {
            return self.string(ron);
        }
        let kind = if rest.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
            self.number(ron)?
        } else if rest.starts_with(['[', '(', '{']) {
            self.compound(ron)?
        } else {
            self.named(ron, is_key)?
        };
        Ok(Term { span: self.span(start, self.at), kind })
    }

    /// A string's span is that of its quotes, so that offsets into a raw string hold too.
    fn string<'de, D: Deserializer<'de>>(&mut self, ron: D) -> Result<Term, D::Error> {
        let value = String::deserialize(ron)?;
        let prefix = self.take_while(|c| c != '"').len();
        let start = self.at;
        let mut length = value.len();
        if prefix == 0 {
            let inside = &self.rest().as_bytes()[1..];
            length = 0;
            while let Some(&byte) = inside.get(length).filter(|&&byte| byte != b'"') {
                length += if byte == b'\\' { 2 } else { 1 };
            }
        }
        let end = start + length + 2;
        self.at = end + prefix.saturating_sub(1);
        Ok(Term { span: self.span(start, end), kind: TermKind::Str(value.into()) })
    }

    fn number<'de, D: Deserializer<'de>>(&mut self, ron: D) -> Result<TermKind, D::Error> {
        let start = self.at;
        let text = self.take_while(|c| c.is_ascii_alphanumeric() || "+-._=".contains(c));
        let span = self.span(start, self.at);
        if text.contains("..=") {
            let Ok(range) = RangeInclusive::<i128>::deserialize(ron) else {
                return self.fail(Diagnostic::new(span, "a range is two integers, as in `0..=31`"));
            };
            Ok(TermKind::Range(*range.start(), *range.end()))
        } else if text.contains("..") {
            self.fail(Diagnostic::new(span, "a range includes both its ends, as in `0..=31`"))
        } else if text.contains(['.', 'e', 'E', 'N']) && !text.contains("0x")
            || text.ends_with("inf")
        {
            f64::deserialize(ron).map(TermKind::Float)
        } else {
            i128::deserialize(ron).map(TermKind::Int)
        }
    }

    fn named<'de, D: Deserializer<'de>>(
        &mut self,
        ron: D,
        is_key: bool,
    ) -> Result<TermKind, D::Error> {
        let start = self.at;
        let name = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
        let end = self.at;
        let continues = |c: char| "\"'".contains(c) || !c.is_ascii() && !c.is_whitespace();
        if name.is_empty() || self.rest().starts_with(continues) {
            let fault = match self.rest().chars().next() {
                Some(found) => format!("unexpected {found:?}"),
                None => "unexpected end of the file".to_owned(),
            };
            return self.fail(Diagnostic::new(self.span(end, end), fault));
        }
        if is_key {
            ron.deserialize_identifier(IgnoredAny)?;
            return Ok(TermKind::Name(name.into()));
        }
        match name {
            "true" | "false" => return bool::deserialize(ron).map(TermKind::Bool),
            "inf" | "NaN" => return f64::deserialize(ron).map(TermKind::Float),
            _ if RESERVED.contains(&name) => {
                let message = format!("`{name}` is reserved in RON and cannot be a name");
                return self.fail(Diagnostic::new(self.span(start, end), message));
            }
            _ => self.skip(&[]),
        }
        if !self.rest().starts_with('(') {
            self.at = end;
            ron.deserialize_any(IgnoredAny)?;
            return Ok(TermKind::Name(name.into()));
        }
        let open = self.at;
        let arguments = match self.compound(ron)? {
            TermKind::List(arguments) => arguments,
            kind => [Term { span: self.span(open, self.at), kind }].into(),
        };
        Ok(TermKind::Call(name.into(), arguments))
    }

    fn compound<'de, D: Deserializer<'de>>(&mut self, ron: D) -> Result<TermKind, D::Error> {
        if self.depth == MAX_DEPTH {
            let message = format!("terms nest deeper than the limit of {MAX_DEPTH}");
            return self.fail(Diagnostic::new(self.span(self.at, self.at + 1), message));
        }
        self.at += 1;
        self.depth += 1;
        let kind = ron.deserialize_any(&mut *self)?;
        self.depth -= 1;
        self.skip(&[',']);
        self.at += 1;
        Ok(kind)
    }
}

/// The length of the comment that `text` starts with, those nested in it included.
pub fn block_comment_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        (at, depth) = match &text[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

impl<'de> DeserializeSeed<'de> for &mut Cursor<'_> {
    type Value = Term;

    fn deserialize<D: Deserializer<'de>>(self, ron: D) -> Result<Term, D::Error> {
        self.scalar_or_compound(ron, false)
    }
}

struct Key<'a, 'b>(&'a mut Cursor<'b>);

impl<'de> DeserializeSeed<'de> for Key<'_, '_> {
    type Value = Term;

    fn deserialize<D: Deserializer<'de>>(self, ron: D) -> Result<Term, D::Error> {
        self.0.scalar_or_compound(ron, true)
    }
}

impl<'de> Visitor<'de> for &mut Cursor<'_> {
    type Value = TermKind;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list or a map")
    }

    fn visit_unit<E>(self) -> Result<TermKind, E> {
        Ok(TermKind::List([].into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<TermKind, A::Error> {
        let mut terms = Vec::new();
        while let Some(term) = items.next_element_seed(&mut *self)? {
            terms.push(term);
        }
        Ok(TermKind::List(terms.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut items: A) -> Result<TermKind, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), FxHashMap::default());
        while let Some(key) = items.next_key_seed(Key(self))? {
            let text = match &key.kind {
                TermKind::Name(text) | TermKind::Str(text) => text.clone(),
                TermKind::Int(number) => number.to_string().into(),
                _ => {
                    let message = "a key is a name, an integer or a string";
                    return self.fail(Diagnostic::new(key.span, message));
                }
            };
            if let Some(first) = seen.insert(text.clone(), key.span) {
                let fault = Diagnostic::new(key.span, format!("the key `{text}` is given twice"));
                return self.fail(fault.label(first, "first given here"));
            }
            entries.push((key, items.next_value_seed(&mut *self)?));
        }
        Ok(TermKind::Map(entries.into()))
    }
}
