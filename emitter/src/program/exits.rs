//! The two ends of a node: its phis and its branches.

use super::{Action, Builder, Extent, NONE};
use crate::calls::Purpose;
use crate::error::{Error, Result};
use alloc::vec::Vec;
use matcher_runtime::edit::split_after;
use matcher_runtime::ir::{Block, Effects, Inst, Operand, SymbolKind, opcode};
use matcher_runtime::table::Span;
use regalloc2::{Function as _, VReg};

fn lacks_input() -> Error {
    Error::invalid("a phi lacks the value for one of its predecessors")
}

impl Builder<'_> {
    /// A call that may unwind is a branch to its landing pad, so nothing may follow it in its block.
    pub(super) fn end_blocks_at_invokes(&mut self) -> Result<()> {
        if self.function.landings().is_empty() {
            return Ok(());
        }
        let function = &mut *self.function;
        let is_edge = |inst: &Inst| function.opcode(*inst) == opcode::G_UNWIND_EDGE;
        for edge in function.all_insts().filter(is_edge).collect::<Vec<_>>() {
            let unwinds = |inst: &Inst| {
                let site = || self.placed.site(function, function.inputs(*inst));
                function.opcode(*inst) == opcode::G_CALL
                    && site().is_some_and(|site| matches!(site.purpose, Purpose::Call(Some(_))))
            };
            let call =
                core::iter::successors(Some(edge), |&inst| function.prev(inst)).find(unwinds);
            let pad = function.inputs(edge).first().and_then(|pad| pad.as_block());
            let Some((call, pad)) = call.zip(pad) else {
                return Err(Error::invalid(
                    "no call with a landing stands above a `G_UNWIND_EDGE`",
                ));
            };
            let head = function.inst(call).block();
            function.erase(edge);
            let rest = split_after(self.machine.target, function, call);
            let others: Vec<_> =
                function.successors(rest).iter().copied().filter(|&to| to != pad).collect();
            function.set_successors(rest, &others);
            function.set_successors(head, &[rest, pad]);
        }
        Ok(())
    }

    pub(super) fn node(&mut self, node: usize) -> Result<()> {
        let own = self.program.graph.nodes[node];
        if own.is_edge {
            self.step(Action::Jump, 0);
        } else {
            self.body(node, own.block)?;
        }
        let (steps, parameters) =
            (self.program.steps.len() as u32, self.program.parameters.len() as u32);
        self.program.extents.push(Extent { steps, parameters, arguments: Span::default() });
        Ok(())
    }

    fn body(&mut self, node: usize, block: Block) -> Result<()> {
        let end = self.function.end(block);
        if node == 0 {
            // Nothing may be allocated before the arguments have arrived.
            let is_entry = |inst: &Inst| self.function.opcode(*inst) == opcode::G_ARGUMENTS;
            let arguments = self.function.insts(block).find(is_entry);
            arguments.inspect(|&inst| self.function.move_before(inst, self.function.after(end)));
        }
        let mut inst = self.function.after(end);
        while inst != end {
            let own = self.function.opcode(inst);
            let shape = self.shape(own);
            if shape.effects.contains(Effects::BRANCH) {
                break;
            } else if shape.is_own {
                self.inst(inst, shape)?;
            } else if own.is_unplaced() {
                if self.unplaced(node, inst)? {
                    return Ok(());
                }
            } else if own == opcode::PHI {
                self.phi(node, inst)?;
            } else {
                self.pseudo(inst)?;
            }
            inst = self.function.after(inst);
        }
        match self.program.graph.successors.of(node).len() {
            0 => self.step(Action::Unreachable, 0),
            1 => self.step(Action::Jump, 0),
            _ => self.branches(node, inst, end)?,
        }
        Ok(())
    }

    fn phi(&mut self, node: usize, phi: Inst) -> Result<()> {
        let operands = self.function.operands(phi);
        let def = operands[0].as_reg().ok_or_else(lacks_input)?;
        if let &[only] = self.program.graph.predecessors.of(node) {
            let from = Some(self.program.graph.nodes[only.index()].block);
            let pair = operands[1..].chunks_exact(2).find(|pair| pair[1].as_block() == from);
            return self.copy(operands[0], pair.ok_or_else(lacks_input)?[0]);
        }
        let value = self.define(def)?;
        self.program.parameters.push(value);
        Ok(())
    }

    /// Gives the predecessors of each node the values for its parameters.
    pub(super) fn pass_arguments(&mut self) -> Result<()> {
        self.program.columns.clear();
        self.program.columns.resize(self.function.blocks().len(), NONE);
        for node in 0..self.program.graph.nodes.len() {
            let program = &mut *self.program;
            let (count, first) =
                (program.block_params(regalloc2::Block::new(node)).len(), program.arguments.len());
            if count == 0 {
                continue;
            }
            let predecessors = program.graph.predecessors.of(node);
            for (at, from) in predecessors.iter().enumerate() {
                let start = (first + at * count) as u32;
                program.extents[from.index() + 1].arguments = Span(start, count as u32);
                program.columns[program.graph.nodes[from.index()].block.0 as usize] = start;
            }
            program.arguments.resize(first + predecessors.len() * count, VReg::invalid());
            let parameters = program.extents[node].parameters as usize;
            let insts = self.function.insts(program.graph.nodes[node].block);
            let phis = insts.filter(|&inst| self.function.opcode(inst) == opcode::PHI).take(count);
            for (at, phi) in phis.enumerate() {
                for pair in self.function.inputs(phi).chunks_exact(2) {
                    let start = pair[1]
                        .as_block()
                        .map_or(NONE, |from| self.program.columns[from.0 as usize]);
                    if start != NONE && start as usize >= first {
                        let value = self.value(pair[0])?;
                        if value.class() != self.program.parameters[parameters + at].class() {
                            return Err(Error::unsupported("a phi has an input in another bank"));
                        }
                        self.program.arguments[start as usize + at] = value;
                    }
                }
            }
            if self.program.arguments[first..].contains(&VReg::invalid()) {
                return Err(lacks_input());
            }
        }
        Ok(())
    }

    /// No move may come between the branches of a block, so together they are one step.
    fn branches(&mut self, node: usize, first: Inst, end: Inst) -> Result<()> {
        let (mut inst, mut is_computed) = (first, false);
        while inst != end {
            let shape = self.shape(self.function.opcode(inst));
            let operands = self.function.operands(inst);
            if !shape.effects.contains(Effects::BRANCH)
                || operands.iter().any(|operand| operand.is_def() && operand.as_reg().is_some())
            {
                return Err(Error::unsupported(
                    "a value is made among the branches that end a block",
                ));
            }
            is_computed |= operands.iter().all(|operand| operand.as_block().is_none());
            self.operands(inst, shape)?;
            inst = self.function.after(inst);
        }
        self.step(Action::Branches(first), 0);
        if is_computed {
            match self.table_in(self.program.graph.nodes[node].block) {
                Some(table) => self.program.table_users[table] = node as u32,
                None => self.program.computed_jumps.push(node as u32),
            }
        }
        Ok(())
    }

    fn table_in(&self, block: Block) -> Option<usize> {
        let table = |operand: &Operand| match self.function.symbol_of(*operand)?.kind {
            SymbolKind::JumpTable(table) => Some(table as usize),
            _ => None,
        };
        let mut operands = self.function.insts(block).flat_map(|inst| self.function.inputs(inst));
        operands.find_map(table).filter(|&table| table < self.program.table_users.len())
    }
}
