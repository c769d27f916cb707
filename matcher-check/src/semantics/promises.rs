//! What flags such as `nsw` mean on a target instruction.
//!
//! LLVM's later passes believe them, so where a flag is untrue the result may be anything. Unless
//! the semantics read the flag themselves, it means what it does on the generic opcode for the
//! operation that gives the result.

use super::generic;
use super::terms::{Terms, record};
use matcher_gen::expr::{Definition, Float, Id, Operator::*, Primitive};
use matcher_gen::semantics::{Behaviour, Port, Signature, Slot};
use matcher_runtime::ir::{Flags, Opcode, opcode::*};

/// The behaviour of an instruction that may have `flags`. It reads each that has a meaning there.
pub fn with_flags(raw: &Behaviour, flags: Flags) -> Behaviour {
    let mut terms = Terms::default();
    let mut untrue = terms.boolean(false);
    let input = |terms: &mut Terms, port: Port, width| match port {
        Port::Flag(flag) if !flags.contains(flag) => terms.boolean(false),
        _ => terms.input(port.id(), width),
    };
    let outputs = terms.inline(raw, input, |terms, request| match request.primitive {
        Primitive::Poison => {
            untrue = terms.or(untrue, request.condition);
            untrue
        }
        Primitive::Spoil => blurred(terms, request.arguments[0], request.arguments[1]),
        _ => record(terms, request),
    });
    let mut results = outputs.values;
    let explained = raw.ports().fold(Flags::empty(), |explained, port| match port {
        Port::Flag(flag) => explained | flag,
        _ => explained,
    });
    if let Some(Some(result)) = results.first_mut().filter(|_| !(flags - explained).is_empty())
        && let Some(lanes) = broken(&mut terms, *result, flags - explained)
    {
        let width = terms.width(lanes);
        let junk = terms.undefined(width);
        let junk = terms.and(junk, lanes);
        *result = terms.binary(Xor, *result, junk);
    }
    results.iter_mut().flatten().for_each(|result| *result = blurred(&mut terms, *result, untrue));
    Behaviour::new(terms.program, results)
}

fn blurred(terms: &mut Terms, value: Id, condition: Id) -> Id {
    if terms.as_constant(condition) == Some(0) {
        return value;
    }
    let width = terms.width(value);
    let junk = terms.undefined(width);
    terms.select(condition, junk, value)
}

/// The bits of `value` that come from an operation of which a flag is untrue.
fn broken(terms: &mut Terms, value: Id, flags: Flags) -> Option<Id> {
    let width = terms.width(value);
    let pair = |terms: &mut Terms, parts: [Id; 2]| {
        let masks = parts.map(|part| broken(terms, part, flags));
        let zeros = parts.map(|part| terms.width(part)).map(|width| terms.constant(0, width));
        masks[0].or(masks[1]).map(|_| [0, 1].map(|at| masks[at].unwrap_or(zeros[at])))
    };
    let untrue = match *terms.definition(value) {
        Definition::Apply(Concat, [high, low, _]) => {
            return pair(terms, [high, low]).map(|[high, low]| terms.binary(Concat, high, low));
        }
        Definition::Apply(Select, [condition, then, otherwise]) => {
            return pair(terms, [then, otherwise]).map(|[a, b]| terms.select(condition, a, b));
        }
        Definition::Apply(Zext | Sext, [narrow, ..]) => {
            return broken(terms, narrow, flags).map(|mask| terms.sext(mask, width));
        }
        // The low bits of these are the same operation on the low bits.
        Definition::Extract(wide, 0) => match *terms.definition(wide) {
            Definition::Apply(Add | Sub | Mul | Shl | Or, _) => {
                let (opcode, operands) = operation(terms, wide)?;
                let operands: Vec<_> = operands.iter().map(|&id| terms.zext(id, width)).collect();
                is_untrue(terms, opcode, &operands, width, flags)?
            }
            _ => return None,
        },
        _ => {
            let (opcode, operands) = operation(terms, value)?;
            let mut untrue = is_untrue(terms, opcode, &operands, width, flags)?;
            // A sum of several terms keeps its promise at each step.
            for &term in operands.iter().filter(|_| matches!(opcode, G_ADD | G_SUB)) {
                if let Definition::Apply(Add | Sub, _) = terms.definition(term)
                    && let Some(mask) = broken(terms, term, flags)
                {
                    let is_broken = terms.is_set(mask);
                    untrue = terms.or(untrue, is_broken);
                }
            }
            untrue
        }
    };
    Some(terms.sext(untrue, width))
}

/// The generic opcode that computes a term, and its operands.
fn operation(terms: &mut Terms, value: Id) -> Option<(Opcode, Vec<Id>)> {
    let width = terms.width(value);
    if let Some(call) = terms.program.call_of(value) {
        let operands = call.arguments.split_last()?.1.to_vec();
        let opcode = match call.primitive {
            Primitive::Float(Float::Add) => G_FADD,
            Primitive::Float(Float::Sub) => G_FSUB,
            Primitive::Float(Float::Mul) => G_FMUL,
            Primitive::Float(Float::Div) => G_FDIV,
            Primitive::Float(Float::Fma) => G_FMA,
            Primitive::Float(Float::Sqrt) => G_FSQRT,
            _ => return None,
        };
        return Some((opcode, operands));
    }
    let Definition::Apply(operator, [a, b, _]) = *terms.definition(value) else { return None };
    let opcode = match operator {
        Neg => return Some((G_SUB, vec![terms.constant(0, width), a])),
        Add => G_ADD,
        Sub => G_SUB,
        Mul => G_MUL,
        Or => G_OR,
        Shl => G_SHL,
        Lshr => G_LSHR,
        Ashr => G_ASHR,
        Udiv => G_UDIV,
        Sdiv => G_SDIV,
        _ => return None,
    };
    Some((opcode, vec![a, b]))
}

/// Whether the flags make poison of a generic instruction that would be none without them.
fn is_untrue(
    terms: &mut Terms,
    opcode: Opcode,
    operands: &[Id],
    width: u32,
    flags: Flags,
) -> Option<Id> {
    let (slot, flags) = (Slot::plain(width), flags & opcode.shared()?.flags);
    let signature =
        Signature { results: vec![slot], inputs: vec![slot; operands.len()], memory_bits: 0 };
    let behaviour = generic::behaviour(opcode, &signature).ok().filter(|_| !flags.is_empty())?;
    let [with, without] = [flags, Flags::empty()].map(|flags| {
        let input = |terms: &mut Terms, port: Port, width| match port {
            Port::Operand(index) => operands[index],
            Port::Flag(flag) if flags.contains(flag) => terms.input(port.id(), width),
            _ => terms.constant(0, width),
        };
        terms.inline(&behaviour, input, |terms, request| terms.constant(0, request.width)).poisons
            [0]
    });
    Some(terms.but_not(with, without))
}
