//! What makes a generic instruction well formed, beyond the roles of its operands.
//!
//! Each opcode lists its [`Demand`]s. The verifier refuses code that breaks one, and the prover and
//! the fuzzer consider only code that keeps them all.

use super::{Effects, Ordering, Type, opcode::Shared};

/// A type as a [`Demand`] sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// Whether it is a vector.
    pub is_vector: bool,
    /// The number of lanes; 1 for a scalar.
    pub lanes: u32,
    /// The width of one lane.
    pub lane_bits: u32,
}

impl Extent {
    /// The extent of a type whose lanes have so many bits.
    pub const fn of(ty: Type, lane_bits: u32) -> Self {
        Self { is_vector: ty.is_vector(), lanes: ty.lanes(), lane_bits }
    }

    /// The width of all the lanes.
    pub const fn bits(self) -> u32 {
        self.lanes.saturating_mul(self.lane_bits)
    }
}

/// The types of one instruction, and how many operands it has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Typing {
    /// The types, as the opcode's roles number them.
    pub types: [Extent; 3],
    /// The number of results.
    pub defs: usize,
    /// The number of other operands.
    pub inputs: usize,
}

impl Typing {
    /// The typing of an instruction whose operands, results first, have these extents.
    pub fn of(shared: &Shared, defs: usize, operands: impl Iterator<Item = Extent>) -> Self {
        let mut typing = Self { defs, ..Self::default() };
        for (index, extent) in operands.enumerate() {
            let input = index.checked_sub(defs);
            let role = input.map_or(shared.shape.def(index), |input| shared.shape.input(input));
            typing.inputs += usize::from(input.is_some());
            if let Some(number) = role.type_index() {
                typing.types[usize::from(number)] = extent;
            }
        }
        typing
    }
}

/// Something that an opcode asks of its instructions. Numbers name types, as roles do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// The type is no vector.
    Single(u8),
    /// The type is a vector.
    Vector(u8),
    /// The type's lanes are as wide as some format of floats.
    Floats(u8),
    /// The first type is at least as wide as a lane of the second.
    HoldsLane(u8, u8),
    /// Types 0 and 1 have as many lanes.
    SameLanes,
    /// Type 1 is no vector, or has as many lanes as type 0.
    OneOrSameLanes,
    /// The lanes of type 0 are whole bytes.
    WholeBytes,
    /// The results and the inputs have as many bits in all.
    AddsUp,
    /// There is an input for each lane of the result, and it is wider.
    CutsToLanes,
    /// The input at this position is a number within bounds.
    Number(u8, Bounds),
    /// It accesses no more bytes than this type has.
    Accesses(u8),
    /// It accesses fewer bits than type 0 has.
    Extends,
}

/// The values that an immediate may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// From the first number to the second.
    Between(u32, u32),
    /// Those of type 0, sign-extended.
    OfType,
    /// A number of bits below the width of a lane of type 0.
    InLane,
    /// A position at which the narrower of types 0 and 1 lies within the wider.
    InWhole,
}

impl Bounds {
    /// The least and greatest values.
    pub fn range(self, typing: &Typing) -> (i128, i128) {
        let [first, second, _] = typing.types;
        match self {
            Self::Between(least, greatest) => (least.into(), greatest.into()),
            Self::OfType => {
                let spare = 128 - first.lane_bits.clamp(1, 128);
                (i128::MIN >> spare, i128::MAX >> spare)
            }
            Self::InLane => (1, i128::from(first.lane_bits) - 1),
            Self::InWhole => (0, first.bits().abs_diff(second.bits()).into()),
        }
    }
}

