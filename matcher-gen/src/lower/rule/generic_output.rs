//! Lowers the outputs of combine rules: generic instructions, with their types inferred.

use super::plain::{describe_role, named_predicate};
use super::typing::{GroupId, types_in};
use super::want::Want;
use super::{Builder, Meaning};
use crate::expr::{Expr, Operator};
use crate::lower::terms::{Checked, count, fault};
use crate::model::{Operand, Sort, Step, Value, VarId};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::{Class, Format, Predicate, Relation, Role, Variadic, opcode};

fn operand(value: Value, span: Span) -> Operand {
    Operand { value, class: Class::ANY, span }
}

impl Builder<'_> {
    pub(super) fn generic_result(&mut self, term: &Term, root: VarId) -> Checked<Operand> {
        let group = self.group_of(root).unwrap_or_else(|| self.new_group());
        let result = self.generic_register(term, group)?;
        if result == root {
            return fault(term.span, "a register cannot replace itself");
        }
        Ok(operand(Value::Var(result), term.span))
    }

    /// The value of a `Let`: a number stays one, so that each use can give it its own type.
    pub(super) fn free_generic_value(&mut self, term: &Term) -> Checked<Operand> {
        if self.is_number(term) {
            return self.value(term, &Want::ANY);
        }
        let group = self.new_group();
        Ok(operand(Value::Var(self.generic_register(term, group)?), term.span))
    }

    fn group_of(&self, var: VarId) -> Option<GroupId> {
        let temp =
            || self.typing.temps.iter().find(|(temp, _)| *temp == var).map(|&(_, group)| group);
        self.typing.register(var).map(|register| register.group).or_else(temp)
    }

    fn is_number(&self, term: &Term) -> bool {
        match &term.kind {
            TermKind::Call(head, _) => {
                head.starts_with(char::is_lowercase)
                    && self.lower.names.types(head).is_none()
                    && self.instruction_in(term).is_none()
            }
            TermKind::Name(name) => match self.bindings.get(name).map(|binding| &binding.meaning) {
                Some(&Meaning::Var(var)) => self.number(var).is_some(),
                Some(Meaning::Value(operand)) => matches!(operand.value, Value::Imm(_)),
                None => name.starts_with(char::is_uppercase),
            },
            _ => true,
        }
    }

    fn generic_temp(&mut self, span: Span, group: GroupId) -> Checked<VarId> {
        let var = self.add_var(span, Sort::GenericTemp { like: VarId(0), ty: None })?;
        self.typing.temps.push((var, group));
        Ok(var)
    }

    /// Gives two groups one type. If the pattern does not already, the rule applies only where they agree.
    fn unify_in_output(&mut self, first: GroupId, second: GroupId, span: Span) -> Checked<()> {
        let members = (self.typing.member(first), self.typing.member(second));
        let distinct = self.typing.find(first) != self.typing.find(second);
        self.unify(first, second, span)?;
        self.rely_on(first);
        if let (true, (Some(one), Some(other))) = (distinct, members)
            && types_in(self.model, self.typing.mask(first)).len() > 1
        {
            // Equal widths are equal types only among scalars.
            self.narrow(
                first,
                self.model.kinds_where(|kind| !kind.ty.is_pointer() && !kind.ty.is_vector()),
                span,
            )?;
            self.require(Operator::Equal, &[(self.width(one), self.width(other))], span);
        }
        Ok(())
    }

    fn generic_register(&mut self, term: &Term, group: GroupId) -> Checked<VarId> {
        if self.is_number(term) {
            let value = match term.as_name().and_then(|name| self.look_up(name)) {
                Some(Meaning::Var(var)) => self.number(var),
                _ => None,
            };
            let value = value.map_or_else(|| self.immediate(term), Ok)?;
            let result = self.generic_temp(term.span, group)?;
            self.case.steps.push(Step::Constant { result, value });
            return Ok(result);
        }
        let Some((head, args)) = term.as_call() else {
            let (Meaning::Var(var) | Meaning::Value(Operand { value: Value::Var(var), .. })) =
                self.meaning(term)?
            else {
                return fault(term.span, "a register is needed here");
            };
            let own = self
                .group_of(var)
                .map_or_else(|| fault(term.span, "a register is needed here"), Ok)?;
            return self.unify_in_output(own, group, term.span).map(|()| var);
        };
        match (self.lower.names.types(head), &**head, args) {
            (Some(types), _, [inner]) => {
                self.name_types(group, &types, self.lower.head_span(term))?;
                self.generic_register(inner, group)
            }
            (None, "Like", [model, inner]) => {
                let var = match self.matched(model).map(|var| (var, self.sort(var)))? {
                    (
                        _,
                        &(Sort::Imm { of: Some(reg), .. }
                        | Sort::Wide(reg)
                        | Sort::Float(Some(reg))),
                    )
                    | (reg, _) => reg,
                };
                let own =
                    self.group_of(var).map_or_else(|| fault(model.span, "this has no type"), Ok)?;
                self.unify_in_output(own, group, model.span)?;
                self.generic_register(inner, group)
            }
            _ => match self.generic_instruction(term, &[group])?[..] {
                [result] => Ok(result),
                ref results => fault(
                    term.span,
                    format!(
                        "`{head}` has {}, and one value is needed here",
                        count(results.len(), "result")
                    ),
                ),
            },
        }
    }

    /// Builds a generic instruction whose first results are in the groups `wanted`.
    pub(super) fn generic_instruction(
        &mut self,
        term: &Term,
        wanted: &[GroupId],
    ) -> Checked<Vec<VarId>> {
        let (span, names) = (self.lower.head_span(term), &self.lower.names);
        let Some((opcode, intrinsic)) = self.instruction_in(term) else {
            return Err(names.unknown(
                "generic opcode",
                term.as_call().map_or("", |(head, _)| head),
                span,
                names.callables.names(),
            ));
        };
        let buildable =
            (self.model.is_generic(opcode) || opcode == opcode::COPY) && opcode != opcode::G_PHI;
        let Some(shape) = self
            .model
            .shape(opcode, intrinsic)
            .filter(|shape| buildable && shape.variadic != Variadic::Free)
        else {
            return fault(
                span,
                "a combine rule can only build generic instructions other than phis",
            );
        };
        if opcode == opcode::G_CONSTANT {
            return fault(span, "write the number alone, and it becomes a constant");
        }
        let (mut step, args, _) = self.new_step(opcode, term)?;
        step.inputs.extend(intrinsic.map(|id| operand(Value::Intrinsic(id), span)));
        let results =
            if shape.variadic == Variadic::Defs { wanted.len().max(2) } else { shape.defs.len() };
        if !shape.admits(results, step.inputs.len() + args.len()) {
            return fault(
                term.span,
                format!(
                    "this opcode takes {}, not {}",
                    count(shape.inputs.len() - step.inputs.len(), "input"),
                    args.len()
                ),
            );
        }
        let mut groups = [None; 8];
        for position in 0..results {
            let group = self.group_of_role(&mut groups, shape.def(position), span)?;
            wanted
                .get(position)
                .map(|&wanted| self.unify_in_output(wanted, group, span))
                .transpose()?;
            step.results.push(self.generic_temp(term.span, group)?);
        }
        for arg in args {
            let role = shape.input(step.inputs.len());
            let value = match role.type_index() {
                Some(_) => {
                    let group = self.group_of_role(&mut groups, role, arg.span)?;
                    Value::Var(self.generic_register(arg, group)?)
                }
                None => self.generic_operand(arg, role, groups[0])?,
            };
            step.inputs.push(operand(value, arg.span));
        }
        if let [Some(first), Some(second), ..] = groups {
            self.type_amounts(opcode, (first, second), shape.relation, span)?;
        }
        let results = step.results.clone();
        self.case.steps.push(Step::Inst(step));
        Ok(results)
    }

    /// Relates an instruction's two types, and gives an amount or offset the type that goes with the first.
    fn type_amounts(
        &mut self,
        opcode: matcher_runtime::ir::Opcode,
        (first, second): (GroupId, GroupId),
        relation: Relation,
        span: Span,
    ) -> Checked<()> {
        use opcode::*;
        if relation != Relation::Unrelated {
            self.typing.relations.push((relation, first, second, span));
            self.typing.built_relations.push((relation, first, second, span));
        }
        if self.typing.member(second).is_some() || self.typing.is_named(second) {
            return Ok(());
        }
        match opcode {
            G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR | G_FSHL | G_FSHR | G_SBFX | G_UBFX
            | G_USHLSAT | G_SSHLSAT => self.unify(first, second, span),
            G_PTR_ADD | G_PTRMASK => {
                let offset = self.group_width(first).and_then(matcher_runtime::ir::Type::scalar);
                offset.map_or(Ok(()), |offset| self.name_types(second, &[offset], span))
            }
            _ => Ok(()),
        }
    }

    fn generic_operand(
        &mut self,
        term: &Term,
        role: Role,
        result: Option<GroupId>,
    ) -> Checked<Value> {
        let bound =
            term.as_name().and_then(|name| self.bindings.get(name)).map(|binding| &binding.meaning);
        if let Some(&Meaning::Var(var)) = bound
            && (*self.sort(var) == Sort::Operand(role)
                || role == Role::Float && matches!(self.sort(var), Sort::Float(_)))
        {
            if let (&Sort::Float(Some(reg)), Some(result)) = (self.sort(var), result) {
                self.group_of(reg)
                    .map(|own| self.unify_in_output(own, result, term.span))
                    .transpose()?;
            }
            return self.matched(term).map(Value::Var);
        }
        match role {
            Role::Imm => self.immediate(term).map(Value::Imm),
            Role::Float => {
                match result.and_then(|group| self.group_width(group)).and_then(Format::float) {
                    Some(format) if format.bits() <= 64 => {
                        Ok(Value::Typed(self.immediate(term)?, format))
                    }
                    _ => fault(
                        term.span,
                        "a float that is given by its bits needs one type, of at most 64 bits",
                    ),
                }
            }
            Role::IntPredicate | Role::FloatPredicate => {
                let number = |value: u8| Expr::constant(value.into(), 64);
                let expr = named_predicate(term, role)?
                    .map_or_else(|| self.immediate(term), |predicate| Ok(number(predicate.0)))?;
                let range = if role == Role::IntPredicate {
                    Predicate::EQ.0..=Predicate::SLE.0
                } else {
                    0..=15
                };
                self.require(Operator::Ult, &[(expr.clone(), number(range.end() + 1))], term.span);
                range.start().checked_sub(1).into_iter().for_each(|below| {
                    self.require(Operator::Ult, &[(number(below), expr.clone())], term.span)
                });
                Ok(Value::Predicate(expr))
            }
            _ => self.meaning(term).and_then(|_| {
                fault(term.span, format!("this operand must be {}", describe_role(role)))
            }),
        }
    }

    /// Says of each new register where its type comes from, and guards the sizes of new conversions.
    pub(super) fn settle_generic_temps(&mut self) -> Checked<()> {
        for (var, group) in self.typing.temps.clone() {
            self.rely_on(group);
            let types = types_in(self.model, self.typing.mask(group));
            *self.sort_mut(var) =
                match (self.typing.member(group), self.typing.registers.first(), &types[..]) {
                    (Some(like), ..) => Sort::GenericTemp { like, ty: None },
                    (None, Some(any), &[ty]) => Sort::GenericTemp { like: any.var, ty: Some(ty) },
                    _ => {
                        let error = Diagnostic::new(
                            self.case.var(var).span,
                            "nothing says which type this has",
                        );
                        return Err(error.help("write `s32(..)` or `Like(x, ..)` round it"));
                    }
                };
        }
        for (relation, first, second, span) in self.typing.built_relations.clone() {
            let width = |group| match self.typing.member(group) {
                Some(member) => self.width(member),
                None => Expr::constant(self.group_width(group).unwrap_or(0).into(), 64),
            };
            let (first_width, second_width) = (width(first), width(second));
            let has_vectors = [first, second].iter().any(|&group| {
                self.model.kinds_in(self.typing.mask(group)).any(|(_, kind)| kind.ty.is_vector())
            });
            match relation {
                _ if has_vectors => {}
                Relation::Wider => {
                    self.require(Operator::Ult, &[(second_width, first_width)], span)
                }
                Relation::Narrower => {
                    self.require(Operator::Ult, &[(first_width, second_width)], span)
                }
                _ => self.require(Operator::Equal, &[(first_width, second_width)], span),
            }
        }
        Ok(())
    }
}
