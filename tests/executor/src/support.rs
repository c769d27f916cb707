//! Targets from a few rules, functions from a few lines, and listings to compare.

use crate::{hooks::Hooks, small};
use matcher_gen::{Faults, Model};
use matcher_runtime::ir::{Function, Inst, opcode};
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, SelectError, Selector, Target, mir, query};

/// The registers that every test function starts with.
const ARGUMENTS: &str = "
    %0:gprb(s32) = COPY $r0
    %1:gprb(s32) = COPY $r1
    %2:gprb(s32) = COPY $r2
    %3:gprb(p0) = COPY $r3
    %4:gprb(s64) = COPY $w0
    %5:fprb(s32) = COPY $f0
    %6:gprb(s8) = COPY $r0
    %7:gprb(s16) = COPY $r1
    %8:fprb(s128) = COPY $v0
    %9:fprb(<4 x s32>) = COPY $v1
";
pub const ARGUMENT_COUNT: u32 = 10;

/// The small machine with only these rules.
pub fn try_model(rules: &str) -> Result<Model, Faults> {
    matcher_gen::load("target.ron", &mut |path| match path {
        "machine.ron" => Ok(include_str!("../rules/machine.ron").into()),
        _ => Ok(format!("[Include(\"machine.ron\"),\n{rules}\n]")),
    })
}

pub fn target(rules: &str) -> Target {
    matcher_gen::compile(&try_model(rules).unwrap()).unwrap().target
}

/// Why the generator refuses some rules.
pub fn refusal(rules: &str) -> String {
    let compiled = try_model(rules).and_then(|model| matcher_gen::compile(&model));
    compiled.err().expect("the rules were accepted").to_string()
}

/// The arguments, then some lines of MIR. A result with no type is an `s32` in `gprb`.
/// Registers are numbered as they first appear, so the lines must count up from `%10`.
pub fn unchecked_function(target: &Target, lines: &str) -> Function {
    let mut text = format!("bb.0:{ARGUMENTS}");
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        text += &match line.split_once(" = ") {
            Some((def, rest)) if def.starts_with('%') && !def.contains(':') => {
                format!("    {def}:gprb(s32) = {rest}\n")
            }
            _ if line.starts_with("bb.") => format!("{line}\n"),
            _ => format!("    {line}\n"),
        };
    }
    mir::parse(target, &text)
        .unwrap_or_else(|error| panic!("{error} at {:?}", &text[error.span.clone()]))
}

pub fn function(target: &Target, lines: &str) -> Function {
    let function = unchecked_function(target, lines);
    Verifier::new().generic(target, &function).unwrap();
    function
}

/// Selects with the test hooks, and checks the result.
pub fn try_select(target: &Target, function: &mut Function) -> Result<(), SelectError> {
    let mut hooks = small::Adapter(Hooks);
    Selector::new().select(&mut Context::new(target).with_hooks(&mut hooks), function)?;
    let verdict = Verifier::new().selected(target, function);
    verdict.unwrap_or_else(|fault| panic!("{fault} in\n{}", query::show(target, function)));
    assert_counts_are_right(function);
    Ok(())
}

/// The listing of some lines once they are selected.
pub fn selected(target: &Target, lines: &str) -> String {
    let mut function = function(target, lines);
    let regs = function.regs().len();
    try_select(target, &mut function).unwrap();
    listing(target, &function, regs)
}

pub fn assert_counts_are_right(function: &Function) {
    let mut uses = vec![0; function.regs().len()];
    for inst in function.all_insts().filter(|&inst| !function.opcode(inst).is_debug()) {
        for operand in function.operands(inst) {
            match operand.as_reg() {
                Some(reg) if operand.is_def() => assert_eq!(function.reg(reg).def(), Some(inst)),
                Some(reg) => uses[reg.0 as usize] += 1,
                None => {}
            }
        }
    }
    assert_eq!(function.regs().map(|reg| function.reg(reg).uses()).collect::<Vec<_>>(), uses);
}

/// The instructions but for the arguments' copies and `RET`. The registers from number `regs` up
/// are new, and are shown as `%t0`, `%t1` and so on.
pub fn listing(target: &Target, function: &Function, regs: usize) -> String {
    let is_shown = |&inst: &Inst| {
        let first = function.defs(inst).first().and_then(|def| def.as_reg());
        let is_argument = function.opcode(inst) == opcode::COPY
            && first.is_some_and(|reg| reg.0 < ARGUMENT_COUNT);
        !is_argument && function.opcode(inst) != small::opcode::RET
    };
    let mut lines = Vec::new();
    for block in function.layout() {
        lines.extend((block.0 != 0).then(|| format!("bb.{}:", block.0)));
        let insts = function.insts(block).filter(is_shown);
        lines.extend(insts.map(|inst| query::show_inst(target, function, inst).to_string()));
    }
    let mut temps = Vec::new();
    let mut rename = |piece: &str| {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let number = piece[..piece.len() - rest.len()].parse::<usize>().ok();
        let Some(number) = number.filter(|&number| number >= regs) else { return piece.to_owned() };
        if !temps.contains(&number) {
            temps.push(number);
        }
        format!("t{}{rest}", temps.iter().position(|&temp| temp == number).unwrap())
    };
    lines.join("\n").split('%').map(&mut rename).collect::<Vec<_>>().join("%")
}

/// Compares a listing with lines that may be indented.
#[track_caller]
pub fn assert_lines(actual: &str, expected: &str) {
    let expected: Vec<_> =
        expected.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    assert!(actual == expected.join("\n"), "the listing is\n{actual}");
}

/// The instruction that defines a register.
pub fn def_of(function: &Function, reg: u32) -> Inst {
    function.reg(matcher_runtime::ir::Reg(reg)).def().unwrap()
}
