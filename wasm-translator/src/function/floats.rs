//! Floating-point comparisons, and the operations that the C library does.

use super::values::{Kind, Type, Upper, Value};
use super::{Result, Translator};
use crate::body::Class;
use crate::raw::Operation;
use inkwell::FloatPredicate;
use inkwell::values::{InstructionOpcode, InstructionValue};

/// The intrinsics that are one generic instruction.
const OPCODES: &[(&str, &str)] = &[
    ("fabs", "G_FABS"),
    ("sqrt", "G_FSQRT"),
    ("copysign", "G_FCOPYSIGN"),
    ("ceil", "G_FCEIL"),
    ("floor", "G_FFLOOR"),
    ("trunc", "G_INTRINSIC_TRUNC"),
    ("rint", "G_FRINT"),
    ("nearbyint", "G_FNEARBYINT"),
    ("roundeven", "G_INTRINSIC_ROUNDEVEN"),
    ("minimum", "G_FMINIMUM"),
    ("maximum", "G_FMAXIMUM"),
];

/// The intrinsics that are the C library's function of the same name.
const LIBRARY: &[&str] = &[
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "log", "log2", "log10", "pow", "fma", "round",
];

impl<'c> Translator<'_, 'c> {
    pub fn compare_floats(&mut self, inst: InstructionValue<'c>) -> Result<Value> {
        let name = match inst.get_fcmp_predicate().ok_or("an `fcmp` has no predicate")? {
            FloatPredicate::PredicateFalse => "false".into(),
            FloatPredicate::PredicateTrue => "true".into(),
            predicate => format!("{predicate:?}").to_lowercase(),
        };
        let operation = Operation::instruction(inst);
        let (a, b) = (self.operand(operation, 0)?, self.operand(operation, 1)?);
        Ok(match name.parse::<bool>() {
            Ok(always) => Value::number(Type::BOOLEAN, always.into()),
            Err(_) => self.test_floats(&name, &a, &b),
        })
    }

    fn test_floats(&mut self, predicate: &str, a: &Value, b: &Value) -> Value {
        let (a, b) = (self.register(a, Upper::Any), self.register(b, Upper::Any));
        let test = format_args!("G_FCMP floatpred({predicate}), {a}, {b}");
        Value::new(Type::BOOLEAN, self.body.define(Class::I32, test), Upper::Zero)
    }

    /// Calls the C library's function for the type of the first input.
    pub fn math_call(&mut self, name: &str, ty: Type, inputs: &[Value]) -> Value {
        let suffix = if inputs[0].ty == Type::Float { "f" } else { "" };
        self.library_call(&format!("{name}{suffix}"), ty, inputs)
    }

    /// An intrinsic on floats, if it is one that is known.
    pub fn float_intrinsic(&mut self, name: &str, ty: Type, inputs: &[Value]) -> Option<Value> {
        if let Some((_, opcode)) = OPCODES.iter().find(|(known, _)| *known == name) {
            return Some(self.plain(opcode, &inputs.iter().collect::<Vec<_>>()));
        }
        let saturates = ty.spare() == 0 && self.has_feature("nontrapping-fptoint");
        Some(match (name, inputs) {
            _ if LIBRARY.contains(&name) => self.math_call(name, ty, inputs),
            ("minnum", _) => self.math_call("fmin", ty, inputs),
            ("maxnum", _) => self.math_call("fmax", ty, inputs),
            ("ldexp", [_, Value { ty: Type::WORD, .. }]) => self.math_call(name, ty, inputs),
            ("lround" | "lrint", _) if ty == Type::WORD => self.math_call(name, ty, inputs),
            ("llround" | "llrint", _) if ty == Type::Int(64) => self.math_call(name, ty, inputs),
            ("fmuladd", [a, b, c]) => {
                let product = self.plain("G_FMUL", &[a, b]);
                self.plain("G_FADD", &[&product, c])
            }
            ("fptosi.sat", [a]) if saturates => self.convert("G_FPTOSI_SAT", a, Upper::Any, ty),
            ("fptoui.sat", [a]) if saturates => self.convert("G_FPTOUI_SAT", a, Upper::Any, ty),
            ("is.fpclass", [a, Value { kind: Kind::Number(classes), .. }]) => {
                self.is_in_classes(a, *classes)
            }
            _ => return None,
        })
    }

    /// Each class is a range of bit patterns, with the sign for all but the NaNs.
    fn is_in_classes(&mut self, a: &Value, classes: u64) -> Value {
        use InstructionOpcode::{And, Or, Sub};
        let ty = a.ty.widened();
        let (sign, normal) = (1 << (ty.bits() - 1), 1 << if ty == Type::WORD { 23 } else { 52 });
        let (infinity, quiet) = (sign - normal, sign - normal / 2);
        let sizes = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
        let negative = sizes.iter().rev().map(|size| sign + size.start..sign + size.end);
        let ranges = [infinity + 1..quiet, quiet..sign].into_iter().chain(negative);

        let bits = self.convert("COPY", a, Upper::Any, ty);
        let mut found = Value::number(Type::BOOLEAN, 0);
        for (class, range) in ranges.chain(sizes.clone()).enumerate() {
            if classes >> class & 1 != 0 {
                let tested = if class < 2 { self.by(And, &bits, sign - 1) } else { bits.clone() };
                let (past, count) = (self.by(Sub, &tested, range.start), range.end - range.start);
                let within =
                    self.compare(inkwell::IntPredicate::ULT, &past, &Value::number(ty, count));
                found = self.binary(Or, &found, &within);
            }
        }
        found
    }
}
