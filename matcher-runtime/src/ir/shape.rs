//! What an opcode's operands are, and what it does besides defining them.

use super::Predicate;
use super::Type;

/// What an instruction does besides computing its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects(#[doc(hidden)] pub u16);

bitflags::bitflags! {
    impl Effects: u16 {
        /// Reads memory.
        const LOAD = 1;
        /// Writes memory.
        const STORE = 2;
        /// Does something that is not modelled: it stays, and no load moves past it.
        const SIDE_EFFECT = 4;
        /// Calls a function.
        const CALL = 8;
        /// Leaves the function.
        const RETURN = 16;
        /// May jump to another block.
        const BRANCH = 32;
        /// Control never reaches the next instruction.
        const NO_FALL_THROUGH = 64;
        /// May raise a floating-point exception.
        const FP_EXCEPTION = 128;
        /// Depends on which threads run it together.
        const CONVERGENT = 256;
        /// Only describes the program to a debugger.
        const DEBUG = 512;
        /// Its first two inputs can swap places.
        const COMMUTES = 1024;
        /// Stays even when its results are unused.
        const PINNED = 2048;
    }
}

impl Effects {
    /// No load moves past an instruction with one of these.
    pub const BARRIER: Effects = Effects::STORE.union(Effects::CALL).union(Effects::SIDE_EFFECT);
    /// An instruction with one of these is never dead, and never folded into a user.
    pub const IMMOVABLE: Effects = Effects::BARRIER
        .union(Effects::RETURN)
        .union(Effects::BRANCH)
        .union(Effects::DEBUG)
        .union(Effects::PINNED);
}

/// What one operand of a generic opcode is. Registers with the same number have the same type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Role {
    /// A register of any type.
    Value(u8),
    /// A register that holds no pointer.
    Scalar(u8),
    /// A register that holds a pointer.
    Pointer(u8),
    /// An immediate.
    Imm,
    /// A floating-point constant.
    Float,
    /// An integer predicate.
    IntPredicate,
    /// A float predicate.
    FloatPredicate,
    /// A basic block.
    Block,
    /// A stack object.
    Frame,
    /// A symbol.
    Symbol,
    /// An intrinsic.
    Intrinsic,
    /// Anything else, which a rule can only pass on.
    Other,
}

impl Role {
    /// The lowest and the highest number of the predicates that an operand may hold.
    #[doc(hidden)]
    pub fn predicates(self) -> Option<(i64, i64)> {
        match self {
            Role::IntPredicate => Some((Predicate::EQ.0.into(), Predicate::SLE.0.into())),
            Role::FloatPredicate => Some((0, Predicate::FLOAT_NAMES.len() as i64 - 1)),
            _ => None,
        }
    }

    /// Which of the opcode's types a register has.
    pub const fn type_index(self) -> Option<u8> {
        match self {
            Role::Value(index) | Role::Scalar(index) | Role::Pointer(index) => Some(index),
            _ => None,
        }
    }

    /// Whether a register of this type can stand here.
    pub const fn admits(self, ty: Type) -> bool {
        match self {
            Role::Value(_) => true,
            Role::Scalar(_) => !ty.is_pointer(),
            Role::Pointer(_) => ty.is_pointer(),
            _ => false,
        }
    }
}

/// Which operands of a [`Shape`] repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Variadic {
    /// None.
    No,
    /// The only def, once or more.
    Defs,
    /// The last input, once or more.
    Inputs,
    /// The last two inputs as a pair, any number of times.
    Pairs,
    /// The shape says nothing: intrinsics, and opcodes that are not generic.
    Free,
}

/// How the size of type 0 compares with that of type 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[doc(hidden)]
pub enum Relation {
    Unrelated,
    Wider,
    Narrower,
    SameSize,
}

impl Relation {
    /// Whether sizes in bits of type 0 and type 1 are so related.
    pub const fn holds(self, first: u32, second: u32) -> bool {
        match self {
            Relation::Unrelated => true,
            Relation::Wider => first > second,
            Relation::Narrower => first < second,
            Relation::SameSize => first == second,
        }
    }
}

/// The operands of a generic opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Shape<'a> {
    /// The results.
    pub defs: &'a [Role],
    /// The other operands.
    pub inputs: &'a [Role],
    /// Which of them repeat.
    pub variadic: Variadic,
    /// How the sizes of the first two types compare.
    pub relation: Relation,
}

impl Shape<'_> {
    /// Whether an instruction can have so many defs and other operands.
    pub fn admits(&self, defs: usize, inputs: usize) -> bool {
        let (own_defs, own_inputs) = (self.defs.len(), self.inputs.len());
        match self.variadic {
            Variadic::No => defs == own_defs && inputs == own_inputs,
            Variadic::Defs => defs >= own_defs && inputs == own_inputs,
            Variadic::Inputs => defs == own_defs && inputs >= own_inputs,
            Variadic::Pairs => defs == own_defs && inputs.is_multiple_of(2),
            Variadic::Free => true,
        }
    }

    /// The role of a def, counting repeats.
    pub fn def(&self, index: usize) -> Role {
        *self.defs.get(index).or(self.defs.last()).unwrap_or(&Role::Other)
    }

    /// The role of an operand after the defs, counting repeats.
    pub fn input(&self, index: usize) -> Role {
        let role = match self.variadic {
            Variadic::Pairs => self.inputs.get(index % 2),
            Variadic::Inputs => self.inputs.get(index).or(self.inputs.last()),
            _ => self.inputs.get(index),
        };
        *role.unwrap_or(&Role::Other)
    }
}
