//! Writes the steps of an output: its instructions, and the fragments and macros that it builds.

use super::Writer;
use super::operands::{from_slot, literal};
use crate::model::{self, Implicit, InstStep, Memory, Sort, Value, VarId};
use matcher_runtime::ir::{Flags, Operand, RegFlags, opcode};
use matcher_runtime::table::{Arg, FlagChange, MemoryOf, Span, Step, frame};

fn implicit(&Implicit { reg, def, dead }: &Implicit) -> Arg {
    let mut flags = RegFlags::IMPLICIT;
    flags.set(RegFlags::DEF, def);
    flags.set(RegFlags::LAST, dead);
    literal(Operand::phys(reg).with_flags(flags))
}

impl Writer<'_, '_> {
    pub(super) fn write_steps(&mut self) {
        // A fragment's results are there only once it is built. The last instruction stays last.
        let is_plan = |step: &model::Step| matches!(step, model::Step::Fragment { .. });
        let ready = self.case.steps.iter().rposition(is_plan).map_or(0, |last| last + 1);
        let (before, after) = self.case.steps.split_at(ready);
        before.iter().for_each(|step| self.write_step(step));
        for var in self.case.reread_registers(self.model) {
            let slot = self.slot(var);
            self.steps.push(Step::Reread { slot });
        }
        after.iter().for_each(|step| self.write_step(step));
    }

    fn write_step(&mut self, step: &model::Step) {
        self.step(step);
        self.written.extend(step.writes(self.model));
    }

    fn step(&mut self, step: &model::Step) {
        match step {
            model::Step::Inst(inst) => self.inst(inst),
            model::Step::Set { reg, value } => {
                let args =
                    vec![literal(Operand::phys(*reg).with_flags(RegFlags::DEF)), self.arg(value)];
                self.push_inst(
                    opcode::COPY,
                    1,
                    (Flags::INHERITED, Flags::empty(), None),
                    args,
                    MemoryOf::Nothing,
                );
            }
            model::Step::Constant { result, value } => {
                let (from, def) = (self.number(value), self.define(*result));
                self.steps.push(Step::GenericConstant { def, from });
            }
            model::Step::Fragment { sub, call, .. } => {
                let frame = self.slot(*call);
                self.steps.extend(
                    self.model.subs[*sub]
                        .builds
                        .then_some(Step::Expand { frame, args: Span::default() }),
                );
            }
            model::Step::Macro { result, args, .. } => {
                let frame = self.slot(*result);
                let mut passed =
                    vec![self.destination(*result).map_or(literal(Operand::NO_REG), from_slot)];
                for (position, arg) in (frame::RESULTS + 1..).zip(args) {
                    passed.push(if matches!(arg.value, Value::Imm(_)) {
                        from_slot(frame.wrapping_add(position))
                    } else {
                        self.arg(arg)
                    });
                }
                self.steps.push(Step::Expand { frame, args: self.filler.pools.args.add(passed) });
                self.temps.push((*result, frame.wrapping_add(frame::RESULTS)));
            }
        }
    }

    fn inst(&mut self, inst: &InstStep) {
        let early = self.model.inst(inst.opcode).map_or(&[][..], |decl| &decl.early);
        let mut args =
            Vec::with_capacity(inst.results.len() + inst.inputs.len() + inst.implicit.len());
        for (position, &temp) in inst.results.iter().enumerate() {
            let flags = if early.contains(&position) {
                RegFlags::DEF | RegFlags::EARLY_CLOBBER
            } else {
                RegFlags::DEF
            };
            args.push(Arg {
                bits: Operand(0).with_flags(flags),
                slot: self.define(temp),
                class: self.class_of(temp),
                uses: 0,
            });
        }
        inst.inputs.iter().for_each(|input| args.push(self.arg(input)));
        args.extend(inst.implicit.iter().map(implicit));
        let root = self.case.root().map(|root| root.var);
        let memory = match &inst.memory {
            Memory::Nothing => MemoryOf::Nothing,
            &Memory::Constant(source, bytes) => MemoryOf::Constant(source, bytes),
            Memory::Of(insts) if insts.iter().all(|&inst| Some(inst) == root) => MemoryOf::Root,
            Memory::Of(insts) => {
                let nested = insts
                    .iter()
                    .filter(|&&inst| Some(inst) != root)
                    .map(|&inst| from_slot(self.slot(inst)))
                    .collect();
                MemoryOf::Merged(
                    self.filler.pools.args.add(nested),
                    insts.iter().any(|&inst| Some(inst) == root),
                )
            }
        };
        let flags_of = inst.keep_from.map(|from| self.slot(from));
        self.push_inst(
            inst.opcode,
            inst.results.len() as u8,
            (inst.keep, inst.flags, flags_of),
            args,
            memory,
        );
    }

    fn push_inst(
        &mut self,
        opcode: matcher_runtime::ir::Opcode,
        defs: u8,
        (keep, set, flags_of): (Flags, Flags, Option<u8>),
        args: Vec<Arg>,
        memory: MemoryOf,
    ) {
        self.store_last_args();
        let flags = self.filler.pools.flag_change(FlagChange { keep, set });
        let mut rests = (0..)
            .map(VarId)
            .zip(&self.case.vars)
            .filter(|(_, var)| var.sort == Sort::Rest)
            .filter_map(|(var, _)| {
                self.filler.slots.known(self.filler.places, self.rule.places[var.0 as usize]?)
            });
        let spreads = rests.any(|slot| args.iter().any(|arg| arg.slot == slot));
        self.steps.push(Step::Inst {
            opcode,
            spreads,
            defs,
            flags_of,
            flags,
            args: Span::default(),
            memory,
        });
        self.last_args = args;
    }
}
