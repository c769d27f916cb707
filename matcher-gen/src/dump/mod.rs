//! Shows a table, as text or as a Graphviz graph, with each entry traced to its rule.

mod wording;

use crate::{Compiled, Model};
use indexmap::IndexSet;
use matcher_runtime::ir::Opcode;
use matcher_runtime::table::Op;
use std::fmt::Write;
use wording::Describer;

/// The code of one opcode, fragment or macro: its title, and where it starts.
type Section = (String, u32);

/// The code for an opcode, or for all, and that of the fragments and macros which it calls.
fn sections(model: &Model, compiled: &Compiled, only: Option<Opcode>) -> IndexSet<Section> {
    const USUAL: &str = ", with the base features";
    let mut sections = IndexSet::new();
    for opcode in compiled.target.opcodes().filter(|&opcode| only.is_none_or(|only| only == opcode))
    {
        let (dispatch, name) =
            (&compiled.target.table().dispatch[opcode.0 as usize], model.opcode_name(opcode));
        let usual = if dispatch.usual == dispatch.select { 0 } else { dispatch.usual };
        let entries = [
            ("select", "", dispatch.select),
            ("select", USUAL, usual),
            ("combine", "", dispatch.combine),
        ];
        sections.extend(
            entries
                .into_iter()
                .filter(|entry| entry.2 != 0)
                .map(|(verb, when, entry)| (format!("{verb} {name}{when}"), entry)),
        );
    }
    let of_sub = |sub: usize, entry: u32| {
        let noun = if model.subs[sub].result.is_some() { "macro" } else { "fragment" };
        let when = if entry == compiled.sub_entries[sub] { "" } else { USUAL };
        (format!("{noun} {}{when}", model.subs[sub].name), entry)
    };
    sections.extend(
        compiled
            .sub_entries
            .iter()
            .enumerate()
            .filter(|_| only.is_none())
            .map(|(sub, &entry)| of_sub(sub, entry)),
    );
    let mut next = 0;
    while let Some(&(_, start)) = sections.get_index(next) {
        for (_, op) in operations(compiled, start) {
            if let Op::Call { sub, entry, .. } = op {
                sections.insert(of_sub(sub.into(), entry));
            }
        }
        next += 1;
    }
    sections
}

/// A section's operations, up to the `Fail` that ends it.
fn operations(compiled: &Compiled, entry: u32) -> impl Iterator<Item = (u32, Op)> {
    let code = &compiled.target.table().code[entry as usize..];
    let length = code.iter().position(|op| *op == Op::Fail).map_or(code.len(), |last| last + 1);
    (entry..).zip(code[..length].iter().copied())
}

/// The table as text: all of it, or what one opcode uses.
pub fn text(model: &Model, compiled: &Compiled, only: Option<Opcode>) -> String {
    let (describer, mut out) = (Describer { model, compiled }, String::new());
    for (title, entry) in sections(model, compiled, only) {
        let _ = writeln!(out, "{}{title}", if out.is_empty() { "" } else { "\n" });
        for (position, op) in operations(compiled, entry) {
            let entry = describer.entry(position, op);
            let mut lines = entry.lines.into_iter();
            let _ = write!(out, "{position:>6}  {}", lines.next().unwrap_or_default());
            let mut jumps = entry.jumps.iter().filter(|(label, _)| !label.is_empty());
            if let (Some((label, to)), None) = (jumps.clone().next(), jumps.clone().nth(1)) {
                let _ = write!(out, ", {label} -> {to}");
                jumps.next();
            }
            for line in lines.chain(jumps.map(|(label, to)| format!("{label} -> {to}"))) {
                let _ = write!(out, "\n          {line}");
            }
            out.push('\n');
        }
    }
    out
}

/// Text as a Graphviz string, with its lines set flush left.
fn quoted(lines: &[impl AsRef<str>]) -> String {
    let escaped = |line: &str| {
        line.replace('&', "&amp;")
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace(char::is_control, " ")
    };
    format!("\"{}\"", lines.iter().map(|line| escaped(line.as_ref()) + "\\l").collect::<String>())
}

/// The decision graph of one opcode, with the fragments and macros that it calls, for Graphviz.
pub fn graphviz(model: &Model, compiled: &Compiled, opcode: Opcode) -> String {
    let describer = Describer { model, compiled };
    let mut out = String::from(
        "digraph {\n  node [shape=box, fontname=monospace];\n  edge [fontname=monospace];\n",
    );
    for (title, entry) in sections(model, compiled, Some(opcode)) {
        let _ = writeln!(out, "  subgraph cluster_{entry} {{\n    label={};", quoted(&[title]));
        for (position, op) in operations(compiled, entry) {
            let entry = describer.entry(position, op);
            let style = if compiled.target.expansion_at(position).is_some() {
                ", style=\"rounded,bold\""
            } else {
                ""
            };
            let _ = writeln!(out, "    n{position} [label={}{style}];", quoted(&entry.lines));
            for (label, to) in entry.jumps {
                let _ = match &*label {
                    "" => writeln!(out, "    n{position} -> n{to};"),
                    "else" => writeln!(out, "    n{position} -> n{to} [style=dashed];"),
                    _ => writeln!(out, "    n{position} -> n{to} [label={}];", quoted(&[label])),
                };
            }
        }
        out.push_str("  }\n");
    }
    out + "}\n"
}
