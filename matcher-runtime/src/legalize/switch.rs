//! Switches: jump tables where the cases are dense, bit tests where they lead to few blocks, and a
//! tree of comparisons over the rest.

use super::build::Op;
use super::machine::is_integer;
use super::{Error, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Block, Extension, MemFlags, MemOperand, MemSource, Operand, Predicate, Reg, Type};
use alloc::{vec, vec::Vec};

/// The fewest ranges that are worth a table.
const MIN_TABLE: usize = 4;
/// The same for an instruction that lists its blocks, and needs no check of its index.
const MIN_LIST: usize = 3;
/// The most entries of a table for each of its ranges.
const MAX_SPARSENESS: u128 = 10;
/// The most ranges, or sets of bits, that are tested one after another.
const MAX_CHAIN: usize = 3;

/// Neighbouring numbers that lead to one block.
#[derive(Clone, Copy)]
struct Range {
    low: i128,
    high: i128,
    to: Block,
}

struct Switch {
    /// The block of the input that it ends.
    from: Block,
    value: Reg,
    default: Block,
}

/// The number at which a table starts, and its entries. A few more are cheaper than a subtraction.
fn entries(ranges: &[Range], default: Block) -> (i128, Vec<Block>) {
    let low = if (0..4).contains(&ranges[0].low) { 0 } else { ranges[0].low };
    let mut entries = vec![default; (ranges[ranges.len() - 1].high - low) as usize + 1];
    for range in ranges {
        entries[(range.low - low) as usize..=(range.high - low) as usize].fill(range.to);
    }
    (low, entries)
}

