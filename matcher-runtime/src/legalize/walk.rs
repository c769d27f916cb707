//! The pass over a function: each block after those that dominate it, and its instructions in order.

use super::build::{NO_RESULTS, Op, is_address};
use super::plan::{Candidate, Plan};
use super::refit::MAX_INPUTS;
use super::values::{Above, EVERYWHERE, Value, What};
use super::{Cause, Error, Form, Lowering, Result, calls, untyped};
use crate::edit::repoint;
use crate::ir::opcode::*;
use crate::ir::{Block, Extension, Flags, Inst, InstData, Operand, Reg, RegData, Type};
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
            if self.work.shared.top.is_none() {
                let top = if data.opcode == G_ARGUMENTS && self.block == block {
                    self.function.inst(inst).prev
                } else {
                    end
                };
                self.work.shared.top = Some(top);
            }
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
        if !layout.is_plain || operands.len() != layout.len.into() {
            return None;
        }
        let mut form = Form::new(data.opcode, &[]);
        for (ty, &site) in form.types.iter_mut().zip(&layout.types) {
            let Some(operand) = operands.get(usize::from(site)) else { break };
            *ty = self.work.values.all.get(operand.reg_key()).map_or(Type::NONE, |own| own.ty);
        }
        Some(self.with_detail(form, layout, operands.get(usize::from(layout.detail)), data.memory))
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
            if let (G_CONSTANT | G_FCONSTANT, &[def, number]) =
                (data.opcode, self.function.operands(inst))
                && let Some((def, number)) = def.as_reg().zip(self.function.number(number))
                && let ty = self.type_of(def)
                && !ty.is_vector()
            {
                return self.visit_constant(inst, def, ty, number);
            }
            return self.visit_other(block, inst, data, taken);
        };
        let plan = self.planner.plan(self.target, form);
        if plan.is_legal && plan.rules.len == 0 && !form.has_vector() {
            return self.keep(data);
        }
        if plan.is_refitted
            && let Candidate { member, refit: Some(refit), .. } =
                self.planner.candidates[plan.rules.start as usize]
            && data.defs() == self.planner.layouts[usize::from(data.opcode.0)].defs.into()
        {
            return self.refit(inst, data, member, form, refit);
        }
        self.visit_by_rule(inst, data, form, plan)
    }

    #[inline(never)]
    fn visit_by_rule(&mut self, inst: Inst, data: &InstData, form: Form, plan: Plan) -> Result<()> {
        let (mut defs, mut types, mut inputs) =
            (NO_RESULTS, [Type::NONE; 2], [Operand::NO_REG; MAX_INPUTS]);
        let (results, operands) = self.function.operands(inst).split_at(data.defs());
        if results.len() != self.planner.layouts[usize::from(data.opcode.0)].defs.into() {
            return Err(Error::invalid("an instruction has the wrong number of results"));
        }
        for (index, result) in results.iter().enumerate() {
            defs[index] = result.as_reg().ok_or_else(defines_physical)?;
            types[index] = self.type_of(defs[index]);
        }
        inputs
            .iter_mut()
            .zip(operands)
            .for_each(|(input, &own)| *input = own.with_flags(Default::default()));
        let (types, inputs) = (&types[..results.len()], &inputs[..operands.len()]);
        let op = Op { opcode: data.opcode, types, inputs, memory: data.memory };
        if !form.has_vector()
            || self.has_whole_vectors(inputs) && !matches!(data.opcode, G_SHL | G_LSHR | G_ASHR)
        {
            match self.first_rule(plan, op, &form) {
                Some(Candidate { member, refit: Some(refit), .. }) => {
                    return self.refit(inst, data, member, form, refit);
                }
                None if plan.is_legal => return self.keep(data),
                _ => {}
            }
        }
        self.take_out(inst);
        let results = self.build(op)?;
        defs.into_iter()
            .zip(results)
            .take(types.len())
            .for_each(|(def, result)| self.define(def, result));
        Ok(())
    }

    #[inline(never)]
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
            (G_PHI | PHI, _) => return self.open_phi(inst),
            (G_ZEXT | G_SEXT | G_ANYEXT, Some((_, own))) => {
                if let Some(input) =
                    input.filter(|&input| matches!(input.what, What::Real) && is_held(input))
                    && is_held(own)
                    && self.is_legal(Form::new(data.opcode, &[own.ty, input.ty]))
                {
                    return self.keep(data);
                }
            }
            // A condition is left out, so that freezing one costs nothing.
            (G_TRUNC, Some((def, own)))
                if !data.flags().is_empty() && own.ty != Type::S1 && !own.ty.is_vector() =>
            {
                let has = |flag| data.flags().contains(flag);
                let dropped = Above { zeros: has(Flags::NUW), sign: has(Flags::NSW) };
                if let Some((wide, _)) = value(1) {
                    self.take_out(inst);
                    let low = self.resize_knowing(wide, own.ty, Extension::None, dropped)?;
                    self.define(def, low);
                    return Ok(());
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
                return self.keep(data);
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
            let def = def.as_reg().ok_or_else(defines_physical)?;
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
    fn keep(&mut self, data: &InstData) -> Result<()> {
        for place in data.operand_range() {
            let operand = self.function.operands.with_room()[place];
            let Some(reg) = operand.as_reg() else { continue };
            if operand.is_def() {
                self.make_real(reg)?;
            } else {
                let real = self.register(reg)?;
                self.replace_use(place, reg, real);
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
        self.keep(data)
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

pub(super) fn defines_physical() -> Error {
    Error::invalid("a generic instruction defines a physical register")
}
