//! Lowers the pattern of one instruction.

use super::typing::GroupId;
use super::{Builder, Meaning};
use crate::lower::terms::{Checked, Options, count, fault};
use crate::model::{Form, InstPattern, Pattern, Sort, VarId};
use crate::source::{Diagnostic, Term};
use matcher_runtime::ir::{Effects, Flags, Opcode, Relation, Role, Shape, Variadic, opcode};

const OPTIONS: [&str; 10] =
    ["size", "order", "align", "space", "flags", "not_flags", "results", "result", "as", "local"];

/// The two sides of a `COPY` need not have one type.
const COPY: Shape = Shape {
    defs: &[Role::Value(0)],
    inputs: &[Role::Value(1)],
    variadic: Variadic::No,
    relation: Relation::Unrelated,
};

pub(super) fn flag_list(terms: &[Term]) -> Checked<Flags> {
    if terms.is_empty() {
        return Ok(Flags::empty());
    }
    let names: Vec<_> =
        Flags::NAMES.iter().map(|&(flag, name)| (name.replace('-', "_"), flag)).collect();
    let choices: Vec<_> = names.iter().map(|(name, flag)| (&**name, *flag)).collect();
    terms
        .iter()
        .try_fold(Flags::empty(), |all, term| Ok(all | term.expect_choice("flag", &choices)?))
}

fn is_call_of(term: &Term, word: &str) -> bool {
    term.as_call().is_some_and(|(head, _)| &**head == word)
}

