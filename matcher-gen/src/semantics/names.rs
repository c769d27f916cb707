//! The names that semantics can read.

use crate::expr::{Expr, MODE_BITS, Scope};
use crate::model::Param;
use crate::source::{Diagnostic, Name, Term};
use matcher_runtime::ir::Flags;
use matcher_runtime::table::Upper;

/// An input of a [`Behaviour`](super::Behaviour).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Port {
    /// The value of an operand, counted after the results.
    Operand(usize),
    /// Whether that operand is poison.
    Poison(usize),
    /// Whether that operand is a symbol.
    IsSymbol(usize),
    /// The address of that operand's symbol, whatever its target flag.
    Address(usize),
    /// Whether the instruction has a flag.
    Flag(Flags),
    /// The ordering of the instruction's access.
    Ordering,
}

impl Port {
    /// Its input number in the behaviour's graph.
    pub fn id(self) -> u32 {
        match self {
            Self::Operand(index) => (index as u32) << 3,
            Self::Poison(index) => (index as u32) << 3 | 1,
            Self::Flag(flag) => flag.0.trailing_zeros() << 3 | 2,
            Self::IsSymbol(index) => (index as u32) << 3 | 4,
            Self::Address(index) => (index as u32) << 3 | 5,
            Self::Ordering => 3,
        }
    }

    /// The port with an input number.
    pub fn from_id(id: u32) -> Self {
        match id & 7 {
            0 => Self::Operand(id as usize >> 3),
            1 => Self::Poison(id as usize >> 3),
            2 => Self::Flag(Flags(1 << (id >> 3))),
            4 => Self::IsSymbol(id as usize >> 3),
            5 => Self::Address(id as usize >> 3),
            _ => Self::Ordering,
        }
    }
}

/// The shape of an operand or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The number of lanes; 1 for a scalar.
    pub lanes: u32,
    /// The width of one lane.
    pub bits: u32,
    /// How a lane holds a boolean.
    pub boolean: Upper,
}

impl Slot {
    /// A scalar with no convention.
    pub fn plain(bits: u32) -> Self {
        Self { lanes: 1, bits, boolean: Upper::Undefined }
    }

    /// The width of all the lanes.
    pub fn total_bits(self) -> u32 {
        self.lanes.saturating_mul(self.bits)
    }
}

/// What a generic instruction's behaviour depends on besides its opcode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Its results.
    pub results: Vec<Slot>,
    /// Its other operands.
    pub inputs: Vec<Slot>,
    /// The size of its access, or 0.
    pub memory_bits: u32,
}

#[derive(Default)]
pub struct Names<'a> {
    pub results: Vec<(Name, Slot)>,
    inputs: Vec<(Name, Slot)>,
    /// The operands that travel in groups, as they are declared.
    pub params: &'a [Param],
    pub literals: Vec<(&'static str, u32)>,
    /// Whether flags, the ordering and poison can be read.
    pub is_generic: bool,
    pub reads_booleans: Vec<usize>,
    pub handles_poison: Vec<usize>,
}

impl Names<'_> {
    pub fn new(results: Vec<(Name, Slot)>, inputs: Vec<(Name, Slot)>) -> Self {
        Self { results, inputs, ..Self::default() }
    }

    pub fn check_widths(&self, sem: &Term) -> Result<(), Diagnostic> {
        let mut all = self.results.iter().chain(&self.inputs);
        all.find(|(_, slot)| !(1..=128).contains(&slot.total_bits())).map_or(
            Ok(()),
            |(name, slot)| {
                let message =
                    format!("`{name}` has {} bits, and semantics hold 1 to 128", slot.total_bits());
                Err(Diagnostic::new(sem.span, message))
            },
        )
    }

    fn input(&self, name: &str) -> Option<usize> {
        self.inputs.iter().position(|input| &*input.0 == name)
    }
}

impl Scope for Names<'_> {
    fn variable(&mut self, name: &str) -> Option<Result<Expr, String>> {
        let (port, bits) = match self.input(name) {
            Some(index) => (Port::Operand(index), self.inputs[index].1.total_bits()),
            None if self.results.iter().any(|result| &*result.0 == name) => {
                return Some(Err(format!(
                    "`{name}` is written, not read; share a value with `let` in `do`"
                )));
            }
            None if !self.is_generic => return None,
            None if name == "ordering" => (Port::Ordering, MODE_BITS),
            None => (Port::Flag(Flags::from_mir(name)?), 1),
        };
        Some(Ok(Expr::input(port.id(), bits)))
    }

    fn property(&mut self, function: &str, variable: &str) -> Option<Result<Expr, String>> {
        let mut all = self.results.iter().chain(&self.inputs).enumerate();
        let (position, &(_, slot)) = all.find(|(_, named)| &*named.0 == variable)?;
        let number = match function {
            "width" => slot.total_bits(),
            "lane_bits" => slot.bits,
            "lane_count" => slot.lanes,
            "booleans" if slot.bits == 1 => Upper::Zero as u32,
            "booleans" => {
                self.reads_booleans.push(position);
                slot.boolean as u32
            }
            "is_symbol" => {
                return Some(Ok(Expr::input(Port::IsSymbol(self.input(variable)?).id(), 1)));
            }
            "address_of" => {
                return Some(Ok(Expr::input(Port::Address(self.input(variable)?).id(), 64)));
            }
            "is_poison" if self.is_generic => {
                let index = self.input(variable)?;
                self.handles_poison.push(index);
                return Some(Ok(Expr::input(Port::Poison(index).id(), 1)));
            }
            _ => return None,
        };
        Some(Ok(Expr::constant(number.into(), 64)))
    }

    fn names(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.0.to_string()).collect()
    }

    fn group(&self, name: &str) -> Option<Vec<Name>> {
        self.params.iter().enumerate().find_map(|(index, param)| {
            let fields = param.group.as_ref()?;
            let members = self.params.get(index..index + fields.len())?;
            let is_named = *param.name == format!("{name}_{}", fields.first()?);
            is_named.then(|| members.iter().map(|member| member.name.clone()).collect())
        })
    }

    fn literal(&mut self, name: &str) -> Option<i128> {
        self.literals.iter().find(|literal| literal.0 == name).map(|literal| literal.1.into())
    }
}
