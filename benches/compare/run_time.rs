//! How fast the selected code runs.

use crate::{Bench, table::Table};
use anyhow::Result;
use harness::Peer;

pub fn measure(bench: &Bench) -> Result<Table> {
    let rows = bench.each_on("x86_64", |build| {
        let ours = build.object(&bench.selector.select(build)?.output)?;
        let objects =
            [ours, build.peer_object(Peer::GlobalIsel)?, build.peer_object(Peer::SelectionDag)?];
        let paths = objects.each_ref().map(|object| &*object.path);
        let [ours, global_isel, dag] = build.race(paths, bench.runs.get())?.map(|time| 1e3 * time);
        Ok(format!(
            "{} | {ours:.0} | {global_isel:.0} | {:.2} | {dag:.0} | {:.2}",
            build.name(),
            ours / global_isel,
            ours / dag,
        ))
    })?;
    Ok(Table::new("Program | gisel ms | GlobalISel ms | Ratio | SelectionDAG ms | Ratio", rows))
}
