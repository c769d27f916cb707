//! `gisel compile`: our own back end, or else `llc`, then selection, then `llc` again.

mod served;
pub mod wasm32;

use crate::claims::{Use, claim};
use crate::failure::{Failure, warn};
use crate::native::{Native, NativeArgs, Refusal};
use crate::options::{JobsArgs, MachineArgs, OutputArgs};
use crate::pipeline::{self, Job, Settings, Stats};
use crate::{input::Input, output, rules::Rules};
use indicatif::ProgressBar;
use llc_bridge::llc::{self, Limits};
use llc_bridge::{Handover, LLC, Overrides, Plan, Prepared};
use llvm_reader::Module;
use matcher_runtime::{Features, Selector, Target, mir};
use served::Served;
use std::collections::{HashMap, HashSet};
use std::io::{IsTerminal, stdout};
use std::{fs, path::PathBuf, time::Duration, time::Instant};

const EXAMPLES: &str = "\
Example:
  clang-22 --target=riscv64-linux-gnu -O2 -S -emit-llvm x.c
  gisel compile x.ll -o x.o";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// LLVM IR as text, or - for standard input
    #[arg(value_name = "IN.ll")]
    input: PathBuf,
    /// The back end [default: own, if the target has one and --keep is not given]
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,
    /// Fail, rather than leave anything to LLVM
    #[arg(long)]
    no_fallback: bool,
    #[command(flatten)]
    native: NativeArgs,
    /// Leave the round trip's prepared.ll, before.mir and selected.mir in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// LLVM 22's llc
    #[arg(long, value_name = "PATH", default_value = LLC)]
    llc: PathBuf,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Backend {
    /// Ours, which needs no other program
    Own,
    /// The round trip: llc on either side of the selector
    Llc,
}

/// Why the round trip gave no object.
enum Stop {
    /// Plain `llc` may yet give one.
    Trip(String),
    Fatal(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        Stop::Fatal(failure)
    }
}

struct Compilation<'a> {
    args: &'a Args,
    input: &'a Input,
    module: Module<'a>,
    plan: Plan,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.output.output.is_none() && stdout().is_terminal() {
        return Err(Failure::usage("an object file is not for a terminal: give -o FILE"));
    }
    if args.llc.components().count() > 1 {
        claim(&args.llc, Use::Read)?;
    }
    let (input, start) = (Input::read(&args.input)?, Instant::now());
    let module = Module::read(&input.text).map_err(|error| input.ir_error(&error))?;
    let no_triple =
        || input.error(0..0, "the module has no `target triple`; add one or pass --target");
    let (chosen, triple) = (&args.machine.rules, module.triple.as_ref());
    if triple.is_none() && chosen.target.is_none() && chosen.rules.is_none() {
        return Err(no_triple());
    }
    let triple = triple.map(|(triple, span)| (&**triple, span.range()));
    let rules = pipeline::load_rules(&args.machine, &input, triple.clone())?;
    let mut lacking = None;
    if args.uses_own(rules.target())? {
        let (target, machine, jobs) = (rules.target(), &args.machine, args.jobs.count());
        let native = Native {
            input: &input,
            source: &module,
            target,
            args: &args.native,
            machine,
            jobs,
            is_for_jit: false,
            start,
        };
        match own(&native, &args) {
            Err(Refusal::Lacks(place, what)) if !args.no_fallback => {
                lacking = Some(format!("{place}: {}", left_whole(&what)))
            }
            done => return Ok(done?),
        }
    }
    let profile = chosen.profile(&rules, triple.map(|(triple, _)| triple))?;
    let features = args.machine.features.as_deref().unwrap_or_default();
    let overrides = Overrides { features, pic: args.machine.pic() };
    let plan = Plan::new(&module, profile, args.native.level, overrides).ok_or_else(no_triple)?;

    let compilation = Compilation { args: &args, input: &input, module, plan };
    let (object, stats) =
        match lacking.map_or_else(|| compilation.round_trip(rules), |why| Err(Stop::Trip(why))) {
            Ok((_, stats)) if args.no_fallback && stats.fallbacks != 0 => {
                return Err(forbidden("some functions are left to LLVM"));
            }
            Ok(done) => done,
            Err(Stop::Trip(reason)) if args.no_fallback => return Err(forbidden(&reason)),
            Err(Stop::Trip(reason)) => compilation.plain(&reason)?,
            Err(Stop::Fatal(failure)) => return Err(failure),
        };
    // Both runs may give one warning, and many times.
    let mut seen = HashSet::new();
    let warnings = object.warnings.iter().filter(|warning| seen.insert(*warning));
    warnings.for_each(|warning| warn(format!("llc: {warning}")));
    let mut stats = stats.json::<Selector>();
    stats["backend"] = "llc".into();
    args.output.write_stats(&stats)?;
    args.output.write(&[object.bytes])
}

