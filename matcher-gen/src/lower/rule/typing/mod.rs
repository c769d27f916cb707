//! Infers the types and banks of a rule's registers.
//!
//! Registers that must have one type form a group, and a group's types are a mask of the kinds
//! that have them. The pattern narrows groups by shapes and named types, the output by classes.

mod sets;
mod settle;

pub use sets::KindSets;

use super::Builder;
use crate::lower::terms::Checked;
use crate::model::{Model, Owner, Sort, VarId};
use crate::source::{Diagnostic, Span};
use matcher_runtime::ir::{Bank, Class, Relation, Role, Type};
use matcher_runtime::table::Kinds;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct GroupId(u32);

struct Group {
    parent: GroupId,
    mask: Kinds,
    /// Where the author first said what its types are.
    named: Option<Span>,
}

/// What is known of a register of the pattern.
pub(super) struct Register {
    pub var: VarId,
    pub group: GroupId,
    /// Its group when the pattern ended. The input's types are known to agree only within that.
    origin: GroupId,
    pub bank: Option<Bank>,
    pub classes: Vec<(Class, Span)>,
    /// Only its constant value is read, so its type need not be tested.
    pub constant: bool,
    /// The kinds that the fragment which matches it tests for.
    pub implied: Option<Kinds>,
}

#[derive(Default)]
pub(super) struct Typing {
    groups: Vec<Group>,
    pub registers: Vec<Register>,
    pub relations: Vec<(Relation, GroupId, GroupId, Span)>,
    /// Those of `relations` that an output needs, which the input does not vouch for.
    pub built_relations: Vec<(Relation, GroupId, GroupId, Span)>,
    /// Pairs of a result of the root and the register that replaces it.
    pub replacements: Vec<(VarId, VarId, Span)>,
    /// The group of each generic temporary.
    pub temps: Vec<(VarId, GroupId)>,
}

impl Typing {
    pub fn find(&self, mut group: GroupId) -> GroupId {
        while self.groups[group.0 as usize].parent != group {
            group = self.groups[group.0 as usize].parent;
        }
        group
    }

    fn group(&mut self, group: GroupId) -> &mut Group {
        let root = self.find(group);
        &mut self.groups[root.0 as usize]
    }

    pub fn mask(&self, group: GroupId) -> Kinds {
        self.groups[self.find(group).0 as usize].mask
    }

    pub fn is_named(&self, group: GroupId) -> bool {
        self.groups[self.find(group).0 as usize].named.is_some()
    }

    pub fn register(&self, var: VarId) -> Option<&Register> {
        self.registers.iter().find(|register| register.var == var)
    }

    pub fn register_mut(&mut self, var: VarId) -> Option<&mut Register> {
        self.registers.iter_mut().find(|register| register.var == var)
    }

    /// A register of the pattern in this group.
    pub fn member(&self, group: GroupId) -> Option<VarId> {
        self.registers
            .iter()
            .find(|register| self.find(register.group) == self.find(group))
            .map(|register| register.var)
    }

    pub fn end_pattern(&mut self) {
        for position in 0..self.registers.len() {
            self.registers[position].origin = self.find(self.registers[position].group);
        }
    }
}

/// The kinds that have these types, each of which must be declared.
pub fn kinds_of_types(model: &Model, types: &[Type], span: Span) -> Checked<Kinds> {
    types.iter().try_fold(Kinds::NONE, |mask, &ty| match model.kinds_where(|kind| kind.ty == ty) {
        Kinds::NONE => Err(Diagnostic::new(span, format!("the target has no values of type {ty}"))
            .help("declare them with `Values`")),
        kinds => Ok(mask | kinds),
    })
}

pub(super) fn types_in(model: &Model, mask: Kinds) -> Vec<Type> {
    let mut types = Vec::new();
    for (_, kind) in model.kinds_in(mask) {
        if !types.contains(&kind.ty) {
            types.push(kind.ty);
        }
    }
    types
}

fn describe(model: &Model, mask: Kinds) -> String {
    types_in(model, mask).iter().map(Type::to_string).collect::<Vec<_>>().join(" or ")
}

