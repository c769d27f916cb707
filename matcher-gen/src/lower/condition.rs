//! Reads the conditions on features that `needs` and `without` take.

use super::Lowerer;
use super::terms::{Checked, Options, fault};
use crate::model::{Condition, Setting, Unmet};
use crate::source::{Span, Term, TermKind};
use matcher_runtime::Features;

/// The most times that one condition may name a feature.
const MAX_NAMED: usize = 256;

impl Lowerer {
    /// What the options `needs` and `without` ask together.
    pub(super) fn needs(&self, options: Options) -> Checked<Condition> {
        let mut room = MAX_NAMED;
        let needs = Condition::all(self.conditions(options.list("needs"), &mut room)?);
        let without = Condition::any(self.conditions(options.list("without"), &mut room)?);
        Ok(Condition::all([needs, without.negated()]))
    }

    /// A condition, or a list of which all must hold.
    pub(super) fn one_condition(&self, term: &Term) -> Checked<Condition> {
        self.condition(term, &mut { MAX_NAMED })
    }

    /// Refuses a condition that no features meet. `whose` says what asks for it.
    pub(super) fn check_possible(&self, needs: &Condition, whose: &str, span: Span) -> Checked<()> {
        let search = || self.model.satisfy(needs, &Setting::default(), &Features::NONE);
        if needs.holds(&!Features::NONE) || search().err() != Some(Unmet::Never) {
            return Ok(());
        }
        fault(span, format!("{whose} needs a feature that is ruled out here"))
    }

    fn conditions(&self, terms: &[Term], room: &mut usize) -> Checked<Vec<Condition>> {
        terms.iter().map(|term| self.condition(term, room)).collect()
    }

    fn condition(&self, term: &Term, room: &mut usize) -> Checked<Condition> {
        match &term.kind {
            TermKind::Name(_) if *room == 0 => {
                fault(term.span, format!("a condition can name features at most {MAX_NAMED} times"))
            }
            TermKind::Name(_) => {
                *room -= 1;
                Ok(Condition::Is(*self.names.find(&self.names.features, term)?, true))
            }
            TermKind::List(parts) => Ok(Condition::all(self.conditions(parts, room)?)),
            _ => match term.as_call().map(|(head, parts)| (&**head, parts)) {
                Some(("All", parts @ [_, ..])) => Ok(Condition::all(self.conditions(parts, room)?)),
                Some(("Any", parts @ [_, ..])) => Ok(Condition::any(self.conditions(parts, room)?)),
                Some(("Not", [part])) => Ok(self.condition(part, room)?.negated()),
                _ => fault(term.span, "expected a feature, `All(a, b)`, `Any(a, b)` or `Not(a)`"),
            },
        }
    }
}
