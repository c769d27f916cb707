//! Where everything lies in a function's frame.
//!
//! A *depth* is a distance down from the frame's base, where the stack pointer was before the call:
//!
//! ```text
//!           the caller's arguments
//! base ->   variadic arguments, in a convention that saves them here
//!           the return address, the frame pointer and the other saved registers
//!           the stack protector's secret
//!           slots: arrays that it guards, then the rest, each with the largest first
//!           spilled values
//!           whatever is allocated as the function runs
//! sp   ->   the arguments of calls
//! ```

use crate::calls::Placed;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::program::Program;
use alloc::vec::Vec;
use matcher_runtime::ir::{Function, PhysReg};
use regalloc2::{Allocation, Edit, Output, PReg, SpillSlot};

/// An offset in a frame and one within a slot must add up to 32 bits.
const MAX_SIZE: u64 = 1 << 30;

/// An address: a register and an offset.
pub type Place = (PhysReg, i64);

#[derive(Clone, Copy)]
pub struct Saved {
    pub register: PhysReg,
    pub file: u8,
    pub bits: u32,
    pub depth: u32,
}

#[derive(Default)]
pub struct Frame {
    /// From the top down.
    pub saved: Vec<Saved>,
    /// How many of those are pushed.
    pub pushed: usize,
    /// The depth of the stack pointer on entry, while registers are saved, and in the body.
    pub at_entry: u32,
    pub while_saving: u32,
    pub size: u32,
    /// The depth that the frame pointer points at, if there is one.
    pub pointer: Option<i64>,
    /// The room for the arguments of calls.
    pub outgoing: u32,
    is_dynamic: bool,
    outgoing_slot: u32,
    spills: u32,
    depths: Vec<u32>,
    by_size: Vec<u32>,
}

impl Frame {
    pub fn lay_out(
        &mut self,
        machine: &Machine,
        function: &Function,
        placed: &Placed,
        (program, allocation): (&Program, &Output),
    ) -> Result<()> {
        let (stack, align) = (machine.stack, u64::from(machine.stack.align));
        self.at_entry = if stack.link.is_none() { machine.word } else { 0 };
        if placed.gap != 0 && (self.at_entry != 0 || machine.jobs.push_and_pop.is_some()) {
            return Err(Error::unsupported(
                "a `va_list` with `Next` needs a link register, and no `push`",
            ));
        }
        let saved = self.save(machine, program, allocation, self.at_entry + placed.gap);

        let slots = function.slots();
        let is_ordinary = |&slot: &u32| {
            ![placed.incoming_slot, placed.outgoing_slot].contains(&slot)
                && placed.guard_slot != Some(slot)
                && slots[slot as usize].align <= stack.align
        };
        self.by_size.clear();
        self.by_size.extend((0..slots.len() as u32).filter(is_ordinary));
        self.by_size.sort_unstable_by_key(|&slot| {
            let own = slots[slot as usize];
            (!own.has_array, !own.size, slot)
        });
        self.depths.clear();
        self.depths.resize(slots.len(), 0);
        let mut depth = u64::from(saved);
        for &slot in placed.guard_slot.iter().chain(&self.by_size) {
            let own = slots[slot as usize];
            depth = (depth + own.size.clamp(1, MAX_SIZE)).next_multiple_of(own.align.max(1).into());
            self.depths[slot as usize] = depth as u32;
        }
        if allocation.num_spillslots != 0 {
            depth = (depth + allocation.num_spillslots as u64 * u64::from(machine.word))
                .next_multiple_of(align);
        }
        self.spills = depth as u32;
        self.outgoing = placed.outgoing.next_multiple_of(placed.dynamic_align.max(1));
        depth += u64::from(self.outgoing);
        if program.has_calls || stack.link.is_some() || placed.is_dynamic {
            depth = depth.next_multiple_of(align);
        }
        if depth > MAX_SIZE {
            return Err(Error::unsupported("a frame can have at most 1 GiB"));
        }
        self.size = depth as u32;
        self.while_saving = match self.saved.len() - self.pushed {
            0 if self.pushed != 0 || placed.gap == 0 => saved,
            _ if self.size <= stack.one_step => self.size,
            _ => saved.next_multiple_of(stack.align).min(self.size),
        };
        (self.is_dynamic, self.outgoing_slot) = (placed.is_dynamic, placed.outgoing_slot);
        Ok(())
    }

    /// Lists the registers to save below a depth, and gives the depth at which they end.
    fn save(
        &mut self,
        machine: &Machine,
        program: &Program,
        allocation: &Output,
        mut depth: u32,
    ) -> u32 {
        let stack = machine.stack;
        let mut is_used = [false; PReg::NUM_INDEX];
        let mut note = |own: &Allocation| {
            own.as_reg().into_iter().for_each(|register| is_used[register.index()] = true)
        };
        allocation.allocs.iter().for_each(&mut note);
        allocation.edits.iter().for_each(|(_, Edit::Move { to, .. })| note(to));
        let is_used = |own: &PReg| is_used[own.index()] || program.overwritten.contains(*own);
        let link = stack.link.filter(|_| program.has_calls || program.has_frame_pointer);
        let pointer = program.has_frame_pointer.then_some(stack.frame_pointer);
        let linkage =
            link.into_iter().chain(pointer).map(|register| (register, 0, 8 * machine.word));
        let kept = (0..).zip(&machine.files).flat_map(|(at, file)| {
            file.kept
                .into_iter()
                .filter(is_used)
                .map(move |own| (machine.physical(own), at, file.kept_bits))
        });
        self.saved.clear();
        self.pointer = None;
        for (register, file, bits) in linkage.chain(kept) {
            let size = bits.div_ceil(8).next_power_of_two();
            depth = (depth + size).next_multiple_of(size);
            self.saved.push(Saved { register, file, bits, depth });
            if Some(register) == pointer {
                self.pointer = Some(i64::from(depth) - i64::from(stack.frame_pointer_offset));
            }
        }
        let is_pushed = |own: &&Saved| own.file == 0 && machine.jobs.push_and_pop.is_some();
        self.pushed = self.saved.iter().take_while(is_pushed).count();
        depth
    }

    #[inline]
    fn at(&self, machine: &Machine, depth: i64) -> Place {
        match self.pointer {
            Some(pointer) if self.is_dynamic => (machine.stack.frame_pointer, pointer - depth),
            _ => (machine.stack.pointer, i64::from(self.size) - depth),
        }
    }

    #[inline]
    pub fn slot(&self, machine: &Machine, slot: u32) -> Option<Place> {
        if slot == self.outgoing_slot {
            return Some((machine.stack.pointer, 0));
        }
        Some(self.at(machine, (*self.depths.get(slot as usize)?).into()))
    }

    #[inline]
    pub fn spill(&self, machine: &Machine, slot: SpillSlot) -> Place {
        self.at(machine, i64::from(self.spills) - slot.index() as i64 * i64::from(machine.word))
    }
}
