//! What is known of each virtual register.

use super::NONE;
use super::liveness::Range;
use super::registers::{NO_REGISTER, Register};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Result,
    Parameter,
    Constant,
}

/// What is known of one virtual register.
#[derive(Clone)]
pub struct Value {
    pub origin: Origin,
    pub class: u8,
    /// The register that it is in, at this point of the walk.
    pub register: Register,
    /// A register that some operand of it is fixed to.
    pub hint: Register,
    /// The register from which it can be stored just after its definition, if any.
    pub born_in: Register,
    /// Whether anything reads its slot.
    pub is_reloaded: bool,
    pub block: u32,
    /// The first gap at which it exists.
    pub born: u32,
    /// The sum of the frequencies of its operands.
    pub weight: f32,
    /// The sum of the frequencies of the places where it leaves its register unsaved.
    pub evictions: f32,
    /// Its live ranges, among those of all values.
    pub ranges: Range,
    /// The first of those that the walk has not passed. Before that, its range within its own block.
    pub current: Range,
    /// The latest of its uses in other blocks.
    pub far_use: u32,
    /// In the survey, its latest mention. In the walk, the gap of its next use in the order of the code.
    pub next_use: u32,
    /// The gap after the last instruction for which the walk has read its register.
    pub touched: u32,
    pub bundle: u32,
}

pub const UNDEFINED: Value = Value {
    origin: Origin::Result,
    class: 0,
    register: NO_REGISTER,
    hint: NO_REGISTER,
    born_in: NO_REGISTER,
    is_reloaded: false,
    block: NONE,
    born: 0,
    weight: 0.0,
    evictions: 0.0,
    ranges: Range::EMPTY,
    current: Range::EMPTY,
    far_use: NONE,
    next_use: NONE,
    touched: 0,
    bundle: NONE,
};
