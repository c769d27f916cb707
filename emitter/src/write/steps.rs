//! The steps of a program, and the allocator's moves between them.

use super::Pen;
use super::lines::Displaced;
use crate::allocate::scan::constant_in;
use crate::calls::{Purpose, Site};
use crate::compiled::Referee;
use crate::encode::{Arg, Label};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::program::Action;
use alloc::vec::Vec;
use core::mem::take;
use core::slice::Iter;
use matcher_runtime::ir::{
    Block, Function, Inst, Operand, OperandValue, PhysReg, RegFlags, Symbol, SymbolKind,
};
use matcher_runtime::table::Job;
use regalloc2::{Allocation, Edit, ProgPoint};

impl Pen<'_, '_> {
    /// Writes a node. `next` is the one that follows it in the code.
    #[inline(always)]
    pub(super) fn steps(&mut self, node: usize, next: Label) -> Result<()> {
        let (program, allocation) = (self.input.program, self.input.allocation);
        let all = program.steps_of(node);
        let mut first = allocation.inst_alloc_offsets[all.start] as usize;
        for (step, own) in all.clone().zip(&program.steps[all.clone()]) {
            // What comes after one step comes before the next, too.
            self.moves_up_to(ProgPoint::before(regalloc2::Inst::new(step)))?;
            let given = &allocation.allocs[first..own.operands as usize];
            first = own.operands as usize;
            match own.action {
                // A constant is made where it is needed.
                Action::Inst(_) if own.is_constant && given[0].is_stack() => {}
                Action::Inst(inst) => self.inst(inst, given)?,
                Action::Jump => self.go_on(node, next)?,
                _ => self.other_step(step, given, node, next)?,
            }
        }
        self.moves_up_to(ProgPoint::after(regalloc2::Inst::new(all.end - 1)))
    }

    #[inline(never)]
    fn other_step(
        &mut self,
        step: usize,
        given: &[Allocation],
        node: usize,
        next: Label,
    ) -> Result<()> {
        let (machine, mut given) = (self.input.machine, given.iter());
        match self.input.program.steps[step].action {
            Action::Site(inst, site) => self.site(inst, site, given.as_slice(), node, next),
            Action::Inst(_) | Action::Jump | Action::Undefined => Ok(()),
            Action::Read(from) => {
                let (to, file) = self.next_register(&mut given)?;
                self.copy(to, from, file)
            }
            Action::Write(to) => {
                let (from, file) = self.next_register(&mut given)?;
                self.copy(to, from, file)
            }
            Action::Transfer(lines) => {
                let (to, from) =
                    (self.next_register(&mut given)?.0, self.next_register(&mut given)?.0);
                self.lines(lines, &[Arg::Reg(to), Arg::Reg(from)], None)
            }
            Action::Branches(first) => self.branches(first, &mut given, node, next),
            Action::Unreachable if self.follows_call(step, node) => Ok(()),
            Action::Unreachable => {
                machine.find(Job::Trap).map_or(Ok(()), |lines| self.lines(lines, &[], None))
            }
        }
    }

    /// A call that does not return needs no trap after it.
    fn follows_call(&self, step: usize, node: usize) -> bool {
        let program = self.input.program;
        let above = program.steps[program.steps_of(node).start..step].last();
        matches!(
            above.map(|own| own.action),
            Some(Action::Site(_, Site { purpose: Purpose::Call(_), .. }))
        )
    }

