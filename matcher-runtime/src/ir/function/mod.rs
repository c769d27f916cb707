//! A function: its storage, and the ways to read it.

mod change;
mod operands;
mod pools;
mod tables;

pub(crate) use operands::OperandPool;
pub use tables::{Clause, Landing, Slot};

use super::{
    Access, Constant, InstData, MemOperand, Opcode, Operand, PhysReg, Reg, RegData, Symbol,
};
use super::{Inst, opcode};
use alloc::{string::String, vec::Vec};
use core::iter::successors;

/// A basic block: an index into its function. Block 0 is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub u32);

/// The record of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct BlockData {
    /// A record that is no instruction and closes the block's circular list.
    pub(crate) head: Inst,
    pub(crate) successors: Run,
    pub(crate) live_ins: Run,
    /// The next block in the layout.
    pub(crate) follower: Option<Block>,
}

/// A run of entries in one of the function's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    pub start: u32,
    pub len: u32,
}

impl Run {
    pub fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.start as usize..][..self.len as usize]
    }
}

/// A piece of a function's text pool. Read it with [`Function::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    pub(crate) start: u32,
    pub(crate) len: u32,
}

/// What an instruction carries for tools other than the selector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Note {
    /// The debug location, as MIR spells it after `debug-location`.
    pub location: Text,
    /// Other trailing attributes, such as `pcsections !3`, as MIR spells them.
    pub attributes: Text,
}

/// A physical register that holds a value on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveIn {
    /// The physical register.
    pub phys: PhysReg,
    /// The virtual register that is to hold a copy of it.
    pub reg: Option<Reg>,
}

/// Facts about a function as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The legalizer has run.
    pub legalized: bool,
    /// Selection has run.
    pub selected: bool,
    /// It calls something and then goes on, or has inline assembly that aligns the stack.
    pub has_calls: bool,
    /// It holds inline assembly.
    pub has_inline_asm: bool,
    /// It reads its frame's address, so it needs a frame pointer.
    pub frame_address_taken: bool,
    /// It reads its return address.
    pub return_address_taken: bool,
    /// It calls something that may return twice, as `setjmp` does.
    pub calls_returns_twice: bool,
    /// Its frame holds something that its stack protector is meant to guard.
    pub needs_protector: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryRun {
    pub operands: Run,
    pub access: Access,
    /// Whether the instruction must stay although its results are unused.
    pub ordered: bool,
}

/// A machine function in SSA form.
///
/// Every change keeps each register's def and use count right. [`Function::clear`] keeps the
/// allocations, so that one value can serve many functions in turn.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) insts: Vec<InstData>,
    pub(crate) operands: OperandPool,
    pub(crate) regs: Vec<RegData>,
    pub(crate) blocks: Vec<BlockData>,
    /// The last block in the layout, if there is any block.
    pub(crate) last_block: Block,
    pub(crate) edges: Vec<Block>,
    pub(crate) block_live_ins: Vec<PhysReg>,
    pub(crate) memory_runs: Vec<MemoryRun>,
    pub(crate) mem_operands: Vec<MemOperand>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) notes: Vec<Note>,
    pub(crate) names: Vec<Text>,
    pub(crate) foreign_names: Vec<Text>,
    pub(crate) text: String,
    /// The number of the first constant-pool entry in `pool`: lower ones came with the function.
    pub(crate) first_pool_entry: u32,
    pub(crate) pool: Vec<Constant>,
    pub(crate) pool_numbers: alloc::collections::BTreeMap<(u32, bool, u128), u32>,
    tables: tables::Tables,
    /// Whether any debug instruction was ever added.
    pub(crate) has_debug: bool,
    /// Whether any note with attributes was ever added.
    pub(crate) has_attributes: bool,
    /// The registers that hold arguments.
    pub live_ins: Vec<LiveIn>,
    /// Facts about the function as a whole.
    pub properties: Properties,
}

impl Default for Function {
    fn default() -> Self {
        Self::new()
    }
}

impl Function {
    /// A function with no blocks.
    pub fn new() -> Function {
        let no_memory = MemoryRun { operands: Run::default(), access: Access::NONE, ordered: true };
        Function {
            insts: Vec::new(),
            operands: Default::default(),
            regs: Vec::new(),
            blocks: Vec::new(),
            last_block: Block(0),
            edges: Vec::new(),
            block_live_ins: Vec::new(),
            memory_runs: alloc::vec![no_memory],
            mem_operands: Vec::new(),
            constants: Vec::new(),
            symbols: Vec::new(),
            notes: alloc::vec![Note::default()],
            names: Vec::new(),
            foreign_names: Vec::new(),
            text: String::new(),
            first_pool_entry: 0,
            pool: Vec::new(),
            pool_numbers: Default::default(),
            tables: Default::default(),
            has_debug: false,
            has_attributes: false,
            live_ins: Vec::new(),
            properties: Properties::default(),
        }
    }

