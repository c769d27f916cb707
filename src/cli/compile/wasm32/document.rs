//! Writes a legal function for the selector, with what llc must know of its signature and frame.

use matcher_runtime::ir::{Function, Signature, Slot, Type};
use matcher_runtime::{Target, mir};
use std::fmt::Write;

/// llc would infer the last two from the body, and its later passes then add phis and registers.
const PROPERTIES: &str = "\
legalized:       true
regBankSelected: true
selected:        false
failedISel:      false
tracksRegLiveness: true
liveins:
  - { reg: '$arguments' }
noPhis:          false
noVRegs:         false
";

/// The machine's name for the type of a register.
pub fn value_type(ty: Type) -> &'static str {
    match ty {
        Type::S64 => "i64",
        Type::F32 => "f32",
        Type::F64 => "f64",
        _ if ty.is_vector() => "v16i8",
        _ => "i32",
    }
}

/// The document without its name. A slot of no bytes stands for one whose size varies.
pub fn print(target: &Target, function: &Function, placed: &Signature) -> String {
    let mut out = String::from(PROPERTIES);
    out += if function.slots().is_empty() { "" } else { "stack:\n" };
    for (id, Slot { size, align, .. }) in function.slots().iter().enumerate() {
        let size = if *size == 0 { "type: variable-sized".into() } else { format!("size: {size}") };
        _ = writeln!(out, "  - {{ id: {id}, {size}, alignment: {align} }}");
    }
    let varies = function.slots().iter().any(|slot| slot.size == 0);
    _ = writeln!(out, "frameInfo:\n  adjustsStack:    {varies}\n  hasCalls:        false");
    let [params, results] = [&placed.params, &placed.results]
        .map(|list| list.iter().map(|param| value_type(param.ty)).collect::<Vec<_>>().join(", "));
    _ = writeln!(out, "machineFunctionInfo:\n  params: [ {params} ]\n  results: [ {results} ]");
    out + "body: |\n" + &mir::print_body(target, function)
}
