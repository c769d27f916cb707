//! The pass over a function: each block after those that dominate it, and its instructions in order.

use super::build::{Op, is_address};
use super::values::{EVERYWHERE, Value, What};
use super::{Cause, Error, Form, Lowering, Result, calls, untyped};
use crate::edit::repoint;
use crate::ir::opcode::*;
use crate::ir::{Block, Extension, Inst, InstData, Operand, Reg, RegData, Type};
use crate::select::order::BottomUp;
use alloc::vec::Vec;

#[derive(Default)]
pub(super) struct Walk {
    order: BottomUp,
    taken: Taken,
}

/// The operands of an instruction that has been taken out of the function.
#[derive(Default)]
struct Taken {
    defs: Vec<Reg>,
    types: Vec<Type>,
    inputs: Vec<Operand>,
}

impl Lowering<'_> {
    pub(super) fn walk(mut self) -> Result<()> {
        untyped::mark_floats(self.target, self.function);
        self.work.values.reset(self.function);
        self.work.flow.reset(self.function.blocks.len());
        let mut walk = core::mem::take(&mut self.work.walk);
        let Walk { order, taken } = &mut walk;
        order.compute(self.function);
        for block in self.function.blocks().filter(|&block| !order.reaches(block)) {
            while let Some(inst) = self.function.next(self.function.end(block)) {
                self.function.erase(inst);
            }
            self.function.set_successors(block, &[]);
        }
        let result =
            order.blocks().iter().rev().try_for_each(|&block| self.walk_block(block, taken));
        self.work.walk = walk;
        self.function.properties.legalized = true;
        result.and_then(|()| self.close_phis())
    }

    fn walk_block(&mut self, block: Block, taken: &mut Taken) -> Result<()> {
        let (end, successors) =
            (self.function.end(block), self.function.blocks[block.0 as usize].successors);
        let mut inst = self.function.after(end);
        self.block = block;
        while inst != end {
            let data = *self.function.inst(inst);
            if self.block != block {
                self.function.move_before(inst, self.function.end(self.block));
            }
            (self.position, self.note) = (inst, data.note);
            self.visit(block, inst, &data, taken).map_err(|error| error.at(inst))?;
            inst = data.next;
        }
        // A switch has seen to these.
        if let exit @ None = &mut self.work.flow.exits[block.0 as usize] {
            *exit = Some(self.block);
            self.function.blocks[self.block.0 as usize].successors = successors;
        }
        Ok(())
    }

    /// The form of an instruction, if its opcode is one that plans are made for.
    #[inline(always)]
    pub(super) fn plain_form(&self, inst: Inst) -> Option<Form> {
        let data = self.function.inst(inst);
        let layout = self.planner.layouts.get(usize::from(data.opcode.0))?;
        let operands = self.function.operands(inst);
        let type_at = |site: usize| {
            self.work.values.all.get(operands[site].reg_key()).map_or(Type::NONE, |own| own.ty)
        };
        (layout.is_plain && operands.len() == layout.len.into()).then(|| {
            self.form_of(data.opcode, &operands[layout.defs.into()..], data.memory, type_at)
        })
    }

    #[inline(always)]
    fn visit(
        &mut self,
        block: Block,
        inst: Inst,
        data: &InstData,
        taken: &mut Taken,
    ) -> Result<()> {
        let Some(form) = self.plain_form(inst) else {
            return self.visit_other(block, inst, data, taken);
        };
        let plan = self.planner.plan(self.target, form);
        if plan.is_legal && plan.rules.len == 0 && !form.has_vector() {
            return self.keep(inst, data);
        }
        self.copy_operands(inst, taken)?;
        let op = Op {
            opcode: data.opcode,
            types: &taken.types,
            inputs: &taken.inputs,
            memory: data.memory,
        };
        if plan.is_legal
            && self.has_whole_vectors(op.inputs)
            && self.first_rule(plan, op, &form).is_none()
        {
            return self.keep(inst, data);
        }
        self.replace(inst, data, taken)
    }

    fn visit_other(
        &mut self,
        block: Block,
        inst: Inst,
        data: &InstData,
        taken: &mut Taken,
    ) -> Result<()> {
        let operands = self.function.operands(inst);
        let value = |index: usize| {
            operands.get(index).and_then(|own| own.as_reg()).map(|reg| (reg, self.value(reg)))
        };
        let (result, input) = (value(0), value(1).map(|own| own.1));
        let is_held = |value: Value| self.holds(value.ty);
        match (data.opcode, result) {
            (G_CONSTANT | G_FCONSTANT, Some((def, own)))
                if operands.len() == 2 && !own.ty.is_vector() =>
            {
                let number = self.function.number(operands[1]).unwrap_or(0);
                self.check_width(own.ty)?;
                self.work.values.all[def.0 as usize] =
                    self.work.values.constant(own.ty, self.target.bits(own.ty), number);
                self.function.erase(inst);
                return Ok(());
            }
            (G_PHI | PHI, _) => return self.open_phi(inst),
            (G_ZEXT | G_SEXT | G_ANYEXT, Some((_, own))) => {
                if let Some(input) =
                    input.filter(|&input| matches!(input.what, What::Real) && is_held(input))
                    && is_held(own)
                    && self.is_legal(Form::new(data.opcode, &[own.ty, input.ty]))
                {
                    return self.keep(inst, data);
                }
            }
            (COPY, _) => {
                let is_generic = |&own: &Operand| {
                    own.subreg() == 0
                        && self.function.reg_of(own).is_some_and(|reg| reg.class().is_none())
                };
                if !operands.iter().all(is_generic) {
                    return self.pass(inst, data);
                }
            }
            (opcode, _) if opcode.is_debug() => {
                self.keep_debug(inst);
                return Ok(());
            }
            (opcode, _) if !super::build::is_structural(opcode) => return self.pass(inst, data),
            // A target's own legalizer has chosen how to reach this symbol.
            (opcode, _)
                if is_address(opcode) && operands.get(1).is_some_and(|own| own.aux() != 0) =>
            {
                return self.keep(inst, data);
            }
            _ => {}
        }
        self.copy_operands(inst, taken)?;
        match data.opcode {
            G_SWITCH => {
                self.take_out(inst);
                self.switch(block, &taken.inputs)
            }
            G_UNMERGE_VALUES => {
                self.take_out(inst);
                let (whole, part) =
                    (taken.inputs.first().and_then(|own| own.as_reg()), taken.types.first());
                let (whole, &part) =
                    whole.zip(part).ok_or_else(|| Error::invalid("there is nothing to split"))?;
                let mut parts = Vec::new();
                self.split(whole, part, Extension::None, &mut parts)?;
                taken.defs.iter().zip(parts).for_each(|(&def, part)| self.define(def, part));
                Ok(())
            }
            opcode if calls::is_for_convention(opcode) => {
                self.take_out(inst);
                self.place(opcode, &taken.defs, &taken.inputs)
            }
            _ => self.replace(inst, data, taken),
        }
    }

    #[inline]
    fn copy_operands(&self, inst: Inst, Taken { defs, types, inputs }: &mut Taken) -> Result<()> {
        defs.clear();
        types.clear();
        inputs.clear();
        for def in self.function.defs(inst) {
            let def = def.as_reg().ok_or_else(|| {
                Error::invalid("a generic instruction defines a physical register")
            })?;
            defs.push(def);
            types.push(self.type_of(def));
        }
        inputs.extend(
            self.function.inputs(inst).iter().map(|&own| own.as_reg().map_or(own, Operand::reg)),
        );
        Ok(())
    }

    #[inline]
    fn take_out(&mut self, inst: Inst) {
        (self.position, self.work.rules.root) = (self.function.after(inst), inst);
        self.function.erase(inst);
    }

    #[inline]
    fn replace(&mut self, inst: Inst, data: &InstData, taken: &Taken) -> Result<()> {
        self.take_out(inst);
        let results = self.build(Op {
            opcode: data.opcode,
            types: &taken.types,
            inputs: &taken.inputs,
            memory: data.memory,
        })?;
        taken.defs.iter().zip(results).for_each(|(&def, result)| self.define(def, result));
        Ok(())
    }

    /// Leaves an instruction in place, with real registers.
    #[inline(always)]
    fn keep(&mut self, inst: Inst, data: &InstData) -> Result<()> {
        for (index, place) in data.operand_range().enumerate() {
            let operand = self.function.operands.with_room()[place];
            let Some(reg) = operand.as_reg() else { continue };
            if operand.is_def() {
                self.make_real(reg)?;
            } else if let real = self.register(reg)?
                && real != reg
            {
                self.function.set_operand(inst, index, repoint(operand, real.into()));
            }
        }
        Ok(())
    }

    /// Keeps an instruction that is not the legalizer's business, with the classes that it asks for.
    fn pass(&mut self, inst: Inst, data: &InstData) -> Result<()> {
        for (index, place) in data.operand_range().enumerate() {
            let operand = self.function.operands[place];
            let Some(reg) = operand.as_reg().filter(|_| !operand.is_def()) else { continue };
            let (own, value) = (*self.function.reg(reg), self.value(reg));
            if operand.flags().contains(crate::ir::RegFlags::UNDEF)
                && matches!(value.what, What::Pending)
            {
                self.make_real(reg)?;
            } else if own.class().is_some() && (value.real, value.scope) != (reg, EVERYWHERE) {
                let real = self.register(reg)?;
                let copy = self.function.push_reg(RegData {
                    def: Inst::NONE,
                    uses: 0,
                    ty: own.ty.plain(),
                    ..own
                });
                self.raw(COPY, &[copy], &[real.into()]);
                self.function.set_operand(inst, index, repoint(operand, copy.into()));
            }
        }
        self.keep(inst, data)
    }

    /// A debug value follows its register if there is one, and is otherwise lost.
    fn keep_debug(&mut self, inst: Inst) {
        for index in 0..self.function.operands(inst).len() {
            let operand = self.function.operands(inst)[index];
            if let Some(value) = operand.as_reg().map(|reg| self.value(reg)) {
                let to =
                    if value.scope == EVERYWHERE { value.real.into() } else { Operand::NO_REG };
                self.function.set_operand(inst, index, repoint(operand, to));
            }
        }
    }

    /// Gives a register of the input its plain type and its bank.
    #[inline(always)]
    pub(super) fn make_real(&mut self, reg: Reg) -> Result<()> {
        let (value, data) =
            (&mut self.work.values.all[reg.0 as usize], &mut self.function.regs[reg.0 as usize]);
        *value = Value::real(value.ty, reg);
        match self.planner.machine.home(value.ty) {
            _ if data.class().is_some() => data.ty = data.ty.plain(),
            Some(home) => *data = RegData { def: data.def, uses: data.uses, ..home.data },
            None => return Err(Cause::NoRegister(value.ty).into()),
        }
        Ok(())
    }
}
