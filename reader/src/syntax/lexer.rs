//! Cuts the text into tokens, and skips the parts that are read later.

use crate::{Span, name::is_name_byte};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, a type such as `i32`, or an integer such as `u0x1F`.
    Word,
    Number,
    String,
    /// A name or a string, and its colon.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `!name`
    MetadataName,
    /// `!7`
    MetadataNumber,
    /// `#7` or `#dbg_value`
    Hash,
    /// `^7`
    Summary,
    Ellipsis,
    /// Any other one character.
    Mark(u8),
    /// A string or a comment that has no end.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

const IS_NAME: [bool; 256] = name_bytes(true);
const IS_BLANK: [bool; 256] = {
    let mut table = [false; 256];
    (table[b' ' as usize], table[b'\n' as usize]) = (true, true);
    table
};
const IS_KEYWORD: [bool; 256] = name_bytes(false);

const fn name_bytes(with_marks: bool) -> [bool; 256] {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        let is_mark = matches!(byte, b'-' | b'$' | b'.');
        table[byte as usize] = is_name_byte(byte) && (with_marks || !is_mark);
        byte += 1;
    }
    table
}

#[inline(always)]
fn run_end(belongs: &[bool; 256], bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && belongs[usize::from(bytes[at])] {
        at += 1;
    }
    at
}

#[inline(always)]
fn name_end(bytes: &[u8], at: usize) -> usize {
    run_end(&IS_NAME, bytes, at)
}

/// The offset after the string that opens at `at`. A quote inside one is always escaped in hex.
#[inline(never)]
fn string_end(bytes: &[u8], at: usize) -> Option<usize> {
    Some(at + 2 + memchr::memchr(b'"', &bytes[at + 1..])?)
}

#[inline(never)]
fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |length| at + length)
}

#[inline(never)]
fn comment_end(bytes: &[u8], at: usize) -> Option<usize> {
    Some(at + 4 + memchr::memmem::find(&bytes[at + 2..], b"*/")?)
}

/// The next token, if it is one of those that make up most of a body and is simple to find.
#[inline(always)]
pub fn common_token(bytes: &[u8], at: usize) -> Option<Token> {
    let start = at + usize::from(*bytes.get(at)? == b' ');
    let first = *bytes.get(start)?;
    let (kind, end) = if first.is_ascii_lowercase() {
        (Kind::Word, run_end(&IS_KEYWORD, bytes, start + 1))
    } else if first == b'%' {
        (Kind::Local, name_end(bytes, start + 1))
    } else if matches!(first, b',' | b'=' | b'(' | b')' | b'[' | b']') {
        (Kind::Mark(first), start + 1)
    } else {
        return None;
    };
    let is_whole =
        matches!(kind, Kind::Mark(_)) || matches!(*bytes.get(end)?, b' ' | b',' | b'\n' | b')');
    is_whole.then_some(Token { kind, span: Span { start: start as u32, end: end as u32 } })
}

