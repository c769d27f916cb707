//! Comparison predicates.

/// The predicate of a `G_ICMP` or `G_FCMP`, numbered as LLVM numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Predicate(pub u8);

#[allow(missing_docs)]
impl Predicate {
    pub const EQ: Predicate = Predicate(32);
    pub const NE: Predicate = Predicate(33);
    pub const UGT: Predicate = Predicate(34);
    pub const UGE: Predicate = Predicate(35);
    pub const ULT: Predicate = Predicate(36);
    pub const ULE: Predicate = Predicate(37);
    pub const SGT: Predicate = Predicate(38);
    pub const SGE: Predicate = Predicate(39);
    pub const SLT: Predicate = Predicate(40);
    pub const SLE: Predicate = Predicate(41);
}

impl Predicate {
    /// The names of the float predicates, from 0 up.
    #[doc(hidden)]
    pub const FLOAT_NAMES: [&'static str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge",
        "ult", "ule", "une", "true",
    ];
    /// The names of the integer predicates, from [`Predicate::EQ`] up.
    #[doc(hidden)]
    pub const INT_NAMES: [&'static str; 10] =
        ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

    /// The integer predicate of this name.
    pub fn int(name: &str) -> Option<Predicate> {
        let position = Self::INT_NAMES.iter().position(|known| *known == name)?;
        Some(Predicate(Self::EQ.0 + position as u8))
    }

    /// The float predicate of this name.
    pub fn float(name: &str) -> Option<Predicate> {
        Some(Predicate(Self::FLOAT_NAMES.iter().position(|known| *known == name)? as u8))
    }

    /// Whether this compares integers.
    pub const fn is_int(self) -> bool {
        self.0 >= Self::EQ.0
    }

    /// The name in MIR, or `?` for a number that is no predicate.
    pub fn name(self) -> &'static str {
        let name = match self.0.checked_sub(Self::EQ.0) {
            Some(position) => Self::INT_NAMES.get(position as usize),
            None => Self::FLOAT_NAMES.get(self.0 as usize),
        };
        name.unwrap_or(&"?")
    }
}
