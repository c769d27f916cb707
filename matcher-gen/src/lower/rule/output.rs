//! Lowers an output's steps and results.

use super::value::Want;
use super::{Builder, Meaning, inst::flag_list};
use crate::lower::names::Callable;
use crate::lower::terms::{Checked, Options, count, fault};
use crate::model::{
    Implicit, InstDecl, InstStep, Memory, Operand, Owner, Param, Sort, Step, Value, VarId,
};
use crate::source::{Diagnostic, Name, Span, Term, TermKind};
use matcher_runtime::ir::{Class, Effects, Flags, MemSource, Opcode};
use std::borrow::Cow;

const INST_OPTIONS: [&str; 5] = ["flags", "keep", "from", "with", "constant"];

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

impl<'l> Builder<'l> {
    pub(super) fn output(&mut self, term: &Term) -> Checked<()> {
        if term.as_call().is_some_and(|(head, _)| &**head == "Decline")
            && self.case.owner == Owner::Select
        {
            self.case.decline =
                Some(term.expect_args::<1>("Decline(\"reason\")")?[0].expect_string()?.clone());
            self.bindings.values_mut().for_each(|binding| binding.used = true);
            return Ok(());
        }
        let (last, steps) =
            term.items().split_last().map_or((None, &[][..]), |(last, steps)| (Some(last), steps));
        steps.iter().try_for_each(|step| self.step(step))?;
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

    /// A step with the options that any instruction takes, and no operands yet.
    pub(super) fn new_step<'t>(
        &mut self,
        opcode: Opcode,
        term: &'t Term,
    ) -> Checked<(InstStep, &'t [Term], Options<'t>)> {
        let keys = &INST_OPTIONS[..if self.model.inst(opcode).is_some() { 5 } else { 3 }];
        let (args, options) = Options::split(term.as_call().map_or(&[], |(_, args)| args), keys)?;
        let mut keep_from = options.get("from").map(|name| self.matched(name)).transpose()?;
        match (options.get("keep"), options.get("from")) {
            (None, Some(from)) => {
                return fault(from.span, "`from` needs `keep`, the flags to copy");
            }
            (Some(keep), None) if self.case.root().is_none() => {
                return fault(keep.span, "a case has no root, so `keep` needs `from`");
            }
            (_, Some(from)) if keep_from.is_some_and(|var| *self.sort(var) != Sort::Inst) => {
                return fault(
                    from.span,
                    "expected an instruction that the pattern names with `as`",
                );
            }
            _ => {
                keep_from =
                    keep_from.filter(|&var| self.case.root().is_none_or(|root| root.var != var))
            }
        }
        let (flags, keep) = (
            flag_list(options.list("flags"))?,
            flag_list(options.list("keep"))? | Flags::INHERITED,
        );
        let (results, inputs, implicit) = Default::default();
        Ok((
            InstStep {
                opcode,
                span: term.span,
                results,
                inputs,
                implicit,
                flags,
                keep,
                keep_from,
                memory: Memory::Nothing,
            },
            args,
            options,
        ))
    }

    /// Builds a target instruction or a shared pseudo, and gives its results.
    pub(super) fn target_instruction(&mut self, term: &Term, want: &Want) -> Checked<Vec<VarId>> {
        let span = self.lower.head_span(term);
        let Some((opcode, _)) =
            self.instruction_in(term).filter(|&(opcode, _)| !self.model.is_generic(opcode))
        else {
            return Err(Diagnostic::new(
                span,
                "this opcode is generic, and a selection rule must build target instructions",
            )
            .help("a `Combine` rule can build generic ones"));
        };
        let mark = self.wanted_calls.len();
        let (mut step, args, options) = self.new_step(opcode, term)?;
        match self.model.inst(opcode) {
            Some(decl) => self.fill_declared(&mut step, decl, args, options)?,
            None => self.fill_pseudo(&mut step, args, want)?,
        }
        self.build_wanted_calls(
            mark,
            self.model.inst(opcode).map_or(&[], |decl| &decl.implicit_uses),
        );
        let results = step.results.clone();
        self.case.steps.push(Step::Inst(step));
        Ok(results)
    }

