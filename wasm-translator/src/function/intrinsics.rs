//! Calls of intrinsics.

use super::values::{Kind, Type, Upper, Value};
use super::{Result, Translator, calls::Call, unsupported};
use inkwell::IntPredicate::*;
use inkwell::values::InstructionOpcode::{self, *};

/// The hints that need no code.
const IGNORED: &[&str] = &[
    "assume",
    "donothing",
    "experimental.noalias.scope.decl",
    "lifetime.end",
    "lifetime.start",
    "prefetch",
    "sideeffect",
    "va_end",
];

/// The name without `llvm.` and without the types at its end.
fn stem(name: &str) -> String {
    let is_type = |part: &&str| matches!(part.as_bytes(), [b'i' | b'f' | b'p', b'0'..=b'9', ..]);
    name.split('.').skip(1).take_while(|part| !is_type(part)).collect::<Vec<_>>().join(".")
}

/// The operation and its extension in a name such as `uadd.sat`, if the rest is `suffix`.
fn arithmetic(name: &str, suffix: &str) -> Option<(InstructionOpcode, Upper)> {
    let (sign, operation) = name.strip_suffix(suffix)?.split_at_checked(1)?;
    let sign = [("u", Upper::Zero), ("s", Upper::Sign)].into_iter().find(|row| row.0 == sign)?;
    let operations = [("add", Add), ("sub", Sub), ("mul", Mul)];
    Some((operations.into_iter().find(|row| row.0 == operation)?.1, sign.1))
}

impl<'c> Translator<'_, 'c> {
    pub fn intrinsic(&mut self, full_name: &str, call: Call<'c>) -> Result<Option<Value>> {
        let (name, refuse) = (&*stem(full_name), || unsupported(format!("`{full_name}`")));
        if IGNORED.contains(&name) {
            return Ok(None);
        }
        let inputs = (0..call.site.count_arguments()).map(|i| self.operand(call.operation, i));
        let Ok(inputs) = inputs.collect::<Result<Vec<_>>>() else { return refuse() };

        if let (Some((opcode, sign)), [a, b]) = (arithmetic(name, ".with.overflow"), &inputs[..]) {
            let pair = self.checked(opcode, sign, a, b);
            return Ok(Some(Value { ty: a.ty, kind: Kind::Pair(pair.into()) }));
        }
        let Some(result) = call.operation.result() else {
            return if self.effect(name, call, &inputs) { Ok(None) } else { refuse() };
        };
        let ty = Type::of(result.get_type())?;
        let value = self.integer_intrinsic(name, ty, &inputs);
        value
            .or_else(|| self.float_intrinsic(name, ty, &inputs))
            .map_or_else(refuse, |v| Ok(Some(v)))
    }

    fn integer_intrinsic(&mut self, name: &str, ty: Type, inputs: &[Value]) -> Option<Value> {
        if let (Some((opcode, sign)), [a, b]) = (arithmetic(name, ".sat"), inputs) {
            return Some(self.saturating(opcode, sign, a, b));
        }
        Some(match (name, inputs) {
            ("smin", [a, b]) => self.apply("G_SMIN", &[a, b], Upper::Sign, Upper::Sign),
            ("smax", [a, b]) => self.apply("G_SMAX", &[a, b], Upper::Sign, Upper::Sign),
            ("umin", [a, b]) => self.apply("G_UMIN", &[a, b], Upper::Zero, Upper::Zero),
            ("umax", [a, b]) => self.apply("G_UMAX", &[a, b], Upper::Zero, Upper::Zero),
            ("abs", [a, _]) => self.absolute(a),
            ("scmp", [a, b]) => self.three_way([SGT, SLT], a, b, ty),
            ("ucmp", [a, b]) => self.three_way([UGT, ULT], a, b, ty),
            ("ctlz", [a, _]) => self.leading_zeros(a),
            ("cttz", [a, _]) => self.trailing_zeros(a),
            ("ctpop", [a]) => self.apply("G_CTPOP", &[a], Upper::Zero, Upper::Zero),
            ("bswap", [a]) => self.reverse(a, 8),
            ("bitreverse", [a]) => self.reverse(a, 1),
            ("fshl" | "fshr", [a, b, amount]) => self.funnel(name == "fshl", a, b, amount),
            ("ptrmask", [pointer, mask]) => self.plain("G_PTRMASK", &[pointer, mask]),
            ("expect" | "expect.with.probability" | "threadlocal.address", [a, ..]) => a.clone(),
            ("stacksave", []) => self.stack_pointer(),
            _ => return None,
        })
    }

    /// Translates an intrinsic that has no result, and says whether it is known.
    fn effect(&mut self, name: &str, call: Call<'c>, inputs: &[Value]) -> bool {
        match (name, inputs, self.variadic.clone()) {
            ("memcpy" | "memmove" | "memset", [to, from, size, volatile], _) => {
                let volatile = volatile.as_number(Upper::Zero) != Some(0);
                let [to_access, from_access] = [0, 1].map(|index| call.access(index, volatile));
                match name {
                    "memset" => self.fill(to, to_access, from, size),
                    _ => self.copy(name, (to, to_access), (from, from_access), size),
                }
            }
            ("va_start", [list], Some(first)) => self.store(&first, list, call.access(0, false)),
            ("va_copy", [to, from], _) => {
                let next = self.load(Type::Pointer, from, call.access(1, false));
                self.store(&next, to, call.access(0, false));
            }
            ("stackrestore", [saved], _) => self.set_stack_pointer(saved),
            // The `unreachable` that follows is the same instruction.
            ("trap" | "ubsantrap", ..) if call.is_before_unreachable() => {}
            ("trap" | "ubsantrap" | "debugtrap", ..) => self.trap(),
            _ => return false,
        }
        true
    }
}
