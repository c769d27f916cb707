//! The type of an operation's result, if its operands suit it.

use crate::{Error, Opcode, Operand, Span, Type, TypeData, Types, Value};
use alloc::{format, string::ToString, vec::Vec};

/// `written` is the type after a cast's `to`, or the one that a `getelementptr` steps over.
#[inline]
pub fn result(
    types: &mut Types,
    opcode: Opcode,
    written: Type,
    operands: &[Operand],
) -> Option<Type> {
    use Opcode::*;
    let first = operands.first()?.ty;
    let lane = &types[types.scalar(first)];
    let (is_int, is_float) = (matches!(lane, TypeData::Int(_)), matches!(lane, TypeData::Float(_)));
    let is_pointer = matches!(lane, TypeData::Pointer { .. });
    let is_index = |operand: &Operand| types.int_bits(operand.ty).is_some();
    match (opcode, operands) {
        (GetElementPtr, [_, indices @ ..]) if is_pointer => address(types, first, written, indices),
        (_, [_, b]) if opcode.is_integer_binary() => (is_int && b.ty == first).then_some(first),
        (_, [_, _]) if opcode.is_float_binary() => is_float.then_some(first),
        (FNeg, _) => is_float.then_some(first),
        (Freeze, _) => Some(first),
        (ICmp, _) if is_int || is_pointer => Some(types.shaped_like(first, Type::I1)),
        (FCmp, _) if is_float => Some(types.shaped_like(first, Type::I1)),
        (Select, [_, yes, no]) if yes.ty == no.ty => {
            (first == Type::I1 || first == types.shaped_like(yes.ty, Type::I1)).then_some(yes.ty)
        }
        (ExtractElement, [_, index]) if is_index(index) => {
            lanes(types, first).map(|_| types.scalar(first))
        }
        (InsertElement, [_, new, index]) if is_index(index) && new.ty == types.scalar(first) => {
            lanes(types, first).map(|_| first)
        }
        (ShuffleVector, [_, other, mask])
            if other.ty == first && types.scalar(mask.ty) == Type::I32 =>
        {
            lanes(types, first)
                .and(lanes(types, mask.ty))
                .filter(|_| !matches!(mask.value, Value::Local(_)))?;
            Some(types.shaped_like(mask.ty, types.scalar(first)))
        }
        (ExtractValue, [_, path @ ..]) => member(types, first, path),
        (InsertValue, [_, new, path @ ..]) => {
            (member(types, first, path)? == new.ty).then_some(first)
        }
        _ if opcode.is_cast() => casts(types, opcode, first, written).then_some(written),
        _ => None,
    }
}

#[cold]
pub fn mismatch(types: &Types, opcode: Opcode, operands: &[Operand], span: Span) -> Error {
    const MAX_SHOWN: usize = 8;
    let shown = operands.iter().take(MAX_SHOWN).map(|operand| types.show(operand.ty).to_string());
    let shown = shown.collect::<Vec<_>>().join(", ");
    Error::new(
        span,
        format!("the types of this `{opcode}` do not fit it: its operands are `{shown}`"),
    )
}

fn lanes(types: &Types, ty: Type) -> Option<(u32, bool)> {
    let TypeData::Vector { lanes, scalable, .. } = types[ty] else { return None };
    Some((lanes, scalable))
}

fn member(types: &Types, ty: Type, path: &[Operand]) -> Option<Type> {
    path.first()?;
    path.iter().try_fold(ty, |ty, index| match index.value {
        Value::Int(index) => types.member(ty, index as u64),
        _ => None,
    })
}

/// One vector among the operands makes the result a vector of pointers.
fn address(types: &mut Types, base: Type, element: Type, indices: &[Operand]) -> Option<Type> {
    let (mut result, mut inner) = (base, Some(element));
    for (place, index) in indices.iter().enumerate() {
        types.int_bits(types.scalar(index.ty))?;
        if let Some(count) = lanes(types, index.ty) {
            lanes(types, result).is_none_or(|earlier| earlier == count).then_some(())?;
            result = types.shaped_like(index.ty, types.scalar(base));
        }
        let Some(outer) = inner.filter(|_| place > 0) else { continue };
        inner = match (&types[outer], index.value) {
            (&(TypeData::Array { element, .. } | TypeData::Vector { element, .. }), _) => {
                Some(element)
            }
            (TypeData::Struct { .. }, Value::Int(field)) => {
                Some(types.member(outer, field as u64)?)
            }
            // A vector of equal fields, which is not looked into.
            (TypeData::Struct { .. }, Value::Constant(_) | Value::Zero)
                if result != types.scalar(result) =>
            {
                None
            }
            _ => return None,
        };
    }
    Some(result)
}

fn casts(types: &Types, opcode: Opcode, from: Type, to: Type) -> bool {
    use {Opcode::*, TypeData::*};
    let same_lanes = lanes(types, from) == lanes(types, to);
    let bits = |ty| {
        let (count, scalable) = lanes(types, ty).unwrap_or((1, false));
        let lane = match types[types.scalar(ty)] {
            Int(bits) => bits,
            Float(kind) => kind.bits(),
            X86Amx => 8192,
            _ => return None,
        };
        Some((u64::from(count) * u64::from(lane), scalable))
    };
    match (opcode, &types[types.scalar(from)], &types[types.scalar(to)]) {
        (Bitcast, Pointer { space: a }, Pointer { space: b }) => {
            a == b
                && lanes(types, from).unwrap_or((1, false))
                    == lanes(types, to).unwrap_or((1, false))
        }
        (Bitcast, ..) => {
            from == to && !types.is_aggregate(to) || bits(from).is_some() && bits(from) == bits(to)
        }
        (Trunc, Int(a), Int(b)) => same_lanes && a > b,
        (ZExt | SExt, Int(a), Int(b)) => same_lanes && a < b,
        (FpTrunc, Float(a), Float(b)) => same_lanes && a.bits() > b.bits(),
        (FpExt, Float(a), Float(b)) => same_lanes && a.bits() < b.bits(),
        (FpToUi | FpToSi, Float(_), Int(_))
        | (UiToFp | SiToFp, Int(_), Float(_))
        | (PtrToInt | PtrToAddr, Pointer { .. }, Int(_))
        | (IntToPtr, Int(_), Pointer { .. })
        | (AddrSpaceCast, Pointer { .. }, Pointer { .. }) => same_lanes,
        _ => false,
    }
}
