//! Phis, which get their inputs once every block has been translated.

use super::Translation;
use super::funnels::{Funnels, MAX_WAYS};
use crate::error::{Locate, Result, invalid};
use alloc::{collections::BTreeMap, vec::Vec};
use llvm_reader::{Inst, Opcode, Value};
use matcher_runtime::ir::{Block, Reg};
use matcher_runtime::verify::Dominators;

/// What is noted on a block while the phis of its successors are checked.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// The latest such successor.
    leads_to: Option<Block>,
    /// The latest phi that has an input from this block.
    named_by: Option<usize>,
}

#[derive(Default)]
pub struct Edges {
    /// Each phi and landing pad: its block, and its place among the instructions.
    waiting: Vec<(Block, usize)>,
    /// The block that has been put on the edge from one of the IR's to another.
    pub detours: BTreeMap<(Block, Block), Block>,
    pub landings: super::exceptions::Landings,
    dominators: Dominators,
    marks: Vec<Marks>,
    sources: Vec<Block>,
    pairs: Vec<(Reg, Block)>,
}

impl Edges {
    pub fn clear(&mut self) {
        self.waiting.clear();
        self.detours.clear();
        self.landings.clear();
    }
}

impl Translation<'_> {
    /// Defines the phis and any landing pad that start a block, and says how many those are.
    pub(super) fn start_phis(&mut self, block: usize, insts: &[Inst]) -> Result<usize> {
        let phis = insts.iter().take_while(|inst| inst.opcode == Opcode::Phi).count();
        let count = phis + usize::from(insts[phis].opcode == Opcode::LandingPad);
        for (place, inst) in self.body.blocks[block].insts.clone().zip(&insts[..count]) {
            if block == 0 {
                return invalid(format_args!("the entry block cannot have a `{}`", inst.opcode))
                    .at(inst.span);
            }
            self.scratch.edges.waiting.push((Block(block as u32), place));
            self.with_list(|this, list| {
                for leaf in this.flatten(inst.ty).at(inst.span)? {
                    list.push(this.build.phi(this.scratch.shapes.leaves[leaf].ty)?);
                }
                this.define_all(inst, list);
                Ok(())
            })?;
        }
        Ok(count)
    }

    pub(super) fn has_phis(&self, block: Block) -> bool {
        self.body.insts[self.body.blocks[block.0 as usize].insts.start].opcode == Opcode::Phi
    }

    /// Where the current block should jump to reach `to`. If that has phis, this is a new block on
    /// the edge, so that they see one predecessor however many jumps there are.
    pub(super) fn detour(&mut self, to: Block) -> Result<Block> {
        let from = self.build.block();
        match self.scratch.edges.detours.get(&(from, to)) {
            Some(&detour) => return Ok(detour),
            None if !self.has_phis(to) => return Ok(to),
            None => {}
        }
        let detour = self.add_next_block();
        self.scratch.edges.detours.insert((from, to), detour);
        self.build.switch_to(detour)?;
        self.build.jump(to)?;
        self.build.switch_to(from)?;
        Ok(detour)
    }

    /// Also checks that each value is defined on every path to its uses.
    pub(super) fn finish_phis(&mut self) -> Result {
        let (body, edges) = (self.body, &mut self.scratch.edges);
        if edges.waiting.is_empty() && !self.scratch.values.has_crossings() {
            return Ok(());
        }
        edges.dominators.compute(self.build.function());
        edges.marks.clear();
        edges.marks.resize(self.build.function().blocks().len(), Marks::default());
        let (mut marked, mut funnels) = (None, Funnels::new());
        for index in 0..edges.waiting.len() {
            let edges = &mut self.scratch.edges;
            let (block, place) = edges.waiting[index];
            let predecessors = edges.dominators.predecessors(block);
            let (inst, count) = (&body.insts[place], predecessors.len());
            edges.sources.clear();
            if marked.replace(block) != Some(block) {
                predecessors
                    .iter()
                    .for_each(|from| edges.marks[from.0 as usize].leads_to = Some(block));
                funnels.clear();
                if count > MAX_WAYS {
                    let predecessors = predecessors.to_vec();
                    funnels = self.add_funnels(block, &predecessors).at(inst.span)?;
                }
            }
            self.with_list(|this, inputs| {
                match inst.opcode {
                    Opcode::Phi => this.gather_inputs(block, place, inputs)?,
                    _ => this.scratch.edges.landings.arrivals(
                        block,
                        &mut this.scratch.edges.sources,
                        inputs,
                    ),
                }
                this.connect(inst, count, &funnels, inputs)
            })
            .at(inst.span)?;
        }
        self.scratch.values.check_crossings(&self.scratch.edges.dominators)
    }

    /// Lists the blocks that a phi's inputs come from, and all their registers.
    fn gather_inputs(&mut self, block: Block, place: usize, inputs: &mut Vec<Reg>) -> Result {
        for pair in self.body.operands(&self.body.insts[place]).chunks_exact(2) {
            let from = self.block_of(&pair[1])?;
            if !self.scratch.order.reaches(from.0 as usize) {
                continue;
            }
            let edges = &mut self.scratch.edges;
            let from = edges.detours.get(&(from, block)).copied().unwrap_or(from);
            let marks = &mut edges.marks[from.0 as usize];
            if marks.leads_to != Some(block) {
                return invalid("this block does not lead to the phi").at(pair[1].span);
            }
            // A switch's block is listed once for each of its edges.
            if marks.named_by.replace(place) == Some(place) {
                continue;
            }
            edges.sources.push(from);
            if matches!(pair[0].value, Value::Local(_) | Value::Int(_)) {
                self.build.switch_to(from)?;
            } else {
                self.build.switch_to_exit(from)?;
                self.scratch.constants.start_block();
            }
            self.gather(&pair[0], inputs)?;
        }
        Ok(())
    }

    fn connect(
        &mut self,
        inst: &Inst,
        predecessors: usize,
        funnels: &Funnels,
        inputs: &[Reg],
    ) -> Result {
        if self.scratch.edges.sources.len() != predecessors {
            return invalid(match inst.opcode {
                Opcode::Phi => "this phi lacks an input for a block that leads to it",
                _ => "only an `invoke` that unwinds may lead to a `landingpad`",
            });
        }
        let (Some(result), Some(leaves)) = (inst.result, inputs.len().checked_div(predecessors))
        else {
            return Ok(());
        };
        let is_aggregate = self.body.types.is_aggregate(inst.ty);
        let mut pairs = core::mem::take(&mut self.scratch.edges.pairs);
        self.with_list(|this, phis| {
            phis.extend(this.scratch.values.regs(result, is_aggregate, leaves));
            for (leaf, &phi) in phis.iter().enumerate() {
                let sources = this.scratch.edges.sources.iter().copied();
                pairs.clear();
                pairs.extend(inputs[leaf..].iter().step_by(leaves).copied().zip(sources));
                if !funnels.is_empty() {
                    pairs = this.pass_through(funnels, &pairs)?;
                }
                this.build.incoming(phi, &pairs)?;
            }
            this.scratch.edges.pairs = pairs;
            Ok(())
        })
    }
}
