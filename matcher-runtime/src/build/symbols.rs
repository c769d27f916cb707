//! The addresses of globals, stack slots and blocks.

use super::{BuildError, Builder, Result, Typed};
use crate::ir::{
    Block, GlobalId, Module, Operand, Reg, Symbol, SymbolFacts, SymbolKind, Type, opcode,
};

impl<'a> Builder<'a> {
    /// `G_GLOBAL_VALUE` for the global of this name, as MIR spells it: `@table`.
    pub fn global(
        &mut self,
        result: impl Into<Typed>,
        name: &str,
        facts: SymbolFacts,
    ) -> Result<Reg> {
        let kind = SymbolKind::Global(self.function.add_text(name));
        let symbol = self.function.symbol(Symbol { kind, offset: 0, facts });
        self.value(opcode::G_GLOBAL_VALUE, result, &[symbol])
    }

    /// `G_FRAME_INDEX`: the address of a stack object, which the host numbers and lays out.
    pub fn frame_index(&mut self, result: impl Into<Typed>, object: u32) -> Result<Reg> {
        let (result, object) = (self.describe(result.into())?, [Operand::frame(object)]);
        match result.ty {
            Type::P0 => self.define_unchecked(opcode::G_FRAME_INDEX, result, &object),
            _ => self.define(opcode::G_FRAME_INDEX, result, &object),
        }
    }

    /// Adds a stack slot of so many bytes, and gives its address. Every block can use that.
    pub fn slot(&mut self, size: u64, align: u32) -> Result<Reg> {
        if !align.is_power_of_two() {
            return Err(BuildError::BadAlignment(align));
        }
        let slot = self.function.add_slot(size, align);
        self.in_entry(|build| build.frame_index(Type::P0, slot))
    }

    /// The address of one of the module's globals, plus so many bytes.
    pub fn address_of(&mut self, id: GlobalId, offset: i64) -> Result<Reg> {
        /// No machine's relocations are known to reach less far.
        const NEAR: i64 = 1 << 20;
        let module = self.module_of(id)?;
        // Only an address within an object of this linked file can be left to the linker.
        let facts = module.facts(id);
        let is_direct = facts.dso_local && !facts.thread_local && !facts.extern_weak;
        let folds = is_direct && (0..NEAR.min(facts.size.into())).contains(&offset);
        let symbol = self.function.global(module, id, if folds { offset } else { 0 });
        let pointer = self.describe(Type::P0.into())?;
        let address = self.define_unchecked(opcode::G_GLOBAL_VALUE, pointer, &[symbol])?;
        if folds { Ok(address) } else { self.offset(address, offset) }
    }

    /// An address plus so many bytes.
    pub fn offset(&mut self, address: Reg, bytes: i64) -> Result<Reg> {
        let width = Type(self.target.lane_bits(self.type_of(address)?));
        if bytes == 0 {
            return Ok(address);
        }
        let bytes = self.constant(width, bytes.into())?;
        self.binary(opcode::G_PTR_ADD, address, bytes)
    }

    /// The address of a block, for [`Builder::jump_indirect`].
    pub fn block_address(&mut self, block: Block) -> Result<Reg> {
        let symbol = self.function.block_address(self.known_block(block)?);
        self.value(opcode::G_BLOCK_ADDR, Type::P0, &[symbol])
    }

    /// The module, if it has this global.
    pub(super) fn module_of(&self, id: GlobalId) -> Result<&'a Module> {
        self.module.filter(|module| module.get(id).is_some()).ok_or(BuildError::NoSuchGlobal(id))
    }
}
