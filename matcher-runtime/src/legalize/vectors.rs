//! Vectors: whole if the target can, else in [pieces](super::pieces), and lane by lane as a last resort.
//!
//! An operation on vectors that exist only as their lanes goes lane by lane too. Putting those
//! together for one instruction would cost more than it saves.

use super::build::{NO_RESULTS, Op, Results};
use super::resize::integer;
use super::values::{Value, What};
use super::{Error, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Constant, Extension, Format, Opcode, Operand, Reg, Type};
use alloc::{format, vec::Vec};

pub(super) fn is_reduction(opcode: Opcode) -> bool {
    opcode.reduces_by().is_some()
}

impl Lowering<'_> {
    /// Whether each vector among some inputs is in a register, or is a constant.
    pub(super) fn has_whole_vectors(&self, inputs: &[Operand]) -> bool {
        inputs.iter().filter_map(|input| input.as_reg()).all(|reg| match self.value(reg) {
            Value { ty, what: What::Parts(_), .. } if ty.is_vector() => {
                self.is_in_registers(reg)
                    || self.constant_vector(reg).is_some()
                    || !self.holds(ty) && self.has_constant_lanes(reg)
            }
            _ => true,
        })
    }

    pub(super) fn has_constant_lanes(&self, reg: Reg) -> bool {
        let What::Parts(run) = self.value(reg).what else { return false };
        self.parts(run)
            .iter()
            .all(|&lane| self.is_undefined(lane) || self.constant_of(lane).is_some())
    }

    /// Builds an operation in the first way that works: whole, in pieces or lane by lane.
    pub(super) fn build_on_vectors(&mut self, op: Op, form: Form) -> Result<Results> {
        if matches!(op.opcode, G_EXTRACT | G_INSERT) {
            return self.build_on_bits(op);
        }
        let is_whole = |own: &Operand| own.as_reg().is_some_and(|reg| self.is_in_registers(reg));
        if self.has_whole_vectors(op.inputs)
            || self.planner.machine.vector_bits != 0 && op.inputs.iter().any(is_whole)
        {
            if let Some(results) = self.whole(op)? {
                return Ok(results);
            } else if let Some(results) = self.by_pieces(op, form)? {
                return Ok(results);
            }
        }
        self.by_lanes(op, form)
    }

    /// Builds an operation that counts bits and not lanes, with each vector as one integer.
    fn build_on_bits(&mut self, op: Op) -> Result<Results> {
        let mut inputs = op.inputs.to_vec();
        for input in &mut inputs {
            if let Some(reg) = input.as_reg() {
                *input = self.cast(reg, integer(self.bits_of(reg))?)?.into();
            }
        }
        let bits = self.op(op.opcode, integer(self.target.bits(op.ty()))?, &inputs)?;
        Ok([self.cast(bits, op.ty())?; 2])
    }

    /// The bits of a vector of at most 128 whose lanes are all constant or undefined.
    pub(super) fn constant_vector(&self, reg: Reg) -> Option<Constant> {
        let Value { ty, what: What::Parts(run), .. } = self.value(reg) else { return None };
        let (lane_bits, bits) = (self.target.lane_bits(ty), self.target.bits(ty));
        let mut all = (bits <= 128 && bits.is_power_of_two()).then_some(0u128)?;
        for (index, &lane) in (0..).zip(self.parts(run)) {
            if !matches!(self.value(lane).what, What::Undefined) {
                all |= self.unsigned_of(lane)? << (index * lane_bits);
            }
        }
        Some(Constant {
            format: Format::Int(bits as u16),
            bits: crate::expr::signed(all, bits) as u128,
        })
    }

    /// A vector of these lanes. Those of another type are cut or cast.
    pub(super) fn vector(&mut self, ty: Type, lanes: &[Reg]) -> Result<Reg> {
        if lanes.len() != ty.lanes() as usize {
            return Err(Error::invalid(format!("{ty} cannot be made of {} lanes", lanes.len())));
        }
        let lanes = lanes.iter().map(|&lane| self.as_lane(lane, ty.element()));
        let lanes = lanes.collect::<Result<Vec<_>>>()?;
        Ok(if ty.is_vector() { self.of_parts(ty, &lanes) } else { lanes[0] })
    }

    /// A scalar as a lane of this type: cut or extended to its size, and then cast.
    pub(super) fn as_lane(&mut self, reg: Reg, ty: Type) -> Result<Reg> {
        let (own, wanted) = (self.bits_of(reg), self.target.bits(ty));
        if own == wanted {
            return self.cast(reg, ty);
        }
        let number = self.cast(reg, integer(own)?)?;
        let number = self.resize(number, integer(wanted)?, Extension::None)?;
        self.cast(number, ty)
    }

    /// Builds an operation once for each lane.
    pub(super) fn by_lanes(&mut self, op: Op, form: Form) -> Result<Results> {
        if let Some(operation) = op.opcode.reduces_by() {
            let mut lanes = Vec::new();
            for index in 0..op.inputs.len() {
                lanes.extend(self.lanes(op.reg(index)?)?);
            }
            let all = lanes[1..]
                .iter()
                .try_fold(lanes[0], |all, &lane| self.binary(operation, all, lane))?;
            return Ok([self.as_lane(all, op.ty())?; 2]);
        } else if form.memory().is_some() {
            return self.access_by_lanes(op, form);
        }
        let count = form.types.iter().map(|ty| ty.lanes()).max().unwrap_or(1);
        if op.types.is_empty()
            || op.types.iter().any(|ty| ty.lanes() != count || !ty.is_vector())
            || op.opcode == G_VECTOR_COMPRESS
        {
            // It has no lanes of its own, so its inputs must be put together after all.
            return self.whole(op)?.ok_or_else(|| self.no_way(form));
        }
        let mut columns = Vec::new();
        for input in op.inputs {
            columns.push(input.as_reg().map(|reg| self.lanes(reg)).transpose()?);
        }
        let types: Vec<_> = op.types.iter().map(|ty| ty.element()).collect();
        let (mut inputs, mut rows) = (op.inputs.to_vec(), Vec::new());
        for index in 0..count as usize {
            for (input, lanes) in inputs.iter_mut().zip(&columns) {
                *input = lanes.as_ref().map_or(*input, |lanes| lanes[index % lanes.len()].into());
            }
            rows.push(self.build_lane(Op { types: &types, inputs: &inputs, ..op })?);
        }
        let mut results = NO_RESULTS;
        for (index, &ty) in op.types.iter().enumerate() {
            results[index] =
                self.of_parts(ty, &rows.iter().map(|row| row[index]).collect::<Vec<_>>());
        }
        Ok(results)
    }

    /// Builds one lane of an operation. A true condition in a lane of several bits is all ones.
    fn build_lane(&mut self, op: Op) -> Result<Results> {
        if let (G_SELECT, &[_, then, otherwise]) = (op.opcode, op.inputs) {
            let holds = self.resize(op.reg(0)?, Type::S1, Extension::None)?;
            return self.build(Op { inputs: &[holds.into(), then, otherwise], ..op });
        } else if !matches!(op.opcode, G_ICMP | G_FCMP | G_IS_FPCLASS) {
            return self.build(op);
        }
        let holds = self.op(op.opcode, Type::S1, op.inputs)?;
        Ok([self.resize(holds, op.ty(), Extension::Sign)?; 2])
    }
}
