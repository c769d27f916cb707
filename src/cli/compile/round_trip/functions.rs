//! The functions of a MIR file, as far as the round trip needs to know them.

use std::borrow::Cow;

/// A function in MIR as `llc` prints it.
#[derive(Debug, PartialEq, Eq)]
pub struct Function<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its whole YAML document, without the first `---`.
    pub text: &'a str,
    /// Whether it is marked for SelectionDAG to redo.
    pub failed: bool,
}

/// What stands between two documents.
pub const SEPARATOR: &str = "\n---\n";

/// The functions of a MIR file that `llc` printed, in order.
pub fn functions(mir: &str) -> impl Iterator<Item = Function<'_>> {
    mir.split(SEPARATOR).filter_map(Function::read)
}

impl<'a> Function<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let name = text.lines().next()?.strip_prefix("name:")?.trim().trim_matches(['\'', '"']);
        let flag = text.lines().find_map(|line| line.strip_prefix("failedISel:"));
        Some(Self { name, text, failed: flag.is_some_and(|value| value.trim() == "true") })
    }

    /// Whether it catches exceptions or cleans up after them. MIR text has no table of landing pads.
    pub fn handles_exceptions(&self) -> bool {
        self.text.lines().any(|line| line.trim_start().starts_with("EH_LABEL "))
    }
}

/// Marks the functions that `choose` picks for SelectionDAG to redo.
pub fn mark_failed(mir: &str, mut choose: impl FnMut(&Function) -> bool) -> String {
    let documents = mir.split(SEPARATOR).map(|text| match Function::read(text) {
        Some(function) if !function.failed && choose(&function) => {
            let flag = text.lines().find(|line| line.starts_with("failedISel:"));
            flag.map_or(text.into(), |flag| text.replacen(flag, "failedISel:      true", 1).into())
        }
        _ => Cow::Borrowed(text),
    });
    documents.collect::<Vec<_>>().join(SEPARATOR)
}

/// Leaves out the functions that are marked for SelectionDAG, where no pass would empty them for it.
pub fn without_failed(mir: &str) -> String {
    let is_kept = |text: &&str| Function::read(text).is_none_or(|function| !function.failed);
    mir.split(SEPARATOR).filter(is_kept).collect::<Vec<_>>().join(SEPARATOR) + "\n"
}
