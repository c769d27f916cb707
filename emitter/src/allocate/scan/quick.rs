//! The short way through an instruction that needs no moves, as most do not.

use super::instruction::id;
use super::registers::{NO_REGISTER, Set, members, only};
use super::survey::Origin;
use super::{Freedoms, Scan};
use regalloc2::OperandConstraint::Reuse;
use regalloc2::{Allocation, Inst, Operand, OperandKind, OperandPos, RegAllocError};

impl Scan {
    /// The usual case: the inputs are in registers, and a result needs no copy. Does nothing otherwise.
    #[inline(always)]
    pub(super) fn is_quickly_done(
        &mut self,
        function: &impl Freedoms,
        inst: Inst,
        places: &mut [Allocation],
    ) -> Result<bool, RegAllocError> {
        let operands = function.inst_operands(inst);
        let result = operands.first().copied().filter(|first| first.kind() == OperandKind::Def);
        let inputs = &operands[usize::from(result.is_some())..];
        let is_ready = |&input: &Operand| {
            (input.kind(), input.pos()) == (OperandKind::Use, OperandPos::Early)
                && self
                    .values
                    .get(id(input) as usize)
                    .is_some_and(|value| value.register != NO_REGISTER)
        };
        if !inputs.iter().all(is_ready) || result.is_some_and(|own| own.pos() == OperandPos::Early)
        {
            return Ok(false);
        }
        let mut reused = None;
        if let Some((result, Reuse(input))) = result.map(|own| (own, own.constraint())) {
            let input =
                id(operands[self.swapped(function, inst, id(result), input).unwrap_or(input)]);
            if !self.dies(input) {
                return Ok(false);
            }
            reused = Some(self.values[input as usize].register);
        }
        result.into_iter().for_each(|result| self.pass(id(result)));
        let (after, mut read, mut dying) = (self.state.gap + 1, 0, 0);
        for (&input, place) in inputs.iter().zip(&mut places[operands.len() - inputs.len()..]) {
            self.pass(id(input));
            let value = &mut self.values[id(input) as usize];
            value.touched = after;
            read |= only(value.register);
            dying |= if value.current.to <= after { only(value.register) } else { 0 };
            *place = Allocation::reg(self.registers.name(value.register));
        }
        members(dying).for_each(|register| self.release(self.state.holder(register)));
        match result.map(id) {
            Some(result) if self.values[result as usize].origin == Origin::Constant => {
                self.slots.constants.push(result)
            }
            Some(result) => {
                let register =
                    reused.map_or_else(|| self.take(result, Set::MAX, after, read), Ok)?;
                places[0] = self.allocation(register);
                self.define(result, register);
            }
            None => {}
        }
        Ok(true)
    }

    /// The input that a result had better reuse than the one that it is tied to.
    #[inline]
    pub(super) fn swapped(
        &self,
        function: &impl Freedoms,
        inst: Inst,
        result: u32,
        input: usize,
    ) -> Option<usize> {
        let cost = |input: usize| self.tie_cost(result, id(function.inst_operands(inst)[input]));
        function.commutes_with(inst).filter(|&other| cost(other) < cost(input))
    }

    /// Ranks the inputs that a result might reuse.
    fn tie_cost(&self, result: u32, input: u32) -> u8 {
        let (result, value) = (&self.values[result as usize], &self.values[input as usize]);
        match (value.register, self.dies(input)) {
            (NO_REGISTER, _) => 2,
            (_, true) => u8::from(value.bundle != result.bundle),
            (_, false) => 3,
        }
    }
}