    fn fill_declared(
        &mut self,
        step: &mut InstStep,
        decl: &'l InstDecl,
        args: &[Term],
        options: Options,
    ) -> Checked<()> {
        let required: Vec<_> = decl
            .inputs
            .iter()
            .zip(&decl.defaults)
            .filter(|(_, default)| default.is_none())
            .map(|(param, _)| param.clone())
            .collect();
        let mut spread = spread_groups(&required, args);
        if spread.len() != required.len() {
            spread = spread_groups(&decl.inputs, args);
        }
        let all_given =
            spread.len() == decl.inputs.len() || decl.variadic && spread.len() > decl.inputs.len();
        if !all_given && spread.len() != required.len() {
            let names: Vec<_> = required.iter().map(|param| &*param.name).collect();
            let error = Diagnostic::new(
                step.span,
                format!(
                    "`{}` takes {}, not {}",
                    decl.name,
                    count(names.len(), "input"),
                    spread.len()
                ),
            );
            return Err(error.label(decl.span, format!("declared with ({})", names.join(", "))));
        }
        let overrides = options.map("with")?;
        let optional = || {
            decl.inputs
                .iter()
                .zip(&decl.defaults)
                .filter(|(_, default)| default.is_some() && !all_given)
                .map(|(param, _)| &*param.name)
        };
        if let Some((key, _)) =
            overrides.iter().find(|(key, _)| !optional().any(|name| key.is_word(name)))
        {
            return Err(Diagnostic::new(key.span, "no input of this name is left to its default")
                .suggest(key.expect_name()?, optional()));
        }
        let mut given = spread.iter();
        for (param, default) in decl.inputs.iter().zip(&decl.defaults) {
            let named =
                overrides.iter().find(|(key, _)| key.is_word(&param.name)).map(|(_, value)| value);
            let term = if all_given || default.is_none() { given.next() } else { named };
            step.inputs.push(match term {
                Some(term) => self.value(term, &Want::param(param, &decl.name))?,
                None => Operand {
                    value: default.clone().unwrap_or(Value::NoReg),
                    class: Class::ANY,
                    span: step.span,
                },
            });
        }
        step.inputs.extend(
            given.map(|term| self.value(term, &Want::VARIADIC)).collect::<Checked<Vec<_>>>()?,
        );
        let temp = |param: &Param| {
            self.add_var(step.span, Sort::Temp(param.kind.class.unwrap_or(Class::ANY)))
        };
        step.results = decl.results.iter().map(temp).collect::<Checked<_>>()?;
        let defs = decl.implicit_defs.iter().map(|&reg| Implicit {
            reg,
            def: true,
            dead: !self.model.register(reg).reserved,
        });
        step.implicit = defs
            .chain(decl.implicit_uses.iter().map(|&reg| Implicit { reg, def: false, dead: false }))
            .collect();
        if let Some(source) = options.get("constant") {
            let choices = [
                ("got", MemSource::Got),
                ("constant_pool", MemSource::ConstantPool),
                ("jump_table", MemSource::JumpTable),
            ];
            let Some(bytes) = decl.load_bytes.filter(|_| !decl.effects.contains(Effects::STORE))
            else {
                return fault(
                    source.span,
                    format!(
                        "`{}` must be declared with `load(BYTES)`, and not to store",
                        decl.name
                    ),
                );
            };
            step.memory =
                Memory::Constant(source.expect_choice("constant memory", &choices)?, bytes as u16);
        }
        self.case.needs |= decl.needs;
        Ok(())
    }

    fn inherit_float_flags(&mut self) {
        let model = self.model;
        let raises = |opcode| model.effects(opcode).contains(Effects::FP_EXCEPTION);
        let quiet = self
            .case
            .variants
            .first()
            .is_some_and(|root| root.inst().is_none_or(|inst| !raises(inst.opcode)));
        let alone = self.case.steps.len() == 1 && self.case.owner == Owner::Select;
        for step in &mut self.case.steps {
            if let Step::Inst(step) = step
                && model.inst(step.opcode).is_some()
                && raises(step.opcode)
            {
                step.flags.set(Flags::NOFPEXCEPT, quiet || step.flags.contains(Flags::NOFPEXCEPT));
                step.keep |= if alone && step.keep_from.is_none() {
                    Flags::FAST_MATH
                } else {
                    Flags::empty()
                };
            }
        }
    }
}
