//! Masked loads and stores, gathers and scatters. clang makes them of plain loops when AVX is on.
//!
//! They go lane by lane, with no branch: a lane that is off accesses a spare stack slot instead.

use super::Translation;
use super::intrinsics::misused;
use crate::error::{Result, unsupported};
use alloc::vec::Vec;
use llvm_reader::{Operand, Value};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{self, MemOperand, Reg, Type};

/// An instruction can have no more results.
const MAX_LANES: u32 = 255;

impl Translation<'_> {
    /// The lanes that are off come from `rest`.
    pub(super) fn masked_load(
        &mut self,
        from: &Operand,
        mask: &Operand,
        rest: &Operand,
    ) -> Result<Reg> {
        let (ty, mask) = (self.ty(rest.ty)?, self.value(mask)?);
        let (addresses, memory) = self.lane_accesses(ty, from, mask)?;
        let mut lanes = Vec::<ir::Operand>::new();
        for address in addresses {
            lanes.push(self.build.load_with(ty.element(), address, memory)?.into());
        }
        let loaded = self.build.value(G_BUILD_VECTOR, ty, &lanes)?;
        if matches!(rest.value, Value::Undef | Value::Poison) {
            return Ok(loaded);
        }
        let rest = self.value(rest)?;
        Ok(self.build.select(mask, loaded, rest)?)
    }

    /// Of two lanes with one address, the later is stored last.
    pub(super) fn masked_store(&mut self, value: &Operand, to: &Operand, mask: &Operand) -> Result {
        let (ty, value, mask) = (self.ty(value.ty)?, self.value(value)?, self.value(mask)?);
        let (addresses, memory) = self.lane_accesses(ty, to, mask)?;
        for (lane, address) in self.lanes(value)?.into_iter().zip(addresses) {
            self.build.store_with(lane, address, memory)?;
        }
        Ok(())
    }

    /// Where each lane is accessed, and how. `place` is the first lane's address, or a vector of all.
    fn lane_accesses(
        &mut self,
        ty: Type,
        place: &Operand,
        mask: Reg,
    ) -> Result<(Vec<Reg>, MemOperand)> {
        let (pointers, bits) = (self.ty(place.ty)?, self.unit.target.lane_bits(ty));
        if !ty.is_vector()
            || self.build.type_of(mask)? != ty.with_element(Type::S1)
            || pointers != Type::P0 && pointers != ty.with_element(Type::P0)
        {
            return misused();
        } else if bits < 8 || !bits.is_power_of_two() || ty.lanes() > MAX_LANES {
            return unsupported("a masked access with lanes of an odd size, or with over 255");
        }
        self.scratch.shapes.spell_out(ty.lanes() as usize)?;
        let (place, bytes) = (self.value(place)?, bits / 8);
        let mut addresses = self.lanes(place)?;
        for at in addresses.len() as u32..ty.lanes() {
            addresses.push(self.build.offset(place, (at * bytes).into())?);
        }
        let spare = self.build.slot(bytes.into(), bytes.min(16))?;
        for (address, is_on) in addresses.iter_mut().zip(self.lanes(mask)?) {
            *address = self.build.select(is_on, *address, spare)?;
        }
        Ok((addresses, MemOperand { bits, ..MemOperand::default() }))
    }

    /// The lanes of a vector, or a scalar by itself.
    fn lanes(&mut self, value: Reg) -> Result<Vec<Reg>> {
        let ty = self.build.type_of(value)?;
        if !ty.is_vector() {
            return Ok(alloc::vec![value]);
        } else if ty.lanes() == 1 {
            return Ok(alloc::vec![self.build.convert(G_BITCAST, ty.element(), value)?]);
        }
        let lanes = (0..ty.lanes()).map(|_| Ok(self.build.reg(ty.element())?));
        let lanes = lanes.collect::<Result<Vec<_>>>()?;
        self.build.inst(G_UNMERGE_VALUES, &lanes, &[value.into()])?;
        Ok(lanes)
    }
}
