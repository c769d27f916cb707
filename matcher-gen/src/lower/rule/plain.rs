//! Lowers the patterns of operands that are not registers: numbers, floats, predicates and the like.

use super::{Builder, Meaning, scope};
use crate::lower::names::KindName;
use crate::lower::terms::{Checked, fault};
use crate::model::{Form, Guard, GuardOrigin, Pattern, Sort, VarId};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::{Predicate, Role};
use matcher_runtime::table::Property;

pub(super) const ANY_NUMBER: (i64, i64) = (i64::MIN, i64::MAX);

impl Builder<'_> {
    /// The values that a number, range or constant's name stands for.
    pub(super) fn literal(&self, term: &Term) -> Checked<Option<(i64, i64)>> {
        match &term.kind {
            TermKind::Name(name) if name.starts_with(char::is_uppercase) => {
                match self.model.library.constant(name) {
                    Some(value) => Term { span: term.span, kind: TermKind::Int(value) }
                        .expect_range()
                        .map(Some),
                    None => Err(self.lower.names.unknown(
                        "constant or set of types",
                        name,
                        term.span,
                        self.lower.names.callables.names(),
                    )),
                }
            }
            TermKind::Name(_) | TermKind::Call(..) => Ok(None),
            TermKind::Int(_) | TermKind::Range(..) => term.expect_range().map(Some),
            _ => fault(term.span, "expected a pattern"),
        }
    }

    /// The variable of an operand that is no register: a new one, or a repeat of one of its sort.
    pub(super) fn plain_var(&mut self, name: &Term, sort: Sort) -> Checked<VarId> {
        if let Some(Meaning::Var(var)) = self.look_up(name.expect_name()?) {
            let alike = match (self.sort(var), &sort) {
                (Sort::Operand(first), Sort::Operand(second)) => first == second,
                (first, second) => {
                    std::mem::discriminant(first) == std::mem::discriminant(second)
                        && sort != Sort::Rest
                }
            };
            if alike {
                return Ok(var);
            }
        }
        let var = self.add_var(name.span, sort)?;
        self.bind(name, Meaning::Var(var)).map(|()| var)
    }

    pub(super) fn float_pattern(&mut self, term: &Term, of: Option<VarId>) -> Checked<VarId> {
        let name = match term.as_call() {
            Some((head, [name])) if &**head == "FImm" => name,
            _ => term,
        };
        if name.as_name().is_none() {
            return Err(Diagnostic::new(name.span, "expected `FImm(name)`")
                .help("test the float's bits in a guard"));
        }
        self.plain_var(name, Sort::Float(of))
    }

    /// A pattern for a number: an immediate operand, or the constant in the register `of`.
    pub(super) fn number_pattern(&mut self, term: &Term, of: Option<VarId>) -> Checked<VarId> {
        let sort = |range| Sort::Imm { range, kinds: Vec::new(), of };
        if let Some(range) = self.literal(term)? {
            return self.add_var(term.span, sort(range));
        }
        let (name, kind) = match (term.as_call(), of) {
            (None, _) => (term, None),
            (Some((head, [name])), Some(reg)) if &**head == "Wide" => {
                return self.plain_var(name, Sort::Wide(reg));
            }
            (Some((head, [name])), _) if &**head == "Imm" => (name, None),
            (Some((head, [name, kind])), _) if &**head == "Imm" => (name, Some(kind)),
            _ => {
                return fault(
                    term.span,
                    "expected an immediate: a name, a number, a range or `Imm(name, kind)`",
                );
            }
        };
        let var = self.plain_var(name, sort(ANY_NUMBER))?;
        let Some(kind) = kind else { return Ok(var) };
        if kind.as_name().is_none_or(|name| self.model.library.constant(name).is_some()) {
            self.limit(
                var,
                self.literal(kind)?.map_or_else(|| kind.expect_range(), Ok)?,
                kind.span,
            )?;
        } else if let KindName::Kind(found) =
            self.lower.names.find(&self.lower.names.kinds, kind)?
            && let Some(imm) = found.only_imm()
        {
            self.give_kind(var, imm, kind.span, true)?;
        } else {
            return fault(kind.span, "expected a kind of immediate");
        }
        Ok(var)
    }

    fn limit(&mut self, var: VarId, (low, high): (i64, i64), span: Span) -> Checked<()> {
        if let Sort::Imm { range, .. } = self.sort_mut(var) {
            *range = (range.0.max(low), range.1.min(high));
            if range.0 > range.1 {
                return fault(
                    span,
                    "no number is in this range and also in the others that it must be in",
                );
            }
        }
        Ok(())
    }

    /// Records that a number has a kind, and unless that is known already, tests it.
    pub(super) fn give_kind(
        &mut self,
        var: VarId,
        kind: usize,
        span: Span,
        test: bool,
    ) -> Checked<()> {
        let decl = &self.model.immediates[kind];
        self.limit(var, decl.range, span)?;
        if let Sort::Imm { kinds, .. } = self.sort_mut(var) {
            kinds.push(kind);
        }
        if test && !decl.dense {
            let value = scope::input(var, Property::Value);
            self.case.guards.push(Guard {
                expr: decl.test.substitute(0, &value),
                span,
                origin: GuardOrigin::Kind(value, kind),
            });
        }
        Ok(())
    }

    /// A pattern for an operand that is neither a register nor a number.
    pub(super) fn operand_pattern(&mut self, term: &Term, role: Role) -> Checked<Pattern> {
        let (mut name, mut form) =
            (term, if role == Role::Symbol { Form::Symbol(0) } else { Form::Any });
        match (role, &term.kind) {
            (Role::Symbol, TermKind::Call(head, _)) if &**head == "Sym" => {
                let [own, flag] = term.expect_args("Sym(name, flag)")?;
                (name, form) = (
                    own,
                    Form::Symbol(*self.lower.names.find(&self.lower.names.symbol_flags, flag)?),
                );
            }
            (Role::IntPredicate | Role::FloatPredicate, TermKind::Name(_) | TermKind::Bool(_)) => {
                if let Some(predicate) = named_predicate(term, role)? {
                    let var = self.add_var(term.span, Sort::Operand(role))?;
                    return Ok(Pattern { var, span: term.span, form: Form::Predicate(predicate) });
                }
            }
            (_, TermKind::Name(_)) => {}
            _ => {
                return fault(
                    term.span,
                    format!(
                        "this operand is {}, so only a name can stand here",
                        describe_role(role)
                    ),
                );
            }
        }
        Ok(Pattern { var: self.plain_var(name, Sort::Operand(role))?, span: term.span, form })
    }
}

/// The predicate that a word names. One of the other sort of comparison is a mistake, not a variable.
pub(super) fn named_predicate(term: &Term, role: Role) -> Checked<Option<Predicate>> {
    let name = match &term.kind {
        TermKind::Name(name) => name,
        TermKind::Bool(value) => ["false", "true"][usize::from(*value)],
        _ => return Ok(None),
    };
    let (int, float) = (Predicate::int(name), Predicate::float(name));
    match if role == Role::IntPredicate { (int, float) } else { (float, int) } {
        (None, Some(_)) => fault(term.span, format!("`{name}` is not {}", describe_role(role))),
        (own, _) => Ok(own),
    }
}

pub(super) fn describe_role(role: Role) -> &'static str {
    match role {
        Role::Value(_) | Role::Scalar(_) | Role::Pointer(_) => "a register",
        Role::Imm => "an immediate",
        Role::Float => "a float",
        Role::IntPredicate => "an integer predicate",
        Role::FloatPredicate => "a float predicate",
        Role::Block => "a block",
        Role::Frame => "a stack object",
        Role::Symbol => "a symbol",
        Role::Intrinsic => "an intrinsic",
        Role::Other => "of no kind that rules know",
    }
}
