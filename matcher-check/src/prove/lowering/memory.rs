//! Memory as the bytes that a run finds there, and what becomes of the one at an unknown address.
//!
//! What holds of that byte, the *probe*, holds of all. Loads see memory as it was at the start, so
//! a run must not read what it has written.

use crate::semantics::terms::Terms;
use matcher_gen::expr::{Definition, Id, Operator, Primitive};

/// What a run has done to the probe.
pub struct Memory {
    probe: Id,
    width: u32,
    pub byte: Id,
    pub is_poison: Id,
    pub is_read: Id,
    pub is_written: Id,
    pub is_read_late: Id,
}

/// An address plus a number, in a form in which equal sums are one term.
pub fn offset(terms: &mut Terms, address: Id, by: u128) -> Id {
    let (base, old) = match *terms.definition(address) {
        Definition::Apply(Operator::Add, [base, old, _]) => {
            terms.as_constant(old).map_or((address, 0), |old| (base, old))
        }
        _ => (address, 0),
    };
    let width = terms.width(address);
    let by = terms.number(old.wrapping_add(by) as i128, width);
    terms.binary(Operator::Add, base, by)
}

fn initial(terms: &mut Terms, address: Id) -> Id {
    terms.pure(Primitive::Opaque("memory".into()), vec![address], 8)
}

impl Memory {
    pub fn new(terms: &mut Terms, probe: Id) -> Self {
        let (no, byte) = (terms.boolean(false), initial(terms, probe));
        Self {
            probe,
            width: terms.width(probe),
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
        let distance = terms.binary(Operator::Sub, self.probe, start);
        (distance, terms.binary(Operator::Ult, distance, bytes))
    }

    fn read(&mut self, terms: &mut Terms, start: Id, bytes: Id) {
        let (_, within) = self.place(terms, start, bytes);
        let is_late = terms.and(within, self.is_written);
        self.is_read_late = terms.or(self.is_read_late, is_late);
        self.is_read = terms.or(self.is_read, within);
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
        terms.join(bytes)
    }

    pub fn store(&mut self, terms: &mut Terms, address: Id, value: Id, poison: Id) {
        let address = terms.zext(address, self.width);
        for at in 0..terms.width(value) / 8 {
            let (place, byte) =
                (offset(terms, address, at.into()), terms.extract(value, 8 * at, 8));
            let within = terms.equal(self.probe, place);
            self.write(terms, within, byte, poison);
        }
    }

    pub fn copy(&mut self, terms: &mut Terms, to: Id, from: Id, bytes: Id) {
        self.read(terms, from, bytes);
        let (distance, within) = self.place(terms, to, bytes);
        let source = terms.binary(Operator::Add, from, distance);
        let (byte, no) = (initial(terms, source), terms.boolean(false));
        self.write(terms, within, byte, no);
    }

    pub fn fill(&mut self, terms: &mut Terms, to: Id, (value, poison): (Id, Id), bytes: Id) {
        let ((_, within), byte) = (self.place(terms, to, bytes), terms.zext(value, 8));
        self.write(terms, within, byte, poison);
    }
}