    /// Empties the function and keeps its allocations.
    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
        self.regs.clear();
        self.blocks.clear();
        self.edges.clear();
        self.block_live_ins.clear();
        self.memory_runs.truncate(1);
        self.mem_operands.clear();
        self.constants.clear();
        self.symbols.clear();
        self.notes.truncate(1);
        self.names.clear();
        self.foreign_names.clear();
        self.text.clear();
        self.first_pool_entry = 0;
        self.pool.clear();
        self.pool_numbers.clear();
        self.tables.clear();
        (self.has_debug, self.has_attributes) = (false, false);
        self.live_ins.clear();
        self.properties = Properties::default();
    }

    /// The blocks in the order of their code: each falls through to the next.
    pub fn layout(&self) -> impl Iterator<Item = Block> + '_ {
        successors(self.blocks().next(), |&block| self.follower(block))
    }

    /// The next block in the layout.
    pub fn follower(&self, block: Block) -> Option<Block> {
        self.blocks[block.0 as usize].follower
    }

    /// The blocks by number. That is also their [layout](Self::layout), unless one was added after
    /// another than the last.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// The blocks that control can pass to.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.blocks[block.0 as usize].successors.of(&self.edges)
    }

    /// The physical registers that hold values at the top of a block.
    pub fn block_live_ins(&self, block: Block) -> &[PhysReg] {
        self.blocks[block.0 as usize].live_ins.of(&self.block_live_ins)
    }

    /// The position after a block's last instruction, for [`Function::insert`].
    #[inline]
    pub fn end(&self, block: Block) -> Inst {
        self.blocks[block.0 as usize].head
    }

    /// The instructions of a block, first to last.
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        successors(self.next(self.end(block)), |&inst| self.next(inst))
    }

    /// Every instruction, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.layout().flat_map(|block| self.insts(block))
    }

    /// The next instruction in the same block. After a block's [end](Self::end) comes its first.
    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        Some(self.inst(inst).next).filter(|&next| self.opcode(next) != opcode::BLOCK_HEAD)
    }

    /// The previous instruction in the same block.
    #[inline]
    pub fn prev(&self, inst: Inst) -> Option<Inst> {
        Some(self.inst(inst).prev).filter(|&prev| self.opcode(prev) != opcode::BLOCK_HEAD)
    }

    /// The position just after an instruction, for [`Function::insert`].
    #[inline]
    pub fn after(&self, inst: Inst) -> Inst {
        self.inst(inst).next
    }

    /// An instruction's record.
    #[inline]
    pub fn inst(&self, inst: Inst) -> &InstData {
        &self.insts[inst.0 as usize]
    }

    /// An instruction's opcode.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.inst(inst).opcode
    }

    /// An instruction's operands: explicit defs, explicit inputs, then implicit ones.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands.with_room()[self.inst(inst).operand_range()]
    }

    /// An instruction's explicit defs.
    #[inline]
    pub fn defs(&self, inst: Inst) -> &[Operand] {
        &self.operands(inst)[..self.inst(inst).defs()]
    }

    /// An instruction's operands after its explicit defs.
    #[inline]
    pub fn inputs(&self, inst: Inst) -> &[Operand] {
        &self.operands(inst)[self.inst(inst).defs()..]
    }

    /// An instruction's memory operands.
    #[inline]
    pub fn memory(&self, inst: Inst) -> &[MemOperand] {
        self.memory_runs[self.inst(inst).memory as usize].operands.of(&self.mem_operands)
    }

    /// An instruction's debug location and other attributes.
    pub fn note(&self, inst: Inst) -> Note {
        self.notes[self.inst(inst).note as usize]
    }

    /// A virtual register's record.
    #[inline]
    pub fn reg(&self, reg: Reg) -> &RegData {
        &self.regs[reg.0 as usize]
    }

    /// The record of an operand that is a virtual register.
    #[inline(always)]
    pub fn reg_of(&self, operand: Operand) -> Option<&RegData> {
        self.regs.get(operand.reg_key())
    }

    /// The instruction that defines an operand, with its record.
    #[inline(always)]
    pub(crate) fn def_of(&self, operand: Operand) -> Option<(Inst, &InstData)> {
        let def = self.reg_of(operand)?.def;
        Some((def, self.insts.get(def.0 as usize)?))
    }

    /// Every virtual register ever made, in use or not.
    pub fn regs(&self) -> impl ExactSizeIterator<Item = Reg> + use<> {
        (0..self.regs.len() as u32).map(Reg)
    }

    /// A bound on the ids of instructions, for side tables.
    pub fn inst_limit(&self) -> usize {
        self.insts.len()
    }
}
