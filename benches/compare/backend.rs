//! Our own back end, from IR text to an object file, beside `llc -O0` and `llc -O2`.

use crate::{
    Bench,
    measure::{Cost, Stats},
    table::Table,
};
use anyhow::{Result, ensure};
use harness::{Build, Peer, Suite, Target, process};
use llc_bridge::LLC;
use object::{Object, ObjectSection, SectionKind};
use std::{fs, path::Path, process::Command};

const STAGES: [&str; 7] =
    ["read", "legalize", "combine", "select", "allocate", "encode", "backend"];

impl Bench {
    /// `gisel compile` with nothing left to LLVM.
    pub fn compile(&self, jobs: usize, input: &Path, output: &Path) -> Command {
        let mut command = Command::new(&self.selector.gisel);
        command.args(["compile", "--backend=own", "--no-fallback", &format!("--jobs={jobs}")]);
        command.args(self.selector.rules.iter().flat_map(|rules| [Path::new("--rules"), rules]));
        command.arg(input).arg("-o").arg(output);
        command
    }

    /// A row for each build whose target has a back end, made with clang's default flags.
    pub fn each_compiled(
        &self,
        work: impl Fn(&Build) -> Result<Option<String>> + Sync,
    ) -> Result<Vec<String>> {
        let has_back_end = |target: &&Target| {
            let bundled = gisel::TARGETS.iter().find(|own| own.name == target.name);
            bundled.is_some_and(|own| gisel::emit::Compiler::new(own.target).is_ok())
        };
        let suite = Suite {
            programs: self.suite.programs.clone(),
            target: self.suite.targets().into_iter().filter(has_back_end).collect(),
            config: self.suite.config.iter().map(|config| config.plain()).collect(),
        };
        // No targets would mean all of them.
        if suite.target.is_empty() {
            return Ok(Vec::new());
        }
        suite.map(1, work)?.into_iter().filter_map(Result::transpose).collect()
    }
}

/// Plain llc at one level, with its usual selector for that level.
fn llc(build: &Build, level: &str, output: &Path) -> Command {
    let mut llc = Command::new(LLC);
    llc.args(build.plan.flags().filter(|flag| !flag.starts_with("-O")));
    llc.args([level, "-filetype=obj"]).arg(&build.ir.path).arg("-o").arg(output);
    llc
}

pub fn stages(bench: &Bench) -> Result<Table> {
    let rows = bench.each_compiled(|build| {
        let scratch = build.cache.scratch()?;
        let mut best = [f64::INFINITY; STAGES.len()];
        for _ in 0..bench.runs.get() {
            let stats =
                Stats::of(&mut bench.compile(1, &build.ir.path, &scratch.path().join("out.o")))?;
            for (best, stage) in best.iter_mut().zip(STAGES) {
                *best = best.min(1e3 * stats.get(&format!("{stage}_seconds"))?);
            }
        }
        let theirs = Cost::of_llvm_pass(build, "InstructionSelect")?.milliseconds();
        let cells = best.map(|time| format!("{time:.1}")).join(" | ");
        Ok(Some(format!("{} | {cells} | {theirs:.1} | {:.1}x", build.name(), theirs / best[3])))
    })?;
    let heading = "Input, ms | Read | Legalize | Combine | Select | Allocate | Encode | Back end \
                   | InstructionSelect | Over Select";
    Ok(Table::new(heading, rows))
}

/// The size of an object's executable sections. Ours hold jump tables and constants too.
fn code_bytes(path: &Path) -> Result<f64> {
    let bytes = fs::read(path)?;
    let file = object::File::parse(&*bytes).map_err(anyhow::Error::msg)?;
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    Ok(code.map(|section| section.size()).sum::<u64>() as f64)
}

