//! `Lower(name, pattern, output, {options})`. See `docs/reference/lowering-rules.md`.

mod output;
mod pattern;
mod scope;

use super::declarations::{Declarations, Identity};
use super::names::{self, Callable};
use super::terms::{Checked, Options, fault};
use super::{Lowerer, rule};
use crate::expr::{Expr, Graph, Id};
use crate::model::{Condition, Lowering, LoweringRule};
use crate::source::{Name, Span, Term};
use matcher_runtime::ir::{Opcode, Shape};
use matcher_runtime::table::{self, Choice, Fact, LoweringRow, TypeTest};
use rustc_hash::FxHashMap;
use scope::Variables;

const OPTIONS: [&str; 9] =
    ["if", "needs", "without", "widen", "fit", "given", "always", "priority", "trusted"];

/// One member, as far as it has been read.
struct Member<'a> {
    lowerer: &'a Lowerer,
    /// The operands of the opcode that it lowers.
    shape: Shape<'a>,
    own: Lowering,
    variables: Variables,
    guards: Vec<Expr>,
    /// How many slots are taken.
    slots: usize,
    /// For each loop that is open, its place and the number of its variables.
    loops: Vec<(Span, usize)>,
}

impl Lowerer {
    pub(super) fn lowerings(&mut self, declarations: &Declarations) {
        let Declarations { families, items, .. } = declarations;
        let items: Vec<_> = items.iter().filter(|item| item.head() == "Lower").collect();
        let mut rules = FxHashMap::default();
        let mut enter = |lowerer: &mut Lowerer, Identity { name, span, origin }: Identity| {
            let all = &mut lowerer.model.lowering_rules;
            let (rule, first) = *rules.entry(name.clone()).or_insert_with(|| {
                all.push(LoweringRule { name: name.clone(), span });
                (all.len() as u32 - 1, origin)
            });
            if first != origin {
                let first = first.unwrap_or(all[rule as usize].span);
                return Err(names::twice("lowering rule", &name, origin.unwrap_or(span), first));
            }
            Ok(rule)
        };
        let mut members = Vec::new();
        for item in &items {
            let member = declarations.member(item, None);
            members.push(member.and_then(|(term, identity)| Ok((term, enter(self, identity)?))));
            if families.is_exhausted() {
                break;
            }
        }
        let read = |member: &Checked<(Term, u32)>| {
            let (term, rule) = member.as_ref().map_err(Clone::clone)?;
            Member::read(self, term, *rule)
        };
        let mut labels = Vec::new();
        let read = crate::parallel::map_beside(&members, members.len(), read, || {
            labels.extend(items.iter().map(|item| families.label(item, true, &self.model.sources)));
        });
        for ((item, result), label) in items.iter().zip(read).zip(labels) {
            let result = result.map(|own| self.model.lowerings.push(Lowering { label, ..own }));
            if !self.report(families, item, result) && self.has_given_up() {
                return;
            }
        }
        self.model.lowerings.sort_by_key(|own| (own.row.opcode, std::cmp::Reverse(own.priority)));
    }

    /// A generic opcode with its operands.
    fn generic_opcode(&self, name: &Name, span: Span) -> Checked<(Opcode, Shape<'_>)> {
        let callables = &self.names.callables;
        let found = match callables.get(name) {
            Some(&Callable::Opcode(opcode))
                if name.starts_with("G_") || self.model.generic(opcode).is_some() =>
            {
                self.model.shape(opcode, None).map(|shape| (opcode, shape))
            }
            Some(_) => None,
            None => {
                let known =
                    callables.names().filter(|own| own.starts_with("G_")).chain(output::WORDS);
                return Err(self.names.unknown("generic opcode", name, span, known));
            }
        };
        match found {
            Some(found) if found.1.variadic == matcher_runtime::ir::Variadic::No => Ok(found),
            _ => fault(
                span,
                format!("`{name}` is not a generic opcode with a fixed number of operands"),
            ),
        }
    }
}

impl<'a> Member<'a> {
    fn read(lowerer: &'a Lowerer, term: &Term, rule: u32) -> Checked<Lowering> {
        let ([_, pattern, output], options) =
            term.expect_form("Lower(name, pattern, output, {options})", &OPTIONS)?;
        let (root, tests) = pattern::root(pattern)?;
        let Some((name, _)) = root.as_call() else {
            return fault(root.span, "expected a generic instruction");
        };
        let (opcode, shape) = lowerer.generic_opcode(name, root.span)?;
        if !matcher_runtime::legalize::takes_rules(opcode) {
            return fault(root.span, format!("the legalizer deals with `{name}` itself"));
        }
        let row = LoweringRow {
            rule,
            opcode,
            always: options.flag("always", false)?,
            types: [TypeTest::Single; 3],
            orderings: u8::MAX,
            choice: Choice::Keep,
            given: None,
            form_guard: None,
            facts: 0,
            guard: None,
            steps: table::Span::default(),
            results: table::Span::default(),
        };
        let own = Lowering {
            row,
            steps: Vec::new(),
            slots: Vec::new(),
            exprs: Vec::new(),
            callees: Vec::new(),
            label: String::new(),
            priority: options.int("priority", i32::MIN..=i32::MAX)?.unwrap_or(0),
            trusted: options.get("trusted").map(rule::reason_for_trust).transpose()?,
        };
        let (variables, slots) = (Variables::default(), shape.inputs.len());
        let mut member =
            Member { lowerer, shape, own, variables, guards: Vec::new(), slots, loops: Vec::new() };
        member.pattern(root, &tests)?;
        member.options(options)?;
        member.output(output)?;
        member.finish(term.span)
    }

