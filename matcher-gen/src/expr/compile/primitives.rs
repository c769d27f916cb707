//! Types the calls of floating-point arithmetic and of effects, and records them.

use super::value::Value;
use super::{Compiler, Typed, wrong_count};
use crate::expr::primitive::{FORMS, Form, ROUNDING_MODES};
use crate::expr::{Call, Id, MODE_BITS, Operator, Primitive, Program};
use matcher_runtime::ir::Ordering;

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
