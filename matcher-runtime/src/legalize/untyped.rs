//! Finds the floats in a function that spells them as scalars, as LLVM's MIR does.
//!
//! A register is a float if its def makes one, or if its def could make either and a user wants
//! one. A user that wants the other sort gets a cast.

use crate::Target;
use crate::ir::opcode::*;
use crate::ir::{Bank, Function, Inst, Operand, Role, Type};
use alloc::{vec, vec::Vec};

/// What an instruction wants of one operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wish {
    Float,
    Integer,
    /// The same sort as its result.
    AsResult,
    Either,
}

pub(super) fn mark_floats(target: &Target, function: &mut Function) {
    let first = function.blocks().next().and_then(|entry| function.insts(entry).next());
    if first.is_some_and(|inst| function.opcode(inst) == G_ARGUMENTS)
        || function.regs.iter().any(|reg| reg.ty.is_float())
    {
        return;
    }
    let insts: Vec<_> =
        function.all_insts().filter(|&inst| !function.opcode(inst).is_debug()).collect();
    let mut wanted = vec![false; function.regs.len()];
    for &inst in insts.iter().rev() {
        let operands = function.operands(inst);
        let result_is_wanted =
            operands.first().and_then(|def| wanted.get(def.reg_key())) == Some(&true);
        for (index, operand) in operands.iter().enumerate().skip(function.inst(inst).defs()) {
            let wish = wish(target, function, inst, index);
            if let Some(own) = wanted.get_mut(operand.reg_key()) {
                *own |= wish == Wish::Float || wish == Wish::AsResult && result_is_wanted;
            }
        }
    }
    for &inst in &insts {
        for index in 0..function.inst(inst).defs() {
            let Some(def) = function.operands(inst)[index].as_reg() else { continue };
            let own = *function.reg(def);
            let is_float = match wish(target, function, inst, index) {
                Wish::Float => true,
                Wish::Integer => false,
                _ => {
                    wanted[def.0 as usize]
                        || is_for_floats(target, own.ty, own.bank)
                        || passes_float(target, function, inst)
                }
            };
            function.regs[def.0 as usize].ty = retyped(own.ty, is_float);
        }
    }
    for inst in insts.into_iter() {
        cast_inputs(target, function, inst);
    }
}

fn passes_float(target: &Target, function: &Function, inst: Inst) -> bool {
    let mut inputs = function.operands(inst).iter().enumerate().skip(function.inst(inst).defs());
    inputs.any(|(index, &input)| {
        function.reg_of(input).is_some_and(|reg| reg.ty.is_float())
            && wish(target, function, inst, index) == Wish::AsResult
    })
}

fn cast_inputs(target: &Target, function: &mut Function, inst: Inst) {
    let result =
        function.defs(inst).first().and_then(|&def| function.reg_of(def)).map(|reg| reg.ty);
    for index in function.inst(inst).defs()..function.operands(inst).len() {
        let input = function.operands(inst)[index];
        let Some(own) = function.reg_of(input).map(|reg| reg.ty) else { continue };
        let ty = match (wish(target, function, inst, index), result) {
            (Wish::Float, _) => retyped(own, true),
            (Wish::Integer, _) => retyped(own, false),
            // A phi casts its inputs in their own blocks.
            (Wish::AsResult, Some(result)) if function.opcode(inst) != G_PHI => {
                retyped(own, result.is_float())
            }
            _ => own,
        };
        if ty != own {
            let cast = function.add_reg(target, ty, Bank::NONE);
            function.insert(inst, G_BITCAST, &[Operand::def(cast), input]);
            function.set_operand(inst, index, cast.into());
        }
    }
}

fn retyped(ty: Type, is_float: bool) -> Type {
    let float = ty.scalar_bits().and_then(Type::float).filter(|_| is_float);
    float.map_or(ty.plain(), |lane| ty.with_element(lane))
}

fn is_for_floats(target: &Target, ty: Type, bank: Bank) -> bool {
    !ty.is_vector() && target.kind(target.kind_of(ty, bank)).is_some_and(|row| row.floats)
}

fn wish(target: &Target, function: &Function, inst: Inst, index: usize) -> Wish {
    let (opcode, defs, operands) =
        (function.opcode(inst), function.inst(inst).defs(), function.operands(inst));
    if let (COPY, Some(other)) = (opcode, operands.get(index ^ 1).and_then(|own| own.as_phys())) {
        let bank = target.register(other).map_or(Bank::NONE, |row| target.bank_of(row.class));
        let ty = function.reg_of(operands[index]).map_or(Type::NONE, |reg| reg.ty);
        return match (is_for_floats(target, ty, bank), index) {
            (true, _) => Wish::Float,
            (false, 0) if !ty.is_vector() && bank != Bank::NONE => Wish::Integer,
            _ => Wish::Either,
        };
    }
    let Some(shape) = opcode.shared().map(|shared| shared.shape) else { return Wish::Either };
    match index.checked_sub(defs).map_or(shape.def(index), |input| shape.input(input)) {
        Role::Scalar(ty) | Role::Value(ty) if opcode.wants_float(ty) => Wish::Float,
        Role::Scalar(_) => Wish::Integer,
        Role::Value(_)
            if matches!(
                opcode,
                G_ICMP | G_EXTRACT | G_INSERT | G_MEMSET | G_SEXTLOAD | G_ZEXTLOAD
            ) =>
        {
            Wish::Integer
        }
        Role::Value(_)
            if (G_ATOMIC_CMPXCHG_WITH_SUCCESS..=G_ATOMICRMW_USUB_SAT).contains(&opcode) =>
        {
            Wish::Integer
        }
        role if defs > 0 && role == shape.def(0) && index >= defs => Wish::AsResult,
        _ => Wish::Either,
    }
}
