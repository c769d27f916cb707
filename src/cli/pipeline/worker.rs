//! One thread's share of a job.

use super::{Job, Pass, Settings, Stats};
use crate::input::span;
use matcher_gen::source::Diagnostic;
use matcher_runtime::ir::Function;
use matcher_runtime::mir::{self, Document, Reader};
use matcher_runtime::{Context, Features, SelectError, verify::Verifier};
use std::{borrow::Cow, time::Instant};

/// Why a function gives no text.
pub(super) enum Fault {
    Invalid(Diagnostic),
    /// The pass refused it. Saying why is slow, so only those that are shown are run again.
    Refused(Document),
}

pub(super) struct Worker<'job, 'a, P> {
    job: &'job Job<'a>,
    settings: Settings,
    pub reader: Reader<'job>,
    pub function: Function,
    verifier: Verifier,
    pass: P,
    text: String,
    stats: Stats,
}

fn located(error: mir::Error) -> Diagnostic {
    Diagnostic::new(span(error.span), error.message)
}

pub(super) fn read_verified(
    job: &Job,
    reader: &mut Reader,
    verifier: &mut Verifier,
    function: &mut Function,
) -> Result<(), Diagnostic> {
    reader.read(function).map_err(located)?;
    verifier.generic(job.rules.target(), function).map_err(|fault| {
        let Some(inst) = fault.inst else {
            return Diagnostic::new(span(reader.name_span()), fault.message);
        };
        let reg = fault.operand.and_then(|index| function.operands(inst)[index].as_reg());
        let message = match reg {
            Some(reg) => format!("`{}`: {}", reader.show_reg(function, reg), fault.message),
            None => fault.message,
        };
        Diagnostic::new(span(reader.span_of(inst)), message)
    })
}

impl<'job, 'a, P: Pass> Worker<'job, 'a, P> {
    pub fn new(job: &'job Job<'a>, settings: Settings, pass: P) -> Self {
        let (function, verifier, text, stats) = Default::default();
        Worker { job, settings, reader: job.reader(), function, verifier, pass, text, stats }
    }

    pub fn finish(self) -> (Stats, P) {
        (self.stats, self.pass)
    }

    /// Gives the function's text in the result, and any warning.
    pub fn process(
        &mut self,
        document: Document,
    ) -> Result<(Cow<'a, [u8]>, Option<String>), Fault> {
        let start = Instant::now();
        let header = self.reader.open(document).map_err(|error| Fault::Invalid(located(error)))?;
        self.stats.functions += 1;
        if header.selected || header.failed {
            self.stats.fallbacks += usize::from(header.failed);
            self.stats.parse += start.elapsed();
            return Ok((self.job.input.text.as_bytes()[document.span()].into(), None));
        }
        if let Some(line) = header.not_ready.filter(|_| P::NEEDS_LEGAL) {
            let message = format!("`{}` must be legalized and have its banks first", header.name);
            let help =
                "`llc -global-isel -stop-before=instruction-select` stops at the right point";
            return Err(Fault::Invalid(Diagnostic::new(span(line), message).help(help)));
        }
        self.read().map_err(Fault::Invalid)?;
        let instructions = self.function.inst_limit() - self.function.blocks().len();
        let read = Instant::now();
        let result = self.run_pass(header.features);
        let changed = Instant::now();
        self.text.clear();
        let mut warning = None;
        match result {
            Ok(()) => {
                self.stats.instructions += instructions;
                if self.settings.print {
                    self.reader.write(&self.function, &mut self.text);
                }
            }
            Err(error) if self.settings.fallback => {
                self.stats.fallbacks += 1;
                self.reader.write_failed(&mut self.text);
                warning =
                    Some(super::report::fallback(self.job, &self.reader, header.name, &error));
            }
            Err(_) => return Err(Fault::Refused(document)),
        }
        let text = self.text.as_bytes().to_vec().into();
        self.stats.parse += read - start;
        self.stats.pass += changed - read;
        self.stats.print += changed.elapsed();
        Ok((text, warning))
    }

    pub fn read(&mut self) -> Result<(), Diagnostic> {
        read_verified(self.job, &mut self.reader, &mut self.verifier, &mut self.function)
    }

    pub fn run_pass(&mut self, features: Features) -> Result<(), SelectError> {
        let mut context = Context::new(self.job.rules.target()).with_features(features);
        self.pass.run(&mut context, &mut self.function)
    }
}
