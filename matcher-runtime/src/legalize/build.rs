//! Builds one generic instruction of any types: as it is if it is legal, and else by lowering it.

use super::form::{Form, Layout};
use super::values::What;
use super::{Cause, Error, Lowering, MAX_BITS, MAX_PARTS, MAX_REGS, Result};
use crate::ir::opcode::{self, *};
use crate::ir::{Extension, Opcode, Operand, Predicate, Reg, Type};
use crate::table::MAX_LOWERING_INPUTS;
use alloc::format;

/// An instruction that is yet to be built. Its inputs are values.
#[derive(Clone, Copy)]
pub(super) struct Op<'o> {
    pub opcode: Opcode,
    /// The types of its results.
    pub types: &'o [Type],
    pub inputs: &'o [Operand],
    /// One of the function's runs of memory operands.
    pub memory: u32,
}

/// The values of an instruction's results. Any past the last mean nothing.
pub(super) type Results = [Reg; 2];

pub(super) const NO_RESULTS: Results = [Reg(u32::MAX); 2];

/// Whether an opcode only renames, resizes or rearranges values, or is a calling convention's.
pub(super) fn is_structural(opcode: Opcode) -> bool {
    matches!(
        opcode,
        COPY | G_ASSERT_SEXT
            | G_ASSERT_ZEXT
            | G_ASSERT_ALIGN
            | G_CONSTANT_FOLD_BARRIER
            | G_FREEZE
            | G_IMPLICIT_DEF
            | G_CONSTANT
            | G_FCONSTANT
            | G_ANYEXT
            | G_ZEXT
            | G_SEXT
            | G_TRUNC
            | G_BITCAST
            | G_MERGE_VALUES
            | G_UNMERGE_VALUES
            | G_PHI
            | G_SWITCH
    ) || is_address(opcode)
        || super::rearrange::rearranges(opcode)
        || super::calls::is_for_convention(opcode)
}

pub(super) fn is_address(opcode: Opcode) -> bool {
    matches!(opcode, G_FRAME_INDEX | G_GLOBAL_VALUE | G_CONSTANT_POOL | G_BLOCK_ADDR | G_JUMP_TABLE)
}

impl Op<'_> {
    pub fn reg(&self, index: usize) -> Result<Reg> {
        let reg = self.inputs.get(index).and_then(|input| input.as_reg());
        reg.ok_or_else(|| Error::invalid("an instruction lacks a virtual register that it needs"))
    }

    pub fn ty(&self) -> Type {
        self.types.first().copied().unwrap_or(Type::NONE)
    }
}

