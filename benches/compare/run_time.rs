//! How fast the selected code runs.

use crate::{Bench, measure::Cost, table::Table};
use anyhow::Result;
use harness::Peer;

/// The argument that makes the drivers of Lua and SQLite repeat their work.
const ROUNDS: &str = "30";

pub fn measure(bench: &Bench) -> Result<Table> {
    let rows = bench.each_on("x86_64", |build| {
        let scratch = build.cache.scratch()?;
        let ours = build.object(&bench.selector.select(build)?.output)?;
        build.judge(&ours)?;
        let objects =
            [ours, build.peer_object(Peer::GlobalIsel)?, build.peer_object(Peer::SelectionDag)?];
        let executable = |index: usize| scratch.path().join(index.to_string());
        for (index, object) in objects.iter().enumerate() {
            build.link(&object.path, &executable(index))?;
        }
        let time = |index| {
            Cost::wall_clock(build.command(&executable(index))?.arg(ROUNDS).current_dir(&scratch))
        };
        let [ours, global_isel, dag] =
            bench.race([&|| time(0), &|| time(1), &|| time(2)])?.map(Cost::milliseconds);
        Ok(format!(
            "{} | {ours:.0} | {global_isel:.0} | {:.2} | {dag:.0} | {:.2}",
            build.name(),
            ours / global_isel,
            ours / dag,
        ))
    })?;
    Ok(Table::new("Program | gisel ms | GlobalISel ms | Ratio | SelectionDAG ms | Ratio", rows))
}
