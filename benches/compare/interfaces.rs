//! The pass through each interface, beside the floor: a pass that only reads and rewrites.

use crate::{
    Bench,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::{Context as _, Result, anyhow};
use harness::process;
use matcher_runtime::{Context, Selector, Target, ir::Function, mir};
use std::{hint::black_box, time::Instant};

/// The time of a pass over each function of a file, run straight after the function is read.
fn time_pass(
    target: &Target,
    text: &str,
    mut pass: impl FnMut(&mut Context, &mut Function),
) -> Result<Cost> {
    let unreadable = |error: mir::Error| anyhow!("{}", error.message);
    let file = mir::File::parse(text).map_err(unreadable)?;
    let mut reader = mir::Reader::new(&file, target, mir::Overrides::default());
    let (mut function, mut seconds) = (Function::new(), 0.0);
    for &document in file.documents() {
        let header = reader.open(document).map_err(unreadable)?;
        if !header.failed {
            reader.read(&mut function).map_err(unreadable)?;
            let mut context = Context::new(target).with_features(header.features);
            let start = Instant::now();
            pass(&mut context, &mut function);
            seconds += start.elapsed().as_secs_f64();
        }
    }
    Ok(Cost::seconds(seconds))
}

/// Reads each instruction, last to first, and writes it back.
fn floor(function: &mut Function) {
    let mut copy = Vec::new();
    for block in function.blocks().rev() {
        let mut position = function.end(block);
        while let Some(inst) = function.prev(position) {
            copy.clear();
            copy.extend_from_slice(function.operands(inst));
            black_box(&copy);
            function.set_opcode(inst, black_box(function.opcode(inst)));
            position = inst;
        }
    }
}

pub fn measure(bench: &Bench) -> Result<Table> {
    let rows = bench.each(|build| {
        let name = build.target.name;
        let bundled = gisel::TARGETS.iter().find(|bundled| bundled.name == name);
        let target = bundled.with_context(|| format!("{name} is not built in"))?.target;
        let (input, scratch) = (bench.selector.input(build)?, build.cache.scratch()?);
        let (text, output) = (process::read(&input)?, scratch.path().join("sel.mir"));
        let folder = format!("{}/tables/{name}", env!("CARGO_MANIFEST_DIR"));
        let command = |rules: [&str; 2]| {
            let mut command = std::process::Command::new(&bench.selector.gisel);
            command.args(["select", "--fallback"]).args(rules).arg(&input).arg("-o").arg(&output);
            Stats::of(&mut command)
        };
        let seconds = |rules| Ok(Cost::seconds(command(rules)?.get("select_seconds")?));
        let library = || {
            let mut selector = Selector::new();
            time_pass(target, &text, |context, function| drop(selector.select(context, function)))
        };
        let costs = bench.race([
            &|| time_pass(target, &text, |_, function| floor(function)),
            &library,
            &|| seconds(["--target", name]),
            &|| seconds(["--rules", &folder]),
        ])?;
        let instructions = command(["--target", name])?.get("instructions")?;
        let each = costs.map(|cost| format!("{:.1}", cost.seconds * 1e9 / instructions));
        Ok(format!(
            "{} | {} | {:.1}x",
            build.name(),
            each.join(" | "),
            costs[1].seconds / costs[0].seconds
        ))
    })?;
    Ok(Table::new(
        "Input | Floor ns | Library ns | Built in ns | With --rules ns | Library over floor",
        rows,
    ))
}
