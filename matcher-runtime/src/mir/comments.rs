//! Leaves comments out of text that is copied.
//!
//! A test's `CHECK` lines are comments. If they were echoed, each would match itself.

use core::ops::Range;
use memchr::{memchr, memchr_iter, memchr3, memrchr};

/// The languages in a file, each with its own comments and quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Yaml,
    Ir,
    Body,
}

/// Whether some text holds a byte that can start a comment.
pub(super) fn may_be_in(text: &str) -> bool {
    memchr3(b';', b'#', b'/', text.as_bytes()).is_some()
}

/// Gives `emit` the pieces of YAML text that are no comment. The bytes `inner` are in another language.
pub(super) fn omit<'a>(
    text: &'a str,
    (inner, syntax): (Range<usize>, Syntax),
    emit: &mut dyn FnMut(&'a str),
) {
    omit_in(&text[..inner.start], Syntax::Yaml, emit);
    omit_in(&text[inner.clone()], syntax, emit);
    omit_in(&text[inner.end..], Syntax::Yaml, emit);
}

/// A comment that has its line to itself takes the line with it.
fn omit_in<'a>(text: &'a str, syntax: Syntax, emit: &mut dyn FnMut(&'a str)) {
    let mut copied = 0;
    while let Some(comment) = find(text.as_bytes(), copied, syntax) {
        let mut before = &text.as_bytes()[copied..comment.start];
        // llc pads a block's label far out to its comment.
        while let Some(shorter) = before.strip_suffix(b"        ") {
            before = shorter;
        }
        while let [shorter @ .., b' ' | b'\t'] = before {
            before = shorter;
        }
        let before = &text[copied..copied + before.len()];
        let kept = &text[..copied + before.len()];
        let starts_line = kept.is_empty() || kept.ends_with('\n');
        let after = &text[comment.end..];
        let ends_line = after.is_empty() || after.starts_with(['\n', '\r']);
        if ends_line || !starts_line && after.starts_with([' ', ',', ')']) {
            emit(before);
        } else {
            emit(&text[copied..comment.start]);
            // It may be all that parts two words.
            emit(if kept.len() == comment.start { " " } else { "" });
        }
        copied = comment.end + usize::from(starts_line && after.starts_with('\n'));
    }
    emit(&text[copied..]);
}

/// The first comment after `from`, which lies outside all quotes.
fn find(text: &[u8], mut from: usize, syntax: Syntax) -> Option<Range<usize>> {
    loop {
        let hit = from
            + match syntax {
                Syntax::Yaml => memchr(b'#', &text[from..]),
                Syntax::Ir => memchr(b';', &text[from..]),
                Syntax::Body => memchr3(b';', b'#', b'/', &text[from..]),
            }?;
        let line_end = || memchr(b'\n', &text[hit..]).map_or(text.len(), |length| hit + length);
        if syntax == Syntax::Ir {
            // Its strings have no escaped quotes, and may span lines.
            if memchr_iter(b'"', &text[from..hit]).count().is_multiple_of(2) {
                return Some(hit..line_end());
            }
            from = hit + memchr(b'"', &text[hit..])? + 1;
            continue;
        }
        let start = memrchr(b'\n', &text[from..hit]).map_or(from, |newline| from + newline + 1);
        match find_in_line(text, start, syntax) {
            Ok(comment) => return Some(comment),
            Err(end) => from = end,
        }
    }
}

/// The first comment from `at` to the end of its line; or else that end.
fn find_in_line(text: &[u8], mut at: usize, syntax: Syntax) -> Result<Range<usize>, usize> {
    let rest_of_line = |at: usize| text[at..].iter().take_while(|&&byte| byte != b'\n');
    let (mut quote, mut last) = (None, b':');
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        let follows_blank = at == 0 || text[at - 1].is_ascii_whitespace();
        match (quote, byte, syntax) {
            (Some(b'"'), b'\\', Syntax::Yaml) if text.get(at + 1) != Some(&b'\n') => at += 1,
            (Some(open), ..) if byte == open => quote = None,
            (Some(_), ..) => {}
            (_, b'"' | b'`', Syntax::Body) => quote = Some(byte),
            // A quote within a plain value is only a letter, and a doubled one carries on.
            (_, b'"' | b'\'', Syntax::Yaml) if b":-[{,'".contains(&last) => quote = Some(byte),
            (_, b'#', _) if follows_blank => return Ok(at..at + rest_of_line(at).count()),
            (_, b';', Syntax::Body) => return Ok(at..at + rest_of_line(at).count()),
            (_, b'/', Syntax::Body) if text[at..].starts_with(b"/*") => {
                let length = block_length(&text[at..]);
                return Ok(at..at + length.unwrap_or_else(|| rest_of_line(at).count()));
            }
            _ => {}
        }
        last = if byte.is_ascii_whitespace() { last } else { byte };
        at += 1;
    }
    Err(at.min(text.len()))
}

/// The length of the `/* */` that starts some text, if it is closed on its line.
#[cold]
pub(super) fn block_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"/*")?;
    let mut pairs = inside.windows(2).take_while(|pair| pair[0] != b'\n');
    Some(pairs.position(|pair| pair == b"*/")? + "/**/".len())
}
