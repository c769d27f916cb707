//! Evaluates a table's expressions on what a match has captured.

use super::{State, state::group_of};
use crate::ir::{Function, Inst, MemFlags, Operand};
use crate::table::{Input, Property};
use crate::{Target, known_bits};

impl State {
    #[inline(always)]
    pub(super) fn eval(
        &mut self,
        target: &Target,
        function: &Function,
        base: usize,
        id: u32,
    ) -> u128 {
        let (table, State { slots, mis, evaluator, .. }) = (target.table(), self);
        let nodes = &table.nodes[table.exprs[id as usize].range()];
        evaluator.eval(nodes, &table.constants, |input| {
            let Input { subject, property } = Input::from_id(input.into());
            let slot = base + subject as usize;
            let operand = slots.get(slot);
            match operand.number() {
                Some(number) if property == Property::Value => number as u128,
                _ => {
                    read(target, function, operand, mis[group_of(slot)].inst, property).unwrap_or(0)
                }
            }
        })
    }
}

/// A property of the operand in a slot, or of the instruction of its group.
#[inline(never)]
fn read(
    target: &Target,
    function: &Function,
    operand: Operand,
    inst: Inst,
    property: Property,
) -> Option<u128> {
    let reg = || function.reg_of(operand).and(operand.as_reg());
    let symbol = || function.symbol_of(operand);
    let memory = || function.insts.get(inst.0 as usize).and_then(|_| function.memory(inst).first());
    let has = |flag| Some(memory()?.flags.contains(flag));
    Some(match property {
        Property::Value => function.number(operand)? as u128,
        Property::Width => target.lane_bits(function.reg_of(operand)?.ty).into(),
        Property::KnownZeros => known_bits::known_bits(target, function, reg()?).zeros.into(),
        Property::KnownOnes => known_bits::known_bits(target, function, reg()?).ones.into(),
        Property::SignBits => known_bits::sign_bits(target, function, reg()?).into(),
        Property::Uses => function.reg_of(operand)?.uses.into(),
        Property::Offset => symbol()?.offset as u128,
        Property::DsoLocal => symbol()?.facts.dso_local.into(),
        Property::ThreadLocal => symbol()?.facts.thread_local.into(),
        Property::TlsModel => symbol()?.facts.tls_model.into(),
        Property::ExternWeak => symbol()?.facts.extern_weak.into(),
        Property::IsFunction => symbol()?.facts.function.into(),
        Property::SymbolAlign => 1u128.checked_shl(symbol()?.facts.align_log2.into())?,
        Property::SymbolSize => symbol()?.facts.size.into(),
        Property::MemoryBits => memory()?.bits.into(),
        Property::MemoryAlign => 1u128.checked_shl(memory()?.align_log2.into())?,
        Property::MemorySpace => memory()?.space.into(),
        Property::Volatile => has(MemFlags::VOLATILE)?.into(),
        Property::Invariant => has(MemFlags::INVARIANT)?.into(),
        Property::NonTemporal => has(MemFlags::NON_TEMPORAL)?.into(),
    })
}
