//! The reader of LLVM IR text, on what clang writes.

use crate::{Bench, measure::Cost, table::Table};
use anyhow::Result;
use llvm_reader::Module;
use std::time::Instant;

pub fn measure(bench: &Bench) -> Result<Table> {
    let rows = bench.each(|build| {
        let text = build.ir.text()?;
        let time = |is_whole: bool| {
            let start = Instant::now();
            let module = Module::read(&text)?;
            if is_whole {
                module.check()?;
            }
            Ok(Cost::seconds(start.elapsed().as_secs_f64()))
        };
        let megabytes = text.len() as f64 / 1e6;
        let [part, whole] =
            bench.race([&|| time(false), &|| time(true)])?.map(|cost| megabytes / cost.seconds);
        Ok(format!("{} | {megabytes:.1} | {part:.0} | {whole:.0}", build.name()))
    })?;
    Ok(Table::new("Input | MB | Declarations, MB/s | Everything, MB/s", rows))
}