/// The first token from `at` on.
#[inline(always)]
pub fn token(bytes: &[u8], mut at: usize) -> Token {
    let token = |kind, start: usize, end: usize| Token {
        kind,
        span: Span { start: start as u32, end: end as u32 },
    };
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    at += usize::from(byte(at) == b' ');
    loop {
        let Some(&first) = bytes.get(at) else { return token(Kind::End, at, at) };
        let quoted = |kind, quote| match string_end(bytes, quote) {
            Some(end) => token(kind, at, end),
            None => token(Kind::Unclosed, at, quote + 1),
        };
        let named = |kind| token(kind, at, name_end(bytes, at + 1));
        let labelled = |kind, end| match byte(end) {
            b':' => token(Kind::Label, at, end + 1),
            _ => token(kind, at, end),
        };
        return match first {
            b' ' | b'\n' | b'\t' | b'\r' => {
                at = run_end(&IS_BLANK, bytes, at + 1);
                continue;
            }
            b';' => {
                at = line_end(bytes, at);
                continue;
            }
            b'/' if byte(at + 1) == b'*' => match comment_end(bytes, at) {
                Some(end) => {
                    at = end;
                    continue;
                }
                None => token(Kind::Unclosed, at, at + 2),
            },
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                // A keyword ends sooner than a label, so `i16-1` is two tokens.
                let end = run_end(&IS_KEYWORD, bytes, at + 1);
                let is_longer = IS_NAME[usize::from(byte(end))];
                let label =
                    labelled(Kind::Word, if is_longer { name_end(bytes, end) } else { end });
                if label.kind == Kind::Label { label } else { token(Kind::Word, at, end) }
            }
            b'%' if byte(at + 1) == b'"' => quoted(Kind::Local, at + 1),
            b'@' if byte(at + 1) == b'"' => quoted(Kind::Global, at + 1),
            b'%' => named(Kind::Local),
            b'@' => named(Kind::Global),
            b'0'..=b'9' | b'-' | b'+' => {
                let end = name_end(bytes, at + 1);
                let has_exponent = byte(end) == b'+' && bytes[end - 1] | 0x20 == b'e';
                // People write `<4x i32>`.
                let end = end - usize::from(bytes[end - 1] == b'x' && byte(end) != b':');
                labelled(Kind::Number, if has_exponent { name_end(bytes, end + 1) } else { end })
            }
            b'!' if byte(at + 1).is_ascii_digit() => named(Kind::MetadataNumber),
            b'!' if is_name_byte(byte(at + 1)) || byte(at + 1) == b'\\' => {
                let mut end = name_end(bytes, at + 1);
                while byte(end) == b'\\' {
                    end = name_end(bytes, end + 1);
                }
                token(Kind::MetadataName, at, end)
            }
            b'"' => match string_end(bytes, at) {
                Some(end) => labelled(Kind::String, end),
                None => token(Kind::Unclosed, at, at + 1),
            },
            b'#' => token(Kind::Hash, at, name_end(bytes, at + 1)),
            b'^' => token(Kind::Summary, at, name_end(bytes, at + 1)),
            b'$' if byte(at + 1) == b'"' => quoted(Kind::Comdat, at + 1),
            b'$' => labelled(Kind::Comdat, name_end(bytes, at + 1)),
            b'.' if bytes[at..].starts_with(b"...") && name_end(bytes, at) == at + 3 => {
                labelled(Kind::Ellipsis, at + 3)
            }
            b'.' => labelled(Kind::Word, name_end(bytes, at + 1)),
            // The span covers a whole character, however long.
            _ => token(Kind::Mark(first), at, at + first.leading_ones().max(1) as usize),
        };
    }
}

/// The offset after the bracket that closes the one at `at`.
///
/// Only brackets of that one shape are counted, which is enough where the text is well formed.
pub fn group_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    const CHUNK: usize = 32;
    let open = bytes[at];
    let close = if open == b'(' { b')' } else { open + 2 };
    let matters = |byte: u8| {
        (byte == open) | (byte == close) | (byte == b'"') | (byte == b';') | (byte == b'/')
    };
    let mut depth = 0usize;
    loop {
        // A test of a whole chunk with no early exit compiles to vector code.
        while let Some(chunk) = bytes[at..].first_chunk::<CHUNK>()
            && !chunk.iter().fold(false, |found, &byte| found | matters(byte))
        {
            at += CHUNK;
        }
        at += bytes[at..].iter().position(|&byte| matters(byte))?;
        at = match bytes[at] {
            b'"' => string_end(bytes, at)?,
            b';' => line_end(bytes, at),
            b'/' if bytes.get(at + 1) == Some(&b'*') => comment_end(bytes, at)?,
            byte => {
                depth = depth + usize::from(byte == open) - usize::from(byte == close);
                if depth == 0 {
                    return Some(at + 1);
                }
                at + 1
            }
        };
    }
}
