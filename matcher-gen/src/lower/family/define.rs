//! Definitions: terms and declarations that take arguments.

use super::scope::{Binding, Caller, Scope};
use super::{Families, MAX_CALL_DEPTH};
use crate::lower::terms::{Checked, count, fault};
use crate::source::{Diagnostic, Name, Span, Term, TermKind};

/// The names that a definition or a file takes, each perhaps with a default.
#[derive(Default)]
pub struct Parameters(pub Vec<(Term, Option<Term>)>);

impl Parameters {
    /// Reads `A, B, {C: default}`.
    pub fn read(terms: &[Term]) -> Checked<Parameters> {
        let mut all = Parameters::default();
        for term in terms {
            match &term.kind {
                TermKind::Map(defaults) => defaults
                    .iter()
                    .try_for_each(|(name, value)| all.add(name, Some(value.clone())))?,
                _ => all.add(term, None)?,
            }
        }
        Ok(all)
    }

    fn add(&mut self, term: &Term, default: Option<Term>) -> Checked<()> {
        let name = term.expect_name()?;
        if let Some(first) = self.position(name) {
            return Err(crate::lower::names::twice("name", name, term.span, self.0[first].0.span));
        }
        if self.0.len() == super::MAX_NAMES {
            return fault(term.span, format!("at most {} names can be listed", super::MAX_NAMES));
        }
        self.0.push((term.clone(), default));
        Ok(())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(own, _)| own.is_word(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter_map(|(name, _)| name.as_name())
    }

    /// The position of the parameter that a named argument is for.
    pub fn expect(&self, key: &Term, owner: &str) -> Checked<usize> {
        let name = key.expect_name()?;
        self.position(name).ok_or_else(|| {
            let names: Vec<_> = self.names().map(|name| &**name).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            Diagnostic::new(key.span, format!("{owner} takes no `{name}`"))
                .suggest(name, names)
                .help(format!("it takes: {known}"))
        })
    }
}

/// `Define(Name(A, B), body)`, or `Define(NAME, body)`.
pub struct Definition {
    pub name: Name,
    pub span: Span,
    /// `None` if it is used as a bare name.
    pub parameters: Option<Parameters>,
    pub body: Term,
    pub scope: Scope,
}

impl Families {
    pub(super) fn read_definition(&self, term: &Term, scope: &Scope) -> Checked<Definition> {
        let [head, body] = term.expect_args("Define(Name(PARAMETERS), body)")?;
        let (name, parameters) = match head.as_call() {
            Some((name, parameters)) => (name, Some(Parameters::read(parameters)?)),
            None => (head.expect_name()?, None),
        };
        if !name.starts_with(char::is_uppercase) {
            return fault(head.span, "the name of a definition starts with a capital letter");
        }
        if super::is_built_in(name) {
            return fault(head.span, format!("`{name}` is built in, and cannot be declared"));
        }
        let (body, scope) = (body.clone(), scope.clone());
        Ok(Definition { name: name.clone(), span: head.span, parameters, body, scope })
    }

    /// The body of the definition that `term` calls by the name `head`, and the scope in it.
    pub(super) fn enter(
        &self,
        head: &str,
        term: &Term,
        scope: &Scope,
    ) -> Checked<Option<(&Term, Scope)>> {
        let Some(definition) = self.definitions.get(head, scope, term.span)? else {
            return Ok(None);
        };
        let (Some(parameters), Some((_, arguments))) = (&definition.parameters, term.as_call())
        else {
            return Ok(None);
        };
        if scope.callers().count() == MAX_CALL_DEPTH {
            return fault(term.span, format!("calls nest more than {MAX_CALL_DEPTH} deep"));
        }
        self.spend(16 + parameters.0.len(), term.span)?;
        let given = match_arguments(head, parameters, arguments, term.span)?;
        let bind = |((name, default), given): (&(Term, Option<Term>), Option<&Term>)| {
            let name = name.expect_name()?.clone();
            match (given, default) {
                (Some(term), _) => Ok(Binding { name, term: term.clone(), scope: scope.clone() }),
                (_, Some(term)) => {
                    Ok(Binding { name, term: term.clone(), scope: definition.scope.clone() })
                }
                _ => Err(Diagnostic::new(term.span, format!("this call gives no `{name}`"))
                    .label(definition.span, "defined here")),
            }
        };
        let bindings = parameters.0.iter().zip(given).map(bind).collect::<Checked<_>>()?;
        let caller =
            Caller { name: definition.name.clone(), span: term.span, scope: scope.clone() };
        Ok(Some((&definition.body, definition.scope.with_call(bindings, caller))))
    }
}

/// The argument for each parameter. Those by name come last, in a map.
fn match_arguments<'t>(
    name: &str,
    parameters: &Parameters,
    arguments: &'t [Term],
    span: Span,
) -> Checked<Vec<Option<&'t Term>>> {
    // A map that names no parameter is an argument itself, such as a signature.
    let is_for_us = |(key, _): &(Term, Term)| {
        key.as_name().is_some_and(|key| {
            key.starts_with(char::is_uppercase) || parameters.position(key).is_some()
        })
    };
    let (in_order, named) = match arguments {
        [own @ .., Term { kind: TermKind::Map(entries), .. }] if entries.iter().any(is_for_us) => {
            (own, &**entries)
        }
        _ => (arguments, &[][..]),
    };
    if in_order.len() > parameters.0.len() {
        let most = count(parameters.0.len(), "argument");
        return fault(span, format!("`{name}` takes {most}, not {}", in_order.len()));
    }
    let mut given: Vec<_> = in_order.iter().map(Some).collect();
    given.resize(parameters.0.len(), None);
    for (key, value) in named {
        if let Some(first) = given[parameters.expect(key, &format!("`{name}`"))?].replace(value) {
            return Err(Diagnostic::new(key.span, "this argument is given twice")
                .label(first.span, "first given here"));
        }
    }
    Ok(given)
}
