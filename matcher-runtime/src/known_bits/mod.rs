//! What is sure of a register's bits, from an analysis of bounded depth.

use crate::Target;
use crate::exec::int_constant;
use crate::ir::{Function, Operand, Reg};

/// The low 64 bits of a value, or of each lane, that are sure to be clear and sure to be set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}

/// The known bits of a register. None above its width is known.
pub fn known_bits(target: &Target, function: &Function, reg: Reg) -> KnownBits {
    let mask = u64::MAX >> (64 - target.lane_bits(function.reg(reg).ty()).clamp(1, 64));
    let known = |value| KnownBits { zeros: !(value as u64) & mask, ones: value as u64 & mask };
    int_constant(target, function, Operand::reg(reg)).map(known).unwrap_or_default()
}

/// How many of a register's top bits are sure to be equal; at least 1.
pub fn sign_bits(target: &Target, function: &Function, reg: Reg) -> u32 {
    let unused = 128u32.saturating_sub(target.lane_bits(function.reg(reg).ty()));
    let count = |value: i128| (value ^ value >> 127).leading_zeros().saturating_sub(unused).max(1);
    int_constant(target, function, Operand::reg(reg)).map_or(1, count)
}
