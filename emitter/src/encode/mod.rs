//! From instructions on physical registers to bytes, by a target's encodings.
//!
//! An [`Assembler`] takes one function's instructions and labels, and gives its [`Code`]. What
//! that refers to outside itself is left as [`Relocation`]s, which an object file records and
//! [`Fixup::apply`] resolves.

mod assembler;
mod encoder;
mod fixup;
mod pieces;
mod relax;
mod show;

pub use assembler::{Assembler, Code, Relocation};
pub use fixup::Fixup;
pub use matcher_runtime::table::{FixupRow, Referent};
pub use show::show;

use alloc::{boxed::Box, string::ToString, vec::Vec};
use core::fmt;
use matcher_runtime::Target;
use matcher_runtime::ir::{Opcode, PhysReg};

/// A place in the code of one function. Labels count from 0, in the order in which they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// An operand of an instruction to encode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// A register of the operand's class, or one that starts at the same bit of the same whole.
    Reg(PhysReg),
    /// `$noreg`.
    NoReg,
    /// A number.
    Imm(i64),
    /// A place in the same function.
    Label(Label),
    /// The same as data, such as a pool after the code. It takes any fixup that a symbol does.
    Local {
        /// The place.
        label: Label,
        /// Its target flag, or 0.
        flag: u16,
        /// What to add to the address.
        addend: i64,
    },
    /// Anything else that has an address.
    Symbol {
        /// The caller's number for it.
        id: u32,
        /// Its target flag, or 0. That chooses the fixup.
        flag: u16,
        /// What to add to the address.
        addend: i64,
    },
}

/// Why there are no bytes for an instruction, a function or a fixup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodeError(Box<str>);

impl EncodeError {
    #[cold]
    fn new(message: fmt::Arguments) -> EncodeError {
        EncodeError(message.to_string().into())
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl core::error::Error for EncodeError {}

/// Whether a number is in the range of an instruction's operand. That costs less than an error.
pub(crate) fn may_fit(target: &Target, opcode: Opcode, operand: usize, number: i64) -> bool {
    let table = target.table();
    let row = encoder::encoding(&table.encodings, opcode);
    let operand = row.and_then(|row| table.encoded_operands[row.operands.range()].get(operand));
    operand.is_some_and(|own| (own.least..=own.most).contains(&number))
}

/// Adds so many bytes of the target's no-ops. What none of them can fill comes first, as zeros.
pub fn pad(target: &Target, out: &mut Vec<u8>, bytes: usize) {
    let paddings = &*target.table().paddings;
    let rest = paddings.iter().fold(bytes, |left, &(_, len)| left % usize::from(len));
    out.resize(out.len() + rest, 0);
    let (mut machine, mut left) = (pieces::Machine::new(target), bytes - rest);
    for &(entry, len) in paddings {
        while left >= len.into() {
            machine.run(entry, out);
            left -= usize::from(len);
        }
    }
}
