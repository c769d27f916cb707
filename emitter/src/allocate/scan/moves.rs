//! Puts moves that happen at once in an order in which none destroys what a later one reads.

use super::NONE;
use super::registers::{Register, Registers, Set, lowest, only};
use alloc::vec::Vec;
use regalloc2::Inst;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Register(Register),
    /// That of a bundle.
    Slot(u32),
    /// What this instruction makes.
    Constant(u32),
    /// One of the two slots that each class has for when no register is free.
    Spare {
        class: u8,
        index: u8,
    },
}

impl Place {
    /// Its number, if a move can write it.
    fn key(self) -> Option<usize> {
        match self {
            Place::Register(register) => Some(register.into()),
            Place::Slot(bundle) => Some(64 + bundle as usize),
            Place::Constant(_) | Place::Spare { .. } => None,
        }
    }

    fn set(self) -> Set {
        if let Place::Register(register) = self { only(register) } else { 0 }
    }
}

/// The order of what is added round one instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    EntryStores,
    EntryMoves,
    ParameterStores,
    Stores,
    Moves,
    ExitStores,
    ExitMoves,
    StoresAfter,
    MovesAfter,
}

pub type Point = (Inst, Phase);

#[derive(Clone, Copy)]
pub struct Step {
    pub at: Point,
    pub from: Place,
    pub to: Place,
}

#[derive(Clone, Copy)]
struct Move {
    from: Place,
    to: Place,
    class: u8,
}

#[derive(Default)]
pub struct Moves {
    pub steps: Vec<Step>,
    gathered: Vec<Move>,
    /// For each place, how many of the moves that are left read it, and which one writes it.
    /// Every flush leaves these as it found them.
    traffic: Vec<(u32, u32)>,
    ready: Vec<u32>,
}

impl Moves {
    pub fn reset(&mut self, bundles: usize) {
        self.steps.clear();
        self.gathered.clear();
        self.traffic.resize(self.traffic.len().max(64 + bundles), (0, NONE));
    }

    pub fn is_empty(&self) -> bool {
        self.gathered.is_empty()
    }

    pub fn add(&mut self, from: Place, to: Place, class: u8) {
        if from != to {
            self.gathered.push(Move { from, to, class });
        }
    }

    pub fn emit(&mut self, at: Point, from: Place, to: Place) {
        self.steps.push(Step { at, from, to });
    }

    /// Emits the gathered moves. Nothing needs the `spare` registers afterwards, unless a move fills them.
    pub fn flush(&mut self, at: Point, mut spare: Set, registers: &Registers) {
        if let [Move { from, to: to @ Place::Register(_), .. }] = self.gathered[..] {
            self.gathered.clear();
            return self.emit(at, from, to);
        }
        for (index, own) in (0..).zip(&self.gathered) {
            spare &= !(own.from.set() | own.to.set());
            own.from.key().into_iter().for_each(|key| self.traffic[key].0 += 1);
            own.to.key().into_iter().for_each(|key| self.traffic[key].1 = index);
        }
        let is_unread = |own: &Move| own.to.key().is_some_and(|key| self.traffic[key].0 == 0);
        self.ready.extend(
            (0..).zip(&self.gathered).filter(|(_, own)| is_unread(own)).map(|(index, _)| index),
        );
        self.emit_ready(at, spare, registers);
        // What is left forms cycles. Each is opened by putting one value aside.
        for index in 0..self.gathered.len() {
            let Move { from, to, class } = self.gathered[index];
            if to.key().is_some_and(|key| self.traffic[key].1 != NONE) {
                let register = lowest(spare & registers.of_class[usize::from(class)]);
                let aside = register.map_or(Place::Spare { class, index: 0 }, Place::Register);
                self.emit_move(at, Move { from, to: aside, class }, spare, registers);
                self.gathered[index].from = aside;
                aside.key().into_iter().for_each(|key| self.traffic[key].0 += 1);
                self.note_read(from);
                self.emit_ready(at, spare & !aside.set(), registers);
            }
        }
        self.gathered.clear();
    }

    fn emit_ready(&mut self, at: Point, spare: Set, registers: &Registers) {
        while let Some(index) = self.ready.pop() {
            let own = self.gathered[index as usize];
            self.emit_move(at, own, spare, registers);
            own.to.key().into_iter().for_each(|key| self.traffic[key].1 = NONE);
            self.note_read(own.from);
        }
    }

    fn note_read(&mut self, place: Place) {
        let Some((readers, writer)) = place.key().map(|key| &mut self.traffic[key]) else { return };
        *readers -= 1;
        if *readers == 0 && *writer != NONE {
            self.ready.push(*writer);
        }
    }

    /// A move between two places in memory goes through a register, which is borrowed if none is spare.
    fn emit_move(
        &mut self,
        at: Point,
        Move { from, to, class }: Move,
        spare: Set,
        registers: &Registers,
    ) {
        if from.set() | to.set() != 0 {
            return self.emit(at, from, to);
        }
        let of_class = registers.of_class[usize::from(class)];
        let free = lowest(spare & of_class);
        let through = Place::Register(free.or(lowest(of_class)).unwrap_or(0));
        let kept = free.is_none().then_some(Place::Spare { class, index: 1 });
        kept.into_iter().for_each(|kept| self.emit(at, through, kept));
        self.emit(at, from, through);
        self.emit(at, through, to);
        kept.into_iter().for_each(|kept| self.emit(at, kept, through));
    }
}
