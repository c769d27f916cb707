//! Checked rules: every name resolved, every family expanded, every type inferred.
//!
//! The table is made from a [`Model`], and so are proofs, explanations and the fuzzer's inputs.

mod case;
mod condition;
mod frames;
mod lists;
mod lowering;
mod machine;
mod output;
mod reads;

pub use case::{
    Case, Form, Guard, GuardOrigin, HookCall, InstPattern, Owner, Pattern, Sort, Var, VarId,
};
pub use condition::{Condition, Setting, Unmet};
pub(crate) use frames::Frames;
pub use lists::{ListName, Listing};
pub use lowering::{Lowering, LoweringRule};
pub use machine::{
    BankDecl, ClassDecl, FeatureDecl, GenericDecl, HookDecl, Immediate, InstDecl, OperandKind,
    OverlapDecl, Param, RegisterDecl, SubregDecl, SymbolFlagDecl,
};
pub use output::{Implicit, InstStep, Memory, Operand, Step, SymbolBase, Value};
pub use reads::Rereads;

use crate::expr::Library;
use crate::source::{Name, Sources, Span, Term};
use matcher_runtime::Features;
use matcher_runtime::ir::{
    Bank, Class, Effects, Kind, Opcode, PhysReg, Relation, Shape, Type, Variadic, opcode,
};
use matcher_runtime::table::{KindRow, Kinds, PointerRow, Topic};
use std::collections::BTreeMap;

/// What a rule is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Purpose {
    Select,
    Combine,
    FragmentCase,
    MacroCase,
}

/// A rule as written, or a case of a fragment or macro as written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rule {
    /// The name. A case has its fragment's or macro's as written, and its number: `Addr.2`.
    pub name: Name,
    /// The whole term.
    pub span: Span,
    /// What it is for.
    #[doc(hidden)]
    pub purpose: Purpose,
    /// Its expansions, as indices into [`Model::cases`].
    #[doc(hidden)]
    pub cases: Vec<usize>,
}

/// A fragment or a macro.
#[derive(Clone, Debug)]
pub struct Sub {
    /// The name.
    pub name: Name,
    /// The name's place.
    pub span: Span,
    /// A fragment's results, or a macro's arguments.
    pub params: Vec<Param>,
    /// The class of a macro's result; `None` for a fragment.
    pub result: Option<Class>,
    /// The types that a fragment matches.
    pub types: Vec<Type>,
    /// The bank that a fragment matches, if it names one.
    pub bank: Option<Bank>,
    /// The matched or built value in terms of `params` and `sets`.
    pub contract: Option<Term>,
    /// The cases, in the order in which they are tried.
    pub cases: Vec<usize>,
    /// The physical registers that a fragment leaves for its user.
    pub sets: Vec<PhysReg>,
    /// Every physical register that some case may write.
    pub clobbers: Vec<PhysReg>,
    /// How many calls may be under way from this one down, itself included.
    pub depth: u8,
    /// Whether the case that builds the fewest instructions wins.
    pub shortest: bool,
    /// Whether some case builds an instruction.
    pub builds: bool,
    /// Whether some case folds a load.
    pub folds_load: bool,
}

