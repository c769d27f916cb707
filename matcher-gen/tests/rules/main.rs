//! The rule language, from text to selected code.

mod bundled;
mod conditions;
mod docs;
mod editions;
mod families;
mod limits;
mod order;
mod rejected;
mod reuse;
mod same_table;
mod tools;

use matcher_gen::{Compiled, Faults, Model};
use matcher_runtime::{Context, Selector, Target, ir::Function, mir};

const MACHINE: &str = include_str!("machine.ron");

/// The toy machine with these declarations added.
fn load(rules: &str) -> Result<Model, Faults> {
    load_text(&format!("[Include(\"machine.ron\"),\n{rules}\n]"))
}

fn load_text(text: &str) -> Result<Model, Faults> {
    matcher_gen::load("rules.ron", &mut |path| {
        Ok(if path == "rules.ron" { text } else { MACHINE }.into())
    })
}

/// What some declarations stand for, on one line.
fn written_out(rules: &str) -> String {
    let text =
        matcher_gen::expand::expand("rules.ron", &mut |_| Ok(format!("[{rules}]")), &[]).unwrap();
    let lines = text.lines().filter_map(|line| line.strip_prefix("  "));
    lines.filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join(" ")
}

fn compile(rules: &str) -> Result<(Model, Compiled), Faults> {
    let model = load(rules)?;
    matcher_gen::compile(&model).map(|compiled| (model, compiled))
}

/// The message of the only fault in some rules.
fn only_fault(rules: &str) -> String {
    let faults = compile(rules).err().expect("the rules should be refused");
    assert_eq!(faults.diagnostics.len(), 1, "{faults}");
    faults.diagnostics[0].message.clone()
}

/// A function of `%0` and `%1` (integers) and `%2` (a pointer) that ends by using `%9`.
fn function(body: &str) -> String {
    format!(
        "bb.0:\n%0:gprb(s64) = COPY $a\n%1:gprb(s64) = COPY $b\n%2:gprb(p0) = COPY $c\n{body}\n$a = COPY %9\n"
    )
}

fn select_function(target: &Target, body: &str) -> Option<Function> {
    let mut function = mir::parse(target, &function(body)).unwrap();
    Selector::new().select(&mut Context::new(target), &mut function).ok().map(|_| function)
}

/// The text that a target selects for a body; `None` if it cannot.
fn selected(target: &Target, body: &str) -> Option<String> {
    Some(mir::print_body(target, &select_function(target, body)?))
}

/// The opcodes that some rules select for a body, copies aside; `None` if they cannot.
fn select(rules: &str, body: &str) -> Option<String> {
    let target = compile(rules).unwrap().1.target;
    let function = select_function(&target, body)?;
    let names = function.all_insts().filter_map(|inst| target.opcode_name(function.opcode(inst)));
    Some(names.filter(|&name| name != "COPY").collect::<Vec<_>>().join(" "))
}
