//! Reads, verifies, changes and prints each function of a MIR file, on any number of threads.

mod report;
mod worker;

use crate::failure::{Failure, warn};
use crate::options::{MachineArgs, OutputArgs};
use crate::{input::Input, output::Sink, rules::Rules};
use matcher_runtime::ir::{Function, Inst};
use matcher_runtime::mir::{File, Header, Overrides, Reader};
use matcher_runtime::{Context, Features, SelectError, verify::Verifier};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{borrow::Cow, collections::HashMap, panic::resume_unwind, sync::mpsc};
use worker::Worker;

/// What is done to each function. Each thread has its own.
pub trait Pass: Send {
    /// The verb for it, in messages and in the key of its time.
    const NAME: &str;
    /// Whether functions must be legal and have their banks.
    const NEEDS_LEGAL: bool;
    /// Whether its errors lie in the function, so that `--fallback` excuses them.
    const MAY_FALL_BACK: bool = true;

    /// Sees the header of the function that it is about to run on.
    fn prepare(&mut self, _header: &Header, _function: &Function) {}

    /// An instruction that llc cannot go on from, as this document has lost its state, and why.
    fn lost_state(&self, _document: &str, _function: &Function) -> Option<(Inst, &'static str)> {
        None
    }

    fn run(&mut self, context: &mut Context, function: &mut Function) -> Result<(), SelectError>;
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether a function that the pass refuses is marked `failedISel`; if not, it is an error.
    pub fallback: bool,
    pub jobs: usize,
    /// Whether the text of the result is wanted.
    pub print: bool,
}

/// Counts are totals, and each time is that of the thread that spent longest on it.
#[derive(Clone, Copy, Default)]
pub struct Stats {
    pub functions: usize,
    /// The functions that are marked `failedISel` in the output.
    pub fallbacks: usize,
    /// The instructions of the input, in the functions that the pass finished.
    pub instructions: usize,
    pub parse: Duration,
    pub pass: Duration,
    pub print: Duration,
}

impl Stats {
    pub fn json<P: Pass>(&self) -> serde_json::Value {
        serde_json::json!({
            "functions": self.functions,
            "fallbacks": self.fallbacks,
            "instructions": self.instructions,
            "parse_seconds": self.parse.as_secs_f64(),
            format!("{}_seconds", P::NAME): self.pass.as_secs_f64(),
            "print_seconds": self.print.as_secs_f64(),
        })
    }

    fn beside(self, other: Stats) -> Stats {
        Stats {
            functions: self.functions + other.functions,
            fallbacks: self.fallbacks + other.fallbacks,
            instructions: self.instructions + other.instructions,
            parse: self.parse.max(other.parse),
            pass: self.pass.max(other.pass),
            print: self.print.max(other.print),
        }
    }
}

pub struct Outcome<'a, P> {
    /// The text of the result.
    pub pieces: Vec<Cow<'a, [u8]>>,
    pub stats: Stats,
    /// The pass of each thread.
    pub passes: Vec<P>,
}

/// A file, with the rules for it.
pub struct Job<'a> {
    pub input: &'a Input,
    pub file: File<'a>,
    pub rules: Rules,
    overrides: Overrides<'a>,
    split_time: Duration,
}

