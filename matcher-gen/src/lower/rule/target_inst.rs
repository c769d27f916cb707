//! Lowers one instruction of an output: its options, and a target instruction's operands.

use super::output::spread_groups;
use super::want::Want;
use super::{Builder, inst::flag_list};
use crate::lower::terms::{Checked, Options, count, fault};
use crate::model::{
    Implicit, InstDecl, InstStep, Memory, Operand, Owner, Param, Sort, Step, Value, VarId,
};
use crate::source::{Diagnostic, Term};
use matcher_runtime::ir::{Class, Effects, Flags, MemSource, Opcode};

const INST_OPTIONS: [&str; 5] = ["flags", "keep", "from", "with", "constant"];

impl<'l> Builder<'l> {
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
        self.case.needs.require(&decl.needs);
        Ok(())
    }

    pub(super) fn inherit_float_flags(&mut self) {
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
