//! Registers, banks and classes.

use super::{Inst, Type};

/// A virtual register: an index into its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

/// A physical register: an index into the target's registers, or a [foreign](super::FOREIGN) one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PhysReg(pub u16);

/// A register bank. The target's banks count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bank(pub u8);

impl Bank {
    /// No bank has been assigned.
    pub const NONE: Bank = Bank(0);

    /// The position among the target's banks.
    pub const fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

/// A register class: one of the constants in a target's module `class`.
// The ids below `Class::FIRST` stand for "anything in this bank", so that narrowing a register is one
// table look-up whether or not it has a class yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Class(pub u16);

impl Class {
    /// No demand at all.
    #[doc(hidden)]
    pub const ANY: Class = Class(0);
    /// The id of a target's first class.
    #[doc(hidden)]
    pub const FIRST: u16 = 8;
    /// The most classes that a target can have. The table of their intersections grows as its square.
    #[doc(hidden)]
    pub const LIMIT: usize = 1024;
    /// The intersection of two classes that share no register.
    #[doc(hidden)]
    pub const CLASH: Class = Class(u16::MAX);

    /// Anything in a bank.
    pub(crate) const fn in_bank(bank: Bank) -> Class {
        Class(bank.0 as u16)
    }

    /// The position among the target's classes, if this is one of them.
    pub const fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(Self::FIRST as usize)
    }
}

/// A type and a bank in one id. The pairs that the target declares count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[doc(hidden)]
pub struct Kind(pub u8);

impl Kind {
    /// A pair that the target does not declare, which no rule matches.
    pub const UNDECLARED: Kind = Kind(0);
}

/// All that a function records about a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegData {
    pub(crate) def: Inst,
    pub(crate) uses: u32,
    pub(crate) ty: Type,
    pub(crate) kind: Kind,
    pub(crate) bank: Bank,
    pub(crate) class: Class,
}

impl RegData {
    /// A register of a class, with no type: the form that selection makes.
    pub(crate) const fn of_class(class: Class, bank: Bank) -> RegData {
        RegData { def: Inst::NONE, uses: 0, ty: Type::NONE, kind: Kind::UNDECLARED, bank, class }
    }

    /// The instruction that defines the register.
    pub fn def(&self) -> Option<Inst> {
        (self.def != Inst::NONE).then_some(self.def)
    }

    /// How many operands read the register, debug instructions aside.
    pub fn uses(&self) -> u32 {
        self.uses
    }

    /// The type, or [`Type::NONE`].
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The type and bank together.
    #[doc(hidden)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The bank, or [`Bank::NONE`].
    pub fn bank(&self) -> Bank {
        self.bank
    }

    /// The class, once the register has one.
    pub fn class(&self) -> Option<Class> {
        self.class.index().map(|_| self.class)
    }
}
