//! What semantics can use beyond integers: floating-point arithmetic and effects.
//!
//! The graph stays one of pure integer terms. Each use of a primitive is recorded as a [`Call`],
//! whose result is a new input of the graph.

use super::builtin::wrong_count;
use super::compile::{Compiler, Typed};
use super::value::Value;
use super::{Definition, Graph, Id, Operator, WORD_BITS};
use crate::source::Name;
use matcher_runtime::ir::Ordering;

/// The width of a rounding mode and of an ordering.
pub const MODE_BITS: u32 = 3;
/// The rounding modes, in the order of their numbers.
const ROUNDING_MODES: [&str; 5] = ["TO_EVEN", "TO_ZERO", "DOWNWARD", "UPWARD", "TO_AWAY"];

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
enum Form {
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

const FORMS: &[(&str, Form)] = &[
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

fn check_format(width: u32) -> Typed<()> {
    match width {
        16 | 32 | 64 | 80 | 128 => Ok(()),
        _ => Err(format!("a float has 16, 32, 64, 80 or 128 bits, not {width}")),
    }
}

impl Compiler<'_> {
    /// Applies the primitive `name`, if there is one.
    pub(super) fn primitive(&mut self, name: &str, arguments: &[Value]) -> Option<Typed<Value>> {
        let form = FORMS.iter().find(|form| form.0 == name)?.1;
        let (required, has_mode) = match form {
            Form::Arithmetic(_, count) => (count, true),
            Form::Conversion(_) | Form::Load | Form::Store => (2, true),
            _ => (1, false),
        };
        if !(required..=required + usize::from(has_mode)).contains(&arguments.len()) {
            return Some(Err(wrong_count(name, required, arguments.len())));
        }
        Some(self.apply_form(form, &arguments[..required], arguments.get(required)))
    }

    fn apply_form(&mut self, form: Form, values: &[Value], mode: Option<&Value>) -> Typed<Value> {
        let accesses = matches!(form, Form::Load | Form::Store);
        let default = Value::Literal(if accesses { Ordering::Monotonic as i128 } else { 0 });
        let mut mode = self.mode(mode.unwrap_or(&default))?;
        if !accesses {
            // The numbers that name no rounding mode mean the default one.
            let count = self.graph.constant(ROUNDING_MODES.len() as u128, MODE_BITS);
            let (named, default) =
                (self.graph.binary(Operator::Ult, mode, count), self.graph.constant(0, MODE_BITS));
            mode = self.graph.select(named, mode, default);
        }
        let first = &values[0];
        let (primitive, arguments, width) = match form {
            Form::Arithmetic(operation, _) => {
                let width = values.iter().find_map(|value| self.width_of(value)).unwrap_or(64);
                check_format(width)?;
                let floats = values.iter().map(|value| self.sized(value, width));
                let arguments = floats.chain([Ok(mode)]).collect::<Typed<_>>()?;
                (Primitive::Float(operation), arguments, Some(width))
            }
            Form::Conversion(operation) => {
                let (width, value) = (self.leading_width(first)?, self.bits(&values[1])?);
                if width.max(self.graph.width(value)) > WORD_BITS {
                    return Err(format!("a conversion takes and gives at most {WORD_BITS} bits"));
                }
                if operation.gives_float() {
                    check_format(width)?;
                }
                if operation.reads_floats() {
                    check_format(self.graph.width(value))?;
                }
                (Primitive::Float(operation), vec![value, mode], Some(width))
            }
            Form::Undefined => (Primitive::Undefined, vec![], Some(self.leading_width(first)?)),
            Form::Load => {
                let width = self.leading_width(first)?;
                (Primitive::Load, vec![self.address(&values[1], width)?, mode], Some(width))
            }
            Form::Store => {
                let value = self.bits(&values[1])?;
                let address = self.address(first, self.graph.width(value))?;
                (Primitive::Store, vec![address, value, mode], None)
            }
            Form::Fence => (Primitive::Fence, vec![self.mode(first)?], None),
            Form::Branch => (Primitive::Branch, vec![self.address(first, 8)?], None),
            Form::PoisonIf | Form::Assume => {
                let poisons = matches!(form, Form::PoisonIf);
                let condition = self.sized(first, 1)?;
                self.path.push((condition, poisons));
                let primitive = if poisons { Primitive::Poison } else { Primitive::Unreachable };
                let nothing = self.record(primitive, vec![], None);
                self.path.pop();
                return nothing;
            }
        };
        self.record(primitive, arguments, width)
    }

    pub(super) fn mode(&mut self, value: &Value) -> Typed<Id> {
        let id = self.bits(value)?;
        Ok(self.graph.zext(id, MODE_BITS))
    }

    /// The address of an access of `width` bits, at 64 bits whatever the target's pointers have.
    pub(super) fn address(&mut self, value: &Value, width: u32) -> Typed<Id> {
        if !width.is_multiple_of(8) {
            return Err(format!("an access is of whole bytes, not {width} bits"));
        }
        let id = self.bits(value)?;
        Ok(self.graph.zext(id, 64))
    }

    /// Records a call, and gives its result if it has one of some `width`.
    pub(super) fn record(
        &mut self,
        primitive: Primitive,
        arguments: Vec<Id>,
        width: Option<u32>,
    ) -> Typed<Value> {
        let calls = self.calls.as_mut().ok_or("only semantics can use floats and effects")?;
        let mut condition = self.graph.boolean(true);
        for &(test, holds) in &self.path {
            let test = if holds { test } else { self.graph.not(test) };
            condition = self.graph.and(condition, test);
        }
        let result = self.graph.input(Program::FIRST_CALL + calls.len() as u32, width.unwrap_or(1));
        calls.push(Call { primitive, arguments, condition, result });
        Ok(if width.is_some() { Value::Bits(result) } else { Value::Nothing })
    }
}
