//! A lowering rule's output, as steps.
//!
//! A value's type comes from its user if that has one for it, and else from its own inputs.

use super::Member;
use super::pattern::{named_type, predicate};
use super::scope::Variable;
use crate::expr::{Expr, WORD_BITS};
use crate::lower::terms::{Checked, Options, count, fault};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Effects, Flags, Opcode, Ordering, Role, Shape, Type};
use matcher_runtime::table::{
    self, AccessChange, Choice, LoweringStep, MAX_LOWERING_INPUTS, TypeOf,
};

/// The words of outputs.
pub const WORDS: [&str; 13] = [
    "Let", "Yield", "Result", "Wider", "Fitted", "Bits", "Like", "Halves", "Join", "Call", "Slot",
    "Loop", "Until",
];

/// The slots of what a term gives: the first, and how many.
type Given = (u8, usize);

impl Member<'_> {
    pub(super) fn output(&mut self, term: &Term) -> Checked<()> {
        let types = self.shape.defs.iter().filter_map(|role| role.type_index());
        let types: Vec<_> = types.map(TypeOf::Root).collect();
        let (last, steps) = match term.items().split_last() {
            Some((last, steps)) if !types.is_empty() => (Some(last), steps),
            _ => (None, term.items()),
        };
        steps.iter().try_for_each(|step| self.statement(step))?;
        let results = match last.map(|last| (last, last.as_call())) {
            None => Vec::new(),
            Some((_, Some((head, values)))) if &**head == "Yield" => {
                let typed = values
                    .iter()
                    .zip(types.iter().copied().map(Some).chain(std::iter::repeat(None)));
                typed.map(|(value, ty)| self.value(value, ty)).collect::<Checked<_>>()?
            }
            Some((last, _)) => {
                let (first, len) =
                    self.term(last, &types.iter().copied().map(Some).collect::<Vec<_>>())?;
                (0..len.min(types.len()) as u8).map(|index| first.wrapping_add(index)).collect()
            }
        };
        if results.len() != types.len() {
            return fault(
                last.unwrap_or(term).span,
                format!("expected {}", count(types.len(), "result")),
            );
        }
        self.own.row.results = self.run(&results, term.span)?;
        Ok(())
    }

    fn statement(&mut self, term: &Term) -> Checked<()> {
        match term.as_call().map(|(head, arguments)| (&**head, arguments)) {
            None if matches!(term.kind, TermKind::List(_)) => {
                term.items().iter().try_for_each(|step| self.statement(step))
            }
            Some(("Let", [names, value])) => {
                let (mut bare, mut types) = (Vec::new(), Vec::new());
                for name in names.items() {
                    let typed = self.typed(name)?;
                    bare.push(typed.map_or(name, |own| own.1).clone());
                    types.push(typed.map(|own| own.0));
                }
                let (first, len) = self.term(value, &types)?;
                self.bind_all(&Term::list(bare, names.span), first, len)
            }
            Some(("Loop", [names, values])) => {
                let first = self.values(values.items(), term.span)?;
                self.loops.push((term.span, first.1 as usize));
                let slot = self.push(LoweringStep::Loop { first }, first.1 as usize);
                self.bind_all(names, slot, first.1 as usize)
            }
            Some(("Until", [done, values])) => {
                let (done, next) = (
                    self.value(done, Some(TypeOf::Fixed(Type::S1)))?,
                    self.values(values.items(), term.span)?,
                );
                if self.loops.pop().is_none_or(|(_, len)| len != next.1 as usize) {
                    return fault(
                        term.span,
                        "expected a `Loop` before this, with as many variables",
                    );
                }
                self.push(LoweringStep::Until { done, next }, 0);
                Ok(())
            }
            _ if self.term(term, &[])?.1 == 0 => Ok(()),
            _ => fault(term.span, "nothing uses this value: name it with `Let`"),
        }
    }

    fn bind_all(&mut self, names: &Term, first: u8, len: usize) -> Checked<()> {
        if names.items().len() != len {
            return fault(names.span, format!("expected {}", count(len, "name")));
        }
        let mut named = (0..).zip(names.items());
        named.try_for_each(|(index, name)| {
            self.variables.bind(name, Variable::made(first.wrapping_add(index)))
        })
    }

    /// Adds a step with so many results, and gives the first one's slot.
    pub(super) fn push(&mut self, step: LoweringStep, results: usize) -> u8 {
        self.own.steps.push(step);
        self.slots += results;
        (self.slots - results) as u8
    }

    fn run(&mut self, slots: &[u8], span: Span) -> Checked<table::Span> {
        if slots.len() > MAX_LOWERING_INPUTS {
            return fault(span, format!("at most {MAX_LOWERING_INPUTS} values can stand here"));
        }
        self.own.slots.extend_from_slice(slots);
        Ok(table::Span((self.own.slots.len() - slots.len()) as u32, slots.len() as u32))
    }

    fn values(&mut self, terms: &[Term], span: Span) -> Checked<table::Span> {
        let slots = terms.iter().map(|term| self.value(term, None)).collect::<Checked<Vec<_>>>()?;
        self.run(&slots, span)
    }

    fn number(&mut self, term: &Term) -> Checked<u32> {
        let expr = match term.kind {
            TermKind::Int(value) => Expr::constant(value as u128, WORD_BITS),
            _ => self.compile(term, WORD_BITS)?,
        };
        Ok(self.add_expr(expr))
    }

    /// The first result of a term.
    fn value(&mut self, term: &Term, ty: Option<TypeOf>) -> Checked<u8> {
        match self.term(term, &[ty])? {
            (_, 0) => fault(term.span, "expected a value, and this has none"),
            (first, _) => Ok(first),
        }
    }

    fn is_instruction(&self, head: &str) -> bool {
        head.starts_with(char::is_uppercase) && !WORDS.contains(&head)
    }

    /// The type that a term such as `s32(inner)` gives, and the term within.
    fn typed<'t>(&mut self, term: &'t Term) -> Checked<Option<(TypeOf, &'t Term)>> {
        let Some((head, arguments)) = term.as_call() else { return Ok(None) };
        let result = self.shape.defs.first().and_then(|role| role.type_index());
        Ok(Some(match (&**head, arguments, self.own.row.choice) {
            ("Wider", [inner], Choice::Widen(_)) | ("Fitted", [inner], Choice::Fit(_)) => {
                (TypeOf::Chosen, inner)
            }
            ("Wider", ..) => {
                return fault(
                    term.span,
                    "expected `Wider(value)`, in a rule with the option `widen`",
                );
            }
            ("Fitted", ..) => {
                return fault(
                    term.span,
                    "expected `Fitted(value)`, in a rule with the option `fit`",
                );
            }
            ("Result", [inner], _) => return Ok(result.map(|index| (TypeOf::Root(index), inner))),
            ("Bits", [width, inner], _) => (TypeOf::Bits(self.number(width)?), inner),
            ("Like", [other, inner], _) => (TypeOf::Like(self.value(other, None)?), inner),
            (head, [inner], _) => return Ok(named_type(head).map(|ty| (TypeOf::Fixed(ty), inner))),
            _ => return Ok(None),
        }))
    }

    /// `wanted` has an entry for each result that is used, with its type if the user knows it.
    fn term(&mut self, term: &Term, wanted: &[Option<TypeOf>]) -> Checked<Given> {
        if let Some(variable) =
            term.as_name().and_then(|name| self.variables.get(name)).filter(|own| own.is_value)
        {
            return Ok((variable.slot, 1));
        }
        match self.typed(term)? {
            Some((ty, inner)) if inner.as_name().is_some() => self.literal(inner, ty),
            Some((ty, inner)) => {
                let others = wanted.iter().skip(1).copied();
                self.term(inner, &[Some(ty)].into_iter().chain(others).collect::<Vec<_>>())
            }
            None => self.untyped_term(term, wanted),
        }
    }

    fn literal(&mut self, term: &Term, ty: TypeOf) -> Checked<Given> {
        let value = self.number(term)?;
        Ok((self.push(LoweringStep::Literal { ty, value }, 1), 1))
    }

    fn untyped_term(&mut self, term: &Term, wanted: &[Option<TypeOf>]) -> Checked<Given> {
        let typed = || wanted.first().copied().flatten().ok_or_else(|| untyped(term.span));
        let call = term.as_call().map_or(("", &[][..]), |(head, arguments)| (head, arguments));
        let (step, results) = match call {
            ("Halves", [whole]) => (LoweringStep::Halves { of: self.value(whole, None)? }, 2),
            ("Join", [low, high]) => {
                let [low, high] = self.alike([low, high], None)?;
                (LoweringStep::Join { low, high }, 1)
            }
            ("Slot", [bytes]) => (LoweringStep::Room { bytes: self.number(bytes)? }, 1),
            ("Call", [name, arguments @ ..]) => {
                let piece = |piece: &Term| match &piece.kind {
                    TermKind::Str(text) | TermKind::Name(text) => Ok(text.to_string()),
                    TermKind::Int(number) => Ok(number.to_string()),
                    _ => fault(piece.span, "expected a function's name, or a list of its pieces"),
                };
                let callee = name.items().iter().map(piece).collect::<Checked<String>>()?;
                if callee.is_empty()
                    || !callee.chars().all(|own| own.is_ascii_alphanumeric() || "_.$".contains(own))
                {
                    return fault(
                        name.span,
                        "a function's name has only letters, digits, `_`, `.` and `$`",
                    );
                }
                let (ty, arguments) = (
                    (!wanted.is_empty()).then(typed).transpose()?,
                    self.values(arguments, term.span)?,
                );
                self.own.callees.push(callee);
                let name = table::Span(self.own.callees.len() as u32 - 1, 0);
                (LoweringStep::Call { name, ty, arguments }, ty.iter().len())
            }
            (head, _) if WORDS.contains(&head) => {
                return fault(
                    term.span,
                    format!("`{head}` cannot stand here, or with these arguments"),
                );
            }
            (head, _) if self.is_instruction(head) => return self.instruction(term, wanted),
            _ => {
                let value = self.number(term)?;
                (LoweringStep::Literal { ty: typed()?, value }, 1)
            }
        };
        Ok((self.push(step, results), results))
    }

    /// Two values of one type. The one that has a type by itself is built first.
    fn alike(&mut self, [first, second]: [&Term; 2], ty: Option<TypeOf>) -> Checked<[u8; 2]> {
        if ty.is_none() && !self.has_own_type(first) && self.has_own_type(second) {
            return self.alike([second, first], ty).map(|[second, first]| [first, second]);
        }
        let first = self.value(first, ty)?;
        Ok([first, self.value(second, Some(TypeOf::Like(first)))?])
    }

    fn has_own_type(&self, term: &Term) -> bool {
        let Some((head, arguments)) = term.as_call() else {
            return term
                .as_name()
                .and_then(|name| self.variables.get(name))
                .is_some_and(|own| own.is_value);
        };
        if !self.is_instruction(head) {
            return &**head != "Call" && (WORDS.contains(&&**head) || named_type(head).is_some());
        }
        let Ok((opcode, shape)) = self.lowerer.generic_opcode(head, term.span) else { return true };
        let result = shape.defs.first().and_then(|role| role.type_index());
        usual_type(opcode, 0, 0).is_some()
            || shape
                .inputs
                .iter()
                .zip(arguments)
                .any(|(role, input)| role.type_index() == result && self.has_own_type(input))
    }

    fn instruction(&mut self, term: &Term, wanted: &[Option<TypeOf>]) -> Checked<Given> {
        let Some((name, arguments)) = term.as_call() else { return Err(untyped(term.span)) };
        let lowerer = self.lowerer;
        let (opcode, shape) = lowerer.generic_opcode(name, term.span)?;
        let is_resize = matches!(opcode, G_ANYEXT | G_ZEXT | G_SEXT | G_TRUNC);
        let accesses = lowerer.model.effects(opcode).intersects(Effects::LOAD | Effects::STORE)
            || (G_MEMCPY..=G_BZERO).contains(&opcode);
        let keys: &[&str] = if accesses {
            &["at", "size", "align", "order"]
        } else if is_resize {
            &["flags"]
        } else {
            &[]
        };
        let (inputs, options) = Options::split(arguments, keys)?;
        if inputs.len() != shape.inputs.len() || shape.defs.len() > 2 {
            return fault(
                term.span,
                format!(
                    "`{name}` takes {}, and can give at most 2 results",
                    count(shape.inputs.len(), "input")
                ),
            );
        }
        let mut types = [None; 8];
        for (role, ty) in shape.defs.iter().zip(wanted) {
            let own = &mut types[usize::from(role.type_index().unwrap_or(0))];
            *own = own.or(*ty);
        }
        let slots = self.inputs(opcode, &shape, inputs, &mut types)?;
        let mut results = [None; 2];
        for (index, role) in shape.defs.iter().enumerate() {
            let ty = role.type_index().and_then(|ty| types[usize::from(ty)]);
            let ty = ty.or_else(|| usual_type(opcode, index, slots.last().copied().unwrap_or(0)));
            results[index] = Some(ty.ok_or_else(|| untyped(term.span))?);
        }
        let step = match results {
            [Some(ty), _] if is_resize => {
                let flag = |term: &Term| {
                    term.expect_choice("flag", &[("nuw", Flags::NUW), ("nsw", Flags::NSW)])
                };
                let flags = options.list("flags").iter().map(flag).collect::<Checked<Flags>>()?;
                LoweringStep::Resize { ty, of: slots[0], opcode, flags }
            }
            types => {
                let access = accesses.then(|| self.access(options)).transpose()?;
                LoweringStep::Build { opcode, types, inputs: self.run(&slots, term.span)?, access }
            }
        };
        Ok((self.push(step, shape.defs.len()), shape.defs.len()))
    }

    /// Builds an instruction's inputs, and fills in the types that they give.
    fn inputs(
        &mut self,
        opcode: Opcode,
        shape: &Shape,
        inputs: &[Term],
        types: &mut [Option<TypeOf>; 8],
    ) -> Checked<Vec<u8>> {
        let mut order: Vec<_> = (0..inputs.len()).collect();
        order.sort_by_cached_key(|&at| !self.has_own_type(&inputs[at]));
        let mut slots = vec![0; inputs.len()];
        for at in order {
            let (term, role) = (&inputs[at], shape.inputs[at]);
            slots[at] = match role.type_index().map(usize::from) {
                Some(index) => {
                    let is_amount = index == 1
                        && (G_SHL..=G_UBFX).contains(&opcode)
                        && !self.has_own_type(term);
                    let slot = self.value(
                        term,
                        types[index].or(is_amount.then_some(TypeOf::Fixed(Type::S32))),
                    )?;
                    types[index].get_or_insert(TypeOf::Like(slot));
                    slot
                }
                None => self.other_operand(term, role)?,
            };
        }
        Ok(slots)
    }

    fn other_operand(&mut self, term: &Term, role: Role) -> Checked<u8> {
        let name = term.as_name().map_or("", |name| name);
        if let Some(variable) = self.variables.get(name).filter(|own| !own.is_value) {
            return Ok(variable.slot);
        }
        let value = match predicate(name, role) {
            Some(own) => self.add_expr(Expr::constant(own.0.into(), WORD_BITS)),
            None => self.number(term)?,
        };
        match role {
            Role::Imm => Ok(self.push(LoweringStep::Number { value }, 1)),
            Role::IntPredicate | Role::FloatPredicate => {
                Ok(self.push(LoweringStep::Comparison { value }, 1))
            }
            _ => fault(term.span, "expected the variable of an operand of the pattern"),
        }
    }

    fn access(&mut self, options: Options) -> Checked<AccessChange> {
        let mut number = |key| options.get(key).map(|term| self.number(term)).transpose();
        let ordering = |term: &Term| {
            term.expect_choice("ordering", &Ordering::ALL.map(|own| (own.name(), own)))
        };
        Ok(AccessChange {
            at: number("at")?,
            size: number("size")?,
            align: number("align")?,
            order: options.get("order").map(ordering).transpose()?,
        })
    }
}

/// The type of a result that nothing else gives one. `last` is the slot of the last input.
fn usual_type(opcode: Opcode, result: usize, last: u8) -> Option<TypeOf> {
    match (opcode, result) {
        (G_ICMP | G_FCMP | G_IS_FPCLASS, _) | (_, 1) => Some(TypeOf::Fixed(Type::S1)),
        (G_BITCAST | G_PTRTOINT, _) => Some(TypeOf::IntegerLike(last)),
        _ if (G_CTTZ..=G_CTPOP).contains(&opcode) => Some(TypeOf::Like(last)),
        _ => None,
    }
}

fn untyped(span: Span) -> Diagnostic {
    Diagnostic::new(span, "nothing gives this value a type")
        .help("write `s32(..)`, `Bits(\"width\", ..)` or `Like(other, ..)` round it")
}
