//! Gives gisel and Cranelift the same functions, and runs both results. docs/how-to/run-benchmarks.md has the method.

mod clif;
mod jit;
mod operations;
mod peer;
#[path = "../../compare/table.rs"]
mod table;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use gisel::ir::{Function, GlobalId};
use harness::{Build, Suite};
use llvm_translator::{Translator, Unit};
use matcher_emit::{Compiled, Compiler};
use peer::Peer;
use std::time::{Duration, Instant};
use table::Table;

/// Both sides get the allocator that the command has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures gisel beside Cranelift and prints Markdown tables.
#[derive(Parser)]
#[command(
    mut_arg("programs", |arg| arg.default_values(["zlib", "lua", "sqlite"])),
    mut_arg("target", |arg| arg.default_values(["x86_64", "aarch64", "riscv64"])),
)]
struct Bench {
    #[command(flatten)]
    suite: Suite,
    /// How many times each contender runs, in turn with the others; its best run counts
    #[arg(long, default_value = "9", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

/// What one contender made of each function that both can take.
#[derive(Default)]
struct Results {
    code: Vec<(GlobalId, Compiled)>,
    best: Vec<Duration>,
}

impl Results {
    fn note(&mut self, index: usize, id: GlobalId, (code, time): (Compiled, Duration)) {
        match self.best.get_mut(index) {
            Some(best) => *best = time.min(*best),
            None => {
                self.code.push((id, code));
                self.best.push(time);
            }
        }
    }

    fn milliseconds(&self) -> f64 {
        1e3 * self.best.iter().sum::<Duration>().as_secs_f64()
    }

    fn kibibytes(&self) -> usize {
        self.code.iter().map(|(_, code)| code.bytes.len()).sum::<usize>() / 1024
    }
}

/// A row of compile times, and one of run times if the target is the host.
fn measure(build: &Build, runs: usize) -> Result<(String, Option<String>)> {
    let bundled = gisel::TARGETS.iter().find(|own| own.name == build.target.name);
    let (target, text) = (bundled.context("Cranelift lacks this target")?.target, build.ir.text()?);
    let ir = llvm_reader::Module::read(&text)?;
    let unit = Unit::new(target, &ir)?;
    let (mut translator, mut function) = (Translator::new(&unit), Function::new());
    let mut compiler = Compiler::new(target)?;
    // Cranelift's verifier is off too.
    compiler.options.verify = false;
    let peer = |level| Peer::new(target, level);
    let mut peers = [peer("none")?, peer("speed")?, peer("single_pass")?];

    let (mut shared, mut rest) = (Vec::new(), Vec::new());
    for &id in unit.functions() {
        translator.translate(id, &mut function)?;
        match clif::translate(peers[0].isa(), &unit.module, id, &function) {
            Some(theirs) => shared.push((id, theirs, function.labels().to_vec())),
            None => rest.push((id, compiler.compile(&unit.module, id, &mut function)?)),
        }
    }
    let (mut own, mut theirs) = <([Results; 2], [Results; 3])>::default();
    for _ in 0..runs {
        // As `gisel compile` does by default, and at -O3.
        for (combine, results) in [false, true].into_iter().zip(&mut own) {
            compiler.options.combine = combine;
            for (index, &(id, ..)) in shared.iter().enumerate() {
                translator.translate(id, &mut function)?;
                let start = Instant::now();
                let code = compiler.compile(&unit.module, id, &mut function)?;
                results.note(index, id, (code, start.elapsed()));
            }
        }
        for (peer, results) in peers.iter_mut().zip(&mut theirs) {
            for (index, (id, translated, labels)) in shared.iter().enumerate() {
                let compiled = peer.compile(translated, labels);
                results.note(index, *id, compiled.with_context(|| unit.module[*id].name.clone())?);
            }
        }
    }
    let ([ours, combined], [none, speed, single_pass]) = (&own, &theirs);
    let beside = |other: &Results| {
        format!("{:.1} | {:.2}x", other.milliseconds(), other.milliseconds() / ours.milliseconds())
    };
    let (name, taken, all) = (build.name(), shared.len(), unit.functions().len());
    let compile_times = format!(
        "{name} | {taken} of {all} | {:.1} | {:.1} | {} | {} | {} | {} | {} | {}",
        ours.milliseconds(),
        combined.milliseconds(),
        beside(none),
        beside(speed),
        beside(single_pass),
        ours.kibibytes(),
        speed.kibibytes(),
        single_pass.kibibytes(),
    );
    if !peers[0].is_host() {
        return Ok((compile_times, None));
    }

    let scratch = build.cache.scratch()?;
    let object = |results: &Results, name: &str| {
        let (path, functions) = (scratch.path().join(name), [&results.code[..], &rest].concat());
        std::fs::write(&path, matcher_emit::elf::write(target, &unit.module, &functions, true)?)?;
        anyhow::Ok(path)
    };
    let llc = build.peer_object(harness::Peer::SelectionDag)?.path;
    let objects = [&*object(ours, "gisel.o")?, &object(speed, "cranelift.o")?, &llc];
    let [ours, speed, llc] = build.race(objects, runs)?.map(|seconds| 1e3 * seconds);
    let run_times = format!(
        "{name} | {ours:.0} | {speed:.0} | {:.2} | {llc:.0} | {:.2}",
        ours / speed,
        ours / llc
    );
    Ok((compile_times, Some(run_times)))
}

fn main() -> Result<()> {
    let mut bench = Bench::parse();
    bench.suite.config.iter_mut().for_each(|config| *config = config.scalar());
    let rows = bench.suite.map(1, |build| measure(build, bench.runs.into()))?;
    let (compile_times, run_times): (Vec<_>, Vec<_>) = rows.into_iter().collect::<Result<_>>()?;
    let heading = "Input | Functions | gisel ms | -O3 ms | `none` ms | Speed-up | `speed` ms \
                   | Speed-up | `single_pass` ms | Speed-up | gisel KiB | `speed` KiB \
                   | `single_pass` KiB";
    println!("## Generic functions to machine code\n\n{}", Table::new(heading, compile_times));
    let heading = "Program | gisel ms | `speed` ms | Ratio | llc -O2 ms | Ratio";
    println!("## Run time\n\n{}", Table::new(heading, run_times.into_iter().flatten()));
    let host = gisel::Bundled::for_triple(std::env::consts::ARCH);
    let host = host.ok_or_else(|| anyhow!("the host is no bundled target"))?;
    println!("## Ten instructions, from builder to callable\n\n{}", jit::measure(host.target)?);
    Ok(())
}
