//! A validated table, and the questions that it answers about its target.

use crate::Features;
use crate::ir::{
    Bank, Class, Effects, Kind, Opcode, PhysReg, Relation, Shape, Type, Variadic, opcode,
};
use crate::table::{
    Action, ClassRow, Dispatch, Feature, FeatureRow, Invalid, KindRow, OpcodeRow, RegisterRow,
    RuleRow, Table,
};

/// A machine and its rules, ready to select with. matcher-gen makes one from a folder of RON.
#[derive(Clone, Debug)]
pub struct Target {
    table: Table,
}

/// A rule as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule<'a> {
    /// Its name. A case has that of its fragment or macro, and its number: `Addr.2`.
    pub name: &'a str,
    /// The path of its file, from the target's folder.
    pub file: &'a str,
    /// The line that it starts on.
    pub line: u32,
}

/// Instructions that the target does not declare may do anything.
const FOREIGN: Dispatch = Dispatch {
    action: Action::Keep,
    effects: Effects::SIDE_EFFECT,
    reads_physical: false,
    select: 0,
    usual: 0,
    features: 0,
    combine: 0,
};

impl Target {
    /// Validates a table. Whatever passes runs to an end on any function, without a panic.
    #[doc(hidden)]
    pub fn new(table: Table) -> Result<Target, Invalid> {
        table.validate()?;
        Ok(Target { table })
    }

    /// Wraps a table that the generator validated at build time. An invalid one may panic in use.
    #[doc(hidden)]
    pub const fn validated_at_build_time(table: Table) -> Target {
        Target { table }
    }

    /// The table.
    #[inline(always)]
    #[doc(hidden)]
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The target's name.
    pub fn name(&self) -> &str {
        self.table.str(self.table.name)
    }

    /// Whether the target names the architecture of an LLVM triple as its own.
    pub fn has_architecture_of(&self, triple: &str) -> bool {
        let architecture = triple.split('-').next().unwrap_or_default();
        self.table.triples.iter().any(|&name| self.table.str(name) == architecture)
    }

    /// The features that hold when nothing says otherwise.
    pub fn base_features(&self) -> Features {
        self.table.base_features
    }

    /// Turns a feature on with all that it implies, or off with all that implies it.
    /// Gives `None` if the target has no feature that LLVM would call by this name.
    pub fn with_feature(&self, features: Features, name: &str, on: bool) -> Option<Features> {
        let (feature, row) =
            self.features().find(|(_, row)| self.table.str(row.llvm_name) == name)?;
        if on {
            return Some(features | row.implies);
        }
        let dependants = self.features().filter(|(_, row)| row.implies.has(feature));
        Some(features - dependants.map(|(other, _)| other).collect())
    }

    /// The features that the target declares.
    pub(crate) fn features(&self) -> impl Iterator<Item = (Feature, &FeatureRow)> {
        (0..).map(Feature).zip(self.table.features.iter())
    }

    /// The width of one lane of a type.
    #[inline]
    pub fn lane_bits(&self, ty: Type) -> u32 {
        crate::table::PointerRow::lane_bits(&self.table.pointers, ty)
    }

    /// The width of a type.
    #[inline]
    pub fn bits(&self, ty: Type) -> u32 {
        self.lane_bits(ty).saturating_mul(ty.lanes())
    }

    /// The id of a type in a bank, or of the declared type that stands in for it.
    #[inline]
    #[doc(hidden)]
    pub fn kind_of(&self, ty: Type, bank: Bank) -> Kind {
        let rows = || self.table.kinds.iter();
        let stands_in =
            |row: &KindRow| row.stands_in && row.bank == bank && self.bits(row.ty) == self.bits(ty);
        let own = rows().position(|row| row.ty == ty && row.bank == bank);
        own.or_else(|| rows().position(stands_in))
            .map_or(Kind::UNDECLARED, |position| Kind(position as u8 + 1))
    }

    /// How values of a kind live in registers.
    #[inline]
    #[doc(hidden)]
    pub fn kind(&self, kind: Kind) -> Option<&KindRow> {
        self.table.kinds.get((kind.0 as usize).wrapping_sub(1))
    }

    /// The name of a bank.
    pub fn bank_name(&self, bank: Bank) -> Option<&str> {
        Some(self.table.str(*self.table.banks.get(bank.index()?)?))
    }

    /// The name of a class.
    pub fn class_name(&self, class: Class) -> Option<&str> {
        Some(self.table.str(self.class(class)?.name))
    }

    /// The name of a physical register, without its `$`, unless it is foreign.
    pub fn register_name(&self, reg: PhysReg) -> Option<&str> {
        Some(self.table.str(self.register(reg)?.name))
    }

    /// The declaration of a class.
    #[inline]
    #[doc(hidden)]
    pub fn class(&self, class: Class) -> Option<&ClassRow> {
        self.table.classes.get(class.index()?)
    }

