//! The generator beside `llvm-tblgen -gen-global-isel`, on the same made-up patterns.

use crate::{
    Bench,
    files::side_by_side,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::{Context, Result, ensure};
use harness::process;
use std::{env, fs, path::Path, process::Command};

/// Each operation as gisel and as TableGen name it.
const OPERATIONS: [(&str, &str); 8] = [
    ("G_ADD", "add"),
    ("G_SUB", "sub"),
    ("G_MUL", "mul"),
    ("G_AND", "and"),
    ("G_OR", "or"),
    ("G_XOR", "xor"),
    ("G_SMIN", "smin"),
    ("G_UMAX", "umax"),
];
const INSTRUCTIONS: usize = OPERATIONS.len() * OPERATIONS.len();

const RON_HEAD: &str = r#"[
Target(toy, {triples: ["toy"], pointer: 64}),
Bank(gprb),
Class(gpr, gprb, 64),
Values(gprb, [s64], gpr),
"#;

const TABLEGEN_HEAD: &str = r#"include "llvm/Target/Target.td"
def R0 : Register<"r0"> { let Namespace = "Toy"; }
def GPR : RegisterClass<"Toy", [i64], 64, (add R0)>;
defm : RemapAllTargetPseudoPointerOperands<GPR>;
def ToyInstructions : InstrInfo;
def Toy : Target { let InstructionSet = ToyInstructions; }
class Binary : Instruction {
  let Namespace = "Toy";
  let OutOperandList = (outs GPR:$d);
  let InOperandList = (ins GPR:$a, GPR:$b);
  let hasSideEffects = 0;
}
"#;

/// The same target in RON and in TableGen. Each pattern is two operations and a constant, which
/// goes to the inner and to the outer one by turns. No two patterns are alike.
fn sources(patterns: usize) -> (String, String) {
    let (mut ron, mut tablegen) = (RON_HEAD.to_owned(), TABLEGEN_HEAD.to_owned());
    for number in 0..INSTRUCTIONS {
        ron += &format!("Inst(I{number}, {{d: gpr}}, {{a: gpr, b: gpr}}),\n");
        tablegen += &format!("def I{number} : Binary;\n");
    }
    for number in 0..patterns {
        let (instruction, constant) = (number % INSTRUCTIONS, number / INSTRUCTIONS + 2);
        let outer = OPERATIONS[instruction % OPERATIONS.len()];
        let inner = OPERATIONS[instruction / OPERATIONS.len()];
        let in_order = |register: &str, literal: String| match constant % 2 {
            0 => [literal, register.into()],
            _ => [register.into(), literal],
        };
        let [second, third] = in_order("b", constant.to_string());
        ron += &format!(
            "Rule(r{number}, {}({}(a, {second}), {third}), I{instruction}(a, b)),\n",
            outer.0, inner.0,
        );
        let [second, third] = in_order("GPR:$b", format!("(i64 {constant})"));
        tablegen += &format!(
            "def : Pat<({} ({} GPR:$a, {second}), {third}), (I{instruction} GPR:$a, GPR:$b)>;\n",
            outer.1, inner.1,
        );
    }
    (ron + "]\n", tablegen)
}

/// What a build script does with a folder of rules.
pub fn generate(rules: &Path) -> Result<()> {
    let built = matcher_gen::rust::Build::new(rules).generate_in(rules, |_| ());
    built.map(drop).map_err(|error| anyhow::anyhow!("{error}"))
}

pub fn measure(bench: &Bench) -> Result<Table> {
    let scratch = tempfile::tempdir()?;
    let [rules, records, output] = ["toy", "toy.td", "toy.inc"].map(|x| scratch.path().join(x));
    fs::create_dir(&rules)?;
    let mut ours = Command::new(env::current_exe()?);
    ours.arg("--generate").arg(&rules);
    let mut tblgen = Command::new("llvm-tblgen-22");
    tblgen.args(["-gen-global-isel", "-I/usr/lib/llvm-22/include"]);
    tblgen.arg(&records).arg("-o").arg(&output);

    let mut rows = Vec::new();
    for patterns in [1_000, 10_000] {
        let (ron, tablegen) = sources(patterns);
        fs::write(rules.join("target.ron"), ron)?;
        fs::write(&records, tablegen)?;
        let [our_cost, their_cost] = bench.race([&|| Cost::of(&ours), &|| Cost::of(&tblgen)])?;

        let mut check = Command::new(&bench.selector.gisel);
        let our_bytes =
            Stats::of(check.args(["check", "--rules"]).arg(&rules))?.get("table_bytes")?;
        let generated = process::read(&output)?;
        // TableGen skips in silence what it cannot import.
        ensure!(generated.matches("// Rule ID").count() >= patterns, "TableGen skipped patterns");
        let size = generated.split("// Size: ").nth(1).and_then(|rest| rest.split(' ').next());
        let their_bytes: f64 = size.context("TableGen gave no table size")?.parse()?;
        rows.push(format!(
            "{patterns} | {} | {our_bytes} | {their_bytes} | {:.2}",
            side_by_side(our_cost, their_cost),
            our_bytes / their_bytes,
        ));
    }
    let heading = "Patterns | gisel ms | TableGen ms | Speed-up | gisel MiB | TableGen MiB | Ratio \
                   | gisel bytes | TableGen bytes | Ratio";
    Ok(Table::new(heading, rows))
}