    fn options(&mut self, options: Options) -> Checked<()> {
        self.own.row.choice = match (options.get("widen"), options.get("fit")) {
            (Some(_), Some(second)) => {
                return fault(second.span, "a rule has `widen` or `fit`, not both");
            }
            (Some(term), None) => Choice::Widen(self.type_index(term)?),
            (None, Some(term)) => Choice::Fit(self.type_index(term)?),
            (None, None) => Choice::Keep,
        };
        self.variables.has_choice = self.own.row.choice != Choice::Keep;
        if let Some(term) = options.get("given") {
            let (opcode, _) = self.lowerer.generic_opcode(term.expect_name()?, term.span)?;
            if opcode.shared().is_none() {
                return fault(term.span, "expected one of the opcodes that all targets share");
            }
            self.own.row.given = Some(opcode);
        }
        for guard in options.list("if") {
            let guard = self.compile(guard, 1)?;
            self.guards.extend(guard.conjuncts());
        }
        let needs = self.lowerer.needs(options)?;
        if needs != Condition::ALWAYS {
            let mut graph = Graph::default();
            let root = condition(&mut graph, &needs);
            self.guards.push(graph.export(root));
        }
        Ok(())
    }

    /// Which of the opcode's types an operand has. The results are `result` and `flag`.
    fn type_index(&self, term: &Term) -> Checked<u8> {
        let name = term.expect_name()?;
        let result = ["result", "flag"].iter().position(|word| *word == &**name);
        let role = result.and_then(|at| self.shape.defs.get(at)).and_then(|role| role.type_index());
        let found = role.or_else(|| self.variables.get(name)?.ty);
        found.map_or_else(
            || fault(term.span, "expected `result`, `flag` or an input of the pattern"),
            Ok,
        )
    }

    fn compile(&mut self, term: &Term, width: u32) -> Checked<Expr> {
        self.lowerer.model.library.compile(term, &mut self.variables, Some(width))
    }

    fn add_expr(&mut self, expr: Expr) -> u32 {
        self.own.exprs.push(expr);
        self.own.exprs.len() as u32 - 1
    }

    fn finish(mut self, span: Span) -> Checked<Lowering> {
        if let Some(&(open, _)) = self.loops.last() {
            return fault(open, "this loop has no `Until`");
        } else if self.slots > 256 {
            return fault(span, "a lowering rule can have at most 256 values");
        }
        let is_of_form =
            |guard: &Expr| guard.inputs().iter().all(|&id| Fact::from_id(id as u16).is_of_form());
        let (of_form, mut others): (_, Vec<_>) =
            std::mem::take(&mut self.guards).into_iter().partition(is_of_form);
        self.own.row.form_guard = all(of_form).map(|guard| self.add_expr(guard));
        let bit = |guard: &Expr| {
            1u32.checked_shl(guard.as_input()?.checked_sub(Fact::FIRST_TEST.into())?)
        };
        for test in others.extract_if(.., |guard| bit(guard).is_some()) {
            self.own.row.facts |= bit(&test).unwrap_or(0);
            self.add_expr(test);
        }
        self.own.row.guard = all(others).map(|guard| self.add_expr(guard));
        Ok(self.own)
    }
}

/// The condition that all of some hold, unless there are none.
fn all(mut guards: Vec<Expr>) -> Option<Expr> {
    if guards.len() < 2 {
        return guards.pop();
    }
    let mut graph = Graph::default();
    let parts: Vec<_> = guards.iter().map(|guard| graph.import(guard, Graph::input)).collect();
    let root = parts.into_iter().reduce(|first, second| graph.and(first, second))?;
    Some(graph.export(root))
}

fn condition(graph: &mut Graph, own: &Condition) -> Id {
    let (parts, is_all) = match own {
        &Condition::Is(feature, on) => {
            let has = graph.input(Fact::Has(feature).id().into(), 1);
            return if on { has } else { graph.not(has) };
        }
        Condition::All(parts) => (parts, true),
        Condition::Any(parts) => (parts, false),
    };
    let start = graph.boolean(is_all);
    parts.iter().fold(start, |joined, part| {
        let part = condition(graph, part);
        if is_all { graph.and(joined, part) } else { graph.or(joined, part) }
    })
}
