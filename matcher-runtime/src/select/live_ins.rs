//! Brings arguments into their virtual registers.

use crate::ir::{Block, Function, LiveIn, Operand, opcode};

/// Copies each live-in register whose virtual register has no def, at the top of the entry block.
pub(super) fn add_copies(function: &mut Function) {
    for position in (0..function.live_ins.len()).rev() {
        let LiveIn { phys, reg: Some(reg) } = function.live_ins[position] else { continue };
        if function.reg(reg).def().is_none() && !function.blocks.is_empty() {
            let top = function.after(function.end(Block(0)));
            function.insert(top, opcode::COPY, &[Operand::def(reg), Operand::phys(phys)]);
        }
    }
}
