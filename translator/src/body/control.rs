//! The order of blocks, and the ways out of them.

use super::Translation;
use crate::error::{Locate, Result, invalid, unsupported};
use alloc::vec::Vec;
use llvm_reader::{Body, Constant, Operand, Value};
use matcher_runtime::ir::Block;

/// The most cases that are put in one `G_SWITCH`.
const MAX_CASES: usize = 32_000;
/// A switch with more cases reaches each phi by one way only, however it is lowered.
const MAX_DIRECT_CASES: usize = 1024;

/// The blocks that the entry reaches, each after those that dominate it.
///
/// They come as written where they can. A block is placed once a predecessor is, so all of some path
/// to it is placed, and every dominator lies on that path.
#[derive(Default)]
pub struct Order {
    pub blocks: Vec<usize>,
    /// For each block, how many edges lead to it from those that are reached.
    pub edges: Vec<u32>,
}

impl Order {
    pub fn compute(&mut self, body: Body) -> Result {
        let Order { blocks, edges } = self;
        blocks.clear();
        edges.clear();
        edges.resize(body.blocks.len(), 0);
        for block in 0..body.blocks.len() {
            let mut next = blocks.len();
            blocks.extend((block == 0 || edges[block] != 0).then_some(block));
            while let Some(&placed) = blocks.get(next) {
                next += 1;
                for successor in body.successors(placed) {
                    if successor == 0 {
                        let last = &body.insts[body.blocks[placed].insts.end - 1];
                        return invalid("nothing may branch to the entry block").at(last.span);
                    }
                    edges[successor] += 1;
                    // The outer loop has already gone past this block, so it is placed here.
                    blocks
                        .extend((edges[successor] == 1 && successor < block).then_some(successor));
                }
            }
        }
        Ok(())
    }

    pub fn reaches(&self, block: usize) -> bool {
        block == 0 || self.edges[block] != 0
    }
}

impl Translation<'_> {
    #[inline]
    pub(super) fn block_of(&self, operand: &Operand) -> Result<Block> {
        match self.body.block(operand) {
            Some(block) => Ok(Block(block as u32)),
            None => invalid("this is no block").at(operand.span),
        }
    }

    pub(super) fn branch(&mut self, operands: &[Operand]) -> Result {
        let last = self.block_of(&operands[operands.len() - 1])?;
        match operands {
            [condition, then, _] if self.block_of(then)? != last => {
                let condition = self.value(condition)?;
                self.build.branch(condition, self.block_of(then)?, last)?
            }
            _ => self.build.jump(last)?,
        };
        Ok(())
    }

    pub(super) fn leave(&mut self, operands: &[Operand]) -> Result {
        self.with_list(|this, list| {
            operands.iter().try_for_each(|operand| this.gather(operand, list))?;
            Ok(this.build.ret(list).map(drop)?)
        })
    }

    pub(super) fn jump_indirect(&mut self, operands: &[Operand]) -> Result {
        let address = self.value(&operands[0])?;
        let blocks =
            operands[1..].iter().map(|to| self.block_of(to)).collect::<Result<Vec<_>>>()?;
        Ok(self.build.jump_indirect(address, &blocks).map(drop)?)
    }

    pub(super) fn switch(&mut self, operands: &[Operand]) -> Result {
        let (value, mut default) = (self.value(&operands[0])?, self.block_of(&operands[1])?);
        let case = |pair: &[Operand]| Ok((self.case(&pair[0])?, self.block_of(&pair[1])?));
        let mut cases = operands[2..].chunks_exact(2).map(case).collect::<Result<Vec<_>>>()?;
        if cases.is_empty() {
            return Ok(self.build.jump(default).map(drop)?);
        }
        if cases.len() > MAX_DIRECT_CASES {
            cases.sort_unstable();
            if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return invalid(format_args!("the switch has two cases for {}", pair[0].0));
            }
            for to in cases.iter_mut().map(|(_, to)| to).chain([&mut default]) {
                *to = self.detour(*to)?;
            }
        }
        let mut rest = &cases[..];
        while let Some((some, others @ [_, ..])) = rest.split_at_checked(MAX_CASES) {
            let next = self.add_next_block();
            self.build.switch(value, next, some)?;
            self.build.switch_to(next)?;
            rest = others;
        }
        Ok(self.build.switch(value, default, rest).map(drop)?)
    }

    /// Adds a block that follows the current one in the layout.
    pub(super) fn add_next_block(&mut self) -> Block {
        let current = self.build.block();
        self.build.function().add_block_after(current)
    }

    fn case(&self, case: &Operand) -> Result<i128> {
        match case.value {
            Value::Int(number) => return Ok(number.into()),
            Value::Constant(id) => {
                if let Constant::Wide(words) = self.body.constant(id)
                    && let [low, high] = words[..]
                {
                    return Ok(i128::from(high as i64) << 64 | i128::from(low));
                }
            }
            _ => {}
        }
        unsupported("a case of more than 128 bits").at(case.span)
    }
}
