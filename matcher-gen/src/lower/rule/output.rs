//! Lowers an output's steps and results.

use super::want::Want;
use super::{Builder, Meaning};
use crate::lower::names::Callable;
use crate::lower::terms::{Checked, count, fault};
use crate::model::{Operand, Owner, Param, Sort, Step, Value, VarId};
use crate::source::{Name, Span, Term, TermKind};
use matcher_runtime::ir::{Class, Opcode};
use std::borrow::Cow;

pub(super) fn name_term(name: Name, span: Span) -> Term {
    Term { span, kind: TermKind::Name(name) }
}

/// Where there are too few arguments, a name in a group's place stands for the group's fields.
pub(super) fn spread_groups<'t>(params: &[Param], args: &'t [Term]) -> Cow<'t, [Term]> {
    if args.len() >= params.len() || params.iter().all(|param| param.group.is_none()) {
        return Cow::Borrowed(args);
    }
    let mut spread = Vec::new();
    for (position, arg) in args.iter().enumerate() {
        let short_by = params.len().saturating_sub(spread.len() + args.len() - position);
        match (params.get(spread.len()).and_then(|param| param.group.as_ref()), arg.as_name()) {
            (Some(fields), Some(name)) if fields.len() <= short_by + 1 => {
                let field = |field| {
                    if &**name == "_" {
                        arg.clone()
                    } else {
                        name_term(format!("{name}_{field}").into(), arg.span)
                    }
                };
                spread.extend(fields.iter().map(field));
            }
            _ => spread.push(arg.clone()),
        }
    }
    Cow::Owned(spread)
}