    /// The bank of a class.
    #[inline]
    pub fn bank_of(&self, class: Class) -> Bank {
        self.class(class).map_or(Bank::NONE, |row| row.bank)
    }

    /// The bank of a register with this type and class. Where banks share the class, it is the one
    /// that keeps values of the type there.
    #[doc(hidden)]
    pub fn bank_holding(&self, ty: Type, class: Class) -> Bank {
        let holds = |row: &&KindRow| {
            row.ty == ty && row.bank != Bank::NONE && self.meet(row.class, class) != Class::CLASH
        };
        self.table.kinds.iter().find(holds).map_or_else(|| self.bank_of(class), |row| row.bank)
    }

    /// The largest class within both, or [`Class::CLASH`].
    #[inline(always)]
    #[doc(hidden)]
    pub fn meet(&self, first: Class, second: Class) -> Class {
        let at = first.0 as usize * self.table.class_ids() + second.0 as usize;
        *self.table.meet.get(at).unwrap_or(&Class::CLASH)
    }

    /// The declaration of a physical register.
    #[inline]
    #[doc(hidden)]
    pub fn register(&self, reg: PhysReg) -> Option<&RegisterRow> {
        self.table.registers.get(reg.0 as usize)
    }

    /// The declaration of one of the target's own opcodes.
    #[doc(hidden)]
    pub fn own_opcode(&self, opcode: Opcode) -> Option<&OpcodeRow> {
        self.table.opcodes.get((opcode.0 as usize).checked_sub(opcode::COUNT)?)
    }

    /// The name of an opcode, unless it is foreign.
    pub fn opcode_name(&self, opcode: Opcode) -> Option<&str> {
        match opcode.shared() {
            Some(shared) => Some(shared.name),
            None => Some(self.table.str(self.own_opcode(opcode)?.name)),
        }
    }

    /// Every opcode that the target knows, shared or its own.
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        (opcode::COPY.0..self.table.dispatch.len() as u16).map(Opcode)
    }

    #[inline(always)]
    pub(crate) fn dispatch(&self, opcode: Opcode) -> &Dispatch {
        self.table.dispatch.get(opcode.0 as usize).unwrap_or(&FOREIGN)
    }

    /// What an instruction with this opcode may do.
    #[inline]
    pub fn effects(&self, opcode: Opcode) -> Effects {
        self.dispatch(opcode).effects
    }

    /// Whether instructions with this opcode are still to be selected.
    pub fn is_generic(&self, opcode: Opcode) -> bool {
        use Action::{Erase, Hint, Match, Phi};
        matches!(self.dispatch(opcode).action, Match | Phi | Hint | Erase)
    }

    /// The operands of a shared opcode, or of one of the target's generic ones.
    #[doc(hidden)]
    pub fn shape(&self, opcode: Opcode) -> Option<Shape<'_>> {
        if let Some(shared) = opcode.shared() {
            return Some(shared.shape);
        }
        let row = self.own_opcode(opcode).filter(|row| row.generic)?;
        Some(self.declared_shape(row.roles, row.defs))
    }

    /// The operands of a call to an intrinsic, the intrinsic itself included.
    #[doc(hidden)]
    pub fn intrinsic_shape(&self, id: u16) -> Option<Shape<'_>> {
        let row = self.table.intrinsics.get(id as usize)?;
        Some(self.declared_shape(row.roles, row.defs))
    }

    fn declared_shape(&self, roles: crate::table::Span, defs: u8) -> Shape<'_> {
        let (defs, inputs) = self.table.roles[roles.range()].split_at(defs as usize);
        Shape { defs, inputs, variadic: Variadic::No, relation: Relation::Unrelated }
    }

    /// The rule, or the case of a fragment or macro, whose match an
    /// [`Observer`](crate::Observer) was told of.
    pub fn rule_at(&self, position: u32) -> Option<Rule<'_>> {
        Some(self.rule(self.rule_of(self.expansion_at(position)?)?))
    }

    /// The lowering rule that has a [member](crate::legalize::Applied::member).
    pub fn lowering_rule(&self, member: u32) -> Option<Rule<'_>> {
        let rule = self.table.lowerings.get(member as usize)?.rule;
        Some(self.rule(self.table.lowering_rules.get(rule as usize)?))
    }

    fn rule(&self, row: &RuleRow) -> Rule<'_> {
        Rule { name: self.table.str(row.name), file: self.table.str(row.file), line: row.line }
    }

    /// The expansion of a rule or case that ends at this position in the code.
    #[doc(hidden)]
    pub fn expansion_at(&self, position: u32) -> Option<u32> {
        let origins = &self.table.origins;
        let found = origins.binary_search_by_key(&position, |origin| origin.0).ok()?;
        Some(origins[found].1)
    }

    /// Where an expansion was written.
    #[doc(hidden)]
    pub fn rule_of(&self, expansion: u32) -> Option<&RuleRow> {
        self.table.rules.get(*self.table.expansions.get(expansion as usize)? as usize)
    }
}
