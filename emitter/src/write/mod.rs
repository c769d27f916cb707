//! Turns an allocated function into bytes.

mod branches;
mod data;
mod exceptions;
mod lines;
mod prologue;
mod steps;

use crate::calls::Placed;
use crate::compiled::{Compiled, Referee, Relocation, Unwind};
use crate::encode::{self, Assembler, Label};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::listing::Origins;
use crate::machine::Machine;
use crate::program::Program;
use alloc::{string::String, vec::Vec};
use core::fmt::Write;
use exceptions::CallSite;
use matcher_runtime::ir::{Attributes, Function, Module};
use matcher_runtime::{Features, Rule, Target};
use regalloc2::{Edit, Output, ProgPoint};

/// The most bytes that are spent on aligning a loop.
const MOST_PADDING: u32 = 10;

/// All that is known of a function once its registers are allocated.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub machine: &'a Machine<'a>,
    pub module: &'a Module,
    pub attributes: &'a Attributes,
    pub function: &'a Function,
    pub placed: &'a Placed,
    pub program: &'a Program,
    pub allocation: &'a Output,
    /// The rule of each instruction, if there is to be a listing.
    pub origins: Option<&'a Origins>,
}

/// The memory that is kept from one function for the next.
pub struct Writer<'t> {
    assembler: Assembler<'t>,
    frame: Frame,
    notes: Notes,
}

/// The label of a node is its number. Then come those of the jump tables, and of the constants.
#[derive(Default)]
struct Notes {
    /// For each node, the first on its way that has any code.
    through: Vec<u32>,
    /// For each block, the node that its address stands for.
    entries: Vec<u32>,
    /// The same for the current jump table.
    ways: Vec<u32>,
    /// What the `id` of each symbol stands for.
    referees: Vec<Referee>,
    unwind: Vec<(Label, Unwind)>,
    calls: Vec<CallSite>,
    listing: Vec<(Label, String)>,
    args: Vec<encode::Arg>,
}

/// A [`Writer`] at work on one function.
struct Pen<'a, 't> {
    input: Input<'a>,
    assembler: &'a mut Assembler<'t>,
    frame: &'a Frame,
    notes: &'a mut Notes,
    /// The allocator's edits that are still to be written.
    edits: &'a [(ProgPoint, Edit)],
    /// The rule of what is being written, for the listing.
    rule: Option<Rule<'a>>,
    has_unwind_table: bool,
}

impl<'t> Writer<'t> {
    pub fn new(target: &'t Target) -> Writer<'t> {
        Writer {
            assembler: Assembler::new(target),
            frame: Frame::default(),
            notes: Notes::default(),
        }
    }

    #[cfg(all(feature = "jit", target_os = "linux"))]
    pub fn stub(&mut self, machine: &Machine, features: Features) -> Result<Compiled> {
        let (module, attributes, function, placed, program, allocation) = &Default::default();
        let input = Input {
            machine,
            module,
            attributes,
            function,
            placed,
            program,
            allocation,
            origins: None,
        };
        let mut pen = self.pen(input, features);
        let callee = pen.symbol(Referee::Own, 0, 0);
        pen.lines(machine.job(matcher_runtime::table::Job::Stub)?, &[callee], None)?;
        let end = pen.assembler.here();
        pen.finish(end)
    }

    fn pen<'a>(&'a mut self, input: Input<'a>, features: Features) -> Pen<'a, 't> {
        let Writer { assembler, frame, notes } = self;
        assembler.start(features);
        notes.referees.clear();
        notes.unwind.clear();
        notes.calls.clear();
        notes.listing.clear();
        let has_unwind_table =
            input.attributes.unwind_table || input.attributes.personality.is_some();
        let edits = &input.allocation.edits[..];
        Pen { input, assembler, frame, notes, edits, rule: None, has_unwind_table }
    }

    pub fn write(&mut self, input: Input, features: Features) -> Result<Compiled> {
        let Input { machine, function, program, .. } = input;
        self.frame.lay_out(machine, function, input.placed, (program, input.allocation))?;
        let mut pen = self.pen(input, features);
        let labels = program.graph.nodes.len()
            + function.jump_tables().len()
            + function.pool_entries().count();
        pen.assembler.labels(labels);
        pen.find_empty_nodes();
        pen.find_entries();
        pen.prologue()?;
        pen.nodes()?;
        let end = pen.assembler.here();
        pen.data()?;
        pen.finish(end)
    }
}

impl Pen<'_, '_> {
    fn nodes(&mut self) -> Result<()> {
        let (program, machine) = (self.input.program, self.input.machine);
        let nodes = &program.graph.nodes;
        let mut node = 0;
        while let Some(own) = nodes.get(node) {
            let mut next = node + 1;
            while self.notes.through.get(next).is_some_and(|&through| through as usize != next) {
                next += 1;
            }
            if own.starts_inner_loop && !own.is_cold {
                self.assembler.align(machine.stack.loop_align, MOST_PADDING);
            }
            self.bind(Label(node as u32));
            self.steps(node, Label(next as u32))?;
            node = next;
        }
        Ok(())
    }

    #[inline]
    fn bind(&mut self, label: Label) {
        self.assembler.bind(label);
        if self.input.origins.is_some() {
            self.notes.listing.push((label, alloc::format!(".L{}:", label.0)));
        }
    }

    fn finish(mut self, end: Label) -> Result<Compiled> {
        let labels = self.input.function.labels().iter();
        let labels: Vec<_> = labels.map(|&(label, block)| (label, self.entry(block))).collect();
        let Pen { input, assembler, notes, has_unwind_table, .. } = &mut self;
        let code = assembler.finish()?;
        let offset = |label| code.offset(label).unwrap_or(0);
        let relocation = |own: &encode::Relocation| {
            let to = notes.referees.get(own.symbol as usize).cloned().unwrap_or(Referee::Own);
            Relocation { offset: own.offset, fixup: own.fixup, to, addend: own.addend }
        };
        let mut listing = String::new();
        for (label, line) in &notes.listing {
            let _ = match line.starts_with('.') {
                true => writeln!(listing, "{line}"),
                false => writeln!(listing, "{:6x}  {line}", offset(*label)),
            };
        }
        let exceptions = match input.attributes.personality {
            _ if notes.calls.is_empty() => None,
            Some(personality) => {
                Some(exceptions::table(input, &notes.calls, personality, &offset, offset(end))?)
            }
            None => return Err(Error::invalid("a function with landing pads needs a personality")),
        };
        let unwind = notes.unwind.iter().map(|&(label, change)| (offset(label), change));
        Ok(Compiled {
            passes_odd_values: input.placed.passes_odd_values,
            bytes: code.bytes.into(),
            code_size: offset(end),
            alignment: code.alignment.max(input.machine.stack.function_align),
            relocations: code.relocations.iter().map(relocation).collect(),
            labels: labels.into_iter().map(|(label, own)| (label, offset(own))).collect(),
            unwind: has_unwind_table.then(|| unwind.collect()),
            exceptions,
            listing,
        })
    }
}
