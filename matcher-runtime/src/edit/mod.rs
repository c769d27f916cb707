//! Edits of a function that keep its debug values true.
//!
//! [`Function`] has the primitive changes, which keep defs and use counts right and nothing else.
//! The edits here also look after debug values, phis and successors. Those that must find the
//! users of a register are methods of [`Users`].
//!
//! A debug value *follows* its def only downwards or into a direct successor, and never past another
//! for the same variable, unless both name equal constants. One that cannot follow becomes
//! undefined, so that a debugger shows no mix of values that the program never had.

mod blocks;
pub(crate) mod debug;
pub(crate) mod marks;
mod sink;
mod users;

pub use blocks::{add_block_live_in, add_successor, split_after};
pub use sink::{clone_debug_values, clone_sink};
pub use users::{Use, Users};

use crate::ir::{Function, Inst, InstData, Operand};
use alloc::vec::Vec;

/// Adds a copy of an instruction before `position`, with `to` wherever it names the register `from`.
pub(crate) fn duplicate(
    function: &mut Function,
    inst: Inst,
    position: Inst,
    (from, to): (Operand, Operand),
) -> Inst {
    let renamed =
        |&operand| if same_register(operand, from) { repoint(operand, to) } else { operand };
    let operands: Vec<_> = function.operands(inst).iter().map(renamed).collect();
    let InstData { opcode, flags_and_defs, memory, note, .. } = *function.inst(inst);
    let copy = function.insert(position, opcode, &operands);
    let data = &mut function.insts[copy.0 as usize];
    (data.flags_and_defs, data.memory, data.note) = (flags_and_defs, memory, note);
    copy
}

/// Whether two register operands name one register, whatever their flags and subregisters.
pub(crate) fn same_register(first: Operand, second: Operand) -> bool {
    (first.tag(), first.index()) == (second.tag(), second.index())
}

/// A register operand that names `reg` instead, and keeps its flags, subregister and tie.
pub(crate) fn repoint(operand: Operand, reg: Operand) -> Operand {
    Operand::pack(reg.tag(), operand.aux(), reg.index()).with_flags(operand.flags())
}
