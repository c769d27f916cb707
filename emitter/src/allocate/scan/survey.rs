//! One pass over the code, which notes where each value is defined and used, and what is in the way.

use super::bundles::Link;
use super::liveness::{FarUse, Range};
use super::occupancy::Occupancy;
use super::registers::{NO_REGISTER, Register, Set, only};
use super::{Freedoms, NONE, Refusal, Scan, refill};
use alloc::vec::Vec;
use regalloc2::{
    Allocation, Block, Inst, Operand, OperandConstraint, OperandKind, Output, RegAllocError, VReg,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Result,
    Parameter,
    Constant,
}

/// What is known of one virtual register.
#[derive(Clone)]
pub struct Value {
    pub origin: Origin,
    pub class: u8,
    /// The register that it is in, at this point of the walk.
    pub register: Register,
    /// A register that some operand of it is fixed to.
    pub hint: Register,
    /// The register from which it can be stored just after its definition, if any.
    pub born_in: Register,
    /// Whether anything reads its slot.
    pub is_reloaded: bool,
    pub block: u32,
    /// The first gap at which it exists.
    pub born: u32,
    /// The sum of the frequencies of its operands.
    pub weight: f32,
    /// The sum of the frequencies of the places where it leaves its register unsaved.
    pub evictions: f32,
    /// Its live ranges, among those of all values.
    pub ranges: Range,
    /// The first of those that the walk has not passed. Before that, its range within its own block.
    pub current: Range,
    /// The latest of its uses in other blocks.
    pub far_use: u32,
    /// In the survey, its latest mention. In the walk, the gap of its next use in the order of the code.
    pub next_use: u32,
    /// The gap after the last instruction for which the walk has read its register.
    pub touched: u32,
    /// Its latest entry in the saved states.
    pub saved: u32,
    pub bundle: u32,
}

const UNDEFINED: Value = Value {
    origin: Origin::Result,
    class: 0,
    register: NO_REGISTER,
    hint: NO_REGISTER,
    born_in: NO_REGISTER,
    is_reloaded: false,
    block: NONE,
    born: 0,
    weight: 0.0,
    evictions: 0.0,
    ranges: Range::EMPTY,
    current: Range::EMPTY,
    far_use: NONE,
    next_use: NONE,
    touched: 0,
    saved: NONE,
    bundle: NONE,
};

#[derive(Default)]
pub struct Survey {
    /// For each mention of a value, in the order of the code, the gap of that value's next use.
    pub next_uses: Vec<u32>,
    /// For each instruction, the registers that it names or destroys.
    pub demands: Vec<Set>,
    /// The same by gap, for those that are not calls.
    pub fixed: Occupancy,
    /// The registers that some call destroys.
    pub lost_in_calls: Set,
    /// For each gap, the sum of the frequencies of the calls before it.
    calls_before: Vec<f64>,
}

impl Survey {
    /// How often a value that is live in a range lives through a call.
    pub fn calls_across(&self, range: Range) -> f32 {
        let before = |gap| self.calls_before[gap as usize];
        (before(range.across().to.max(range.from)) - before(range.from)) as f32
    }
}

/// Where the survey is.
#[derive(Clone, Copy)]
struct Site {
    block: u32,
    gap: u32,
    frequency: f32,
}

/// An operand's constraint. To reuse a fixed input is to be fixed.
#[inline]
pub fn constraint_of(operand: Operand, operands: &[Operand]) -> OperandConstraint {
    match operand.constraint() {
        tie @ OperandConstraint::Reuse(input) => match operands[input].constraint() {
            fixed @ OperandConstraint::FixedReg(_) => fixed,
            _ => tie,
        },
        other => other,
    }
}

impl Scan {
    pub(super) fn survey(
        &mut self,
        function: &impl Freedoms,
        output: &mut Output,
    ) -> Result<(), Refusal> {
        refill(&mut self.values, function.num_vregs(), UNDEFINED);
        let survey = &mut self.survey;
        survey.next_uses.clear();
        survey.demands.clear();
        survey.calls_before.clear();
        survey.fixed.reset(self.flow.gaps());
        survey.lost_in_calls = 0;
        self.liveness.far_uses.clear();
        self.bundles.ties.clear();
        self.bundles.copies.clear();
        output.inst_alloc_offsets.clear();
        let (mut operands, mut calls) = (0, 0.0);
        for block in (0..function.num_blocks()).map(Block::new) {
            let node = self.flow.blocks[block.index()];
            let mut site =
                Site { block: block.raw_u32(), gap: node.start, frequency: node.frequency };
            for &param in function.block_params(block) {
                self.note_definition(param, Origin::Parameter, site.gap, site)?;
            }
            for inst in function.block_insns(block).iter() {
                output.inst_alloc_offsets.push(operands);
                operands += function.inst_operands(inst).len() as u32;
                self.survey.calls_before.push(calls);
                if self.note_instruction(function, inst, site)? {
                    calls += f64::from(site.frequency);
                }
                site.gap += 1;
            }
            self.survey.calls_before.push(calls);
            self.note_arguments(function, block, site)?;
        }
        self.survey.calls_before.push(calls);
        refill(&mut output.allocs, operands as usize, Allocation::none());
        Ok(())
    }

