//! Functions of one instruction, and one rule applied to them: what a proof of that rule compares.

use super::build::Op;
use super::form::{Layout, NOWHERE};
use super::plan::Candidate;
use super::values::Value;
use super::{Error, Form, Legalizer, Result};
use crate::Target;
use crate::build::Builder;
use crate::ir::opcode::*;
use crate::ir::{
    Bank, Function, MemFlags, MemOperand, Operand, Predicate, Reg, Role, Signature, Type,
};
use alloc::vec::Vec;

/// One instruction, whose register inputs are a function's arguments.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// Its form.
    pub form: Form,
    /// The inputs that are constants or immediates, each with its position among the inputs.
    pub numbers: &'a [(usize, i128)],
    /// A pair of positions, of which the second is to have the same register as the first.
    pub same: Option<(usize, usize)>,
    /// The alignment of its accesses, if the form's will not do.
    pub align: Option<u32>,
}

impl Sample<'_> {
    /// One whose inputs may hold anything.
    pub fn new(form: Form) -> Self {
        Sample { form, numbers: &[], same: None, align: None }
    }

    /// Makes the function: `G_ARGUMENTS`, any constants, the instruction and `G_RETURN`.
    pub fn build(&self, target: &Target, function: &mut Function) -> Option<crate::ir::Inst> {
        let (form, shape) = (self.form, self.form.opcode.shared()?.shape);
        let (entry, layout) = (Builder::new(target, function).block(), Layout::of(form.opcode));
        let type_of = |role: Role| role.type_index().map(|index| form.types[usize::from(index)]);
        let defs: Vec<_> = shape
            .defs
            .iter()
            .filter_map(|&role| type_of(role))
            .map(|ty| function.add_reg(target, ty, Bank::NONE))
            .collect();
        let mut operands: Vec<_> = defs.iter().map(|&def| Operand::def(def)).collect();
        let (mut arguments, mut last) = (Vec::new(), entry);
        for (index, &role) in shape.inputs.iter().enumerate() {
            let number = self.numbers.iter().find(|own| own.0 == index).map(|own| own.1);
            let is_detail =
                usize::from(layout.detail) == operands.len() && layout.detail != NOWHERE;
            let operand = match (type_of(role), role, self.same) {
                (_, _, Some((first, second))) if second == index => {
                    *operands.get(defs.len() + first)?
                }
                (Some(ty), ..) => {
                    let reg = function.add_reg(target, ty, Bank::NONE);
                    match number.filter(|_| !ty.is_float() && !ty.is_vector()) {
                        Some(number) => {
                            let number = function
                                .imm(crate::expr::signed(number as u128, target.bits(ty).min(128)));
                            function.push(entry, G_CONSTANT, &[Operand::def(reg), number]);
                        }
                        None => arguments.push(reg),
                    }
                    reg.into()
                }
                (_, Role::IntPredicate | Role::FloatPredicate, _) => {
                    Operand::predicate(Predicate(form.number() as u8))
                }
                (_, Role::Imm, _) => {
                    function.imm(number.unwrap_or(if is_detail { form.number().into() } else { 1 }))
                }
                (_, Role::Block, _) => {
                    last = function.add_block();
                    function.set_successors(entry, &[last]);
                    Operand::block(last)
                }
                _ => return None,
            };
            operands.push(operand);
        }
        let inst = function.push(entry, form.opcode, &operands);
        function.set_memory(inst, &self.memory());
        let types =
            |regs: &[Reg]| regs.iter().map(|&reg| function.reg(reg).ty).collect::<Vec<Type>>();
        let signature = Signature::new(&types(&arguments), &types(&defs));
        function.set_signature(&signature);
        let top = function.after(function.end(entry));
        function.insert(
            top,
            G_ARGUMENTS,
            &arguments.into_iter().map(Operand::def).collect::<Vec<_>>(),
        );
        function.push(last, G_RETURN, &defs.into_iter().map(Operand::reg).collect::<Vec<_>>());
        Some(inst)
    }

    fn memory(&self) -> Vec<MemOperand> {
        let unsized_access = |flags| MemOperand { flags, ..MemOperand::default() };
        let mut all = match self.form.opcode {
            G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE => {
                [MemFlags::STORE, MemFlags::LOAD].map(unsized_access).into()
            }
            G_MEMSET | G_BZERO => alloc::vec![unsized_access(MemFlags::STORE)],
            _ => Vec::from_iter(self.form.memory()),
        };
        for memory in &mut all {
            memory.align_log2 =
                self.align.map_or(memory.align_log2, |align| align.max(1).ilog2() as u8);
        }
        all
    }
}

