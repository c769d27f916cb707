//! Calls, which a calling convention may place.

use super::build::{NO_RESULTS, Op, Results};
use super::carry::Carriage;
use super::values::What;
use super::{Error, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Block, Extension, InstData, Opcode, Operand, Param, Reg, Signature, Type};
use alloc::vec::Vec;

/// A calling convention.
pub trait Calls {
    /// Is offered each `G_ARGUMENTS`, `G_CALL`, `G_TAIL_CALL`, `G_RETURN`, `G_VASTART`, `G_VAARG`,
    /// `G_VACOPY`, `G_DYN_STACKALLOC`, `G_STACKSAVE`, `G_STACKRESTORE` and `LOAD_STACK_GUARD`, and
    /// each `G_GLOBAL_VALUE` of a thread-local symbol. Calls to libraries come too.
    ///
    /// The instruction is out of the function already. Build what it does, [define](Lowering::define)
    /// each of `defs` and give `true`, or give `false` to have it put back with legal registers.
    /// Those of the above that this method builds are not offered again.
    fn lower(
        &mut self,
        with: &mut Lowering,
        opcode: Opcode,
        defs: &[Reg],
        inputs: &[Operand],
    ) -> Result<bool>;

    /// The most entries of a table, if the machine has an instruction that lists its blocks.
    fn branch_table_limit(&self) -> Option<u32> {
        None
    }

    /// Builds that instruction, in a block of its own. The last entry serves every `s32` that is
    /// too large for the others.
    fn branch_table(
        &mut self,
        _with: &mut Lowering,
        _index: Reg,
        _entries: &[Block],
    ) -> Result<()> {
        Err(Error::refused("the calling convention has no branch tables"))
    }
}

pub(super) fn is_for_convention(opcode: Opcode) -> bool {
    matches!(
        opcode,
        G_ARGUMENTS
            | G_CALL
            | G_TAIL_CALL
            | G_RETURN
            | G_VASTART
            | G_VAARG
            | G_VACOPY
            | G_DYN_STACKALLOC
            | G_STACKSAVE
            | G_STACKRESTORE
            | LOAD_STACK_GUARD
    )
}

impl Lowering<'_> {
    pub(super) fn build_call(&mut self, op: Op) -> Result<Results> {
        let mut results = NO_RESULTS;
        let defs = results
            .get_mut(..op.types.len())
            .ok_or_else(|| Error::invalid("a call has too many results"))?;
        for (def, &ty) in defs.iter_mut().zip(op.types) {
            *def = self.virtual_value(ty, What::Pending);
        }
        self.place(op.opcode, defs, op.inputs)?;
        Ok(results)
    }

    /// Offers an instruction to the calling convention, and else builds it of legal registers.
    pub(super) fn place(&mut self, opcode: Opcode, defs: &[Reg], inputs: &[Operand]) -> Result<()> {
        if let Some(calls) = self.calls.take() {
            let is_placed = calls.lower(self, opcode, defs, inputs);
            self.calls = Some(calls);
            if is_placed? {
                return Ok(());
            }
        }
        let (mut leaves, sources, mut operands) = core::mem::take(&mut self.work.flow.room);
        operands.clear();
        leaves.clear();
        for &input in inputs {
            match input.as_reg() {
                Some(value) => self.leaves(value, Carriage::Call, &mut leaves)?,
                None => operands.push(input),
            }
            operands.extend(leaves.drain(..).map(Operand::reg));
        }
        for &def in defs {
            let value = self.carrier(self.type_of(def), Carriage::Call, &mut leaves)?;
            self.define(def, value);
        }
        if leaves.len() > InstData::MAX_DEFS
            || leaves.len() + operands.len() > InstData::MAX_OPERANDS
        {
            return Err(Error::refused("a call's values need too many registers"));
        }
        self.raw(opcode, &leaves, &operands);
        self.work.flow.room = (leaves, sources, operands);
        Ok(())
    }

    pub(super) fn call_library(
        &mut self,
        name: &str,
        result: Option<Type>,
        arguments: &[Reg],
    ) -> Result<Results> {
        // Where C's `int` is extended at all, that is with its sign.
        let param = |ty| {
            Param::new(ty).extended(if ty == Type::S32 { Extension::Sign } else { Extension::None })
        };
        let params = arguments.iter().map(|&argument| param(self.type_of(argument))).collect();
        let signature = Signature {
            params,
            results: result.map(Param::new).into_iter().collect(),
            ..Signature::default()
        };
        let head = [self.function.external(name), self.function.add_signature(&signature)];
        let inputs: Vec<_> =
            head.into_iter().chain(arguments.iter().map(|&own| own.into())).collect();
        self.build_call(Op { opcode: G_CALL, types: result.as_slice(), inputs: &inputs, memory: 0 })
    }
}
