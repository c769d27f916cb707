//! Runs an output's steps.

use super::effects::Side;
use super::flags::value_of;
use super::generic::GenericInst;
use super::instance::{Held, Instance};
use super::stop::{Built, Stop};
use crate::semantics::{Port, Pseudo, Subject};
use matcher_gen::expr::{Id, Primitive};
use matcher_gen::model::{
    InstDecl, InstStep, Memory, Operand, Owner, Param, Sort, Step, SymbolBase, Value, VarId,
};
use matcher_runtime::ir::{Class, Flags, MemSource, Type, opcode};

impl Instance<'_, '_> {
    pub(super) fn step(&mut self, step: &Step) -> Built<()> {
        match step {
            Step::Inst(inst) if self.case.owner == Owner::Combine => self.built_generic(inst),
            Step::Inst(inst) => match self.model.inst(inst.opcode) {
                Some(declared) => self.built_inst(inst, declared),
                None => self.built_pseudo(inst),
            },
            Step::Set { reg, value } => {
                let value = self.operand(value)?.value;
                self.write_physical(*reg, Some(value))
            }
            Step::Macro { sub: index, result, args, .. } => {
                let sub = &self.model.subs[*index];
                let (arguments, bits) =
                    (self.arguments(args, &sub.params)?, self.class_bits(sub.result)?);
                self.check_macro_arguments(*index, &arguments);
                let earlier = self.terms.program.calls.len();
                let value =
                    self.value_by(Side::Target, Subject::Contract(*index, bits), &arguments)?.value;
                let value = self.terms.resize(value, bits);
                match self.case.computes(self.model, *result) {
                    true => self.settle(&arguments),
                    false => self.let_float(earlier),
                }
                self.clobber(&sub.clobbers)?;
                self.define(*result, value)
            }
            Step::Fragment { sub, call, .. } => {
                let sub = &self.model.subs[*sub];
                self.clobber(&sub.clobbers)?;
                let left = self.left.get(call).cloned().unwrap_or_default();
                sub.sets
                    .iter()
                    .zip(left)
                    .try_for_each(|(&reg, value)| self.write_physical(reg, Some(value)))
            }
            Step::Constant { result, value } => {
                let (slot, value) = (self.slot_of(*result)?, self.expression(value)?);
                let lane = self.terms.sext(value, slot.bits);
                let value = self.splat(lane, slot.lanes);
                self.define(*result, value)
            }
        }
    }

    pub(super) fn class_bits(&self, class: Option<Class>) -> Built<u32> {
        let declared = class.and_then(|class| self.model.classes.get(class.index()?));
        Stop::check_width(
            declared.ok_or_else(|| Stop::unmodelled("it uses a register of no class"))?.bits,
        )
    }

    fn temp_bits(&mut self, var: VarId) -> Built<u32> {
        match self.case.var(var).sort {
            Sort::Temp(class) => self.class_bits(Some(class)),
            _ => Ok(self.slot_of(var)?.total_bits()),
        }
    }

    fn define(&mut self, var: VarId, value: Id) -> Built<()> {
        let bits = self.temp_bits(var)?;
        let value = self.terms.resize(value, bits);
        let held = self.plain(value);
        self.held.insert(var, held);
        Ok(())
    }

