//! One pass over the code, which notes where each value is defined and used, and what is in the way.

use super::bundles::Link;
use super::liveness::{FarUse, Range};
use super::registers::{NO_REGISTER, Set, only};
use super::values::{Origin, UNDEFINED, Value};
use super::{Freedoms, NONE, Refusal, Scan, refill};
use alloc::vec::Vec;
use regalloc2::{
    Allocation, Block, Inst, Operand, OperandConstraint, OperandKind, Output, RegAllocError, VReg,
};

/// An operand, a parameter or an argument.
#[derive(Clone, Copy)]
pub struct Mention {
    pub value: u32,
    /// The gap of the value's next use in the order of the code.
    pub next_use: u32,
}

/// The sorts of instruction. In the first four, all inputs may be in any register.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    NoResult,
    /// The first operand is the only result, and may be in any register.
    Result,
    /// It takes the register of the first input.
    Tied,
    /// It takes that of the first or the second.
    Commuting,
    Constant,
    /// It names or destroys registers.
    Demanding,
    Other,
}

#[derive(Clone, Copy)]
pub struct Outline {
    pub sort: Sort,
    pub operands: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Demands {
    /// The registers that an instruction names or destroys.
    pub all: Set,
    pub clobbers: Set,
    /// Whether it destroys most of the volatile registers.
    pub is_call: bool,
}

#[derive(Default)]
pub struct Survey {
    /// In the order of the code.
    pub mentions: Vec<Mention>,
    pub outlines: Vec<Outline>,
    /// For each instruction that has any.
    pub demands: Vec<Demands>,
    /// For each gap, those of its instruction, unless that is a call.
    pub fixed: Vec<Set>,
    /// The registers that some call destroys.
    pub lost_in_calls: Set,
    /// For each gap, the sum of the frequencies of the calls before it.
    calls_before: Vec<f64>,
}

impl Survey {
    /// How often a value that is live in a range lives through a call.
    #[inline]
    pub fn calls_across(&self, range: Range) -> f32 {
        let before = |gap| self.calls_before[gap as usize];
        (before(range.across().to) - before(range.from)) as f32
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
#[inline(always)]
pub fn constraint_of(operand: Operand, operands: &[Operand]) -> OperandConstraint {
    match operand.constraint() {
        tie @ OperandConstraint::Reuse(input) => match operands[input].constraint() {
            fixed @ OperandConstraint::FixedReg(_) => fixed,
            _ => tie,
        },
        other => other,
    }
}

/// Whether an operand is more than a register that is not allocated.
#[inline(always)]
pub fn has_value(operand: Operand) -> bool {
    operand.vreg().vreg() != VReg::MAX
}

impl Scan {
    #[inline(never)]
    pub(super) fn survey(
        &mut self,
        function: &impl Freedoms,
        output: &mut Output,
    ) -> Result<(), Refusal> {
        refill(&mut self.values, function.num_vregs(), UNDEFINED);
        let (survey, gaps) = (&mut self.survey, self.flow.gaps());
        survey.mentions.clear();
        survey.outlines.clear();
        survey.demands.clear();
        survey.calls_before.clear();
        refill(&mut survey.fixed, gaps, 0);
        survey.lost_in_calls = 0;
        self.homes.claims.reset(gaps);
        self.liveness.far_uses.clear();
        self.bundles.ties.clear();
        self.bundles.copies.clear();
        let mut calls = 0.0;
        for block in (0..function.num_blocks()).map(Block::new) {
            let (node, insts) = (&self.flow.blocks[block.index()], function.block_insns(block));
            let mut site =
                Site { block: block.raw_u32(), gap: node.start, frequency: node.frequency };
            let params = function.block_params(block);
            for &param in params {
                self.note_definition(param, Origin::Parameter, site.gap, site)?;
            }
            let mut is_empty = true;
            for inst in insts.iter() {
                let outline = self.note_instruction(function, inst, site, &mut calls)?;
                is_empty &= outline.operands == 0 && outline.sort == Sort::NoResult;
                self.survey.outlines.push(outline);
                site.gap += 1;
            }
            let arguments = self.note_arguments(function, block, insts.last(), site)?;
            let node = &mut self.flow.blocks[block.index()];
            (node.is_empty, node.has_params) = (is_empty, !params.is_empty());
            node.arguments = arguments;
        }
        self.survey.calls_before.resize(gaps + 1, calls);
        let mut count = 0;
        let offset = |outline: &Outline| {
            count += outline.operands;
            count - outline.operands
        };
        output.inst_alloc_offsets.clear();
        output.inst_alloc_offsets.extend(self.survey.outlines.iter().map(offset));
        refill(&mut output.allocs, count as usize, Allocation::none());
        Ok(())
    }

    #[inline(always)]
    fn note_instruction(
        &mut self,
        function: &impl Freedoms,
        inst: Inst,
        site: Site,
        calls: &mut f64,
    ) -> Result<Outline, Refusal> {
        let operands = function.inst_operands(inst);
        let (mut sort, mut rest) = (Sort::NoResult, operands);
        if let [first, inputs @ ..] = operands {
            let result = first.vreg();
            if *first == Operand::reg_def(result) {
                let is_constant = inputs.is_empty() && function.is_constant(inst);
                let (origin, weight);
                (sort, origin, weight, rest) = match is_constant {
                    true => (Sort::Constant, Origin::Constant, 0.0, inputs),
                    false => (Sort::Result, Origin::Result, site.frequency, inputs),
                };
                self.note_definition(result, origin, site.gap + 1, site)?.weight = weight;
            } else if *first == Operand::reg_reuse_def(result, 1)
                && inputs.first().is_some_and(|&own| own == Operand::reg_use(own.vreg()))
            {
                self.note_definition(result, Origin::Result, site.gap + 1, site)?.weight =
                    site.frequency;
                (sort, rest) = (self.note_tie(function, inst, result, operands, 1), inputs);
            }
        }
        while let [input, others @ ..] = rest
            && *input == Operand::reg_use(input.vreg())
        {
            self.note_use(input.vreg(), site)?;
            rest = others;
        }
        if !rest.is_empty() || function.may_clobber(inst) {
            sort = self.note_rest(function, inst, rest, site, calls)?;
        }
        Ok(Outline { sort, operands: operands.len() as u32 })
    }

    #[inline(always)]
    fn note_tie(
        &mut self,
        function: &impl Freedoms,
        inst: Inst,
        result: VReg,
        operands: &[Operand],
        input: usize,
    ) -> Sort {
        let tie = |input: usize| (result.vreg() as u32, operands[input].vreg().vreg() as u32);
        self.bundles.ties.push(tie(input));
        let Some(other) = function.commutes_with(inst) else { return Sort::Tied };
        self.bundles.ties.push(tie(other));
        if other == 2 { Sort::Commuting } else { Sort::Other }
    }

    /// Notes an instruction's operands from the first unusual one on, and what it destroys.
    #[inline(never)]
    fn note_rest(
        &mut self,
        function: &impl Freedoms,
        inst: Inst,
        rest: &[Operand],
        site: Site,
        calls: &mut f64,
    ) -> Result<Sort, Refusal> {
        let operands = function.inst_operands(inst);
        let clobbers = self.registers.set(function.inst_clobbers(inst));
        let mut all = clobbers;
        for &operand in rest.iter().filter(|&&own| has_value(own)) {
            let vreg = operand.vreg();
            if operand.kind() == OperandKind::Use {
                self.note_use(vreg, site)?;
            } else {
                self.note_definition(vreg, Origin::Result, site.gap + 1, site)?.weight =
                    site.frequency;
            }
            match constraint_of(operand, operands) {
                OperandConstraint::Reg | OperandConstraint::Any => {}
                OperandConstraint::FixedReg(name) => {
                    let (register, value) =
                        (self.registers.named(name), &mut self.values[vreg.vreg()]);
                    if register == NO_REGISTER {
                        return Err(Refusal::Unsupported);
                    }
                    all |= only(register);
                    if value.hint == NO_REGISTER {
                        value.hint = register;
                    }
                }
                OperandConstraint::Reuse(input) => {
                    self.note_tie(function, inst, vreg, operands, input);
                }
                OperandConstraint::Stack | OperandConstraint::Limit(_) => {
                    return Err(Refusal::Unsupported);
                }
            }
        }
        if all == 0 {
            return Ok(Sort::Other);
        }
        let (survey, volatile) = (&mut self.survey, self.registers.volatile);
        let is_call = (volatile & !all).count_ones() * 4 <= volatile.count_ones();
        survey.demands.push(Demands { all, clobbers, is_call });
        if is_call {
            survey.lost_in_calls |= all & volatile;
            survey.calls_before.resize(site.gap as usize + 1, *calls);
            *calls += f64::from(site.frequency);
        } else {
            survey.fixed[site.gap as usize] = all;
            self.homes.claims.add(Range { from: site.gap, to: site.gap + 1 }, all);
        }
        Ok(Sort::Demanding)
    }

    /// Says how many there are.
    #[inline(always)]
    fn note_arguments(
        &mut self,
        function: &impl Freedoms,
        block: Block,
        branch: Inst,
        site: Site,
    ) -> Result<u32, Refusal> {
        let first = self.survey.mentions.len();
        for (edge, &succ) in function.block_succs(block).iter().enumerate() {
            let params = function.block_params(succ);
            if params.is_empty() {
                continue;
            }
            let arguments = function.branch_blockparams(block, branch, edge);
            if arguments.len() != params.len() {
                return Err(RegAllocError::Branch(branch).into());
            }
            let frequency = self.flow.edge_frequency(block, succ);
            for (param, &argument) in params.iter().zip(arguments) {
                // If the two share a place, this use costs nothing.
                self.note_use(argument, Site { frequency: 0.0, ..site })?;
                let (to, from) = (param.vreg() as u32, argument.vreg() as u32);
                self.bundles.copies.push(Link { to, from, frequency });
            }
        }
        Ok((self.survey.mentions.len() - first) as u32)
    }

    #[inline(always)]
    fn note_definition(
        &mut self,
        vreg: VReg,
        origin: Origin,
        born: u32,
        site: Site,
    ) -> Result<&mut Value, Refusal> {
        let value = self.values.get_mut(vreg.vreg()).filter(|value| value.block == NONE);
        let value = value.ok_or_else(|| site.not_ssa(vreg))?;
        (value.origin, value.class) = (origin, vreg.class() as u8);
        (value.block, value.born) = (site.block, born);
        value.current = Range { from: born, to: born };
        value.next_use = self.survey.mentions.len() as u32;
        self.survey.mentions.push(Mention { value: vreg.vreg() as u32, next_use: NONE });
        Ok(value)
    }

    #[inline(always)]
    fn note_use(&mut self, vreg: VReg, site: Site) -> Result<(), Refusal> {
        let Site { block, gap, frequency } = site;
        let value = self.values.get_mut(vreg.vreg()).ok_or_else(|| site.not_ssa(vreg))?;
        let (mentions, far_uses) = (&mut self.survey.mentions, &mut self.liveness.far_uses);
        // Its definition may yet come, if the blocks are in another order than we need.
        mentions.get_mut(value.next_use as usize).ok_or(Refusal::Unsupported)?.next_use = gap;
        value.next_use = mentions.len() as u32;
        value.weight += frequency;
        mentions.push(Mention { value: vreg.vreg() as u32, next_use: NONE });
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
