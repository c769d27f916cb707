//! Lowers the patterns of registers, and the root.

use super::typing::{GroupId, kinds_of_types};
use super::{Builder, Call, Meaning, output};
use crate::lower::names::Callable;
use crate::lower::terms::{Checked, count, fault};
use crate::model::{Form, Owner, Param, Pattern, Sort, VarId};
use crate::source::{Diagnostic, Span, Term, TermKind};
use matcher_runtime::ir::{Bank, Type, opcode};
use matcher_runtime::table::HookKind;

/// What the wrappers round a pattern say of its register.
#[derive(Default)]
pub(super) struct Wrappers<'t> {
    name: Option<&'t Term>,
    bank: Option<(Bank, Span)>,
    uses: Option<u32>,
}

impl<'l> Builder<'l> {
    pub(super) fn root_pattern(&mut self, term: &Term) -> Checked<()> {
        let group = self.new_group();
        let pattern = match self.case.owner {
            Owner::Sub(sub) => {
                let sub = &self.model.subs[sub];
                self.name_types(group, &sub.types, sub.span)?;
                let pattern = self.register_pattern(term, group)?;
                sub.bank.map(|bank| self.set_bank(pattern.var, bank, term.span)).transpose()?;
                pattern
            }
            _ => self.rule_root(term, group)?,
        };
        self.case.variants.push(pattern);
        self.typing.end_pattern();
        self.wanted_calls.clear();
        Ok(())
    }

    fn rule_root(&mut self, term: &Term, group: GroupId) -> Checked<Pattern> {
        let (wrappers, core) = self.unwrap(term, group)?;
        let not_root = || {
            fault(
                term.span,
                "the root of a pattern must be a generic opcode, an intrinsic, `COPY` or a constant",
            )
        };
        let Some(core) = core else { return not_root() };
        let constant = match &core.kind {
            TermKind::Call(head, _) if matches!(&**head, "Imm" | "Wide") => {
                Some(opcode::G_CONSTANT)
            }
            TermKind::Call(head, _) if &**head == "FImm" => Some(opcode::G_FCONSTANT),
            TermKind::Call(..) => None,
            _ if self.literal(core)?.is_some() => Some(opcode::G_CONSTANT),
            _ => return not_root(),
        };
        let (opcode, intrinsic, args) = match (constant, core.as_call()) {
            (Some(opcode), _) => (opcode, None, std::slice::from_ref(core)),
            (None, Some((head, args))) => match *self.callable_in_pattern(head, core)? {
                Callable::Opcode(opcode) => (opcode, None, args),
                Callable::Intrinsic(id) => {
                    (self.model.intrinsics[id as usize].opcode, Some(id), args)
                }
                _ => return not_root(),
            },
            (None, None) => return not_root(),
        };
        let has_results =
            self.model.shape(opcode, intrinsic).is_none_or(|shape| !shape.defs.is_empty());
        if !has_results && core.span != term.span {
            return fault(term.span, "this instruction has no result to give a type, bank or name");
        }
        let value =
            has_results.then(|| self.wrapped_register(&wrappers, term.span, group)).transpose()?;
        let inst = self.inst_pattern((opcode, intrinsic), args, core, value, true)?;
        Ok(Pattern {
            var: value.unwrap_or(inst.var),
            span: core.span,
            form: Form::Inst(Box::new(inst)),
        })
    }

