//! What semantics can use beyond integers: floating-point arithmetic and effects.
//!
//! The graph stays one of pure integer terms. Each use of a primitive is recorded as a [`Call`],
//! whose result is a new input of the graph.

use super::graph::{Definition, Graph, Id};
use crate::source::Name;
use matcher_runtime::ir::Ordering;

/// The width of a rounding mode and of an ordering.
pub const MODE_BITS: u32 = 3;
/// The rounding modes, in the order of their numbers.
pub const ROUNDING_MODES: [&str; 5] = ["TO_EVEN", "TO_ZERO", "DOWNWARD", "UPWARD", "TO_AWAY"];

/// An IEEE 754 operation. Its last argument is a rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Float {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Sqrt,
    Round,
    Convert,
    FromSigned,
    FromUnsigned,
    ToSigned,
    ToUnsigned,
}

impl Float {
    /// Whether its operands are floats.
    pub fn reads_floats(self) -> bool {
        !matches!(self, Self::FromSigned | Self::FromUnsigned)
    }

    /// Whether its result is a float.
    pub fn gives_float(self) -> bool {
        !matches!(self, Self::ToSigned | Self::ToUnsigned)
    }
}

/// An operation that is not one on integers. The arguments are listed in their order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// Floating-point arithmetic.
    Float(Float),
    /// A function known only by its name.
    Opaque(Name),
    /// Any value at all.
    Undefined,
    /// Reads memory: address, ordering.
    Load,
    /// Writes memory: address, value, ordering.
    Store,
    /// The read of an atomic update, whose write is the next `Store`: address, ordering.
    Update,
    /// Orders the accesses around it: ordering.
    Fence,
    /// Leaves the block: destination.
    Branch,
    /// An effect known only by its name.
    Effect(Name),
    /// The results are poison.
    Poison,
    /// A lane, which is poison if a condition holds: lane, condition.
    Spoil,
    /// The behaviour is undefined.
    Unreachable,
}

/// One use of a primitive.
#[derive(Clone, Debug)]
pub struct Call {
    /// What it does.
    pub primitive: Primitive,
    /// Its arguments.
    pub arguments: Vec<Id>,
    /// Whether an effect takes place.
    pub condition: Id,
    /// The input that stands for its result, made after its arguments and condition.
    pub result: Id,
}

/// A graph with the primitives that it uses, in the order that they happen.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The terms.
    pub graph: Graph,
    /// The calls. The result of call `n` is input `FIRST_CALL + n`.
    pub calls: Vec<Call>,
}

impl Program {
    /// The input number of the first call's result.
    pub const FIRST_CALL: u32 = 1 << 24;

    /// The call whose result a term is.
    pub fn call_of(&self, id: Id) -> Option<&Call> {
        let Definition::Input(number) = *self.graph.definition(id) else { return None };
        self.calls.get(number.checked_sub(Self::FIRST_CALL)? as usize)
    }

    /// The terms that `roots` need, through calls too, in the order they were made.
    pub fn needed(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let (mut pending, mut seen) = (Vec::from_iter(roots), std::collections::BTreeSet::new());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(self.graph.definition(id).operands());
                pending.extend(
                    self.call_of(id)
                        .into_iter()
                        .flat_map(|call| call.arguments.iter().chain([&call.condition])),
                );
            }
        }
        seen.into_iter().collect()
    }
}

#[derive(Clone, Copy)]
pub enum Form {
    /// So many floats of one width.
    Arithmetic(Float, usize),
    /// A width and a value.
    Conversion(Float),
    Undefined,
    Load,
    Store,
    Fence,
    Branch,
    PoisonIf,
    Assume,
}

pub const FORMS: &[(&str, Form)] = &[
    ("fadd", Form::Arithmetic(Float::Add, 2)),
    ("fsub", Form::Arithmetic(Float::Sub, 2)),
    ("fmul", Form::Arithmetic(Float::Mul, 2)),
    ("fdiv", Form::Arithmetic(Float::Div, 2)),
    ("fma", Form::Arithmetic(Float::Fma, 3)),
    ("fsqrt", Form::Arithmetic(Float::Sqrt, 1)),
    ("fround", Form::Arithmetic(Float::Round, 1)),
    ("fconvert", Form::Conversion(Float::Convert)),
    ("from_signed", Form::Conversion(Float::FromSigned)),
    ("from_unsigned", Form::Conversion(Float::FromUnsigned)),
    ("to_signed", Form::Conversion(Float::ToSigned)),
    ("to_unsigned", Form::Conversion(Float::ToUnsigned)),
    ("undefined", Form::Undefined),
    ("load", Form::Load),
    ("store", Form::Store),
    ("fence", Form::Fence),
    ("branch", Form::Branch),
    ("poison_if", Form::PoisonIf),
    ("assume", Form::Assume),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    FORMS.iter().map(|form| form.0).chain(["atomic", "effect", "opaque"])
}

/// The number of a rounding mode or an ordering.
pub fn constant(name: &str) -> Option<i128> {
    let is_ordering = |ordering: &Ordering| ordering.name().to_uppercase() == name;
    let rounding = ROUNDING_MODES.iter().position(|mode| *mode == name);
    rounding.or_else(|| Ordering::ALL.iter().position(is_ordering)).map(|number| number as i128)
}
