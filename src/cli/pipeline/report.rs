//! Words for what went wrong in a job.

use super::worker::{Fault, Worker};
use super::{Job, Pass, Settings};
use crate::failure::{Failure, one_line};
use crate::input::{Input, span};
use matcher_check::explain::nearest_misses;
use matcher_gen::source::Diagnostic;
use matcher_runtime::mir::{Document, Reader};
use matcher_runtime::{SelectError, ir::Bank, select::Cause};
use std::{fmt::Display, ops::Range};

/// The most functions whose faults are shown.
const MAX_SHOWN: usize = 20;
/// The most characters of an instruction that a warning quotes.
const MAX_QUOTED: usize = 200;

pub(super) fn span_of(reader: &Reader, error: &SelectError) -> Range<usize> {
    error.inst.map_or(reader.name_span(), |inst| reader.span_of(inst))
}

pub(super) fn fallback(
    input: &Input,
    name: &str,
    bytes: Range<usize>,
    cause: &dyn Display,
) -> String {
    let line = input.text[input.line_at(bytes.start)].trim();
    let quoted: String = line.chars().take(MAX_QUOTED).collect();
    let what = one_line(&format!("`{name}` is marked failedISel: {cause}"));
    format!("{}: {what}\n    {quoted}", input.location(bytes.start))
}

pub(super) fn faults<P: Pass>(job: &Job, faults: Vec<Fault>, new_pass: impl Fn() -> P) -> Failure {
    let settings = Settings { fallback: false, jobs: 1, print: false };
    let (count, mut worker) = (faults.len(), Worker::new(job, settings, new_pass()));
    let shown = faults.into_iter().take(MAX_SHOWN).filter_map(|fault| match fault {
        Fault::Invalid(diagnostic) => Some(diagnostic),
        Fault::Refused(document) => refusal(job, &mut worker, document),
    });
    let mut texts: Vec<_> = shown.map(|diagnostic| job.input.render(&diagnostic)).collect();
    // Every function of a module that is not served has the same fault.
    texts.dedup();
    if count > MAX_SHOWN {
        texts.push(format!("{count} functions have errors; the first {MAX_SHOWN} are shown"));
    }
    Failure::rendered(texts.join("\n\n"))
}

fn refusal<P: Pass>(job: &Job, worker: &mut Worker<P>, document: Document) -> Option<Diagnostic> {
    let header = worker.reader.open(document).ok()?;
    worker.reader.read(&mut worker.function).ok()?;
    let error = worker.run_pass(&header).err()?;
    let message = format!("cannot {} `{}`: {error}", P::NAME, header.name);
    let mut diagnostic = Diagnostic::new(span(span_of(&worker.reader, &error)), message);
    let (function, Some(inst)) = (&worker.function, error.inst) else { return Some(diagnostic) };
    let regs = function.operands(inst).iter().filter_map(|operand| operand.as_reg());
    if let Some(reg) = { regs }.find(|&reg| function.reg(reg).bank() == Bank::NONE)
        && P::NEEDS_LEGAL
    {
        let name = worker.reader.show_reg(function, reg);
        return Some(diagnostic.help(format!("`{name}` has no register bank")));
    }
    if error.cause == Cause::NoRule
        && let Ok((model, compiled)) = job.rules.source()
    {
        let misses = nearest_misses(model, &compiled.target, header.features, function, inst);
        diagnostic = misses.into_iter().fold(diagnostic, Diagnostic::help);
    }
    Some(diagnostic)
}
