//! Lowering rules as rows: when one applies, and the steps that build its output.
//!
//! Steps name operands by slot. The first slots hold the inputs of the instruction that is being
//! lowered, and each step appends its results.

use super::{Feature, Span};
use crate::ir::{Flags, Opcode, Ordering, Type};

/// One member of a lowering rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoweringRow {
    /// Its entry in `lowering_rules`.
    pub rule: u32,
    /// The opcode that it lowers.
    pub opcode: Opcode,
    /// Whether it is tried even where the target selects the instruction.
    pub always: bool,
    /// What each of the opcode's types must be.
    pub types: [TypeTest; 3],
    /// The orderings that the access may have, a bit for each.
    pub orderings: u8,
    /// The type that it finds for its output.
    pub choice: Choice,
    /// An opcode that the target must select at the same first type.
    pub given: Option<Opcode>,
    /// The condition on [facts](Fact) that a form fixes: an entry in `exprs`.
    pub form_guard: Option<u32>,
    /// The facts from [`Fact::FIRST_TEST`] on that must be true, a bit for each.
    pub facts: u32,
    /// Any further condition on the other facts.
    pub guard: Option<u32>,
    /// A run of `lowering_steps`.
    pub steps: Span,
    /// The slots of the results: a run of `lowering_slots`.
    pub results: Span,
}

impl LoweringRow {
    /// Whether it applies to every instruction of a form that it suits.
    pub fn is_unconditional(&self) -> bool {
        self.facts == 0 && self.guard.is_none()
    }
}

/// What a pattern asks of a type. Only `Is` lets a vector through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum TypeTest {
    Single,
    Int,
    Float,
    Pointer,
    Is(Type),
}

impl TypeTest {
    /// Whether a type passes.
    pub fn admits(self, ty: Type) -> bool {
        match self {
            TypeTest::Is(own) => own == ty,
            _ if ty.is_vector() => false,
            TypeTest::Single => true,
            TypeTest::Int => !ty.is_float() && !ty.is_pointer(),
            TypeTest::Float => ty.is_float(),
            TypeTest::Pointer => ty.is_pointer(),
        }
    }
}

/// How a rule finds an integer type in place of one of the opcode's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// It needs none.
    Keep,
    /// A wider one at which the target selects the opcode, or else one that splits into words.
    Widen(u8),
    /// One at which the target selects the instruction, with its other types as they are.
    Fit(u8),
}

/// The type of a step's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeOf {
    /// One of the types of the instruction that is being lowered.
    Root(u8),
    /// That of the rule's [`Choice`].
    Chosen,
    /// This one.
    Fixed(Type),
    /// That of a slot.
    Like(u8),
    /// An integer as wide as a slot's value.
    IntegerLike(u8),
    /// An integer as wide as this entry in `exprs` says.
    Bits(u32),
}

/// How an access in an output differs from the one that is being lowered. Each number is an entry
/// in `exprs`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessChange {
    /// A number of bytes to add to each address.
    pub at: Option<u32>,
    /// The bytes accessed. By default they are those of the value.
    pub size: Option<u32>,
    /// The alignment in bytes.
    pub align: Option<u32>,
    /// The ordering.
    pub order: Option<Ordering>,
}

/// One step of a lowering rule's output. A span is a run of `lowering_slots`, unless it is a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum LoweringStep {
    /// An immediate.
    Number { value: u32 },
    /// A comparison's predicate.
    Comparison { value: u32 },
    /// An integer, a pointer or the bits of a float.
    Literal { ty: TypeOf, value: u32 },
    /// The low half of an integer, and the high one.
    Halves { of: u8 },
    /// An integer made of two halves.
    Join { low: u8, high: u8 },
    /// An integer at another width. `opcode` extends it, and `flags` hold if it is truncated.
    Resize { ty: TypeOf, of: u8, opcode: Opcode, flags: Flags },
    /// A generic instruction. Those of `types` that are there give its results.
    Build { opcode: Opcode, types: [Option<TypeOf>; 2], inputs: Span, access: Option<AccessChange> },
    /// A call to a C function.
    Call { name: Span, ty: Option<TypeOf>, arguments: Span },
    /// The address of a new stack slot.
    Room { bytes: u32 },
    /// The top of a loop: a variable for each of the first values.
    Loop { first: Span },
    /// The bottom of the loop, with the variables' values for the next turn.
    Until { done: u8, next: Span },
}

