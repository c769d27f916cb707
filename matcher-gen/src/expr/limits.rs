//! How large an expression and its terms may be.

/// The most operations in one expression, once its functions are inlined.
pub const MAX_NODES: usize = 20_000;

/// The widest term in semantics. It holds the full product of the widest operands.
pub const MAX_BITS: u32 = 4096;

/// The widest term that a table computes, and the widest whose every value is a constant.
pub const WORD_BITS: u32 = u128::BITS;
