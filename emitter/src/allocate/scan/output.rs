//! Decides where each spilled value is stored, shares out the stack slots, and writes the edits.

use super::liveness::Range;
use super::moves::{Phase, Place, Point};
use super::registers::{NO_REGISTER, Register};
use super::values::{Origin, Value};
use super::{NONE, Order, Scan};
use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use regalloc2::{Allocation, Edit, Function, Inst, Output, ProgPoint, RegClass, SpillSlot};

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// A bundle's need of a slot.
#[derive(Clone, Copy)]
struct Lease {
    range: Range,
    class: u8,
    slot: u32,
}

#[derive(Default)]
pub struct Slots {
    /// The values that are made again wherever they are needed.
    pub constants: Vec<u32>,
    /// The values whose slots are read.
    reloaded: Vec<u32>,
    /// Where values leave their registers unsaved. These are stores only if the value is not stored at birth.
    evictions: Vec<(u32, Register, Point)>,
    leases: Vec<Lease>,
    /// For each class, its slots and the gap from which each is free.
    returned: [BinaryHeap<Reverse<(u32, u32)>>; 3],
}

impl Slots {
    pub fn reset(&mut self) {
        self.constants.clear();
        self.reloaded.clear();
        self.evictions.clear();
        self.leases.clear();
        self.returned.iter_mut().for_each(BinaryHeap::clear);
    }

    fn share_out(&mut self, function: &impl Function, order: &mut Order, output: &mut Output) {
        order.sort(self.leases.iter().map(|lease| lease.range.from));
        for at in 0..self.leases.len() {
            let lease = &mut self.leases[order.get(at)];
            let returned = &mut self.returned[usize::from(lease.class)];
            lease.slot = match returned.peek() {
                Some(&Reverse((free_from, slot))) if free_from <= lease.range.from => {
                    returned.pop();
                    slot
                }
                _ => new_slot(function, lease.class, output),
            };
            returned.push(Reverse((lease.range.to, lease.slot)));
        }
    }
}

fn new_slot(function: &impl Function, class: u8, output: &mut Output) -> u32 {
    let size = function.spillslot_size(CLASSES[usize::from(class)]);
    let first = output.num_spillslots.next_multiple_of(size);
    output.num_spillslots = first + size;
    (if function.multi_spillslot_named_by_last_slot() { first + size - 1 } else { first }) as u32
}

impl Scan {
    pub(super) fn store(&mut self, value: u32, from: Register, at: Point, frequency: f32) {
        self.values[value as usize].evictions += frequency;
        self.slots.evictions.push((value, from, at));
    }

    #[inline]
    pub(super) fn note_reload(&mut self, id: u32) {
        if !core::mem::replace(&mut self.values[id as usize].is_reloaded, true) {
            self.slots.reloaded.push(id);
        }
    }

    /// Gives a bundle a slot for its whole life, and at one more gap.
    pub(super) fn need_slot(&mut self, id: u32, also: Option<u32>) {
        let (bundle, leases) = (&mut self.bundles.all[id as usize], &mut self.slots.leases);
        if bundle.slot == NONE {
            let ranges = &self.liveness.ranges[bundle.ranges.indices()];
            let range = Range { from: ranges[0].from, to: ranges[ranges.len() - 1].to };
            bundle.slot = leases.len() as u32;
            leases.push(Lease { range, class: self.values[id as usize].class, slot: 0 });
        }
        if let Some(gap) = also {
            let range = &mut leases[bundle.slot as usize].range;
            *range = Range { from: range.from.min(gap), to: range.to.max(gap + 1) };
        }
    }

    /// A value never changes, so one store at its birth serves all its evictions, if that is cheaper.
    fn is_stored_at_birth(&self, value: &Value) -> bool {
        value.born_in != NO_REGISTER
            && value.evictions >= self.flow.blocks[value.block as usize].frequency
    }

    fn place_stores(&mut self) {
        for index in 0..self.slots.reloaded.len() {
            let value = &self.values[self.slots.reloaded[index] as usize];
            if self.is_stored_at_birth(value) {
                let next = Inst::new((value.born - value.block) as usize);
                let at = match value.origin {
                    Origin::Parameter => (next, Phase::ParameterStores),
                    _ => (next.prev(), Phase::StoresAfter),
                };
                self.moves.emit(at, Place::Register(value.born_in), Place::Slot(value.bundle));
            }
            self.need_slot(value.bundle, None);
        }
        for &(id, from, at) in &self.slots.evictions {
            let value = &self.values[id as usize];
            if value.is_reloaded && !self.is_stored_at_birth(value) {
                self.moves.emit(at, Place::Register(from), Place::Slot(value.bundle));
            }
        }
    }

    #[inline(never)]
    pub(super) fn write_edits(&mut self, function: &impl Function, output: &mut Output) {
        self.place_stores();
        output.num_spillslots = 0;
        self.slots.share_out(function, &mut self.order, output);
        let mut spares = [[NONE; 2]; 3];
        for step in &self.moves.steps {
            if let Place::Spare { class, index } = step.to
                && spares[usize::from(class)][usize::from(index)] == NONE
            {
                spares[usize::from(class)][usize::from(index)] = new_slot(function, class, output);
            }
        }
        let real_slots = output.num_spillslots as u32;
        let slot = |index: u32| Allocation::stack(SpillSlot::new(index as usize));
        let allocation = |place| match place {
            Place::Register(register) => self.registers.allocation(register),
            Place::Slot(bundle) => {
                slot(self.slots.leases[self.bundles.all[bundle as usize].slot as usize].slot)
            }
            Place::Constant(inst) => slot(real_slots + inst),
            Place::Spare { class, index } => slot(spares[usize::from(class)][usize::from(index)]),
        };
        let steps = &self.moves.steps;
        self.order.sort(steps.iter().map(|step| step.at.0.raw_u32() << 4 | step.at.1 as u32));
        output.edits.clear();
        output.edits.extend((0..steps.len()).map(|at| {
            let step = &steps[self.order.get(at)];
            let (inst, phase) = step.at;
            let point = if phase < Phase::StoresAfter {
                ProgPoint::before(inst)
            } else {
                ProgPoint::after(inst)
            };
            (point, Edit::Move { from: allocation(step.from), to: allocation(step.to) })
        }));
        for value in self.slots.constants.iter().map(|&id| &self.values[id as usize]) {
            let inst = value.born - 1 - value.block;
            output.allocs[output.inst_alloc_offsets[inst as usize] as usize] =
                allocation(Place::Constant(inst));
        }
        output.debug_locations.clear();
    }
}
