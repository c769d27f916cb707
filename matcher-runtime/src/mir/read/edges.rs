//! Turns the numbers of blocks into blocks, and finds the successors that the text leaves out.

use crate::Target;
use crate::ir::{Block, Effects, FOREIGN, Function, Inst, Operand, SymbolKind, opcode};
use crate::mir::{Error, Parsed, spelling::Spelling};
use alloc::{format, vec, vec::Vec};
use core::ops::Range;
use hashbrown::HashMap;

/// A block's number in the text, which may come before the block.
struct Mention {
    number: u32,
    span: Range<usize>,
}

#[derive(Default)]
pub(super) struct Edges {
    /// For each block that has a `successors:` line, its entries in `successors`.
    listed: Vec<Option<Range<usize>>>,
    successors: Vec<Mention>,
    /// With the operand's index in the function's pool.
    operands: Vec<(usize, Mention)>,
    /// With the index of the symbol that is the block's address.
    symbols: Vec<(usize, Mention)>,
    scratch: Vec<Block>,
}

impl Edges {
    pub fn clear(&mut self) {
        self.listed.clear();
        self.successors.clear();
        self.operands.clear();
        self.symbols.clear();
    }

    pub fn add_block(&mut self) {
        self.listed.push(None);
    }

    /// Notes that the last block has a `successors:` line.
    pub fn mark_listed(&mut self) {
        let end = self.successors.len();
        if let Some(last) = self.listed.last_mut() {
            last.get_or_insert(end..end).end = end;
        }
    }

    pub fn add_successor(&mut self, number: u32, span: Range<usize>) {
        self.successors.push(Mention { number, span });
        self.mark_listed();
    }

    pub fn add_operand(&mut self, index: usize, number: u32, span: Range<usize>) {
        self.operands.push((index, Mention { number, span }));
    }

    pub fn add_symbol(&mut self, index: usize, number: u32, span: Range<usize>) {
        self.symbols.push((index, Mention { number, span }));
    }

    pub fn resolve(&mut self, target: &Target, function: &mut Function, text: &Spelling) -> Parsed {
        let in_place = |number: u32| {
            text.blocks.get(number as usize).is_some_and(|block| block.number == number)
        };
        let mut moved = HashMap::new();
        for (block, number) in function.blocks().zip(text.blocks.iter().map(|block| block.number)) {
            if number != block.0 && (in_place(number) || moved.insert(number, block).is_some()) {
                let span = &text.spans[function.end(block).0 as usize];
                let message = format!("two blocks are called bb.{number}");
                return Err(Error::new(span.start as usize..span.end as usize, message));
            }
        }
        let find = |Mention { number, span }: &Mention| {
            let block = in_place(*number).then_some(Block(*number));
            block.or_else(|| moved.get(number).copied()).ok_or_else(|| {
                Error::new(span.clone(), format!("the function has no block bb.{number}"))
            })
        };
        for (index, mention) in &self.operands {
            function.operands[*index] = Operand::block(find(mention)?);
        }
        for (index, mention) in &self.symbols {
            function.symbols[*index].kind = SymbolKind::Block(find(mention)?);
        }
        let mut doubtful = Vec::new();
        for (block, listed) in function.blocks().zip(&self.listed) {
            self.scratch.clear();
            if let Some(listed) = listed {
                for mention in &self.successors[listed.clone()] {
                    self.scratch.push(find(mention)?);
                }
            } else {
                let branches = function.insts(block).filter(|&inst| !is_phi(function, inst));
                let operands = branches.flat_map(|inst| function.operands(inst));
                self.scratch.extend(operands.filter_map(|operand| operand.as_block()));
                match falls_through(target, function, block) {
                    Some(falls) => self.scratch.extend(falls.then_some(Block(block.0 + 1))),
                    None => doubtful.push(block),
                }
                self.scratch.sort_unstable();
                self.scratch.dedup();
            }
            function.set_successors(block, &self.scratch);
        }
        if !doubtful.is_empty() {
            fall_through_where_needed(function, &doubtful);
        }
        Ok(())
    }
}

fn is_phi(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), opcode::G_PHI | opcode::PHI)
}

/// Whether control passes to the next block; unknown after an undeclared instruction.
fn falls_through(target: &Target, function: &Function, block: Block) -> Option<bool> {
    let next = Block(block.0 + 1);
    if next.0 as usize == function.blocks().len() {
        return Some(false);
    }
    let opcodes = function.insts(block).map(|inst| function.opcode(inst));
    let Some(last) = opcodes.filter(|opcode| !opcode.is_debug()).last() else { return Some(true) };
    if last.0 < FOREIGN {
        return Some(!target.effects(last).intersects(Effects::NO_FALL_THROUGH | Effects::RETURN));
    }
    let phi = function.insts(next).next().filter(|&inst| is_phi(function, inst))?;
    Some(function.operands(phi).contains(&Operand::block(block)))
}

/// Lets a doubtful block fall through if nothing else reaches the next one, which would be lost.
fn fall_through_where_needed(function: &mut Function, doubtful: &[Block]) {
    let mut reached = vec![false; function.blocks().len()];
    let (mut stack, mut waiting) = (vec![Block(0)], Vec::new());
    loop {
        while let Some(block) = stack.pop() {
            if !core::mem::replace(&mut reached[block.0 as usize], true) {
                stack.extend(function.successors(block));
                waiting.extend(doubtful.binary_search(&block).map(|_| block));
            }
        }
        let Some(block) = waiting.pop() else { return };
        let next = Block(block.0 + 1);
        if !reached[next.0 as usize] {
            function.set_successors(block, &[function.successors(block), &[next]].concat());
            stack.push(next);
        }
    }
}
