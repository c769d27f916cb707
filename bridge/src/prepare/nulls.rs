//! Makes null pointers from the integer 0, for a legalizer that refuses a pointer constant.

use super::edits::Edits;
use llvm_reader::{Body, Flags, Inst, Opcode, Operand, Type, Value};
use std::collections::HashMap;

pub fn from_integers(body: Body, inst: &Inst, edits: &mut Edits) {
    use Opcode::*;
    let takes_values = matches!(inst.opcode, Store | ICmp | Select | Ret | Call | Phi);
    if !takes_values || body.intrinsic(inst).is_some() || inst.flags.contains(Flags::MUSTTAIL) {
        return;
    }
    let is_null = |operand: &Operand| operand.ty == Type::PTR && operand.value == Value::Zero;
    let operands = body.operands(inst);
    // A phi must name one value for all the edges from one block.
    let mut made = HashMap::new();
    for (place, operand) in operands.iter().enumerate().filter(|(_, operand)| is_null(operand)) {
        let from = operands.get(place + 1).and_then(|block| body.block(block));
        let reader = from.map_or(inst, |block| &body.insts[body.blocks[block].insts.end - 1]);
        let null = made.entry(from).or_insert_with(|| {
            let null = edits.fresh();
            edits.insert_before(reader, &format!("{null} = inttoptr i32 0 to ptr"));
            null
        });
        edits.replace(operand.span, null.clone());
    }
}