    /// Says whether it is a call: whether it destroys most of the volatile registers.
    #[inline]
    fn note_instruction(
        &mut self,
        function: &impl Freedoms,
        inst: Inst,
        site: Site,
    ) -> Result<bool, Refusal> {
        let operands = function.inst_operands(inst);
        let mut demands = self.registers.set(function.inst_clobbers(inst));
        for &operand in operands.iter().filter(|own| own.as_fixed_nonallocatable().is_none()) {
            let vreg = operand.vreg();
            if operand.kind() == OperandKind::Use {
                self.note_use(vreg, site)?;
            } else if operands.len() == 1 && function.is_constant(inst) {
                self.note_definition(vreg, Origin::Constant, site.gap + 1, site)?;
                continue;
            } else {
                self.note_definition(vreg, Origin::Result, site.gap + 1, site)?;
            }
            let value = &mut self.values[vreg.vreg()];
            value.weight += site.frequency;
            match constraint_of(operand, operands) {
                OperandConstraint::Reg | OperandConstraint::Any => {}
                OperandConstraint::FixedReg(name) => {
                    let register = self.registers.named(name);
                    if register == NO_REGISTER {
                        return Err(Refusal::Unsupported);
                    }
                    demands |= only(register);
                    if value.hint == NO_REGISTER {
                        value.hint = register;
                    }
                }
                OperandConstraint::Reuse(input) => {
                    let inputs = core::iter::once(input).chain(function.commutes_with(inst));
                    let tie =
                        |input: usize| (vreg.vreg() as u32, operands[input].vreg().vreg() as u32);
                    self.bundles.ties.extend(inputs.map(tie));
                }
                OperandConstraint::Stack | OperandConstraint::Limit(_) => {
                    return Err(Refusal::Unsupported);
                }
            }
        }
        self.survey.demands.push(demands);
        let is_call = demands != 0 && self.is_call(demands);
        if is_call {
            self.survey.lost_in_calls |= demands & self.registers.volatile;
        } else if demands != 0 {
            self.survey.fixed.add(Range { from: site.gap, to: site.gap + 1 }, demands);
        }
        Ok(is_call)
    }

    pub(super) fn is_call(&self, demands: Set) -> bool {
        (self.registers.volatile & !demands).count_ones() * 4
            <= self.registers.volatile.count_ones()
    }

    fn note_arguments(
        &mut self,
        function: &impl Freedoms,
        block: Block,
        site: Site,
    ) -> Result<(), Refusal> {
        let branch = function.block_insns(block).last();
        for (edge, &succ) in function.block_succs(block).iter().enumerate() {
            let params = function.block_params(succ);
            let arguments = function.branch_blockparams(block, branch, edge);
            if arguments.len() != params.len() {
                return Err(RegAllocError::Branch(branch).into());
            }
            for (param, &argument) in params.iter().zip(arguments) {
                // If the two share a place, this use costs nothing.
                self.note_use(argument, Site { frequency: 0.0, ..site })?;
                self.bundles.copies.push(Link {
                    to: param.vreg() as u32,
                    from: argument.vreg() as u32,
                    frequency: self.flow.edge_frequency(block, succ),
                });
            }
        }
        Ok(())
    }

    #[inline]
    fn note_definition(
        &mut self,
        vreg: VReg,
        origin: Origin,
        born: u32,
        site: Site,
    ) -> Result<(), Refusal> {
        let value = self.values.get_mut(vreg.vreg()).filter(|value| value.block == NONE);
        let value = value.ok_or_else(|| site.not_ssa(vreg))?;
        (value.origin, value.class) = (origin, vreg.class() as u8);
        (value.block, value.born) = (site.block, born);
        value.current = Range { from: born, to: born };
        value.next_use = self.survey.next_uses.len() as u32;
        self.survey.next_uses.push(NONE);
        Ok(())
    }

    #[inline]
    fn note_use(&mut self, vreg: VReg, site: Site) -> Result<(), Refusal> {
        let Site { block, gap, frequency } = site;
        let value = self.values.get_mut(vreg.vreg()).ok_or_else(|| site.not_ssa(vreg))?;
        let (next_uses, far_uses) = (&mut self.survey.next_uses, &mut self.liveness.far_uses);
        // Its definition may yet come, if the blocks are in another order than we need.
        *next_uses.get_mut(value.next_use as usize).ok_or(Refusal::Unsupported)? = gap;
        value.next_use = next_uses.len() as u32;
        next_uses.push(NONE);
        if value.block == block {
            value.current.to = gap + 1;
            return if value.born > gap { Err(site.not_ssa(vreg)) } else { Ok(()) };
        }
        match far_uses.get_mut(value.far_use as usize).filter(|far| far.block == block) {
            Some(far) => (far.end, far.weight) = (gap + 1, far.weight + frequency),
            None => {
                let earlier = core::mem::replace(&mut value.far_use, far_uses.len() as u32);
                far_uses.push(FarUse { block, end: gap + 1, weight: frequency, earlier });
            }
        }
        Ok(())
    }
}

impl Site {
    fn not_ssa(self, vreg: VReg) -> Refusal {
        RegAllocError::SSA(vreg, Inst::new((self.gap - self.block) as usize)).into()
    }
}
