//! What running one instruction leaves for the next.

use super::datum::Datum;
use matcher_gen::semantics::{Behaviour, Slot};
use rustc_hash::FxHashMap;

/// The behaviour of one instruction of a function.
pub struct Prepared {
    /// It reads no flag and no predicate, and the poison only of operands that have some.
    pub behaviour: Behaviour,
    pub result_bits: Vec<u32>,
    pub inputs: Vec<Slot>,
}

#[derive(Default)]
pub struct Scratch {
    pub inputs: Vec<Datum>,
    pub values: Vec<Datum>,
    pub prepared: Vec<Prepared>,
    /// Indices into `prepared`. A key holds everything that preparing an instruction reads.
    pub indices: FxHashMap<Vec<u64>, usize>,
    pub key: Vec<u64>,
}
