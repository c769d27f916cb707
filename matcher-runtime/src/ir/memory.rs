//! Memory operands.

use super::Text;

/// An atomic ordering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    /// Every ordering, in the order of their numbers.
    pub const ALL: [Ordering; 7] = {
        use Ordering::*;
        [NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst]
    };

    /// The name in rules and, but for `not_atomic`, in MIR.
    pub const fn name(self) -> &'static str {
        ["not_atomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"]
            [self as usize]
    }

    /// The ordering of this name.
    pub fn from_name(name: &str) -> Option<Ordering> {
        Self::ALL.into_iter().find(|ordering| ordering.name() == name)
    }

    /// The weakest ordering that is as strong as both.
    pub const fn join(self, other: Ordering) -> Ordering {
        match (self, other) {
            (Self::Acquire, Self::Release) | (Self::Release, Self::Acquire) => Self::AcqRel,
            _ if self as u8 >= other as u8 => self,
            _ => other,
        }
    }

    /// Whether this gives all that `other` gives. Neither of acquire and release covers the other.
    pub const fn at_least(self, other: Ordering) -> bool {
        self.join(other) as u8 == self as u8
    }
}

/// The flags of a memory operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemFlags(#[doc(hidden)] pub u8);

bitflags::bitflags! {
    impl MemFlags: u8 {
        /// It reads.
        const LOAD = 1;
        /// It writes.
        const STORE = 2;
        /// `volatile`
        const VOLATILE = 4;
        /// `non-temporal`
        const NON_TEMPORAL = 8;
        /// It cannot trap.
        const DEREFERENCEABLE = 16;
        /// The memory never changes.
        const INVARIANT = 32;
    }
}

/// Constant memory that a rule reads on its own account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum MemSource {
    #[default]
    Unknown,
    Got,
    ConstantPool,
    JumpTable,
}

/// What an instruction says of one memory access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemOperand {
    /// Direction and qualities.
    pub flags: MemFlags,
    /// The size in bits, or 0 when it is unknown.
    pub bits: u32,
    /// The log2 of the alignment in bytes.
    pub align_log2: u8,
    /// The address space.
    pub space: u32,
    /// The ordering, joined with the failure ordering of a compare-and-exchange.
    pub ordering: Ordering,
    /// Where the memory is, when there is no `text` to say it.
    pub source: MemSource,
    /// The operand as MIR spelt it, parentheses included; empty for one made here.
    pub text: Text,
}

impl MemOperand {
    /// Whether the access must happen even when nothing reads its result.
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(MemFlags::VOLATILE) || self.ordering.at_least(Ordering::Monotonic)
    }
}

/// The size and ordering of an instruction's access in one id, below 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Access(pub u8);

impl Access {
    /// An instruction that has no memory operand, or several.
    pub const NONE: Access = Access(63);
    /// The sizes in bytes that have an id of their own. All others share one.
    pub const SIZES: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

    /// The id of an access of so many bits, which takes whole bytes.
    pub const fn new(bits: u32, ordering: Ordering) -> Access {
        let bits = bits.div_ceil(8).saturating_mul(8);
        let own = bits.is_power_of_two() && bits >= 8 && bits <= 512;
        let size = if own { bits.trailing_zeros() as u8 - 3 } else { 7 };
        Access(ordering as u8 * 8 + size)
    }
}
