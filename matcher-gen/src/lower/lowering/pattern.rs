//! A lowering rule's pattern: one instruction, and tests of its operands.

use super::Member;
use super::scope::{Variable, fact};
use crate::expr::{Graph, Operator, WORD_BITS};
use crate::lower::rule;
use crate::lower::terms::{Checked, Options, count, fault};
use crate::source::{Span, Term, TermKind};
use matcher_runtime::ir::{Effects, Ordering, Predicate, Role, Type};
use matcher_runtime::table::{Fact, LoweringStep, TypeTest};

/// A type as lowering rules spell it: `s32`, `f64`, `p0`, `v4f32`.
pub fn named_type(name: &str) -> Option<Type> {
    let Some(vector) = name.strip_prefix('v') else {
        return Type::parse(name).filter(|_| !name.starts_with('i'));
    };
    let (lanes, element) = vector.split_at(vector.find(['s', 'f', 'p'])?);
    Type::vector(lanes.parse().ok()?, Type::parse(element)?)
}

fn type_test(name: &str) -> Option<TypeTest> {
    match name {
        "Int" => Some(TypeTest::Int),
        "Float" => Some(TypeTest::Float),
        "Pointer" => Some(TypeTest::Pointer),
        _ => named_type(name).map(TypeTest::Is),
    }
}

pub fn predicate(name: &str, role: Role) -> Option<Predicate> {
    match role {
        Role::IntPredicate => Predicate::int(name),
        Role::FloatPredicate => Predicate::float(name),
        _ => None,
    }
}

/// The instruction in a pattern, and the test of its result's type.
pub fn root(term: &Term) -> Checked<(&Term, Option<(TypeTest, Span)>)> {
    match term.as_call().and_then(|(head, arguments)| Some((type_test(head)?, arguments))) {
        Some((test, [inner])) => Ok((inner, Some((test, term.span)))),
        Some(_) => fault(term.span, "a type takes one pattern"),
        None => Ok((term, None)),
    }
}

