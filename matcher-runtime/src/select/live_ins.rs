//! Brings arguments into their virtual registers.

use crate::edit::{add_block_live_in, debug, duplicate, same_register};
use crate::ir::{Block, Function, LiveIn, Operand, opcode};
use alloc::vec::Vec;

/// Copies each live-in from position `first` on whose virtual register has no def, at the top of the
/// entry block.
///
/// The physical register will be overwritten, so an argument's debug value that names it is
/// repeated for the copy.
pub(super) fn add_copies(function: &mut Function, first: usize) {
    for position in (first..function.live_ins.len()).rev() {
        let LiveIn { phys, reg: Some(reg) } = function.live_ins[position] else { continue };
        if function.reg(reg).def().is_some() || function.blocks.is_empty() {
            continue;
        }
        let (from, to) = (Operand::phys(phys), Operand::reg(reg));
        let top = function.after(function.end(Block(0)));
        function.insert(top, opcode::COPY, &[Operand::def(reg), from]);
        add_block_live_in(function, Block(0), phys);
        if function.has_debug && function.reg(reg).uses() != 0 {
            let names_it =
                |&value: &_| function.operands(value).iter().any(|&own| same_register(own, from));
            for value in debug::at_entry(function).filter(names_it).collect::<Vec<_>>() {
                duplicate(function, value, function.after(value), (from, to));
            }
        }
    }
}
