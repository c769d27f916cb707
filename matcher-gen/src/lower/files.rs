//! Reads a target's files and follows their includes.

use super::terms::{Checked, fault};
use crate::source::{self, Diagnostic, Sources, Span, Term};
use rustc_hash::FxHashSet;

/// How deeply includes may nest.
pub const MAX_INCLUDE_DEPTH: usize = 32;

/// Gives the text at a path, or says why it cannot.
pub type Read<'a> = dyn FnMut(&str) -> Result<String, String> + 'a;

pub struct Files<'a, 'r> {
    read: &'a mut Read<'r>,
    sources: &'a mut Sources,
    faults: &'a mut Vec<Diagnostic>,
    seen: FxHashSet<String>,
    open: Vec<String>,
    terms: Vec<Term>,
}

/// Every declaration, with each include replaced by its file's.
pub fn read_all(
    root: &str,
    read: &mut Read,
    sources: &mut Sources,
    faults: &mut Vec<Diagnostic>,
) -> Vec<Term> {
    let mut files = Files {
        read,
        sources,
        faults,
        seen: Default::default(),
        open: Vec::new(),
        terms: Vec::new(),
    };
    if let Err(error) = files.file(join("", root), None) {
        files.faults.push(error);
    }
    files.terms
}

/// The path of `relative` as seen from the file `from`, without `.` and needless `..`.
fn join(from: &str, relative: &str) -> String {
    let path = std::path::Path::new(from).with_file_name("").join(relative);
    let mut clean = std::path::PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::CurDir => {}
            std::path::Component::ParentDir if clean.file_name().is_some() => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean.to_string_lossy().into_owned()
}

impl Files<'_, '_> {
    fn file(&mut self, path: String, include: Option<Span>) -> Checked<()> {
        if let (Some(start), Some(span)) =
            (self.open.iter().position(|open| *open == path), include)
        {
            return fault(
                span,
                format!("includes form a cycle: {} -> {path}", self.open[start..].join(" -> ")),
            );
        }
        if !self.seen.insert(path.clone()) {
            return Ok(());
        }
        if let (MAX_INCLUDE_DEPTH.., Some(span)) = (self.open.len(), include) {
            return fault(span, format!("includes nest more than {MAX_INCLUDE_DEPTH} deep"));
        }
        let text = (self.read)(&path).or_else(|why| {
            let file =
                || Span { file: self.sources.add(path.clone(), String::new()), start: 0, end: 0 };
            fault(include.unwrap_or_else(file), format!("cannot read {path}: {why}"))
        })?;
        let file = self.sources.add(path.clone(), text);
        let terms = source::read(self.sources, file)?;
        self.open.push(path);
        for term in terms {
            if term.as_call().is_none_or(|(head, _)| &**head != "Include") {
                self.terms.push(term);
            } else if let Err(error) = self.include(&term) {
                self.faults.push(error);
            }
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, term: &Term) -> Checked<()> {
        let [path] = term.expect_args("Include(\"file.ron\")")?;
        let joined = join(self.sources.path(term.span.file), path.expect_string()?);
        self.file(joined, Some(path.span))
    }
}
