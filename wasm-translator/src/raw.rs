//! What inkwell cannot read: constant expressions, the cases of a switch, and the flags of a GEP.
//! This is all the `unsafe` code in the crate.
//!
//! Every call here only reads. Its argument comes from one of inkwell's handles, so it points to a
//! live value of the context `'c`, as do that value's operands. LLVM checks neither the class of a
//! value nor an index, so each function does that first.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::{LLVMGEPFlagNUSW, LLVMGEPFlagNUW, LLVMTypeKind::*, LLVMValueKind};
use inkwell::types::BasicTypeEnum;
use inkwell::values::{AsValueRef, BasicValueEnum, InstructionOpcode, InstructionValue};
use std::marker::PhantomData;

pub fn kind(value: BasicValueEnum) -> LLVMValueKind {
    // SAFETY: every value has a kind.
    unsafe { LLVMGetValueKind(value.as_value_ref()) }
}

/// A handle for a value of an ordinary type. inkwell panics on the others, such as metadata.
///
/// # Safety
///
/// `value` must live as long as `'c`.
unsafe fn ordinary<'c>(value: LLVMValueRef) -> Option<BasicValueEnum<'c>> {
    // SAFETY: every value has a type, and the handle is made only for those that it allows.
    unsafe {
        let special = matches!(
            LLVMGetTypeKind(LLVMTypeOf(value)),
            LLVMVoidTypeKind
                | LLVMLabelTypeKind
                | LLVMMetadataTypeKind
                | LLVMTokenTypeKind
                | LLVMTargetExtTypeKind
                | LLVMX86_AMXTypeKind
        );
        (!special).then(|| BasicValueEnum::new(value))
    }
}

/// An instruction or a constant expression.
#[derive(Clone, Copy)]
pub struct Operation<'c> {
    value: LLVMValueRef,
    opcode: InstructionOpcode,
    context: PhantomData<InstructionValue<'c>>,
}

/// What a `getelementptr` has besides its operands.
pub struct Indexing<'c> {
    pub element: BasicTypeEnum<'c>,
    pub no_unsigned_wrap: bool,
    pub no_signed_wrap: bool,
}

impl<'c> Operation<'c> {
    pub fn instruction(inst: InstructionValue<'c>) -> Self {
        Self { value: inst.as_value_ref(), opcode: inst.get_opcode(), context: PhantomData }
    }

    pub fn expression(value: BasicValueEnum<'c>) -> Option<Self> {
        (kind(value) == LLVMValueKind::LLVMConstantExprValueKind).then(|| {
            // SAFETY: it is a constant expression.
            let opcode = unsafe { LLVMGetConstOpcode(value.as_value_ref()) }.into();
            Self { value: value.as_value_ref(), opcode, context: PhantomData }
        })
    }

    pub fn opcode(self) -> InstructionOpcode {
        self.opcode
    }

    /// Its own value, if that has an ordinary type.
    pub fn result(self) -> Option<BasicValueEnum<'c>> {
        // SAFETY: it came from a handle of `'c`.
        unsafe { ordinary(self.value) }
    }

    pub fn operand_count(self) -> u32 {
        // SAFETY: instructions and constant expressions are users.
        unsafe { LLVMGetNumOperands(self.value) }.unsigned_abs()
    }

    /// An operand, if it exists and has an ordinary type.
    pub fn operand(self, index: u32) -> Option<BasicValueEnum<'c>> {
        // SAFETY: the index is below the count.
        (index < self.operand_count())
            .then(|| unsafe { ordinary(LLVMGetOperand(self.value, index)) })?
    }

    /// The value for which a switch goes to its successor `index`. Successor 0 is the default.
    pub fn case(self, index: u32) -> Option<BasicValueEnum<'c>> {
        let exists = self.opcode == InstructionOpcode::Switch
            // SAFETY: a switch has successors.
            && (1..unsafe { LLVMGetNumSuccessors(self.value) }).contains(&index);
        // SAFETY: it is a switch, with this case.
        exists.then(|| unsafe { ordinary(LLVMGetSwitchCaseValue(self.value, index)) })?
    }

    /// For a `getelementptr`.
    pub fn indexing(self) -> Option<Indexing<'c>> {
        // SAFETY: it is a GEP, and so has flags and an element type.
        (self.opcode == InstructionOpcode::GetElementPtr).then(|| unsafe {
            let flags = LLVMGEPGetNoWrapFlags(self.value);
            Indexing {
                element: BasicTypeEnum::new(LLVMGetGEPSourceElementType(self.value)),
                no_unsigned_wrap: flags & LLVMGEPFlagNUW != 0,
                no_signed_wrap: flags & LLVMGEPFlagNUSW != 0,
            }
        })
    }
}
