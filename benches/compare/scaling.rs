//! Made-up inputs: very large ones, and one as small as a rule author's test.

use crate::{
    Bench,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::{Result, ensure};
use harness::Target;
use std::{fs, path::Path, process::Command};

/// How a target spells the parts of a made-up function.
struct Dialect {
    target: &'static str,
    bank: &'static str,
    /// The register that holds the first argument.
    argument: &'static str,
    ret: &'static str,
}

const DIALECTS: &[Dialect] = &[
    Dialect { target: "riscv64", bank: "gprb", argument: "$x10", ret: "PseudoRET" },
    Dialect { target: "aarch64", bank: "gpr", argument: "$x0", ret: "RET_ReallyLR" },
    Dialect { target: "x86_64", bank: "gpr", argument: "$rdi", ret: "RET 0" },
];

/// Functions, blocks in each, and loads in each block. A load comes with three more instructions.
type Shape = [usize; 3];

const SHAPES: &[(&str, Shape, Shape)] = &[
    ("block", [1, 1, 10_000], [1, 1, 100_000]),
    ("function", [1, 2_500, 4], [1, 25_000, 4]),
    ("file", [500, 5, 4], [5_000, 5, 4]),
];

impl Dialect {
    /// The chosen targets that have made-up input. These sections measure the engine, not the rules.
    fn chosen(bench: &Bench) -> impl Iterator<Item = (&'static Target, &'static Self)> {
        let of = |target: &Target| DIALECTS.iter().find(|dialect| dialect.target == target.name);
        bench.suite.targets().into_iter().filter_map(move |target| Some((target, of(target)?)))
    }

    fn file(&self, [functions, blocks, loads]: Shape) -> String {
        let Self { bank, argument, ret, .. } = self;
        let mut body = String::new();
        for block in 0..blocks {
            body += &format!("  bb.{block}:\n");
            if block == 0 {
                body += &format!("    liveins: {argument}\n    %0:{bank}(p0) = COPY {argument}\n");
            }
            body += &self.block(1 + 4 * loads * block, loads);
            body += &match block + 1 {
                next if next < blocks => format!("    G_BR %bb.{next}\n"),
                _ => format!("    {ret}\n"),
            };
        }
        let properties = "legalized: true\nregBankSelected: true\ntracksRegLiveness: true";
        let function = |number| format!("---\nname: f{number}\n{properties}\nbody: |\n{body}...\n");
        (0..functions).map(function).collect()
    }

    /// All the loads come before all their users, which is the worst case for checking a fold.
    fn block(&self, first: usize, loads: usize) -> String {
        let bank = self.bank;
        let (mut text, mut users, mut sum) = (String::new(), String::new(), first + 2);
        for index in 0..loads {
            let [offset, address, value, total] = [0, 1, 2, 3].map(|at| first + 4 * index + at);
            text += &format!(
                "    %{offset}:{bank}(s64) = G_CONSTANT i64 {}\n    \
                 %{address}:{bank}(p0) = G_PTR_ADD %0, %{offset}(s64)\n    \
                 %{value}:{bank}(s64) = G_LOAD %{address}(p0) :: (load (s64))\n",
                index % 200 * 8,
            );
            users += &format!("    %{total}:{bank}(s64) = G_ADD %{sum}, %{value}\n");
            sum = total;
        }
        format!("{text}{users}    G_STORE %{sum}(s64), %0(p0) :: (store (s64))\n")
    }
}

pub fn measure(bench: &Bench) -> Result<Table> {
    let scratch = tempfile::tempdir()?;
    let [small, large, output] = ["small.mir", "large.mir", "out"].map(|x| scratch.path().join(x));
    let mut rows = Vec::new();
    for (target, dialect) in Dialect::chosen(bench) {
        let select = |input: &Path| {
            let mut command = bench.gisel("select", 1, input, &output);
            if bench.selector.rules.is_none() {
                command.args(["--target", target.name]);
            }
            command
        };
        let pass = |input: &Path| {
            let stats = Stats::of(&mut select(input))?;
            ensure!(stats.get("fallbacks")? == 0.0, "a made-up function was not selected");
            Ok(Cost::seconds(stats.get("select_seconds")?))
        };
        for &(name, once, tenfold) in SHAPES {
            fs::write(&small, dialect.file(once))?;
            fs::write(&large, dialect.file(tenfold))?;
            let [small_pass, large_pass, small_run, large_run] = bench.race([
                &|| pass(&small),
                &|| pass(&large),
                &|| Cost::of(&select(&small)),
                &|| Cost::of(&select(&large)),
            ])?;
            let growth = |from: f64, to: f64| format!("{from:.1} to {to:.1} | {:.1}x", to / from);
            rows.push(format!(
                "{} {name} | {} | {} | {}",
                target.name,
                growth(small_pass.milliseconds(), large_pass.milliseconds()),
                growth(small_run.milliseconds(), large_run.milliseconds()),
                growth(small_run.mebibytes, large_run.mebibytes),
            ));
        }
    }
    let heading = "40,000 to 400,000 instructions in one | Pass ms | Growth | Command ms | Growth \
                   | MiB | Growth";
    Ok(Table::new(heading, rows))
}

pub fn edit_loop(bench: &Bench) -> Result<Table> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut rows = Vec::new();
    // These need no LLVM, so every bundled target can take part.
    for target in gisel::TARGETS.iter().map(|bundled| bundled.name) {
        let rules = root.join("tables").join(target);
        let input = root.join("tests/targets").join(target).join("addresses.mir");
        let time = |arguments: &[&Path]| {
            Cost::wall_clock(Command::new(&bench.selector.gisel).args(arguments))
        };
        let word = Path::new;
        let [checked, loaded, built_in] = bench
            .race([
                &|| time(&[word("check"), word("--rules"), &rules]),
                &|| time(&[word("select"), word("--rules"), &rules, &input]),
                &|| time(&[word("select"), word("--target"), word(target), &input]),
            ])?
            .map(Cost::milliseconds);
        rows.push(format!("{target} | {checked:.1} | {loaded:.1} | {built_in:.1}"));
    }
    Ok(Table::new("Target | check --rules ms | select --rules ms | Built in ms", rows))
}