    fn callable_in_pattern(&self, head: &str, term: &Term) -> Checked<&'l Callable> {
        let names = &self.lower.names;
        names.callables.get(head).ok_or_else(|| {
            let known = names.callables.names().chain(names.banks.names());
            names.unknown("opcode, fragment, type or bank", head, self.lower.head_span(term), known)
        })
    }

    /// Peels the types, banks, names and use counts off a pattern. What is left may be nothing.
    pub(super) fn unwrap<'t>(
        &mut self,
        mut term: &'t Term,
        group: GroupId,
    ) -> Checked<(Wrappers<'t>, Option<&'t Term>)> {
        let names = &self.lower.names;
        let mut wrappers = Wrappers::default();
        let name_it =
            |name: &'t Term, wrappers: &mut Wrappers<'t>| match wrappers.name.replace(name) {
                Some(first) => Err(Diagnostic::new(name.span, "this register already has a name")
                    .label(first.span, "named here")),
                None => Ok(()),
            };
        loop {
            let (head, args) = match &term.kind {
                TermKind::Call(head, args) => (head, &args[..]),
                TermKind::Name(name) => {
                    if let Some(types) = names.types(name) {
                        self.name_types(group, &types, term.span)?;
                    } else if self.literal(term)?.is_some() {
                        return Ok((wrappers, Some(term)));
                    } else if &**name != "_" {
                        name_it(term, &mut wrappers)?;
                    }
                    return Ok((wrappers, None));
                }
                _ => return Ok((wrappers, Some(term))),
            };
            if &**head == "As" {
                let [name, inner] = term.expect_args("As(name, pattern)")?;
                name_it(name, &mut wrappers)?;
                term = inner;
                continue;
            }
            let uses = ["Unused", "OneUse"].iter().position(|word| *word == &**head);
            let (types, bank) = (names.types(head), names.banks.get(head));
            if uses.is_none() && types.is_none() && bank.is_none() {
                return Ok((wrappers, Some(term)));
            }
            let [inner] = args else {
                return fault(term.span, format!("expected `{head}(pattern)`"));
            };
            let span = self.lower.head_span(term);
            let repeated = match (uses, types, bank) {
                (Some(uses), ..) => wrappers.uses.replace(uses as u32).is_some(),
                (_, Some(types), _) => self.name_types(group, &types, span).map(|()| false)?,
                (_, _, bank) => {
                    bank.and_then(|&bank| wrappers.bank.replace((bank, span))).is_some()
                }
            };
            if repeated {
                return fault(span, "a register has one bank and one number of uses");
            }
            term = inner;
        }
    }

    /// The variable of a register: a new one, or the one that its name already stands for.
    pub(super) fn wrapped_register(
        &mut self,
        wrappers: &Wrappers,
        span: Span,
        group: GroupId,
    ) -> Checked<VarId> {
        let earlier = wrappers.name.and_then(|name| Some((name, self.look_up(name.as_name()?)?)));
        let var = match earlier {
            Some((name, Meaning::Var(var))) if matches!(self.sort(var), Sort::Reg { .. }) => {
                self.typing
                    .register(var)
                    .map(|register| register.group)
                    .map(|own| self.unify(own, group, name.span))
                    .transpose()?;
                var
            }
            _ => {
                let var = self.add_register(wrappers.name.map_or(span, |name| name.span), group)?;
                wrappers.name.map(|name| self.bind(name, Meaning::Var(var))).transpose()?;
                var
            }
        };
        self.apply_wrappers(wrappers, var, span)?;
        Ok(var)
    }

    pub(super) fn apply_wrappers(
        &mut self,
        wrappers: &Wrappers,
        var: VarId,
        span: Span,
    ) -> Checked<()> {
        wrappers.bank.map(|(bank, span)| self.set_bank(var, bank, span)).transpose()?;
        if let (Some(wanted), Sort::Reg { uses, .. }) = (wrappers.uses, self.sort_mut(var))
            && *uses.get_or_insert(wanted) != wanted
        {
            return fault(span, "this register is given two numbers of uses");
        }
        Ok(())
    }

    /// Applies an entry of `results` to the result that the enclosing pattern already stands for.
    pub(super) fn describe_result(
        &mut self,
        wrappers: &Wrappers,
        var: VarId,
        span: Span,
    ) -> Checked<()> {
        wrappers.name.map(|name| self.bind(name, Meaning::Var(var))).transpose()?;
        self.apply_wrappers(wrappers, var, span)
    }

    fn set_bank(&mut self, var: VarId, bank: Bank, span: Span) -> Checked<()> {
        if self
            .typing
            .register_mut(var)
            .is_some_and(|register| *register.bank.get_or_insert(bank) != bank)
        {
            return fault(span, "this register is given two banks");
        }
        Ok(())
    }

    pub(super) fn register_pattern(&mut self, term: &Term, group: GroupId) -> Checked<Pattern> {
        let (wrappers, core) = self.unwrap(term, group)?;
        let var = self.wrapped_register(&wrappers, term.span, group)?;
        if matches!(self.sort(var), Sort::Reg { uses: Some(0), .. }) {
            return fault(term.span, "an operand has a use, so it cannot be `Unused`");
        }
        let Some(core) = core else { return Ok(Pattern { var, span: term.span, form: Form::Any }) };
        let form = match core.as_call() {
            Some((head, args)) if !matches!(&**head, "Imm" | "Wide" | "FImm") => {
                self.compound(head, args, core, (var, group))?
            }
            call => {
                self.typing
                    .register_mut(var)
                    .into_iter()
                    .for_each(|register| register.constant = true);
                let is_float = call.is_some_and(|(head, _)| &**head == "FImm");
                Form::Constant(if is_float {
                    self.float_pattern(core, Some(var))?
                } else {
                    self.number_pattern(core, Some(var))?
                })
            }
        };
        Ok(Pattern { var, span: core.span, form })
    }

    fn compound(
        &mut self,
        head: &str,
        args: &[Term],
        term: &Term,
        (var, group): (VarId, GroupId),
    ) -> Checked<Form> {
        let model = self.model;
        let opcode = match *self.callable_in_pattern(head, term)? {
            Callable::Opcode(opcode) => (opcode, None),
            Callable::Intrinsic(id) => (model.intrinsics[id as usize].opcode, Some(id)),
            Callable::Sub(sub) if model.subs[sub].result.is_none() => {
                return self.fragment_pattern(sub, args, term, (var, group));
            }
            Callable::Hook(hook) if model.hooks[hook as usize].kind == HookKind::Pattern => {
                return Ok(Form::Hook {
                    hook,
                    results: self.result_patterns(
                        &model.hooks[hook as usize].results,
                        args,
                        term,
                    )?,
                });
            }
            _ if head == "Through" => {
                let [inner] = term.expect_args("Through(pattern)")?;
                return Ok(Form::Through(Box::new(self.register_pattern(inner, group)?)));
            }
            _ => {
                return fault(
                    self.lower.head_span(term),
                    format!("`{head}` cannot match a register here"),
                );
            }
        };
        Ok(Form::Inst(Box::new(self.inst_pattern(opcode, args, term, Some(var), false)?)))
    }

    fn fragment_pattern(
        &mut self,
        sub: usize,
        args: &[Term],
        term: &Term,
        (var, group): (VarId, GroupId),
    ) -> Checked<Form> {
        let (model, span) = (self.model, self.lower.head_span(term));
        let decl = &model.subs[sub];
        if self.case.owner == Owner::Combine {
            return fault(
                span,
                "a fragment gives operands of target instructions, so a combine rule cannot use it",
            );
        }
        self.name_types(group, &decl.types, span)?;
        decl.bank.map(|bank| self.set_bank(var, bank, span)).transpose()?;
        let in_bank = model.kinds_where(|kind| {
            decl.bank.map_or(kind.bank != Bank::NONE, |bank| kind.bank == bank)
        });
        let implied = kinds_of_types(model, &decl.types, span)? & in_bank;
        // Where address spaces have modes of their own, one test of the type spares calling each.
        let spaces = |types: &[Type]| !types.is_empty() && types.iter().all(|ty| ty.is_pointer());
        let has_rivals = spaces(&decl.types)
            && model.subs.iter().any(|other| spaces(&other.types) && other.types != decl.types);
        if let Some(register) = self.typing.register_mut(var).filter(|_| !has_rivals) {
            register.implied = Some(implied);
        }
        let (call, results) =
            (self.add_var(term.span, Sort::Call)?, self.result_patterns(&decl.params, args, term)?);
        self.calls.push(Call {
            sub,
            span: term.span,
            var: call,
            results: results.clone(),
            built: false,
        });
        Ok(Form::Fragment { sub, call, results })
    }

    fn result_patterns(
        &mut self,
        params: &[Param],
        args: &[Term],
        term: &Term,
    ) -> Checked<Vec<VarId>> {
        let args = output::spread_groups(params, args);
        if args.len() != params.len() {
            return fault(
                term.span,
                format!("this has {}, not {}", count(params.len(), "result"), args.len()),
            );
        }
        let result = |(param, arg): (&Param, &Term)| {
            if let Some(kind) = param.kind.only_imm() {
                let var = self.number_pattern(arg, None)?;
                self.give_kind(var, kind, arg.span, false)?;
                return Ok(var);
            }
            let var = self.add_var(arg.span, Sort::Param(param.kind))?;
            self.bind(arg, Meaning::Var(var)).map(|()| var)
        };
        params.iter().zip(&*args).map(result).collect()
    }
}
