//! Moves lanes into, out of and between registers, by whatever the target's rules select.
//!
//! Whether they take such an instruction depends on its constants, so each is built, offered to the
//! rules, and erased if none takes it. A lane that nothing reads costs nothing: the selector drops it.

use super::build::Op;
use super::values::{Value, What};
use super::{Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Extension, Opcode, Operand, Reg, Type};
use alloc::{vec, vec::Vec};

impl Lowering<'_> {
    /// Builds an instruction, if the target selects it as it stands.
    pub(super) fn try_op(
        &mut self,
        opcode: Opcode,
        ty: Type,
        inputs: &[Operand],
    ) -> Result<Option<Reg>> {
        let types = inputs.iter().filter_map(|own| own.as_reg()).map(|own| self.type_of(own));
        if types.chain([ty]).any(|own| self.planner.machine.home(own).is_none()) {
            return Ok(None);
        }
        let result = self.insert(Op { opcode, types: &[ty], inputs, memory: 0 })?[0];
        let Some(inst) = self.function.reg(result).def() else { return Ok(None) };
        if self.planner.machine.selects_inst(self.target, self.function, inst) {
            return Ok(Some(result));
        }
        self.function.erase(inst);
        Ok(None)
    }

    /// The type in which a lane of a piece goes in and out. A narrow integer does so in 32 bits.
    pub(super) fn lane_carrier(&self, ty: Type) -> Option<Type> {
        let own = ty.element();
        let carrier = if own.is_float() { own } else { own.max(Type::S32) };
        (self.piece_type(ty) == Some(ty) && self.holds(carrier)).then_some(carrier)
    }

    fn index(&mut self, at: u32) -> Operand {
        self.constant(Type(self.planner.machine.word_bits), at.into()).into()
    }

    pub(super) fn try_extract(&mut self, vector: Reg, at: u32) -> Result<Option<Reg>> {
        let ty = self.type_of(vector);
        let Some(carrier) = self.lane_carrier(ty) else { return Ok(None) };
        let inputs = &[vector.into(), self.index(at)];
        let lane = self.try_op(G_EXTRACT_VECTOR_ELT, carrier, inputs)?;
        lane.map(|lane| self.resize(lane, ty.element(), Extension::None)).transpose()
    }

    pub(super) fn try_insert(&mut self, vector: Reg, lane: Reg, at: u32) -> Result<Option<Reg>> {
        let ty = self.type_of(vector);
        let Some(carrier) = self.lane_carrier(ty) else { return Ok(None) };
        let lane = self.resize(lane, carrier, Extension::None)?;
        let inputs = &[vector.into(), lane.into(), self.index(at)];
        self.try_op(G_INSERT_VECTOR_ELT, ty, inputs)
    }

    pub(super) fn try_splat(&mut self, ty: Type, lane: Reg) -> Result<Option<Reg>> {
        let Some(carrier) = self.lane_carrier(ty) else { return Ok(None) };
        let lane = self.resize(lane, carrier, Extension::None)?;
        self.try_op(G_SPLAT_VECTOR, ty, &[lane.into()])
    }

    pub(super) fn is_undefined(&self, reg: Reg) -> bool {
        matches!(self.value(reg).what, What::Undefined)
    }

    /// The one value that all lanes have, but for those that are undefined.
    pub(super) fn only_lane(&self, lanes: &[Reg]) -> Option<Reg> {
        let mut defined = lanes.iter().copied().filter(|&lane| !self.is_undefined(lane));
        let first = defined.next()?;
        let number = self.constant_of(first);
        defined
            .all(|own| own == first || number.is_some() && self.constant_of(own) == number)
            .then_some(first)
    }

    /// The register that a lane was taken from, and its place there.
    fn origin(&self, lane: Reg) -> Option<(Reg, u32)> {
        let (own, bits) = (self.value(lane), self.bits_of(lane));
        let own = if let What::Low(wide, _) = own.what { self.value(wide) } else { own };
        let Value { what: What::Real, real, .. } = own else { return None };
        let def = self.function.reg(real).def()?;
        let (G_EXTRACT_VECTOR_ELT, &[vector, at]) =
            (self.function.opcode(def), self.function.inputs(def))
        else {
            return None;
        };
        let at = crate::exec::int_constant(self.target, self.function, at)?;
        let vector = vector.as_reg()?;
        (self.target.lane_bits(self.type_of(vector)) == bits).then_some((vector, at as u32))
    }

    /// A piece with these lanes, made in registers.
    pub(super) fn assemble(&mut self, ty: Type, lanes: &[Reg]) -> Result<Option<Reg>> {
        if self.lane_carrier(ty).is_none() {
            return Ok(None);
        }
        let (mut sources, mut loose) = (Vec::<(Reg, Vec<Option<u32>>)>::new(), Vec::new());
        let mut numbers = vec![self.constant(ty.element(), 0); lanes.len()];
        let mut places = vec![None; lanes.len()];
        for (at, &lane) in lanes.iter().enumerate() {
            if let Some((vector, from)) = self.origin(lane) {
                let known = sources.iter().position(|own| own.0 == vector).unwrap_or(sources.len());
                sources.resize(sources.len().max(known + 1), (vector, vec![None; lanes.len()]));
                sources[known].1[at] = Some(from);
            } else if self.constant_of(lane).is_some() {
                (numbers[at], places[at]) = (lane, Some(at as u32));
            } else if !self.is_undefined(lane) {
                loose.push(at);
            }
        }
        if let Some(lane) = self.only_lane(lanes).filter(|_| loose.len() > 1)
            && let Some(splat) = self.try_splat(ty, lane)?
        {
            return Ok(Some(splat));
        }
        if places.iter().any(Option::is_some) {
            sources.push((self.of_parts(ty, &numbers), places));
        }
        let from_registers = self.merge(ty, &sources)?;
        if from_registers.is_none() {
            loose = (0..lanes.len()).filter(|&at| !self.is_undefined(lanes[at])).collect();
        }
        let mut vector = from_registers.unwrap_or_else(|| self.virtual_value(ty, What::Undefined));
        for at in loose {
            match self.try_insert(vector, lanes[at], at as u32)? {
                Some(next) => vector = next,
                None => return self.interleaved(ty, lanes),
            }
        }
        Ok(Some(vector))
    }

    /// One piece with lanes from several, each of which says where its own go.
    fn merge(&mut self, ty: Type, sources: &[(Reg, Vec<Option<u32>>)]) -> Result<Option<Reg>> {
        let Some(((first, mask), others)) = sources.split_first() else { return Ok(None) };
        let (mut all, mut mask) = (self.cast(*first, ty)?, mask.clone());
        if others.is_empty() {
            return self.permute(all, all, &mask);
        }
        for (next, own) in others {
            for (place, own) in mask.iter_mut().zip(own) {
                *place = place.or(own.map(|from| from + ty.lanes()));
            }
            let next = self.cast(*next, ty)?;
            let Some(both) = self.permute(all, next, &mask)? else { return Ok(None) };
            all = both;
            (0..).zip(&mut mask).for_each(|(at, place)| *place = place.and(Some(at)));
        }
        Ok(Some(all))
    }

    /// A piece that starts with these lanes: each begins one of its own, and they are joined in pairs.
    fn interleaved(&mut self, ty: Type, lanes: &[Reg]) -> Result<Option<Reg>> {
        let (low, high) = lanes.split_at(lanes.len() / 2);
        if low.is_empty() {
            return self.piece_starting_with(lanes[0], ty);
        }
        let Some(first) = self.interleaved(ty, low)? else { return Ok(None) };
        if high.iter().all(|&lane| self.is_undefined(lane)) {
            return Ok(Some(first));
        }
        let Some(second) = self.interleaved(ty, high)? else { return Ok(None) };
        let half = low.len() as u32;
        let mask =
            (0..ty.lanes()).map(|at| (at < 2 * half).then(|| at % half + at / half * ty.lanes()));
        self.permute(first, second, &mask.collect::<Vec<_>>())
    }
}
