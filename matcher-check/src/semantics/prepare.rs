//! Finds the behaviour of an instruction in a function, folded for its flags and predicate.

use super::catalogue::{Semantics, Subject};
use super::datum::Datum;
use super::pseudo::Pseudo;
use super::scratch::{Prepared, Scratch};
use super::terms::{Terms, record};
use super::unmodelled::Unmodelled;
use matcher_gen::expr::Primitive;
use matcher_gen::semantics::{Behaviour, Port, Signature, Slot};
use matcher_runtime::ir::{Flags, Function, Inst, Operand, OperandValue, RegFlags, Type, opcode};

pub fn explicit_inputs(function: &Function, inst: Inst) -> impl Iterator<Item = Operand> {
    function
        .inputs(inst)
        .iter()
        .copied()
        .filter(|operand| !operand.flags().contains(RegFlags::IMPLICIT))
}

/// All of an operand that its instruction's behaviour can depend on.
fn shape(function: &Function, operand: Operand) -> u64 {
    let (tag, detail) = match function.value(operand) {
        OperandValue::Reg(reg) => {
            let data = function.reg(reg);
            let ([low, high], kind) =
                (data.class().unwrap_or_default().0.to_le_bytes(), data.kind().0);
            let rest = u32::from_le_bytes([kind, operand.subreg(), low, high]);
            // No class id reaches the top four bits, so the tag can go there.
            (0, u64::from(rest) << 32 | u64::from(data.ty().0))
        }
        OperandValue::Phys(reg) => (1, reg.0.into()),
        OperandValue::Imm(value) => (2, i64::try_from(value).is_ok().into()),
        OperandValue::Constant(constant) => (3, constant.format.bits().into()),
        OperandValue::Predicate(predicate) => (4, predicate.0.into()),
        OperandValue::Intrinsic(id) => (5, id.into()),
        OperandValue::SubregIndex(subreg) => (6, subreg.into()),
        OperandValue::Symbol(..) => (7, 0),
        _ => (8, 0),
    };
    tag << 60 | detail
}