impl Lowering<'_> {
    pub(super) fn switch(&mut self, from: Block, inputs: &[Operand]) -> Result<()> {
        let malformed = || {
            Error::invalid("a switch needs an integer, a block, and pairs of a number and a block")
        };
        let [value, default, cases @ ..] = inputs else { return Err(malformed()) };
        let (value, default) = value.as_reg().zip(default.as_block()).ok_or_else(malformed)?;
        let ty = Some(self.type_of(value))
            .filter(|&ty| is_integer(ty) && ty != Type::NONE)
            .ok_or_else(malformed)?;
        let mut ranges = Vec::new();
        for case in cases.chunks_exact(2) {
            let (number, to) =
                self.function.number(case[0]).zip(case[1].as_block()).ok_or_else(malformed)?;
            let number = crate::expr::signed(number as u128, ty.0.min(128));
            ranges.extend((to != default).then_some(Range { low: number, high: number, to }));
        }
        // Bytes and the like are mostly characters, which are loaded with zeros above them.
        let is_unsigned = ty.0 < 32;
        for range in ranges.iter_mut().filter(|_| is_unsigned) {
            range.low &= (1 << ty.0) - 1;
            range.high = range.low;
        }
        ranges.sort_by_key(|range| range.low);
        ranges.dedup_by(|next, range| {
            let continues = next.to == range.to && next.low.wrapping_sub(1) == range.high;
            range.high = if continues { next.high } else { range.high };
            continues || next.low <= range.high
        });
        let wide = self.planner.machine.regular(if is_unsigned {
            32.min(self.planner.machine.word_bits).max(ty.0 + 1)
        } else {
            ty.0
        });
        let value =
            self.resize(value, wide, if is_unsigned { Extension::Zero } else { Extension::Sign })?;
        self.work.flow.exits[from.0 as usize] = Some(self.block);
        self.cases(&Switch { from, value, default }, &ranges)
    }

    fn cases(&mut self, switch: &Switch, ranges: &[Range]) -> Result<()> {
        let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else {
            return self.leave(switch, None, switch.default);
        };
        let span = last.high.abs_diff(first.low).saturating_add(1);
        let mut blocks: Vec<_> = ranges.iter().map(|range| range.to).collect();
        blocks.sort_unstable();
        blocks.dedup();
        let is_dense = span <= ranges.len() as u128 * MAX_SPARSENESS;
        let listed = self.calls.as_ref().and_then(|calls| calls.branch_table_limit());
        if is_dense && ranges.len() >= MIN_LIST && listed.is_some_and(|most| span + 4 < most.into())
        {
            self.branch_table(switch, ranges, blocks)
        } else if span <= self.planner.machine.word_bits.into()
            && blocks.len() <= MAX_CHAIN
            && ranges.len() > blocks.len() + 1
        {
            self.bit_tests(switch, ranges, &blocks)
        } else if is_dense && ranges.len() >= MIN_TABLE && self.has_jump_tables() {
            self.jump_table(switch, ranges, blocks)
        } else if ranges.len() <= MAX_CHAIN {
            self.chain(switch, ranges.len(), |own, index| {
                let Range { low, high, to } = ranges[index];
                Ok((own.is_within(switch.value, low, high)?.0, to))
            })
        } else {
            // The widest gap near the middle keeps dense groups together, and the tree shallow.
            let middle = (ranges.len() / 4).max(1)..=ranges.len() * 3 / 4;
            let gap = |&at: &usize| {
                (
                    ranges[at].low.abs_diff(ranges[at - 1].high),
                    core::cmp::Reverse(at.abs_diff(ranges.len() / 2)),
                )
            };
            let (below, above) = ranges.split_at(middle.max_by_key(gap).unwrap_or(1));
            let pivot = self.constant(self.type_of(switch.value), above[0].low);
            let is_below = self.compare(Predicate::SLT, switch.value, pivot)?;
            let (high, low) = (
                self.function.add_block_after(self.block),
                self.function.add_block_after(self.block),
            );
            self.branch(Some((is_below, low)), high)?;
            self.go_to(low);
            self.cases(switch, below)?;
            self.go_to(high);
            self.cases(switch, above)
        }
    }

    /// Ends the block with a branch, and notes where it leads for the sake of phis.
    fn leave(
        &mut self,
        switch: &Switch,
        taken: Option<(Reg, Block)>,
        otherwise: Block,
    ) -> Result<()> {
        self.branch(taken, otherwise)?;
        let (from, block) = (switch.from, self.block);
        self.work
            .flow
            .edges
            .extend(self.function.successors(block).iter().map(|&to| (from, to, block)));
        Ok(())
    }

    /// So many tests in turn, and then the default.
    fn chain(
        &mut self,
        switch: &Switch,
        count: usize,
        mut test: impl FnMut(&mut Self, usize) -> Result<(Reg, Block)>,
    ) -> Result<()> {
        for index in 0..count {
            let (taken, is_last) = (test(self, index)?, index + 1 == count);
            let next =
                if is_last { switch.default } else { self.function.add_block_after(self.block) };
            self.leave(switch, Some(taken), next)?;
            if !is_last {
                self.go_to(next);
            }
        }
        Ok(())
    }

    /// Whether a value is in a range, and its distance from the start.
    fn is_within(&mut self, value: Reg, low: i128, high: i128) -> Result<(Reg, Reg)> {
        let ty = self.type_of(value);
        if low == high {
            let number = self.constant(ty, low);
            return Ok((self.compare(Predicate::EQ, value, number)?, value));
        }
        let (index, count) =
            (self.with_number(G_ADD, value, low.wrapping_neg())?, self.constant(ty, high - low));
        Ok((self.compare(Predicate::ULE, index, count)?, index))
    }

    /// Leaves for the default unless the value is in a range, and gives its distance from the start.
    fn index_in(&mut self, switch: &Switch, low: i128, high: i128, ty: Type) -> Result<Reg> {
        let (is_within, index) = self.is_within(switch.value, low, high)?;
        let next = self.function.add_block_after(self.block);
        self.leave(switch, Some((is_within, next)), switch.default)?;
        self.go_to(next);
        self.resize(index, ty, Extension::Zero)
    }

    fn bit_tests(&mut self, switch: &Switch, ranges: &[Range], blocks: &[Block]) -> Result<()> {
        let (word, high) = (Type(self.planner.machine.word_bits), ranges[ranges.len() - 1].high);
        let low = if ranges[0].low >= 0 && high < word.0.into() { 0 } else { ranges[0].low };
        let index = self.index_in(switch, low, high, word)?;
        self.chain(switch, blocks.len(), |own, at| {
            let numbers = ranges
                .iter()
                .filter(|range| range.to == blocks[at])
                .flat_map(|range| range.low..=range.high);
            let set = own.constant(word, numbers.fold(0, |set, number| set | 1 << (number - low)));
            let shifted = own.binary(G_LSHR, set, index)?;
            let (bit, zero) = (own.with_number(G_AND, shifted, 1)?, own.constant(word, 0));
            Ok((own.compare(Predicate::NE, bit, zero)?, blocks[at]))
        })
    }

    fn has_jump_tables(&mut self) -> bool {
        [G_JUMP_TABLE, G_BRINDIRECT]
            .into_iter()
            .all(|opcode| self.is_legal(Form::new(opcode, &[Type::P0])))
    }

    fn branch_table(
        &mut self,
        switch: &Switch,
        ranges: &[Range],
        mut blocks: Vec<Block>,
    ) -> Result<()> {
        let (low, mut entries) = entries(ranges, switch.default);
        let index = match self.type_of(switch.value) {
            Type::S32 => self.with_number(G_ADD, switch.value, low.wrapping_neg())?,
            _ => self.index_in(switch, low, ranges[ranges.len() - 1].high, Type::S32)?,
        };
        let (index, own) = (self.register(index)?, self.function.add_block_after(self.block));
        self.branch(None, own)?;
        self.go_to(own);
        entries.push(switch.default);
        blocks.push(switch.default);
        if let Some(calls) = self.calls.take() {
            let built = calls.branch_table(self, index, &entries);
            self.calls = Some(calls);
            built?;
        }
        self.lead_to(switch, &blocks);
        Ok(())
    }

    /// Notes where a table at the end of the block leads.
    fn lead_to(&mut self, switch: &Switch, blocks: &[Block]) {
        self.function.set_successors(self.block, blocks);
        self.work.flow.edges.extend(blocks.iter().map(|&to| (switch.from, to, self.block)));
    }

    /// An entry has 32 bits: the distance from the table's start to its block.
    fn jump_table(
        &mut self,
        switch: &Switch,
        ranges: &[Range],
        mut blocks: Vec<Block>,
    ) -> Result<()> {
        let (high, offset) = (ranges[ranges.len() - 1].high, Type(self.target.bits(Type::P0)));
        let (low, entries) = entries(ranges, switch.default);
        blocks.extend(entries.contains(&switch.default).then_some(switch.default));
        let index = self.index_in(switch, low, high, offset)?;
        let table = self.function.add_jump_table(&entries);
        let table = self.op(G_JUMP_TABLE, Type::P0, &[table])?;
        let scaled = self.with_number(G_SHL, index, 2)?;
        let entry = self.binary(G_PTR_ADD, table, scaled)?;
        let flags = MemFlags::LOAD | MemFlags::INVARIANT;
        let memory = self.access(MemOperand {
            flags,
            bits: 32,
            align_log2: 2,
            source: MemSource::JumpTable,
            ..MemOperand::default()
        });
        let opcode = if offset > Type::S32 { G_SEXTLOAD } else { G_LOAD };
        let [distance, _] =
            self.build(Op { opcode, types: &[offset], inputs: &[entry.into()], memory })?;
        let address = self.binary(G_PTR_ADD, table, distance)?;
        self.effect(G_BRINDIRECT, &[address.into()])?;
        self.lead_to(switch, &blocks);
        Ok(())
    }
}
