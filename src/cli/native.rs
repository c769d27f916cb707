//! LLVM IR to machine code by our own back end, for `compile` and `run`.

use crate::failure::{Failure, one_line};
use crate::input::Input;
use crate::options::MachineArgs;
use crate::output;
use llvm_reader::Module;
use llvm_translator::{Translator, Unit};
use matcher_emit::{Compiled, Compiler, Times};
use matcher_runtime::ir::{Function, GlobalId, TlsModel};
use matcher_runtime::mir::{self, Acceptor, Overrides};
use matcher_runtime::{Features, Target};
use std::path::PathBuf;
use std::sync::{LazyLock, atomic::AtomicUsize, atomic::Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The options of the back end.
#[derive(clap::Args)]
pub struct NativeArgs {
    /// The optimisation level
    #[arg(short = 'O', value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=3))]
    pub level: u8,
    /// Write the final instructions here, each with the rule that built it
    #[arg(long, value_name = "FILE")]
    pub listing: Option<PathBuf>,
    /// Check each function, and have regalloc2's checker judge its allocation
    #[arg(long)]
    pub self_check: bool,
}

/// Why the back end gave no code.
pub enum Refusal {
    /// The module may be right, but needs something that we lack: where that stands, and what it is.
    Lacks(String, String),
    Fatal(Failure),
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Refusal {
        Refusal::Fatal(failure)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        match refusal {
            Refusal::Lacks(place, what) => Failure::input(one_line(&format!("{place}: {what}"))),
            Refusal::Fatal(failure) => failure,
        }
    }
}

/// Counts are totals, and each time is that of the thread that spent longest on it.
#[derive(Clone, Copy, Default)]
pub struct Stats {
    functions: usize,
    instructions: usize,
    read: Duration,
    stages: Times,
    /// The time for the object file, or for linking in memory.
    pub link: Duration,
}

impl Stats {
    pub fn json(&self) -> serde_json::Value {
        let Times { legalize, combine, select, allocate, encode } = self.stages;
        let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
        serde_json::json!({
            "backend": "own",
            "functions": self.functions,
            "fallbacks": 0,
            "instructions": self.instructions,
            "parse_seconds": self.read.as_secs_f64(),
            "read_seconds": self.read.as_secs_f64(),
            "backend_seconds": seconds(legalize + combine + select + allocate + encode),
            "legalize_seconds": seconds(legalize),
            "combine_seconds": seconds(combine),
            "select_seconds": seconds(select),
            "allocate_seconds": seconds(allocate),
            "encode_seconds": seconds(encode),
            "print_seconds": self.link.as_secs_f64(),
        })
    }

    fn beside(self, other: Stats) -> Stats {
        let total =
            |own: &Times| own.legalize + own.combine + own.select + own.allocate + own.encode;
        Stats {
            instructions: self.instructions + other.instructions,
            read: self.read.max(other.read),
            stages: std::cmp::max_by_key(self.stages, other.stages, total),
            ..self
        }
    }
}

/// A module, and the code of its functions.
pub struct Built {
    pub module: matcher_runtime::ir::Module,
    pub functions: Vec<(GlobalId, Compiled)>,
    pub is_pic: bool,
    pub stats: Stats,
}

pub struct Native<'a> {
    pub input: &'a Input,
    pub source: &'a Module<'a>,
    pub target: &'a Target,
    pub args: &'a NativeArgs,
    pub machine: &'a MachineArgs,
    pub jobs: usize,
    /// Whether the code is to run in this process.
    pub is_for_jit: bool,
    /// When reading the text began.
    pub start: Instant,
}

/// What one thread has made: each function by its place in the module, up to any that failed.
type Share = (Vec<(usize, Result<Compiled, Refusal>)>, Stats);

fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

impl<'a> Native<'a> {
    fn lacks(&self, offset: usize, what: impl ToString) -> Refusal {
        Refusal::Lacks(self.input.location(offset), what.to_string())
    }

    fn untranslated(&self, error: llvm_translator::Error) -> Refusal {
        let span = error.span().range();
        match error.is_unsupported() {
            true => self.lacks(span.start, format_args!("the back end does not handle {error}")),
            false => Refusal::Fatal(self.input.error(span, error.to_string())),
        }
    }

    /// Where a global is declared, or else the name of the file.
    pub fn place_of(&self, global: Option<&str>) -> String {
        let global = global.and_then(|name| self.source.find(name)).map(|id| &self.source[id]);
        let place = global.map(|global| self.input.location(global.name_span.range().start));
        place.unwrap_or_else(|| self.input.name.clone())
    }

    /// What an error of the emitter means for the command.
    pub fn refusal(&self, error: matcher_emit::Error) -> Refusal {
        let refusal = Refusal::Lacks(self.place_of(error.global()), error.to_string());
        if error.is_unsupported() { refusal } else { Refusal::Fatal(refusal.into()) }
    }

