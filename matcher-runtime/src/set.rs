//! Sets of features and sets of kinds, as arrays of bits that are cheap to copy.

use crate::ir::Kind;
use core::fmt;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Sub};

macro_rules! bit_set {
    ($(#[$meta:meta])* $set:ident, $member:ident($id:ty), $capacity:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $set([u64; $capacity / 64]);

        impl $set {
            /// The empty set.
            pub const NONE: $set = $set([0; $capacity / 64]);

            #[doc(hidden)]
            pub const CAPACITY: usize = $capacity;

            /// The set of the members with these numbers.
            #[doc(hidden)]
            pub const fn of(mut ids: &[$id]) -> $set {
                let mut set = Self::NONE;
                while let [id, rest @ ..] = ids {
                    set.0[*id as usize / 64] |= 1 << (*id % 64);
                    ids = rest;
                }
                set
            }

            /// Whether it has no member.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.folded() == 0
            }

            /// Whether every member of `other` is in this set.
            #[inline]
            pub fn contains(&self, other: $set) -> bool {
                (other - *self).is_empty()
            }

            /// Whether the two have a member in common.
            #[inline]
            pub fn intersects(&self, other: $set) -> bool {
                !(*self & other).is_empty()
            }

            #[doc(hidden)]
            #[inline(always)]
            pub fn has(&self, member: $member) -> bool {
                let word = self.0.get(usize::from(member.0) / 64);
                word.is_some_and(|word| word >> (member.0 % 64) & 1 != 0)
            }

            /// The members, in rising order.
            #[doc(hidden)]
            #[inline]
            pub fn members(self) -> impl Iterator<Item = $member> + Clone {
                let (mut words, mut at) = (self.0, 0);
                core::iter::from_fn(move || {
                    while *words.get(at)? == 0 {
                        at += 1;
                    }
                    let bit = words[at].trailing_zeros() as usize;
                    words[at] &= words[at] - 1;
                    Some($member((at * 64 + bit) as $id))
                })
            }

            /// A bit for each member's number modulo 64. Sets whose folds are disjoint are disjoint.
            #[doc(hidden)]
            #[inline]
            pub fn folded(&self) -> u64 {
                self.0.iter().fold(0, |all, word| all | word)
            }

            #[inline(always)]
            fn zip(self, other: $set, join: impl Fn(u64, u64) -> u64) -> $set {
                $set(core::array::from_fn(|at| join(self.0[at], other.0[at])))
            }
        }

        impl BitOr for $set {
            type Output = $set;

            #[inline]
            fn bitor(self, other: $set) -> $set {
                self.zip(other, BitOr::bitor)
            }
        }

        impl BitAnd for $set {
            type Output = $set;

            #[inline]
            fn bitand(self, other: $set) -> $set {
                self.zip(other, BitAnd::bitand)
            }
        }

        impl Sub for $set {
            type Output = $set;

            #[inline]
            fn sub(self, other: $set) -> $set {
                self.zip(other, |own, other| own & !other)
            }
        }

        impl Not for $set {
            type Output = $set;

            #[inline]
            fn not(self) -> $set {
                $set(self.0.map(Not::not))
            }
        }

        impl BitOrAssign for $set {
            #[inline]
            fn bitor_assign(&mut self, other: $set) {
                *self = *self | other;
            }
        }

        impl BitAndAssign for $set {
            #[inline]
            fn bitand_assign(&mut self, other: $set) {
                *self = *self & other;
            }
        }

        #[doc(hidden)]
        impl From<$member> for $set {
            #[inline]
            fn from(member: $member) -> $set {
                $set::of(&[member.0])
            }
        }

        #[doc(hidden)]
        impl FromIterator<$member> for $set {
            #[inline]
            fn from_iter<I: IntoIterator<Item = $member>>(members: I) -> $set {
                members.into_iter().fold($set::NONE, |mut set, member| {
                    set.0[usize::from(member.0) / 64] |= 1 << (member.0 % 64);
                    set
                })
            }
        }

        /// Prints the Rust that builds the set.
        impl fmt::Debug for $set {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(concat!(stringify!($set), "::of(&"))?;
                out.debug_list().entries(self.members().map(|member| member.0)).finish()?;
                out.write_str(")")
            }
        }
    };
}

/// A feature, by its position among those that the target declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Feature(pub u16);

bit_set! {
    /// A set of a target's features, such as those that are on for a function.
    ///
    /// Join the constants of a target's module `feature` with `|`, and take some away with `-`.
    Features, Feature(u16), 512
}

impl Features {
    /// The code is position-independent. Every target has this feature, as `Pic`.
    pub const PIC: Features = Features::of(&[0]);
    /// The function is optimised for size. Every target has this feature, as `OptSize`.
    pub const OPT_SIZE: Features = Features::of(&[1]);
}

bit_set! {
    /// A set of a target's pairs of type and bank.
    Kinds, Kind(u8), 256
}

impl Kinds {
    /// Every kind, [`Kind::UNDECLARED`] included.
    pub const ALL: Kinds = Kinds([!0; 4]);

    /// The set as one word, if all its members are below 64.
    pub fn as_word(&self) -> Option<u64> {
        self.0[1..].iter().all(|&word| word == 0).then_some(self.0[0])
    }
}
