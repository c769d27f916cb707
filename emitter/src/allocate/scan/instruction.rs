//! Gives the operands of one instruction their registers. All the moves that this needs happen at once.

use super::moves::{Phase, Place};
use super::registers::{NO_REGISTER, Register, Set, members, only};
use super::survey::{Demands, Sort, constraint_of, has_value};
use super::values::Origin;
use super::{Freedoms, Scan};
use regalloc2::OperandConstraint::{FixedReg, Reuse};
use regalloc2::{Allocation, Inst, Operand, OperandKind, OperandPos, RegAllocError};

/// What an instruction does with registers, as far as that is settled.
#[derive(Default)]
struct Claims {
    /// They lose their values before it runs, to a fixed input or an early result.
    replaced: Set,
    /// They lose their values as it runs.
    written: Set,
    read: Set,
    /// It still reads them after it has written its results.
    read_late: Set,
    /// The operands that a result reuses.
    tied: u64,
    /// The operand that stands in for the one that is reused.
    swapped: Option<usize>,
}

impl Claims {
    fn note_read(&mut self, operand: Operand, register: Register) {
        self.read |= only(register);
        if operand.pos() == OperandPos::Late {
            self.read_late |= only(register);
        }
    }

    /// The registers from which an input cannot be read.
    fn spoilt_for(&self, operand: Operand) -> Set {
        self.replaced | if operand.pos() == OperandPos::Late { self.written } else { 0 }
    }

    /// Those that can hold something new from before the instruction until after it.
    fn untouched(&self) -> Set {
        !(self.replaced | self.written | self.read)
    }
}

#[inline(always)]
fn id(operand: Operand) -> u32 {
    operand.vreg().vreg() as u32
}

/// The operands of one kind that have a value, with their positions.
#[inline(always)]
fn of_kind(operands: &[Operand], kind: OperandKind) -> impl Iterator<Item = (usize, Operand)> {
    let all = operands.iter().copied().enumerate();
    all.filter(move |&(_, own)| own.kind() == kind && has_value(own))
}

impl Scan {
    #[inline(never)]
    pub(super) fn instruction(
        &mut self,
        function: &impl Freedoms,
        sort: Sort,
        places: &mut [Allocation],
    ) -> Result<(), RegAllocError> {
        let inst = self.state.inst();
        let (operands, mut claims) = (function.inst_operands(inst), Claims::default());
        self.pass_operands(function, inst, places, &mut claims);
        let mut demands = Demands::default();
        if sort == Sort::Demanding {
            demands = self.survey.demands[self.state.demands];
            self.state.demands += 1;
            claims.written = demands.clobbers;
            self.place_fixed(operands, places, &mut claims);
        }
        self.place_inputs(operands, places, &mut claims)?;
        self.place_early_results(operands, places, &mut claims)?;
        for register in members(self.state.now.occupied & (claims.replaced | claims.written)) {
            let value = self.state.holder(register);
            if !self.dies(value) {
                let allowed = claims.untouched() & !self.state.arriving;
                self.displace(value, allowed, demands.is_call);
            }
        }
        for (_, input) in of_kind(operands, OperandKind::Use) {
            if self.dies(id(input)) {
                self.release(id(input));
            }
        }
        self.place_late_results(operands, places, &mut claims)?;
        if !self.moves.is_empty() {
            let spare = self.homes.paid & !(self.state.now.occupied | claims.read);
            self.moves.flush((inst, Phase::Moves), spare, &self.registers);
            self.state.arriving = 0;
        }
        self.define_results(operands, places, demands.all != 0);
        Ok(())
    }

    /// Whether a value that is live before the present instruction is dead after it.
    #[inline(always)]
    pub(super) fn dies(&self, value: u32) -> bool {
        self.values[value as usize].current.to <= self.state.gap + 1
    }

    #[inline]
    fn pass_operands(
        &mut self,
        function: &impl Freedoms,
        inst: Inst,
        places: &mut [Allocation],
        claims: &mut Claims,
    ) {
        let (operands, mut tie) = (function.inst_operands(inst), None);
        for (&operand, place) in operands.iter().zip(places) {
            if !has_value(operand) {
                *place = operand.as_fixed_nonallocatable().map_or(*place, Allocation::reg);
                continue;
            }
            self.pass();
            if operand.kind() == OperandKind::Use {
                self.is_live(id(operand));
                self.values[id(operand) as usize].touched = self.state.gap + 1;
            } else if let Reuse(input) = constraint_of(operand, operands) {
                claims.tied |= 1 << input;
                tie = Some((id(operand), id(operands[input])));
            }
        }
        if let Some(((result, tied), other)) = tie.zip(function.commutes_with(inst))
            && self.is_better(result, id(operands[other]), tied)
        {
            (claims.tied, claims.swapped) = (1 << other, Some(other));
        }
    }

