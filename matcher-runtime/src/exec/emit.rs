//! Builds single instructions: their operands, classes, flags and memory operands.

use super::rare::rest_of;
use super::state::Frame;
use super::template::Site;
use super::{Context, Declined, State};
use crate::Target;
use crate::ir::{
    Class, Effects, Flags, Function, Inst, InstData, MemFlags, MemOperand, Operand, RegFlags, Run,
    View, tag,
};
use crate::table::{Arg, MemoryOf, Op, Span, Step, Table};
use alloc::vec::Vec;

fn flags_of(target: &Target, mask: u16, inherited: Flags) -> Flags {
    let mask = target.table().masks[mask as usize];
    Flags(inherited.0 & mask as u32 | (mask >> 32) as u32)
}

/// Adds operands to the pool, counting the uses of registers and narrowing their classes. Says
/// whether some register may need a copy instead, or does nothing if the pool has no room.
#[inline(always)]
fn add_operands(table: &Table, view: &mut View, frame: &Frame, args: &[Arg]) -> Option<bool> {
    let places = view.operands.get_mut(*view.filled..)?.get_mut(..args.len())?;
    *view.filled += args.len();
    let (meet, ids) = (&table.meet[..], table.class_ids());
    let mut clash = false;
    for (place, arg) in places.iter_mut().zip(args) {
        let operand = arg.value(frame);
        *place = operand;
        if let Some(reg) = view.regs.get_mut(operand.reg_key()) {
            reg.uses = reg.uses.wrapping_add(arg.uses.into());
            match meet.get(usize::from(reg.class.0) * ids + usize::from(arg.class.0)) {
                None | Some(&Class::CLASH) => clash = note_clash(),
                Some(&class) => reg.class = class,
            }
        } else if arg.class != Class::ANY && operand.tag() == tag::PHYS {
            clash = note_clash();
        }
    }
    Some(clash)
}

/// Runs the `Build` at a position. The result is that of `add_operands`.
#[inline(always)]
pub(crate) fn build_in_place(
    table: &Table,
    view: &mut View,
    state: &mut State,
    root: Inst,
    position: u32,
) -> Option<bool> {
    let Op::Build { quiet, len, release, opcode, keep, args, .. } = table.code[position as usize]
    else {
        return None;
    };
    let (first, frame) = (*view.filled as u32, state.slots.frame_for_args(0));
    let clash = add_operands(table, view, frame, &table.args[Span(args, len.into()).range()])?;
    let mut released = release;
    while released != 0 {
        if let Some(reg) = view.regs.get_mut(frame[released.trailing_zeros() as usize].reg_key()) {
            reg.uses = reg.uses.wrapping_sub(1);
        }
        released &= released - 1;
    }
    let data = &mut view.insts[root.0 as usize];
    let flags = Flags(data.flags().0 & keep | (u32::from(quiet) * Flags::NOFPEXCEPT.0));
    data.flags_and_defs = InstData::pack(flags, len.min(data.defs() as u8));
    (data.opcode, data.first, data.len) = (opcode, first, len.into());
    Some(clash)
}

/// Keeps the rare way out of the loop's straight line.
#[cold]
#[inline(always)]
fn note_clash() -> bool {
    true
}

/// Puts the operands that the last `Rest` among the new ones stands for in its place.
#[cold]
fn spread_rest(function: &mut Function, first: usize) {
    let Some(at) =
        function.operands[first..].iter().rposition(|operand| operand.tag() == tag::REST)
    else {
        return;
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
        if arg.slot == Arg::LITERAL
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
    /// Builds the output of the match that ended at `position`.
    #[inline(always)]
    pub(crate) fn build(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        root: Inst,
        position: u32,
    ) -> Result<(), Declined> {
        let target = context.target;
        let table = target.table();
        match table.code[position as usize] {
            Op::Build { unless_planned: true, .. } if !self.plans.is_empty() => match table.code
                [position as usize + 1]
            {
                Op::Accept { template } => self.build_template(context, function, root, template),
                _ => Ok(()),
            },
            Op::Build { len, .. } => {
                function.operands.reserve(len.into());
                if build_in_place(table, &mut function.view(), self, root, position) == Some(true) {
                    State::mend_clashes(target, function, root, position);
                }
                Ok(())
            }
            Op::Accept { template } => self.build_template(context, function, root, template),
            _ => Ok(()),
        }
    }

    /// Adds the copies that the `Build` at a position turned out to need.
    pub(crate) fn mend_clashes(
        target: &Target,
        function: &mut Function,
        root: Inst,
        position: u32,
    ) {
        if let Op::Build { len, args, .. } = target.table().code[position as usize] {
            copy_clashes(
                target,
                function,
                root,
                &target.table().args[Span(args, len.into()).range()],
            );
        }
    }

    /// Runs a `Step::Inst`.
    #[inline(always)]
    pub(super) fn build_inst(
        &mut self,
        target: &Target,
        function: &mut Function,
        site: Site,
        step: &Step,
    ) {
        let Step::Inst { opcode, spreads, defs, flags_of: source, flags, args, memory } = *step
        else {
            return;
        };
        let args = &target.table().args[args.range()];
        let inst = Inst(function.insts.len() as u32);
        let first = function.operands.len();
        function.operands.reserve(args.len());
        let clash = add_operands(
            target.table(),
            &mut function.view(),
            self.slots.frame_for_args(site.base),
            args,
        ) == Some(true);
        for operand in function.operands[first..].iter().take(defs.into()) {
            function.regs.get_mut(operand.reg_key()).into_iter().for_each(|reg| reg.def = inst);
        }
        if spreads {
            spread_rest(function, first);
        }
        let source = if source == Arg::LITERAL {
            None
        } else {
            self.def_in(function, site.base + source as usize)
        };
        let flags = flags_of(target, flags, function.inst(source.unwrap_or(site.root)).flags());
        let len = (function.operands.len() - first) as u16;
        let data = InstData {
            opcode,
            len,
            first: first as u32,
            flags_and_defs: InstData::pack(flags, len.min(defs.into()) as u8),
            memory: self.memory(target, function, site, memory),
            ..*function.inst(site.root)
        };
        function.link_new(site.root, data);
        function.properties.has_calls |=
            target.effects(opcode) & (Effects::CALL | Effects::RETURN) == Effects::CALL;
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
    fn memory(
        &self,
        target: &Target,
        function: &mut Function,
        site: Site,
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
