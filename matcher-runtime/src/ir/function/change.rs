//! The primitive changes to a function. Each keeps defs and use counts right.

use super::{Block, BlockData, Function, MemoryRun, Note, Run};
use crate::Target;
use crate::ir::{
    Access, Bank, Class, Flags, Inst, InstData, MemOperand, Opcode, Operand, PhysReg, Reg, RegData,
    Type, opcode,
};
use alloc::vec::Vec;

fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Run {
    let start = pool.len() as u32;
    pool.extend_from_slice(items);
    Run { start, len: items.len() as u32 }
}

#[inline(always)]
fn uncount_operand(regs: &mut [RegData], inst: Inst, opcode: Opcode, operand: Operand) {
    let Some(reg) = regs.get_mut(operand.reg_key()) else { return };
    if !operand.is_def() {
        reg.uses = reg.uses.wrapping_sub((!opcode.is_debug()).into());
    } else if reg.def == inst {
        reg.def = Inst::NONE;
    }
}

impl InstData {
    /// Removes an instruction that is in a block, and leaves its operands to the caller.
    #[inline(always)]
    pub(crate) fn discard(insts: &mut [InstData], inst: Inst) {
        insts[inst.0 as usize].opcode = opcode::ERASED;
        InstData::unlink(insts, inst);
    }

    #[inline(always)]
    fn unlink(insts: &mut [InstData], inst: Inst) {
        let InstData { prev, next, .. } = insts[inst.0 as usize];
        insts[prev.0 as usize].next = next;
        insts[next.0 as usize].prev = prev;
    }
}

