//! As much YAML as a function's header needs: top-level keys, and lists of flat records.

use super::{Parsed, cursor::Cursor};
use alloc::{borrow::Cow, string::String};
use core::ops::Range;

/// Skips blanks, newlines and comments.
pub(super) fn skip_filler(cursor: &mut Cursor) {
    loop {
        cursor.skip_while(|byte| byte.is_ascii_whitespace());
        if cursor.peek() != b'#' {
            return;
        }
        cursor.line();
    }
}

/// Some lines, less the comments and blank lines at their end.
pub(super) fn without_filler(text: &str) -> &str {
    let lines = text.split_inclusive('\n').rev();
    let filler = lines.take_while(|line| matches!(line.trim_ascii().as_bytes(), [] | [b'#', ..]));
    &text[..text.len() - filler.map(str::len).sum::<usize>()]
}

/// Skips all that can stand between two documents: their markers, directives and comments.
pub(super) fn skip_between(cursor: &mut Cursor) {
    loop {
        skip_filler(cursor);
        if cursor.sees("%YAML") || cursor.sees("%TAG") {
            cursor.line();
        } else if !cursor.eat("...") && !cursor.eat("---") {
            return;
        }
    }
}

/// Whether a line that ends a document is next.
pub(super) fn sees_end(cursor: &Cursor) -> bool {
    cursor.is_done() || cursor.sees("...") || cursor.sees("---")
}

/// Takes a key and its colon.
pub(super) fn key<'a>(cursor: &mut Cursor<'a>) -> Parsed<&'a str> {
    let start = *cursor;
    let key = if matches!(cursor.peek(), b'"' | b'\'') { cursor.quoted()? } else { cursor.word() };
    if key.is_empty() || !cursor.token(":") {
        return Err(start.expected("a YAML key such as `name:` or `body:`"));
    }
    Ok(key)
}

/// Takes a value that ends with its line, or in a `flow` collection at a comma or bracket.
/// The cursor that it gives covers the value, less its quotes.
pub(super) fn scalar<'a>(cursor: &mut Cursor<'a>, flow: bool) -> Parsed<Cursor<'a>> {
    let (start, quote) = (cursor.at, cursor.peek());
    if matches!(quote, b'"' | b'\'') {
        cursor.quoted()?;
        while quote == b'\'' && cursor.peek() == quote {
            cursor.quoted()?;
        }
        while quote == b'"' && ends_in_escape(&cursor.text[start..cursor.at - 1]) {
            cursor.at -= 1;
            cursor.quoted()?;
        }
        return Ok(Cursor::new(cursor.text, start + 1..cursor.at - 1));
    }
    if matches!(quote, b'[' | b'{') {
        cursor.balanced()?;
    }
    loop {
        cursor.skip_while(|byte| !matches!(byte, b'\n' | b'#' | b',' | b'}' | b']'));
        let ends = match cursor.peek() {
            b'\n' => true,
            b'#' => cursor.text[..cursor.at].ends_with([' ', '\t']),
            _ => flow,
        };
        if ends {
            let length = cursor.since(start).trim_ascii_end().len();
            return Ok(Cursor::new(cursor.text, start..start + length));
        }
        cursor.at += 1;
    }
}

/// What the bytes that [`scalar`] gave stand for.
pub(super) fn unquoted(text: &str, value: Range<usize>) -> Cow<'_, str> {
    let (quote, spelt) = (text[..value.start].bytes().next_back(), &text[value]);
    if quote == Some(b'\'') && spelt.contains('\'') {
        return spelt.replace("''", "'").into();
    }
    if quote != Some(b'"') || !spelt.contains('\\') {
        return spelt.into();
    }
    let (mut letters, mut meant) = (spelt.chars(), String::new());
    while let Some(letter) = letters.next() {
        let escape = if letter == '\\' { letters.next() } else { None };
        let mut coded = |digits| {
            let digits: String = letters.by_ref().take(digits).collect();
            u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
        };
        meant.extend(match escape {
            None => Some(letter),
            Some('x') => coded(2),
            Some('u') => coded(4),
            Some('U') => coded(8),
            Some(name) => {
                let position = "0abtnvfreN_LP".find(name);
                let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}";
                position.map_or(escape, |position| named.chars().nth(position))
            }
        });
    }
    meant.into()
}

fn ends_in_escape(text: &str) -> bool {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}

/// Moves to the start of the next line that holds the document's end or a top-level key. Those
/// keys have so many blanks before them.
pub(super) fn skip_section(cursor: &mut Cursor, indent: usize) {
    const LANES: usize = 32;
    loop {
        // Sections run to megabytes, and this test of a whole window compiles to vector code.
        while indent == 0
            && let Some(window) = cursor.rest().first_chunk::<{ LANES + 1 }>()
        {
            let unindented = |at: usize| (window[at] == b'\n') & (window[at + 1] != b' ');
            if (0..LANES).fold(false, |found, at| found | unindented(at)) {
                break;
            }
            cursor.at += LANES;
        }
        cursor.skip_while(|byte| byte != b'\n');
        cursor.eat("\n");
        let blanks = cursor.rest().iter().take(indent).take_while(|&&byte| byte == b' ').count();
        let belongs = b" \t\r\n-#;]}".contains(&cursor.peek_at(blanks));
        if sees_end(cursor) || !belongs {
            return;
        }
    }
}

/// A top-level key with its value.
#[derive(Clone, Debug, Default)]
pub(super) struct Section {
    /// From the start of the key's line to that of the next key's.
    pub span: Range<usize>,
    /// Where the value starts.
    pub value: usize,
}

impl Section {
    pub fn cursor<'a>(&self, text: &'a str) -> Cursor<'a> {
        Cursor::new(text, self.value..self.span.end)
    }
}

/// One `key: value` of a record.
pub(super) struct Field<'a> {
    /// Whether it is the first of a record in a list.
    pub opens: bool,
    pub key: &'a str,
    pub value: Cursor<'a>,
}

/// Visits the fields of a record or a list of records, in block or flow style.
pub(super) fn fields<'a>(
    mut cursor: Cursor<'a>,
    mut visit: impl FnMut(Field<'a>) -> Parsed,
) -> Parsed {
    let (mut depth, mut opens) = (0usize, false);
    loop {
        skip_filler(&mut cursor);
        match cursor.peek() {
            _ if cursor.is_done() && depth == 0 => return Ok(()),
            _ if cursor.is_done() => return Err(cursor.expected("a closing bracket")),
            b'-' => opens = true,
            b'[' | b'{' => (depth, opens) = (depth + 1, true),
            b']' | b'}' if depth > 0 => depth -= 1,
            b',' if depth > 0 => {}
            _ => {
                let key = key(&mut cursor)?;
                let value = scalar(&mut cursor, depth > 0)?;
                visit(Field { opens: core::mem::take(&mut opens), key, value })?;
                continue;
            }
        }
        cursor.at += 1;
    }
}

/// Reads a value that is `true` or `false`.
pub(super) fn boolean(value: Cursor) -> Parsed<bool> {
    match value.rest() {
        b"true" | b"True" | b"TRUE" | b"yes" | b"on" => Ok(true),
        b"false" | b"False" | b"FALSE" | b"no" | b"off" => Ok(false),
        _ => Err(value.expected("`true` or `false`")),
    }
}

/// Reads a value that is a number.
pub(super) fn number(mut value: Cursor) -> Parsed<u32> {
    let number = value.number()?;
    if value.is_done() { Ok(number) } else { Err(value.expected("the end of the number")) }
}