fn own(native: &Native, args: &Args) -> Result<(), Refusal> {
    let (mut built, start, output) = (native.build()?, Instant::now(), &args.output);
    if let Some((id, _)) = built.functions.iter().find(|(_, code)| code.passes_odd_values) {
        let name = &built.module[*id].name;
        let place = native.place_of(Some(name));
        let what = format!(
            "`{}` passes a value that C's convention does not describe",
            name.escape_debug()
        );
        if !args.no_fallback {
            return Err(Refusal::Lacks(place, what));
        }
        warn(format!("{place}: {what}, so gisel must compile the other side of the call too"));
    }
    let object =
        matcher_emit::elf::write(native.target, &built.module, &built.functions, built.is_pic);
    let object = object.map_err(|error| native.refusal(error))?;
    built.stats.link = start.elapsed();
    native.write_listing(&built)?;
    output.write_stats(&built.stats.json())?;
    Ok(output.write(&[object])?)
}

fn forbidden(fallback: &str) -> Failure {
    Failure::input(format!("{fallback}\n--no-fallback forbids that"))
}

impl Compilation<'_> {
    /// Hands over what the rules do not serve, and what would not survive the trip.
    fn prepare(&self, rules: &Rules) -> Result<Prepared, Stop> {
        let Compilation { args, input, module, plan } = self;
        if let Some(obstacle) = plan.obstacle() {
            return Err(Stop::Trip(format!("{}: {}", input.name, left_whole(obstacle))));
        }
        let features = args.machine.features.as_deref().unwrap_or_default();
        let overrides = mir::Overrides { features, pic: args.machine.pic() };
        let stop_at = |offset, reason: &str| {
            Stop::Trip(format!("{}: {}", input.location(offset), left_whole(reason)))
        };
        let mut served = Served::new(rules.target(), module, plan.triple(), overrides)
            .map_err(|(reason, span)| stop_at(span.start, &reason))?;
        plan.prepare(module, |body| served.objection(body))
            .map_err(|error| stop_at(error.span().start as usize, &error.to_string()))
    }

    fn round_trip(&self, mut rules: Rules) -> Result<(llc::Output, Stats), Stop> {
        let Compilation { args, input, plan, .. } = self;
        let stop = |reason: &str| Stop::Trip(format!("{}: {}", input.name, left_whole(reason)));
        let prepared = self.prepare(&rules)?;
        args.keep("prepared.ll", &prepared.text)?;

        let limits = Some(Limits::for_module(input.text.len()));
        let before = self.llc(&plan.before_selection(), &prepared.text, limits)?;
        let before = before
            .map_err(|said| stop(&format!("llc failed before selection: {}", gist(&said))))?;
        args.refuse_own_features(rules.target(), &before.warnings)?;
        let mut mended = plan
            .mend(&String::from_utf8_lossy(&before.bytes))
            .map_err(|fault| stop(&format!("llc's output cannot be read: {fault}")))?;
        let unread =
            |failure: Failure| stop(&format!("llc's MIR cannot be selected: {}", failure.gist()));
        if plan.translates() {
            let empty = Input::new("<llc's MIR>", mended.text);
            let job = Job::after(Some(rules), &empty, &args.machine).map_err(unread)?;
            mended = wasm32::fill(&job).map_err(|fault| stop(&fault))?;
            rules = job.rules;
        }
        self.warn_of(&mended.handovers, &prepared.handovers);

        let mir = Input::new(args.keep("before.mir", &mended.text)?, mended.text);
        let settings = Settings { fallback: true, jobs: args.jobs.count(), print: true };
        let job = Job::after(Some(rules), &mir, &args.machine).map_err(unread)?;
        let outcome = job.run(settings, Selector::new).map_err(unread)?;
        let selected = plan.finish(&String::from_utf8_lossy(&outcome.pieces.concat()));
        args.keep("selected.mir", &selected)?;

        let object = self.llc(&plan.after_selection(&selected), &selected, limits)?;
        let mut object = object.map_err(|said| {
            stop(&format!("llc refused the selected code, which --keep DIR saves: {}", gist(&said)))
        })?;
        object.warnings.splice(0..0, before.warnings);
        Ok((object, outcome.stats))
    }

    /// A function that was handed over before the front half has its cause in the user's file.
    fn warn_of(&self, handovers: &[Handover], early: &[Handover]) {
        let early: HashMap<_, _> = early.iter().map(|early| (&early.function, early)).collect();
        for handover in handovers {
            let Handover { function, reason, span } =
                early.get(&handover.function).unwrap_or(&handover);
            let place = span.as_ref().map(|span| self.input.location(span.start));
            let place = place.as_ref().unwrap_or(&self.input.name);
            warn(format!("{place}: `{function}` is left to LLVM: {reason}"));
        }
    }

    /// Has `llc` compile the user's own text. If that fails too, the fault is the text's.
    fn plain(&self, warning: &str) -> Result<(llc::Output, Stats), Failure> {
        let Compilation { input, module, plan, .. } = self;
        let unread = || module.check().err().map(|error| input.ir_error(&error));
        let text = llc_bridge::with_named_blocks(module).unwrap_or(module.text.into());
        let object = self.llc(&plan.plain(), &text, None);
        let object = object.map_err(|failure| unread().unwrap_or(failure))?.map_err(|said| {
            let unplaced =
                || Failure::input(format!("{}: llc cannot compile this:\n{said}", input.name));
            located(&said, input).or_else(unread).unwrap_or_else(unplaced)
        })?;
        warn(warning);
        let functions =
            module.globals.iter().filter(|global| global.has_body() && global.is_emitted()).count();
        Ok((object, Stats { functions, fallbacks: functions, ..Stats::default() }))
    }

    /// The inner error is what `llc` said.
    fn llc(
        &self,
        flags: &[&str],
        text: &str,
        limits: Option<Limits>,
    ) -> Result<Result<llc::Output, String>, Failure> {
        let spinner = ProgressBar::new_spinner().with_message("running llc");
        spinner.enable_steady_tick(Duration::from_millis(100));
        let result = llc::run(&self.args.llc, flags, text.as_bytes(), limits);
        spinner.finish_and_clear();
        match result {
            Ok(output) => Ok(Ok(output)),
            Err(llc::Failure::Complaint(said)) => Ok(Err(said)),
            Err(llc::Failure::NotRun(error)) => Err(Failure::input(format!(
                "cannot run {}: {error}\n`compile` needs the llc of LLVM 22: install it (on Debian, \
                 the package llvm-22), or name it with --llc",
                self.args.llc.display()
            ))),
        }
    }
}