/// A part of a [`LoweringStep`] that refers to something else in the table.
#[allow(missing_docs)]
pub enum LoweringField<'a> {
    Expr(&'a mut u32),
    Slots(&'a mut Span),
    Name(&'a mut Span),
    Type(TypeOf),
    Opcode(Opcode),
}

impl LoweringStep {
    /// Shows each of its fields that refers to something else.
    pub fn fields(&mut self, mut visit: impl FnMut(LoweringField)) {
        use LoweringField::{Expr, Name, Slots};
        let types = match self {
            Self::Literal { ty, .. } | Self::Resize { ty, .. } => [Some(ty), None],
            Self::Build { types, .. } => types.each_mut().map(Option::as_mut),
            Self::Call { ty, .. } => [ty.as_mut(), None],
            _ => [None, None],
        };
        for ty in types.into_iter().flatten() {
            visit(if let TypeOf::Bits(expr) = ty { Expr(expr) } else { LoweringField::Type(*ty) });
        }
        match self {
            Self::Number { value }
            | Self::Comparison { value }
            | Self::Literal { value, .. }
            | Self::Room { bytes: value } => visit(Expr(value)),
            Self::Loop { first: slots } | Self::Until { next: slots, .. } => visit(Slots(slots)),
            Self::Call { name, arguments, .. } => {
                [Name(name), Slots(arguments)].into_iter().for_each(visit)
            }
            Self::Build { opcode, inputs, access, .. } => {
                let numbers =
                    access.iter_mut().flat_map(|own| [&mut own.at, &mut own.size, &mut own.align]);
                numbers
                    .flatten()
                    .map(Expr)
                    .chain([LoweringField::Opcode(*opcode), Slots(inputs)])
                    .for_each(visit);
            }
            Self::Halves { .. } | Self::Join { .. } | Self::Resize { .. } => {}
        }
    }
}

/// The most operands that a lowering rule gives one instruction, call or loop.
pub const MAX_LOWERING_INPUTS: usize = 8;

/// What a lowering rule's expressions can read. The numbers in `Number` and those after it are
/// positions among the instruction's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Fact {
    Width(u8),
    ChosenWidth,
    WordBits,
    MemoryBits,
    Order,
    Aligned,
    Predicate,
    Has(Feature),
    Align,
    Volatile,
    Number(u8),
    Unsigned(u8),
    IsNumber(u8),
    IsUnsigned(u8),
    /// Extending it with zeros costs nothing.
    Zeroed(u8),
    /// Extending it with its sign costs nothing.
    Signed(u8),
    Same(u8, u8),
}

impl Fact {
    /// The id of `IsNumber(0)`. The 32 from here on say what sort of value an input is.
    pub const FIRST_TEST: u16 = 32;

    const PLAIN: [Fact; 8] = {
        use Fact::*;
        [ChosenWidth, WordBits, MemoryBits, Order, Aligned, Predicate, Align, Volatile]
    };

    /// Its number among an expression's inputs.
    pub fn id(self) -> u16 {
        use Fact::*;
        let (group, member) = match self {
            Has(feature) => return 128 + feature.0,
            Width(ty) => (1, ty),
            Number(input) => (2, input),
            Unsigned(input) => (3, input),
            IsNumber(input) => (4, input),
            IsUnsigned(input) => (5, input),
            Zeroed(input) => (6, input),
            Signed(input) => (7, input),
            Same(first, second) => (8 + first, second),
            _ => (0, Self::PLAIN.iter().position(|&own| own == self).unwrap_or(0) as u8),
        };
        u16::from(group * 8 + member)
    }

    /// The reverse of [`Fact::id`].
    #[inline]
    pub fn from_id(id: u16) -> Fact {
        let member = (id % 8) as u8;
        match id / 8 {
            0 => Self::PLAIN[usize::from(member)],
            1 => Fact::Width(member),
            2 => Fact::Number(member),
            3 => Fact::Unsigned(member),
            4 => Fact::IsNumber(member),
            5 => Fact::IsUnsigned(member),
            6 => Fact::Zeroed(member),
            7 => Fact::Signed(member),
            group @ 8..16 => Fact::Same(group as u8 - 8, member),
            _ => Fact::Has(Feature(id - 128)),
        }
    }

    /// Whether it is the same for all instructions of one form.
    pub fn is_of_form(self) -> bool {
        use Fact::*;
        matches!(
            self,
            Width(_) | ChosenWidth | WordBits | MemoryBits | Order | Aligned | Predicate | Has(_)
        )
    }
}
