//! Orderings and scopes by name, where MIR has them as numbers.

use super::{Builder, access, scope};
use crate::expr::{Expr, Operator};
use crate::lower::names::KindName;
use crate::lower::terms::{Checked, fault};
use crate::model::VarId;
use crate::source::{Diagnostic, Term, TermKind};
use matcher_runtime::ir::Ordering;
use matcher_runtime::table::Property;

/// The scopes that every target has, in the order of their numbers.
const SCOPES: [&str; 2] = ["single_thread", "system"];

/// MIR leaves a gap below `acquire`.
fn number(ordering: Ordering) -> i128 {
    ordering as i128 + i128::from(ordering as u8 >= Ordering::Acquire as u8)
}

/// The number of a scope.
fn scope_number(name: &str) -> Option<i128> {
    SCOPES.iter().position(|scope| *scope == name).map(|number| number as i128)
}

/// The number of an ordering or a scope, for an output.
pub(super) fn named_number(name: &str) -> Option<i128> {
    Ordering::from_name(name).map(number).or_else(|| scope_number(name))
}

impl Builder<'_> {
    /// An operand of `G_FENCE`: its ordering, then its scope.
    pub(super) fn fence_operand(&mut self, term: &Term, position: usize) -> Checked<VarId> {
        let (name, which) = match term.as_call() {
            Some((head, [name, which])) if &**head == "Imm" => (Some(name), which),
            _ => (None, term),
        };
        let numbers = match &which.kind {
            TermKind::Name(word) if self.is_taken(word, which, name.is_some()) => {
                if name.is_none() && is_named(word, position) {
                    self.lower.warn(variable_warning(word, which));
                }
                Vec::new()
            }
            TermKind::Name(word) if position == 1 => scope_number(word).into_iter().collect(),
            TermKind::Name(word) if !access::names_orderings(word) => Vec::new(),
            TermKind::Call(head, _) if !access::names_orderings(head) => Vec::new(),
            TermKind::Name(_) | TermKind::Call(..) | TermKind::List(_) if position == 0 => {
                fence_orderings(which)?
            }
            _ => Vec::new(),
        };
        let (Some(&low), Some(&high)) = (numbers.first(), numbers.last()) else {
            return self.number_pattern(term, None);
        };
        let range = Term { span: which.span, kind: TermKind::Range(low, high) };
        let pattern = name.map(|name| term.with_arguments(vec![name.clone(), range.clone()]));
        let var = self.number_pattern(&pattern.unwrap_or(range), None)?;
        // Acquire and release do not imply each other, so a set of orderings can have a gap.
        if high - low >= numbers.len() as i128 {
            let pair =
                |&own: &i128| (scope::input(var, Property::Value), Expr::constant(own as u128, 64));
            self.require(
                Operator::Equal,
                &numbers.iter().map(pair).collect::<Vec<_>>(),
                which.span,
            );
        }
        Ok(var)
    }

    /// Whether a word is the rules' own: a kind of immediate, or in the first edition of the
    /// language, a variable that the rule reads.
    fn is_taken(&self, word: &str, term: &Term, is_kind: bool) -> bool {
        if is_kind {
            return matches!(self.lower.names.kinds.get(word), Some(KindName::Kind(kind)) if kind.only_imm().is_some());
        }
        !self.lower.current_files.contains(&term.span.file)
            && self.parts.iter().map(|part| occurrences(word, part)).sum::<usize>() > 1
    }
}

/// Whether a word names orderings or a scope, as that operand of a fence.
fn is_named(word: &str, position: usize) -> bool {
    if position == 0 { access::names_orderings(word) } else { scope_number(word).is_some() }
}

fn variable_warning(word: &str, term: &Term) -> Diagnostic {
    Diagnostic::new(term.span, format!("`{word}` is a variable here, so it matches every fence"))
        .help("if that is meant, rename the variable")
        .help("if not, add `Edition(2)` to target.ron")
}

/// How often a word occurs in a term, outside messages and the names of symbols.
fn occurrences(word: &str, term: &Term) -> usize {
    match &term.kind {
        TermKind::Str(text) => text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|own| *own == word)
            .count(),
        TermKind::Call(head, _) if matches!(&**head, "Decline" | "External") => 0,
        TermKind::Call(_, parts) | TermKind::List(parts) => {
            parts.iter().map(|part| occurrences(word, part)).sum()
        }
        TermKind::Map(entries) => entries.iter().map(|(_, value)| occurrences(word, value)).sum(),
        _ => term.is_word(word).into(),
    }
}

/// A pattern with the names that `is_current` picks in a fence spelt so that the first edition
/// cannot take them for variables.
pub fn fence_for_any_edition(pattern: &Term, is_current: impl Fn(&Term) -> bool) -> Term {
    let Some((_, operands)) = pattern.as_call().filter(|(head, _)| &***head == "G_FENCE") else {
        return pattern.clone();
    };
    let spelt = |(position, term): (usize, &Term)| match term
        .as_name()
        .filter(|word| is_named(word, position) && is_current(term))
        .map(|word| scope_number(word))
    {
        Some(Some(number)) => Term { span: term.span, kind: TermKind::Range(number, number) },
        Some(None) => Term::list(vec![term.clone()], term.span),
        None => term.clone(),
    };
    pattern.with_arguments(operands.iter().enumerate().map(spelt).collect())
}

/// The numbers of those of some orderings that a fence can have, ascending.
fn fence_orderings(term: &Term) -> Checked<Vec<i128>> {
    let named = access::orderings(term)?;
    let fences = Ordering::ALL.into_iter().filter(|&own| own as u8 >= Ordering::Acquire as u8);
    let numbers: Vec<_> = fences.filter(|own| named.contains(own)).map(number).collect();
    if numbers.is_empty() {
        return fault(term.span, "a fence is `acquire`, `release`, `acq_rel` or `seq_cst`");
    }
    Ok(numbers)
}
