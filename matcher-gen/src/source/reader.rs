//! Reads RON into [`Term`]s in one pass.
//!
//! ron parses and validates but tells neither names nor positions, so a cursor follows it through
//! the text. The cursor only ever passes over what ron has already accepted.

use super::{Diagnostic, Name, Sources, Span, Term, TermKind};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess};
use serde::de::{SeqAccess, VariantAccess, Visitor};
use std::{borrow::Cow, ops::RangeInclusive};

/// How deeply brackets may nest.
pub const MAX_DEPTH: usize = 64;
/// The size of the largest rule file.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// So many keys of a map are compared with each other, and the rest are hashed.
const FEW_KEYS: usize = 12;

/// The words that RON does not take for names.
pub(super) const RESERVED: [&str; 10] =
    ["true", "false", "inf", "NaN", "Some", "None", "inff32", "inff64", "NaNf32", "NaNf64"];

/// Reads the list that makes up a file.
pub fn read(sources: &Sources, file: u32) -> Result<Vec<Term>, Diagnostic> {
    let text = sources.text(file);
    let mut cursor = Cursor { text, file, ..Cursor::default() };
    if text.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Diagnostic::new(cursor.span(0, 0), message));
    }
    cursor.skip(b"");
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

#[derive(Default)]
struct Cursor<'a> {
    text: &'a str,
    file: u32,
    at: usize,
    depth: usize,
    /// A fault of ours, which ron's error type cannot carry.
    fault: Option<Diagnostic>,
    /// A file says few names many times.
    names: FxHashMap<&'a str, Name>,
    /// The parts so far of all the lists and maps that are open.
    items: Vec<Term>,
    entries: Vec<(Term, Term)>,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    /// Passes white space, comments and any of `separators`.
    fn skip(&mut self, separators: &[u8]) {
        let is_space = |c: &char| c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}');
        loop {
            self.at += match self.text.as_bytes().get(self.at..).unwrap_or_default() {
                [b' ' | b'\t'..=b'\r', ..] => 1,
                [own @ (b',' | b':'), ..] if separators.iter().any(|other| other == own) => 1,
                rest @ [b'/', b'/', ..] => self.rest().find('\n').unwrap_or(rest.len()),
                rest @ [b'/', b'*', ..] => block_comment_length(rest),
                [0x80..=0xff, ..] => match self.rest().chars().next().filter(is_space) {
                    Some(space) => space.len_utf8(),
                    None => return,
                },
                _ => return,
            };
        }
    }

    /// `belongs` takes all bytes outside ASCII, or none.
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.bytes().position(|own| !belongs(own)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn name(&mut self, text: &'a str) -> Name {
        self.names.entry(text).or_insert_with(|| text.into()).clone()
    }

    fn is_at_key(&mut self) -> bool {
        let start = self.at;
        self.skip(b"");
        let has_name = !self.take_while(is_letter).is_empty();
        self.skip(b"");
        let is_key = has_name && self.rest().starts_with(':');
        self.at = start;
        is_key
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
        self.skip(b",:");
        let (start, rest) = (self.at, self.rest());
        if rest.starts_with('"') || rest.starts_with("r\"") || rest.starts_with("r#") {
            return self.string(ron);
        }
        let kind = match rest.bytes().next() {
            Some(b'0'..=b'9' | b'+' | b'-' | b'.') => self.number(ron)?,
            Some(b'[') => self.compound(|own| ron.deserialize_seq(own))?,
            Some(b'{') => self.compound(|own| ron.deserialize_map(own))?,
            Some(b'(') => self.compound(|own| ron.deserialize_any(own))?,
            _ => self.named(ron, is_key)?,
        };
        Ok(Term { span: self.span(start, self.at), kind })
    }

    /// A string's span is that of its quotes, so that offsets into a raw string hold too.
    fn string<'de, D: Deserializer<'de>>(&mut self, ron: D) -> Result<Term, D::Error> {
        let value = String::deserialize(ron)?;
        let prefix = self.take_while(|byte| byte != b'"').len();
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
        let text =
            self.take_while(|own| is_letter(own) || matches!(own, b'+' | b'-' | b'.' | b'='));
        let span = self.span(start, self.at);
        if text.bytes().all(|own| own.is_ascii_digit() || own == b'b') {
            i128::deserialize(ron).map(TermKind::Int)
        } else if text.contains("..=") {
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
        let name = self.take_while(is_letter);
        let end = self.at;
        let continues = |c: char| matches!(c, '"' | '\'') || !c.is_ascii() && !c.is_whitespace();
        if name.is_empty() || self.rest().starts_with(continues) {
            let fault = match self.rest().chars().next() {
                Some(found) => format!("unexpected {found:?}"),
                None => "unexpected end of the file".to_owned(),
            };
            return self.fail(Diagnostic::new(self.span(end, end), fault));
        }
        if is_key {
            ron.deserialize_identifier(IgnoredAny)?;
            return Ok(TermKind::Name(self.name(name)));
        }
        match name {
            "true" | "false" => return bool::deserialize(ron).map(TermKind::Bool),
            "inf" | "NaN" => return f64::deserialize(ron).map(TermKind::Float),
            _ if RESERVED.contains(&name) => {
                let message = format!("`{name}` is reserved in RON and cannot be a name");
                return self.fail(Diagnostic::new(self.span(start, end), message));
            }
            _ => self.skip(b""),
        }
        if !self.rest().starts_with('(') {
            self.at = end;
            ron.deserialize_identifier(IgnoredAny)?;
            return Ok(TermKind::Name(self.name(name)));
        }
        let open = self.at;
        let arguments = match self.compound(|own| ron.deserialize_enum("", &[], own))? {
            TermKind::List(arguments) => arguments,
            kind => [Term { span: self.span(open, self.at), kind }].into(),
        };
        Ok(TermKind::Call(self.name(name), arguments))
    }

    /// What `parts` finds within the brackets that start here. ron is told what to expect, since
    /// it takes long to find that out.
    fn compound<E: de::Error>(
        &mut self,
        parts: impl FnOnce(&mut Self) -> Result<TermKind, E>,
    ) -> Result<TermKind, E> {
        if self.depth == MAX_DEPTH {
            let message = format!("terms nest deeper than the limit of {MAX_DEPTH}");
            return self.fail(Diagnostic::new(self.span(self.at, self.at + 1), message));
        }
        self.at += 1;
        self.depth += 1;
        let kind = parts(self)?;
        self.depth -= 1;
        self.skip(b",");
        self.at += 1;
        Ok(kind)
    }
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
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

    /// A call.
    fn visit_enum<A: EnumAccess<'de>>(self, call: A) -> Result<TermKind, A::Error> {
        let (_, arguments) = call.variant_seed(Head)?;
        match self.is_at_key() {
            true => arguments.struct_variant(&[], self),
            false => arguments.tuple_variant(0, self),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<TermKind, A::Error> {
        let start = self.items.len();
        while let Some(term) = items.next_element_seed(&mut *self)? {
            self.items.push(term);
        }
        Ok(TermKind::List(self.items.drain(start..).collect()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut items: A) -> Result<TermKind, A::Error> {
        let (start, mut later) = (self.entries.len(), FxHashMap::default());
        while let Some(key) = items.next_key_seed(Key(self))? {
            let Some(text) = key_text(&key) else {
                let message = "a key is a name, an integer or a string";
                return self.fail(Diagnostic::new(key.span, message));
            };
            let earlier = &self.entries[start..];
            let mut few = earlier.iter().take(FEW_KEYS).map(|own| &own.0);
            let first = match few.find(|own| key_text(own).as_ref() == Some(&text)) {
                None if earlier.len() >= FEW_KEYS => later.insert(text.to_string(), key.span),
                found => found.map(|own| own.span),
            };
            if let Some(first) = first {
                let fault = Diagnostic::new(key.span, format!("the key `{text}` is given twice"));
                return self.fail(fault.label(first, "first given here"));
            }
            let value = items.next_value_seed(&mut *self)?;
            self.entries.push((key, value));
        }
        Ok(TermKind::Map(self.entries.drain(start..).collect()))
    }
}

fn key_text(key: &Term) -> Option<Cow<'_, str>> {
    match &key.kind {
        TermKind::Name(text) | TermKind::Str(text) => Some(Cow::Borrowed(text)),
        TermKind::Int(number) => Some(number.to_string().into()),
        _ => None,
    }
}

/// The name of a call, which the cursor has already passed.
struct Head;

impl<'de> DeserializeSeed<'de> for Head {
    type Value = IgnoredAny;

    fn deserialize<D: Deserializer<'de>>(self, ron: D) -> Result<IgnoredAny, D::Error> {
        ron.deserialize_identifier(IgnoredAny)
    }
}
