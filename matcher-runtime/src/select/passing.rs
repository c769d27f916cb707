//! Instructions that arrive selected, and only pass through.

use crate::ir::{Effects, FOREIGN, Opcode, Operand, Properties, opcode, tag};
use crate::table::Dispatch;

/// The bit of inline assembly's second operand that asks for an aligned stack.
const ALIGNS_STACK: i64 = 2;

/// Records what the frame must know of an instruction, and says whether it has a virtual register.
#[inline(always)]
pub(super) fn note(
    properties: &mut Properties,
    opcode: Opcode,
    operands: &[Operand],
    dispatch: &Dispatch,
) -> bool {
    let tags =
        operands.iter().fold(0u32, |tags, operand| tags | 1u32.wrapping_shl(operand.tag().into()));
    properties.has_calls |= if opcode.0 >= FOREIGN {
        tags & 1 << tag::REG_MASK != 0
    } else if matches!(opcode, opcode::INLINEASM | opcode::INLINEASM_BR) {
        properties.has_inline_asm = true;
        operands.get(1).and_then(|info| info.number()).is_some_and(|info| info & ALIGNS_STACK != 0)
    } else {
        dispatch.effects & (Effects::CALL | Effects::RETURN) == Effects::CALL
    };
    tags & 1 << tag::REG != 0
}
