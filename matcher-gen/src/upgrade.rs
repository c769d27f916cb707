//! Rewrites rule files of the first edition, so that they keep the meaning that they had.
//!
//! In that edition a cell's text went into an expression with no brackets. Where brackets make a
//! difference, the cell becomes `Text("..")`, which still goes in so.

use crate::lower::Declarations;
use crate::source::{Diagnostic, Sources, Span};
use crate::{Faults, Read};
use indexmap::IndexMap;

/// The path and new text of each file that must change. Only the cells in question differ, and the
/// new files have been checked.
pub fn upgrade(root: &str, read: &mut Read) -> Result<IndexMap<String, String>, Faults> {
    let (model, _) = crate::lower::lower(root, read);
    if let Some(&cell) = model.regrouped.first()
        && Declarations::read(
            root,
            read,
            &mut Sources::default(),
            Default::default(),
            &mut Vec::new(),
        )
        .is_some_and(|all| all.families.is_own_word("Text"))
    {
        let message = "this cell needs `Text(..)`, but the rules have a `Text` of their own";
        return Err(Faults::new(
            &model,
            vec![Diagnostic::new(cell, message).help("rename that first")],
        ));
    }
    let mut changed = IndexMap::new();
    // From the back, so that an edit moves none of those to come.
    for &cell in model.regrouped.iter().rev() {
        let whole = with_quotes(&model.sources, cell);
        let path = model.sources.path(cell.file).to_owned();
        let text: &mut String =
            changed.entry(path).or_insert_with(|| model.sources.text(cell.file).into());
        text.insert(whole.end, ')');
        text.insert_str(whole.start, "Text(");
    }
    for (path, text) in &mut changed {
        if read(path).is_ok_and(|old| old.starts_with('\u{feff}')) {
            text.insert(0, '\u{feff}');
        }
    }
    let mut read_new = |path: &str| changed.get(path).cloned().map_or_else(|| read(path), Ok);
    let upgraded = crate::load(root, &mut read_new)?;
    match upgraded.regrouped.first() {
        Some(&left) => {
            Err(Faults::new(&upgraded, vec![Diagnostic::new(left, "this cell cannot be upgraded")]))
        }
        None => Ok(changed),
    }
}

/// A string's bytes, with the `r` and the hashes of a raw one.
fn with_quotes(sources: &Sources, string: Span) -> std::ops::Range<usize> {
    let (start, end) = (string.start as usize, string.end as usize);
    let before = &sources.text(string.file)[..start];
    match before.trim_end_matches('#').strip_suffix('r') {
        Some(outside) => outside.len()..end + (start - outside.len() - 1),
        None => start..end,
    }
}
