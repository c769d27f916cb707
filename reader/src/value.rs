//! Values and constants.

use crate::{Flags, GlobalId, LocalId, Name, Opcode, Span, Type};
use alloc::{borrow::Cow, boxed::Box};

/// A value where it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Its type.
    pub ty: Type,
    /// The value.
    pub value: Value,
    /// The value's text, without the type.
    pub span: Span,
}

impl Operand {
    /// The global whose address it is.
    pub fn global(&self) -> Option<GlobalId> {
        if let Value::Global(id) = self.value { Some(id) } else { None }
    }
}

/// A value. Its type is its [`Operand`]'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A parameter, a result or a block.
    Local(LocalId),
    /// The address of a function or a variable.
    Global(GlobalId),
    /// An integer that fits, sign-extended from its type: `true` is -1.
    Int(i64),
    /// The bits of a float of up to 64, in its own format.
    Float(u64),
    /// `null`, `zeroinitializer` or `none`. A zero integer or float is `Int` or `Float`.
    Zero,
    /// `undef`.
    Undef,
    /// `poison`.
    Poison,
    /// Any other constant.
    Constant(ConstantId),
}

/// An index for `Reader::constants` and `Body::constant`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstantId(pub(crate) u32);

impl ConstantId {
    /// Its place among the constants.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A constant that needs more room than a [`Value`] has.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant<'a> {
    /// The bits of a wide integer or float, lowest word first. An integer's are sign-extended, and
    /// there may be fewer words than its type has.
    Wide(Box<[u64]>),
    /// `c"text"`.
    Bytes(Cow<'a, [u8]>),
    /// The members of an array, a structure or a vector.
    Aggregate(Box<[Operand]>),
    /// A vector with this in every lane.
    Splat(Operand),
    /// An operation on constants.
    Expression {
        /// The operation.
        opcode: Opcode,
        /// Its flags.
        flags: Flags,
        /// The type that a `getelementptr` steps over, or else `void`.
        element: Type,
        /// Its inputs.
        operands: Box<[Operand]>,
    },
    /// `blockaddress(@function, %block)`.
    BlockAddress(GlobalId, Name<'a>),
    /// `dso_local_equivalent @function`.
    DsoLocalEquivalent(GlobalId),
    /// `no_cfi @function`.
    NoCfi(GlobalId),
    /// `ptrauth(..)`.
    SignedPointer(Box<[Operand]>),
    /// An intrinsic that is called with no declaration, by its whole name.
    Intrinsic(&'a str),
    /// Inline assembly, as a callee.
    Assembly {
        /// Its template.
        text: Cow<'a, [u8]>,
        /// Its constraints.
        constraints: Cow<'a, [u8]>,
        /// `sideeffect`, `alignstack`, `inteldialect` and `unwind`.
        flags: Flags,
    },
    /// An argument of the type `metadata`.
    Metadata(Box<crate::Metadata<'a>>),
}

impl Constant<'_> {
    /// The values that it is made of.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Constant::Aggregate(operands)
            | Constant::Expression { operands, .. }
            | Constant::SignedPointer(operands) => operands,
            Constant::Splat(lane) => core::slice::from_ref(lane),
            _ => &[],
        }
    }
}
