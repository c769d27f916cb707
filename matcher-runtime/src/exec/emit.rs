//! Builds single instructions: their operands, classes, flags and memory operands.

use super::rare::rest_of;
use super::state::Frame;
use super::template::Site;
use super::{Context, Declined, State};
use crate::ir::{
    Class, Effects, Flags, Function, Inst, InstData, MemFlags, MemOperand, Operand, RegFlags, Run,
    tag,
};
use crate::table::{Arg, FlagChange, MemoryOf, Op, Span, Step, Table};
use crate::{Target, rarely};
use alloc::vec::Vec;

#[inline(always)]
fn flags_of(target: &Target, change: u16, inherited: Flags) -> Flags {
    let FlagChange { keep, set } = target.table().flag_changes[usize::from(change)];
    inherited & keep | set
}

/// Adds operands to the pool, counting the uses of registers and narrowing their classes. Says
/// whether some register may need a copy instead.
#[inline(always)]
fn add_operands(table: &Table, function: &mut Function, frame: &Frame, args: &[Arg]) -> bool {
    let (regs, meet, ids) = (&mut function.regs[..], &table.meet[..], table.class_ids());
    let mut clashes = 0u32;
    for (place, arg) in function.operands.append(args.len()).iter_mut().zip(args) {
        let operand = arg.value(frame);
        *place = operand;
        if let Some(reg) = regs.get_mut(operand.reg_key()) {
            reg.uses = reg.uses.wrapping_add(arg.uses.into());
            match meet.get(usize::from(reg.class.0) * ids + usize::from(arg.class.0)) {
                None | Some(&Class::CLASH) => {
                    rarely();
                    clashes += 1;
                }
                Some(&class) => reg.class = class,
            }
        } else if operand.has_tag(tag::PHYS) {
            clashes += u32::from(arg.class != Class::ANY);
        }
    }
    clashes != 0
}

/// Takes a use from the register in each slot that has a bit.
#[inline(always)]
fn release_slots(function: &mut Function, frame: &Frame, mut slots: u8) {
    while slots != 0 {
        if let Some(reg) = function.reg_mut(frame[slots.trailing_zeros() as usize]) {
            reg.uses = reg.uses.wrapping_sub(1);
        }
        slots &= slots - 1;
    }
}

/// Puts the operands that the last `Rest` among the new ones stands for in its place, and says
/// how many new ones there then are.
#[cold]
fn spread_rest(function: &mut Function, first: usize) -> u16 {
    let Some(at) =
        function.operands[first..].iter().rposition(|operand| operand.has_tag(tag::REST))
    else {
        return (function.operands.len() - first) as u16;
    };
    let room = InstData::MAX_OPERANDS - (function.operands.len() - first - 1);
    let rest: Vec<_> =
        rest_of(function, function.operands[first + at]).iter().copied().take(room).collect();
    for &operand in &rest {
        function.reg_mut(operand).into_iter().for_each(|reg| reg.uses = reg.uses.wrapping_add(1));
    }
    let operands = [&rest, &function.operands[first + at + 1..]].concat();
    function.operands.truncate(first + at);
    function.operands.extend_from_slice(&operands);
    (function.operands.len() - first) as u16
}

/// Routes each register that is outside its operand's class through a copy.
#[cold]
fn copy_clashes(target: &Target, function: &mut Function, inst: Inst, args: &[Arg]) {
    for (index, arg) in args.iter().enumerate().take(function.inst(inst).len.into()) {
        let operand = function.operands(inst)[index];
        let class = match operand.as_phys() {
            Some(phys) => target.register(phys).map(|row| row.class),
            None => function.reg_of(operand).map(|reg| reg.class),
        };
        // A physical register cannot be given a subregister index.
        let is_part = operand.as_phys().is_some() && operand.subreg() != 0;
        if arg.slot == Arg::EMPTY
            || !is_part && class.is_none_or(|class| target.meet(class, arg.class) == class)
        {
            continue;
        }
        let fresh = Operand::reg(function.add_class_reg(target, arg.class));
        let whole = operand.with_flags(RegFlags::empty()).with_subreg(0);
        function.set_operand(
            inst,
            index,
            fresh.with_flags(operand.flags()).with_subreg(operand.subreg()),
        );
        if operand.is_def() {
            function.insert_copy(function.after(inst), inst, whole, fresh);
        } else {
            function.insert_copy(inst, inst, fresh, whole);
        }
    }
}

