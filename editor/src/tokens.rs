//! Splits any text into RON's tokens, comments included. Whether they make sense is for the reader to say.

use matcher_gen::source::block_comment_length;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name, a number or a range.
    Word,
    Text,
    Open,
    Close,
    Comma,
    Colon,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200e}' | '\u{200f}' | '\u{feff}')
}

pub fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The tokens of `text` from an offset on. An unclosed string or comment takes all the rest.
pub fn tokens(text: &str, mut at: usize) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let rest = text.get(at..)?.trim_start_matches(is_space);
        let (kind, length) = match rest.as_bytes() {
            [] => return None,
            [b'(' | b'[' | b'{', ..] => (Kind::Open, 1),
            [b')' | b']' | b'}', ..] => (Kind::Close, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b':', ..] => (Kind::Colon, 1),
            [b'/', b'/', ..] => (Kind::Comment, rest.find('\n').unwrap_or(rest.len())),
            [b'/', b'*', ..] => (Kind::Comment, block_comment_length(rest.as_bytes())),
            [b'/', ..] => (Kind::Word, 1),
            _ => string_length(rest).map_or_else(
                || {
                    let ends = |letter| is_space(letter) || "()[]{},:/\"".contains(letter);
                    (Kind::Word, rest.find(ends).unwrap_or(rest.len()))
                },
                |length| (Kind::Text, length),
            ),
        };
        let start = text.len() - rest.len();
        at = start + length;
        Some(Token { kind, start, text: &rest[..length] })
    })
}

/// The same without the comments.
pub fn code(text: &str, at: usize) -> impl Iterator<Item = Token<'_>> {
    tokens(text, at).filter(|token| token.kind != Kind::Comment)
}

/// The length of the string that `text` starts with, if it does.
fn string_length(text: &str) -> Option<usize> {
    if let Some(raw) = text.strip_prefix('r') {
        let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
        let inside = raw[hashes.len()..].strip_prefix('"')?;
        let close = format!("\"{hashes}");
        let left = inside.find(&close).map_or(0, |at| inside.len() - at - close.len());
        return Some(text.len() - left);
    }
    let mut letters = text.strip_prefix('"')?.bytes().enumerate();
    while let Some((at, letter)) = letters.next() {
        match letter {
            b'"' => return Some(at + 2),
            b'\\' => _ = letters.next(),
            _ => {}
        }
    }
    Some(text.len())
}

/// The names in a piece of text, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = text.split(|letter| !is_in_name(letter));
    let names = all.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()));
    names.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// The name that holds or touches an offset. It is empty if there is none.
pub fn word_at(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.split_at(at);
    let end = text.len() - after.trim_start_matches(is_in_name).len();
    before.trim_end_matches(is_in_name).len()..end
}