    pub fn build(&self) -> Result<Built, Refusal> {
        self.check_system()?;
        let mut unit =
            Unit::new(self.target, self.source).map_err(|error| self.untranslated(error))?;
        if unit.has_debug_info && !self.is_for_jit {
            let what = "the back end does not write debug information";
            return Err(Refusal::Lacks(self.input.name.clone(), what.into()));
        }
        let is_pic = self.is_for_jit || self.machine.overrides().pic.unwrap_or(unit.is_pic);
        let features = self.features(&unit, is_pic)?;
        self.bind_globals(&mut unit, is_pic);

        let (next, read) = (AtomicUsize::new(0), self.start.elapsed());
        let work = || self.work(&unit, &features, &next);
        let shares = std::thread::scope(|scope| {
            let others: Vec<_> =
                (1..self.jobs.min(features.len())).map(|_| scope.spawn(work)).collect();
            let joined = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            [work()].into_iter().chain(joined).collect::<Result<Vec<_>, _>>()
        })?;
        let (mut results, mut stats) = (Vec::new(), Stats::default());
        for (share, own) in shares {
            results.extend(share);
            stats = stats.beside(own);
        }
        results.sort_by_key(|&(at, _)| at);
        let functions = results.into_iter().map(|(at, code)| Ok((unit.functions()[at], code?)));
        let functions = functions.collect::<Result<Vec<_>, Refusal>>()?;
        (stats.functions, stats.read) = (functions.len(), stats.read + read);
        Ok(Built { module: unit.module, functions, is_pic, stats })
    }

    /// Other systems that use ELF differ in their stack protectors and thread-local storage.
    fn check_system(&self) -> Result<(), Refusal> {
        let Some((triple, span)) = &self.source.triple else { return Ok(()) };
        let parts = || triple.split('-').skip(1);
        let is_bare = |part| ["", "unknown", "pc", "none", "elf"].contains(&part);
        if parts().any(|part| part == "linux") || parts().all(is_bare) {
            return Ok(());
        }
        Err(self.lacks(
            span.range().start,
            "the back end serves only Linux, and machines with no system",
        ))
    }

    /// The features of each function, unless the rules do not serve it or its module.
    fn features(&self, unit: &Unit<'a>, is_pic: bool) -> Result<Vec<Features>, Refusal> {
        let overrides = Overrides { pic: Some(is_pic), ..self.machine.overrides() };
        let mut acceptor = Acceptor::new(self.target, self.source, overrides);
        let refused = |error: mir::Error| self.lacks(error.span.start, error.message);
        acceptor.module().map_err(refused)?;
        unit.functions()
            .iter()
            .map(|&id| acceptor.function(unit.source(id)).map_err(refused))
            .collect()
    }

    /// Chooses how each global is reached. An executable can use the quicker models of thread-local
    /// storage. In a JIT, whatever the module does not define may be too far for a direct reference.
    fn bind_globals(&self, unit: &mut Unit, is_pic: bool) {
        let is_executable = !is_pic || unit.is_pie;
        for global in &mut unit.module.globals {
            let is_defined = global.is_defined();
            if self.is_for_jit {
                global.dso_local = is_defined;
            } else if let Some(model) = global.thread_local.as_mut().filter(|_| is_executable) {
                let is_own = is_defined || global.dso_local && is_pic;
                *model =
                    (*model).max(if is_own { TlsModel::LocalExec } else { TlsModel::InitialExec });
            }
        }
    }

    fn work(
        &self,
        unit: &Unit,
        features: &[Features],
        next: &AtomicUsize,
    ) -> Result<Share, Refusal> {
        let mut compiler = Compiler::new(self.target).map_err(|error| self.refusal(error))?;
        let options = &mut compiler.options;
        (options.verify, options.check_allocation) = (self.args.self_check, self.args.self_check);
        (options.combine, options.listing) = (self.args.level == 3, self.args.listing.is_some());
        options.emulate_thread_locals = self.is_for_jit;
        options.clock = Some(nanoseconds);
        let (mut translator, mut function) = (Translator::new(unit), Function::new());
        let (mut results, mut stats) = (Vec::new(), Stats::default());
        loop {
            let (at, start) = (next.fetch_add(1, Relaxed), Instant::now());
            let Some(&id) = unit.functions().get(at) else { break };
            let translated =
                translator.translate(id, &mut function).map_err(|error| self.untranslated(error));
            stats.read += start.elapsed();
            stats.instructions += function.inst_limit() - function.blocks().len();
            compiler.options.features = features[at];
            let code = translated.and_then(|()| {
                compiler
                    .compile(&unit.module, id, &mut function)
                    .map_err(|error| self.refusal(error))
            });
            if code.is_err() {
                // Every earlier function has been taken, so the first error is always the same one.
                next.store(features.len(), Relaxed);
            }
            results.push((at, code));
        }
        Ok((results, Stats { stages: compiler.times(), ..stats }))
    }

    /// Writes the listing, if it was asked for.
    pub fn write_listing(&self, built: &Built) -> Result<(), Failure> {
        let Some(path) = &self.args.listing else { return Ok(()) };
        let part = |(id, code): &(GlobalId, Compiled)| {
            format!("{}:\n{}\n", built.module[*id].name.escape_debug(), code.listing)
        };
        output::write(Some(path), &built.functions.iter().map(part).collect::<Vec<_>>())
    }
}