impl State {
    /// Builds the output of the match that ended at an operation.
    #[inline(always)]
    pub(crate) fn build(
        &mut self,
        target: &Target,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        op: &Op,
    ) -> Result<(), Declined> {
        match op {
            Op::Build { before, template, len, release, opcode, flags, args } => {
                if *before as u8 > u8::from(self.plans.is_empty()) {
                    rarely();
                    self.run_template(context, function, root, *template);
                }
                let data = &mut function.insts[root.0 as usize];
                let flags = flags_of(target, *flags, data.flags());
                data.flags_and_defs = InstData::pack(flags, (*len).min(data.defs() as u8));
                (data.opcode, data.first, data.len) =
                    (*opcode, function.operands.end(), (*len).into());
                let frame = self.slots.frame_for_args(0);
                release_slots(function, frame, *release);
                let args = &target.table().args[Span(*args, (*len).into()).range()];
                if add_operands(target.table(), function, frame, args) {
                    copy_clashes(target, function, root, args);
                }
                Ok(())
            }
            Op::Accept { template } => {
                rarely();
                self.build_template(context, function, root, *template);
                Ok(())
            }
            Op::Decline { reason } => Err(Declined(*reason)),
            _ => Ok(()),
        }
    }

    /// Runs a `Step::Inst`.
    #[inline(never)]
    pub(super) fn build_inst(
        &mut self,
        target: &Target,
        function: &mut Function,
        site: &Site,
        step: &Step,
    ) {
        let Step::Inst { opcode, spreads, defs, flags_of: source, flags, args, memory } = step
        else {
            return;
        };
        let mut data = *function.inst(site.root);
        let mut inherited = data.flags();
        if let Some(source) = source {
            rarely();
            let source = self.def_in(function, site.base + usize::from(*source));
            inherited = source.map_or(inherited, |source| function.inst(source).flags());
        }
        let args = &target.table().args[args.range()];
        (data.opcode, data.first, data.len) = (*opcode, function.operands.end(), args.len() as u16);
        let clash =
            add_operands(target.table(), function, self.slots.frame_for_args(site.base), args);
        if *spreads {
            data.len = spread_rest(function, data.first as usize);
        }
        let defs = data.len.min((*defs).into());
        data.flags_and_defs = InstData::pack(flags_of(target, *flags, inherited), defs as u8);
        data.memory = match memory {
            MemoryOf::Nothing => 0,
            _ => self.memory(target, function, site, *memory),
        };
        let inst = function.link_new(site.root, data);
        for index in data.operand_range().take(defs.into()) {
            let def = function.operands.with_room()[index];
            function.reg_mut(def).into_iter().for_each(|reg| reg.def = inst);
        }
        function.properties.has_calls |=
            target.effects(*opcode) & (Effects::CALL | Effects::RETURN) == Effects::CALL;
        if clash {
            copy_clashes(target, function, inst, args);
        }
    }

    fn def_in(&self, function: &Function, slot: usize) -> Option<Inst> {
        function
            .reg_of(self.slots.get(slot))?
            .def()
            .filter(|def| (def.0 as usize) < function.insts.len())
    }

    /// The run of memory operands for a new instruction.
    #[inline]
    pub(super) fn memory(
        &self,
        target: &Target,
        function: &mut Function,
        site: &Site,
        memory: MemoryOf,
    ) -> u32 {
        let start = function.mem_operands.len();
        match memory {
            MemoryOf::Nothing => return 0,
            MemoryOf::Root => return function.inst(site.root).memory,
            MemoryOf::Merged(args, with_root) => {
                for arg in &target.table().args[args.range()] {
                    if let Some(inst) = self.def_in(function, site.base + arg.slot as usize) {
                        function.repeat_memory(inst, start);
                        function.release_access(inst);
                    }
                }
                if with_root {
                    function.repeat_memory(site.root, start);
                }
            }
            MemoryOf::Constant(source, bytes) => function.mem_operands.push(MemOperand {
                flags: MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT,
                bits: u32::from(bytes) * 8,
                align_log2: bytes.trailing_zeros() as u8,
                source,
                ..MemOperand::default()
            }),
        }
        function.add_memory_run(Run {
            start: start as u32,
            len: (function.mem_operands.len() - start) as u32,
        })
    }
}

impl Function {
    /// Lets a folded load die even if it is volatile: another instruction now makes its access.
    fn release_access(&mut self, load: Inst) {
        let run = self.memory_runs[self.inst(load).memory as usize];
        if run.ordered {
            self.insts[load.0 as usize].memory = self.memory_runs.len() as u32;
            self.memory_runs.push(crate::ir::MemoryRun { ordered: false, ..run });
        }
    }

    /// Adds an instruction's memory operands to the run that is growing from `start`.
    fn repeat_memory(&mut self, inst: Inst, start: usize) {
        let Run { start: first, len } = self.memory_runs[self.inst(inst).memory as usize].operands;
        // No real merge comes near this; it keeps a hostile table from doubling runs without end.
        if self.mem_operands.len() - start + len as usize <= u8::MAX.into() {
            self.mem_operands.extend_from_within(first as usize..(first + len) as usize);
        }
    }
}
