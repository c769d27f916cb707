//! The selection pass: its time, and the length of the code that it leads to.

use crate::{
    Bench,
    measure::{Cost, Stats},
    plot,
    table::Table,
};
use anyhow::Result;
use harness::{Peer, size::Size};

/// Both passes' times on one build, in nanoseconds per instruction.
pub struct Timing {
    pub name: String,
    pub ours: f64,
    pub llvm: f64,
}

pub fn time(bench: &Bench) -> Result<Table> {
    let results = bench.each(|build| {
        let (input, scratch) = (bench.selector.input(build)?, build.cache.scratch()?);
        let output = scratch.path().join("sel.mir");
        let select = || Stats::of(&mut bench.gisel("select", 1, &input, &output));
        let instructions = select()?.get("instructions")?;
        let pass = match build.rival() {
            Peer::FastIsel => "WebAssembly Instruction Selection",
            _ => "InstructionSelect",
        };
        let [ours, llvm] = bench
            .race([&|| Ok(Cost::seconds(select()?.get("select_seconds")?)), &|| {
                Cost::of_llvm_pass(build, pass)
            }])?;
        let each = |cost: Cost| cost.seconds * 1e9 / instructions;
        let timing = Timing { name: build.name(), ours: each(ours), llvm: each(llvm) };
        let selection = bench.selector.select(build)?;
        let row = format!(
            "{} | {} | {} of {} | {instructions} | {:.2} | {:.1} | {:.1} | {:.0} | {:.1}x",
            timing.name,
            build.rival(),
            selection.selected,
            selection.reached,
            ours.milliseconds(),
            llvm.milliseconds(),
            timing.ours,
            timing.llvm,
            llvm.seconds / ours.seconds,
        );
        Ok((timing, row))
    })?;
    let (timings, rows): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    if let Some(path) = &bench.plot {
        plot::draw(path, &timings)?;
    }
    let heading = "Input | Beside | Functions selected | Instructions | gisel ms | LLVM ms \
                   | gisel ns each | LLVM ns each | Speed-up";
    Ok(Table::new(heading, rows))
}

pub fn size(bench: &Bench) -> Result<Table> {
    let rows = bench.each(|build| {
        let selection = bench.selector.select(build)?;
        let ours = Size::of(build.cache, &build.object(&selection.output)?)?.total();
        let mut row =
            format!("{} | {} of {} | {ours}", build.name(), selection.selected, selection.reached);
        for peer in [build.rival(), Peer::SelectionDag] {
            let theirs = build.peer_size(peer)?.total();
            row += &format!("| {theirs} | {:.3}", ours as f64 / theirs as f64);
        }
        Ok(row)
    })?;
    let heading = "Input | Functions selected | gisel | GlobalISel or FastISel | Ratio | SelectionDAG | Ratio";
    Ok(Table::new(heading, rows))
}
