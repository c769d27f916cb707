//! Writes a term as RON that reads back as the same term.

use super::{Term, TermKind};
use std::fmt::{self, Display, Formatter, Write};

fn separated<T>(
    out: &mut Formatter,
    items: &[T],
    write: impl Fn(&T, &mut Formatter) -> fmt::Result,
    close: char,
) -> fmt::Result {
    for (position, item) in items.iter().enumerate() {
        out.write_str(if position == 0 { "" } else { ", " })?;
        write(item, out)?;
    }
    out.write_char(close)
}

/// Whether a name can be written as it is. One that is made of pieces can hold any text.
pub fn is_writable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !super::reader::RESERVED.contains(&name)
}

impl Display for Term {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.kind {
            TermKind::Name(name) => out.write_str(name),
            TermKind::Call(head, arguments) => {
                write!(out, "{head}(")?;
                separated(out, arguments, Term::fmt, ')')
            }
            TermKind::Int(value) => write!(out, "{value}"),
            TermKind::Float(value) => write!(out, "{value:?}"),
            TermKind::Bool(value) => write!(out, "{value}"),
            TermKind::Range(low, high) => write!(out, "{low}..={high}"),
            TermKind::Str(text) => {
                out.write_char('"')?;
                text.chars().try_for_each(|letter| match letter {
                    '"' | '\\' => write!(out, "\\{letter}"),
                    _ if letter.is_control() && letter != '\n' => {
                        write!(out, "{}", letter.escape_unicode())
                    }
                    _ => out.write_char(letter),
                })?;
                out.write_char('"')
            }
            TermKind::List(items) => {
                out.write_char('[')?;
                separated(out, items, Term::fmt, ']')
            }
            TermKind::Map(entries) => {
                out.write_char('{')?;
                separated(out, entries, |(key, value), out| write!(out, "{key}: {value}"), '}')
            }
        }
    }
}
