//! A phi can have only so many inputs, so the ways into a crowded block first meet in groups.

use super::Translation;
use crate::error::Result;
use alloc::{collections::BTreeMap, vec::Vec};
use core::iter::successors;
use matcher_runtime::ir::{Block, Function, Operand, Reg, opcode};

/// The most ways in one group. It leaves room for those that lowering a switch adds.
pub const MAX_WAYS: usize = 4096;

/// For each block that led to a crowded one, the block of its group.
pub type Funnels = BTreeMap<Block, Block>;

/// Makes a block's branches lead to `new` in place of `old`. A computed jump cannot be made to.
fn redirect(function: &mut Function, from: Block, old: Block, new: Block) -> bool {
    let insts = successors(function.prev(function.end(from)), |&inst| function.prev(inst));
    let is_branch = |own| [opcode::G_BR, opcode::G_BRCOND, opcode::G_SWITCH].contains(&own);
    let branches: Vec<_> = insts.take_while(|&inst| is_branch(function.opcode(inst))).collect();
    if branches.is_empty() {
        return false;
    }
    for branch in branches {
        for at in 0..function.operands(branch).len() {
            if function.operands(branch)[at].as_block() == Some(old) {
                function.set_operand(branch, at, Operand::block(new));
            }
        }
    }
    let exits = function.successors(from).iter().map(|&to| if to == old { new } else { to });
    function.set_successors(from, &exits.collect::<Vec<_>>());
    true
}

impl Translation<'_> {
    pub(super) fn add_funnels(&mut self, block: Block, predecessors: &[Block]) -> Result<Funnels> {
        let mut funnels = Funnels::new();
        for group in predecessors.chunks(MAX_WAYS) {
            let funnel = self.build.add_block();
            let function = self.build.function();
            let moved = group.iter().filter(|&&from| redirect(function, from, block, funnel));
            let before = funnels.len();
            funnels.extend(moved.map(|&from| (from, funnel)));
            self.build.switch_to(funnel)?;
            if funnels.len() == before {
                self.build.unreachable()
            } else {
                self.build.jump(block)
            }?;
        }
        Ok(funnels)
    }

    /// The inputs for a phi of the crowded block, once each funnel has a phi for its own.
    pub(super) fn pass_through(
        &mut self,
        funnels: &Funnels,
        inputs: &[(Reg, Block)],
    ) -> Result<Vec<(Reg, Block)>> {
        let (mut groups, mut direct) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for &input in inputs {
            let group = funnels.get(&input.1).map(|&funnel| groups.entry(funnel).or_default());
            group.unwrap_or(&mut direct).push(input);
        }
        for (funnel, own) in groups {
            self.build.switch_to(funnel)?;
            let phi = self.build.phi(self.build.type_of(own[0].0)?)?;
            self.build.incoming(phi, &own)?;
            direct.push((phi, funnel));
        }
        Ok(direct)
    }
}
