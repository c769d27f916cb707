//! Checks that the two sides of a copy are equally wide.

use super::{Fault, Verdict};
use crate::Target;
use crate::ir::{Bank, Class, Function, Inst, Operand, Type};
use crate::table::{ClassRow, KindRow};
use alloc::format;
use core::cmp::Ordering;

/// One side of a copy.
#[derive(Clone, Copy)]
enum Side<'a> {
    Value(Type, Bank),
    Register(Class, &'a ClassRow),
}

/// Nothing is known of a subregister, nor of a physical register that is in no declared class.
#[inline(always)]
fn side<'a>(target: &'a Target, function: &Function, operand: Operand) -> Option<Side<'a>> {
    let class = match (function.reg_of(operand), operand.as_phys()) {
        _ if operand.subreg() != 0 => return None,
        (Some(reg), _) if reg.ty() != Type::NONE => return Some(Side::Value(reg.ty(), reg.bank())),
        (Some(reg), _) => reg.class()?,
        (None, phys) => target.register(phys?)?.class,
    };
    Some(Side::Register(class, target.class(class)?))
}

#[inline(always)]
pub(super) fn check(target: &Target, function: &Function, copy: Inst) -> Verdict {
    let &[def, source, ..] = function.operands(copy) else { return Ok(()) };
    let (Some(to), Some(from)) = (side(target, function, def), side(target, function, source))
    else {
        return Ok(());
    };
    let bits = |side| match side {
        Side::Value(ty, _) => target.bits(ty),
        Side::Register(_, row) => row.bits,
    };
    let agree = |to, from| match bits(to).cmp(&bits(from)) {
        Ordering::Equal => true,
        Ordering::Less => fits(target, to, from),
        Ordering::Greater => fits(target, from, to),
    };
    // A value that has its class may be copied as the whole of its register.
    let whole = |operand: Operand, side| {
        let class = function.reg_of(operand).and_then(|reg| reg.class());
        class.and_then(|class| Some(Side::Register(class, target.class(class)?))).unwrap_or(side)
    };
    if agree(to, from) || agree(whole(def, to), whole(source, from)) {
        return Ok(());
    }
    let (to_bits, from_bits) = (bits(to), bits(from));
    Err(Fault::at(
        copy,
        format!("COPY cannot change a size, as from {from_bits} to {to_bits} bits"),
    ))
}

/// Whether the narrower side may travel in the wider all the same.
#[cold]
fn fits(target: &Target, narrow: Side, wide: Side) -> bool {
    match (narrow, wide) {
        // Such a target only lends its names, and says nothing of what its classes hold.
        _ if target.table().kinds.is_empty() => true,
        // The target keeps such values in registers like this, or there is no part to name for them.
        (Side::Value(ty, bank), Side::Register(class, row)) => {
            let holds = |kind: &KindRow| {
                target.class(kind.class).is_some_and(|own| {
                    target.meet(kind.class, class) != Class::CLASH
                        || own.bank == row.bank && (own.bits == row.bits || !row.divided)
                })
            };
            // A type that the bank lacks may be right for the machine. Selection will refuse it.
            !row.divided && (bank == row.bank || bank == Bank::NONE)
                || target.table().kinds.iter().any(|kind| kind.ty == ty && holds(kind))
        }
        (Side::Register(_, narrow), Side::Register(_, wide)) => {
            narrow.bank != wide.bank || !wide.divided
        }
        (Side::Register(..), Side::Value(..)) => false,
        // Types are compared before selection; after it, their classes say how wide they are.
        (Side::Value(..), Side::Value(..)) => true,
    }
}