impl Legalizer<'_> {
    /// Whether a member of a lowering rule suits a form, were no other rule to come first.
    #[doc(hidden)]
    pub fn suits(&mut self, member: u32, form: Form) -> bool {
        self.candidate(member, form).is_some()
    }

    /// Whether it may be the one that lowers an instruction of that form.
    #[doc(hidden)]
    pub fn reaches(&mut self, member: u32, form: Form) -> bool {
        self.suits(member, form) && {
            let start = self.planner.plan_without_refits(self.target, form).rules.start;
            self.planner.candidates.drain(start as usize..).any(|own| own.member == member)
        }
    }

    /// Tells the rules that a word has so many bits. Only [`Self::apply_once`] can be used then.
    #[doc(hidden)]
    pub fn suppose_word(&mut self, bits: u32) {
        self.planner.machine.word_bits = bits;
    }

    fn candidate(&mut self, member: u32, form: Form) -> Option<Candidate> {
        let row = self.target.table().lowerings.get(member as usize)?;
        let is_own = row.opcode == form.opcode && form.is_valid(self.target);
        let chosen = is_own.then(|| self.planner.suits(self.target, row, form).ok())??;
        Some(Candidate { member, chosen, refit: None })
    }

    /// Makes a sample's function with the output of one member of a rule in place of the instruction,
    /// unless the member does not apply. The output is not legalized.
    #[doc(hidden)]
    pub fn apply_once(
        &mut self,
        member: u32,
        sample: Sample,
        function: &mut Function,
    ) -> Result<bool> {
        let Some(candidate) = self.candidate(member, sample.form) else { return Ok(false) };
        let inst = sample
            .build(self.target, function)
            .ok_or_else(|| Error::invalid("the form has no sample"))?;
        let mut own = self.start(function, None);
        own.is_literal = true;
        own.work.values.reset(own.function);
        for reg in own.function.regs() {
            let data = *own.function.reg(reg);
            let constant = data.def().filter(|&def| own.function.opcode(def) == G_CONSTANT);
            let value = match constant
                .and_then(|def| own.function.number(own.function.inputs(def)[0]))
            {
                Some(number) => own.work.values.constant(data.ty, own.target.bits(data.ty), number),
                None => Value::real(data.ty, reg),
            };
            own.work.values.all[reg.0 as usize] = value;
        }
        let (data, inputs) = (*own.function.inst(inst), own.function.inputs(inst).to_vec());
        let types: Vec<_> = own
            .function
            .defs(inst)
            .iter()
            .filter_map(|&def| Some(own.function.reg_of(def)?.ty))
            .collect();
        let op = Op { opcode: data.opcode, types: &types, inputs: &inputs, memory: data.memory };
        if !own.guard_holds(candidate, op, &sample.form) {
            return Ok(false);
        }
        own.position = data.next;
        own.function.erase(inst);
        let results = own.apply(candidate, op, sample.form)?;
        if own.function.opcode(data.next) == G_RETURN {
            for (index, &result) in results[..types.len()].iter().enumerate() {
                let result = own.register(result)?;
                own.function.set_operand(data.next, index, result.into());
            }
            own.function.move_before(data.next, own.position);
        }
        Ok(true)
    }
}
