//! The names that semantics can read.

use super::MAX_OPERAND_BITS;
use crate::expr::{Expr, Library, MODE_BITS, Scope};
use crate::model::{Param, RegisterDecl};
use crate::source::{Diagnostic, Name, Term};
use matcher_runtime::ir::{Extent, Flags, PhysReg};
use matcher_runtime::table::Upper;

/// An input of a [`Behaviour`](super::Behaviour).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Port {
    /// The value of an operand, counted after the results.
    Operand(usize),
    /// Which lanes of that operand are poison, a bit for each. A single bit says whether any is.
    Poison(usize),
    /// Whether that operand is a symbol.
    IsSymbol(usize),
    /// Whether that operand is a physical register that is declared with a `value`.
    IsFixed(usize),
    /// Something of that operand's symbol, whatever its target flag.
    Symbol(usize, Facet),
    /// Whether the instruction has a flag.
    Flag(Flags),
    /// The ordering of the instruction's access.
    Ordering,
    /// A register that belongs to the machine.
    Register(PhysReg),
    /// Whether arithmetic must quiet a signalling NaN.
    Quiets,
}

/// What an instruction can learn of a symbol. Each address includes the offset, and is undefined
/// for a kind of symbol that cannot be reached in that way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Facet {
    /// The address that the linker fills in.
    Address,
    /// The address in its entry of the GOT.
    InGot,
    /// The address of this thread's copy.
    OfThread,
    /// Its model, as `tls_model` gives it.
    TlsModel,
    /// The offset.
    Offset,
    /// The address as a number, which the linker does not know in position-independent code.
    Absolute,
    /// The address by its distance from the code, at which a missing weak symbol is not.
    Relative,
}

impl Facet {
    /// Every facet, in the order of their numbers.
    pub const ALL: [Self; 7] = {
        use Facet::*;
        [Address, InGot, OfThread, TlsModel, Offset, Absolute, Relative]
    };

    /// Those that, of an operand that is no symbol, are the operand itself.
    pub const OF_NUMBERS: [Self; 3] = [Self::InGot, Self::Absolute, Self::Relative];
}

impl Port {
    /// Its input number in the behaviour's graph.
    pub fn id(self) -> u32 {
        let (number, sort) = match self {
            Self::Operand(index) => (index as u32, 0),
            Self::Poison(index) => (index as u32, 1),
            Self::Flag(flag) => (flag.0.trailing_zeros(), 2),
            Self::Ordering => (0, 3),
            Self::IsSymbol(index) => (index as u32, 4),
            Self::Register(reg) => (reg.0.into(), 5),
            Self::Quiets => (0, 6),
            Self::IsFixed(index) => (index as u32, 7),
            Self::Symbol(index, facet) => (index as u32, 8 + facet as u32),
        };
        number << 4 | sort
    }

    /// The port with an input number.
    pub fn from_id(id: u32) -> Self {
        let index = id as usize >> 4;
        match id & 15 {
            0 => Self::Operand(index),
            1 => Self::Poison(index),
            2 => Self::Flag(Flags(1 << index)),
            3 => Self::Ordering,
            4 => Self::IsSymbol(index),
            5 => Self::Register(PhysReg(index as u16)),
            6 => Self::Quiets,
            7 => Self::IsFixed(index),
            sort => Self::Symbol(index, Facet::ALL[sort as usize - 8]),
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

    /// The shape as an opcode's demands see it.
    pub fn extent(self) -> Extent {
        Extent { is_vector: self.lanes > 1, lanes: self.lanes, lane_bits: self.bits }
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

pub struct Names<'a> {
    pub library: &'a Library,
    pub results: Vec<(Name, Slot)>,
    inputs: Vec<(Name, Slot)>,
    /// The operands that travel in groups, as they are declared.
    pub params: &'a [Param],
    pub literals: Vec<(&'static str, u32)>,
    /// The target's registers, if those that belong to the machine can be read without `uses`.
    pub registers: &'a [RegisterDecl],
    /// Whether the ordering and poison can be read.
    pub is_generic: bool,
    pub reads_booleans: Vec<usize>,
    pub handles_poison: Vec<usize>,
}

impl<'a> Names<'a> {
    pub fn new(
        library: &'a Library,
        results: Vec<(Name, Slot)>,
        inputs: Vec<(Name, Slot)>,
    ) -> Self {
        let (params, literals, registers, reads_booleans, handles_poison) = Default::default();
        let is_generic = false;
        Self {
            library,
            results,
            inputs,
            params,
            literals,
            registers,
            is_generic,
            reads_booleans,
            handles_poison,
        }
    }

    pub fn check_widths(&self, sem: &Term) -> Result<(), Diagnostic> {
        let widths =
            self.results.iter().chain(&self.inputs).map(|(name, slot)| (name, slot.total_bits()));
        match widths.into_iter().find(|(_, bits)| !(1..=MAX_OPERAND_BITS).contains(bits)) {
            Some((name, bits)) => {
                let message =
                    format!("`{name}` has {bits} bits, and semantics hold 1 to {MAX_OPERAND_BITS}");
                Err(Diagnostic::new(sem.span, message))
            }
            None => Ok(()),
        }
    }

    /// A register whose value no rule changes before it is read.
    fn register(&self, name: &str) -> Option<(Port, u32)> {
        let mut registers = (0..).map(PhysReg).zip(self.registers);
        let (reg, declared) = registers.find(|(_, declared)| &*declared.name == name)?;
        let is_kept = declared.is_kept() || declared.live_in;
        (is_kept && declared.bits <= MAX_OPERAND_BITS)
            .then_some((Port::Register(reg), declared.bits))
    }

    fn facet(&self, function: &str, variable: &str) -> Option<Expr> {
        let facet = match function {
            "address_of" => Facet::Address,
            _ if self.library.contains(function) => return None,
            "thread_address_of" => Facet::OfThread,
            "tls_model_of" => Facet::TlsModel,
            "offset_of" => Facet::Offset,
            "absolute_address_of" => Facet::Absolute,
            "relative_address_of" => Facet::Relative,
            _ => return None,
        };
        Some(Expr::input(Port::Symbol(self.input(variable)?, facet).id(), 64))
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
            None if self.is_generic && name == "ordering" => (Port::Ordering, MODE_BITS),
            None if self.library.constant(name).is_some() => return None,
            None if self.is_generic && name == "quiets" => (Port::Quiets, 1),
            None => {
                self.register(name).or(Flags::from_mir(name).map(|flag| (Port::Flag(flag), 1)))?
            }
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
            "is_fixed_register" if !self.library.contains(function) => {
                return Some(Ok(Expr::input(Port::IsFixed(self.input(variable)?).id(), 1)));
            }
            "is_poison" if self.is_generic => {
                let index = self.input(variable)?;
                self.handles_poison.push(index);
                return Some(Ok(Expr::input(Port::Poison(index).id(), 1)));
            }
            _ => return self.facet(function, variable).map(Ok),
        };
        Some(Ok(Expr::constant(number.into(), 64)))
    }

    fn names(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.0.to_string()).collect()
    }

    fn group(&self, name: &str) -> Option<Vec<Name>> {
        self.params.iter().enumerate().find_map(|(index, param)| {
            let (_, size) = param.starts_group().filter(|&(own, _)| own == name)?;
            let members = self.params.get(index..index + size)?;
            Some(members.iter().map(|member| member.name.clone()).collect())
        })
    }

    fn literal(&mut self, name: &str) -> Option<i128> {
        self.literals.iter().find(|literal| literal.0 == name).map(|literal| literal.1.into())
    }
}
