//! Branches: each passes over nodes that have no code, and the last falls through if it can.

use super::Pen;
use crate::encode::{Arg, Label};
use crate::error::{Error, Result};
use crate::program::{Action, NONE, Step};
use core::mem::take;
use core::slice::Iter;
use matcher_runtime::ir::{Block, Effects, Inst};
use regalloc2::Allocation;

impl Pen<'_, '_> {
    pub(super) fn find_empty_nodes(&mut self) {
        let (program, through) = (self.input.program, &mut self.notes.through);
        through.clear();
        through.extend((0..program.graph.nodes.len()).map(|node| {
            let has_code = |step: &Step| !matches!(step.action, Action::Jump | Action::Undefined);
            let steps = &program.steps[program.steps_of(node)];
            if node == 0 || steps.iter().any(has_code) { node as u32 } else { NONE }
        }));
        let mut node = 0;
        for (at, _) in &self.input.allocation.edits {
            while program.steps_of(node).end <= at.inst().index() {
                node += 1;
            }
            through[node] = node as u32;
        }
        // An empty node that leads back to another stays, so that an empty loop has some code.
        for node in (0..through.len()).rev().filter(|&node| node != 0) {
            if through[node] == NONE {
                let onward = through[program.graph.successors.of(node)[0].index()];
                through[node] = if onward == NONE { node as u32 } else { onward };
            }
        }
    }

    /// A computed jump to a block must pass through the moves on its edge.
    pub(super) fn find_entries(&mut self) {
        let graph = &self.input.program.graph;
        self.notes.entries.clone_from(&graph.node_of);
        for to in self
            .input
            .program
            .computed_jumps
            .iter()
            .flat_map(|&from| graph.successors.of(from as usize))
        {
            self.notes.entries[graph.nodes[to.index()].goal.0 as usize] = to.0;
        }
    }

    /// Where a node's code starts. One that nothing reaches may be anywhere.
    #[inline]
    pub(super) fn label(&self, node: u32) -> Label {
        Label(self.notes.through.get(node as usize).copied().unwrap_or(0))
    }

    /// What the address of a block is.
    pub(super) fn entry(&self, block: Block) -> Label {
        self.label(self.notes.entries.get(block.0 as usize).copied().unwrap_or(NONE))
    }

    #[inline]
    fn jump(&mut self, to: Label, next: Label) -> Result<()> {
        if to == next {
            Ok(())
        } else {
            self.any_lines(self.input.machine.jobs.jump, &[Arg::Label(to)], None)
        }
    }

    /// Goes to a node's first successor.
    #[inline]
    pub(super) fn go_on(&mut self, node: usize, next: Label) -> Result<()> {
        self.jump(self.label(self.input.program.graph.successors.of(node)[0].0), next)
    }

    #[inline(always)]
    fn way_to(&self, node: usize, block: Block) -> Result<Label> {
        let way = self.input.program.graph.way_to(node, block);
        way.map(|to| self.label(to.0))
            .ok_or_else(|| Error::invalid("a branch leads to a block that is no successor"))
    }

    pub(super) fn branches(
        &mut self,
        first: Inst,
        given: &mut Iter<Allocation>,
        node: usize,
        next: Label,
    ) -> Result<()> {
        let (machine, function) = (self.input.machine, self.input.function);
        let block = self.input.program.graph.nodes[node].block;
        let end = function.end(block);
        // What follows the conditional branches: a jump, the next block, or a computed jump.
        let last = function.prev(end).filter(|_| first != end);
        let jump = last.filter(|&last| {
            machine.target.effects(function.opcode(last)).contains(Effects::NO_FALL_THROUGH)
        });
        let (stop, otherwise) = match jump
            .map(|jump| (jump, function.inputs(jump).iter().find_map(|own| own.as_block())))
        {
            Some((jump, Some(to))) => (jump, Some(to)),
            Some((_, None)) => (end, None),
            None => (end, function.follower(block)),
        };
        let mut otherwise = otherwise.map(|to| self.way_to(node, to)).transpose()?;

        let (mut inst, mut args) = (first, take(&mut self.notes.args));
        while inst != stop {
            let (mut own, displaced) =
                (function.opcode(inst), self.operands(inst, given, &mut args)?);
            inst = function.after(inst);
            let traits = machine.traits(own).copied().unwrap_or_default();
            if let Some(at) = args.iter().position(|arg| matches!(arg, Arg::Label(_)))
                && let Arg::Label(Label(to)) = args[at]
            {
                let mut to = self.way_to(node, Block(to))?;
                // A loop should go round by one branch, not two.
                let goes_round =
                    otherwise.is_some_and(|other| other.0 <= node as u32 && other.0 < to.0);
                if let (true, Some((opposite, flip)), Some(other)) =
                    (inst == stop && (to == next || goes_round), traits.opposite, &mut otherwise)
                {
                    core::mem::swap(&mut to, other);
                    own = opposite;
                    if let Some(Arg::Imm(condition)) =
                        flip.and_then(|at| args.get_mut(usize::from(at)))
                    {
                        *condition ^= 1;
                    }
                }
                args[at] = Arg::Label(to);
            }
            match machine.traits(own).and_then(|traits| traits.expansion) {
                Some(lines) => self.lines(lines, &args, displaced)?,
                None => self.put(own, &mut args, displaced)?,
            }
        }
        (self.notes.args, self.rule) = (args, None);
        otherwise.map_or(Ok(()), |to| self.jump(to, next))
    }
}