impl Lowering<'_> {
    /// Builds a generic instruction that has one result.
    pub fn op(&mut self, opcode: Opcode, ty: Type, inputs: &[Operand]) -> Result<Reg> {
        Ok(self.build(Op { opcode, types: &[ty], inputs, memory: 0 })?[0])
    }

    /// Builds a generic instruction that has no result.
    pub fn effect(&mut self, opcode: Opcode, inputs: &[Operand]) -> Result<()> {
        self.build(Op { opcode, types: &[], inputs, memory: 0 }).map(drop)
    }

    pub(super) fn binary(&mut self, opcode: Opcode, first: Reg, second: Reg) -> Result<Reg> {
        self.op(opcode, self.type_of(first), &[first.into(), second.into()])
    }

    pub(super) fn compare(&mut self, predicate: Predicate, first: Reg, second: Reg) -> Result<Reg> {
        self.op(G_ICMP, Type::S1, &[Operand::predicate(predicate), first.into(), second.into()])
    }

    pub(super) fn with_number(&mut self, opcode: Opcode, first: Reg, second: i128) -> Result<Reg> {
        let is_shift = matches!(opcode, G_SHL | G_LSHR | G_ASHR);
        let second = self.constant(if is_shift { Type::S32 } else { self.type_of(first) }, second);
        self.binary(opcode, first, second)
    }

    #[inline]
    pub(super) fn is_legal(&mut self, form: Form) -> bool {
        self.planner.plan(self.target, form).is_legal
    }

    pub(super) fn build(&mut self, op: Op) -> Result<Results> {
        let Some(layout) = self.planner.layouts.get(usize::from(op.opcode.0)) else {
            return self.insert(op);
        };
        if self.is_literal {
            self.insert(op)
        } else if !layout.is_plain {
            self.build_structural(op)
        } else if let Some(value) = self.fold(op)? {
            Ok([value; 2])
        } else {
            self.build_by_plan(op)
        }
    }

    /// A form with its access, or with the number in its predicate or first immediate.
    #[inline(always)]
    pub(super) fn with_detail(
        &self,
        form: Form,
        layout: &Layout,
        number: Option<&Operand>,
        memory: u32,
    ) -> Form {
        match number {
            _ if layout.accesses => {
                self.memory(memory).first().map_or(form, |own| form.with_memory(own))
            }
            Some(number) => form.with_number(number.number().unwrap_or(0) as u32),
            None => form,
        }
    }

    #[inline(always)]
    pub(super) fn form(&self, op: Op) -> Form {
        let (layout, mut form) =
            (&self.planner.layouts[usize::from(op.opcode.0)], Form::new(op.opcode, &[]));
        let input = |site: u8| op.inputs.get(usize::from(site).wrapping_sub(op.types.len()));
        for (ty, &site) in form.types.iter_mut().zip(&layout.types) {
            let of_input = || Some(self.type_of(input(site)?.as_reg()?));
            *ty = op.types.get(usize::from(site)).copied().or_else(of_input).unwrap_or(Type::NONE);
        }
        self.with_detail(form, layout, input(layout.detail), op.memory)
    }

    pub(super) fn build_by_plan(&mut self, op: Op) -> Result<Results> {
        let form = self.form(op);
        let plan = self.planner.plan(self.target, form);
        if !plan.is_valid || !self.has_form(op, &form) {
            let form = form.show(self.target);
            return Err(Error::invalid(format!("`{form}` is not well typed")));
        }
        if form.has_vector() {
            return self.build_on_vectors(op, form);
        }
        if let Some(candidate) = self.first_rule(plan, op, &form) {
            form.types.iter().try_for_each(|&ty| self.check_width(ty))?;
            self.apply(candidate, op, form)
        } else if plan.is_legal {
            self.insert(op)
        } else {
            Err(self.no_way(form))
        }
    }

    /// Whether all operands have the types that the first of each sort gave the form.
    fn has_form(&self, op: Op, form: &Form) -> bool {
        let shape = &opcode::SHARED[usize::from(op.opcode.0)].shape;
        let wanted =
            |role: &crate::ir::Role| role.type_index().map(|index| form.types[usize::from(index)]);
        (shape.defs.len(), shape.inputs.len()) == (op.types.len(), op.inputs.len())
            && shape.inputs.iter().zip(op.inputs).all(|(role, input)| {
                wanted(role)
                    .is_none_or(|ty| input.as_reg().is_some_and(|reg| self.type_of(reg) == ty))
            })
    }

    #[inline]
    pub(super) fn check_width(&self, ty: Type) -> Result<()> {
        if ty.is_scalable() {
            Err(Error::refused(format!("{ty} is a scalable vector, which cannot be legalized")))
        } else if ty
            .scalar_bits()
            .is_some_and(|bits| bits > 2 * MAX_BITS || bits > MAX_BITS && self.work.rules.is_idle())
        {
            Err(Error::refused(format!("{ty} is wider than the limit of {MAX_BITS} bits")))
        } else {
            Ok(())
        }
    }

    /// Refuses a function whose values have outgrown the limits.
    #[inline]
    pub(super) fn check_room(&self) -> Result<()> {
        if self.function.regs().len() >= MAX_REGS {
            Err(Error::refused("the function needs more than 8 million registers"))
        } else if self.work.values.parts.len() >= MAX_PARTS {
            Err(Error::refused("the function's values have more than 33 million lanes and parts"))
        } else {
            Ok(())
        }
    }

    #[cold]
    pub(super) fn no_way(&mut self, form: Form) -> Error {
        let nearest = self.planner.nearest(self.target, form);
        Cause::NoWay { form: form.show(self.target), nearest }.into()
    }

    /// Adds a legal instruction.
    pub(super) fn insert(&mut self, op: Op) -> Result<Results> {
        let mut room = [Operand::NO_REG; MAX_LOWERING_INPUTS];
        let mut defs = NO_RESULTS;
        let (Some(inputs), Some(own)) =
            (room.get_mut(..op.inputs.len()), defs.get_mut(..op.types.len()))
        else {
            return Err(Error::invalid("an instruction has too many operands"));
        };
        for (place, &input) in inputs.iter_mut().zip(op.inputs) {
            *place = match input.as_reg() {
                Some(value) => self.register(value)?.into(),
                None => input,
            };
        }
        for (def, &ty) in own.iter_mut().zip(op.types) {
            *def = self.fresh(ty)?;
        }
        let inst = self.raw(op.opcode, own, inputs);
        self.function.insts[inst.0 as usize].memory = op.memory;
        Ok(defs)
    }

    fn build_structural(&mut self, op: Op) -> Result<Results> {
        let ty = op.ty();
        self.check_width(ty)?;
        self.check_room()?;
        let value = match op.opcode {
            COPY
            | G_ASSERT_SEXT
            | G_ASSERT_ZEXT
            | G_ASSERT_ALIGN
            | G_CONSTANT_FOLD_BARRIER
            | G_BITCAST => self.cast(op.reg(0)?, ty)?,
            G_FREEZE => self.frozen(op.reg(0)?)?,
            G_IMPLICIT_DEF => self.virtual_value(ty, What::Undefined),
            G_CONSTANT | G_FCONSTANT => {
                let number = op.inputs.first().and_then(|&input| self.function.number(input));
                self.constant(
                    ty,
                    number.ok_or_else(|| Error::invalid("a constant lacks its number"))?,
                )
            }
            G_ANYEXT | G_ZEXT | G_SEXT | G_TRUNC if ty.is_vector() => {
                return self.build_by_plan(op);
            }
            G_ZEXT => self.resize(op.reg(0)?, ty, Extension::Zero)?,
            G_SEXT => self.resize(op.reg(0)?, ty, Extension::Sign)?,
            G_ANYEXT | G_TRUNC => self.resize(op.reg(0)?, ty, Extension::None)?,
            G_MERGE_VALUES => {
                let parts = (0..op.inputs.len()).map(|index| op.reg(index));
                self.join(ty, &parts.collect::<Result<alloc::vec::Vec<_>>>()?, Extension::None)?
            }
            opcode if is_address(opcode) => self.address(op)?,
            opcode if super::rearrange::rearranges(opcode) => self.rearrange(op)?,
            _ => return self.build_call(op),
        };
        Ok([value; 2])
    }

    fn address(&mut self, op: Op) -> Result<Reg> {
        let &[operand] = op.inputs else {
            return Err(Error::invalid("an address has one operand"));
        };
        let symbol = self.function.symbol_of(operand).copied();
        // Past the end of an object, or through a GOT, a relocation may not reach.
        if let Some(symbol) = symbol.filter(|own| own.offset != 0 && op.opcode == G_GLOBAL_VALUE)
            && let facts = symbol.facts
            && !(facts.dso_local
                && !facts.thread_local
                && (0..=facts.size.min(1 << 20).into()).contains(&symbol.offset))
        {
            let start = self.function.symbol(crate::ir::Symbol { offset: 0, ..symbol });
            let start = self.address(Op { inputs: &[start], ..op })?;
            let bytes = self.constant(Type(self.bits_of(start)), symbol.offset.into());
            return self.binary(G_PTR_ADD, start, bytes);
        }
        if symbol.is_some_and(|symbol| symbol.facts.thread_local) {
            return Ok(self.build_call(op)?[0]);
        }
        let addresses = &mut self.work.values.addresses;
        addresses.push((op.opcode, operand));
        let what = What::Address(addresses.len() as u32 - 1);
        Ok(self.virtual_value(op.ty(), what))
    }
}