impl Semantics<'_> {
    /// The index in `scratch.prepared` for `inst` on these inputs.
    pub(super) fn prepare(
        &mut self,
        function: &Function,
        inst: Inst,
        inputs: &[Datum],
    ) -> Result<usize, Unmodelled> {
        let (data, clears_rest) = (function.inst(inst), self.clears_rest(function, inst));
        let memory_bits = function.memory(inst).first().map_or(0, |memory| memory.bits);
        let key = &mut self.scratch.key;
        key.clear();
        key.push(
            u64::from(data.flags().0) << 32 | u64::from(data.opcode().0) << 16 | data.defs() as u64,
        );
        key.push(u64::from(memory_bits) << 1 | u64::from(clears_rest));
        key.extend(function.defs(inst).iter().map(|&def| shape(function, def)));
        let operands = explicit_inputs(function, inst).zip(inputs);
        key.extend(operands.map(|(operand, input)| {
            shape(function, operand) << 1 | u64::from(input.poison.is_zero())
        }));
        if let Some(&index) = self.scratch.indices.get(&key[..]) {
            return Ok(index);
        }
        let prepared = self.fold(function, inst, inputs)?;
        let Scratch { prepared: all, indices, key, .. } = &mut self.scratch;
        indices.insert(key.clone(), all.len());
        all.push(prepared);
        Ok(all.len() - 1)
    }

    fn fold(
        &mut self,
        function: &Function,
        inst: Inst,
        inputs: &[Datum],
    ) -> Result<Prepared, Unmodelled> {
        let explicit: Vec<_> = explicit_inputs(function, inst).collect();
        let general = self.behaviour(self.subject(function, inst, &explicit))?;
        let operand = |index: usize| explicit.get(index).map(|&operand| function.value(operand));
        let input = |terms: &mut Terms, port: Port, width| {
            let known = match port {
                Port::Operand(index) => match operand(index) {
                    Some(OperandValue::Predicate(predicate)) => Some(predicate.0.into()),
                    _ => None,
                },
                Port::Poison(index) => inputs[index].poison.is_zero().then_some(0),
                Port::IsSymbol(index) => {
                    Some(matches!(operand(index), Some(OperandValue::Symbol(..))).into())
                }
                Port::IsFixed(index) => {
                    let reg = explicit.get(index).and_then(|operand| operand.as_phys());
                    let declared = reg.and_then(|reg| self.model.registers.get(usize::from(reg.0)));
                    Some(declared.is_some_and(|declared| declared.value.is_some()).into())
                }
                Port::Flag(flag) => Some(function.inst(inst).flags().contains(flag).into()),
                Port::Ordering | Port::Symbol(..) | Port::Register(_) | Port::Quiets => None,
            };
            match known {
                Some(value) => terms.constant(value, width),
                None => terms.input(port.id(), width),
            }
        };
        let mut terms = Terms::default();
        let outputs = terms.inline(&general, input, |terms, request| {
            match terms.as_constant(request.condition) {
                Some(0) if request.primitive != Primitive::Undefined => {
                    terms.constant(0, request.width)
                }
                _ => record(terms, request),
            }
        });
        let declared = self.model.inst(function.opcode(inst));
        let implicit = declared
            .iter()
            .flat_map(|declared| &declared.implicit_defs)
            .map(|&reg| self.model.register(reg).bits);
        let explicit_bits =
            function.defs(inst).iter().map(|&def| self.slot(function, def).total_bits());
        Ok(Prepared {
            behaviour: Behaviour::with_poisons(terms.program, outputs.values, outputs.poisons),
            result_bits: explicit_bits.chain(implicit).collect(),
            inputs: explicit.iter().map(|&operand| self.slot(function, operand)).collect(),
        })
    }

    /// See [`Pseudo::clears_rest`].
    fn clears_rest(&self, function: &Function, inst: Inst) -> bool {
        let def = || {
            function
                .reg_of(*function.inputs(inst).get(1).filter(|operand| operand.subreg() == 0)?)?
                .def()
        };
        let clears = |&part: &Operand| match function.value(part) {
            OperandValue::SubregIndex(subreg) => self.subreg(subreg).is_some_and(|own| own.clears),
            _ => false,
        };
        function.opcode(inst) == opcode::SUBREG_TO_REG
            && function.inputs(inst).last().is_some_and(clears)
            && def().is_some_and(|def| self.model.inst(function.opcode(def)).is_some())
    }

    fn slot(&self, function: &Function, operand: Operand) -> Slot {
        let model = self.model;
        let bits = match function.value(operand) {
            OperandValue::Reg(reg) => {
                let data = function.reg(reg);
                let class = data.class().and_then(|class| model.classes.get(class.index()?));
                let part = self.part(operand.subreg()).map(|part| part.1);
                if data.ty() != Type::NONE && part.is_none() && class.is_none() {
                    let kind = model.kind(data.kind());
                    let plain = Slot {
                        lanes: data.ty().lanes(),
                        ..Slot::plain(model.lane_bits(data.ty()))
                    };
                    return Slot {
                        boolean: kind.map_or(plain.boolean, |kind| kind.boolean),
                        ..plain
                    };
                }
                part.or(class.map(|class| class.bits))
            }
            OperandValue::Phys(reg) => model.registers.get(usize::from(reg.0)).map(|reg| reg.bits),
            OperandValue::Constant(constant) => Some(constant.format.bits().max(64)),
            OperandValue::Imm(value) if i64::try_from(value).is_err() => Some(128),
            _ => None,
        };
        Slot::plain(bits.unwrap_or(64))
    }

    fn subject(&self, function: &Function, inst: Inst, inputs: &[Operand]) -> Subject {
        let (model, opcode) = (self.model, function.opcode(inst));
        if model.inst(opcode).is_some() {
            return Subject::Flagged(opcode, function.inst(inst).flags() - Flags::INHERITED);
        }
        let slots = |operands: &[Operand]| -> Vec<Slot> {
            operands.iter().map(|&operand| self.slot(function, operand)).collect()
        };
        let (results, input_slots) = (slots(function.defs(inst)), slots(inputs));
        let mut values = inputs.iter().map(|&operand| function.value(operand));
        if model.is_generic(opcode) {
            let intrinsic = match values.next() {
                Some(OperandValue::Intrinsic(id)) => Some(id),
                _ => None,
            };
            let memory_bits = function.memory(inst).first().map_or(0, |memory| memory.bits);
            return Subject::Generic(
                opcode,
                intrinsic,
                Signature { results, inputs: input_slots, memory_bits },
            );
        }
        let parts = values.filter_map(|value| match value {
            OperandValue::SubregIndex(subreg) => self.part(subreg),
            _ => None,
        });
        Subject::Pseudo(Pseudo {
            opcode,
            result: results.first().map(|slot| slot.total_bits()),
            inputs: input_slots.iter().map(|slot| slot.total_bits()).collect(),
            parts: parts.collect(),
            clears_rest: self.clears_rest(function, inst),
        })
    }
}