    /// The value of an operand of the output.
    pub(super) fn operand(&mut self, operand: &Operand) -> Built<Held> {
        let value = match &operand.value {
            Value::Var(var) if self.case.owner == Owner::Combine => {
                let held = self.value_of(*var)?;
                return Ok(self.use_of(held, Side::Target));
            }
            Value::Var(var) if self.symbols.contains_key(var) => {
                return self.symbol_operand(*var, self.symbols[var].flag, None, false);
            }
            Value::Var(var) => return self.register_of(*var, operand.class),
            Value::Part(var, subreg) => {
                let whole = self.register_of(*var, operand.class)?.value;
                let (offset, bits) = self.semantics.part(*subreg).unwrap_or_default();
                let whole = self.terms.resize(whole, Stop::check_width(offset + bits)?);
                self.terms.extract(whole, offset, bits)
            }
            Value::Imm(expr) | Value::Predicate(expr) => {
                let value = self.expression(expr)?;
                self.terms.sext(value, 64)
            }
            Value::Typed(expr, format) => {
                let (value, bits) = (self.expression(expr)?, Stop::check_width(format.bits())?);
                let value = self.terms.sext(value, bits);
                if format.is_float() {
                    self.terms.zext(value, bits.max(64))
                } else {
                    self.terms.sext(value, bits.max(64))
                }
            }
            Value::Register(reg) => {
                let value = self.read_physical(*reg)?;
                let is_fixed = self.terms.boolean(self.model.register(*reg).value.is_some());
                return Ok(Held { is_fixed, ..self.plain(value) });
            }
            Value::NoReg => self.terms.constant(0, 128),
            Value::SubregIndex(_) | Value::Intrinsic(_) => self.terms.constant(0, 64),
            Value::Symbol { base, flag, offset } => {
                let offset = offset.as_ref().map(|offset| self.expression(offset)).transpose()?;
                let address = match base {
                    SymbolBase::Var(var) => return self.symbol_operand(*var, *flag, offset, false),
                    SymbolBase::External(name) => {
                        self.terms.pure(Primitive::Opaque(name.clone()), Vec::new(), 64)
                    }
                    SymbolBase::Pool(entry) => self.pool_address(entry, operand)?,
                };
                return self.new_symbol(address, offset, *flag);
            }
            Value::Render(..) => return Err(Stop::unmodelled("it uses a hook")),
        };
        Ok(self.plain(value))
    }

    fn pool_address(&mut self, entry: &Value, operand: &Operand) -> Built<Id> {
        let bits = match *entry {
            Value::Typed(_, format) => format.bits(),
            Value::Var(var) if matches!(self.case.var(var).sort, Sort::Float(Some(_))) => {
                self.slot_of(var)?.bits
            }
            _ => 64,
        };
        let value = self.operand(&Operand { value: entry.clone(), ..*operand })?.value;
        let value = self.terms.zext(value, bits);
        if let Some(&(address, _)) = self.effects.pool.iter().find(|entry| entry.1 == value) {
            return Ok(address);
        }
        let address = self.terms.undefined(self.model.bits(Type::P0).min(64));
        let address = self.terms.zext(address, 64);
        let alignment = self.terms.constant(bits.div_ceil(8).next_power_of_two().into(), 64);
        self.assume_aligned(address, alignment);
        self.effects.pool.push((address, value));
        Ok(address)
    }

