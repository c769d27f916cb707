//! Builds single instructions: their operands, classes, flags and memory operands.

use super::matcher::rest_of;
use super::template::Site;
use super::{Context, Declined, State};
use crate::Target;
use crate::ir::{
    Class, Effects, Flags, Function, Inst, InstData, MemFlags, MemOperand, Operand, RegFlags, Run,
    tag,
};
use crate::table::{Arg, MemoryOf, Op, Span, Step, frame};

fn flags_of(target: &Target, mask: u16, inherited: Flags) -> Flags {
    let mask = target.table().masks[mask as usize];
    Flags(inherited.0 & mask as u32 | (mask >> 32) as u32)
}

/// Counts the use of a register and narrows its class. Says whether it may need a copy instead.
#[inline(always)]
fn constrain(target: &Target, function: &mut Function, operand: Operand, arg: &Arg) -> bool {
    let Some(reg) = function.reg_mut(operand) else {
        return (operand.tag() == tag::PHYS) & (arg.class != Class::ANY);
    };
    reg.uses = reg.uses.wrapping_add(arg.uses.into());
    let class = target.meet(reg.class, arg.class);
    if class != Class::CLASH {
        reg.class = class;
    }
    class == Class::CLASH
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
        if !is_part && class.is_none_or(|class| target.meet(class, arg.class) == class) {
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
    #[inline(always)]
    pub(super) fn arg(&self, arg: &Arg, base: usize) -> Operand {
        let bound = self.slots.get(base + arg.slot as usize).with_flags(RegFlags::empty());
        Operand(core::hint::select_unpredictable(arg.slot == Arg::LITERAL, 0, bound.0) | arg.bits.0)
    }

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
            Op::Build { len, defs, release, opcode, flags, args } => {
                let args = &table.args[Span(args, len.into()).range()];
                let first = function.operands.len() as u32;
                let mut clash = false;
                for arg in args {
                    let operand = self.arg(arg, 0);
                    clash |= constrain(target, function, operand, arg);
                    function.operands.push(operand);
                }
                let mut released = release % (1 << frame::GROUP);
                while released != 0 {
                    if let Some(reg) =
                        function.reg_mut(self.slots.get(released.trailing_zeros() as usize))
                    {
                        reg.uses = reg.uses.wrapping_sub(1);
                    }
                    released &= released - 1;
                }
                let data = &mut function.insts[root.0 as usize];
                data.flags_and_defs = InstData::pack(flags_of(target, flags, data.flags()), defs);
                (data.opcode, data.first, data.len) = (opcode, first, len.into());
                if clash {
                    copy_clashes(target, function, root, args);
                }
                Ok(())
            }
            Op::Accept { template } => self.build_template(context, function, root, template),
            _ => Ok(()),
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
        let Step::Inst { opcode, defs, flags_of: source, flags, args, memory } = *step else {
            return;
        };
        let args = &target.table().args[args.range()];
        let inst = Inst(function.insts.len() as u32);
        let first = function.operands.len();
        let mut clash = false;
        for arg in args {
            let operand = self.arg(arg, site.base);
            if operand.tag() == tag::REST {
                let room = InstData::MAX_OPERANDS
                    - args.len()
                    - (function.operands.len() - first).min(InstData::MAX_OPERANDS - args.len());
                for index in 0..rest_of(function, operand).len().min(room) {
                    let operand = rest_of(function, operand)[index];
                    constrain(target, function, operand, &Arg { class: Class::ANY, ..*arg });
                    function.operands.push(operand);
                }
                continue;
            }
            clash |= constrain(target, function, operand, arg);
            if let Some(reg) = function.reg_mut(operand).filter(|_| operand.is_def()) {
                reg.def = inst;
            }
            function.operands.push(operand);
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
        function.reg_of(self.slots.get(slot))?.def()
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
    /// Adds an instruction's memory operands to the run that is growing from `start`.
    fn repeat_memory(&mut self, inst: Inst, start: usize) {
        let Run { start: first, len } = self.memory_runs[self.inst(inst).memory as usize].operands;
        // No real merge comes near this; it keeps a hostile table from doubling runs without end.
        if self.mem_operands.len() - start + len as usize <= u8::MAX.into() {
            self.mem_operands.extend_from_within(first as usize..(first + len) as usize);
        }
    }
}
