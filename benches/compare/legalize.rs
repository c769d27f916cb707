//! The legalizer beside the two passes that do its work in LLVM, each on its own translation.

use crate::{
    Bench,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::Result;
use harness::process;

pub fn measure(bench: &Bench) -> Result<Table> {
    let rows = bench.each_compiled(|build| {
        let scratch = build.cache.scratch()?;
        let [input, output] = ["generic.mir", "legal.mir"].map(|name| scratch.path().join(name));
        process::run(&mut bench.selector.command("translate", &build.ir.path, &input))?;
        let legalize = || {
            Stats::of(
                bench.gisel("legalize", 1, &input, &output).args(["--target", build.target.name]),
            )
        };
        let instructions = legalize()?.get("instructions")?;
        let [ours, llvm] = bench
            .race([&|| Ok(Cost::seconds(legalize()?.get("legalize_seconds")?)), &|| {
                Cost::of_llvm_passes(build, &["Legalizer", "RegBankSelect"])
            }])?;
        Ok(Some(format!(
            "{} | {instructions} | {:.2} | {:.1} | {:.0} | {:.1}x",
            build.name(),
            ours.milliseconds(),
            llvm.milliseconds(),
            ours.seconds * 1e9 / instructions,
            llvm.seconds / ours.seconds,
        )))
    })?;
    let heading = "Input | Instructions | gisel ms | LLVM ms | gisel ns each | Speed-up";
    Ok(Table::new(heading, rows))
}
