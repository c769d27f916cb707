//! What an instance keeps track of: flags, physical registers, symbols and undefined values.

use crate::semantics::Facet;
use matcher_gen::expr::Id;
use matcher_gen::model::VarId;
use matcher_runtime::ir::Flags;
use rustc_hash::FxHashMap;

/// Some flags, each with whether an instruction has it.
pub type Present = Vec<(Flags, Id)>;

/// A register that is part of no other.
#[derive(Clone, Copy)]
pub struct Whole {
    pub now: Id,
    /// What its reserved parts must hold in the end.
    pub owed: Id,
}

/// The value of each [`Facet`].
pub type Facets = [Id; Facet::ALL.len()];

/// A symbol of the pattern.
#[derive(Clone, Copy)]
pub struct Symbol {
    pub address: Id,
    /// Its target flag in the pattern.
    pub flag: u16,
    pub is_thread_local: Id,
    /// Whether the loader may find it in another module.
    pub is_foreign: Id,
    /// Whether it may be missing.
    pub is_weak: Id,
    /// Whether its address depends on where the code is loaded.
    pub is_movable: Id,
    pub offset: Id,
    /// Where a way that does not suit it leads.
    pub elsewhere: Id,
}

/// The unknowns behind undefined values.
#[derive(Default)]
pub struct Undefined {
    pub floating: Vec<Id>,
    /// Each use's copy of a floating unknown, with the first of its line.
    pub copies: Vec<(Id, Id)>,
    /// What the pattern's freezes have settled.
    pub frozen: Vec<Id>,
    /// An input of a combine rule that is taken to be undefined, and among how many values it varies.
    pub wavering: Option<(VarId, u32)>,
    /// The unknowns that say which of those values a use sees.
    pub selectors: Vec<Id>,
    /// Whether what wavers is the result of a built load, and so all that is loaded.
    pub memory_wavers: bool,
    /// For the bits that each load of a combine rule reads: what a use sees, and which are poison.
    pub loaded: FxHashMap<Id, (Id, Id)>,
}

impl Undefined {
    /// The unknown of which `id` is a copy, or else itself.
    pub fn origin(&self, id: Id) -> Id {
        self.copies.iter().find(|copy| copy.0 == id).map_or(id, |copy| copy.1)
    }

    /// The copies that other uses see of the same unknown as `id`.
    pub fn siblings(&self, id: Id) -> impl Iterator<Item = Id> {
        let origin = self.origin(id);
        self.copies.iter().filter(move |copy| copy.1 == origin).map(|copy| copy.0)
    }
}
