//! Entry, calls, returns and the other instructions that a convention has placed.

use super::{Action, Builder};
use crate::calls::{Purpose, Site};
use crate::error::{Error, Result};
use matcher_runtime::ir::{Inst, opcode};
use regalloc2::{Operand, OperandConstraint, PReg, PRegSet, VReg};

fn suits(value: VReg, register: PReg) -> Result<VReg> {
    if value.class() == register.class() {
        return Ok(value);
    }
    Err(Error::unsupported("the convention puts a value in another bank than the rules do"))
}

impl Builder<'_> {
    /// Says whether the instruction ends its node.
    #[inline(never)]
    pub(super) fn unplaced(&mut self, node: usize, inst: Inst) -> Result<bool> {
        let site = match self.function.opcode(inst) {
            // Its values are results of the call that unwinds.
            opcode::G_LANDING_PAD => return Ok(false),
            opcode::G_UNREACHABLE if self.program.graph.successors.of(node).is_empty() => {
                self.step(Action::Unreachable, 0);
                return Ok(true);
            }
            _ => self.placed.site(self.function, self.function.inputs(inst)),
        };
        let site = site.ok_or_else(|| Error::invalid("an instruction stands where it cannot"))?;
        let (registers, results) = self.placed.registers(site);
        let tail_callee =
            self.machine.convention.tail_callee.and_then(|reg| self.machine.preg(reg));
        for (at, &input) in self.function.inputs(inst)[1..].iter().enumerate() {
            if input.as_reg().is_none() {
                continue;
            }
            let value = self.value(input)?;
            let fixed = registers
                .get(at)
                .copied()
                .or(tail_callee.filter(|_| site.purpose == Purpose::TailCall));
            self.program.operands.push(match fixed {
                Some(register) => Operand::reg_fixed_use(suits(value, register)?, register),
                None => Operand::reg_use(value),
            });
        }
        let (first, mut written) = (self.program.operands.len(), PRegSet::empty());
        for at in 0..self.function.defs(inst).len() {
            let Some(reg) = self.function.defs(inst)[at].as_reg() else { continue };
            let new = match results.get(at) {
                Some(_) if self.function.reg(reg).uses() == 0 => {
                    self.home(reg)?;
                    continue;
                }
                Some(&register) => {
                    written.add(register);
                    Operand::reg_fixed_def(suits(self.define(reg)?, register)?, register)
                }
                None => Operand::reg_def(self.define(reg)?),
            };
            self.program.operands.push(new);
        }
        self.finish_site(node, (inst, site), first, written)
    }

    fn finish_site(
        &mut self,
        node: usize,
        (inst, site): (Inst, Site),
        first_result: usize,
        mut written: PRegSet,
    ) -> Result<bool> {
        let (mut clobbers, successors) = (0, self.program.graph.successors.of(node).len());
        let ends_node =
            matches!(site.purpose, Purpose::Return | Purpose::TailCall | Purpose::Call(Some(_)));
        if let Purpose::Call(landing) = site.purpose {
            if landing.is_some() {
                self.bring_exception(node, inst, first_result, &mut written)?;
            }
            clobbers = self.add_clobbers(self.machine.clobbered & written.invert());
            self.program.call_clobbers.push(clobbers);
            self.program.has_calls = true;
        } else if ends_node && successors != 0 {
            return Err(Error::invalid("a block that returns has a successor"));
        }
        self.step(Action::Site(inst, site), clobbers);
        Ok(ends_node)
    }

    /// The unwinder's registers are results of the call, and may be those of its ordinary results.
    fn bring_exception(
        &mut self,
        node: usize,
        call: Inst,
        first_result: usize,
        written: &mut PRegSet,
    ) -> Result<()> {
        let (graph, function) = (&self.program.graph, &*self.function);
        let pad = match graph.successors.of(node) {
            [_, pad] if function.next(call).is_none() && !graph.nodes[pad.index()].is_edge => {
                let mut insts = function.insts(graph.nodes[pad.index()].block);
                insts.find(|&inst| function.opcode(inst) == opcode::G_LANDING_PAD)
            }
            _ => None,
        };
        let pad = pad.ok_or_else(|| {
            Error::invalid("a call with a landing needs a landing pad of its own")
        })?;
        let registers = self.machine.convention.exception;
        let registers =
            registers.ok_or_else(|| Error::unsupported("the convention has no `exception`"))?;
        for (at, register) in [registers.0, registers.1].into_iter().enumerate() {
            let def = self.function.defs(pad).get(at).and_then(|def| def.as_reg());
            let Some((def, register)) = def.zip(self.machine.preg(register)) else { continue };
            let is_there =
                |own: &&Operand| own.constraint() == OperandConstraint::FixedReg(register);
            match self.program.operands[first_result..].iter().find(is_there) {
                Some(result) => self.program.values[def.0 as usize] = result.vreg(),
                None if self.function.reg(def).uses() == 0 => {}
                None => {
                    let value = suits(self.define(def)?, register)?;
                    self.program.operands.push(Operand::reg_fixed_def(value, register));
                    written.add(register);
                }
            }
        }
        Ok(())
    }
}
