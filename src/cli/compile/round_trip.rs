//! Compiles with `llc` on either side of the selector, or if that fails with `llc` alone.

use super::{Args, no_triple, served::Served, wasm32};
use crate::failure::{Failure, one_line, warn};
use crate::pipeline::{Job, Settings, Stats};
use crate::rules::{Rules, triple_of};
use crate::{input::Input, output};
use indicatif::ProgressBar;
use llc_bridge::llc::{self, Limits};
use llc_bridge::{Handover, Plan, Prepared};
use llvm_reader::Module;
use matcher_runtime::{Features, Selector, Target};
use std::collections::{HashMap, HashSet};
use std::{fs, time::Duration};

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

struct RoundTrip<'a> {
    args: &'a Args,
    input: &'a Input,
    module: &'a Module<'a>,
    plan: Plan,
}

/// `lacking` says why our own back end has refused the module, if it has. Then `llc` does it all.
pub fn compile(
    args: &Args,
    input: &Input,
    module: &Module,
    rules: Rules,
    lacking: Option<String>,
) -> Result<(), Failure> {
    let profile =
        args.machine.rules.profile(&rules, triple_of(module).map(|(triple, _)| triple))?;
    let plan = Plan::new(module, profile, args.native.level, args.machine.overrides());
    let trip = RoundTrip { args, input, module, plan: plan.ok_or_else(|| no_triple(input))? };
    let (object, stats) = match lacking.map_or_else(|| trip.run(rules), |why| Err(Stop::Trip(why)))
    {
        Ok((_, stats)) if args.no_fallback && stats.fallbacks != 0 => {
            return Err(forbidden("some functions are left to LLVM"));
        }
        Ok(done) => done,
        Err(Stop::Trip(reason)) if args.no_fallback => return Err(forbidden(&reason)),
        Err(Stop::Trip(reason)) => trip.plain(&reason)?,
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

pub fn forbidden(fallback: &str) -> Failure {
    Failure::input(format!("{}\n--no-fallback forbids that", one_line(fallback)))
}

impl RoundTrip<'_> {
    /// Hands over what the rules do not serve, and what would not survive the trip.
    fn prepare(&self, rules: &Rules) -> Result<Prepared, Stop> {
        let RoundTrip { args, input, module, plan } = self;
        if let Some(obstacle) = plan.obstacle() {
            return Err(Stop::Trip(format!("{}: {}", input.name, left_whole(obstacle))));
        }
        let stop_at = |offset, reason: &str| {
            Stop::Trip(format!("{}: {}", input.location(offset), left_whole(reason)))
        };
        let mut served =
            Served::new(rules.target(), module, plan.triple(), args.machine.overrides())
                .map_err(|(reason, span)| stop_at(span.start, &reason))?;
        plan.prepare(module, |body| served.objection(body))
            .map_err(|error| stop_at(error.span().start as usize, &error.to_string()))
    }

    fn run(&self, mut rules: Rules) -> Result<(llc::Output, Stats), Stop> {
        let RoundTrip { args, input, plan, .. } = self;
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
            warn(one_line(&format!("{place}: `{function}` is left to LLVM: {reason}")));
        }
    }

    /// Has `llc` compile the user's own text. If that fails too, the fault is the text's.
    fn plain(&self, warning: &str) -> Result<(llc::Output, Stats), Failure> {
        let RoundTrip { input, module, plan, .. } = self;
        let unread = || module.check().err().map(|error| input.ir_error(&error));
        let text = llc_bridge::with_named_blocks(module).unwrap_or(module.text.into());
        let object = self.llc(&plan.plain(), &text, None);
        // Without `llc`, the way out may be to remove the reason for needing it.
        let not_run =
            |failure| unread().unwrap_or_else(|| Failure::input(one_line(warning)).and(failure));
        let object = object.map_err(not_run)?.map_err(|said| {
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

pub fn left_whole(reason: &str) -> String {
    format!("the whole module is left to LLVM: {}", one_line(reason))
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
    /// Refuses a feature that the rules know and llc does not, such as a code model. The selector
    /// would obey it, and the passes round it would not.
    fn refuse_own_features(&self, target: &Target, warnings: &[String]) -> Result<(), Failure> {
        for name in self.machine.feature_names() {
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