impl Demand {
    /// Whether it holds as far as types decide.
    #[inline]
    pub fn admits(self, typing: &Typing) -> bool {
        let ([first, second, _], of) = (typing.types, |ty: u8| typing.types[usize::from(ty)]);
        match self {
            Self::Single(ty) => !of(ty).is_vector,
            Self::Vector(ty) => of(ty).is_vector,
            Self::Floats(ty) => matches!(of(ty).lane_bits, 16 | 32 | 64 | 80 | 128),
            Self::HoldsLane(scalar, vector) => of(scalar).bits() >= of(vector).lane_bits,
            Self::SameLanes => first.lanes == second.lanes,
            Self::OneOrSameLanes => !second.is_vector || first.lanes == second.lanes,
            Self::WholeBytes => first.lane_bits.is_multiple_of(8),
            Self::AddsUp => {
                u64::from(first.bits()) * typing.defs as u64
                    == u64::from(second.bits()) * typing.inputs as u64
            }
            Self::CutsToLanes => {
                first.lanes as usize == typing.inputs && second.bits() > first.lane_bits
            }
            Self::Number(..) | Self::Accesses(_) | Self::Extends => true,
        }
    }
}

/// What an instruction that breaks the demand needs, to follow the name of its opcode.
impl core::fmt::Display for Demand {
    fn fmt(&self, out: &mut core::fmt::Formatter) -> core::fmt::Result {
        out.write_str("needs ")?;
        out.write_str(match self {
            Self::Single(_) => "a scalar or pointer where it has a vector",
            Self::Vector(_) => "a vector where it has a scalar or pointer",
            Self::Floats(_) => "floats of 16, 32, 64, 80 or 128 bits",
            Self::HoldsLane(..) => "a scalar at least as wide as a lane",
            Self::SameLanes => "as many lanes in each operand",
            Self::OneOrSameLanes => "a scalar condition, or one with as many lanes as its result",
            Self::WholeBytes => "whole bytes",
            Self::AddsUp => "parts that add up to the whole",
            Self::CutsToLanes => "an input for each lane, and wider than it",
            Self::Number(_, Bounds::Between(least, greatest)) => {
                return write!(out, "a number from {least} to {greatest}");
            }
            Self::Number(_, Bounds::OfType) => "a number that is sign-extended from its width",
            Self::Number(_, Bounds::InLane) => "a width of at least 1 and below that of its type",
            Self::Number(_, Bounds::InWhole) => "a part that lies within the whole",
            Self::Accesses(_) => "an access no wider than its value",
            Self::Extends => "an access narrower than its result",
        })
    }
}

impl Shared {
    /// Whether an instruction can have these types.
    pub fn admits_types(&self, typing: &Typing) -> bool {
        let [first, second, _] = typing.types;
        self.shape.relation.holds(first.bits(), second.bits())
            && self.demands.iter().all(|demand| demand.admits(typing))
    }

    /// The bounds of the immediate that is input number `index`, if it has any.
    pub fn bounds(&self, index: usize) -> Option<Bounds> {
        self.demands.iter().find_map(|demand| match *demand {
            Demand::Number(at, bounds) if usize::from(at) == index => Some(bounds),
            _ => None,
        })
    }

    /// The type of the value that it loads or stores, if it says.
    pub fn accessed(&self, typing: &Typing) -> Option<Extent> {
        self.demands.iter().find_map(|demand| match *demand {
            Demand::Accesses(ty) => Some(typing.types[usize::from(ty)]),
            _ => None,
        })
    }

    /// Whether an instruction can access so many bits.
    pub fn admits_access(&self, typing: &Typing, bits: u32) -> bool {
        self.accessed(typing).is_none_or(|value| bits.div_ceil(8) <= value.bits().div_ceil(8))
            && (bits < typing.types[0].bits() || !self.demands.contains(&Demand::Extends))
    }
}

impl Effects {
    /// Whether an access with these effects can have an ordering: only a read acquires, and only a
    /// write releases.
    pub fn admits_ordering(self, ordering: Ordering) -> bool {
        let direction = self & (Effects::LOAD | Effects::STORE);
        match ordering {
            Ordering::Acquire => direction != Effects::STORE,
            Ordering::Release => direction != Effects::LOAD,
            Ordering::AcqRel => direction != Effects::LOAD && direction != Effects::STORE,
            _ => true,
        }
    }
}
