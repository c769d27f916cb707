//! Replaces words inside names and strings.
//!
//! An expression that goes into an expression keeps its grouping. Other text, such as an operator
//! or a statement, goes in as it is.

use super::Families;
use super::replace::MAX_DEPTH;
use super::scope::Scope;
use crate::lower::terms::{Checked, fault};
use crate::source::{Name, Span, Term, TermKind};
use std::fmt::Write;
use std::ops::Range;

/// How a string will be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Expression,
    Plain,
}

/// A cell that was put in brackets, which the first edition of the language did not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Regrouped {
    /// The cell's string.
    pub cell: Span,
    /// The string that it went into.
    pub within: Span,
}

/// Text whose words are being replaced.
#[derive(Default)]
struct Draft {
    text: String,
    /// Whether a plain string is being written.
    is_plain: bool,
    /// Where each string that may need brackets has gone.
    parts: Vec<Range<usize>>,
    /// For each of those, its place in the files if it is a table's cell.
    cells: Vec<Option<Span>>,
}

pub fn is_boundary(letter: char) -> bool {
    !(letter.is_alphanumeric() || letter == '_')
}

/// The parts of a word between double underscores. On words this short, `split` is far slower.
fn pieces(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(word);
    std::iter::from_fn(move || {
        let text = rest?;
        let gap = text.as_bytes().windows(2).position(|pair| pair == b"__");
        rest = gap.map(|at| &text[at + 2..]);
        Some(&text[..gap.unwrap_or(text.len())])
    })
}

impl Families {
    /// What a piece of a word stands for. A plain string does not see definitions, which may be
    /// those of any file.
    fn meaning<'a>(
        &'a self,
        piece: &str,
        scope: &'a Scope,
        is_plain: bool,
        span: Span,
    ) -> Checked<Option<(&'a Term, &'a Scope)>> {
        if piece.is_empty() || is_plain && scope.get(piece).is_none() {
            return Ok(None);
        }
        self.look_up(piece, scope, span)
    }

    pub(super) fn is_replaced(&self, word: &str, scope: &Scope, is_plain: bool) -> bool {
        pieces(word)
            .any(|piece| !matches!(self.meaning(piece, scope, is_plain, Span::default()), Ok(None)))
    }

    /// Replaces a whole name, or its pieces between double underscores.
    pub(super) fn replace_in_name(&self, name: &Name, scope: &Scope, span: Span) -> Checked<Name> {
        if !self.is_replaced(name, scope, false) {
            return Ok(name.clone());
        }
        let mut draft = Draft::default();
        self.write_word(name, scope, false, (span, 0), &mut draft)?;
        Ok(draft.text.into())
    }

    pub(super) fn replace_in_text(
        &self,
        text: &Name,
        scope: &Scope,
        reading: Reading,
        at @ (span, _): (Span, usize),
    ) -> Checked<Name> {
        self.spend(text.len() / 64, span)?;
        let is_plain = reading == Reading::Plain;
        if !text.split(is_boundary).any(|word| self.is_replaced(word, scope, is_plain)) {
            return Ok(text.clone());
        }
        let mut draft = Draft { is_plain, ..Draft::default() };
        self.write_text(text, scope, at, &mut draft)?;
        let grouped =
            (reading == Reading::Expression).then(|| self.library.group(&draft.text, &draft.parts));
        let Some(grouped) = grouped.flatten() else { return Ok(draft.text.into()) };
        let cells = grouped.parts.iter().filter_map(|&part| draft.cells[part]);
        let changed =
            cells.filter(|cell| grouped.had_meaning && !self.current_files.contains(&cell.file));
        self.regrouped.borrow_mut().extend(changed.map(|cell| Regrouped { cell, within: span }));
        Ok(grouped.text.into())
    }

    fn write_text(
        &self,
        text: &str,
        scope: &Scope,
        at: (Span, usize),
        draft: &mut Draft,
    ) -> Checked<()> {
        for chunk in text.split_inclusive(is_boundary) {
            let word = chunk.trim_end_matches(is_boundary);
            if self.is_replaced(word, scope, draft.is_plain) {
                self.write_word(word, scope, pieces(word).count() == 1, at, draft)?;
                draft.text.push_str(&chunk[word.len()..]);
            } else {
                draft.text.push_str(chunk);
            }
        }
        Ok(())
    }

    /// `is_operand`: the word stands alone in a string, where an expression may take its place.
    fn write_word(
        &self,
        word: &str,
        scope: &Scope,
        is_operand: bool,
        (span, depth): (Span, usize),
        draft: &mut Draft,
    ) -> Checked<()> {
        for piece in pieces(word) {
            let Some((term, written)) = self.meaning(piece, scope, draft.is_plain, span)? else {
                draft.text.push_str(piece);
                continue;
            };
            let (term, written) = self.follow(term, written)?;
            let start = draft.text.len();
            if !self.write_term(term, written, is_operand, (span, depth + 1), draft)? {
                let message = format!(
                    "`{piece}` stands for a term, so it cannot be part of a name or string"
                );
                return fault(span, message);
            }
            if is_operand && matches!(term.kind, TermKind::Str(_)) {
                draft.parts.push(start..draft.text.len());
                draft.cells.push(scope.is_column(piece).then_some(term.span));
            }
        }
        Ok(())
    }

    /// Says whether the term can be written as text.
    fn write_term(
        &self,
        term: &Term,
        scope: &Scope,
        is_operand: bool,
        at @ (span, depth): (Span, usize),
        draft: &mut Draft,
    ) -> Checked<bool> {
        if depth > MAX_DEPTH {
            return fault(
                span,
                format!("text nests more than {MAX_DEPTH} deep once names are replaced"),
            );
        }
        let _level = self.descend(span)?;
        match &term.kind {
            TermKind::Name(text) | TermKind::Str(text) => {
                self.spend(1 + text.len(), span)?;
                let outer = draft.is_plain;
                draft.is_plain &= term.as_name().is_none();
                self.write_text(text, scope, at, draft)?;
                draft.is_plain = outer;
            }
            TermKind::Int(_) | TermKind::Bool(_) => _ = write!(draft.text, "{term}"),
            TermKind::Call(_, parts) if self.is_form(term, "Text") && parts.len() == 1 => {
                let (text, scope) = self.follow(&parts[0], scope)?;
                return self.write_term(text, scope, is_operand, (span, depth + 1), draft);
            }
            TermKind::Call(..) => {
                let replaced = self.replace_below(term, scope, depth)?;
                return Ok((is_operand || replaced.as_call().is_none())
                    && write_expression(&replaced, &mut draft.text));
            }
            TermKind::Range(..) if is_operand => _ = write!(draft.text, "{term}"),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Writes nested calls as the expression that they stand for, if they do.
fn write_expression(term: &Term, out: &mut String) -> bool {
    match &term.kind {
        TermKind::Name(_) | TermKind::Int(_) | TermKind::Bool(_) | TermKind::Range(..) => {
            write!(out, "{term}").is_ok()
        }
        TermKind::Str(text) => write!(out, "({{ {text}\n}})").is_ok(),
        TermKind::Call(head, arguments) => {
            _ = write!(out, "{head}(");
            let written = arguments.iter().enumerate().all(|(position, argument)| {
                out.push_str(if position == 0 { "" } else { ", " });
                write_expression(argument, out)
            });
            out.push(')');
            written
        }
        _ => false,
    }
}
