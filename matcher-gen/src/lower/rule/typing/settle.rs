//! Settles a case's types once all that bears on them is known, and chooses which the matcher tests.

use super::{Builder, GroupId, Register, describe, types_in};
use crate::lower::terms::{Checked, fault};
use crate::model::{Owner, Sort, VarId};
use crate::source::{Diagnostic, Span};
use matcher_runtime::ir::{Bank, Relation, Type};
use matcher_runtime::table::Kinds;

impl Builder<'_> {
    pub(in crate::lower::rule) fn settle_types(&mut self) -> Checked<()> {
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
        let mut mask = self.typing.mask(group) & self.sets().in_bank(bank);
        if mask.is_empty() {
            let types = describe(model, self.typing.mask(group));
            return fault(
                self.case.var(var).span,
                format!("this bank has no values of type {types}"),
            );
        }
        for &(class, span) in classes {
            let decl = model.class(class);
            let (held, of_class) = (mask & self.kinds_held_by(class), self.sets().of_class(class));
            let narrowed = match held & of_class.filling {
                _ if self.typing.is_named(group) => held,
                scalars if scalars.is_empty() => held & of_class.filling_vectors,
                scalars => scalars,
            };
            if narrowed.is_empty() {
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
        let same_types = self.sets().same_types(mask);
        self.typing.group(group).mask &= same_types;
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
        if kept_first.is_empty() {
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
        let banked = if selects { self.sets().banked } else { Kinds::NONE };
        for (register, &mask) in self.typing.registers.iter().zip(&masks) {
            if mask.is_empty() {
                return fault(
                    self.case.var(register.var).span,
                    "contradictory types: no declared type and bank suits every use of this",
                );
            }
            // Where another register settles its type, and every bank of that type will do.
            let is_settled = |&(origin, known): &(GroupId, Kinds)| {
                let possible = self.sets().same_types(known) & banked;
                origin == register.origin && !possible.is_empty() && mask.contains(possible)
            };
            let implied = register.implied.is_some_and(|implied| mask.contains(implied))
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
}
