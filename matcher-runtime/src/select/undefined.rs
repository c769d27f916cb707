//! Keeps a register with undefined bits at one value where a rule counts on that.
//!
//! Each use of an `IMPLICIT_DEF` may see other bits, so `x + x` need not be even. `INIT_UNDEF` takes
//! no instruction either, but it is a def like any other.

use crate::exec::State;
use crate::ir::{Function, opcode::*};
use alloc::vec::Vec;

/// Settles whatever may pass undefined bits to the registers that rules have reread. The replaced
/// registers are not yet renamed.
pub(super) fn settle(state: &mut State, function: &mut Function, seen: &mut Vec<bool>) {
    seen.clear();
    while let Some(reg) = state.reread.pop() {
        let reg = state.aliases.resolve(reg);
        seen.resize(function.regs().len(), false);
        let is_new = !core::mem::replace(&mut seen[reg.0 as usize], true);
        let Some(def) = function.reg(reg).def().filter(|_| is_new) else { continue };
        match function.opcode(def) {
            IMPLICIT_DEF => function.set_opcode(def, INIT_UNDEF),
            COPY | PHI | REG_SEQUENCE | INSERT_SUBREG | EXTRACT_SUBREG | SUBREG_TO_REG => {
                state.reread.extend(function.inputs(def).iter().filter_map(|input| input.as_reg()))
            }
            _ => {}
        }
    }
}
