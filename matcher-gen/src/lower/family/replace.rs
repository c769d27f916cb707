//! Rewrites a term: names give way to what they stand for, and calls to their definitions' bodies.

use super::scope::Scope;
use super::text::{Reading, is_boundary};
use super::{FORMS, Families, MAX_CALL_DEPTH};
use crate::lower::terms::{Checked, fault};
use crate::source::{Span, Term, TermKind};

/// How deeply terms may nest once names are replaced.
pub const MAX_DEPTH: usize = 128;

/// The calls and options whose strings are plain text. Other strings are expressions.
const PLAIN_TEXT: [&str; 4] = ["Decline", "External", "family", "trusted"];

/// Where a term stands.
#[derive(Clone, Copy)]
pub struct Place {
    depth: usize,
    reading: Reading,
}

impl Place {
    pub fn top(reading: Reading) -> Place {
        Place { depth: 0, reading }
    }

    /// The place of a term's parts, which stand under this head or key.
    fn under(self, word: &str, span: Span) -> Checked<Place> {
        if self.depth > MAX_DEPTH {
            return fault(
                span,
                format!("terms nest more than {MAX_DEPTH} deep once names are replaced"),
            );
        }
        let reading = if PLAIN_TEXT.contains(&word) { Reading::Plain } else { self.reading };
        Ok(Place { depth: self.depth + 1, reading })
    }
}

