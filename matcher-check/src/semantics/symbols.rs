//! Where the evaluator puts symbols, and what each kind of instruction can learn of one.

use super::catalogue::{Semantics, Subject};
use super::datum::Datum;
use super::run::{GOT_BITS, run_in};
use super::state::State;
use super::unmodelled::Unmodelled;
use matcher_gen::model::{Step, Value};
use matcher_gen::semantics::{Behaviour, Facet, Port};
use matcher_runtime::Features;
use matcher_runtime::expr::signed;
use matcher_runtime::ir::{Function, MemSource, OperandValue, Symbol, SymbolKind};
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

/// How far symbols lie from [`State::crowded_at`] at most, and the distance between slots there.
const CROWD: u64 = 0x2000;
const CROWDED_SLOT: u64 = 0x40;

pub fn frame(base: u64, number: u32, state: &State) -> u64 {
    let crowded = |at: u64| at.wrapping_add(CROWDED_SLOT * u64::from(number));
    state.crowded_at.map_or(place(base, number), crowded)
}

pub fn address(function: &Function, symbol: Symbol, state: &State) -> u64 {
    let usual = usual_address(function, symbol);
    let has_contents = match symbol.kind {
        SymbolKind::ConstantPool(number) => function.pool_entries().any(|entry| entry.0 == number),
        kind => matches!(kind, SymbolKind::JumpTable(_)),
    };
    let Some(at) = state.crowded_at.filter(|_| !has_contents) else {
        return usual.wrapping_add_signed(symbol.offset);
    };
    let align = 1 << symbol.facts.align_log2.clamp(4, 28);
    let near = at + (((usual ^ state.layout) % CROWD) >> (state.layout >> 32 & 7));
    near.next_multiple_of(align).wrapping_add_signed(symbol.offset)
}

fn usual_address(function: &Function, symbol: Symbol) -> u64 {
    match symbol.kind {
        SymbolKind::Global(text) | SymbolKind::External(text) | SymbolKind::Label(text) => {
            // Low bits that are not all clear put a split into high and low parts to the test.
            let hash = rustc_hash::FxBuildHasher.hash_one(function.text(text)) >> 36;
            let area = if symbol.facts.thread_local { THREAD_LOCALS } else { SYMBOLS };
            (area + hash) & !0 << symbol.facts.align_log2.min(28)
        }
        SymbolKind::JumpTable(number) => place(JUMP_TABLES, number),
        SymbolKind::ConstantPool(number) => place(POOL, number) + 0x8880,
        _ => SYMBOLS,
    }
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
    if is_reached { Datum::new(address(function, symbol, state).into()) } else { Datum::UNDEFINED }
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

    /// Whether a linker would take the addresses that `state` gives a selected function's symbols.
    pub fn links(&mut self, function: &Function, state: &State) -> bool {
        let model = self.model;
        function.all_insts().all(|inst| {
            let params = model.inst(function.opcode(inst)).map_or(&[][..], |own| &own.inputs[..]);
            function.inputs(inst).iter().enumerate().all(|(at, &operand)| {
                let OperandValue::Symbol(symbol, flag) = function.value(operand) else {
                    return true;
                };
                let Ok((value, true)) = self.symbol_value(function, (symbol, flag), state) else {
                    return false;
                };
                let kind = params.get(at).and_then(|param| param.kind.imm);
                let (Some(kind), Some(bits)) = (kind, value.known()) else { return true };
                let (least, greatest) = model.immediates[kind].range;
                let readings = [bits as i128, signed(bits, value.width.min(64))];
                readings.iter().any(|own| (least.into()..=greatest.into()).contains(own))
            })
        })
    }

    /// The value of a symbol with a target flag, which is 0 for none, in a target instruction, and
    /// whether what the flag assumes is true.
    pub(super) fn symbol_value(
        &mut self,
        function: &Function,
        (symbol, flag): (Symbol, u16),
        state: &State,
    ) -> Result<(Datum, bool), Unmodelled> {
        let model = self.model;
        let input = |port| match port {
            Port::Symbol(_, own) => facet(function, symbol, own, state),
            Port::Register(reg) => state.physical(model, reg),
            Port::IsSymbol(_) => Datum::new(1),
            Port::IsFixed(_) => Datum::new(0),
            _ => facet(function, symbol, Facet::Address, state),
        };
        if flag == 0 {
            return Ok((input(Port::Operand(0)), true));
        }
        let behaviour = self.behaviour(Subject::SymbolFlag(flag))?;
        let read = |_, _| Datum::UNDEFINED;
        let mut outcome =
            run_in(&mut Vec::new(), &behaviour, input, read, (None, state.crowded_at));
        Ok((outcome.results.remove(0), !outcome.undefined))
    }
}
