//! Making a frame and leaving it, with a note for the unwinder after each step.

use super::Pen;
use crate::compiled::Unwind;
use crate::encode::{Arg, Label};
use crate::error::{Error, Result};
use crate::frame::Saved;
use matcher_runtime::ir::PhysReg;
use matcher_runtime::table::{Job, Span};

impl Pen<'_, '_> {
    fn note(&mut self, change: Unwind) {
        if self.has_unwind_table {
            let label = self.assembler.here();
            self.notes.unwind.push((label, change));
        }
    }

    fn note_of(&mut self, register: PhysReg, change: impl FnOnce(u16) -> Unwind) -> Result<()> {
        match self.input.machine.table.storage[usize::from(register.0)].dwarf {
            Some(number) => self.note(change(number)),
            None if self.has_unwind_table && self.input.machine.stack.elf_machine != 0 => {
                let name = self.input.machine.target.register_name(register).unwrap_or_default();
                return Err(Error::unsupported(format_args!(
                    "the register `{name}` has no `dwarf` number"
                )));
            }
            None => {}
        }
        Ok(())
    }

    fn note_saved(&mut self, saved: &[Saved]) -> Result<()> {
        saved.iter().try_for_each(|own| {
            self.note_of(own.register, |number| Unwind::Saved(number, -(own.depth as i32)))
        })
    }

    /// Moves the stack pointer between depths, and notes that if the frame's base is found from it.
    fn descend(&mut self, from: u32, to: u32, is_noted: bool) -> Result<()> {
        let pointer = self.input.machine.stack.pointer;
        self.add(pointer, pointer, i64::from(from) - i64::from(to))?;
        if is_noted && from != to {
            self.note(Unwind::Depth(to as i32));
        }
        Ok(())
    }

    /// Points the frame pointer at its place, if it is among the registers that were just saved.
    fn set_frame_pointer(&mut self, saved: &[Saved], depth: u32) -> Result<bool> {
        let stack = self.input.machine.stack;
        let is_saved = |_: &i64| saved.iter().any(|own| own.register == stack.frame_pointer);
        let Some(pointer) = self.frame.pointer.filter(is_saved) else { return Ok(false) };
        self.add(stack.frame_pointer, stack.pointer, i64::from(depth) - pointer)?;
        self.note_of(stack.frame_pointer, |number| Unwind::Base(number, pointer as i32))
            .map(|()| true)
    }

    pub(super) fn prologue(&mut self) -> Result<()> {
        let (machine, frame) = (self.input.machine, self.frame);
        let (stack, (pushed, stored)) = (machine.stack, frame.saved.split_at(frame.pushed));
        let (mut depth, mut is_anchored) = (frame.at_entry, false);
        for own in pushed.chunks(1) {
            self.lines(
                machine.jobs.push_and_pop.unwrap_or_default().0,
                &[Arg::Reg(own[0].register)],
                None,
            )?;
            depth = own[0].depth;
            if !is_anchored {
                self.note(Unwind::Depth(depth as i32));
            }
            self.note_saved(own)?;
            is_anchored |= self.set_frame_pointer(own, depth)?;
        }
        self.descend(depth, frame.while_saving, !is_anchored)?;
        self.transfer_all(stored, Job::Store, Job::StorePair)?;
        self.note_saved(stored)?;
        is_anchored |= self.set_frame_pointer(stored, frame.while_saving)?;

        let rest = frame.size - frame.while_saving;
        let Some(probe) = (rest >= stack.page).then(|| machine.find(Job::Probe)).flatten() else {
            return self.descend(frame.while_saving, frame.size, !is_anchored);
        };
        let base = |number| Unwind::Base(number, frame.size as i32);
        self.add(stack.scratch, stack.pointer, -i64::from(rest))?;
        if !is_anchored {
            self.note_of(stack.scratch, base)?;
        }
        self.lines(probe, &[Arg::Reg(stack.scratch)], None)?;
        if is_anchored { Ok(()) } else { self.note_of(stack.pointer, base) }
    }

    /// Stores or loads saved registers, two at a time where the target can.
    fn transfer_all(
        &mut self,
        mut saved: &[Saved],
        one: fn(u8, u32) -> Job,
        two: fn(u8, u32) -> Job,
    ) -> Result<()> {
        let machine = self.input.machine;
        let place = |own: &Saved| {
            (machine.stack.pointer, i64::from(self.frame.while_saving) - i64::from(own.depth))
        };
        while let [high, rest @ ..] = saved {
            let pair = rest.first().filter(|low| (low.file, low.bits) == (high.file, high.bits));
            if let Some((low, lines)) = pair.zip(machine.find(two(high.file, high.bits))) {
                let (base, offset) = place(low);
                self.lines(
                    lines,
                    &[low.register, high.register, base].map(Arg::Reg),
                    Some((2, offset)),
                )?;
                saved = &rest[1..];
            } else {
                self.access(machine.job(one(high.file, high.bits))?, high.register, place(high))?;
                saved = rest;
            }
        }
        Ok(())
    }

    /// Undoes the prologue, and leaves by a return or a tail call.
    pub(super) fn leave(&mut self, lines: Span, params: &[Arg], next: Label) -> Result<()> {
        let (machine, frame) = (self.input.machine, self.frame);
        let (stack, (pushed, stored)) = (machine.stack, frame.saved.split_at(frame.pushed));
        let is_interrupted = frame.size != frame.at_entry
            && (next.0 as usize) < self.input.program.graph.nodes.len();
        if is_interrupted {
            self.note(Unwind::Remember);
        }
        match frame.pointer {
            Some(pointer) if self.input.placed.is_dynamic => {
                self.add(
                    stack.pointer,
                    stack.frame_pointer,
                    pointer - i64::from(frame.while_saving),
                )?;
            }
            pointer => self.descend(frame.size, frame.while_saving, pointer.is_none())?,
        }
        if frame.pointer.is_some() {
            self.note_of(stack.pointer, |number| Unwind::Base(number, frame.while_saving as i32))?;
        }
        self.transfer_all(stored, Job::Load, Job::LoadPair)?;
        self.descend(
            frame.while_saving,
            pushed.last().map_or(frame.at_entry, |own| own.depth),
            true,
        )?;
        stored.iter().try_for_each(|own| self.note_of(own.register, Unwind::Restored))?;
        for own in pushed.iter().rev() {
            self.lines(
                machine.jobs.push_and_pop.unwrap_or_default().1,
                &[Arg::Reg(own.register)],
                None,
            )?;
            self.note(Unwind::Depth((own.depth - machine.word) as i32));
        }
        self.lines(lines, params, None)?;
        if is_interrupted {
            self.note(Unwind::Recall);
        }
        Ok(())
    }
}
