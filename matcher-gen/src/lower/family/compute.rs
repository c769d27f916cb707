//! Numbers, ranges and conditions that are computed from a row.

use super::scope::Scope;
use super::text::is_boundary;
use super::{Families, MAX_CALL_DEPTH};
use crate::expr::{self, Expr};
use crate::lower::terms::{Checked, fault};
use crate::source::{Diagnostic, Name, Span, Term, TermKind};

/// An expression, and the number that each of its words stands for, if any.
pub type Question = (Name, Vec<Option<i128>>);

/// How many answers are remembered, and to expressions of how many bytes.
const MAX_REMEMBERED: usize = 10_000;
const MAX_REMEMBERED_BYTES: usize = 100;

/// Gives an expression the numbers that names stand for.
struct Numbers<'a> {
    families: &'a Families,
    scope: &'a Scope,
    span: Span,
    depth: usize,
    /// What went wrong in a cell that is computed itself.
    fault: Option<Diagnostic>,
}

impl Numbers<'_> {
    fn value(&mut self, name: &str) -> Option<TermKind> {
        let found = self.families.look_up(name, self.scope, self.span).transpose()?;
        let value =
            found.and_then(|(term, scope)| self.families.evaluate(term, scope, self.depth + 1));
        value.map(|term| term.kind).map_err(|fault| self.fault = Some(fault)).ok()
    }
}

impl expr::Scope for Numbers<'_> {
    fn literal(&mut self, name: &str) -> Option<i128> {
        match self.value(name)? {
            TermKind::Int(value) => Some(value),
            _ => None,
        }
    }

    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        if self.fault.is_some() {
            return None;
        }
        Some(match self.value(name)? {
            TermKind::Bool(value) => Ok(Expr::constant(value.into(), 1)),
            _ => Err(format!("`{name}` is not a number")),
        })
    }

    fn property(&mut self, _: &str, _: &str) -> Option<Result<Expr, String>> {
        None
    }

    fn names(&self) -> Vec<String> {
        self.scope.member(true).iter().map(|binding| binding.name.to_string()).collect()
    }
}

/// The two ends of `low..high` or `low..=high`, and whether the upper one is included.
fn split_range(text: &str) -> Option<(&str, &str, bool)> {
    let mut depth = 0;
    let at = text.bytes().enumerate().position(|(at, byte)| {
        depth += i32::from(b"({".contains(&byte)) - i32::from(b")}".contains(&byte));
        depth == 0 && text.as_bytes()[at..].starts_with(b"..")
    })?;
    let (low, high) = (&text[..at], &text[at + 2..]);
    Some((low, high.strip_prefix('=').unwrap_or(high), high.starts_with('=')))
}

impl Families {
    /// What decides the value of a short string, if all that its names stand for are plain numbers.
    fn question(&self, text: &Name, scope: &Scope, span: Span) -> Option<Question> {
        if text.len() > MAX_REMEMBERED_BYTES {
            return None;
        }
        let number = |word| match self.look_up(word, scope, span).ok()? {
            Some((term, written)) => match self.follow(term, written).ok()?.0.kind {
                TermKind::Int(number) => Some(Some(number)),
                _ => None,
            },
            None => Some(None),
        };
        let words = text.split(is_boundary).filter(|word| !word.is_empty());
        Some((text.clone(), words.map(number).collect::<Option<_>>()?))
    }

    /// The number, range or truth value of an expression. Anything else is given back as it is.
    pub(super) fn evaluate(&self, term: &Term, scope: &Scope, depth: usize) -> Checked<Term> {
        let (term, scope) = self.follow(term, scope)?;
        let span = term.span;
        self.spend(1, span)?;
        if depth > MAX_CALL_DEPTH {
            return fault(span, format!("computed cells nest more than {MAX_CALL_DEPTH} deep"));
        }
        // A table within a family is computed anew for each member.
        let question = match &term.kind {
            TermKind::Str(text) => self.question(text, scope, span),
            _ => None,
        };
        if let Some(kind) =
            question.as_ref().and_then(|own| self.computed.borrow().get(own).cloned())
        {
            return Ok(Term { span, kind });
        }
        let compute = |term: &Term| {
            let mut numbers = Numbers { families: self, scope, span, depth, fault: None };
            let compiled = self.library.compile(term, &mut numbers, None);
            let expr = numbers.fault.map_or(compiled, Err)?;
            match (expr.as_constant(), 128 - expr.width()) {
                (Some(value), 127) => Ok(TermKind::Bool(value != 0)),
                (Some(value), spare) => Ok(TermKind::Int((value as i128) << spare >> spare)),
                (None, _) => fault(span, "this is not a constant"),
            }
        };
        let end = |text: &str| {
            let kind = compute(&Term { span, kind: TermKind::Str(text.into()) })?;
            Term { span, kind }.expect_int(i128::from(i64::MIN)..=i64::MAX.into())
        };
        let kind = match &term.kind {
            TermKind::Str(text) => match split_range(text) {
                Some((low, high, closed)) => {
                    TermKind::Range(end(low)?, end(high)? - i128::from(!closed))
                }
                None => compute(term)?,
            },
            TermKind::Call(..) if self.is_form(term, "Eval") => {
                let [expression] = term.expect_args("Eval(\"expression\")")?;
                return self.evaluate(expression, scope, depth + 1);
            }
            TermKind::Call(..) => compute(term)?,
            other => other.clone(),
        };
        let mut computed = self.computed.borrow_mut();
        if let Some(question) = question.filter(|_| computed.len() < MAX_REMEMBERED) {
            computed.insert(question, kind.clone());
        }
        Ok(Term { span, kind })
    }
}
