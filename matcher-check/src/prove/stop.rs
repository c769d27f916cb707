//! Why the building of a question stops early.

use crate::semantics::Unmodelled;
use matcher_gen::semantics::MAX_OPERAND_BITS;

/// Why an instance has no query.
pub enum Stop {
    /// No valid code has these types.
    Impossible,
    Unmodelled(Unmodelled),
}

pub type Built<T> = Result<T, Stop>;

impl Stop {
    pub fn unmodelled(why: impl Into<String>) -> Self {
        Self::Unmodelled(Unmodelled(why.into()))
    }

    pub fn check_width(bits: u32) -> Built<u32> {
        if (1..=MAX_OPERAND_BITS).contains(&bits) {
            Ok(bits)
        } else {
            Err(Self::unmodelled(format!("it uses a register of {bits} bits")))
        }
    }
}

impl From<Unmodelled> for Stop {
    fn from(why: Unmodelled) -> Self {
        Self::Unmodelled(why)
    }
}