impl<'l> Builder<'l> {
    /// The shape of an opcode that may stand in a pattern, at the root or below it.
    fn matchable_shape(
        &self,
        (opcode, intrinsic): (Opcode, Option<u16>),
        term: &Term,
        is_root: bool,
    ) -> Checked<Shape<'l>> {
        let (name, span) = (self.model.opcode_name(opcode), self.lower.head_span(term));
        if opcode == opcode::COPY {
            return if is_root {
                Ok(COPY)
            } else {
                Err(Diagnostic::new(span, "a `COPY` can only be the root")
                    .help("look behind copies with `Through`"))
            };
        }
        let Some(shape) =
            self.model.shape(opcode, intrinsic).filter(|_| self.model.is_generic(opcode))
        else {
            return fault(
                span,
                format!("`{name}` is a target instruction, and patterns match generic ones"),
            );
        };
        if shape.variadic == Variadic::Free {
            return fault(
                span,
                "declare the intrinsic with `Intrinsic`, and match it by that name",
            );
        }
        if !is_root
            && (self.model.effects(opcode).intersects(Effects::IMMOVABLE)
                || opcode == opcode::G_PHI)
        {
            return fault(
                span,
                "this instruction cannot move down to a user, so it can only be the root",
            );
        }
        Ok(shape)
    }

    /// `value` is the register that the enclosing pattern stands for.
    pub(super) fn inst_pattern(
        &mut self,
        (opcode, intrinsic): (Opcode, Option<u16>),
        args: &[Term],
        term: &Term,
        value: Option<VarId>,
        is_root: bool,
    ) -> Checked<InstPattern> {
        let shape = self.matchable_shape((opcode, intrinsic), term, is_root)?;
        let (args, options) = Options::split(args, &OPTIONS)?;
        let mut inst = InstPattern {
            var: self.add_var(term.span, Sort::Inst)?,
            opcode,
            intrinsic,
            results: Vec::new(),
            result: 0,
            inputs: Vec::new(),
            all_same: None,
            access: None,
            bytes: None,
            local: options.flag("local", false)?,
            flags: flag_list(options.list("flags"))?,
            not_flags: flag_list(options.list("not_flags"))?,
        };
        if let Some(not_flags) =
            options.get("not_flags").filter(|_| inst.flags.intersects(inst.not_flags))
        {
            return fault(not_flags.span, "a flag cannot be both set and clear");
        }
        options.get("as").map(|name| self.bind(name, Meaning::Var(inst.var))).transpose()?;
        let mut groups = [None; 8];
        self.match_results(&mut inst, &shape, options, &mut groups, value)?;
        if let Some(id) = intrinsic {
            let var = self.add_var(term.span, Sort::Operand(Role::Intrinsic))?;
            inst.inputs.push(Pattern { var, span: term.span, form: Form::Intrinsic(id) });
        }
        let has_rest = args.last().is_some_and(|last| is_call_of(last, "Rest"));
        if !has_rest && !shape.admits(inst.results.len(), inst.inputs.len() + args.len()) {
            let least = if shape.variadic == Variadic::Inputs { "at least " } else { "" };
            let wanted = count(shape.inputs.len() - inst.inputs.len(), "input");
            return fault(
                term.span,
                format!("this opcode takes {least}{wanted}, not {}", args.len()),
            );
        }
        for (position, arg) in args.iter().enumerate() {
            let repeats = position == args.len() - 1
                && matches!(shape.variadic, Variadic::Inputs | Variadic::Pairs);
            let input = self.input_pattern(&mut inst, &shape, arg, &mut groups, repeats)?;
            inst.inputs.push(input);
        }
        if let (true, [Some(first), Some(second), ..]) =
            (shape.relation != Relation::Unrelated, groups)
        {
            self.typing.relations.push((shape.relation, first, second, self.lower.head_span(term)));
        }
        self.note_access(&inst, options, term.span, is_root)?;
        Ok(inst)
    }

    fn match_results(
        &mut self,
        inst: &mut InstPattern,
        shape: &Shape,
        options: Options,
        groups: &mut [Option<GroupId>; 8],
        value: Option<VarId>,
    ) -> Checked<()> {
        let (described, span) = (options.list("results"), self.case.var(inst.var).span);
        let results = match options.get("results") {
            Some(list) if !shape.admits(described.len(), shape.inputs.len()) => {
                return fault(
                    list.span,
                    format!(
                        "this opcode has {}, not {}",
                        count(shape.defs.len(), "result"),
                        described.len()
                    ),
                );
            }
            Some(list) if described.len() > 64 => {
                return fault(list.span, "a pattern can have at most 64 results");
            }
            Some(_) => described.len(),
            None if shape.variadic == Variadic::Defs => {
                return fault(
                    span,
                    "say what this opcode's results are, as in `{results: [s32, s32]}`",
                );
            }
            None => shape.defs.len(),
        };
        if results == 0 && (value.is_some() || options.get("result").is_some()) {
            return fault(span, "this instruction has no result");
        }
        inst.result = options.int("result", 0..=results.saturating_sub(1))?.unwrap_or(0);
        for position in 0..results {
            let group = self.group_of_role(groups, shape.def(position), span)?;
            let mut wrappers = Default::default();
            let span = described.get(position).map_or(span, |term| term.span);
            if let Some(term) = described.get(position) {
                let core;
                (wrappers, core) = self.unwrap(term, group)?;
                core.map_or(Ok(()), |core| {
                    fault(
                        core.span,
                        "a result can only be given a name, type, bank or number of uses",
                    )
                })?;
            }
            inst.results.push(match value.filter(|_| position == inst.result) {
                Some(var) => {
                    self.typing
                        .register(var)
                        .map(|register| register.group)
                        .map(|own| self.unify(own, group, span))
                        .transpose()?;
                    self.describe_result(&wrappers, var, span)?;
                    var
                }
                None => self.wrapped_register(&wrappers, span, group)?,
            });
        }
        Ok(())
    }

    fn input_pattern(
        &mut self,
        inst: &mut InstPattern,
        shape: &Shape,
        mut term: &Term,
        groups: &mut [Option<GroupId>; 8],
        repeats: bool,
    ) -> Checked<Pattern> {
        let (role, span) = (shape.input(inst.inputs.len()), term.span);
        if (is_call_of(term, "Rest") || is_call_of(term, "AllSame")) && !repeats {
            return fault(span, "this must be the last input of an opcode that takes any number");
        }
        match term.as_call().map(|(head, args)| (&**head, args)) {
            Some(("Rest", [name, range @ ..])) if range.len() <= 1 => {
                let (min, max) =
                    range.first().map_or(Ok((0, u16::MAX.into())), Term::expect_range)?;
                let (Ok(min), Ok(max)) = (min.try_into(), max.try_into()) else {
                    return fault(span, "an instruction has 0 to 65535 operands");
                };
                return Ok(Pattern {
                    var: self.plain_var(name, Sort::Rest)?,
                    span,
                    form: Form::Rest { min, max },
                });
            }
            Some(("AllSame", [inner])) => {
                (term, inst.all_same) = (inner, Some(is_call_of(inner, "Through")))
            }
            Some(("Reg", [name])) if inst.opcode == opcode::COPY || role == Role::Other => {
                let reg = *self.lower.names.find(&self.lower.names.registers, name)?;
                return Ok(Pattern {
                    var: self.add_var(span, Sort::Operand(Role::Other))?,
                    span,
                    form: Form::Physical(reg),
                });
            }
            _ => {}
        }
        let of = inst
            .results
            .first()
            .copied()
            .filter(|_| matches!(inst.opcode, opcode::G_CONSTANT | opcode::G_FCONSTANT));
        let var = match role {
            Role::Value(_) | Role::Scalar(_) | Role::Pointer(_) => {
                let group = self.group_of_role(groups, role, span)?;
                return self.register_pattern(term, group);
            }
            Role::Imm if inst.opcode == opcode::G_FENCE => {
                self.fence_operand(term, inst.inputs.len())?
            }
            Role::Imm => self.number_pattern(term, of)?,
            Role::Float => self.float_pattern(term, of)?,
            _ => return self.operand_pattern(term, role),
        };
        Ok(Pattern { var, span, form: Form::Any })
    }
}
