//! Phis, branches and switches.

use super::values::{Kind, Type, Upper, Value};
use super::{ORDERED, Result, Translator};
use crate::body::{Block, comma_list};
use crate::raw::Operation;
use inkwell::IntPredicate::{EQ, UGE, UGT};
use inkwell::basic_block::BasicBlock;
use inkwell::values::{InstructionOpcode::*, InstructionValue, PhiValue};
use std::collections::HashSet;

/// Fewer cases than this are compared one by one.
const MIN_TABLE: usize = 3;
/// A table may have so many entries for each case.
const MAX_SPARSENESS: u64 = 10;
/// Engines take tables of up to 65,520 entries, and the selector little more.
const MAX_TABLE: u64 = 65_000;

/// The blocks among the operands of a terminator, as LLVM keeps them.
fn targets(inst: InstructionValue<'_>) -> Vec<BasicBlock<'_>> {
    let operation = Operation::instruction(inst);
    let first = match operation.opcode() {
        Br => u32::from(operation.operand_count() > 1),
        Switch => 1,
        _ => return Vec::new(),
    };
    (first..operation.operand_count())
        .filter_map(|index| inst.get_operand(index)?.block())
        .collect()
}

/// The blocks that can be reached, each after those that dominate it.
pub fn reverse_post_order(entry: BasicBlock<'_>) -> Vec<BasicBlock<'_>> {
    let (mut order, mut seen, mut path) = (Vec::new(), HashSet::new(), Vec::new());
    let mut next = Some(entry);
    loop {
        if let Some(block) = next.filter(|&block| seen.insert(block)) {
            path.push((block, block.get_terminator().map(targets).unwrap_or_default()));
        }
        let Some((block, rest)) = path.last_mut() else { break };
        next = rest.pop();
        if next.is_none() {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// A boolean stays 0 or 1 through a phi, since nearly all its inputs and users want that.
fn upper_in_phis(ty: Type) -> Upper {
    if ty == Type::BOOLEAN { Upper::Zero } else { Upper::Any }
}

impl<'c> Translator<'_, 'c> {
    pub fn declare_phis(&mut self, block: BasicBlock<'c>) -> Result<()> {
        for inst in block.get_instructions().map_while(|inst| PhiValue::try_from(inst).ok()) {
            let result = inst.as_basic_value();
            let ty = Type::of(result.get_type())?;
            let (reg, phi) = self.body.add_phi(self.blocks[&block], ty.class());
            self.values.insert(result, Value::new(ty, reg, upper_in_phis(ty)));
            for (input, from) in inst.get_incomings() {
                let inputs = self.phi_inputs.entry(self.blocks[&from]).or_default();
                // A switch's block is listed once for each of its edges.
                if inputs.last().is_none_or(|&(last, _)| last != phi) {
                    inputs.push((phi, input));
                }
            }
        }
        Ok(())
    }

    pub fn terminator(&mut self, inst: InstructionValue<'c>) -> Result<()> {
        for (phi, input) in self.phi_inputs.remove(&self.body.origin()).unwrap_or_default() {
            let input = self.value(input)?;
            let input = self.register(&input, upper_in_phis(input.ty));
            self.body.feed(phi, input);
        }
        let operation = Operation::instruction(inst);
        let targets: Vec<_> = targets(inst).iter().map(|block| self.blocks[block]).collect();
        match (operation.opcode(), &targets[..]) {
            (Return, _) => self.leave(operation)?,
            (Br, &[no, yes]) if yes != no => {
                let condition = self.operand(operation, 0)?;
                self.branch(&condition, yes, no);
            }
            (Br, &[to, ..]) => self.body.jump(to),
            (Switch, &[default, ref others @ ..]) => {
                let mut cases = Vec::new();
                for (&to, index) in others.iter().zip(1..) {
                    let case = self.value(operation.case(index).ok_or("a case has no value")?)?;
                    let Kind::Number(number) = case.kind else {
                        return Err("a case varies".into());
                    };
                    cases.push((number, to));
                }
                cases.sort_by_key(|&(number, _)| number);
                let key = self.operand(operation, 0)?;
                let key = self.resize(&key, key.ty.widened(), Upper::Zero);
                self.switch(&key, &cases, default);
            }
            _ => self.body.add(format_args!("G_TRAP")),
        }
        Ok(())
    }

    fn branch(&mut self, condition: &Value, yes: Block, no: Block) {
        let condition = self.resize(condition, Type::WORD, Upper::Zero);
        if yes.0 == self.body.origin().0 + 1 {
            let opposite = self.by(Xor, &condition, 1u32);
            self.branch_if(&opposite, no);
            self.body.jump(yes);
        } else {
            self.branch_if(&condition, yes);
            self.body.jump(no);
        }
    }

    fn branch_if(&mut self, condition: &Value, to: Block) {
        let condition = self.register(condition, Upper::Zero);
        self.body.branch_if(condition, to);
    }

    /// A trap must end its block, so what follows it is behind a branch that is never taken.
    pub fn trap(&mut self) {
        let [trap, rest] = [(); 2].map(|()| self.body.add_block());
        self.branch_if(&Value::number(Type::BOOLEAN, 0), rest);
        self.body.jump(trap);
        self.body.enter(trap);
        self.body.add(format_args!("G_TRAP"));
        self.body.enter(rest);
    }

    fn continue_in_new_block(&mut self) {
        let next = self.body.add_block();
        self.body.jump(next);
        self.body.enter(next);
    }

    /// Halves the sorted cases until they are few or dense.
    fn switch(&mut self, key: &Value, cases: &[(u64, Block)], default: Block) {
        if cases.len() < MIN_TABLE {
            for (place, &(number, to)) in cases.iter().enumerate() {
                if place > 0 {
                    self.continue_in_new_block();
                }
                let equal = self.compare(EQ, key, &Value::number(key.ty, number));
                self.branch_if(&equal, to);
            }
            return self.body.jump(default);
        }
        let span = cases[cases.len() - 1].0 - cases[0].0;
        if span < MAX_TABLE.min(MAX_SPARSENESS * cases.len() as u64) {
            return self.table(key, cases, default);
        }
        // The widest gap in the middle half keeps dense runs whole, and the depth logarithmic.
        let middle = cases.len().div_ceil(4)..=cases.len() * 3 / 4;
        let gap = middle.max_by_key(|&at| cases[at].0 - cases[at - 1].0);
        let (low, high) = cases.split_at(gap.unwrap_or(1));
        let is_high = self.compare(UGE, key, &Value::number(key.ty, high[0].0));
        let [low_block, high_block] = [(); 2].map(|()| self.body.add_block());
        self.branch_if(&is_high, high_block);
        self.body.jump(low_block);
        for (block, half) in [(low_block, low), (high_block, high)] {
            self.body.enter(block);
            self.switch(key, half, default);
        }
    }

    fn table(&mut self, key: &Value, cases: &[(u64, Block)], default: Block) {
        // A few more entries are cheaper than a subtraction.
        let first = if cases[0].0 <= 2 { 0 } else { cases[0].0 };
        let span = cases[cases.len() - 1].0 - first;
        let index = self.by(Sub, key, first);
        if key.ty != Type::WORD {
            let beyond = self.compare(UGT, &index, &Value::number(key.ty, span));
            self.branch_if(&beyond, default);
            self.continue_in_new_block();
        }
        let index = self.resize(&index, Type::WORD, Upper::Any);
        let index = self.register(&index, Upper::Any);
        // The last entry serves every index past the others.
        let mut entries = vec![default; span as usize + 2];
        for &(number, to) in cases {
            entries[(number - first) as usize] = to;
        }
        // LLVM expects a table in a block of its own, and joins that to its predecessor.
        self.continue_in_new_block();
        entries.iter().for_each(|&to| self.body.link(to));
        self.body.add(format_args!("BR_TABLE_I32 {index}, {}, {ORDERED}", comma_list(entries)));
    }
}
