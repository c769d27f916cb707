//! Spells out common intrinsics that some legalizers refuse.

use super::edits::Edits;
use llvm_reader::{AttributeList, AttributeValue, Body, Inst, Opcode, Type, Value, without_types};

/// The most bytes that are copied or cleared in line, a word at a time.
const INLINE_BYTES: i64 = 32;

fn operation<'r>(body: Body<'r>, inst: &Inst) -> Option<&'r str> {
    body.intrinsic(inst).filter(|_| inst.opcode == Opcode::Call).map(without_types)
}

/// Turns an integer minimum, maximum or absolute value into a select.
pub fn extreme(body: Body, inst: &Inst, edits: &mut Edits) -> Option<()> {
    let predicate = match operation(body, inst)? {
        "smin" => "slt",
        "smax" => "sgt",
        "umin" => "ult",
        "umax" => "ugt",
        "abs" => "sge",
        _ => return None,
    };
    let ty = format!("i{}", body.types.int_bits(inst.ty)?);
    let [_, a, b] = body.operands(inst) else { return None };
    let result = &body.locals[inst.result?.index()].name;
    let (a, mut bound, mut steps) = (edits.spelling(a), edits.spelling(b), Vec::new());
    let mut other = bound.to_owned();
    if predicate == "sge" {
        (bound, other) = ("0", edits.fresh());
        steps.push(format!("{other} = sub {ty} 0, {a}"));
    }
    let is_first = edits.fresh();
    steps.push(format!("{is_first} = icmp {predicate} {ty} {a}, {bound}"));
    steps.push(format!("%{result} = select i1 {is_first}, {ty} {a}, {ty} {other}"));
    edits.replace_inst(body, inst, &steps);
    Some(())
}

/// Turns a copy or a fill of memory into a few accesses of 32 bits, or else a call of the C library.
pub fn block(body: Body, inst: &Inst, edits: &mut Edits) -> Option<()> {
    let name =
        operation(body, inst).filter(|name| matches!(*name, "memcpy" | "memmove" | "memset"))?;
    let arguments: Vec<_> = body.arguments(inst).collect();
    let [(to, to_facts), (from, from_facts), (size, _), (volatile, _)] = arguments[..] else {
        return None;
    };
    let bytes = if let Value::Int(bytes) = size.value { Some(bytes) } else { None };
    let fits = size.ty == Type::I32 || bytes.is_some_and(|bytes| i32::try_from(bytes).is_ok());
    if !fits || to.ty != Type::PTR || from.ty != if name == "memset" { Type::I8 } else { Type::PTR }
    {
        return None;
    }
    let is_aligned = |list: AttributeList| {
        body.attributes(list)
            .any(|fact| fact.is("align") && matches!(fact.value, AttributeValue::Number(4..)))
    };
    let words = bytes.filter(|bytes| (0..=INLINE_BYTES).contains(bytes) && bytes % 4 == 0);
    let words = words.filter(|_| is_aligned(to_facts) && volatile.value == Value::Int(0));
    let [destination, source, size] = [to, from, size].map(|operand| edits.spelling(operand));
    let steps = match words.map(|bytes| format!("[{} x i32]", bytes / 4)) {
        Some(ty) if from.value == Value::Int(0) => {
            vec![format!("store {ty} zeroinitializer, ptr {destination}, align 4")]
        }
        Some(ty) if is_aligned(from_facts) => {
            let words = edits.fresh();
            let load = format!("{words} = load {ty}, ptr {source}, align 4");
            vec![load, format!("store {ty} {words}, ptr {destination}, align 4")]
        }
        _ => {
            let source_type = body.types.show(from.ty);
            match body.module.find(name).map(|id| &body.module[id]) {
                None => {
                    _ = edits
                        .declarations
                        .insert(format!("declare void @{name}(ptr, {source_type}, i32)"))
                }
                // The module may have given the name to something of its own.
                Some(own) => _ = own.function().filter(|function| function.body.is_none())?,
            }
            vec![format!(
                "call void @{name}(ptr {destination}, {source_type} {source}, i32 {size})"
            )]
        }
    };
    edits.replace_inst(body, inst, &steps);
    Some(())
}