    fn place_fixed(
        &mut self,
        operands: &[Operand],
        places: &mut [Allocation],
        claims: &mut Claims,
    ) {
        for (&operand, place) in operands.iter().zip(places) {
            let (FixedReg(name), true) = (constraint_of(operand, operands), place.is_none()) else {
                continue;
            };
            let register = self.registers.named(name);
            *place = Allocation::reg(name);
            self.homes.paid |= only(register);
            if operand.kind() == OperandKind::Def {
                claims.written |= only(register);
                if operand.pos() == OperandPos::Early {
                    claims.replaced |= only(register);
                }
                continue;
            }
            let is_there = self.values[id(operand) as usize].register == register;
            if !is_there && claims.read & only(register) == 0 {
                self.copy(id(operand), register);
                claims.replaced |= only(register);
            }
            claims.note_read(operand, register);
        }
    }

    #[inline]
    fn place_inputs(
        &mut self,
        operands: &[Operand],
        places: &mut [Allocation],
        claims: &mut Claims,
    ) -> Result<(), RegAllocError> {
        // Those that are in place come first, so that the others do not evict them.
        for may_move in [false, true] {
            let mut is_done = true;
            for (index, input) in of_kind(operands, OperandKind::Use) {
                if places[index].is_some() {
                    continue;
                }
                let mut register = self.values[id(input) as usize].register;
                if only(register) & !claims.spoilt_for(input) == 0 {
                    // A tied input goes straight to its result's register.
                    if index < 64 && claims.tied >> index & 1 != 0 {
                        continue;
                    }
                    is_done = false;
                    if !may_move {
                        continue;
                    }
                    let allowed = !(claims.spoilt_for(input) | claims.read);
                    register = self.take(id(input), allowed, self.state.gap, 0)?;
                    self.bring(id(input), register);
                }
                claims.note_read(input, register);
                places[index] = self.registers.allocation(register);
            }
            if is_done {
                break;
            }
        }
        Ok(())
    }

    /// Those that are tied to an input, or written before the inputs are read.
    #[inline]
    fn place_early_results(
        &mut self,
        operands: &[Operand],
        places: &mut [Allocation],
        claims: &mut Claims,
    ) -> Result<(), RegAllocError> {
        let after = self.state.gap + 1;
        for (index, result) in of_kind(operands, OperandKind::Def) {
            let register = match constraint_of(result, operands) {
                Reuse(input) => {
                    let input = claims.swapped.unwrap_or(input);
                    let value = id(operands[input]);
                    let mut register = self.values[value as usize].register;
                    let taken = claims.replaced | claims.written | claims.read_late;
                    if only(register) & !taken == 0 || !self.dies(value) {
                        register = self.take(id(result), claims.untouched(), after, 0)?;
                        self.copy(value, register);
                    }
                    places[input] = self.registers.allocation(register);
                    register
                }
                _ if places[index].is_some() || result.pos() == OperandPos::Late => continue,
                _ => self.take(id(result), claims.untouched(), after, 0)?,
            };
            claims.read |= only(register);
            claims.written |= only(register);
            places[index] = self.registers.allocation(register);
        }
        Ok(())
    }

    #[inline]
    fn place_late_results(
        &mut self,
        operands: &[Operand],
        places: &mut [Allocation],
        claims: &mut Claims,
    ) -> Result<(), RegAllocError> {
        for (index, result) in of_kind(operands, OperandKind::Def) {
            if self.values[id(result) as usize].origin == Origin::Constant {
                self.slots.constants.push(id(result));
            } else if places[index].is_none() {
                // Many machines have a shorter form for a result in its input's register.
                let allowed = !(claims.written | claims.read_late);
                let register = self.take(id(result), allowed, self.state.gap + 1, claims.read)?;
                claims.written |= only(register);
                places[index] = self.registers.allocation(register);
            }
        }
        Ok(())
    }

    #[inline]
    fn define_results(&mut self, operands: &[Operand], places: &[Allocation], has_fixed: bool) {
        for (index, result) in of_kind(operands, OperandKind::Def) {
            if let Some(name) = places[index].as_reg() {
                self.define(id(result), self.registers.named(name));
            }
        }
        if has_fixed && !self.is_at_branch() {
            of_kind(operands, OperandKind::Def).for_each(|(_, result)| self.send_home(id(result)));
        }
    }

    /// Nothing can be added after the last instruction of a block.
    #[inline(always)]
    fn is_at_branch(&self) -> bool {
        self.state.gap + 2 == self.state.end
    }

    #[inline(always)]
    pub(super) fn define(&mut self, result: u32, register: Register) {
        if !self.dies(result) {
            self.values[result as usize].born_in =
                if self.is_at_branch() { NO_REGISTER } else { register };
            self.hold(result, register, true);
        }
    }

    /// One move now spares one on each path later.
    fn send_home(&mut self, id: u32) {
        let (home, value) = (self.bundle_of(id).home, &self.values[id as usize]);
        if value.register != NO_REGISTER && only(home) & !self.state.now.occupied != 0 {
            let at = (self.state.inst(), Phase::MovesAfter);
            self.moves.emit(at, Place::Register(value.register), Place::Register(home));
            self.release(id);
            self.hold(id, home, true);
        }
    }
}
