//! Runs an output's steps.

use super::effects::Side;
use super::generic::GenericInst;
use super::instance::{Built, Held, Instance, Stop};
use crate::semantics::{Pseudo, Subject};
use matcher_gen::expr::{Id, Operator, Primitive};
use matcher_gen::model::{
    InstDecl, InstStep, Memory, Operand, Owner, Param, Sort, Step, SymbolBase, Value, VarId,
};
use matcher_runtime::ir::{Class, Flags, MemSource, PhysReg, Type, opcode};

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
                let value =
                    self.value_by(Side::Target, Subject::Contract(*index, bits), &arguments)?;
                self.clobber(&sub.clobbers)?;
                let value = self.terms.resize(value, bits);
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

    fn clobber(&mut self, registers: &[PhysReg]) -> Built<()> {
        registers.iter().try_for_each(|&reg| self.write_physical(reg, None))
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
            Value::Var(var) if self.case.owner == Owner::Combine => return self.value_of(*var),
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
            Value::Register(reg) => self.read_physical(*reg)?,
            Value::NoReg => self.terms.constant(0, 128),
            Value::SubregIndex(_) | Value::Intrinsic(_) => self.terms.constant(0, 64),
            Value::Symbol { base, flag, offset } => {
                let mut address = self.base_address(base, operand)?;
                if let Some(offset) = offset {
                    let offset = self.expression(offset)?;
                    address = self.terms.binary(Operator::Add, address, offset);
                }
                return self.symbol(address, *flag);
            }
            Value::Render(..) => return Err(Stop::unmodelled("it uses a hook")),
        };
        Ok(self.plain(value))
    }

    fn base_address(&mut self, base: &SymbolBase, operand: &Operand) -> Built<Id> {
        let entry = match base {
            SymbolBase::Var(var) => return self.address_of(*var),
            SymbolBase::External(name) => {
                return Ok(self.terms.pure(Primitive::Opaque(name.clone()), Vec::new(), 64));
            }
            SymbolBase::Pool(entry) => entry,
        };
        let bits = match **entry {
            Value::Typed(_, format) => format.bits(),
            Value::Var(var) if matches!(self.case.var(var).sort, Sort::Float(Some(_))) => {
                self.slot_of(var)?.bits
            }
            _ => 64,
        };
        let value = self.operand(&Operand { value: (**entry).clone(), ..*operand })?.value;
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
        let behaviour = self.semantics.behaviour(Subject::Inst(inst.opcode))?;
        let mut operands = self.arguments(&inst.inputs, &declared.inputs)?;
        for &reg in &declared.implicit_uses {
            let value = self.read_physical(reg)?;
            operands.push(self.plain(value));
        }
        self.effects.constant = match inst.memory {
            Memory::Constant(source, _) => source,
            _ => MemSource::Unknown,
        };
        let mut results = self.run(Side::Target, &behaviour, &operands, |_, _| None)?.into_iter();
        self.effects.constant = MemSource::Unknown;
        for (&var, value) in inst.results.iter().zip(results.by_ref().take(declared.results.len()))
        {
            self.define(var, value.expect("explicit results are defined"))?;
        }
        declared
            .implicit_defs
            .iter()
            .zip(results)
            .try_for_each(|(&reg, value)| self.write_physical(reg, value))
    }

    fn built_pseudo(&mut self, inst: &InstStep) -> Built<()> {
        let operands =
            inst.inputs.iter().map(|operand| self.operand(operand)).collect::<Built<Vec<_>>>()?;
        let parts = inst.inputs.iter().filter_map(|operand| match operand.value {
            Value::SubregIndex(subreg) => self.semantics.part(subreg),
            _ => None,
        });
        let defines = |step: &Step, var: &VarId| match step {
            Step::Inst(inst) => {
                inst.results.contains(var) && self.model.inst(inst.opcode).is_some()
            }
            Step::Macro { result, .. } => result == var,
            _ => false,
        };
        let is_built = |operand: &Operand| matches!(&operand.value, Value::Var(var) if self.case.steps.iter().any(|step| defines(step, var)));
        let pseudo = Pseudo {
            opcode: inst.opcode,
            inputs: operands.iter().map(|held| self.terms.width(held.value)).collect(),
            parts: parts.collect(),
            clears_rest: inst.opcode == opcode::SUBREG_TO_REG
                && inst.inputs.get(1).is_some_and(is_built),
            result: inst.results.first().map(|&var| self.temp_bits(var)).transpose()?,
        };
        let behaviour = self.semantics.behaviour(Subject::Pseudo(pseudo))?;
        let results = self.run(Side::Target, &behaviour, &operands, |_, _| None)?;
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
        let mut flags: Vec<(Flags, Id)> =
            inst.flags.iter().map(|flag| (flag, self.terms.boolean(true))).collect();
        if let Some(from) = inst.keep_from.or(self.case.root().map(|root| root.var)) {
            flags.extend(
                self.matched_flags(from).into_iter().filter(|flag| inst.keep.contains(flag.0)),
            );
        }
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
            other => other,
        }
    }
}
