//! The documents of a MIR file as `llc` prints it: a module, and then the functions.

use llvm_reader::Module;
use std::borrow::Cow;

/// What stands between two documents.
const SEPARATOR: &str = "\n---\n";
const FAILED: &str = "failedISel:      true";

/// A function in MIR as `llc` prints it.
#[derive(Debug, PartialEq, Eq)]
pub struct Function<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// Its whole YAML document, without the first `---`.
    pub text: &'a str,
    /// Whether it is marked for SelectionDAG to redo.
    pub failed: bool,
}

/// The functions of a MIR file that `llc` printed, in order.
pub fn functions(mir: &str) -> impl Iterator<Item = Function<'_>> {
    mir.split(SEPARATOR).filter_map(Function::read)
}

impl<'a> Function<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let name = unquoted(text.lines().next()?.strip_prefix("name:")?.trim());
        Some(Self { name, text, failed: flag(text).is_some_and(|line| line.ends_with("true")) })
    }

    /// Whether it catches exceptions or cleans up after them. MIR text has no table of landing pads.
    pub fn handles_exceptions(&self) -> bool {
        self.text.contains("\n    EH_LABEL ")
    }

    /// Its document, marked for SelectionDAG. `llc` throws such a body away, but may be unable to
    /// read it.
    pub(crate) fn emptied(&self) -> String {
        let name = self.text.lines().next().unwrap_or_default();
        let end = if self.text.ends_with('\n') { "\n" } else { "" };
        format!("{name}\n{FAILED}\nbody:             |\n  bb.0:\n...{end}")
    }
}

fn flag(document: &str) -> Option<&str> {
    document.lines().find(|line| line.starts_with("failedISel:"))
}

/// Undoes the quotes and the escapes of YAML.
fn unquoted(name: &str) -> Cow<'_, str> {
    let inside = |quote| name.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inside) = inside('\'') {
        return inside.replace("''", "'").into();
    }
    let Some(mut rest) = inside('"') else { return name.into() };
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        let (meant, length) = escaped(after).unwrap_or(('\\', 0));
        text += before;
        text.push(meant);
        rest = &after[length..];
    }
    (text + rest).into()
}

/// The character that the text after a backslash stands for, and how many bytes say so.
fn escaped(text: &str) -> Option<(char, usize)> {
    const LETTERS: &str = "0abtnvfreN_LP";
    const MEANINGS: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}";
    let digits = match text.chars().next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        letter => {
            let meant = LETTERS.find(letter).and_then(|at| MEANINGS.chars().nth(at));
            return Some((meant.unwrap_or(letter), letter.len_utf8()));
        }
    };
    let code = u32::from_str_radix(text.get(1..=digits)?, 16).ok()?;
    Some((char::from_u32(code)?, 1 + digits))
}

/// Marks the functions that `choose` picks for SelectionDAG to redo.
pub fn mark_failed(mir: &str, mut choose: impl FnMut(&Function) -> bool) -> String {
    rewrite(mir, |function| (!function.failed && choose(function)).then(|| function.emptied()))
}

/// Leaves out the functions that are marked for SelectionDAG, where no pass would empty them for it.
pub fn without_failed(mir: &str) -> String {
    let is_kept = |text: &&str| Function::read(text).is_none_or(|function| !function.failed);
    mir.split(SEPARATOR).filter(is_kept).collect::<Vec<_>>().join(SEPARATOR) + "\n"
}

/// Replaces the text of each function for which `change` gives another.
pub fn rewrite<'a>(
    mir: &'a str,
    mut change: impl FnMut(&Function<'a>) -> Option<String>,
) -> String {
    let documents = mir.split(SEPARATOR).map(|text| {
        Function::read(text)
            .and_then(|function| change(&function))
            .map_or(Cow::Borrowed(text), Cow::Owned)
    });
    documents.collect::<Vec<_>>().join(SEPARATOR)
}

/// The offset at which the module's text ends.
pub fn module_end(mir: &str) -> Option<usize> {
    mir.find("\n...\n")
}

/// The module, as LLVM's passes on IR have left it.
pub fn module(mir: &str) -> Result<Module<'_>, String> {
    const OPENING: &str = "--- |";
    let end = module_end(mir).filter(|_| mir.starts_with(OPENING)).ok_or("it did not write MIR")?;
    Module::read_within(mir, OPENING.len()..end).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_loses_its_quotes_and_escapes() {
        for (written, meant) in [
            ("'it''s'", "it's"),
            (r#""a\nb\e\"\\n""#, "a\nb\x1b\"\\n"),
            (r#""\x01\u200B\U0001F600\_é""#, "\x01\u{200b}😀\u{a0}é"),
            (r#""\xZ\""#, r"\xZ\"),
        ] {
            assert_eq!(super::unquoted(written), meant);
        }
    }
}
