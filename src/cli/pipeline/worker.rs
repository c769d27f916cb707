//! One thread's share of a job.

use super::{Job, Pass, Settings, Stats, report};
use crate::input::span;
use matcher_gen::source::Diagnostic;
use matcher_runtime::ir::Function;
use matcher_runtime::mir::{self, Document, Header, Reader};
use matcher_runtime::{Context, SelectError, verify::Verifier};
use std::{borrow::Cow, fmt::Display, ops::Range, time::Instant};

/// A function's text in the result, and any warning.
type Done<'a> = (Cow<'a, [u8]>, Option<String>);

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

pub(super) fn verify(
    job: &Job,
    reader: &Reader,
    verifier: &mut Verifier,
    function: &Function,
) -> Result<(), Diagnostic> {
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

    pub fn process(&mut self, document: Document) -> Result<Done<'a>, Fault> {
        let start = Instant::now();
        let header = self.reader.open(document).map_err(|error| Fault::Invalid(located(error)))?;
        self.stats.functions += 1;
        if header.selected || header.failed {
            self.stats.fallbacks += usize::from(header.failed);
            self.stats.parse += start.elapsed();
            let mut text = String::new();
            self.reader.write_unchanged(&mut text);
            return Ok((text.into_bytes().into(), None));
        }
        if let Some(line) = header.not_ready.clone().filter(|_| P::NEEDS_LEGAL) {
            let message = format!("`{}` must be legalized and have its banks first", header.name);
            let help =
                "`llc -global-isel -stop-before=instruction-select` stops at the right point";
            return Err(Fault::Invalid(Diagnostic::new(span(line), message).help(help)));
        }
        match self.reader.read(&mut self.function) {
            Err(error) if error.undeclared && self.settings.fallback => {
                return Ok(self.fall_back(header.name, error.span.clone(), &error));
            }
            Err(error) if error.undeclared => {
                let help = "--fallback leaves such a function to SelectionDAG";
                return Err(Fault::Invalid(located(error).help(help)));
            }
            result => result.map_err(|error| Fault::Invalid(located(error)))?,
        }
        verify(self.job, &self.reader, &mut self.verifier, &self.function)
            .map_err(Fault::Invalid)?;
        let text = &self.job.input.text[document.span()];
        if let Some((inst, why)) = self.pass.lost_state(text, &self.function) {
            let bytes = self.reader.span_of(inst);
            if self.settings.fallback {
                return Ok(self.fall_back(header.name, bytes, &why));
            }
            let message = format!("llc would miscompile `{}`: {why}", header.name);
            let help = "--fallback leaves such a function to SelectionDAG";
            return Err(Fault::Invalid(Diagnostic::new(span(bytes), message).help(help)));
        }
        let instructions = self.function.inst_limit() - self.function.blocks().len();
        let read = Instant::now();
        let result = self.run_pass(&header);
        let changed = Instant::now();
        self.stats.parse += read - start;
        self.stats.pass += changed - read;
        match result {
            Ok(()) => self.stats.instructions += instructions,
            Err(error) if self.settings.fallback && P::MAY_FALL_BACK => {
                let bytes = report::span_of(&self.reader, &error);
                return Ok(self.fall_back(header.name, bytes, &error));
            }
            Err(_) => return Err(Fault::Refused(document)),
        }
        self.text.clear();
        if self.settings.print {
            self.reader.write(&self.function, &mut self.text);
        }
        let text = self.text.as_bytes().to_vec().into();
        self.stats.print += changed.elapsed();
        Ok((text, None))
    }

    fn fall_back(&mut self, name: &str, bytes: Range<usize>, cause: &dyn Display) -> Done<'a> {
        self.stats.fallbacks += 1;
        let mut text = String::new();
        self.reader.write_failed(&mut text);
        (text.into_bytes().into(), Some(report::fallback(self.job.input, name, bytes, cause)))
    }

    pub fn run_pass(&mut self, header: &Header) -> Result<(), SelectError> {
        self.pass.prepare(header, &self.function);
        let mut context = Context::new(self.job.rules.target()).with_features(header.features);
        self.pass.run(&mut context, &mut self.function)
    }
}
