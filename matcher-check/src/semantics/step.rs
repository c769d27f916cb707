//! Runs one instruction of a function, generic or selected.

use super::run::GOT_BITS;
use super::{
    Datum, Event, Outcome, Port, Pseudo, Semantics, Signature, Slot, State, Subject, Unmodelled,
    run,
};
use matcher_runtime::ir::{
    Function, Inst, MemSource, Operand, OperandValue, RegFlags, Symbol, SymbolKind, Type, opcode,
};
use std::hash::BuildHasher;

/// Where the evaluator puts what a function names.
const FRAMES: u64 = 0x1000_0000;
const FIXED_FRAMES: u64 = 0x1800_0000;
const POOL: u64 = 0x2000_0000;
const JUMP_TABLES: u64 = 0x2800_0000;
const SYMBOLS: u64 = 0x3000_0000;

fn place(base: u64, number: u32) -> u64 {
    base + (u64::from(number) << 16)
}

fn address(function: &Function, symbol: Symbol) -> u64 {
    let base = match symbol.kind {
        SymbolKind::Global(text) | SymbolKind::External(text) | SymbolKind::Label(text) => {
            // Low bits that are not all clear put a split into high and low parts to the test.
            let hash = rustc_hash::FxBuildHasher.hash_one(function.text(text)) >> 36;
            (SYMBOLS + hash) & !0 << symbol.facts.align_log2.min(28)
        }
        SymbolKind::JumpTable(number) => place(JUMP_TABLES, number),
        SymbolKind::ConstantPool(number) => place(POOL, number) + 0x8880,
    };
    base.wrapping_add_signed(symbol.offset)
}

/// What a load that a rule made for itself reads.
fn constant_memory(function: &Function, source: MemSource, at: u64) -> Option<Datum> {
    match source {
        MemSource::Got => Some(Datum::new((at ^ GOT_BITS).into())),
        MemSource::ConstantPool => {
            let entry = function.pool_entries().find(|entry| place(POOL, entry.0) + 0x8880 == at);
            Some(entry.map_or(Datum::UNDEFINED, |entry| Datum::new(entry.1.bits)))
        }
        _ => None,
    }
}

