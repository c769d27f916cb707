//! Operands, each packed into one word.

use super::{Block, PhysReg, Predicate, Reg};

/// The flags of a register operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegFlags(#[doc(hidden)] pub u8);

bitflags::bitflags! {
    impl RegFlags: u8 {
        /// It is written.
        const DEF = 1;
        /// `implicit` or `implicit-def`
        const IMPLICIT = 2;
        /// `dead` on a def, `killed` on a use.
        const LAST = 4;
        /// `undef`
        const UNDEF = 8;
        /// `early-clobber`
        const EARLY_CLOBBER = 16;
        /// `debug-use`
        const DEBUG = 32;
        /// `renamable`
        const RENAMABLE = 64;
        /// `internal`
        const INTERNAL = 128;
    }
}

/// How to read the bits of a [`Constant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Format {
    /// An immediate, sign-extended.
    Imm,
    /// An integer that carries its width, as `i32 7` does; sign-extended.
    Int(u16),
    Half,
    BFloat,
    Float,
    Double,
    X87,
    Quad,
}

impl Format {
    /// The width in bits.
    pub const fn bits(self) -> u32 {
        match self {
            Format::Int(bits) => bits as u32,
            Format::Half | Format::BFloat => 16,
            Format::Float => 32,
            Format::Imm | Format::Double => 64,
            Format::X87 => 80,
            Format::Quad => 128,
        }
    }

    /// The IEEE format of a width.
    pub const fn float(bits: u32) -> Option<Format> {
        match bits {
            16 => Some(Format::Half),
            32 => Some(Format::Float),
            64 => Some(Format::Double),
            80 => Some(Format::X87),
            128 => Some(Format::Quad),
            _ => None,
        }
    }

    /// Whether this is a floating-point format.
    pub const fn is_float(self) -> bool {
        !matches!(self, Format::Imm | Format::Int(_))
    }
}

/// A constant too large or too particular for an operand to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// How to read `bits`.
    pub format: Format,
    /// The value: integers sign-extended, floats zero-extended.
    pub bits: u128,
}

/// An operand, unpacked. Read one with [`Function::value`](super::Function::value).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperandValue {
    /// A virtual register.
    Reg(Reg),
    /// A physical register.
    Phys(PhysReg),
    /// `$noreg`.
    NoReg,
    /// An immediate. That of a `G_CONSTANT` is sign-extended from the width of its result.
    Imm(i128),
    /// A float, or an integer that carries its width.
    Constant(Constant),
    /// A comparison predicate.
    Predicate(Predicate),
    /// An intrinsic: an index into the target's, or a [foreign](super::FOREIGN) one.
    Intrinsic(u16),
    /// A basic block.
    Block(Block),
    /// A stack object, by number.
    Frame(u32),
    /// A stack object at a fixed offset, by number.
    FixedFrame(u32),
    /// A symbol, with its target flag: 0 for none, then the target's from 1, or a foreign one.
    Symbol(super::Symbol, u16),
    /// A subregister index given as an operand: the target's count from 1.
    SubregIndex(u8),
    /// The registers that a call preserves, spelt as in MIR.
    RegMask(super::Text),
    /// Something that selection only carries along, such as metadata, spelt as in MIR.
    Opaque(super::Text),
}

/// An operand, in one word. [`Function::value`](super::Function::value) says what it is.
// The low byte holds a register's flags. The next two hold its subregister and tie, or a symbol's
// target flag. A virtual register has its index in the high half, so one comparison with the number
// of registers checks both that it is one and that it exists. Anything else has the top bit set and
// a tag beside it, then a 32-bit index or, down to the low byte, a 48-bit number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand(#[doc(hidden)] pub u64);

impl Default for Operand {
    fn default() -> Operand {
        Operand::int(0)
    }
}

/// The tags. Those from `IMM` to `INTRINSIC` hold a number.
pub(crate) mod tag {
    pub const REG: u8 = 0;
    pub const IMM: u8 = 1;
    pub const PREDICATE: u8 = 2;
    pub const INTRINSIC: u8 = 3;
    pub const PHYS: u8 = 4;
    pub const NO_REG: u8 = 5;
    pub const CONSTANT: u8 = 6;
    pub const BLOCK: u8 = 7;
    pub const FRAME: u8 = 8;
    pub const FIXED_FRAME: u8 = 9;
    pub const SYMBOL: u8 = 10;
    pub const SUBREG_INDEX: u8 = 11;
    pub const REG_MASK: u8 = 12;
    pub const OPAQUE: u8 = 13;
    /// The interpreter's own: a run of operands. It never reaches a function.
    pub const REST: u8 = 14;
}

impl Operand {
    /// `$noreg`.
    pub const NO_REG: Operand = Operand::pack(tag::NO_REG, 0, 0);

    const OTHER: u64 = 1 << 63;

    pub(crate) const fn pack(tag: u8, aux: u16, index: u32) -> Operand {
        let head = match tag {
            // No function has so many registers that an index with its top bit set could name one.
            tag::REG if index > i32::MAX as u32 => (i32::MAX as u64) << 32,
            tag::REG => (index as u64) << 32,
            _ => Self::OTHER | (tag as u64) << 56 | (index as u64) << 24,
        };
        Operand(head | (aux as u64) << 8)
    }

    const fn pack_number(tag: u8, number: i64) -> Operand {
        Operand(Self::OTHER | (tag as u64) << 56 | (number as u64) << 16 >> 8)
    }

