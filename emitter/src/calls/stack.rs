//! Addresses in the frame, and what moves the stack pointer after the prologue.

use super::{Lowered, Lowerer, Purpose, external, refuse};
use matcher_runtime::ir::{Extension, Opcode, Operand, Reg, Type, opcode};
use matcher_runtime::legalize::Lowering;
use matcher_runtime::table::Job;

impl Lowerer<'_> {
    /// It is made anew each time, since the stack pointer may have moved.
    pub(super) fn in_slot(with: &mut Lowering, slot: u32, offset: i64) -> Lowered<Reg> {
        let start = with.op(opcode::G_FRAME_INDEX, Type::P0, &[Operand::frame(slot)])?;
        with.offset(start, offset)
    }

    pub(super) fn temporary(&self, with: &mut Lowering, size: u64, align: u32) -> Lowered<Reg> {
        let usual = self.machine.stack.align;
        let spare = align.saturating_sub(usual);
        let slot = with.function().add_slot(size + u64::from(spare), align.clamp(1, usual));
        let address = Self::in_slot(with, slot, spare.into())?;
        if spare == 0 { Ok(address) } else { self.round_down(with, address, align) }
    }

    pub(super) fn binary(with: &mut Lowering, own: Opcode, a: Reg, b: Reg) -> Lowered<Reg> {
        with.op(own, with.type_of(a), &[Operand::reg(a), Operand::reg(b)])
    }

    pub(super) fn round_down(&self, with: &mut Lowering, address: Reg, align: u32) -> Lowered<Reg> {
        let word = self.machine.word_type;
        let (number, mask) = (with.cast(address, word)?, with.constant(word, -i128::from(align)));
        let rounded = Self::binary(with, opcode::G_AND, number, mask)?;
        with.cast(rounded, Type::P0)
    }

    /// An address that only the emitter's own instructions can give.
    pub(super) fn read(&mut self, with: &mut Lowering, purpose: Purpose) -> Lowered<Reg> {
        let value = with.fresh(Type::P0)?;
        self.placer.draft.defs.push(value);
        self.finish(with, purpose);
        Ok(value)
    }

    pub(super) fn move_stack(&mut self, with: &mut Lowering, how: Purpose, to: Reg) -> Lowered<()> {
        self.placer.placed.is_dynamic = true;
        self.placer.draft.inputs.push(Operand::reg(with.register(to)?));
        self.finish(with, how);
        Ok(())
    }

    /// Gives the stack pointer as it was.
    pub(super) fn align_stack(&mut self, with: &mut Lowering, align: u32) -> Lowered<Reg> {
        let old = self.read(with, Purpose::ReadStack)?;
        let new = self.round_down(with, old, align)?;
        self.move_stack(with, Purpose::LowerStack, new).map(|()| old)
    }

    /// The room for the arguments of calls moves down, and the new memory lies just above it.
    pub(super) fn allocate(
        &mut self,
        with: &mut Lowering,
        def: Reg,
        size: Reg,
        align: u32,
    ) -> Lowered<()> {
        let (word, align) = (self.machine.word_type, align.max(self.machine.stack.align));
        if !align.is_power_of_two() || align > 1 << 24 {
            return Err(refuse("an allocation's alignment must be a power of two up to 16 MiB"));
        }
        self.placer.placed.dynamic_align = self.placer.placed.dynamic_align.max(align);
        let size = with.resize(size, word, Extension::Zero)?;
        let old = self.read(with, Purpose::ReadStack)?;
        let old = with.cast(old, word)?;
        let lowered = Self::binary(with, opcode::G_SUB, old, size)?;
        let lowered = with.cast(lowered, Type::P0)?;
        let new = self.round_down(with, lowered, align)?;
        self.move_stack(with, Purpose::LowerStack, new)?;
        self.read(with, Purpose::AboveArguments).map(|address| with.define(def, address))
    }

    pub(super) fn guard(&mut self, with: &mut Lowering) -> Lowered<Reg> {
        if self.machine.find(Job::Guard).is_some() {
            return self.read(with, Purpose::Guard);
        }
        let symbol = external(with.function(), "&__stack_chk_guard", false);
        let address = with.op(opcode::G_GLOBAL_VALUE, Type::P0, &[symbol])?;
        with.load(Type::P0, address, self.machine.word)
    }
}
