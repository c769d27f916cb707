//! Compares what a function does on the host with what the evaluator says.

use super::follow::BASE;
use super::inputs::Expected;
use crate::semantics::Datum;
use matcher_runtime::Features;
use matcher_runtime::ir::Function;

/// A function to compile and to call with the address [`Host::BASE`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NativeCase {
    /// The function, which takes one pointer and gives nothing.
    pub function: Function,
    /// The features to compile it with.
    pub features: Features,
    /// Random bits, to choose other options by.
    pub variation: u64,
    /// For each call, the bytes that are to be at that address.
    pub memories: Vec<Vec<u8>>,
}

/// A way to run functions on a real machine.
pub trait Host: Sync {
    /// Where a function's memory must be.
    const BASE: u64 = BASE;

    /// The features that code may use.
    fn features(&self) -> Features;

    /// For each case, its memories after the calls, or what went wrong.
    fn run(&self, cases: &[NativeCase]) -> Vec<Result<Vec<Vec<u8>>, String>>;
}

impl Expected {
    pub(super) fn image(&self, size: u64) -> Vec<u8> {
        let mut bytes: Vec<_> = (BASE..BASE + size).map(|at| self.start.initial(at)).collect();
        for (&at, byte) in &self.start.memory {
            bytes[(at - BASE) as usize] = byte.bits.word() as u8;
        }
        bytes
    }

    /// What is wrong with the memory that a call has left, if anything is.
    pub(super) fn judge_image(&self, bytes: &[u8]) -> Option<String> {
        let state = &self.journey.state;
        let is_doubtful =
            |&(at, &byte): &(u64, &u8)| state.initial(at) != byte || state.memory.contains_key(&at);
        (BASE..)
            .zip(bytes)
            .filter(is_doubtful)
            .find_map(|(at, &byte)| self.judge_byte(at, &Datum::new(byte.into())))
    }
}
