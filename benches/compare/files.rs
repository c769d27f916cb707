//! The whole command, from file to file.

use crate::{Bench, measure::Cost, table::Table};
use anyhow::{Result, ensure};
use llc_bridge::LLC;
use std::{fs, process::Command};

/// A target without GlobalISel has no row, since llc cannot read its input.
pub fn beside_llc(bench: &Bench) -> Result<Table> {
    let rows = bench.each(|build| {
        if build.plan.translates() {
            return Ok(None);
        }
        let (input, scratch) = (bench.selector.input(build)?, build.cache.scratch()?);
        let output = scratch.path().join("sel.mir");
        let select = bench.gisel("select", 1, &input, &output);
        let mut llc = Command::new(LLC);
        llc.args(build.plan.early_flags()).arg("-run-pass=instruction-select");
        llc.arg(&input).arg("-o").arg(&output);
        let [ours, llvm] = bench.race([&|| Cost::of(&select), &|| Cost::of(&llc)])?;
        let megabytes = fs::metadata(&input)?.len() as f64 / 1e6;
        Ok(Some(format!("{} | {megabytes:.1} | {}", build.name(), side_by_side(ours, llvm))))
    })?;
    let heading = "Input | MB | gisel ms | llc ms | Speed-up | gisel MiB | llc MiB | Ratio";
    Ok(Table::new(heading, rows.into_iter().flatten()))
}

/// Six cells: both times and the speed-up, both peaks of memory and their ratio.
pub fn side_by_side(ours: Cost, theirs: Cost) -> String {
    format!(
        "{:.1} | {:.0} | {:.1}x | {:.1} | {:.1} | {:.2}",
        ours.milliseconds(),
        theirs.milliseconds(),
        theirs.seconds / ours.seconds,
        ours.mebibytes,
        theirs.mebibytes,
        ours.mebibytes / theirs.mebibytes,
    )
}

pub fn jobs(bench: &Bench) -> Result<Table> {
    let rows = bench.each(|build| {
        let (input, scratch) = (bench.selector.input(build)?, build.cache.scratch()?);
        let output = |jobs| scratch.path().join(format!("{jobs}.mir"));
        let time = |jobs| Cost::wall_clock(&mut bench.gisel("select", jobs, &input, &output(jobs)));
        let [one, two] = bench.race([&|| time(1), &|| time(2)])?.map(Cost::milliseconds);
        ensure!(fs::read(output(1))? == fs::read(output(2))?, "two jobs give another output");
        Ok(format!("{} | {one:.1} | {two:.1} | {:.2}x", build.name(), one / two))
    })?;
    Ok(Table::new("Input | 1 job ms | 2 jobs ms | Speed-up", rows))
}
