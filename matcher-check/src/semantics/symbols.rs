//! Where the evaluator puts symbols, and what each kind of instruction can learn of one.

use super::run::GOT_BITS;
use super::{Behaviour, Datum, Facet, Port, Semantics, State, Subject, Unmodelled, run};
use matcher_gen::model::{Step, Value};
use matcher_runtime::Features;
use matcher_runtime::ir::{Function, MemSource, Symbol, SymbolKind};
use std::hash::BuildHasher;
use std::sync::Arc;

/// Where the evaluator puts what a function names.
pub const FRAMES: u64 = 0x1000_0000;
pub const FIXED_FRAMES: u64 = 0x1800_0000;
const POOL: u64 = 0x2000_0000;
const JUMP_TABLES: u64 = 0x2800_0000;
const SYMBOLS: u64 = 0x3000_0000;
/// High enough for a sum of the thread pointer and a distance to overflow.
const THREAD_LOCALS: u64 = 0x7000_0000_3000_0000;

pub fn place(base: u64, number: u32) -> u64 {
    base + (u64::from(number) << 16)
}

pub fn address(function: &Function, symbol: Symbol) -> u64 {
    let base = match symbol.kind {
        SymbolKind::Global(text) | SymbolKind::External(text) | SymbolKind::Label(text) => {
            // Low bits that are not all clear put a split into high and low parts to the test.
            let hash = rustc_hash::FxBuildHasher.hash_one(function.text(text)) >> 36;
            let area = if symbol.facts.thread_local { THREAD_LOCALS } else { SYMBOLS };
            (area + hash) & !0 << symbol.facts.align_log2.min(28)
        }
        SymbolKind::JumpTable(number) => place(JUMP_TABLES, number),
        SymbolKind::ConstantPool(number) => place(POOL, number) + 0x8880,
        _ => SYMBOLS,
    };
    base.wrapping_add_signed(symbol.offset)
}

/// What a load that a rule made for itself reads.
pub fn constant_memory(function: &Function, source: MemSource, at: u64) -> Option<Datum> {
    // The legalizer's tables hold distances from their start.
    let (number, entry) = ((at.wrapping_sub(JUMP_TABLES) >> 16) as u32, (at & 0xffff) as usize / 4);
    let block = function.jump_table(number).and_then(|table| table.get(entry));
    if let (MemSource::JumpTable, Some(block)) = (source, block) {
        return Some(Datum::new(
            u64::from(block.0).wrapping_sub(place(JUMP_TABLES, number)).into(),
        ));
    }
    match source {
        MemSource::Got | MemSource::JumpTable => Some(Datum::new((at ^ GOT_BITS).into())),
        MemSource::ConstantPool => {
            let entry = function.pool_entries().find(|entry| place(POOL, entry.0) + 0x8880 == at);
            Some(entry.map_or(Datum::UNDEFINED, |entry| Datum::new(entry.1.bits)))
        }
        _ => None,
    }
}

/// A facet of a symbol that has no target flag.
pub fn facet(function: &Function, symbol: Symbol, facet: Facet, state: &State) -> Datum {
    let (facts, is_global) = (symbol.facts, matches!(symbol.kind, SymbolKind::Global(_)));
    let is_near = !is_global || !facts.thread_local && (facts.dso_local || !state.is_pic);
    let is_reached = match facet {
        Facet::TlsModel => return Datum::new(facts.tls_model.into()),
        Facet::Offset => return Datum::new(symbol.offset as u128),
        Facet::Address => is_near,
        Facet::Absolute => is_near && !state.is_pic,
        Facet::Relative => is_near && !(is_global && facts.extern_weak),
        Facet::InGot => !facts.thread_local && symbol.offset == 0,
        Facet::OfThread => facts.thread_local,
    };
    if is_reached { Datum::new(address(function, symbol).into()) } else { Datum::UNDEFINED }
}

impl Semantics<'_> {
    /// Whether the target knows of other modules: some rule asks for `Pic`, or names a place in the GOT.
    pub fn serves_pic(&mut self) -> bool {
        if let Some(known) = self.serves_pic {
            return known;
        }
        let cases = &self.model.cases;
        let mut operands = cases.iter().flat_map(|case| &case.steps).flat_map(Step::operands);
        let reads_got =
            |own: Arc<Behaviour>| own.ports().any(|port| port == Port::Symbol(0, Facet::InGot));
        let serves = cases.iter().any(|case| case.needs.features().intersects(Features::PIC))
            || operands.any(|operand| match operand.value {
                Value::Symbol { flag, .. } => {
                    self.behaviour(Subject::SymbolFlag(flag)).is_ok_and(reads_got)
                }
                _ => false,
            });
        *self.serves_pic.insert(serves)
    }

    /// The value of a symbol with a target flag, which is 0 for none, in a target instruction.
    pub(super) fn symbol_value(
        &mut self,
        function: &Function,
        (symbol, flag): (Symbol, u16),
        state: &State,
    ) -> Result<Datum, Unmodelled> {
        let model = self.model;
        let input = |port| match port {
            Port::Symbol(_, own) => facet(function, symbol, own, state),
            Port::Register(reg) => state.physical(model, reg),
            Port::IsSymbol(_) => Datum::new(1),
            Port::IsFixed(_) => Datum::new(0),
            _ => facet(function, symbol, Facet::Address, state),
        };
        if flag == 0 {
            return Ok(input(Port::Operand(0)));
        }
        let behaviour = self.behaviour(Subject::SymbolFlag(flag))?;
        Ok(run(&behaviour, input, |_, _| Datum::UNDEFINED).results.remove(0))
    }
}