impl Function {
    /// Adds an empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        self.add_block_after(self.last_block)
    }

    /// Adds an empty block just after another in the layout.
    pub fn add_block_after(&mut self, before: Block) -> Block {
        let block = Block(self.blocks.len() as u32);
        let head = Inst(self.insts.len() as u32);
        self.insts.push(InstData {
            opcode: opcode::BLOCK_HEAD,
            len: 0,
            first: 0,
            prev: head,
            next: head,
            flags_and_defs: 0,
            memory: 0,
            note: 0,
            block,
        });
        let follower =
            self.blocks.get_mut(before.0 as usize).and_then(|data| data.follower.replace(block));
        if follower.is_none() {
            self.last_block = block;
        }
        self.blocks.push(BlockData {
            head,
            successors: Run::default(),
            live_ins: Run::default(),
            follower,
        });
        block
    }

    /// Says which blocks control can pass to.
    pub fn set_successors(&mut self, block: Block, successors: &[Block]) {
        self.blocks[block.0 as usize].successors = append(&mut self.edges, successors);
    }

    /// Says which physical registers hold values at the top of a block.
    pub fn set_block_live_ins(&mut self, block: Block, regs: &[PhysReg]) {
        self.blocks[block.0 as usize].live_ins = append(&mut self.block_live_ins, regs);
    }

    /// Makes a virtual register with a type and, unless it is [`Bank::NONE`], a bank.
    pub fn add_reg(&mut self, target: &Target, ty: Type, bank: Bank) -> Reg {
        let reg = self.push_reg(RegData::of_class(Class::ANY, bank));
        self.set_reg(target, reg, ty, bank, None);
        reg
    }

    /// Makes a virtual register of a class, with no type.
    #[inline]
    pub fn add_class_reg(&mut self, target: &Target, class: Class) -> Reg {
        self.push_reg(RegData::of_class(class, target.bank_of(class)))
    }

    #[inline]
    pub(crate) fn push_reg(&mut self, data: RegData) -> Reg {
        self.regs.push(data);
        Reg(self.regs.len() as u32 - 1)
    }

    /// Changes a register's type, bank and class. A class brings its own bank.
    pub fn set_reg(
        &mut self,
        target: &Target,
        reg: Reg,
        ty: Type,
        bank: Bank,
        class: Option<Class>,
    ) {
        let data = &mut self.regs[reg.0 as usize];
        data.ty = ty;
        data.bank = class.map_or(bank, |class| target.bank_holding(ty, class));
        data.class = class.unwrap_or(Class::in_bank(bank));
        data.kind = target.kind_of(ty, data.bank);
    }

    /// Adds an instruction before `position`. Its leading explicit def operands are its results.
    ///
    /// # Panics
    /// If there are more than [`InstData::MAX_OPERANDS`] operands or [`InstData::MAX_DEFS`] results.
    pub fn insert(&mut self, position: Inst, opcode: Opcode, operands: &[Operand]) -> Inst {
        use crate::ir::RegFlags;
        let explicit_def = |op: &&Operand| op.is_def() && !op.flags().contains(RegFlags::IMPLICIT);
        let defs = operands.iter().take_while(explicit_def).count();
        let inst = self.link_new(
            position,
            InstData {
                opcode,
                len: operands.len().try_into().expect("too many operands"),
                first: self.operands.len() as u32,
                flags_and_defs: InstData::pack(Flags(0), defs.try_into().expect("too many defs")),
                memory: 0,
                note: 0,
                ..*self.inst(position)
            },
        );
        self.operands.extend_from_slice(operands);
        self.has_debug |= opcode.is_debug();
        for &operand in operands {
            self.count_operand(inst, opcode, operand);
        }
        inst
    }

    /// As [`Function::insert`], for `len` operands of which the first `defs` are results.
    #[inline(always)]
    pub(crate) fn insert_from(
        &mut self,
        position: Inst,
        opcode: Opcode,
        defs: usize,
        len: usize,
        operands: impl Iterator<Item = Operand>,
    ) -> Inst {
        let inst = self.insert_record(position, opcode, defs, len);
        let (places, regs) = (self.operands.append(len), &mut self.regs[..]);
        operands.enumerate().for_each(|(index, operand)| {
            places[index] = operand;
            match regs.get_mut(operand.reg_key()) {
                Some(reg) if index < defs => reg.def = inst,
                Some(reg) => reg.uses = reg.uses.wrapping_add(1),
                None => {}
            }
        });
        inst
    }

    /// The same, and quicker, for results and inputs that are at hand.
    #[inline(always)]
    pub(crate) fn insert_parts(
        &mut self,
        position: Inst,
        opcode: Opcode,
        defs: &[Reg],
        inputs: &[Operand],
    ) -> Inst {
        let len = defs.len() + inputs.len();
        let inst = self.insert_record(position, opcode, defs.len(), len);
        let (places, regs) = (self.operands.append(len), &mut self.regs[..]);
        let (results, rest) = places.split_at_mut(defs.len());
        for (place, &def) in results.iter_mut().zip(defs) {
            *place = Operand::def(def);
            regs.get_mut(def.0 as usize).into_iter().for_each(|reg| reg.def = inst);
        }
        for (place, &input) in rest.iter_mut().zip(inputs) {
            *place = input;
            if let Some(reg) = regs.get_mut(input.reg_key()) {
                reg.uses = reg.uses.wrapping_add(1);
            }
        }
        inst
    }

    /// Adds the record of an instruction whose operands are the next to be added.
    #[inline(always)]
    fn insert_record(&mut self, position: Inst, opcode: Opcode, defs: usize, len: usize) -> Inst {
        debug_assert!(defs <= InstData::MAX_DEFS && len <= InstData::MAX_OPERANDS);
        let (inst, first) = (Inst(self.insts.len() as u32), self.operands.end());
        let below = &mut self.insts[position.0 as usize];
        let (prev, block) = (core::mem::replace(&mut below.prev, inst), below.block);
        self.insts[prev.0 as usize].next = inst;
        self.insts.push(InstData {
            opcode,
            len: len as u16,
            first,
            prev,
            next: position,
            flags_and_defs: InstData::pack(Flags(0), defs as u8),
            memory: 0,
            note: 0,
            block,
        });
        inst
    }

    /// Adds an instruction at the end of a block.
    pub fn push(&mut self, block: Block, opcode: Opcode, operands: &[Operand]) -> Inst {
        self.insert(self.end(block), opcode, operands)
    }

    /// Adds `dst = COPY src` before `position`, with the debug location of `like`.
    pub(crate) fn insert_copy(&mut self, position: Inst, like: Inst, dst: Operand, src: Operand) {
        let copy =
            self.insert(position, opcode::COPY, &[dst.with_flags(crate::ir::RegFlags::DEF), src]);
        self.copy_note(copy, like);
    }

    /// Adds a record before `position`, and leaves the counting of its operands to the caller.
    #[inline]
    pub(crate) fn link_new(&mut self, position: Inst, data: InstData) -> Inst {
        let inst = Inst(self.insts.len() as u32);
        self.insts.push(data);
        self.link(inst, position);
        inst
    }

    #[inline]
    fn link(&mut self, inst: Inst, position: Inst) {
        let insts = &mut self.insts[..];
        let InstData { prev, block, .. } = insts[position.0 as usize];
        let data = &mut insts[inst.0 as usize];
        (data.prev, data.next, data.block) = (prev, position, block);
        insts[prev.0 as usize].next = inst;
        insts[position.0 as usize].prev = inst;
    }

    /// Moves an instruction to just before `position`, in any block.
    pub fn move_before(&mut self, inst: Inst, position: Inst) {
        if inst != position {
            InstData::unlink(&mut self.insts, inst);
            self.link(inst, position);
        }
    }

    /// Removes an instruction. Its opcode becomes [`opcode::ERASED`]. Debug values are left alone.
    #[inline]
    pub fn erase(&mut self, inst: Inst) {
        let data = *self.inst(inst);
        if data.opcode != opcode::ERASED {
            for &operand in &self.operands.with_room()[data.operand_range()] {
                uncount_operand(&mut self.regs, inst, data.opcode, operand);
            }
            InstData::discard(&mut self.insts, inst);
        }
    }

    /// Puts an erased instruction back, with the opcode that it had, before `position`.
    pub(crate) fn revive(&mut self, inst: Inst, opcode: Opcode, position: Inst) {
        self.insts[inst.0 as usize].opcode = opcode;
        self.link(inst, position);
        for index in self.inst(inst).operand_range() {
            self.count_operand(inst, opcode, self.operands[index]);
        }
    }

    /// Replaces one operand with another of the same direction.
    pub fn set_operand(&mut self, inst: Inst, index: usize, operand: Operand) {
        let data = *self.inst(inst);
        let old = core::mem::replace(&mut self.operands[data.operand_range()][index], operand);
        uncount_operand(&mut self.regs, inst, data.opcode, old);
        self.count_operand(inst, data.opcode, operand);
    }

    /// Replaces the opcode. Debug instructions stay debug instructions, and others do not become so.
    #[inline]
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        debug_assert_eq!(self.opcode(inst).is_debug(), opcode.is_debug());
        self.insts[inst.0 as usize].opcode = opcode;
    }

    #[inline]
    fn count_operand(&mut self, inst: Inst, opcode: Opcode, operand: Operand) {
        let Some(reg) = self.reg_mut(operand) else { return };
        if operand.is_def() {
            reg.def = inst;
        } else if !opcode.is_debug() {
            reg.uses = reg.uses.wrapping_add(1);
        }
    }

    #[inline(always)]
    pub(crate) fn reg_mut(&mut self, operand: Operand) -> Option<&mut RegData> {
        self.regs.get_mut(operand.reg_key())
    }

    /// Replaces an instruction's flags.
    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        let data = &mut self.insts[inst.0 as usize];
        data.flags_and_defs = InstData::pack(flags, data.defs() as u8);
    }

    /// Replaces an instruction's memory operands.
    #[inline]
    pub fn set_memory(&mut self, inst: Inst, operands: &[MemOperand]) {
        let run = append(&mut self.mem_operands, operands);
        self.insts[inst.0 as usize].memory = self.add_memory_run(run);
    }

    #[inline]
    pub(crate) fn add_memory_run(&mut self, run: Run) -> u32 {
        let operands = run.of(&self.mem_operands);
        let access = match operands {
            [] => return 0,
            [only] => Access::new(only.bits, only.ordering),
            _ => Access::NONE,
        };
        let ordered = operands.iter().any(MemOperand::is_ordered);
        self.memory_runs.push(MemoryRun { operands: run, access, ordered });
        self.memory_runs.len() as u32 - 1
    }

    /// Replaces an instruction's debug location and other attributes.
    pub fn set_note(&mut self, inst: Inst, note: Note) {
        self.insts[inst.0 as usize].note = self.notes.len() as u32;
        self.notes.push(note);
        self.has_attributes |= note.attributes.len != 0;
    }

    /// Gives an instruction the debug location and other attributes of another.
    pub fn copy_note(&mut self, to: Inst, from: Inst) {
        self.insts[to.0 as usize].note = self.inst(from).note;
    }
}
