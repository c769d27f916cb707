//! The combiner beside LLVM's first one, on the IR translator's output for AArch64.

use crate::{
    Bench,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::Result;
use harness::process;
use llc_bridge::{Function, functions};

pub fn measure(bench: &Bench) -> Result<Table> {
    let rows = bench.each_on("aarch64", |build| {
        let (input, scratch) = (build.translated_mir()?, build.cache.scratch()?);
        let output = scratch.path().join("combined.mir");
        let combine = || Stats::of(&mut bench.gisel("combine", 1, &input, &output));
        let [ours, llvm] = bench
            .race([&|| Ok(Cost::seconds(combine()?.get("combine_seconds")?)), &|| {
                Cost::of_llvm_pass(build, "AArch64PreLegalizerCombiner")
            }])?;

        let flags = [build.plan.early_flags(), vec!["-stop-after=aarch64-prelegalizer-combiner"]];
        let theirs = build.llc(&flags.concat(), &build.prepared)?.text()?;
        let (before, after) = (process::read(&input)?, process::read(&output)?);
        // Only the functions that both combined are counted.
        let count = |mir: &str| -> i64 {
            let pairs = functions(mir).zip(functions(&after));
            pairs.filter(|(_, ours)| !ours.failed).map(|(function, _)| length(&function)).sum()
        };
        let total = count(&before);
        Ok(format!(
            "{} | {total} | {} | {} | {:.2} | {:.1} | {:.1}x",
            build.name(),
            total - count(&after),
            total - count(&theirs),
            ours.milliseconds(),
            llvm.milliseconds(),
            llvm.seconds / ours.seconds,
        ))
    })?;
    let heading =
        "Input | Instructions | gisel removes | LLVM removes | gisel ms | LLVM ms | Speed-up";
    Ok(Table::new(heading, rows))
}

/// How many instructions a function's body has.
fn length(function: &Function) -> i64 {
    let body = function.text.lines().skip_while(|line| !line.starts_with("body:"));
    let indented = body.filter_map(|line| line.strip_prefix("    "));
    let is_instruction = |line: &str| {
        !line.is_empty() && !line.starts_with("successors:") && !line.starts_with("liveins:")
    };
    indented.map(|line| i64::from(is_instruction(line))).sum()
}