impl Semantics<'_> {
    /// Runs `inst`, writing its results and stores to `state`.
    ///
    /// Branches are only reported, and phis, calls and returns are the caller's to run. Loads from
    /// the GOT and the constant pool are not reported.
    pub fn step(
        &mut self,
        function: &Function,
        inst: Inst,
        state: &mut State,
    ) -> Result<Outcome, Unmodelled> {
        let (model, opcode) = (self.model, function.opcode(inst));
        if opcode.is_debug() {
            return Ok(Outcome::default());
        }
        let is_explicit = |operand: &&Operand| !operand.flags().contains(RegFlags::IMPLICIT);
        let explicit: Vec<Operand> =
            function.inputs(inst).iter().filter(is_explicit).copied().collect();
        let inputs = explicit.iter().map(|&operand| self.read(function, operand, state));
        let mut inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let mut defs = function.defs(inst).to_vec();
        if let Some(declared) = model.inst(opcode) {
            inputs.resize(declared.inputs.len(), Datum::UNDEFINED);
            inputs.extend(declared.implicit_uses.iter().map(|&reg| state.physical(model, reg)));
            defs.extend(declared.implicit_defs.iter().map(|&reg| Operand::phys(reg)));
        }
        let behaviour = self.behaviour(self.subject(function, inst, &explicit))?;
        let memory = function.memory(inst).first().copied().unwrap_or_default();
        let port = |port| match port {
            Port::Operand(index) => inputs[index],
            Port::Poison(index) => Datum::new(inputs[index].poison.into()),
            Port::IsSymbol(index) => Datum::new(
                explicit
                    .get(index)
                    .is_some_and(|&operand| function.symbol_of(operand).is_some())
                    .into(),
            ),
            Port::Flag(flag) => Datum::new(function.inst(inst).flags().contains(flag).into()),
            Port::Ordering => Datum::new(memory.ordering as u128),
        };
        let read = |at, bits| {
            constant_memory(function, memory.source, at).unwrap_or_else(|| state.load(at, bits))
        };
        let mut outcome = run(&behaviour, port, read);
        let spreads = |(index, input): (usize, &Datum)| {
            input.poison && !behaviour.handles_poison.contains(&index)
        };
        if model.inst(opcode).is_none() && inputs.iter().enumerate().any(spreads) {
            outcome.results.fill(Datum::POISON);
        }
        if matches!(memory.source, MemSource::Got | MemSource::ConstantPool) {
            outcome.events.retain(|event| !matches!(event, Event::Load { .. }));
        }
        for event in &outcome.events {
            if let Event::Store { address, bits, value, .. } = *event {
                state.store(address, bits, value);
            }
        }
        for (&def, &result) in defs.iter().zip(&outcome.results) {
            let value =
                Datum::UNDEFINED.with_part(result, 0, self.slot(function, def).total_bits());
            match function.value(def) {
                OperandValue::Reg(reg) => state.set_reg(reg, value),
                OperandValue::Phys(reg) => state.set_physical(model, reg, value),
                _ => {}
            }
        }
        Ok(outcome)
    }

    /// The value of an operand. A block's is its number.
    pub fn read(
        &mut self,
        function: &Function,
        operand: Operand,
        state: &State,
    ) -> Result<Datum, Unmodelled> {
        let bits = match function.value(operand) {
            OperandValue::Reg(reg) => {
                let part = self.part(operand.subreg());
                let (offset, bits) = part.unwrap_or((0, 128));
                return Ok(Datum::UNDEFINED.with_part(state.reg(reg).part(offset, bits), 0, bits));
            }
            OperandValue::Phys(reg) => return Ok(state.physical(self.model, reg)),
            OperandValue::Imm(value) => value as u128,
            OperandValue::Constant(constant) => constant.bits,
            OperandValue::Predicate(predicate) => predicate.0.into(),
            OperandValue::Block(block) => block.0.into(),
            OperandValue::Frame(number) => place(FRAMES, number).into(),
            OperandValue::FixedFrame(number) => place(FIXED_FRAMES, number).into(),
            OperandValue::Symbol(symbol, 0) => address(function, symbol).into(),
            OperandValue::Symbol(symbol, flag) => {
                let address = Datum::new(address(function, symbol).into());
                let behaviour = self.behaviour(Subject::SymbolFlag(flag))?;
                return Ok(run(&behaviour, |_| address, |_, _| Datum::UNDEFINED).results[0]);
            }
            _ => 0,
        };
        Ok(Datum::new(bits))
    }

    /// The offset and width of a subregister index.
    pub(crate) fn part(&self, subreg: u8) -> Option<(u32, u32)> {
        let declared = self.model.subregs.get(usize::from(subreg).checked_sub(1)?)?;
        Some((declared.offset, declared.bits))
    }

    fn slot(&self, function: &Function, operand: Operand) -> Slot {
        let model = self.model;
        let bits = match function.value(operand) {
            OperandValue::Reg(reg) => {
                let data = function.reg(reg);
                let class = data.class().and_then(|class| model.classes.get(class.index()?));
                let part = self.part(operand.subreg()).map(|part| part.1);
                if data.ty() != Type::NONE && part.is_none() && class.is_none() {
                    let kind = model.kinds.get(usize::from(data.kind().0).wrapping_sub(1));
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
            return Subject::Inst(opcode);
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
        let inserted = inputs.get(1).filter(|operand| operand.subreg() == 0);
        let def = inserted.and_then(|&operand| function.reg_of(operand)?.def());
        Subject::Pseudo(Pseudo {
            opcode,
            result: results.first().map(|slot| slot.total_bits()),
            inputs: input_slots.iter().map(|slot| slot.total_bits()).collect(),
            parts: parts.collect(),
            clears_rest: opcode == opcode::SUBREG_TO_REG
                && def.is_some_and(|def| model.inst(function.opcode(def)).is_some()),
        })
    }
}