impl Families {
    /// What a name stands for, and the scope in which that is written.
    pub(super) fn look_up<'a>(
        &'a self,
        name: &str,
        scope: &'a Scope,
        span: Span,
    ) -> Checked<Option<(&'a Term, &'a Scope)>> {
        if let Some(binding) = scope.get(name) {
            return Ok(Some((&binding.term, &binding.scope)));
        }
        // The name of a definition starts with a capital letter.
        if !name.starts_with(char::is_uppercase) {
            return Ok(None);
        }
        let definition = self.definitions.get(name, scope, span)?;
        Ok(definition.filter(|own| own.parameters.is_none()).map(|own| (&own.body, &own.scope)))
    }

    /// The first term that is not a name for another.
    pub(super) fn follow<'a>(
        &'a self,
        mut term: &'a Term,
        mut scope: &'a Scope,
    ) -> Checked<(&'a Term, &'a Scope)> {
        for _ in 0..super::MAX_NAMES * MAX_CALL_DEPTH {
            let Some(name) = term.as_name() else { return Ok((term, scope)) };
            match self.look_up(name, scope, term.span)? {
                Some(next) => (term, scope) = next,
                None => return Ok((term, scope)),
            }
        }
        fault(term.span, "this name stands for itself")
    }

    pub(in crate::lower) fn replace(&self, term: &Term, scope: &Scope) -> Checked<Term> {
        self.replace_at(term, scope, Place::top(Reading::Expression))
    }

    /// For a term that goes into text which is already so deep.
    pub(super) fn replace_below(&self, term: &Term, scope: &Scope, depth: usize) -> Checked<Term> {
        self.replace_at(term, scope, Place { depth, reading: Reading::Expression })
    }

    pub(super) fn replace_at(&self, term: &Term, scope: &Scope, place: Place) -> Checked<Term> {
        // Most of what is written outside families stays as it is, and can be shared.
        if scope.is_empty()
            && place.depth <= 1
            && let Some(size) = self.size_if_fixed(term, scope)
        {
            return self.spend(size, term.span).map(|()| term.clone());
        }
        let (mut last, mut count) = (None, 0);
        self.replace_into(term, scope, place, &mut |term| (last, count) = (Some(term), count + 1))?;
        match last {
            Some(term) if count == 1 => Ok(term),
            _ => fault(
                term.span,
                "one term is needed here; `For` belongs in a list, a pattern or an output",
            ),
        }
    }

    /// What a term costs, if it is sure that nothing in it is replaced.
    fn size_if_fixed(&self, term: &Term, scope: &Scope) -> Option<usize> {
        let is_fixed = |word: &str| !self.is_replaced(word, scope, false);
        let size = |term| self.size_if_fixed(term, scope);
        let within = match &term.kind {
            TermKind::Name(name) => is_fixed(name).then_some(0),
            TermKind::Str(text) => text.split(is_boundary).all(is_fixed).then_some(text.len() / 64),
            TermKind::Call(head, _) if FORMS.contains(&&**head) || self.declares(head) => None,
            TermKind::Call(head, _) if !is_fixed(head) => None,
            TermKind::Call(_, parts) | TermKind::List(parts) => parts.iter().map(size).sum(),
            TermKind::Map(entries) => {
                entries.iter().map(|(key, value)| Some(size(key)? + size(value)?)).sum()
            }
            _ => Some(0),
        };
        Some(1 + within?)
    }

    /// Gives `out` what a term becomes. That is one term, unless it is a `For`.
    fn replace_into(
        &self,
        term: &Term,
        scope: &Scope,
        place: Place,
        out: &mut dyn FnMut(Term),
    ) -> Checked<()> {
        self.spend(1, term.span)?;
        let _level = self.descend(term.span)?;
        let (term, scope) = self.follow(term, scope)?;
        let span = term.span;
        let all = |terms: &[Term], head: &str| {
            let (mut replaced, place) = (Vec::with_capacity(terms.len()), place.under(head, span)?);
            terms.iter().try_for_each(|term| {
                self.replace_into(term, scope, place, &mut |term| replaced.push(term))
            })?;
            Ok(replaced.into())
        };
        let kind = match &term.kind {
            TermKind::Name(name) => TermKind::Name(self.replace_in_name(name, scope, span)?),
            TermKind::Str(text) => TermKind::Str(self.replace_in_text(
                text,
                scope,
                place.reading,
                (span, place.depth),
            )?),
            TermKind::List(items) => TermKind::List(all(items, "")?),
            TermKind::Map(entries) => {
                self.replace_entries(entries.iter().map(|entry| (entry, scope)), place, span)?
            }
            TermKind::Call(..) if self.is_form(term, "For") => {
                return self.repeat(term, scope, place.under("", span)?, out);
            }
            TermKind::Call(..) if self.is_form(term, "Eval") => {
                let [expression] = term.expect_args("Eval(\"expression\")")?;
                self.evaluate(expression, scope, 0)?.kind
            }
            TermKind::Call(..) if self.is_form(term, "Text") => {
                let [text] = term.expect_args("Text(\"text\")")?;
                return self.replace_into(text, scope, place.under("", span)?, out);
            }
            TermKind::Call(head, arguments) => {
                let head = self.replace_in_name(head, scope, span)?;
                if let Some((body, inner)) = self.enter(&head, term, scope)? {
                    return self.replace_into(body, &inner, place.under("", span)?, out);
                }
                let arguments = all(arguments, &head)?;
                TermKind::Call(head, arguments)
            }
            other => other.clone(),
        };
        out(Term { span, kind });
        Ok(())
    }

    /// `For(table, terms..)`: the terms for each row. The copies of a map make one map.
    fn repeat(
        &self,
        term: &Term,
        scope: &Scope,
        place: Place,
        out: &mut dyn FnMut(Term),
    ) -> Checked<()> {
        let Some((_, [table, body @ ..])) = term.as_call().filter(|(_, parts)| parts.len() > 1)
        else {
            return fault(term.span, "expected `For(table, terms..)`");
        };
        let rows = self.rows(table, scope)?;
        if let [Term { kind: TermKind::Map(entries), span }] = body {
            let copies = rows.iter().flat_map(|row| entries.iter().map(move |entry| (entry, row)));
            out(Term { span: *span, kind: self.replace_entries(copies, place, *span)? });
            return Ok(());
        }
        rows.iter().try_for_each(|row| {
            body.iter().try_for_each(|term| self.replace_into(term, row, place, out))
        })
    }

    fn replace_entries<'a>(
        &self,
        entries: impl Iterator<Item = (&'a (Term, Term), &'a Scope)>,
        place: Place,
        span: Span,
    ) -> Checked<TermKind> {
        let mut replaced: Vec<(Term, Term)> = Vec::new();
        for ((written, value), scope) in entries {
            // Each key is compared with all before it.
            self.spend(replaced.len() / 64, written.span)?;
            let key = self.replace_at(written, scope, place.under("", span)?)?;
            let name = key.as_name().map_or("", |name| name);
            if replaced.iter().any(|(other, _)| other.is_word(name)) {
                return fault(
                    written.span,
                    format!("the key `{name}` appears twice once names are replaced"),
                );
            }
            let value = self.replace_at(value, scope, place.under(name, span)?)?;
            replaced.push((key, value));
        }
        Ok(TermKind::Map(replaced.into()))
    }
}
