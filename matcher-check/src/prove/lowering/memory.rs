//! Memory as the bytes that a run finds there, and what becomes of the one at an unknown address.
//!
//! What holds of that byte, the *probe*, holds of all. Loads see memory as it was at the start, so
//! a run must not read what it has written.

use crate::semantics::terms::Terms;
use matcher_gen::expr::{Definition, Id, Operator, Primitive};

/// The opaque function that gives the byte that an address holds at the start.
pub const INITIAL: &str = "memory";

/// What a run has done to the probe.
pub struct Memory {
    probe: Id,
    /// That of an address.
    pub width: u32,
    /// Each value that was loaded, and its address.
    sources: Vec<(Id, Id)>,
    pub byte: Id,
    pub is_poison: Id,
    pub is_read: Id,
    pub is_written: Id,
    pub is_read_late: Id,
}

/// An address as a term and a number that is added to it.
fn split(terms: &Terms, address: Id) -> (Id, u128) {
    match *terms.definition(address) {
        Definition::Apply(Operator::Add, [base, by, _]) => {
            terms.as_constant(by).map_or((address, 0), |by| (base, by))
        }
        _ => (address, 0),
    }
}

/// An address plus a number, in a form in which equal sums are one term.
pub fn offset(terms: &mut Terms, address: Id, by: u128) -> Id {
    let ((base, old), width) = (split(terms, address), terms.width(address));
    let by = terms.number(old.wrapping_add(by) as i128, width);
    terms.binary(Operator::Add, base, by)
}

fn initial(terms: &mut Terms, address: Id) -> Id {
    terms.pure(Primitive::Opaque(INITIAL.into()), vec![address], 8)
}

impl Memory {
    pub fn new(terms: &mut Terms, probe: Id) -> Self {
        let (no, byte) = (terms.boolean(false), initial(terms, probe));
        Self {
            probe,
            width: terms.width(probe),
            sources: Vec::new(),
            byte,
            is_poison: no,
            is_read: no,
            is_written: no,
            is_read_late: no,
        }
    }

    /// How far the probe is into a block, and whether it is within.
    fn place(&self, terms: &mut Terms, start: Id, bytes: Id) -> (Id, Id) {
        let [start, bytes] = [start, bytes].map(|id| terms.zext(id, self.width));
        let (base, by) = split(terms, start);
        let from_base = terms.binary(Operator::Sub, self.probe, base);
        let distance = offset(terms, from_base, by.wrapping_neg());
        (distance, terms.binary(Operator::Ult, distance, bytes))
    }

    /// Gives whether the probe is among the bytes.
    fn read(&mut self, terms: &mut Terms, start: Id, bytes: Id) -> Id {
        let (_, within) = self.place(terms, start, bytes);
        let is_late = terms.and(within, self.is_written);
        self.is_read_late = terms.or(self.is_read_late, is_late);
        self.is_read = terms.or(self.is_read, within);
        within
    }

    fn write(&mut self, terms: &mut Terms, within: Id, byte: Id, poison: Id) {
        self.byte = terms.select(within, byte, self.byte);
        self.is_poison = terms.select(within, poison, self.is_poison);
        self.is_written = terms.or(self.is_written, within);
    }

    pub fn load(&mut self, terms: &mut Terms, address: Id, bits: u32) -> Id {
        let (address, size) = (terms.zext(address, self.width), bits / 8);
        let bytes = terms.constant(size.into(), 32);
        self.read(terms, address, bytes);
        let bytes = (0..size).map(|at| {
            let address = offset(terms, address, at.into());
            initial(terms, address)
        });
        let bytes = bytes.collect();
        let value = terms.join(bytes);
        self.sources.push((value, address));
        value
    }

    pub fn store(&mut self, terms: &mut Terms, address: Id, value: Id, poison: Id) {
        let size = terms.width(value) / 8;
        let bytes = terms.constant(size.into(), 32);
        if let Some(&(_, from)) = self.sources.iter().find(|source| source.0 == value) {
            self.transfer(terms, (address, from), bytes, poison);
            return;
        }
        let (distance, within) = self.place(terms, address, bytes);
        let place = terms.extract(distance, 0, size.next_power_of_two().ilog2().max(1));
        let mut byte = terms.extract(value, 0, 8);
        for at in 1..size {
            let (is_here, here) =
                (terms.is_among(place, [at.into()]), terms.extract(value, 8 * at, 8));
            byte = terms.select(is_here, here, byte);
        }
        self.write(terms, within, byte, poison);
    }

    /// Writes bytes as they were at the start, and gives whether the probe is among them.
    fn transfer(&mut self, terms: &mut Terms, (to, from): (Id, Id), bytes: Id, poison: Id) -> Id {
        let (distance, within) = self.place(terms, to, bytes);
        let ((base, first), (rest, second)) = (split(terms, from), split(terms, distance));
        let sum = terms.binary(Operator::Add, base, rest);
        let source = offset(terms, sum, first.wrapping_add(second));
        let byte = initial(terms, source);
        self.write(terms, within, byte, poison);
        within
    }

    /// Gives whether the two blocks overlap at the probe.
    pub fn copy(&mut self, terms: &mut Terms, to: Id, from: Id, bytes: Id) -> Id {
        let (is_read, no) = (self.read(terms, from, bytes), terms.boolean(false));
        let is_written = self.transfer(terms, (to, from), bytes, no);
        terms.and(is_read, is_written)
    }

    pub fn fill(&mut self, terms: &mut Terms, to: Id, (value, poison): (Id, Id), bytes: Id) {
        let ((_, within), byte) = (self.place(terms, to, bytes), terms.zext(value, 8));
        self.write(terms, within, byte, poison);
    }
}