/// A target's declarations and rules.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Model {
    /// The files that it was read from.
    pub sources: Sources,
    /// What their author should know, though they load.
    pub warnings: Vec<crate::source::Diagnostic>,
    /// The cells that are warned of because they now keep their grouping, in the order of the files.
    #[doc(hidden)]
    pub regrouped: Vec<crate::source::Span>,
    /// The target's name.
    pub name: String,
    /// The architectures of LLVM triples that it serves.
    #[doc(hidden)]
    pub triples: Vec<Name>,
    /// The names in LLVM's modules that it accepts or refuses.
    #[doc(hidden)]
    pub lists: BTreeMap<(Topic, ListName), Listing>,
    /// The widths of pointers; the first serves address spaces that are not listed.
    #[doc(hidden)]
    pub pointers: Vec<PointerRow>,
    /// The features, from `Feature(0)` up.
    #[doc(hidden)]
    pub features: Vec<FeatureDecl>,
    /// The features that are on by default.
    #[doc(hidden)]
    pub base_features: Features,
    /// The banks, from `Bank(1)` up.
    #[doc(hidden)]
    pub banks: Vec<BankDecl>,
    /// The classes, from `Class::FIRST` up.
    #[doc(hidden)]
    pub classes: Vec<ClassDecl>,
    /// The intersections of class ids: see [`Model::meet`].
    #[doc(hidden)]
    pub meets: Vec<Class>,
    /// The pairs of type and bank, from `Kind(1)` up.
    #[doc(hidden)]
    pub kinds: Vec<KindRow>,
    /// The physical registers.
    #[doc(hidden)]
    pub registers: Vec<RegisterDecl>,
    /// The physical registers that only MIR names. A table numbers them after `registers`.
    #[doc(hidden)]
    pub overlaps: Vec<OverlapDecl>,
    /// The subregister indices, from 1 up.
    #[doc(hidden)]
    pub subregs: Vec<SubregDecl>,
    /// The target flags of symbols, from 1 up.
    #[doc(hidden)]
    pub symbol_flags: Vec<SymbolFlagDecl>,
    /// The kinds of immediate.
    #[doc(hidden)]
    pub immediates: Vec<Immediate>,
    /// The target's instructions, from `opcode::COUNT` up.
    #[doc(hidden)]
    pub insts: Vec<InstDecl>,
    /// The target's generic opcodes, numbered after its instructions.
    #[doc(hidden)]
    pub generics: Vec<GenericDecl>,
    /// The intrinsics.
    #[doc(hidden)]
    pub intrinsics: Vec<GenericDecl>,
    /// The hooks.
    #[doc(hidden)]
    pub hooks: Vec<HookDecl>,
    /// The fragments and macros.
    #[doc(hidden)]
    pub subs: Vec<Sub>,
    /// The rules and cases as written.
    pub rules: Vec<Rule>,
    /// Every expansion of every rule and case. The table knows them by the same numbers.
    #[doc(hidden)]
    pub cases: Vec<Case>,
    /// The expansions of the selection rules, in the order in which they are tried.
    #[doc(hidden)]
    pub select_order: Vec<usize>,
    /// The expansions of the combine rules, in the order in which they are tried.
    #[doc(hidden)]
    pub combine_order: Vec<usize>,
    /// The lowering rules as written.
    #[doc(hidden)]
    pub lowering_rules: Vec<LoweringRule>,
    /// Their members. The table knows them by the same numbers.
    #[doc(hidden)]
    pub lowerings: Vec<Lowering>,
    /// The functions and constants of expressions.
    #[doc(hidden)]
    pub library: Library,
    /// Whether the highest byte of a value comes first in code.
    #[doc(hidden)]
    pub big_endian: bool,
    /// Whether a rule that can never fire is let through.
    pub allows_dead_rules: bool,
    /// The encodings, fixups and padding.
    pub(crate) encodings: crate::encoding::Encodings,
    /// The calls and frames.
    pub(crate) frames: Frames,
}

#[doc(hidden)]
impl Model {
    /// The width of one lane of a type.
    pub fn lane_bits(&self, ty: Type) -> u32 {
        PointerRow::lane_bits(&self.pointers, ty)
    }

    /// The width of a type.
    pub fn bits(&self, ty: Type) -> u32 {
        self.lane_bits(ty).saturating_mul(ty.lanes())
    }

    /// The declaration of a class.
    ///
    /// # Panics
    /// If it is `Class::ANY` or `Class::CLASH`.
    pub fn class(&self, class: Class) -> &ClassDecl {
        &self.classes[(class.0 - Class::FIRST) as usize]
    }

    /// The bank whose registers a bank uses.
    pub(crate) fn own_bank(&self, bank: Bank) -> Bank {
        self.banks[usize::from(bank.0) - 1].file
    }

    /// The declared registers of a class, in order.
    pub fn members(&self, class: Class) -> impl Iterator<Item = PhysReg> {
        let is_within = move |&own: &Class| own != Class::ANY && self.meet(own, class) == own;
        let registers = (0..).map(PhysReg).zip(&self.registers);
        registers
            .filter(move |(_, reg)| reg.also.iter().chain([&reg.class]).any(is_within))
            .map(|(reg, _)| reg)
    }

    /// A register's number in encodings. The lowest part of a register has that of the whole.
    pub fn number(&self, reg: PhysReg) -> Option<u16> {
        let own = self.register(reg);
        own.number.or(self.register(own.whole).number.filter(|_| own.offset == 0))
    }

    /// The largest class within both, or `Class::CLASH`.
    pub fn meet(&self, first: Class, second: Class) -> Class {
        let ids = Class::FIRST as usize + self.classes.len();
        self.meets[first.0 as usize * ids + second.0 as usize]
    }

    /// The declaration of a kind, unless it is `Kind::UNDECLARED`.
    pub fn kind(&self, kind: Kind) -> Option<&KindRow> {
        self.kinds.get(usize::from(kind.0).wrapping_sub(1))
    }

    /// The declared kinds in a set.
    pub fn kinds_in(&self, kinds: Kinds) -> impl Iterator<Item = (Kind, &KindRow)> {
        let declared = kinds.members().skip_while(|&kind| kind == Kind::UNDECLARED);
        declared.map_while(|kind| Some((kind, self.kind(kind)?)))
    }

    /// The kinds that pass a test.
    pub fn kinds_where(&self, mut test: impl FnMut(&KindRow) -> bool) -> Kinds {
        let passing = self.kinds.iter().enumerate().filter(|(_, row)| test(row));
        passing.map(|(position, _)| Kind(position as u8 + 1)).collect()
    }