    /// A use of a virtual register.
    pub const fn reg(reg: Reg) -> Operand {
        Self::pack(tag::REG, 0, reg.0)
    }

    /// A def of a virtual register.
    pub const fn def(reg: Reg) -> Operand {
        Self::reg(reg).with_flags(RegFlags::DEF)
    }

    /// A use of a physical register.
    pub const fn phys(reg: PhysReg) -> Operand {
        Self::pack(tag::PHYS, 0, reg.0 as u32)
    }

    /// An immediate that fits 48 bits. [`Function::imm`](super::Function::imm) takes any.
    pub const fn small_imm(value: i64) -> Option<Operand> {
        if value << 16 >> 16 == value { Some(Self::pack_number(tag::IMM, value)) } else { None }
    }

    /// An immediate of 32 bits.
    pub const fn int(value: i32) -> Operand {
        Self::pack_number(tag::IMM, value as i64)
    }

    /// A comparison predicate.
    pub const fn predicate(predicate: Predicate) -> Operand {
        Self::pack_number(tag::PREDICATE, predicate.0 as i64)
    }

    /// An intrinsic.
    pub const fn intrinsic(id: u16) -> Operand {
        Self::pack_number(tag::INTRINSIC, id as i64)
    }

    /// A basic block.
    pub const fn block(block: Block) -> Operand {
        Self::pack(tag::BLOCK, 0, block.0)
    }

    /// A stack object.
    pub const fn frame(number: u32) -> Operand {
        Self::pack(tag::FRAME, 0, number)
    }

    /// A stack object at a fixed offset.
    pub const fn fixed_frame(number: u32) -> Operand {
        Self::pack(tag::FIXED_FRAME, 0, number)
    }

    /// A subregister index.
    pub const fn subreg_index(subreg: u8) -> Operand {
        Self::pack(tag::SUBREG_INDEX, 0, subreg as u32)
    }

    #[inline(always)]
    pub(crate) const fn tag(self) -> u8 {
        ((self.0 >> 56) as u8).saturating_sub(0x80)
    }

    #[inline(always)]
    pub(crate) const fn has_tag(self, tag: u8) -> bool {
        self.0 >> 56 == 0x80 | tag as u64
    }

    pub(crate) const fn aux(self) -> u16 {
        (self.0 >> 8) as u16
    }

    #[inline(always)]
    pub(crate) const fn index(self) -> u32 {
        (self.0 >> if self.0 < Self::OTHER { 32 } else { 24 }) as u32
    }

    /// The index of a virtual register, and for anything else a number past every index.
    #[inline(always)]
    pub(crate) fn reg_key(self) -> usize {
        (self.0 >> 32) as usize
    }

    /// The same for a physical register.
    #[inline(always)]
    pub(crate) fn phys_key(self) -> usize {
        let key = (self.0 >> 24).wrapping_sub(Self::phys(PhysReg(0)).0 >> 24);
        usize::try_from(key).unwrap_or(usize::MAX)
    }

    /// The operand with these bits of its register's index flipped.
    #[inline(always)]
    pub(crate) fn with_index_flipped(self, bits: u32) -> Operand {
        Operand(self.0 ^ u64::from(bits) << 32)
    }

    /// The number in a small immediate, a predicate or an intrinsic.
    #[inline(always)]
    pub(crate) const fn number(self) -> Option<i64> {
        if (self.0 >> 56).wrapping_sub(0x80 | tag::IMM as u64) <= (tag::INTRINSIC - tag::IMM) as u64
        {
            Some((self.0 as i64) << 8 >> 16)
        } else {
            None
        }
    }

    /// The virtual register, if this is one.
    pub const fn as_reg(self) -> Option<Reg> {
        if self.0 < Self::OTHER { Some(Reg(self.index())) } else { None }
    }

    /// The physical register, if this is one.
    pub const fn as_phys(self) -> Option<PhysReg> {
        if self.has_tag(tag::PHYS) { Some(PhysReg(self.index() as u16)) } else { None }
    }

    /// The block, if this is one.
    pub const fn as_block(self) -> Option<Block> {
        if self.has_tag(tag::BLOCK) { Some(Block(self.index())) } else { None }
    }

    /// The register flags; empty for other operands.
    pub const fn flags(self) -> RegFlags {
        RegFlags(self.0 as u8)
    }

    /// Whether this defines a register.
    pub const fn is_def(self) -> bool {
        self.flags().contains(RegFlags::DEF)
    }

    /// The same register with these flags in place of its own.
    pub const fn with_flags(self, flags: RegFlags) -> Operand {
        Operand(self.0 & !0xff | flags.0 as u64)
    }

    /// The subregister of a register operand: 0 for the whole, then the target's from 1.
    pub const fn subreg(self) -> u8 {
        self.aux() as u8
    }

    /// The same register operand, naming a part of the register.
    pub const fn with_subreg(self, subreg: u8) -> Operand {
        Operand(self.0 & !(0xff << 8) | (subreg as u64) << 8)
    }

    /// The def operand that a use in inline assembly is tied to.
    pub const fn tied_def(self) -> Option<u8> {
        ((self.aux() >> 8) as u8).checked_sub(1)
    }

    /// The same register operand, tied to a def among the first 255 operands.
    pub const fn with_tied_def(self, def: u8) -> Operand {
        Operand(self.0 & !(0xff << 16) | (def.wrapping_add(1) as u64) << 16)
    }

    /// The same symbol operand with another target flag.
    pub const fn with_symbol_flag(self, flag: u16) -> Operand {
        Self::pack(self.tag(), flag, self.index())
    }
}
