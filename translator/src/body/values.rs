//! The registers that hold the IR's values.

use super::Translation;
use crate::error::{Locate, Result, invalid};
use alloc::vec::Vec;
use llvm_reader::{Inst, LocalId, Operand, Span, Value};
use matcher_runtime::ir::{Block, Reg};
use matcher_runtime::verify::Dominators;

/// The home of a value that has not been defined yet.
const NOWHERE: Block = Block(u32::MAX);

#[derive(Clone, Copy)]
struct Local {
    /// The number of its register, or for an aggregate where its registers start in `parts`.
    place: u32,
    home: Block,
}

/// A use of a value from another block, which must dominate the user's.
struct Crossing {
    home: Block,
    user: Block,
    span: Span,
}

#[derive(Default)]
pub struct Values {
    locals: Vec<Local>,
    parts: Vec<Reg>,
    crossings: Vec<Crossing>,
}

fn undefined<T>(span: Span) -> Result<T> {
    invalid("this value is not defined on every path to this use").at(span)
}

impl Values {
    pub fn has_crossings(&self) -> bool {
        !self.crossings.is_empty()
    }

    pub fn check_crossings(&self, dominators: &Dominators) -> Result {
        let stray = self.crossings.iter().find(|own| !dominators.dominates(own.home, own.user));
        stray.map_or(Ok(()), |crossing| undefined(crossing.span))
    }

    /// The registers of a value that has been defined and has so many.
    pub fn regs(&self, id: LocalId, is_aggregate: bool, count: usize) -> impl Iterator<Item = Reg> {
        let place = self.locals[id.index()].place;
        (0..count)
            .map(move |at| if is_aggregate { self.parts[place as usize + at] } else { Reg(place) })
    }

    fn set(&mut self, local: usize, is_aggregate: bool, regs: &[Reg], home: Block) {
        let place = match regs {
            [only] if !is_aggregate => only.0,
            _ => {
                self.parts.extend_from_slice(regs);
                (self.parts.len() - regs.len()) as u32
            }
        };
        self.locals[local] = Local { place, home };
    }
}

impl Translation<'_> {
    pub(super) fn take_parameters(&mut self) -> Result {
        let Values { locals, parts, crossings } = &mut self.scratch.values;
        locals.clear();
        locals.resize(self.body.locals.len(), Local { place: 0, home: NOWHERE });
        parts.clear();
        crossings.clear();
        let (function, mut start) = (self.unit.source(self.id).function(), 0);
        for (local, parameter) in function.iter().flat_map(|own| &own.parameters).enumerate() {
            let end = start + self.flatten(parameter.ty)?.len();
            let (regs, types) = (&self.build.parameters()[start..end], self.body.types);
            self.scratch.values.set(local, types.is_aggregate(parameter.ty), regs, Block(0));
            start = end;
        }
        Ok(())
    }

    /// Says which register holds an instruction's result, which is no aggregate.
    #[inline]
    pub(super) fn define(&mut self, inst: &Inst, reg: Reg) {
        if let Some(result) = inst.result {
            self.scratch.values.locals[result.index()] =
                Local { place: reg.0, home: self.build.block() };
        }
    }

    /// The same for a result of any type, with a register for each of its leaves.
    pub(super) fn define_all(&mut self, inst: &Inst, regs: &[Reg]) {
        if let Some(result) = inst.result {
            let is_aggregate = self.body.types.is_aggregate(inst.ty);
            self.scratch.values.set(result.index(), is_aggregate, regs, self.build.block());
        }
    }

    #[inline(always)]
    fn place_of(&mut self, id: LocalId, span: Span) -> Result<u32> {
        let (values, user) = (&mut self.scratch.values, self.build.block());
        let Local { place, home } = values.locals[id.index()];
        if home != user && home != Block(0) {
            if home == NOWHERE {
                return undefined(span);
            }
            values.crossings.push(Crossing { home, user, span });
        }
        Ok(place)
    }

    /// The register of a scalar or a vector.
    #[inline(always)]
    pub(super) fn value(&mut self, operand: &Operand) -> Result<Reg> {
        let ty = self.ty(operand.ty)?;
        match operand.value {
            Value::Local(id) => self.place_of(id, operand.span).map(Reg),
            Value::Int(number) => self.integer(ty, number),
            _ => self.constant(ty, operand).at(operand.span),
        }
    }

    /// Adds the registers of any value to a list.
    #[inline]
    pub(super) fn gather(&mut self, operand: &Operand, list: &mut Vec<Reg>) -> Result {
        if !self.body.types.is_aggregate(operand.ty) {
            list.push(self.value(operand)?);
            return Ok(());
        }
        let count = self.flatten(operand.ty)?.len();
        let Value::Local(id) = operand.value else { return self.aggregate_constant(operand, list) };
        let start = self.place_of(id, operand.span)? as usize;
        list.extend_from_slice(&self.scratch.values.parts[start..start + count]);
        Ok(())
    }

    /// Translates `extractvalue` and `insertvalue`, which make no code.
    pub(super) fn member(&mut self, inst: &Inst, operands: &[Operand]) -> Result {
        let inserts = inst.opcode == llvm_reader::Opcode::InsertValue;
        let (whole, path) = (&operands[0], &operands[1 + usize::from(inserts)..]);
        self.with_list(|this, list| {
            this.gather(whole, list)?;
            let (end, named) =
                (list.len(), this.scratch.shapes.leaves_at(this.body.types, whole.ty, path)?);
            if inserts {
                this.gather(&operands[1], list)?;
                list.copy_within(end.., named.start);
            }
            this.define_all(inst, &list[if inserts { 0..end } else { named }]);
            Ok(())
        })
    }
}