impl Builder<'_> {
    pub(super) fn output(&mut self, term: &Term) -> Checked<()> {
        if term.as_call().is_some_and(|(head, _)| &**head == "Decline")
            && self.case.owner == Owner::Select
        {
            self.case.decline =
                Some(term.expect_args::<1>("Decline(\"reason\")")?[0].expect_string()?.clone());
            self.bindings.values_mut().for_each(|binding| binding.used = true);
            return Ok(());
        }
        // A list of steps may be passed to a definition, which adds steps of its own.
        let mut steps: Vec<_> = term.items().iter().flat_map(Term::items).collect();
        let last = steps.pop();
        steps.into_iter().try_for_each(|step| self.step(step))?;
        self.results(last, term.span)?;
        self.build_wanted_calls(0, &[]);
        for call in self.calls.iter().filter(|call| !call.built) {
            self.case
                .steps
                .insert(0, Step::Fragment { sub: call.sub, span: call.span, call: call.var });
        }
        self.inherit_float_flags();
        Ok(())
    }

    fn step(&mut self, term: &Term) -> Checked<()> {
        let mark = self.wanted_calls.len();
        match term.as_call().map(|(head, _)| &**head) {
            Some("Let") => {
                let [names, value] = term.expect_args("Let(name, value)")?;
                let values = match (self.instruction_in(value), &names.kind) {
                    (Some(_), TermKind::List(_)) => self.instruction(value, &[])?,
                    _ => vec![self.free_value(value)?],
                };
                if values.len() != names.items().len() {
                    return fault(
                        names.span,
                        format!(
                            "this names {}, and there are {}",
                            count(names.items().len(), "result"),
                            values.len()
                        ),
                    );
                }
                for (name, operand) in names.items().iter().zip(values) {
                    let meaning = match operand.value {
                        Value::Var(var) if self.case.var(var).name.is_none() => Meaning::Var(var),
                        _ => Meaning::Value(operand),
                    };
                    self.bind(name, meaning)?;
                    if let Some(binding) = self.bindings.get_mut(name.expect_name()?) {
                        binding.calls = self.wanted_calls[mark..].to_vec();
                    }
                }
            }
            Some("Set") if self.case.owner != Owner::Combine => {
                let [name, value] = term.expect_args("Set(register, value)")?;
                let reg = *self.lower.names.find(&self.lower.names.registers, name)?;
                let holder = self.holder_of(self.model.register(reg).class);
                let value = self.value(value, &Want::register(holder, "the value of a `Set`"))?;
                self.build_wanted_calls(mark, &[]);
                self.case.steps.push(Step::Set { reg, value });
            }
            _ if self.instruction_in(term).is_some() => drop(self.instruction(term, &[])?),
            _ => {
                self.free_value(term)?;
                return fault(
                    term.span,
                    "nothing uses this value: a step is an instruction, a `Let` or a `Set`",
                );
            }
        }
        Ok(())
    }

    fn free_value(&mut self, term: &Term) -> Checked<Operand> {
        if self.case.owner == Owner::Combine {
            self.free_generic_value(term)
        } else {
            self.value(term, &Want::ANY)
        }
    }

    /// The opcode that a term builds, and the intrinsic if it calls one.
    pub(super) fn instruction_in(&self, term: &Term) -> Option<(Opcode, Option<u16>)> {
        match *self.lower.names.callables.get(term.as_call()?.0)? {
            Callable::Opcode(opcode) => Some((opcode, None)),
            Callable::Intrinsic(id) => Some((self.model.intrinsics[id as usize].opcode, Some(id))),
            _ => None,
        }
    }

    /// Builds an instruction and gives its results. `roots` are the registers that they will replace.
    fn instruction(&mut self, term: &Term, roots: &[VarId]) -> Checked<Vec<Operand>> {
        let results = match self.case.owner {
            Owner::Combine => {
                let groups: Vec<_> = roots
                    .iter()
                    .filter_map(|&root| Some(self.typing.register(root)?.group))
                    .collect();
                self.generic_instruction(term, &groups)?
            }
            _ => self.target_instruction(term, &Want::ANY)?,
        };
        Ok(results
            .into_iter()
            .map(|var| Operand { value: Value::Var(var), class: Class::ANY, span: term.span })
            .collect())
    }

    fn results(&mut self, last: Option<&Term>, span: Span) -> Checked<()> {
        let yielded = last
            .and_then(Term::as_call)
            .filter(|(head, _)| &***head == "Yield")
            .map(|(_, args)| args);
        let Owner::Sub(sub) = self.case.owner else {
            return self.root_results(last, yielded, span);
        };
        let sub = &self.model.subs[sub];
        let span = last.map_or(span, |last| last.span);
        self.case.results = match (sub.result, last, yielded) {
            (Some(class), Some(last), None) => {
                vec![Some(self.value(last, &Want::register(class, "a macro's result"))?)]
            }
            (Some(_), ..) => return fault(span, "a macro's case ends in its result"),
            (None, _, None) => {
                return fault(
                    span,
                    "a fragment's case ends in `Yield(..)`, with the fragment's results",
                );
            }
            (None, _, Some(args)) => {
                let args = spread_groups(&sub.params, args);
                if args.len() != sub.params.len() {
                    return fault(
                        span,
                        format!(
                            "`{}` has {}, not {}",
                            sub.name,
                            count(sub.params.len(), "result"),
                            args.len()
                        ),
                    );
                }
                let result =
                    |(param, arg)| self.value(arg, &Want::param(param, &sub.name)).map(Some);
                sub.params.iter().zip(&*args).map(result).collect::<Checked<_>>()?
            }
        };
        Ok(())
    }

    fn root_results(
        &mut self,
        last: Option<&Term>,
        yielded: Option<&[Term]>,
        span: Span,
    ) -> Checked<()> {
        let roots = self.case.root().map(|root| root.results.clone()).unwrap_or_default();
        let is_unused =
            |builder: &Self, root| matches!(builder.sort(root), Sort::Reg { uses: Some(0), .. });
        let span = last.map_or(span, |last| last.span);
        let mismatch = |given| {
            fault(
                span,
                format!(
                    "the root has {}, and this output gives {given}",
                    count(roots.len(), "result")
                ),
            )
        };
        if let Some(args) = yielded {
            if args.len() != roots.len() {
                return mismatch(args.len());
            }
            for (&root, arg) in roots.iter().zip(args) {
                let result = if arg.is_word("_") && is_unused(self, root) {
                    None
                } else {
                    Some(self.root_value(arg, root)?)
                };
                self.case.results.push(result);
            }
            return Ok(());
        }
        let gives_nothing = |term| {
            self.instruction_in(term).is_none_or(|(opcode, _)| {
                self.model.inst(opcode).is_some_and(|inst| inst.results.is_empty())
            })
        };
        if roots.iter().all(|&root| is_unused(self, root))
            && (roots.is_empty() || last.is_none_or(gives_nothing))
        {
            self.case.results = vec![None; roots.len()];
            return last.map_or(Ok(()), |last| self.step(last));
        }
        match (last, &roots[..]) {
            (Some(last), &[root]) => self.case.results = vec![Some(self.root_value(last, root)?)],
            (Some(last), _) if self.instruction_in(last).is_some() => {
                let results = self.instruction(last, &roots)?;
                if results.len() != roots.len() {
                    return mismatch(results.len());
                }
                for (&root, result) in roots.iter().zip(results) {
                    let result = if self.case.owner == Owner::Combine {
                        result
                    } else {
                        self.give_to_root(result, root)?
                    };
                    self.case.results.push(Some(result));
                }
            }
            _ => return mismatch(usize::from(last.is_some())),
        }
        Ok(())
    }

    fn root_value(&mut self, term: &Term, root: VarId) -> Checked<Operand> {
        if self.case.owner == Owner::Combine {
            return self.generic_result(term, root);
        }
        let want = Want { hint: self.only_class(root), ..Want::register(Class::ANY, "the result") };
        let result = self.value(term, &want)?;
        self.give_to_root(result, root)
    }

    /// The class of a register of the pattern, if all that it may be have the same.
    pub(super) fn only_class(&self, var: VarId) -> Option<Class> {
        let mut classes = self.model.kinds_in(self.kinds_so_far(var)).map(|(_, kind)| kind.class);
        classes.next().filter(|&first| classes.all(|class| class == first))
    }

    fn give_to_root(&mut self, mut result: Operand, root: VarId) -> Checked<Operand> {
        let span = result.span;
        if !matches!(result.value, Value::Var(_))
            || result.class != Class::ANY && self.class_of(&result.value).is_none()
        {
            result = self.copy_of(result, None)?;
        }
        match (self.class_of(&result.value), &result.value) {
            (Some(class), _) => self.demand(root, class, span)?,
            (None, &Value::Var(source)) if source != root => {
                self.typing.replacements.push((root, source, span))
            }
            _ => return fault(span, "a register cannot replace itself"),
        }
        Ok(result)
    }

    /// Builds the fragments whose results were read since `mark`, and those that set what is read next.
    pub(super) fn build_wanted_calls(
        &mut self,
        mark: usize,
        reads: &[matcher_runtime::ir::PhysReg],
    ) {
        let model = self.model;
        let mut wanted = self.wanted_calls.split_off(mark);
        wanted.extend((0..self.calls.len()).filter(|&call| {
            model.subs[self.calls[call].sub].sets.iter().any(|reg| reads.contains(reg))
        }));
        // Those that leave registers for their user go last, where nothing can overwrite them.
        wanted.sort_by_key(|&call| !model.subs[self.calls[call].sub].sets.is_empty());
        for call in wanted {
            let call = &mut self.calls[call];
            if !std::mem::replace(&mut call.built, true) {
                self.case.steps.push(Step::Fragment {
                    sub: call.sub,
                    span: call.span,
                    call: call.var,
                });
            }
        }
    }
}
