//! Pieces of RON text, and names that the rule language takes.

use crate::Set;

/// What RON, expressions or patterns keep for themselves.
const RESERVED: &str = "true false None Some inf NaN as async await break const continue crate do dyn else enum \
    extern fn for if impl in let loop match mod move mut pub ref return self static struct super trait try type \
    unsafe use where while abstract become box final gen macro override priv typeof unsized virtual yield \
    any atomic not_atomic unordered monotonic acquire release acq_rel seq_cst system single_thread";

/// The words of the rule language that are no declaration, function or keyword of patterns.
const WORDS: &str = "true false None Some inf NaN imm symbol frame block float noreg any \
    All Any Not Pic OptSize Pointer First Only Has Refer";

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
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match letter {
            '\\' | '"' => quoted.extend(['\\', letter]),
            _ if letter.is_control() && letter != '\n' => quoted.extend(letter.escape_unicode()),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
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

/// The letters and digits of any text, as a name.
pub fn word(text: &str) -> String {
    let pieces =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|own| !own.is_empty());
    let name = pieces.collect::<Vec<_>>().join("_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name
    } else {
        format!("x{name}")
    }
}

/// A [`word`] that can stand in an expression.
pub fn identifier(text: &str) -> String {
    let name = word(text);
    if RESERVED.split(' ').any(|word| word == name) { name + "_" } else { name }
}

/// Whether RON reads it as a name.
pub fn is_name(text: &str) -> bool {
    text.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_')
        && text.starts_with(|first: char| !first.is_ascii_digit())
        && !["true", "false", "None", "Some", "inf", "NaN"].contains(&text)
}

/// Whether it is one such as `s32`, `p0` or `nxv4s32`.
fn is_type(name: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|own| own.is_ascii_digit());
    name.split_once(['s', 'p']).is_some_and(|(vector, bits)| {
        let lanes = vector.strip_prefix("nx").unwrap_or(vector).strip_prefix('v');
        is_number(bits) && (vector.is_empty() || lanes.is_some_and(is_number))
    })
}

/// Whether it already means a type, a kind of operand or a condition.
pub fn is_taken(name: &str) -> bool {
    is_type(name) || WORDS.split(' ').any(|word| word == name)
}

/// A name with as many underscores after it as make it free.
pub fn free(mut name: String, is_used: impl Fn(&str) -> bool) -> String {
    while is_taken(&name) || is_used(&name) {
        name.push('_');
    }
    name
}

/// Distinct names of variables or operands.
#[derive(Default)]
pub struct Names(Set<String>);

impl Names {
    pub fn add(&mut self, wish: &str) -> String {
        let mut stem = identifier(&wish.to_lowercase());
        if is_type(&stem) {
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
