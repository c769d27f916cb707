//! The sets of kinds that typing asks for at nearly every operand, worked out once.

use crate::model::Model;
use matcher_runtime::ir::{Bank, Class, Role};
use matcher_runtime::table::{KindRow, Kinds};

pub struct KindSets {
    pub declared: Kinds,
    /// Those that have a bank.
    pub banked: Kinds,
    /// What a [`Role::Scalar`] admits.
    pub scalar_role: Kinds,
    /// What a [`Role::Pointer`] admits.
    pub pointer_role: Kinds,
    by_bank: Vec<Kinds>,
    by_class: Vec<OfClass>,
    /// For each type, the kinds that have it.
    by_type: Vec<Kinds>,
}

pub struct OfClass {
    /// The kinds whose registers are in the class's bank and as wide as it.
    pub held: Kinds,
    /// Those that are as wide as it themselves, and no vectors.
    pub filling: Kinds,
    /// The vectors that are as wide as it.
    pub filling_vectors: Kinds,
}

impl KindSets {
    pub fn of(model: &Model) -> KindSets {
        let admitted = |role: Role| model.kinds_where(|kind| role.admits(kind.ty));
        let in_bank = |bank| model.kinds_where(|kind| usize::from(kind.bank.0) == bank);
        let by_class = model.classes.iter().map(|class| {
            let holds = |kind: &KindRow| {
                class.banks.contains(&kind.bank) && model.class(kind.class).bits == class.bits
            };
            let fills = |is_vector| {
                model.kinds_where(|kind| {
                    kind.ty.is_vector() == is_vector && model.bits(kind.ty) == class.bits
                })
            };
            OfClass {
                held: model.kinds_where(holds),
                filling: fills(false),
                filling_vectors: fills(true),
            }
        });
        let declared = model.kinds_where(|_| true);
        let types = super::types_in(model, declared).into_iter();
        KindSets {
            declared,
            banked: model.kinds_where(|kind| kind.bank != Bank::NONE),
            scalar_role: admitted(Role::Scalar(0)),
            pointer_role: admitted(Role::Pointer(0)),
            by_bank: (0..=model.banks.len()).map(in_bank).collect(),
            by_class: by_class.collect(),
            by_type: types.map(|ty| model.kinds_where(|kind| kind.ty == ty)).collect(),
        }
    }

    /// The kinds in a bank, if one is named.
    pub fn in_bank(&self, bank: Option<Bank>) -> Kinds {
        bank.map_or(Kinds::ALL, |bank| self.by_bank[usize::from(bank.0)])
    }

    pub fn of_class(&self, class: Class) -> &OfClass {
        &self.by_class[(class.0 - Class::FIRST) as usize]
    }

    /// As [`Model::same_types`].
    pub fn same_types(&self, kinds: Kinds) -> Kinds {
        let met = self.by_type.iter().filter(|own| own.intersects(kinds));
        met.fold(Kinds::NONE, |all, &own| all | own)
    }
}