fn left_whole(reason: &str) -> String {
    format!("the whole module is left to LLVM: {reason}")
}

fn gist(complaint: &str) -> &str {
    complaint.lines().find(|line| !line.trim().is_empty()).unwrap_or_default()
}

/// Shows a complaint of `llc` at its place in the user's file, if it names one.
fn located(complaint: &str, input: &Input) -> Option<Failure> {
    let (_, rest) = complaint.lines().next()?.split_once("<stdin>:")?;
    let (line, rest) = rest.split_once(':')?;
    let (column, message) = rest.split_once(": error: ")?;
    let end = input.text.len() - 1;
    let line = input.line(line.parse().ok()?).unwrap_or(end..end);
    let at = line.start + column.parse::<usize>().ok()?.saturating_sub(1);
    let at = if at <= line.end && input.text.is_char_boundary(at) { at } else { line.start };
    Some(input.error(at..at, message))
}

impl Args {
    fn uses_own(&self, target: &Target) -> Result<bool, Failure> {
        let has_own = !target.table().stacks.is_empty();
        let is_own = self.backend.map_or(has_own && self.keep.is_none(), |own| own == Backend::Own);
        Err(Failure::usage(match is_own {
            true if !has_own => format!("the target {} has no back end of its own", target.name()),
            true if self.keep.is_some() => "--keep is for --backend llc".into(),
            false if self.native.listing.is_some() => "--listing is for --backend own".into(),
            _ => return Ok(is_own),
        }))
    }

    /// A feature that only the rules know, such as a code model, would set the two halves at odds.
    fn refuse_own_features(&self, target: &Target, warnings: &[String]) -> Result<(), Failure> {
        for item in self.machine.features.iter().flat_map(|list| list.split(',')).map(str::trim) {
            let name = item.trim_start_matches(['+', '-']);
            let is_unknown =
                |said: &String| said.contains(&format!("{name}' is not a recognized feature"));
            if target.with_feature(Features::default(), name, true).is_some()
                && warnings.iter().any(is_unknown)
            {
                return Err(Failure::usage(format!(
                    "llc has no feature `{name}`, so `compile` takes it from the module alone: ask your front end for it"
                )));
            }
        }
        Ok(())
    }

    /// Saves a stage if `--keep` asks for it, and gives the name that messages should call it by.
    fn keep(&self, name: &str, content: &str) -> Result<String, Failure> {
        let Some(folder) = &self.keep else { return Ok(format!("<{name}>")) };
        fs::create_dir_all(folder).map_err(|error| {
            Failure::input(format!("cannot create {}: {error}", folder.display()))
        })?;
        let path = folder.join(name);
        output::write_beside("--keep", &path, content.as_bytes())?;
        Ok(path.display().to_string())
    }
}