impl Member<'_> {
    pub(super) fn pattern(
        &mut self,
        root: &Term,
        result: &Option<(TypeTest, Span)>,
    ) -> Checked<()> {
        let effects =
            self.lowerer.model.effects(self.own.row.opcode) & (Effects::LOAD | Effects::STORE);
        let keys: &[&str] = if effects.is_empty() { &[] } else { &["order"] };
        let (inputs, options) = Options::split(root.as_call().map_or(&[], |call| call.1), keys)?;
        if inputs.len() != self.shape.inputs.len() {
            return fault(
                root.span,
                format!("expected {}", count(self.shape.inputs.len(), "input")),
            );
        }
        let orderings = match options.get("order") {
            Some(term) => rule::orderings(term)?,
            None if effects == Effects::LOAD | Effects::STORE => Ordering::ALL.into(),
            None => vec![Ordering::NotAtomic],
        };
        self.own.row.orderings = orderings.into_iter().fold(0, |all, own| all | 1 << own as u8);
        if let &Some((test, span)) = result {
            self.demand(self.shape.defs.first().copied().unwrap_or(Role::Other), test, span)?;
        }
        (0..).zip(inputs).try_for_each(|(position, input)| self.operand(position, input))
    }

    fn demand(&mut self, role: Role, test: TypeTest, span: Span) -> Checked<()> {
        let Some(index) = role.type_index() else {
            return fault(span, "only a register has a type");
        };
        let own = &mut self.own.row.types[usize::from(index)];
        *own = match (*own, test) {
            (TypeTest::Single, _) => test,
            (earlier, _) if earlier == test => test,
            (TypeTest::Is(ty), other) | (other, TypeTest::Is(ty)) if other.admits(ty) => {
                TypeTest::Is(ty)
            }
            _ => return fault(span, "another operand of the same type rules this one out"),
        };
        Ok(())
    }

    fn operand(&mut self, position: u8, term: &Term) -> Checked<()> {
        let role = self.shape.inputs[usize::from(position)];
        let ty = role.type_index();
        let number = match role {
            Role::IntPredicate | Role::FloatPredicate => Some(Fact::Predicate),
            Role::Imm => Some(Fact::Number(position)),
            _ => None,
        };
        let variable = Variable { slot: position, ty, number, is_value: ty.is_some() };
        let (head, arguments) = match &term.kind {
            TermKind::Int(value) if ty.is_some() || number.is_some() => {
                self.guards.push(fact(Fact::IsNumber(position), 1));
                self.require(Fact::Number(position), *value);
                return Ok(());
            }
            TermKind::Name(name) => return self.name(term, name, role, variable),
            TermKind::Call(head, arguments) => (&**head, &**arguments),
            _ => return fault(term.span, "expected a variable, a type or a number"),
        };
        match (head, arguments) {
            ("Imm", [name]) if role == Role::Imm => self.variables.bind(name, variable),
            _ if ty.is_none() => fault(term.span, "expected a variable"),
            ("Imm" | "Unsigned", [name]) => {
                let (test, number) = match head {
                    "Imm" => (Fact::IsNumber(position), Fact::Number(position)),
                    _ => (Fact::IsUnsigned(position), Fact::Unsigned(position)),
                };
                self.guards.push(fact(test, 1));
                self.variables.bind(name, Variable { number: Some(number), ..variable })
            }
            ("Zeroed" | "Signed", [inner]) => {
                let test = if head == "Zeroed" { Fact::Zeroed } else { Fact::Signed };
                self.guards.push(fact(test(position), 1));
                self.demand(role, TypeTest::Int, term.span)?;
                self.operand(position, inner)
            }
            ("As", [name, inner]) => {
                self.variables.bind(name, variable)?;
                self.operand(position, inner)
            }
            ("Halves", [low, high]) => {
                self.demand(role, TypeTest::Int, term.span)?;
                self.require_halves(ty.unwrap_or(0));
                let first = self.push(LoweringStep::Halves { of: position }, 2);
                self.variables.bind(low, Variable::made(first))?;
                self.variables.bind(high, Variable::made(first.wrapping_add(1)))
            }
            (_, [inner]) if type_test(head).is_some() => {
                type_test(head).map_or(Ok(()), |test| self.demand(role, test, term.span))?;
                self.operand(position, inner)
            }
            _ => Err(crate::source::Diagnostic::new(term.span, format!("`{head}` cannot stand here"))
                .help("an operand is a variable, a number, a type, `Imm`, `Unsigned`, `Zeroed`, `Signed`, `Halves` or `As`")),
        }
    }

    fn name(&mut self, term: &Term, name: &str, role: Role, variable: Variable) -> Checked<()> {
        if let Some(own) = predicate(name, role) {
            self.require(Fact::Predicate, own.0.into());
        } else if let Some(test) = type_test(name) {
            self.demand(role, test, term.span)?;
        } else if let Some(first) =
            self.variables.get(name).filter(|own| own.ty.is_some() && variable.is_value)
        {
            self.guards.push(fact(Fact::Same(first.slot, variable.slot), 1));
        } else {
            self.variables.bind(term, variable)?;
        }
        Ok(())
    }

    fn require(&mut self, own: Fact, value: i128) {
        let mut graph = Graph::default();
        let (own, value) =
            (graph.input(own.id().into(), WORD_BITS), graph.number(value, WORD_BITS));
        let root = graph.equal(own, value);
        self.guards.push(graph.export(root));
    }

    /// Only a power of two that is wider than a word is kept as its halves.
    fn require_halves(&mut self, ty: u8) {
        let mut graph = Graph::default();
        let [width, word] =
            [Fact::Width(ty), Fact::WordBits].map(|own| graph.input(own.id().into(), WORD_BITS));
        let (bits, one) = (graph.unary(Operator::Popcount, width), graph.number(1, WORD_BITS));
        for root in [graph.equal(bits, one), graph.binary(Operator::Ult, word, width)] {
            self.guards.push(graph.export(root));
        }
    }
}
