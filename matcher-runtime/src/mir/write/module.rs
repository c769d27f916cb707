//! Makes up the IR module for a function that has none.

use super::standalone::print;
use crate::ir::{Function, SymbolFacts, SymbolKind};
use crate::{Features, Target};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use core::fmt::Write;

/// What follows `thread_local` for each of [`SymbolFacts::tls_model`], from 1 up.
const TLS_MODELS: [&str; 4] = ["", "(localdynamic)", "(initialexec)", "(localexec)"];

/// As [`print()`], after a module that holds the target's triple, these features and the facts of
/// each global that the function names. Reading the file gives the same features and facts.
pub fn print_file(target: &Target, function: &Function, name: &str, features: Features) -> String {
    let (table, own) = (target.table(), format!("@\"{}\"", escaped(name)));
    let mut out = String::from("--- |\n");
    if let Some(&triple) = table.triples.first() {
        _ = writeln!(out, "  target triple = \"{}\"", escaped(table.str(triple)));
    }
    let operands = function.all_insts().flat_map(|inst| function.operands(inst));
    let globals = operands.filter_map(|&operand| {
        let symbol = function.symbol_of(operand)?;
        let SymbolKind::Global(text) = symbol.kind else { return None };
        Some((function.text(text), symbol.facts))
    });
    for (global, facts) in globals.collect::<BTreeMap<_, _>>() {
        if global != own && global.strip_prefix('@') != Some(name) {
            declare(&mut out, global, facts);
        }
    }
    // Those that are off come first, as turning one off also turns off all that imply it.
    let named = target.features().filter(|(_, row)| row.llvm_name.1 != 0);
    let own_features = named.filter(|&(own, _)| !(Features::PIC | Features::OPT_SIZE).has(own));
    let mut list: Vec<_> = own_features
        .map(|(own, row)| (features.has(own), escaped(table.str(row.llvm_name))))
        .collect();
    list.sort_by_key(|(on, _)| *on);
    let list: Vec<_> =
        list.iter().map(|(on, name)| format!("{}{name}", if *on { '+' } else { '-' })).collect();
    let size = if features.contains(Features::OPT_SIZE) { "optsize " } else { "" };
    let attributes = format!("{size}\"target-features\"=\"{}\"", list.join(","));
    _ = writeln!(out, "  define void {own}() {attributes} {{ unreachable }}");
    if features.contains(Features::PIC) {
        out.push_str("  !llvm.module.flags = !{!0}\n  !0 = !{i32 8, !\"PIC Level\", i32 2}\n");
    }
    out + "...\n" + &print(target, function, name)
}

fn declare(out: &mut String, global: &str, facts: SymbolFacts) {
    let word = |holds: bool, word| if holds { word } else { "" };
    let (weak, local) =
        (word(facts.extern_weak, "extern_weak "), word(facts.dso_local, "dso_local "));
    let external = word(!facts.extern_weak, "external ");
    let model = TLS_MODELS.get(usize::from(facts.tls_model).saturating_sub(1)).unwrap_or(&"");
    let tls = if facts.thread_local { format!("thread_local{model} ") } else { String::new() };
    let (size, align) = (facts.size, 1u64 << facts.align_log2.min(32));
    _ = match facts.function {
        true => writeln!(out, "  declare {weak}{local}void {global}() align {align}"),
        false => writeln!(
            out,
            "  {global} = {external}{weak}{local}{tls}global [{size} x i8], align {align}"
        ),
    };
}

/// Text as it stands between quotes in IR.
fn escaped(text: &str) -> String {
    let mut spelt = String::new();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => spelt.push(byte.into()),
            _ => _ = write!(spelt, "\\{byte:02X}"),
        }
    }
    spelt
}
