//! Runs one instruction of a function, generic or selected.

use super::prepare::{Scratch, explicit_inputs};
use super::run::{GOT_BITS, run_in};
use super::{Datum, Event, Outcome, Port, Semantics, State, Subject, Unmodelled, run};
use matcher_runtime::ir::{Function, Inst, MemSource, Operand, OperandValue, Symbol, SymbolKind};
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
        _ => SYMBOLS,
    };
    base.wrapping_add_signed(symbol.offset)
}

/// What a load that a rule made for itself reads.
fn constant_memory(function: &Function, source: MemSource, at: u64) -> Option<Datum> {
    match source {
        MemSource::Got | MemSource::JumpTable => Some(Datum::new((at ^ GOT_BITS).into())),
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
    /// the GOT, the constant pool and jump tables are not reported.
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
        let Scratch { inputs, values, .. } = &mut self.scratch;
        let (mut inputs, mut values) = (std::mem::take(inputs), std::mem::take(values));
        inputs.clear();
        for operand in explicit_inputs(function, inst) {
            inputs.push(self.read(function, operand, state)?);
        }
        let declared = model.inst(opcode);
        if let Some(declared) = declared {
            inputs.resize(declared.inputs.len(), Datum::UNDEFINED);
            inputs.extend(declared.implicit_uses.iter().map(|&reg| state.physical(model, reg)));
        }
        let prepared = self.prepare(function, inst, &inputs)?;
        let prepared = &self.scratch.prepared[prepared];
        let memory = function.memory(inst).first().copied().unwrap_or_default();
        let port = |port| match port {
            Port::Operand(index) => inputs[index],
            Port::Address(index) => {
                let symbol = explicit_inputs(function, inst)
                    .nth(index)
                    .and_then(|operand| function.symbol_of(operand));
                symbol.map_or(Datum::UNDEFINED, |&symbol| {
                    Datum::new(address(function, symbol).into())
                })
            }
            _ => Datum::new(memory.ordering as u128),
        };
        let read = |at, bits| {
            constant_memory(function, memory.source, at).unwrap_or_else(|| state.load(at, bits))
        };
        let mut outcome = run_in(&mut values, &prepared.behaviour, port, read);
        (self.scratch.inputs, self.scratch.values) = (inputs, values);
        if prepared.spreads_poison {
            outcome.results.fill(Datum::POISON);
        }
        if matches!(memory.source, MemSource::Got | MemSource::ConstantPool | MemSource::JumpTable)
        {
            outcome.events.retain(|event| !matches!(event, Event::Load { .. }));
        }
        for event in &outcome.events {
            if let Event::Store { address, bits, value, .. } = *event {
                state.store(address, bits, value);
            }
        }
        let implicit = declared.iter().flat_map(|declared| &declared.implicit_defs);
        let defs =
            function.defs(inst).iter().copied().chain(implicit.map(|&reg| Operand::phys(reg)));
        for ((def, &result), &bits) in defs.zip(&outcome.results).zip(&prepared.result_bits) {
            let value = Datum::UNDEFINED.with_part(result, 0, bits);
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
}
