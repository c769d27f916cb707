//! Infers the types and banks of a rule's registers.
//!
//! Registers that must have one type form a group, and a group's types are a mask of the kinds
//! that have them. The pattern narrows groups by shapes and named types, the output by classes.

use super::Builder;
use crate::lower::terms::{Checked, fault};
use crate::model::{Model, Owner, Sort, VarId};
use crate::source::{Diagnostic, Span};
use matcher_runtime::ir::{Bank, Class, Relation, Role, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct GroupId(u32);

struct Group {
    parent: GroupId,
    mask: u64,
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
    pub implied: Option<u64>,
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

    pub fn mask(&self, group: GroupId) -> u64 {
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
pub fn kinds_of_types(model: &Model, types: &[Type], span: Span) -> Checked<u64> {
    types.iter().try_fold(0, |mask, &ty| match model.kinds_where(|kind| kind.ty == ty) {
        0 => Err(Diagnostic::new(span, format!("the target has no values of type {ty}"))
            .help("declare them with `Values`")),
        kinds => Ok(mask | kinds),
    })
}

pub(super) fn types_in(model: &Model, mask: u64) -> Vec<Type> {
    let mut types = Vec::new();
    for (_, kind) in model.kinds_in(mask) {
        if !types.contains(&kind.ty) {
            types.push(kind.ty);
        }
    }
    types
}

fn describe(model: &Model, mask: u64) -> String {
    types_in(model, mask).iter().map(Type::to_string).collect::<Vec<_>>().join(" or ")
}

impl Builder<'_> {
    pub(super) fn new_group(&mut self) -> GroupId {
        let id = GroupId(self.typing.groups.len() as u32);
        let combines = self.case.owner == Owner::Combine;
        let mask = self.model.kinds_where(|kind| combines || kind.bank != Bank::NONE);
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
        if matches!(role, Role::Scalar(_) | Role::Pointer(_)) {
            self.narrow(group, self.model.kinds_where(|kind| role.admits(kind.ty)), span)?;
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

    pub(super) fn narrow(&mut self, group: GroupId, mask: u64, span: Span) -> Checked<()> {
        let model = self.model;
        let group = self.typing.group(group);
        if group.mask & mask == 0 {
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
    pub(super) fn kinds_so_far(&self, var: VarId) -> u64 {
        let Some(register) = self.typing.register(var) else { return 0 };
        let in_bank =
            register.bank.map_or(!0, |bank| self.model.kinds_where(|kind| kind.bank == bank));
        let held =
            register.classes.iter().fold(!0, |mask, &(class, _)| mask & self.kinds_held_by(class));
        self.typing.mask(register.group) & in_bank & held
    }

    /// The kinds whose registers are in a class's bank and as wide as it.
    pub(super) fn kinds_held_by(&self, class: Class) -> u64 {
        let class = self.model.class(class);
        self.model.kinds_where(|kind| {
            class.banks.contains(&kind.bank) && self.model.class(kind.class).bits == class.bits
        })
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

    pub(super) fn settle_types(&mut self) -> Checked<()> {
        for position in 0..self.typing.registers.len() {
            self.narrow_by_classes(position)?;
        }
        if self.case.owner == Owner::Combine {
            let scalars = self.model.kinds_where(|kind| !kind.ty.is_vector());
            self.typing
                .groups
                .iter_mut()
                .filter(|group| group.named.is_none())
                .for_each(|group| group.mask &= scalars);
        }
        for (relation, first, second, span) in self.typing.relations.clone() {
            self.narrow_by_relation(relation, first, second, span)?;
        }
        self.settle_generic_temps()?;
        self.typing
            .replacements
            .iter()
            .try_for_each(|&(result, source, span)| self.check_replacement(result, source, span))?;
        self.record_sorts()
    }

    fn narrow_by_classes(&mut self, position: usize) -> Checked<()> {
        let model = self.model;
        let Register { var, group, bank, ref classes, .. } = self.typing.registers[position];
        if bank.is_none() && classes.is_empty() {
            return Ok(());
        }
        let mut mask = self.typing.mask(group)
            & bank.map_or(!0, |bank| model.kinds_where(|kind| kind.bank == bank));
        if mask == 0 {
            let types = describe(model, self.typing.mask(group));
            return fault(
                self.case.var(var).span,
                format!("this bank has no values of type {types}"),
            );
        }
        for &(class, span) in classes {
            let decl = model.class(class);
            let fills =
                model.kinds_where(|kind| !kind.ty.is_vector() && model.bits(kind.ty) == decl.bits);
            let narrowed = mask
                & self.kinds_held_by(class)
                & if self.typing.is_named(group) { !0 } else { fills };
            if narrowed == 0 {
                let message =
                    match bank.filter(|bank| !decl.banks.contains(bank)).and_then(Bank::index) {
                        Some(bank) => format!(
                            "the bank `{}` does not cover the class `{}`",
                            model.banks[bank].name, decl.name
                        ),
                        None => format!(
                            "this needs the class `{}`, which does not hold {}",
                            decl.name,
                            describe(model, mask)
                        ),
                    };
                return Err(
                    Diagnostic::new(span, message).label(self.case.var(var).span, "the register")
                );
            }
            mask = narrowed;
        }
        self.typing.group(group).mask &= model.same_types(mask);
        Ok(())
    }

    fn narrow_by_relation(
        &mut self,
        relation: Relation,
        first: GroupId,
        second: GroupId,
        span: Span,
    ) -> Checked<()> {
        if !self.is_typed(second) && self.typing.member(second).is_some() {
            return Ok(());
        }
        let model = self.model;
        let (firsts, seconds) = (self.typing.mask(first), self.typing.mask(second));
        let related = |one: Type, other: Type| relation.holds(model.bits(one), model.bits(other));
        let kept_first = firsts
            & model.kinds_where(|kind| {
                model.kinds_in(seconds).any(|(_, other)| related(kind.ty, other.ty))
            });
        let kept_second = model.kinds_where(|kind| {
            model.kinds_in(firsts).any(|(_, other)| related(other.ty, kind.ty))
        });
        if kept_first == 0 {
            let (from, to) = (describe(model, seconds), describe(model, firsts));
            return fault(
                span,
                format!("contradictory types: this opcode cannot make {to} from {from}"),
            );
        }
        self.typing.group(first).mask &= kept_first;
        self.narrow(second, kept_second, span)
    }

    /// A register can stand for another only if the two classes are equally wide.
    fn check_replacement(&self, result: VarId, source: VarId, span: Span) -> Checked<()> {
        let group =
            |var| self.typing.register(var).map(|register| self.typing.find(register.group));
        let same_type = group(result) == group(source);
        for (_, old) in self.model.kinds_in(self.kinds_so_far(result)) {
            for (_, new) in self
                .model
                .kinds_in(self.kinds_so_far(source))
                .filter(|(_, new)| !same_type || new.ty == old.ty)
            {
                let (old_class, new_class) =
                    (self.model.class(old.class), self.model.class(new.class));
                if old_class.bits != new_class.bits {
                    let message = format!(
                        "{} in `{}` cannot stand for {} in `{}`",
                        new.ty, new_class.name, old.ty, old_class.name
                    );
                    return Err(Diagnostic::new(span, message)
                        .help("name the banks and types, or use a subregister"));
                }
            }
        }
        Ok(())
    }

    /// Writes the outcome into the variables, and chooses which of them the matcher tests.
    fn record_sorts(&mut self) -> Checked<()> {
        let replaced = |var| {
            self.typing
                .replacements
                .iter()
                .any(|&(result, source, _)| var == result || var == source)
        };
        let masks: Vec<_> =
            self.typing.registers.iter().map(|register| self.kinds_so_far(register.var)).collect();
        let mut tests = Vec::new();
        let (mut covered, mut settled) = (Vec::new(), Vec::new());
        let selects = self.case.owner != Owner::Combine;
        let banked = self.model.kinds_where(|kind| selects && kind.bank != Bank::NONE);
        for (register, &mask) in self.typing.registers.iter().zip(&masks) {
            if mask == 0 {
                return fault(
                    self.case.var(register.var).span,
                    "contradictory types: no declared type and bank suits every use of this",
                );
            }
            // Where another register settles its type, and every bank of that type will do.
            let is_settled = |&(origin, known): &(GroupId, u64)| {
                let possible = self.model.same_types(known) & banked;
                origin == register.origin && possible != 0 && possible & !mask == 0
            };
            let implied = register.implied.is_some_and(|implied| implied & !mask == 0)
                || !replaced(register.var) && settled.iter().any(is_settled);
            let tested = !implied
                && (register.bank.is_some()
                    || !register.classes.is_empty()
                    || replaced(register.var));
            tests.push(tested);
            settled.extend(tested.then_some((register.origin, mask)));
            covered.extend((tested || implied).then_some(register.origin));
        }
        for (position, register) in self.typing.registers.iter().enumerate() {
            let typed = self.is_typed(register.group);
            if typed && !covered.contains(&register.origin) {
                tests[position] = true;
                covered.push(register.origin);
            }
            let (root, mask) = (self.typing.find(register.group), self.typing.mask(register.group));
            if let Sort::Reg { group, types, kinds, .. } =
                &mut self.case.vars[register.var.0 as usize].sort
            {
                (*group, *kinds) = (root.0, tests[position].then_some(masks[position]));
                *types = if typed { types_in(self.model, mask) } else { Vec::new() };
            }
        }
        Ok(())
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
