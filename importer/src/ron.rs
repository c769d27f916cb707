//! Pieces of RON text, and names that the rule language takes.

use crate::Set;

/// What RON, expressions or patterns keep for themselves.
const RESERVED: &str = "true false None Some inf NaN as async await break const continue crate do dyn else enum \
    extern fn for if impl in let loop match mod move mut pub ref return self static struct super trait try type \
    unsafe use where while abstract become box final gen macro override priv typeof unsized virtual yield \
    any atomic not_atomic unordered monotonic acquire release acq_rel seq_cst system single_thread";

fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut parts = parts.into_iter();
    let first = parts.next().map(|own| own.as_ref().to_owned()).unwrap_or_default();
    parts.fold(first, |all, part| all + ", " + part.as_ref())
}

pub fn list(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", joined(parts))
}

pub fn map(entries: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("{{{}}}", joined(entries))
}

/// A list, or its only item.
pub fn items(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    match &Vec::from_iter(parts)[..] {
        [only] => only.as_ref().into(),
        parts => list(parts),
    }
}

/// An option that takes a list, unless that is empty.
pub fn option(key: &str, parts: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    Some(items(parts)).filter(|own| own != "[]").map(|own| format!("{key}: {own}"))
}

pub fn call(
    head: &str,
    arguments: impl IntoIterator<Item = impl AsRef<str>>,
    options: impl IntoIterator<Item = String>,
) -> String {
    let parts =
        [joined(arguments), Some(map(options)).filter(|own| own != "{}").unwrap_or_default()];
    format!("{head}({})", joined(parts.iter().filter(|own| !own.is_empty())))
}

pub fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Any text as lines of a comment.
pub fn comment(text: &str) -> String {
    let line = |line: &str| {
        format!("  // {}", line.replace(char::is_control, " ")).trim_end().to_owned() + "\n"
    };
    text.lines().map(line).collect()
}

pub fn capital(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

pub fn identifier(text: &str) -> String {
    let pieces =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|own| !own.is_empty());
    let name = pieces.collect::<Vec<_>>().join("_");
    match name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        true if RESERVED.split(' ').any(|word| word == name) => name + "_",
        true => name,
        false => format!("x{name}"),
    }
}

/// Distinct names of variables or operands.
#[derive(Default)]
pub struct Names(Set<String>);

impl Names {
    pub fn add(&mut self, wish: &str) -> String {
        let mut stem = identifier(&wish.to_lowercase());
        let is_number =
            |text: &str| !text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit());
        if stem.strip_prefix(['s', 'p']).is_some_and(is_number) {
            stem += "_";
        }
        // With a plain number, `s` and `p` would be types.
        let joint = if stem.len() > 1 && stem.ends_with(char::is_alphabetic) { "" } else { "_" };
        let numbered = (2..).map(|number| format!("{}{joint}{number}", stem.trim_end_matches('_')));
        let name = [stem.clone()].into_iter().chain(numbered).find(|name| !self.0.contains(name));
        let name = name.expect("the numbers do not end");
        self.0.insert(name.clone());
        name
    }
}
