//! What expressions read from the matched code.

use crate::ir::{Symbol, SymbolFacts};

macro_rules! properties {
    ($($(#[$doc:meta])* $property:ident,)*) => {
        /// What an expression reads from a slot. Instruction properties read the slot's group.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[allow(missing_docs)]
        pub enum Property { $($(#[$doc])* $property,)* }

        impl Property {
            /// Every property, by its number.
            pub const ALL: &[Property] = &[$(Property::$property),*];
        }
    };
}

properties! {
    /// A number, or the bits of a float.
    Value,
    /// The width of one lane of a register.
    Width,
    KnownZeros, KnownOnes, SignBits, Uses,
    Offset, DsoLocal, ThreadLocal, TlsModel, ExternWeak, IsFunction, SymbolAlign, SymbolSize,
    /// The size of the access in bits.
    MemoryBits,
    MemoryAlign, MemorySpace, Volatile, Invariant, NonTemporal,
}

impl Property {
    /// The properties of a symbol that are true or false.
    pub const OF_SYMBOLS: [Property; 4] =
        [Property::DsoLocal, Property::ThreadLocal, Property::ExternWeak, Property::IsFunction];

    /// The bits of those that are true of a symbol.
    #[inline(always)]
    pub(crate) fn true_of(symbol: &Symbol) -> u32 {
        let SymbolFacts { dso_local, thread_local, extern_weak, function, .. } = symbol.facts;
        let facts =
            Self::OF_SYMBOLS.into_iter().zip([dso_local, thread_local, extern_weak, function]);
        facts.fold(0, |bits, (property, holds)| bits | u32::from(holds) << property as u32)
    }
}

/// An input of an expression: a property of a slot or, in the generator, of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Input {
    pub subject: u32,
    pub property: Property,
}

impl Input {
    /// The number by which an expression knows this input.
    pub const fn id(self) -> u32 {
        self.subject << 5 | self.property as u32
    }

    /// The input with this number.
    #[inline]
    pub fn from_id(id: u32) -> Input {
        let property = *Property::ALL.get(id as usize & 31).unwrap_or(&Property::Value);
        Input { subject: id >> 5, property }
    }
}
