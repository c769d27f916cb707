//! The generator beside `llvm-tblgen -gen-global-isel`, on LLVM's own targets.

use crate::{
    Bench,
    files::side_by_side,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::{Context, Result};
use harness::{Cache, process, tablegen};
use std::{env, path::Path, process::Command};

/// What a build script does with a folder of rules.
pub fn generate(rules: &Path) -> Result<()> {
    let built = matcher_gen::rust::Build::new(rules).generate_in(rules, |_| ());
    built.map(drop).map_err(|error| anyhow::anyhow!("{error}"))
}

pub fn measure(bench: &Bench) -> Result<Table> {
    let (source, mut rows) = (tablegen::source(&Cache::open()?)?, Vec::new());
    for target in ["Mips", "ARM", "AArch64"] {
        let (scratch, arguments) = (tempfile::tempdir()?, tablegen::arguments(&source, target));
        let [rules, output] = ["rules", "table.inc"].map(|name| scratch.path().join(name));
        let gisel = || Command::new(&bench.selector.gisel);
        let counts = Stats::of(gisel().arg("import").args(&arguments).arg("-o").arg(&rules))?;
        let (patterns, imported) = (counts.get("patterns")?, counts.get("imported")?);

        let mut ours = Command::new(env::current_exe()?);
        ours.arg("--generate").arg(&rules);
        let mut tblgen = Command::new("llvm-tblgen-22");
        tblgen.arg("-gen-global-isel").args(&arguments).arg("-o").arg(&output);
        let [our_cost, their_cost] = bench.race([&|| Cost::of(&ours), &|| Cost::of(&tblgen)])?;

        let our_bytes =
            Stats::of(gisel().args(["check", "--rules"]).arg(&rules))?.get("table_bytes")?;
        let generated = process::read(&output)?;
        let size = generated.split("// Size: ").nth(1).and_then(|rest| rest.split(' ').next());
        let their_bytes: f64 = size.context("TableGen gave no table size")?.parse()?;
        rows.push(format!(
            "{target} | {imported} of {patterns} | {} | {:.0} | {:.0}",
            side_by_side(our_cost, their_cost),
            our_bytes / imported,
            their_bytes / patterns,
        ));
    }
    let heading = "Target | Patterns | gisel ms | TableGen ms | Speed-up | gisel MiB | TableGen MiB | Ratio \
                   | gisel bytes each | TableGen bytes each";
    Ok(Table::new(heading, rows))
}
