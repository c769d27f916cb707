//! How values are cut for a call, as LLVM cuts them.
//!
//! A scalar is pieces of 32 or 64 bits. A vector is its lanes, or with SIMD128 pieces of 128 bits.

use super::{calls::Result, unhandled};
use matcher_runtime::ir::{Extension, Param, Reg, Signature, Type};
use matcher_runtime::legalize::{Error, Lowering};

#[derive(Clone, Copy)]
pub struct Pieces {
    pub has_vectors: bool,
}

/// The type of the pieces of a unit, and how many there are.
fn of_unit(ty: Type) -> (Type, u32) {
    match ty.scalar_bits() {
        _ if ty.is_vector() || matches!(ty, Type::P0 | Type::F32 | Type::F64) => (ty, 1),
        Some(bits @ 33..) => (Type::S64, bits.div_ceil(64)),
        _ => (Type::S32, 1),
    }
}

/// The part of a vector that fills a register, if the vector is one, two, four or more of those.
fn full_part(ty: Type) -> Option<Type> {
    let bits = ty.scalar_bits().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
    let divides = ty.lanes().is_power_of_two() && ty.lanes() * bits >= 128;
    Type::vector(128 / bits, ty.element()).filter(|_| divides && !ty.is_pointer())
}

impl Pieces {
    /// What a value is cut to first: scalars, or the machine's vectors.
    fn unit(self, ty: Type) -> Type {
        full_part(ty).filter(|_| self.has_vectors).unwrap_or(ty.element())
    }

    /// The type of a value's pieces, and how many there are.
    pub fn of(self, ty: Type) -> (Type, u32) {
        let unit = self.unit(ty);
        let (piece, count) = of_unit(unit);
        (piece, count * ty.lanes() / unit.lanes())
    }

    pub fn are_several(self, values: &[Param]) -> bool {
        values.iter().map(|value| self.of(value.ty).1).sum::<u32>() > 1
    }

    /// Refuses the types that LLVM passes in other ways. clang has no `half` for this machine, and
    /// LLVM widens other vectors by rules of its own.
    pub fn check(self, signature: &Signature) -> Result {
        for Param { ty, .. } in signature.params.iter().chain(&signature.results) {
            let what = if ty.element() == Type::F16 {
                "a `half` that is passed or returned"
            } else if self.has_vectors && ty.is_vector() && full_part(*ty).is_none() {
                "a vector that is passed or returned, and does not fill its registers"
            } else {
                continue;
            };
            return Err(Error::refused(unhandled(what)));
        }
        Ok(())
    }

    /// The pieces of a value, in order.
    pub fn split(self, with: &mut Lowering, value: Reg, extension: Extension) -> Result<Vec<Reg>> {
        let (ty, mut units, mut parts) = (with.type_of(value), Vec::new(), Vec::new());
        let unit = self.unit(ty);
        if ty == unit {
            units.push(value)
        } else {
            with.split(value, unit, extension, &mut units)?
        }
        for own in units {
            match of_unit(unit).0 {
                piece if piece == unit => parts.push(own),
                piece => with.split(own, piece, extension, &mut parts)?,
            }
        }
        Ok(parts)
    }

    /// Makes a value of the pieces that `next` gives.
    pub fn join(
        self,
        with: &mut Lowering,
        param: &Param,
        mut next: impl FnMut(&mut Lowering, Type) -> Result<Reg>,
    ) -> Result<Reg> {
        let (unit, mut units) = (self.unit(param.ty), Vec::new());
        let (piece, count) = of_unit(unit);
        for _ in 0..param.ty.lanes() / unit.lanes() {
            let parts = (0..count).map(|_| next(with, piece)).collect::<Result<Vec<_>>>()?;
            units.push(if piece == unit {
                parts[0]
            } else {
                with.join(unit, &parts, param.extension)?
            });
        }
        if param.ty == unit { Ok(units[0]) } else { with.join(param.ty, &units, Extension::None) }
    }
}