impl<'a> Job<'a> {
    pub fn new(input: &'a Input, machine: &'a MachineArgs) -> Result<Job<'a>, Failure> {
        Job::after(None, input, machine)
    }

    /// A job that takes over the rules of an earlier one, which are slow to load.
    pub fn after(
        earlier: Option<Rules>,
        input: &'a Input,
        machine: &'a MachineArgs,
    ) -> Result<Job<'a>, Failure> {
        let start = Instant::now();
        let file = File::parse(&input.text).map_err(|error| input.mir_error(error))?;
        let split_time = start.elapsed();
        if file.seems_cut_short() {
            let end = input.location(input.text.len() - 1);
            warn(format!("{end}: the file may be cut short, as it does not end with `...`"));
        }
        let rules = match earlier {
            Some(rules) => rules.suiting(input, file.module().triple())?,
            None => machine.load_for(input, file.module().triple())?,
        };
        Ok(Job { input, file, rules, overrides: machine.overrides(), split_time })
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.file, self.rules.target(), self.overrides)
    }

    /// Reads and verifies the function that holds a byte.
    pub fn function_at(&self, offset: usize) -> Result<(Reader<'_>, Function, Features), Failure> {
        let documents = self.file.documents();
        let document = documents.iter().find(|document| document.span().contains(&offset));
        let outside = || self.input.error(offset..offset, "this line is in no machine function");
        let (mut reader, mut function) = (self.reader(), Function::new());
        let header = reader.open(*document.ok_or_else(outside)?);
        let features = header.map_err(|error| self.input.mir_error(error))?.features;
        reader.read(&mut function).map_err(|error| self.input.mir_error(error))?;
        worker::verify(self, &reader, &mut Verifier::new(), &function)
            .map_err(|fault| Failure::rendered(self.input.render(&fault)))?;
        Ok((reader, function, features))
    }

    /// Runs a pass over every function, and prints the warnings.
    pub fn run<P: Pass>(
        &self,
        settings: Settings,
        new_pass: impl Fn() -> P + Sync,
    ) -> Result<Outcome<'a, P>, Failure> {
        let mut pieces = Vec::new();
        let outcome = self.stream(settings, new_pass, |piece| pieces.push(piece))?;
        Ok(Outcome { pieces, ..outcome })
    }

    /// Runs a pass and writes its result and statistics. `amend` may change each piece of text.
    pub fn write<P: Pass>(
        &self,
        settings: Settings,
        new_pass: impl Fn() -> P + Sync,
        amend: impl Fn(Cow<'a, [u8]>) -> Cow<'a, [u8]>,
        output: &OutputArgs,
    ) -> Result<(), Failure> {
        let mut sink = Sink::open(output.output.as_deref())?;
        let outcome = self.stream(settings, new_pass, |piece| sink.push(amend(piece)))?;
        // The statistics go first, so that a run that fails has not replaced the output.
        output.write_stats(&outcome.stats.json::<P>())?;
        sink.finish()
    }

    /// Gives `emit` the text in order, as soon as it is ready. This thread takes its share of the
    /// functions between those calls, so the other threads work while it writes.
    fn stream<P: Pass>(
        &self,
        settings: Settings,
        new_pass: impl Fn() -> P + Sync,
        mut emit: impl FnMut(Cow<'a, [u8]>),
    ) -> Result<Outcome<'a, P>, Failure> {
        let (documents, next) = (self.file.documents(), AtomicUsize::new(0));
        let (sender, results) = mpsc::channel();
        let work = |after_each: &mut dyn FnMut()| {
            let mut worker = Worker::new(self, settings, new_pass());
            while let index = next.fetch_add(1, Relaxed)
                && let Some(&document) = documents.get(index)
            {
                _ = sender.send((index, worker.process(document)));
                after_each();
            }
            worker.finish()
        };
        let (mut faults, mut warnings) = (Vec::new(), Vec::new());
        let (mut waiting, mut due) = (HashMap::new(), 0);
        let finished = std::thread::scope(|scope| {
            let others = 1..settings.jobs.min(documents.len());
            let others: Vec<_> = others.map(|_| scope.spawn(|| work(&mut || {}))).collect();
            self.file.prelude_pieces(|piece| emit(piece.as_bytes().into()));
            let mut drain = || {
                waiting.extend(results.try_iter());
                while let Some(result) = waiting.remove(&due) {
                    due += 1;
                    match result {
                        Ok((text, warning)) if faults.is_empty() => {
                            emit(text);
                            warnings.extend(warning);
                        }
                        Ok(_) => {}
                        Err(fault) => faults.push(fault),
                    }
                }
            };
            let mut finished = vec![work(&mut drain)];
            for thread in others {
                finished.push(thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            drain();
            finished
        });
        if !faults.is_empty() {
            return Err(report::faults(self, faults, new_pass));
        }
        warnings.into_iter().for_each(warn);
        let (stats, passes): (Vec<_>, _) = finished.into_iter().unzip();
        let mut stats = stats.into_iter().fold(Stats::default(), Stats::beside);
        stats.parse += self.split_time;
        Ok(Outcome { pieces: Vec::new(), stats, passes })
    }
}