impl<'l> Builder<'l> {
    fn sets(&self) -> &'l KindSets {
        self.lower.kind_sets.get_or_init(|| KindSets::of(self.model))
    }

    pub(super) fn new_group(&mut self) -> GroupId {
        let id = GroupId(self.typing.groups.len() as u32);
        let combines = self.case.owner == Owner::Combine;
        let mask = if combines { self.sets().declared } else { self.sets().banked };
        self.typing.groups.push(Group { parent: id, mask, named: None });
        id
    }

    /// The group of an operand of one instruction, whose groups so far are `groups`.
    pub(super) fn group_of_role(
        &mut self,
        groups: &mut [Option<GroupId>; 8],
        role: Role,
        span: Span,
    ) -> Checked<GroupId> {
        let known = role.type_index().map(|index| &mut groups[index as usize]);
        let group = match known {
            Some(known) => *known.get_or_insert_with(|| self.new_group()),
            None => self.new_group(),
        };
        match role {
            Role::Scalar(_) => self.narrow(group, self.sets().scalar_role, span)?,
            Role::Pointer(_) => self.narrow(group, self.sets().pointer_role, span)?,
            _ => {}
        }
        Ok(group)
    }

    pub(super) fn add_register(&mut self, span: Span, group: GroupId) -> Checked<VarId> {
        let var =
            self.add_var(span, Sort::Reg { group: 0, types: Vec::new(), kinds: None, uses: None })?;
        let register = Register {
            var,
            group,
            origin: group,
            bank: None,
            classes: Vec::new(),
            constant: false,
            implied: None,
        };
        self.typing.registers.push(register);
        Ok(var)
    }

    pub(super) fn narrow(&mut self, group: GroupId, mask: Kinds, span: Span) -> Checked<()> {
        let model = self.model;
        let group = self.typing.group(group);
        if !group.mask.intersects(mask) {
            let message = match (describe(model, mask), describe(model, group.mask)) {
                (wanted, had) if wanted.is_empty() || had.is_empty() => {
                    "the target declares no type that can stand here".into()
                }
                (wanted, had) => {
                    format!("contradictory types: this must be {wanted}, and also {had}")
                }
            };
            let error = Diagnostic::new(span, message);
            return Err(match group.named.filter(|&named| named != span) {
                Some(named) => error.label(named, "because of this"),
                None => error,
            });
        }
        group.mask &= mask;
        Ok(())
    }

    pub(super) fn name_types(&mut self, group: GroupId, types: &[Type], span: Span) -> Checked<()> {
        self.narrow(group, kinds_of_types(self.model, types, span)?, span)?;
        self.typing.group(group).named.get_or_insert(span);
        Ok(())
    }

    pub(super) fn unify(&mut self, first: GroupId, second: GroupId, span: Span) -> Checked<()> {
        let (first, second) = (self.typing.find(first), self.typing.find(second));
        self.narrow(first, self.typing.mask(second), span)?;
        let named = self.typing.group(second).named;
        let kept = self.typing.group(first);
        kept.named = kept.named.or(named);
        self.typing.group(second).parent = first;
        Ok(())
    }

    /// The kinds that a register may have, as far as is known yet.
    pub(super) fn kinds_so_far(&self, var: VarId) -> Kinds {
        let Some(register) = self.typing.register(var) else { return Kinds::NONE };
        let in_bank = self.sets().in_bank(register.bank);
        let held = register
            .classes
            .iter()
            .fold(Kinds::ALL, |mask, &(class, _)| mask & self.kinds_held_by(class));
        self.typing.mask(register.group) & in_bank & held
    }

    /// The kinds whose registers are in a class's bank and as wide as it.
    pub(super) fn kinds_held_by(&self, class: Class) -> Kinds {
        self.sets().of_class(class).held
    }

    /// The width of a lane of a register, if its group has only one.
    pub(super) fn group_width(&self, group: GroupId) -> Option<u32> {
        let mut widths = self
            .model
            .kinds_in(self.typing.mask(group))
            .map(|(_, kind)| self.model.lane_bits(kind.ty));
        let first = widths.next()?;
        widths.all(|bits| bits == first).then_some(first)
    }

    pub(super) fn lane_width(&self, var: VarId) -> Option<u32> {
        let group = self.typing.register(var)?.group;
        self.group_width(group).filter(|_| self.is_typed(group))
    }

    /// Whether the matcher makes sure of a group's types: it does not for a lone, unnamed constant.
    fn is_typed(&self, group: GroupId) -> bool {
        let root = self.typing.find(group);
        let mut members = self
            .typing
            .registers
            .iter()
            .filter(|register| self.typing.find(register.group) == root);
        self.typing.is_named(group)
            || members.any(|member| {
                !member.constant || member.bank.is_some() || !member.classes.is_empty()
            })
    }

    /// Makes the matcher test a group's type, since an output depends on it.
    pub(super) fn rely_on(&mut self, group: GroupId) {
        let root = self.typing.find(group);
        for position in 0..self.typing.registers.len() {
            if self.typing.find(self.typing.registers[position].group) == root {
                self.typing.registers[position].constant = false;
            }
        }
    }
}
