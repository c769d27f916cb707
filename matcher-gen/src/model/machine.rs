//! The declarations that describe a machine.

use super::{Condition, Value};
use crate::expr::Expr;
use crate::source::{Name, Span, Term};
use matcher_runtime::Features;
use matcher_runtime::ir::{Bank, Class, Effects, Opcode, PhysReg, Role};
use matcher_runtime::table::HookKind;

/// A feature.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct FeatureDecl {
    pub name: Name,
    pub llvm_name: Name,
    /// The features that come with it, itself included.
    pub implies: Features,
}

/// A register bank.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct BankDecl {
    pub name: Name,
    /// The bank whose registers this one borrows, or itself.
    pub file: Bank,
}

/// A register class.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct ClassDecl {
    pub name: Name,
    pub span: Span,
    pub banks: Vec<Bank>,
    pub bits: u32,
}

/// A physical register.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct RegisterDecl {
    pub name: Name,
    pub span: Span,
    /// The smallest class that holds it, or `Class::ANY`.
    pub class: Class,
    pub bits: u32,
    /// The largest register that it is part of, which may be itself.
    pub whole: PhysReg,
    /// Where it starts in `whole`.
    pub offset: u32,
    /// What it always reads as.
    pub value: Option<i128>,
    /// Whether it belongs to the machine: rules read it freely, and the driver never saves it.
    pub reserved: bool,
    /// Whether it is reserved, but holds nothing that a rule must keep.
    pub scratch: bool,
    /// Whether rules read the value that it had on entry to the function.
    pub live_in: bool,
    /// The classes that hold it, besides `class` and those round that.
    pub also: Vec<Class>,
    /// Its number in encodings, as declared: see [`Model::number`](super::Model::number).
    pub number: Option<u16>,
    /// Its number in unwind tables.
    pub dwarf: Option<u16>,
}

impl RegisterDecl {
    /// Whether a rule must leave it as it found it.
    pub fn is_kept(&self) -> bool {
        self.reserved && !self.scratch
    }

    /// Whether the two share storage.
    pub fn overlaps(&self, other: &RegisterDecl) -> bool {
        self.whole == other.whole
            && self.offset < other.offset + other.bits
            && other.offset < self.offset + self.bits
    }

    /// Whether a write to this replaces all of `other`.
    pub fn covers(&self, other: &RegisterDecl) -> bool {
        self.whole == other.whole
            && self.offset <= other.offset
            && other.offset + other.bits <= self.offset + self.bits
    }
}

/// A physical register that rules cannot name, which shares storage with some that they can.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct OverlapDecl {
    pub name: Name,
    pub span: Span,
    pub with: Vec<PhysReg>,
}

/// A subregister index.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct SubregDecl {
    pub name: Name,
    pub offset: u32,
    pub bits: u32,
    /// Whether an instruction that writes such a part clears the rest of the register.
    pub clears: bool,
    /// Each class that has it, with the class of the part.
    pub classes: Vec<(Class, Class)>,
}

/// A target flag of symbol operands.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct SymbolFlagDecl {
    pub name: Name,
    pub span: Span,
    /// What MIR prints inside `target-flags(..)`.
    pub mir: Name,
    pub sem: Option<Term>,
}

/// A kind of immediate.
#[derive(Clone, Debug)]
pub struct Immediate {
    /// The name, or the text of a range.
    pub name: Name,
    /// The least and greatest values.
    pub range: (i64, i64),
    /// Whether every value in the range belongs.
    pub dense: bool,
    /// What it asks of input 0 beyond the range.
    pub condition: Option<Expr>,
    /// The whole test, range included, of 64-bit input 0.
    pub test: Expr,
}

/// What may stand in an operand's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct OperandKind {
    pub class: Option<Class>,
    /// An index into [`Model::immediates`](super::Model::immediates).
    pub imm: Option<usize>,
    /// The width that an immediate carries with it.
    pub cimm: Option<u16>,
    pub symbol: bool,
    pub frame: bool,
    pub block: bool,
    pub float: bool,
    pub noreg: bool,
    pub any: bool,
}

impl OperandKind {
    /// The kind of immediate, if nothing else may stand here.
    pub fn only_imm(&self) -> Option<usize> {
        self.imm.filter(|_| *self == OperandKind { imm: self.imm, ..OperandKind::default() })
    }
}

/// A named operand of an instruction, fragment, macro or hook.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Param {
    pub name: Name,
    pub span: Span,
    pub kind: OperandKind,
    /// For the first operand of a group, the names of all its fields.
    pub group: Option<Vec<Name>>,
}

impl Param {
    /// The name and the size of the group that starts with this operand.
    pub(crate) fn starts_group(&self) -> Option<(&str, usize)> {
        let fields = self.group.as_ref()?;
        Some((self.name.strip_suffix(&**fields.first()?)?.strip_suffix('_')?, fields.len()))
    }
}

/// A target instruction.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct InstDecl {
    pub name: Name,
    pub span: Span,
    pub results: Vec<Param>,
    pub inputs: Vec<Param>,
    /// For each input, its default.
    pub defaults: Vec<Option<Value>>,
    /// Pairs of an input and the result that shares its register.
    pub ties: Vec<(usize, usize)>,
    /// The results that are written before the inputs are read.
    pub early: Vec<usize>,
    pub implicit_defs: Vec<PhysReg>,
    pub implicit_uses: Vec<PhysReg>,
    pub effects: Effects,
    /// The bytes that it reads, if it says.
    pub load_bytes: Option<u32>,
    /// The bytes that it writes, if it says.
    pub store_bytes: Option<u32>,
    /// Whether it makes only a part of an access, and others like it make the rest.
    pub partial: bool,
    pub pseudo: bool,
    pub variadic: bool,
    /// What it asks of the features.
    pub needs: Condition,
    /// Its inserter or fix-up.
    pub hook: Option<u16>,
    /// The instruction that selection turns it into.
    pub becomes: Option<Opcode>,
    pub sem: Option<Term>,
    pub encoding: Option<Term>,
    /// Whether the emitter replaces it with others, so that it needs no encoding.
    pub expanded: bool,
}

/// One of the target's generic opcodes, or an intrinsic.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct GenericDecl {
    /// The name in rules.
    pub name: Name,
    pub span: Span,
    /// The name in MIR.
    pub mir: Name,
    /// Its own opcode, or the `G_INTRINSIC` that calls it.
    pub opcode: Opcode,
    /// How many of `roles` are results.
    pub defs: usize,
    /// Every operand. An intrinsic's id follows its results.
    pub roles: Vec<Role>,
    /// The name of each of `roles`; an intrinsic's id is `_`.
    pub operand_names: Vec<Name>,
    pub effects: Effects,
    pub sem: Option<Term>,
}

/// A hook.
#[derive(Clone, Debug)]
pub struct HookDecl {
    /// The name.
    pub name: Name,
    /// The name's place.
    pub span: Span,
    /// What it is for.
    pub kind: HookKind,
    /// The arguments of a predicate or renderer, each `reg`, `imm`, `inst` or `any`.
    pub args: Vec<(Name, Name)>,
    /// The results of a pattern, or the one result of a renderer.
    pub results: Vec<Param>,
}
