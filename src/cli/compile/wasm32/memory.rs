//! What the convention does besides calls: copies and fills of memory, and moves of the stack pointer.

use super::calls::{Convention, Result, STACK_ALIGN};
use super::pseudos;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Extension, Operand, Reg, RegFlags, Type};
use matcher_runtime::legalize::Lowering;

impl Convention<'_> {
    /// Copies or fills memory. Those functions of the C library have a result, which a call must take.
    pub fn bulk(
        &self,
        with: &mut Lowering,
        callee: Operand,
        fills: bool,
        arguments: &[Reg],
    ) -> Result {
        let values =
            arguments.iter().map(|&value| Ok(self.pieces.split(with, value, Extension::None)?[0]));
        let values = values.collect::<Result<Vec<_>>>()?;
        if !self.has_bulk {
            return self.transfer(with, callee, &values, Some(Type::P0)).map(drop);
        }
        // The instructions check their addresses even for no bytes, so a pseudo skips that case.
        let is_never_empty =
            values.last().and_then(|&size| with.constant_of(size)).is_some_and(|size| size != 0);
        let name = match (fills, is_never_empty) {
            (true, true) => "MEMORY_FILL_A32",
            (true, false) => "MEMSET_A32",
            (false, true) => "MEMORY_COPY_A32",
            (false, false) => "MEMCPY_A32",
        };
        let mut inputs = vec![Operand::int(0); if fills { 1 } else { 2 }];
        for value in values {
            inputs.push(with.register(value)?.into());
        }
        self.add(with, (name, pseudos::ORDERED), &[], &inputs);
        Ok(())
    }

    /// Takes room from the stack. LLVM saves the new stack pointer in its global at `ADJCALLSTACKUP`.
    pub fn allocate(&self, with: &mut Lowering, size: Operand, align: Operand) -> Result<Reg> {
        let align = with.function().number(align).unwrap_or(1).max(STACK_ALIGN.into());
        with.function().add_slot(0, 1);
        self.add(with, ("ADJCALLSTACKDOWN", pseudos::ADJUSTMENT), &[], &[Operand::int(0); 2]);
        let top = self.stack_pointer(with)?;
        let (top, mask) = (with.cast(top, Type::S32)?, with.constant(Type::S32, -align));
        let start = with.op(G_SUB, Type::S32, &[top.into(), size])?;
        let start = with.op(G_AND, Type::S32, &[start.into(), mask.into()])?;
        let start = with.cast(start, Type::P0)?;
        self.set_stack_pointer(with, start)?;
        self.add(with, ("ADJCALLSTACKUP", pseudos::ADJUSTMENT), &[], &[Operand::int(0); 2]);
        Ok(start)
    }

    pub fn stack_pointer(&self, with: &mut Lowering) -> Result<Reg> {
        let (top, pointer) =
            (with.fresh(Type::P0)?, pseudos::register(self.target, with.function(), "sp32"));
        with.raw(COPY, &[top], &[Operand::phys(pointer)]);
        Ok(top)
    }

    pub fn set_stack_pointer(&self, with: &mut Lowering, value: Reg) -> Result {
        let (value, pointer) =
            (with.register(value)?, pseudos::register(self.target, with.function(), "sp32"));
        with.raw(COPY, &[], &[Operand::phys(pointer).with_flags(RegFlags::DEF), value.into()]);
        Ok(())
    }
}