    /// All the kinds that have the type of one in a set.
    pub fn same_types(&self, kinds: Kinds) -> Kinds {
        self.kinds_in(kinds).fold(Kinds::NONE, |all, (kind, row)| match all.has(kind) {
            true => all,
            false => all | self.kinds_where(|other| other.ty == row.ty),
        })
    }

    /// A kind as a pattern would spell it: `gprb(s64)`.
    pub fn kind_name(&self, kind: &KindRow) -> String {
        kind.bank
            .index()
            .map_or(kind.ty.to_string(), |bank| format!("{}({})", self.banks[bank].name, kind.ty))
    }

    fn features_in(&self, features: Features) -> impl Iterator<Item = &FeatureDecl> {
        features.members().map_while(|feature| self.features.get(usize::from(feature.0)))
    }

    /// Some features, and all that come with them.
    pub fn with_implied(&self, features: Features) -> Features {
        self.features_in(features).fold(features, |all, feature| all | feature.implies)
    }

    /// The names of some features, with commas between.
    pub fn feature_names(&self, features: Features) -> String {
        self.features_in(features).map(|feature| &*feature.name).collect::<Vec<_>>().join(", ")
    }

    /// The declaration of a physical register.
    pub fn register(&self, reg: PhysReg) -> &RegisterDecl {
        &self.registers[reg.0 as usize]
    }

    /// The registers whose liveness the driver follows: all that overlap one that a rule writes.
    pub fn tracked_registers(&self) -> Vec<PhysReg> {
        let steps = self.cases.iter().flat_map(|case| &case.steps);
        let mut written = vec![false; self.registers.len()];
        for reg in steps.flat_map(|step| step.writes(self)).map(|reg| self.register(reg)) {
            written[reg.whole.0 as usize] |= !reg.reserved;
        }
        let is_written = |reg: &PhysReg| written[self.register(*reg).whole.0 as usize];
        let all = (0..self.registers.len() + self.overlaps.len()).map(|reg| PhysReg(reg as u16));
        all.filter(|reg| self.storage(reg).iter().any(is_written)).collect()
    }

    /// The register itself, or for one that only MIR names, those that it overlaps.
    pub fn storage<'a>(&'a self, reg: &'a PhysReg) -> &'a [PhysReg] {
        match usize::from(reg.0).checked_sub(self.registers.len()) {
            Some(index) => &self.overlaps[index].with,
            None => std::slice::from_ref(reg),
        }
    }

    /// Whether every register of the first class is in the second.
    pub fn is_within(&self, inner: Class, outer: Class) -> bool {
        inner != Class::ANY && self.meet(inner, outer) == inner
    }

    /// The declaration of a target instruction.
    pub fn inst(&self, opcode: Opcode) -> Option<&InstDecl> {
        self.insts.get((opcode.0 as usize).checked_sub(opcode::COUNT)?)
    }

    /// The declaration of one of the target's generic opcodes.
    pub fn generic(&self, opcode: Opcode) -> Option<&GenericDecl> {
        self.generics.get((opcode.0 as usize).checked_sub(opcode::COUNT + self.insts.len())?)
    }

    /// The name of an opcode.
    pub fn opcode_name(&self, opcode: Opcode) -> &str {
        let own = || self.inst(opcode).map(|inst| &*inst.name);
        let generic = || self.generic(opcode).map(|generic| &*generic.name);
        opcode.shared().map(|shared| shared.name).or_else(own).or_else(generic).unwrap_or("?")
    }

    /// What an instruction with this opcode may do.
    pub fn effects(&self, opcode: Opcode) -> Effects {
        let own = || self.inst(opcode).map(|inst| inst.effects);
        let generic = || self.generic(opcode).map(|generic| generic.effects);
        opcode
            .shared()
            .map(|shared| shared.effects)
            .or_else(own)
            .or_else(generic)
            .unwrap_or_default()
    }

    /// Whether instructions with this opcode are still to be selected.
    pub fn is_generic(&self, opcode: Opcode) -> bool {
        opcode
            .shared()
            .map_or(self.generic(opcode).is_some(), |shared| shared.name.starts_with("G_"))
    }

    /// The operands of a shared or generic opcode, or of a call to `intrinsic`.
    pub fn shape(&self, opcode: Opcode, intrinsic: Option<u16>) -> Option<Shape<'_>> {
        let declared = match (intrinsic, opcode.shared()) {
            (Some(id), _) => &self.intrinsics[id as usize],
            (None, Some(shared)) => return Some(shared.shape),
            (None, None) => self.generic(opcode)?,
        };
        let (defs, inputs) = declared.roles.split_at(declared.defs);
        Some(Shape { defs, inputs, variadic: Variadic::No, relation: Relation::Unrelated })
    }
}