pub fn compile_time(bench: &Bench) -> Result<Table> {
    let rows = bench.each_compiled(|build| {
        let scratch = build.cache.scratch()?;
        let output = |name: &str| scratch.path().join(name);
        let ours = |jobs| bench.compile(jobs, &build.ir.path, &output(&jobs.to_string()));
        let [one, two, fast] =
            bench.race([&|| Cost::of(&ours(1)), &|| Cost::of(&ours(2)), &|| {
                Cost::of(&llc(build, "-O0", &output("llc")))
            }])?;
        // This one takes long enough for a single run to be steady.
        let good = Cost::of(&llc(build, "-O2", &output("llc")))?;
        ensure!(fs::read(output("1"))? == fs::read(output("2"))?, "two jobs give another output");
        let beside = |other: Cost| {
            format!("{:.0} | {:.1}x", other.milliseconds(), other.seconds / one.seconds)
        };
        Ok(Some(format!(
            "{} | {:.1} | {} | {} | {:.0} | {:.0} | {:.2}x | {:.2}",
            build.name(),
            one.milliseconds(),
            beside(fast),
            beside(good),
            one.mebibytes,
            fast.mebibytes,
            one.seconds / two.seconds,
            code_bytes(&output("1"))? / code_bytes(&output("llc"))?,
        )))
    })?;
    let heading = "Input | gisel ms | llc -O0 ms | Speed-up | llc -O2 ms | Speed-up | gisel MiB \
                   | llc -O0 MiB | Two jobs | Code over llc -O2's";
    Ok(Table::new(heading, rows))
}

pub fn run_time(bench: &Bench) -> Result<Table> {
    let rows = bench.each_compiled(|build| {
        if build.target.name != "x86_64" || build.config.level() == 0 {
            return Ok(None);
        }
        let scratch = build.cache.scratch()?;
        let (ours, fast) = (scratch.path().join("ours.o"), scratch.path().join("fast.o"));
        process::run(&mut bench.compile(1, &build.ir.path, &ours))?;
        process::run(&mut llc(build, "-O0", &fast))?;
        let good = build.peer_object(Peer::SelectionDag)?.path;
        let [ours, fast, good] =
            build.race([&ours, &fast, &good], bench.runs.get())?.map(|time| 1e3 * time);
        Ok(Some(format!(
            "{} | {ours:.0} | {fast:.0} | {:.2} | {good:.0} | {:.2}",
            build.name(),
            ours / fast,
            ours / good
        )))
    })?;
    Ok(Table::new("Program | gisel ms | llc -O0 ms | Ratio | llc -O2 ms | Ratio", rows))
}

pub fn kernels(bench: &Bench) -> Result<Table> {
    const ROUNDS: &str = "20000";
    let suite = Suite::new(vec![Target::named("x86_64")?], "O2-plain", "vectors")?;
    let measure = |build: &Build| {
        let scratch = build.cache.scratch()?;
        let [object, ours, theirs] =
            ["ours.o", "ours", "theirs"].map(|name| scratch.path().join(name));
        process::run(&mut bench.compile(1, &build.ir.path, &object))?;
        build.link(&object, &ours)?;
        build.link(&build.peer_object(Peer::SelectionDag)?.path, &theirs)?;
        // Each kernel prints a line with its name and a digest, and one with its time.
        let mut best = Vec::<(String, [f64; 2])>::new();
        for (side, program) in [ours, theirs].iter().enumerate().cycle().take(2 * bench.runs.get())
        {
            let printed = process::stdout(build.command(program)?.arg(ROUNDS))?;
            for (index, [line, time]) in
                Vec::from_iter(printed.lines()).as_chunks().0.iter().enumerate()
            {
                best.resize(best.len().max(index + 1), (line.to_string(), [f64::INFINITY; 2]));
                ensure!(best[index].0 == *line, "`{line}` should be `{}`", best[index].0);
                let milliseconds = time.trim_end_matches("us").trim().parse::<f64>()? / 1e3;
                best[index].1[side] = best[index].1[side].min(milliseconds);
            }
        }
        let row = |(line, [ours, theirs]): (String, [f64; 2])| {
            let name = line.split(' ').next().unwrap_or_default();
            format!("{name} | {ours:.2} | {theirs:.2} | {:.2}", ours / theirs)
        };
        Ok(Vec::from_iter(best.into_iter().map(row)))
    };
    let rows = suite.map(1, measure)?.into_iter().collect::<Result<Vec<_>>>()?.concat();
    Ok(Table::new("Kernel | gisel ms | llc -O2 ms | Ratio", rows))
}
