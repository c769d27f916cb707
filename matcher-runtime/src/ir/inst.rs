//! Instructions and their flags.

use super::Opcode;
use core::ops::Range;

/// An instruction: an index into its function. It stays valid until the function is cleared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(pub u32);

impl Inst {
    pub(crate) const NONE: Inst = Inst(u32::MAX);
}

/// The flags of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(#[doc(hidden)] pub u32);

macro_rules! flags {
    ($($bit:literal $flag:ident $name:literal)*) => {
        bitflags::bitflags! {
            impl Flags: u32 { $(#[doc = concat!("`", $name, "`")] const $flag = 1 << $bit;)* }
        }

        impl Flags {
            /// Each flag with its name in MIR, in the order that MIR prints them.
            #[doc(hidden)]
            pub const NAMES: &'static [(Flags, &'static str)] = &[$((Flags::$flag, $name)),*];
        }
    };
}

flags! {
    0 FRAME_SETUP "frame-setup" 1 FRAME_DESTROY "frame-destroy"
    2 NNAN "nnan" 3 NINF "ninf" 4 NSZ "nsz" 5 ARCP "arcp" 6 CONTRACT "contract" 7 AFN "afn"
    8 REASSOC "reassoc" 9 NUW "nuw" 10 NSW "nsw" 11 EXACT "exact" 12 NOFPEXCEPT "nofpexcept"
    13 NOMERGE "nomerge" 14 UNPREDICTABLE "unpredictable" 15 NOCONVERGENT "noconvergent"
    16 NNEG "nneg" 17 DISJOINT "disjoint" 18 NUSW "nusw" 19 SAMESIGN "samesign"
    20 INBOUNDS "inbounds"
}

impl Flags {
    /// The flags that say nothing about values, which every output inherits from its root.
    #[doc(hidden)]
    pub const INHERITED: Flags = Flags::FRAME_SETUP
        .union(Flags::FRAME_DESTROY)
        .union(Flags::NOFPEXCEPT)
        .union(Flags::NOMERGE)
        .union(Flags::UNPREDICTABLE)
        .union(Flags::NOCONVERGENT);
    /// `nnan` to `reassoc`.
    pub const FAST_MATH: Flags = Flags(0x7f << 2);

    /// The flag that MIR spells so.
    pub fn from_mir(name: &str) -> Option<Flags> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(flag, _)| *flag)
    }
}

/// The record of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstData {
    pub(crate) opcode: Opcode,
    pub(crate) len: u16,
    pub(crate) first: u32,
    pub(crate) prev: Inst,
    pub(crate) next: Inst,
    /// The flags, with the number of explicit defs in the top byte.
    pub(crate) flags_and_defs: u32,
    /// An index into the function's runs of memory operands; run 0 is empty.
    pub(crate) memory: u32,
    /// An index into the function's notes; note 0 is empty.
    pub(crate) note: u32,
    pub(crate) block: super::Block,
}

impl InstData {
    /// The most operands that an instruction can have.
    pub const MAX_OPERANDS: usize = u16::MAX as usize;
    /// The most explicit defs that an instruction can have.
    pub const MAX_DEFS: usize = u8::MAX as usize;

    pub(crate) const fn pack(flags: Flags, defs: u8) -> u32 {
        flags.0 & 0xff_ffff | (defs as u32) << 24
    }

    /// The opcode.
    pub const fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The flags.
    pub const fn flags(&self) -> Flags {
        Flags(self.flags_and_defs & 0xff_ffff)
    }

    /// The number of explicit defs, which are the first operands.
    pub const fn defs(&self) -> usize {
        (self.flags_and_defs >> 24) as usize
    }

    /// The block that holds the instruction, or that last held it.
    pub const fn block(&self) -> super::Block {
        self.block
    }

    pub(crate) const fn operand_range(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.len as usize
    }
}
