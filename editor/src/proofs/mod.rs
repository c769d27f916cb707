//! Proves the rules that a save has changed, on a thread of its own.

mod changes;

use crate::index::Index;
use crate::tokens::{Kind, code};
use crossbeam_channel::{Receiver, Sender};
use matcher_check::prove::{self, Verdict};
use matcher_gen::Model;
use matcher_gen::source::{Diagnostic, Name, Sources, Span};
use matcher_gen::survey::Checked;
use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

/// The checker and the prover recurse, so they need as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// A target that has been saved, and its text at the save before.
pub struct Job {
    pub root: String,
    pub before: Sources,
    pub checked: Arc<Checked>,
}

pub enum Event {
    /// What became of a rule of a target.
    Verdict(String, Name, Option<Failure>),
    /// Nothing is left to do, and this is what was done.
    Done(String),
    /// No rule can be proved, for this reason.
    Unable(String),
}

/// Why a rule is not proved.
pub struct Failure {
    pub is_wrong: bool,
    /// Its span counts from the start of the rule.
    fault: Diagnostic,
    /// The rule as it was written.
    rule: String,
}

impl Failure {
    fn new(model: &Model, rule: usize, verdict: &Verdict) -> Option<Failure> {
        let fault = verdict.diagnostic().filter(|_| !matches!(verdict, Verdict::Trusted(_)))?;
        let (whole, mut fault) = (model.rules[rule].span, fault.clone());
        let at = if crate::index::contains(whole, fault.span) { fault.span } else { whole };
        fault.span = Span { file: 0, start: at.start - whole.start, end: at.end - whole.start };
        let is_wrong = matches!(verdict, Verdict::Refuted(_) | Verdict::Vacuous(_));
        Some(Failure { is_wrong, fault, rule: model.sources.snippet(whole).into() })
    }

    /// The fault at the place that its rule has now, unless the rule has been edited since.
    pub fn in_model(&self, name: &str, model: &Model) -> Option<Diagnostic> {
        let spans = model.rules.iter().filter(|rule| *rule.name == *name).map(|rule| rule.span);
        let is_same = |span: &Span| spelling(model.sources.snippet(*span)).eq(spelling(&self.rule));
        let whole = spans.into_iter().find(is_same)?;
        let Span { start, end, .. } = self.fault.span;
        let span = Span { start: whole.start + start, end: whole.start + end, ..whole };
        let span = if model.sources.snippet(whole) == self.rule { span } else { whole };
        let moved = Diagnostic::new(span, &self.fault.message);
        Some(self.fault.helps().iter().fold(moved, Diagnostic::help))
    }
}

/// What is left of a text without its layout and comments.
fn spelling(text: &str) -> impl Iterator<Item = &str> {
    code(text, 0).filter(|token| token.kind != Kind::Comma).map(|token| token.text)
}

/// Starts the thread. It ends once the sender is dropped and the proof under way is done.
pub fn start(cache: Option<PathBuf>) -> std::io::Result<(Sender<Job>, Receiver<Event>)> {
    let ((sender, jobs), (events, receiver)) =
        (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
    let options = prove::Options { cache, ..prove::Options::default() };
    let mut prover = Prover { options, events, waiting: VecDeque::new(), latest: BTreeMap::new() };
    // Half of the cores are left for the checks that the author waits for.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.div_ceil(2));
    let pool = pool.stack_size(STACK_BYTES).build().map_err(std::io::Error::other)?;
    std::thread::Builder::new().spawn(move || pool.install(|| prover.run(&jobs)))?;
    Ok((sender, receiver))
}

struct Prover {
    options: prove::Options,
    events: Sender<Event>,
    /// The target and the name of each rule that is still to be proved.
    waiting: VecDeque<(String, Name)>,
    latest: BTreeMap<String, Arc<Checked>>,
}

impl Prover {
    fn run(&mut self, jobs: &Receiver<Job>) {
        while let Ok(job) = jobs.recv() {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.work(job, jobs)));
            let outcome = outcome.unwrap_or_else(|_| Err("the prover has failed".into()));
            self.waiting.clear();
            self.latest.clear();
            rayon::broadcast(|_| crate::forget_parsed_text());
            _ = self.events.send(outcome.map_or_else(Event::Unable, Event::Done));
        }
    }

    /// The rules of a later save go ahead of those that still wait.
    fn take(&mut self, Job { root, before, checked }: Job) {
        let (before, after) =
            (Index::new(&root, &before), Index::new(&root, &checked.model.sources));
        let changed = changes::changed_rules(&before, &after);
        self.waiting.retain(|(own, name)| *own != root || !changed.contains(name));
        changed.into_iter().rev().for_each(|name| self.waiting.push_front((root.clone(), name)));
        self.latest.insert(root, checked);
    }

    fn work(&mut self, job: Job, later: &Receiver<Job>) -> Result<String, String> {
        self.take(job);
        let (mut proved, mut tried) = (0, 0);
        while let Some((root, name)) = self.waiting.pop_front() {
            let checked = self.latest[&root].clone();
            let model = &checked.model;
            let rules =
                Vec::from_iter((0..model.rules.len()).filter(|&own| model.rules[own].name == name));
            let verdicts = self.verify(model, &rules)?;
            tried += rules.len();
            proved += verdicts.iter().filter(|verdict| **verdict == Verdict::Proved).count();
            let mut both = rules.iter().zip(&verdicts);
            let failure = both.find_map(|(&rule, verdict)| Failure::new(model, rule, verdict));
            self.events.send(Event::Verdict(root, name, failure)).map_err(|_| String::new())?;
            later.try_iter().for_each(|job| self.take(job));
        }
        Ok(format!("{proved} of {tried} changed rules proved"))
    }

    fn verify(&mut self, model: &Model, rules: &[usize]) -> Result<Vec<Verdict>, String> {
        match prove::verify(model, rules, &self.options, || ()) {
            Err(prove::Error::Cache(..)) if self.options.cache.take().is_some() => {
                self.verify(model, rules)
            }
            result => result.map_err(|error| error.to_string()),
        }
    }
}
