//! The target's instructions, and the pseudos that selection leaves.

use super::plain::Shape;
use super::{Action, Builder, Step};
use crate::error::{Error, Result};
use crate::machine::CLASSES;
use matcher_runtime::ir::{self, Effects, Inst, OperandValue, RegFlags, opcode};
use matcher_runtime::table::{Job, OperandRow};
use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet, VReg};

impl Builder<'_> {
    /// One of the target's.
    #[inline(always)]
    pub(super) fn inst(&mut self, inst: Inst, shape: Shape) -> Result<()> {
        self.program.has_calls |= shape.effects.contains(Effects::CALL);
        let (first, clobbers) = (self.program.operands.len(), self.operands(inst, shape)?);
        let (is_constant, commutes) = match self.program.operands[first..] {
            [only] if only == Operand::reg_def(only.vreg()) => {
                (self.is_constant(inst, shape.effects), false)
            }
            [result, _, _] if shape.commutes => {
                (false, result == Operand::reg_reuse_def(result.vreg(), 1))
            }
            _ => (false, false),
        };
        let (action, operands) = (Action::Inst(inst), self.program.operands.len() as u32);
        self.program.steps.push(Step { action, is_constant, commutes, operands, clobbers });
        Ok(())
    }

    #[inline(never)]
    pub(super) fn pseudo(&mut self, inst: Inst) -> Result<()> {
        use opcode::*;
        let own = self.function.opcode(inst);
        match (own, self.function.operands(inst)) {
            (COPY | COPY_TO_REGCLASS | KILL | ARITH_FENCE, &[to, from, ..]) => self.copy(to, from),
            (EXTRACT_SUBREG, &[to, from, part]) | (SUBREG_TO_REG, &[to, _, from, part]) => {
                self.check_part(part)?;
                self.copy(to, from)
            }
            (INSERT_SUBREG, &[to, whole, from, part])
                if self.program.undefined.binary_search(&self.value(whole)?).is_ok() =>
            {
                self.check_part(part)?;
                self.forget_undefined(whole);
                self.copy(to, from)
            }
            (IMPLICIT_DEF | INIT_UNDEF, &[def, ..]) if def.as_reg().is_some() => {
                let value = self.define(def.as_reg().unwrap_or(ir::Reg(0)))?;
                self.program.undefined.push(value);
                self.program.operands.push(Operand::reg_def(value));
                self.step(Action::Undefined, 0);
                self.program
                    .steps
                    .last_mut()
                    .into_iter()
                    .for_each(|step| step.is_constant = own == IMPLICIT_DEF);
                Ok(())
            }
            (LIFETIME_START | LIFETIME_END | MEMBARRIER | FAKE_USE | JUMP_TABLE_DEBUG_INFO, _) => {
                Ok(())
            }
            _ if own.is_debug() => Ok(()),
            _ => {
                let name = self.machine.target.opcode_name(own).unwrap_or("a foreign instruction");
                Err(Error::unsupported(format_args!("the emitter cannot take this {name}")))
            }
        }
    }

    /// Whether an instruction that reads no virtual register gives the same value wherever it stands.
    fn is_constant(&self, inst: Inst, effects: Effects) -> bool {
        let is_fixed = |access: &ir::MemOperand| access.source != ir::MemSource::Unknown;
        let is_steady = |operand: &ir::Operand| {
            let row = operand.as_phys().map(|reg| (reg, self.machine.target.register(reg)));
            row.is_none_or(|(reg, row)| {
                !operand.is_def()
                    && reg != self.machine.stack.pointer
                    && row.is_some_and(|row| row.reserved)
            })
        };
        (effects.is_empty()
            || effects == Effects::LOAD && self.function.memory(inst).first().is_some_and(is_fixed))
            && self.function.inputs(inst).iter().all(is_steady)
    }

    fn check_part(&self, part: ir::Operand) -> Result<()> {
        match self.function.value(part) {
            OperandValue::SubregIndex(subreg) => self.check_low(subreg),
            _ => Err(Error::invalid("expected a subregister index")),
        }
    }

    /// Takes back the last step, if it only made an undefined value for this one use.
    fn forget_undefined(&mut self, operand: ir::Operand) {
        let program = &mut *self.program;
        let is_only_use = |reg: ir::Reg| {
            let data = self.function.reg(reg);
            data.uses() == 1
                && data.def().is_some_and(|def| {
                    matches!(self.function.opcode(def), opcode::IMPLICIT_DEF | opcode::INIT_UNDEF)
                })
                && program
                    .operands
                    .last()
                    .is_some_and(|last| last.vreg() == program.values[reg.0 as usize])
        };
        if matches!(program.steps.last(), Some(last) if matches!(last.action, Action::Undefined))
            && operand.as_reg().is_some_and(is_only_use)
        {
            program.steps.pop();
            program.operands.pop();
            program.undefined.pop();
            program.value_count -= 1;
        }
    }

    pub(super) fn copy(&mut self, to: ir::Operand, from: ir::Operand) -> Result<()> {
        let is_high = |own: ir::Operand| {
            let row =
                own.as_phys().and_then(|reg| self.machine.table.storage.get(usize::from(reg.0)));
            row.is_some_and(|row| row.offset != 0)
        };
        if is_high(to) || is_high(from) || to.subreg() != 0 {
            return Err(Error::unsupported(
                "a copy names a part that is not the low part of its register",
            ));
        }
        let mut value = match from.as_phys().filter(|&reg| self.allocated(reg).is_none()) {
            Some(reg) => {
                let class = self.file_of(reg)?;
                let value = self.new_value(class);
                self.program.operands.push(Operand::reg_def(value));
                self.step(Action::Read(reg), 0);
                value
            }
            None => self.value(from)?,
        };
        let (class, bits) = match (to.as_reg(), to.as_phys()) {
            (Some(reg), _) => self.home(reg)?,
            (_, Some(reg)) => {
                (self.file_of(reg)?, self.machine.table.storage[usize::from(reg.0)].bits)
            }
            _ => return Err(Error::invalid("a copy has no register to write")),
        };
        if class != value.class() {
            let source = from.as_reg().map_or(Ok(bits), |reg| self.home(reg).map(|home| home.1))?;
            let job = |bits| Job::Transfer(class as u8, value.class() as u8, bits);
            let (lines, _) = self.machine.sized_job(job, bits.min(source))?;
            let moved = self.new_value(class);
            self.program.operands.extend([Operand::reg_def(moved), Operand::reg_use(value)]);
            self.step(Action::Transfer(lines), 0);
            value = moved;
        }
        match (to.as_reg(), to.as_phys().map(|reg| (reg, self.allocated(reg)))) {
            (Some(reg), _) => self.program.values[reg.0 as usize] = value,
            (_, Some((_, Some(own)))) => self.program.held[own.index()] = value,
            (_, Some((reg, None))) => {
                self.note_write(reg);
                self.program.operands.push(Operand::reg_use(value));
                self.step(Action::Write(reg), 0);
            }
            _ => {}
        }
        Ok(())
    }

    fn file_of(&mut self, reg: ir::PhysReg) -> Result<regalloc2::RegClass> {
        let home = self.machine.target.register(reg).and_then(|row| self.machine.home(row.class));
        let (file, bits) =
            home.ok_or_else(|| Error::unsupported("a copy names a register of no allocated bank"))?;
        self.program.widths[file] = self.program.widths[file].max(bits);
        Ok(CLASSES[file])
    }

    /// Notes a write to a register that is not allocated.
    fn note_write(&mut self, reg: ir::PhysReg) {
        let whole = self.machine.table.storage.get(usize::from(reg.0)).map(|row| row.whole);
        self.program.has_calls |= whole.is_some() && whole == self.machine.stack.link;
    }

    /// Adds the operands of a target instruction, and gives the entry of what else it overwrites.
    #[inline(always)]
    pub(super) fn operands(&mut self, inst: Inst, shape: Shape) -> Result<u32> {
        let first = self.program.operands.len();
        match self.plain_operands(inst, shape) {
            Some(false) => Ok(0),
            Some(true) => self.physical_operands(inst),
            None => {
                self.program.operands.truncate(first);
                self.any_operands(inst)
            }
        }
    }

    #[inline(never)]
    fn any_operands(&mut self, inst: Inst) -> Result<u32> {
        let (machine, own) = (self.machine, self.function.opcode(inst));
        let Some((row, traits)) = machine.target.own_opcode(own).zip(machine.traits(own)) else {
            return Err(Error::unsupported("a generic branch is left after selection"));
        };
        let rows = &machine.table.operands[row.operands.range()];
        let (count, defs) = (self.function.operands(inst).len(), usize::from(row.defs));
        if rows.get(defs).is_some_and(|first| first.tied_to.is_some()) {
            self.make_virtual(inst, defs)?;
        }
        let is_tied = traits.untied.is_none() || !self.has_only_dead_implicit_defs(inst);
        let (first, mut has_physical) = (self.program.operands.len(), false);
        let mut pinned = PRegSet::empty();
        for at in 0..count {
            let operand = self.function.operands(inst)[at];
            let Some(reg) = operand.as_reg() else {
                has_physical |= operand.as_phys().is_some();
                continue;
            };
            let row = rows.get(at).filter(|row| row.implicit.is_none());
            let row =
                row.ok_or_else(|| Error::unsupported("an instruction has an undeclared operand"))?;
            let constraint = match machine.restriction(row.class) {
                None => OperandConstraint::Reg,
                Some(members) => self.pin(inst, row, members, &mut pinned)?,
            };
            let new = if at < defs {
                let pos =
                    if traits.early >> at & 1 != 0 { OperandPos::Early } else { OperandPos::Late };
                Operand::new(self.define(reg)?, constraint, OperandKind::Def, pos)
            } else if let Some(def) = row.tied_to.filter(|_| is_tied) {
                let (input, operands) =
                    (self.program.operands.len() - first, &mut self.program.operands);
                let def = &mut operands[first + usize::from(def)];
                *def = Operand::reg_reuse_def(def.vreg(), input);
                Operand::new(self.value(operand)?, constraint, OperandKind::Use, OperandPos::Early)
            } else {
                let pos = if traits.early == 0 { OperandPos::Early } else { OperandPos::Late };
                Operand::new(self.value(operand)?, constraint, OperandKind::Use, pos)
            };
            self.program.operands.push(new);
        }
        if has_physical { self.physical_operands(inst) } else { Ok(0) }
    }

    fn has_only_dead_implicit_defs(&self, inst: Inst) -> bool {
        let mut defs = self.function.inputs(inst).iter().filter(|operand| operand.is_def());
        defs.all(|def| def.flags().contains(RegFlags::LAST))
    }

    /// A tied input must be a value, even if it is the register that always holds zero.
    fn make_virtual(&mut self, inst: Inst, at: usize) -> Result<()> {
        let function = &mut *self.function;
        let tied = function.operands(inst)[at];
        if let Some(row) = tied.as_phys().and_then(|reg| self.machine.target.register(reg)) {
            let reg = function.add_class_reg(self.machine.target, row.class);
            function.set_operand(inst, at, ir::Operand::reg(reg));
            self.program.values.resize(function.regs().len(), VReg::invalid());
            return self.copy(ir::Operand::def(reg), tied);
        }
        Ok(())
    }

    /// The allocator knows whole files only, so an operand of a smaller class gets one fixed member.
    #[cold]
    fn pin(
        &self,
        inst: Inst,
        row: &OperandRow,
        members: u64,
        pinned: &mut PRegSet,
    ) -> Result<OperandConstraint> {
        let class = CLASSES[self.machine.home(row.class).map_or(0, |home| home.0)];
        let named =
            self.function.operands(inst).iter().filter_map(|own| self.allocated(own.as_phys()?));
        let taken = *pinned | named.chain(self.withheld).collect();
        let mut members =
            (0..PReg::MAX).filter(|at| members >> at & 1 != 0).map(|at| PReg::new(at, class));
        let Some(free) = members.find(|&own| !taken.contains(own)) else {
            let name = self.machine.target.class_name(row.class).unwrap_or_default();
            return Err(Error::unsupported(format_args!(
                "too few registers of `{name}` are allocated"
            )));
        };
        pinned.add(free);
        Ok(OperandConstraint::FixedReg(free))
    }

    #[inline(never)]
    fn physical_operands(&mut self, inst: Inst) -> Result<u32> {
        let (mut read, mut written, mut kept) =
            (PRegSet::empty(), PRegSet::empty(), PRegSet::empty());
        let mut is_any_written = false;
        for at in 0..self.function.operands(inst).len() {
            let operand = self.function.operands(inst)[at];
            let Some(reg) = operand.as_phys() else { continue };
            match (self.allocated(reg), operand.is_def()) {
                (None, true) => self.note_write(reg),
                (None, false) => {}
                (Some(own), true) => {
                    is_any_written = true;
                    (if operand.flags().contains(RegFlags::LAST) {
                        &mut written
                    } else {
                        &mut kept
                    })
                    .add(own);
                }
                (Some(own), false)
                    if !read.contains(own) && !operand.flags().contains(RegFlags::UNDEF) =>
                {
                    read.add(own);
                    self.program.operands.push(Operand::reg_fixed_use(self.value(operand)?, own));
                }
                (Some(_), false) => {}
            }
        }
        if !is_any_written {
            return Ok(0);
        }
        for own in kept {
            let value = self.new_value(own.class());
            self.program.held[own.index()] = value;
            self.program.operands.push(Operand::reg_fixed_def(value, own));
        }
        self.program.overwritten.union_from(written);
        Ok(self.add_clobbers(written & kept.invert()))
    }
}
