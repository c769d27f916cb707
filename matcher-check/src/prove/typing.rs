//! The types, banks and conventions of an instance, each chosen when it first matters.

use super::choices::Convention;
use super::instance::Instance;
use super::stop::{Built, Stop};
use crate::semantics::Slot;
use matcher_gen::model::{Owner, Sort, VarId};
use matcher_gen::semantics::MAX_OPERAND_BITS;
use matcher_runtime::ir::{Class, Type};
use matcher_runtime::table::{KindRow, Kinds, Upper};

/// The types tried, besides the declared ones, for a constant that may have any.
const CONSTANT_TYPES: [Type; 4] = [Type::S8, Type::S16, Type::S32, Type::S64];

impl Instance<'_, '_> {
    pub(super) fn type_of(&mut self, var: VarId) -> Built<Type> {
        let group = match self.case.var(var).sort {
            Sort::Reg { group, .. } => group,
            Sort::GenericTemp { like, ty } => return ty.map_or_else(|| self.type_of(like), Ok),
            Sort::Imm { of: Some(register), .. }
            | Sort::Wide(register)
            | Sort::Float(Some(register)) => {
                return self.type_of(register);
            }
            _ => return Err(Stop::unmodelled("it needs the type of something that has none")),
        };
        if let Some(&ty) = self.types.get(&group) {
            return Ok(ty);
        }
        let model = self.model;
        let mut candidates: Vec<_> =
            model.kinds.iter().map(|kind| kind.ty).chain(CONSTANT_TYPES).collect();
        for member in &self.case.vars {
            if let Sort::Reg { group: other, types, kinds, .. } = &member.sort
                && *other == group
            {
                candidates.retain(|ty| types.is_empty() || types.contains(ty));
                candidates.retain(|&ty| {
                    kinds.is_none_or(|mask| model.kinds_in(mask).any(|kind| kind.1.ty == ty))
                });
            }
        }
        let ty = self.choices.choose(candidates)?;
        if ty.is_scalable() || model.bits(ty) > MAX_OPERAND_BITS {
            return Err(Stop::unmodelled(format!(
                "`{ty}` may be wider than {MAX_OPERAND_BITS} bits"
            )));
        }
        self.types.insert(group, ty);
        Ok(ty)
    }

    /// The shape of a register, without its convention for booleans.
    pub(super) fn slot_of(&mut self, var: VarId) -> Built<Slot> {
        let ty = self.type_of(var)?;
        Ok(Slot { lanes: ty.lanes(), ..Slot::plain(self.model.lane_bits(ty)) })
    }

    /// Settles one aspect of a register's kind, which must lie in a bank of `class` if it can.
    fn aspect<T: PartialEq>(
        &mut self,
        var: VarId,
        class: Class,
        read: impl Fn(&KindRow) -> T,
    ) -> Built<Option<T>> {
        let (model, ty) = (self.model, self.type_of(var)?);
        // A combine rule ignores banks, so all its registers of one type have one convention.
        let key = (ty, (self.case.owner != Owner::Combine).then_some(var));
        let written = match self.case.var(var).sort {
            Sort::Reg { kinds: Some(mask), .. } => mask,
            _ => Kinds::ALL,
        };
        let mut open =
            *self.kinds.get(&key).unwrap_or(&(written & model.kinds_where(|kind| kind.ty == ty)));
        let banks = class
            .index()
            .and_then(|index| model.classes.get(index))
            .map_or(&[][..], |class| &class.banks);
        let in_class = open & model.kinds_where(|kind| banks.contains(&kind.bank));
        open = if in_class.is_empty() { open } else { in_class };
        if open.is_empty() {
            return Ok(None);
        }
        let chosen = self.choices.choose(model.kinds_in(open).map(|(_, kind)| read(kind)))?;
        self.kinds.insert(key, open & model.kinds_where(|kind| read(kind) == chosen));
        Ok(Some(chosen))
    }

    pub(super) fn booleans_of(&mut self, var: VarId) -> Built<Upper> {
        let declared = self.aspect(var, Class::ANY, |kind| kind.boolean)?;
        declared.map_or(Ok(Upper::Undefined), |value| self.convention("boolean", var, value))
    }

    fn convention(&mut self, option: &'static str, var: VarId, value: Upper) -> Built<Upper> {
        let declared = Convention { option, ty: self.type_of(var)?, value };
        self.conventions.extend((!self.conventions.contains(&declared)).then_some(declared));
        let supposed =
            self.supposed.filter(|other| (other.option, other.ty) == (option, declared.ty));
        Ok(supposed.unwrap_or(declared).value)
    }

    /// The width of the register that holds a value, and what lies above the value in it.
    pub(super) fn holder_of(&mut self, var: VarId, class: Class) -> Built<(u32, Upper)> {
        let (model, bits) = (self.model, self.slot_of(var)?.total_bits());
        let holder = self.aspect(var, class, |kind| match kind.class.index() {
            Some(index) if model.classes[index].bits > bits => {
                (model.classes[index].bits, kind.upper)
            }
            _ => (bits, Upper::Undefined),
        })?;
        match holder.filter(|holder| holder.0 > bits) {
            Some((bits, upper)) => {
                Ok((Stop::check_width(bits)?, self.convention("upper", var, upper)?))
            }
            None => Ok((bits, Upper::Undefined)),
        }
    }
}