    /// The values of operands in the places of `params`.
    pub(super) fn arguments<'o>(
        &mut self,
        operands: impl IntoIterator<Item = &'o Operand>,
        params: &[Param],
    ) -> Built<Vec<Held>> {
        let mut arguments = Vec::new();
        for (operand, param) in operands.into_iter().zip(params) {
            let held = self.operand(operand)?;
            // The linker refuses an address that does not fit its field.
            if let (Some(imm), Some(1)) = (param.kind.imm, self.terms.as_constant(held.is_symbol)) {
                self.assume_within(held.value, self.model.immediates[imm].range);
            }
            arguments.push(held);
        }
        Ok(arguments)
    }

    fn built_inst(&mut self, inst: &InstStep, declared: &InstDecl) -> Built<()> {
        let flags = self.built_flags(inst);
        let all = flags.iter().fold(Flags::empty(), |all, flag| all | flag.0);
        let behaviour = self.semantics.behaviour(Subject::Flagged(inst.opcode, all))?;
        self.check_licences(inst, &flags, &behaviour);
        self.mention_flags(inst, &flags);
        let mut operands = self.arguments(&inst.inputs, &declared.inputs)?;
        for &reg in &declared.implicit_uses {
            let value = self.read_physical(reg)?;
            operands.push(self.plain(value));
        }
        self.effects.constant = match inst.memory {
            Memory::Constant(source, _) => source,
            _ => MemSource::Unknown,
        };
        self.effects.in_parts |= declared.partial;
        self.settle(&operands);
        let earlier = self.effects.named_in_output().count();
        self.terms.varies_nans = true;
        let outputs = self.run(Side::Target, &behaviour, &operands, |_, port| match port {
            Port::Flag(flag) => value_of(&flags, flag),
            _ => None,
        });
        self.terms.varies_nans = false;
        let mut results = outputs?.values.into_iter();
        self.effects.constant = MemSource::Unknown;
        for (&var, value) in inst.results.iter().zip(results.by_ref().take(declared.results.len()))
        {
            self.define(var, value.expect("explicit results are defined"))?;
        }
        // A named effect must be the pattern's too, and stands for what it does to the machine.
        let happens = self.terms.any(self.effects.named_in_output().skip(earlier));
        for (&reg, value) in declared.implicit_defs.iter().zip(results) {
            self.write_by_effect(reg, value, happens)?;
        }
        Ok(())
    }

    /// See [`Pseudo::clears_rest`].
    fn clears_rest(&mut self, inst: &InstStep) -> bool {
        let (opcode::SUBREG_TO_REG, [_, value, part]) = (inst.opcode, &inst.inputs[..]) else {
            return false;
        };
        let Value::SubregIndex(subreg) = part.value else { return false };
        let is_written =
            matches!(value.value, Value::Var(var) if self.case.computes(self.model, var));
        let why = match self.semantics.subreg(subreg) {
            Some(part) if !part.clears => {
                format!("`{}` is not declared with `clears: true`", part.name)
            }
            _ if !is_written => "no target instruction is sure to write its operand".into(),
            _ => return true,
        };
        let note = format!("`SUBREG_TO_REG` leaves the upper bits undefined here: {why}");
        self.notes.push((note, self.terms.boolean(true)));
        false
    }

    fn built_pseudo(&mut self, inst: &InstStep) -> Built<()> {
        let operands =
            inst.inputs.iter().map(|operand| self.operand(operand)).collect::<Built<Vec<_>>>()?;
        let parts = inst.inputs.iter().filter_map(|operand| match operand.value {
            Value::SubregIndex(subreg) => self.semantics.part(subreg),
            _ => None,
        });
        let parts = parts.collect();
        let pseudo = Pseudo {
            opcode: inst.opcode,
            inputs: operands.iter().map(|held| self.terms.width(held.value)).collect(),
            parts,
            clears_rest: self.clears_rest(inst),
            result: inst.results.first().map(|&var| self.temp_bits(var)).transpose()?,
        };
        let behaviour = self.semantics.behaviour(Subject::Pseudo(pseudo))?;
        let (flags, earlier) = (self.built_flags(inst), self.terms.program.calls.len());
        self.check_licences(inst, &flags, &behaviour);
        let results = self.run(Side::Target, &behaviour, &operands, |_, _| None)?.values;
        if inst.opcode == opcode::IMPLICIT_DEF {
            self.let_float(earlier);
        }
        inst.results
            .iter()
            .zip(results.into_iter().flatten())
            .try_for_each(|(&var, value)| self.define(var, value))
    }

    fn built_generic(&mut self, inst: &InstStep) -> Built<()> {
        let (mut inputs, mut intrinsic) = (Vec::new(), None);
        for operand in &inst.inputs {
            let var = if let Value::Var(var) = operand.value { Some(var) } else { None };
            intrinsic = intrinsic.or(if let Value::Intrinsic(id) = operand.value {
                Some(id)
            } else {
                None
            });
            inputs.push((var, self.operand(operand)?));
        }
        let flags = self.built_flags(inst);
        let access = match &inst.memory {
            Memory::Of(matched) => matched.first().and_then(|var| self.accesses.get(var)).copied(),
            _ => None,
        };
        let built = GenericInst {
            opcode: inst.opcode,
            intrinsic,
            results: &inst.results,
            inputs,
            flags,
            access,
        };
        match self.generic(Side::Target, &built) {
            Err(Stop::Impossible) => {
                let name = self.model.opcode_name(inst.opcode);
                let always = self.terms.boolean(true);
                self.effects
                    .faults
                    .push((format!("it builds a `{name}` with types that do not suit it"), always));
                let nothing = self.terms.undefined(1);
                inst.results.iter().try_for_each(|&var| self.define(var, nothing))
            }
            Ok(Some(behaviour)) => {
                self.check_licences(inst, &built.flags, &behaviour);
                Ok(())
            }
            other => other.map(drop),
        }
    }
}