    #[inline(always)]
    fn moves_up_to(&mut self, point: ProgPoint) -> Result<()> {
        while let [(at, Edit::Move { from, to }), rest @ ..] = self.edits
            && *at <= point
        {
            self.edits = rest;
            self.one_move(*from, *to)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn one_move(&mut self, from: Allocation, to: Allocation) -> Result<()> {
        let (machine, jobs) = (self.input.machine, &self.input.program.moves);
        if let Some(constant) = constant_in(self.input.allocation, from) {
            if let Action::Inst(inst) = self.input.program.steps[constant.index()].action {
                self.inst(inst, &[to])?;
            }
            return Ok(());
        }
        let (lines, register, slot) = match (from.as_reg(), to.as_reg()) {
            (Some(from), Some(to)) => {
                let registers = [to, from].map(|own| Arg::Reg(machine.physical(own)));
                return self.lines(jobs[to.class() as usize].copy, &registers, None);
            }
            (Some(own), None) => (jobs[own.class() as usize].store, own, to.as_stack()),
            (None, Some(own)) => (jobs[own.class() as usize].load, own, from.as_stack()),
            (None, None) => return Err(misallocated()),
        };
        self.access(
            lines,
            machine.physical(register),
            self.frame.spill(machine, slot.ok_or_else(misallocated)?),
        )
    }

    #[inline(always)]
    fn next_register(&self, given: &mut Iter<Allocation>) -> Result<(PhysReg, usize)> {
        let own = given.next().and_then(|own| own.as_reg()).ok_or_else(misallocated)?;
        Ok((self.input.machine.physical(own), own.class() as usize))
    }

    #[inline(always)]
    fn inst(&mut self, inst: Inst, given: &[Allocation]) -> Result<()> {
        let (machine, function) = (self.input.machine, self.input.function);
        let (own, operands) = (function.opcode(inst), function.operands(inst));
        let stands_as_it_is = machine.traits(own).is_some_and(|traits| {
            let may_change =
                traits.commutes && given.first() == given.last() || traits.untied.is_some();
            traits.expansion.is_none() && !(may_change && (given.len() < 2 || given[0] != given[1]))
        });
        let mut rest = given.iter();
        let arg = |at: usize| plain_arg(machine, function, *operands.get(at)?, &mut rest);
        if stands_as_it_is && self.input.origins.is_none() && self.assembler.plain(own, arg) {
            return Ok(());
        }
        self.any_inst(inst, given)
    }

    #[inline(never)]
    fn any_inst(&mut self, inst: Inst, given: &[Allocation]) -> Result<()> {
        let (own, mut args) = (self.input.function.opcode(inst), take(&mut self.notes.args));
        let displaced = self.operands(inst, &mut given.iter(), &mut args)?;
        let lines = self.input.machine.traits(own).and_then(|traits| {
            if traits.commutes && args.first() == args.get(2) {
                args.swap(1, 2);
            }
            traits.expansion.or(traits.untied.filter(|_| args.first() != args.get(1)))
        });
        match lines {
            Some(lines) => self.lines(lines, &args, displaced)?,
            None => self.put(own, &mut args, displaced)?,
        }
        (self.notes.args, self.rule) = (args, None);
        Ok(())
    }

    /// Replaces the contents of `args` with an instruction's explicit operands. A block is left as
    /// the label of its number.
    #[inline(always)]
    pub(super) fn operands(
        &mut self,
        inst: Inst,
        given: &mut Iter<Allocation>,
        args: &mut Vec<Arg>,
    ) -> Result<Displaced> {
        let (machine, function) = (self.input.machine, self.input.function);
        self.rule = self.input.origins.and_then(|origins| origins.rule(machine.target, inst));
        args.clear();
        let mut displaced = None;
        for &operand in function.operands(inst) {
            if operand.flags().contains(RegFlags::IMPLICIT) {
                break;
            } else if let Some(Block(number)) = operand.as_block() {
                args.push(Arg::Label(Label(number)));
                continue;
            } else if let Some(arg) = plain_arg(machine, function, operand, given) {
                args.push(arg);
                continue;
            }
            let arg = match function.value(operand) {
                OperandValue::Reg(_) => return Err(misallocated()),
                OperandValue::Symbol(symbol, flag) => self.reference(symbol, flag)?,
                OperandValue::Frame(slot) if displaced.is_none() => {
                    let place = self.frame.slot(machine, slot);
                    let (base, offset) = place.ok_or_else(|| {
                        Error::invalid(format_args!("there is no stack slot {slot}"))
                    })?;
                    displaced = Some((args.len(), offset));
                    Arg::Reg(base)
                }
                other => {
                    return Err(Error::unsupported(format_args!(
                        "the emitter cannot take the operand {other:?}"
                    )));
                }
            };
            args.push(arg);
        }
        Ok(displaced)
    }

    fn reference(&mut self, symbol: Symbol, flag: u16) -> Result<Arg> {
        let (function, addend) = (self.input.function, symbol.offset);
        let label = match symbol.kind {
            SymbolKind::Declared(id, _) if self.input.module.get(id).is_some() => {
                return Ok(self.symbol(Referee::Global(id), flag, addend));
            }
            SymbolKind::External(name) => {
                let name = function.text(name);
                let name = name.strip_prefix('&').unwrap_or(name);
                return Ok(self.symbol(Referee::External(name.into()), flag, addend));
            }
            SymbolKind::Block(block) => Some(self.entry(block)),
            SymbolKind::JumpTable(table) => self.table_label(table),
            SymbolKind::ConstantPool(entry) => self.constant_label(entry),
            _ => None,
        };
        let label = label.ok_or_else(|| {
            Error::invalid("a symbol belongs to neither the module nor the function")
        })?;
        Ok(Arg::Local { label, flag, addend })
    }

    fn site(
        &mut self,
        inst: Inst,
        site: Site,
        given: &[Allocation],
        node: usize,
        next: Label,
    ) -> Result<()> {
        let (machine, (inputs, _)) = (self.input.machine, self.input.placed.registers(site));
        let (pointer, mut rest) = (machine.stack.pointer, given[inputs.len()..].iter());
        match site.purpose {
            Purpose::Arguments => Ok(()),
            Purpose::Call(landing) => {
                self.release(&[])?;
                let (callee, is_direct) = self.callee(inst, &mut rest)?;
                let lines = match machine.jobs.call {
                    Some(lines) if is_direct => lines,
                    _ => machine.job(if is_direct { Job::Call } else { Job::CallIndirect })?,
                };
                self.call(lines, callee, node, landing)?;
                if landing.is_some() { self.go_on(node, next) } else { Ok(()) }
            }
            Purpose::TailCall => {
                self.release(&[])?;
                let (callee, is_direct) = self.callee(inst, &mut rest)?;
                let lines =
                    machine.job(if is_direct { Job::TailCall } else { Job::TailCallIndirect })?;
                self.leave(lines, &[callee], next)
            }
            Purpose::Return => {
                self.release(inputs)?;
                self.leave(machine.jobs.leave, &[], next)
            }
            Purpose::ReadStack => self.add(self.next_register(&mut rest)?.0, pointer, 0),
            Purpose::AboveArguments => {
                self.add(self.next_register(&mut rest)?.0, pointer, self.frame.outgoing.into())
            }
            Purpose::WriteStack | Purpose::LowerStack => {
                let (to, _) = self.next_register(&mut rest)?;
                match machine.find(Job::Probe).filter(|_| site.purpose == Purpose::LowerStack) {
                    Some(lines) => self.lines(lines, &[Arg::Reg(to)], None),
                    None => self.add(pointer, to, 0),
                }
            }
            Purpose::Guard => self.lines(
                machine.job(Job::Guard)?,
                &[Arg::Reg(self.next_register(&mut rest)?.0)],
                None,
            ),
        }
    }

    /// A call's callee, and whether it is a symbol.
    fn callee(&mut self, inst: Inst, rest: &mut Iter<Allocation>) -> Result<(Arg, bool)> {
        let function = self.input.function;
        let last = function.inputs(inst).last().copied().unwrap_or(Operand::NO_REG);
        match function.symbol_of(last) {
            Some(&symbol) => Ok((self.reference(symbol, 0)?, true)),
            None => Ok((Arg::Reg(self.next_register(rest)?.0), false)),
        }
    }

    /// Empties the banks that must be empty between functions, but for the results.
    fn release(&mut self, results: &[regalloc2::PReg]) -> Result<()> {
        for (file, jobs) in self.input.program.moves.iter().enumerate() {
            if let Some(lines) = jobs.release {
                let count = results.iter().filter(|own| own.class() as usize == file).count();
                self.lines(lines, &[Arg::Imm(count as i64)], None)?;
            }
        }
        Ok(())
    }
}

/// An operand that is a register or a number. `given` has the places of the virtual registers.
#[inline(always)]
fn plain_arg(
    machine: &Machine,
    function: &Function,
    operand: Operand,
    given: &mut Iter<Allocation>,
) -> Option<Arg> {
    Some(if operand.as_reg().is_some() {
        Arg::Reg(machine.physical(given.next()?.as_reg()?))
    } else if let Some(register) = operand.as_phys() {
        Arg::Reg(register)
    } else if operand.with_flags(RegFlags::empty()) == Operand::NO_REG {
        Arg::NoReg
    } else {
        Arg::Imm(function.number(operand)? as i64)
    })
}

fn misallocated() -> Error {
    Error::unsupported("the allocator has not given an operand a register")
}
