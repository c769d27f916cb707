//! Vectors: whole if the target can, else in [pieces](super::pieces), and lane by lane as a last resort.
//!
//! An operation on vectors that exist only as their lanes goes lane by lane too. Putting those
//! together for one instruction would cost more than it saves.

use super::build::{NO_RESULTS, Op, Results};
use super::cast::has_whole_bytes;
use super::resize::integer;
use super::values::{Value, What};
use super::{Error, Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{
    Constant, Extension, Format, MemOperand, Opcode, Operand, Ordering, Predicate, Reg, Type,
};
use alloc::{format, vec, vec::Vec};

/// Whether an opcode moves lanes about.
pub(super) fn rearranges(opcode: Opcode) -> bool {
    matches!(
        opcode,
        G_BUILD_VECTOR
            | G_BUILD_VECTOR_TRUNC
            | G_CONCAT_VECTORS
            | G_SPLAT_VECTOR
            | G_SHUFFLE_VECTOR
            | G_PERMUTE
            | G_VECTOR_CONSTANT
            | G_INSERT_SUBVECTOR
            | G_EXTRACT_SUBVECTOR
            | G_INSERT_VECTOR_ELT
            | G_EXTRACT_VECTOR_ELT
    )
}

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

    pub(super) fn build_on_vectors(&mut self, op: Op, form: Form) -> Result<Results> {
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

    pub(super) fn as_lane(&mut self, reg: Reg, ty: Type) -> Result<Reg> {
        let (own, wanted) = (self.bits_of(reg), self.target.bits(ty));
        if own == wanted {
            return self.cast(reg, ty);
        }
        let number = self.cast(reg, integer(own)?)?;
        let number = self.resize(number, integer(wanted)?, Extension::None)?;
        self.cast(number, ty)
    }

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
            return Err(self.no_way(form));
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

    /// In a lane that is wider than a bit, true is all ones.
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

    fn access_by_lanes(&mut self, op: Op, form: Form) -> Result<Results> {
        let (ty, memory) = (form.types[0], self.memory(op.memory)[0]);
        let (bits, is_load) = (self.target.bits(ty), op.opcode == G_LOAD);
        if !is_load && op.opcode != G_STORE || memory.bits.div_ceil(8) != bits.div_ceil(8) {
            return Err(self.no_way(form));
        }
        let is_packed = !has_whole_bytes(ty) || memory.ordering != Ordering::NotAtomic;
        let piece = if is_packed { integer(bits)? } else { ty.element() };
        let pieces = match (is_load, is_packed) {
            (true, _) => Vec::new(),
            (false, true) => vec![self.cast(op.reg(0)?, piece)?],
            (false, false) => self.lanes(op.reg(0)?)?,
        };
        let pieces = self.access_in_parts(op, piece, bits, pieces)?;
        Ok(match (is_load, is_packed) {
            (false, _) => NO_RESULTS,
            (true, true) => [self.cast(pieces[0], ty)?; 2],
            (true, false) => [self.of_parts(ty, &pieces); 2],
        })
    }

    /// Stores `parts`, or loads and gives them, in place of one access of so many bits.
    pub(super) fn access_in_parts(
        &mut self,
        op: Op,
        part: Type,
        bits: u32,
        mut parts: Vec<Reg>,
    ) -> Result<Vec<Reg>> {
        let (memory, step) = (self.memory(op.memory)[0], self.target.bits(part).div_ceil(8));
        let start = op.reg(op.inputs.len() - 1)?;
        for index in 0..bits.div_ceil(8) / step {
            let at = index * step;
            let address = self.offset(start, at.into())?.into();
            let align_log2 = memory.align_log2.min(at.trailing_zeros() as u8);
            let memory = self.access(MemOperand {
                bits: step * 8,
                align_log2,
                text: Default::default(),
                ..memory
            });
            if op.opcode == G_LOAD {
                parts.push(self.build(Op { types: &[part], inputs: &[address], memory, ..op })?[0]);
            } else {
                self.build(Op { inputs: &[parts[index as usize].into(), address], memory, ..op })?;
            }
        }
        Ok(parts)
    }

    pub(super) fn rearrange(&mut self, op: Op) -> Result<Reg> {
        let ty = op.ty();
        let has_index = matches!(op.opcode, G_INSERT_VECTOR_ELT | G_EXTRACT_VECTOR_ELT);
        let sources = &op.inputs[..op.inputs.len().saturating_sub(has_index.into())];
        let mut lanes = Vec::new();
        for source in sources.iter().filter_map(|source| source.as_reg()) {
            lanes.extend(self.lanes(source)?);
        }
        let malformed = || Error::invalid("an instruction's lanes do not fit its types");
        let (count, last) = (ty.lanes() as usize, *op.inputs.last().ok_or_else(malformed)?);
        let position = last.number().and_then(|number| usize::try_from(number).ok());
        let number = |at| op.inputs.get(at).and_then(|&own| self.function.number(own));
        let lanes = match op.opcode {
            G_SPLAT_VECTOR => lanes.repeat(count),
            G_SHUFFLE_VECTOR => {
                let undefined = self.virtual_value(ty.element(), What::Undefined);
                let mask = self.function.lanes_of_mask(last).ok_or_else(malformed)?;
                mask.map(|index| {
                    index.and_then(|index| lanes.get(index as usize).copied()).unwrap_or(undefined)
                })
                .collect()
            }
            G_VECTOR_CONSTANT => {
                let (low, high) = number(0).zip(number(1)).ok_or_else(malformed)?;
                let (all, bits) =
                    (u128::from(low as u64) | (high as u128) << 64, self.target.lane_bits(ty));
                let lane = |at| self.constant(ty.element(), all.unbounded_shr(at * bits) as i128);
                (0..ty.lanes()).map(lane).collect()
            }
            G_PERMUTE => {
                let (places, sides) = number(2).zip(number(3)).ok_or_else(malformed)?;
                super::permute::sources(ty, places, sides)
                    .filter_map(|at| lanes.get(at).copied())
                    .collect()
            }
            G_EXTRACT_SUBVECTOR => {
                position.and_then(|at| lanes.get(at..at + count)).ok_or_else(malformed)?.to_vec()
            }
            G_INSERT_SUBVECTOR => {
                let (whole, part) = lanes.split_at_mut_checked(count).ok_or_else(malformed)?;
                position
                    .and_then(|at| whole.get_mut(at..at + part.len()))
                    .ok_or_else(malformed)?
                    .copy_from_slice(part);
                whole.to_vec()
            }
            G_INSERT_VECTOR_ELT => {
                let (&new, old) = lanes.split_last().ok_or_else(malformed)?;
                let (new, index) = (self.as_lane(new, ty.element())?, op.reg(2)?);
                (0..)
                    .zip(old)
                    .map(|(at, &old)| self.if_index_is(index, at, new, old))
                    .collect::<Result<_>>()?
            }
            G_EXTRACT_VECTOR_ELT => {
                let (index, &first) = (op.reg(1)?, lanes.first().ok_or_else(malformed)?);
                let mut others = (0..).zip(&lanes).skip(1);
                vec![others.try_fold(first, |found, (at, &lane)| {
                    self.if_index_is(index, at, lane, found)
                })?]
            }
            _ => lanes,
        };
        let vector = self.vector(ty, &lanes)?;
        // A splat is mostly made before the loop that reads it.
        let is_splat = matches!(op.opcode, G_SPLAT_VECTOR | G_SHUFFLE_VECTOR)
            && self.only_lane(&lanes).is_some();
        let is_whole =
            sources.iter().filter_map(|own| own.as_reg()).any(|own| self.is_in_registers(own));
        if (is_splat || is_whole) && !self.has_constant_lanes(vector) {
            self.assembled(vector)
        } else {
            Ok(vector)
        }
    }

    fn if_index_is(&mut self, index: Reg, at: u32, then: Reg, otherwise: Reg) -> Result<Reg> {
        let ty = self.type_of(index);
        if at.checked_shr(ty.0).unwrap_or(0) != 0 {
            return Ok(otherwise);
        } else if let Some(known) = self.unsigned_of(index) {
            return Ok(if known == at.into() { then } else { otherwise });
        }
        let at = self.constant(ty, at.into());
        let is_there = self.compare(Predicate::EQ, index, at)?;
        self.op(G_SELECT, self.type_of(then), &[is_there.into(), then.into(), otherwise.into()])
    }

    pub(super) fn compare(&mut self, predicate: Predicate, first: Reg, second: Reg) -> Result<Reg> {
        self.op(G_ICMP, Type::S1, &[Operand::predicate(predicate), first.into(), second.into()])
    }
}
