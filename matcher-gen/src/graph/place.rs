//! Places, which say where a value is by how it is reached from the root, and the tests on them.
//!
//! Rules that reach the same value the same way share its place, whatever they call it.

use crate::expr::Expr;
use crate::model::Condition;
use indexmap::IndexSet;
use matcher_runtime::ir::{Opcode, PhysReg};
use matcher_runtime::table::{Input, Kinds};
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PlaceId(pub u32);

/// A way to reach a value. The expressions here read places.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The frame: a rule's root instruction, or the head of a fragment's or macro's frame.
    Frame,
    /// A slot counted from the start of an instruction or a frame.
    Slot(PlaceId, u8),
    /// The group of an instruction's operands that starts at an index past the first group.
    More(PlaceId, u16),
    Rest(PlaceId, u16),
    Through(PlaceId),
    Computed(Expr),
    /// A value for each number in a place, from the least that it can be.
    LookUp(PlaceId, i16, Vec<i32>),
    // The others exist only once a test has found them.
    Def(PlaceId),
    Constant(PlaceId),
    FloatConstant(PlaceId),
    Fragment(PlaceId, usize),
    Hook(PlaceId, u16),
    /// A macro with its immediate arguments. The number tells two calls in one rule apart.
    Macro(usize, Vec<Option<Expr>>, usize),
}

/// What a rule asks. Those that ask different things of one subject can share a switch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// A case's whole condition. Shared part by part, it would multiply the rules that are copied.
    Features(Condition),
    Kind(PlaceId, Kinds),
    Access(PlaceId, u64),
    Number(PlaceId, i64, i64),
    /// The number is the first given plus the position of a bit of the set.
    Among(PlaceId, i16, u64),
    /// The `Place::Def` exists, and has this opcode.
    Def(PlaceId, Opcode),
    /// A constant, fragment, hook or macro is found for this place.
    Found(PlaceId),
    Count {
        inst: PlaceId,
        defs: u8,
        min: u16,
        max: u16,
    },
    AllSame(PlaceId, bool),
    Same(PlaceId, PlaceId),
    Physical(PlaceId, PhysReg),
    SymbolFlag(PlaceId, u16),
    Flags(PlaceId, bool, u32),
    Uses(PlaceId, u32),
    SameBlock(PlaceId),
    Guard(Expr),
    Foldable(PlaceId),
    /// A hook on some places, each marked if it stands for an instruction.
    Predicate(u16, Vec<(PlaceId, bool)>),
}

#[derive(Default)]
pub struct Places {
    places: IndexSet<Place, FxBuildHasher>,
}

/// The variable, place or slot that each input of an expression reads.
pub fn subjects(expr: &Expr) -> impl Iterator<Item = u32> + use<> {
    expr.inputs().into_iter().map(|id| Input::from_id(id).subject)
}

impl Places {
    pub fn add(&mut self, place: Place) -> PlaceId {
        PlaceId(self.places.insert_full(place).0 as u32)
    }

    pub fn get(&self, id: PlaceId) -> &Place {
        &self.places[id.0 as usize]
    }

    /// The nearest place on the way to this one that a test must find.
    pub fn anchor(&self, id: PlaceId) -> Option<PlaceId> {
        match *self.get(id) {
            Place::Frame | Place::Computed(_) => None,
            Place::Slot(parent, _)
            | Place::More(parent, _)
            | Place::Rest(parent, _)
            | Place::Through(parent)
            | Place::LookUp(parent, ..) => self.anchor(parent),
            _ => Some(id),
        }
    }

    /// The register that a found place comes from.
    pub fn source(&self, id: PlaceId) -> Option<PlaceId> {
        match *self.get(id) {
            Place::Def(reg)
            | Place::Constant(reg)
            | Place::FloatConstant(reg)
            | Place::Fragment(reg, _)
            | Place::Hook(reg, _) => Some(reg),
            _ => None,
        }
    }
}

impl Test {
    /// The place that it finds.
    pub fn finds(&self) -> Option<PlaceId> {
        if let Test::Def(place, _) | Test::Found(place) = *self { Some(place) } else { None }
    }

    /// Whether it runs only after the tests that come before it in its rule: it is slow, or it may
    /// call a hook, which must see a pattern that has matched.
    pub fn is_late(&self, places: &Places) -> bool {
        match *self {
            Test::Guard(_) | Test::Foldable(_) | Test::Predicate(..) => true,
            Test::Number(place, ..) => matches!(places.get(place), Place::Computed(_)),
            Test::Found(place) => matches!(places.get(place), Place::Hook(..) | Place::Macro(..)),
            _ => false,
        }
    }

    /// The places that a test which is not late reads.
    pub fn reads(&self, places: &Places) -> [Option<PlaceId>; 2] {
        match *self {
            Test::Def(place, _) | Test::Found(place) => [places.source(place), None],
            Test::Same(first, second) => [Some(first), Some(second)],
            Test::Kind(place, _)
            | Test::Access(place, _)
            | Test::Number(place, ..)
            | Test::Among(place, ..)
            | Test::Count { inst: place, .. }
            | Test::AllSame(place, _)
            | Test::Physical(place, _)
            | Test::SymbolFlag(place, _)
            | Test::Flags(place, ..)
            | Test::Uses(place, _)
            | Test::SameBlock(place) => [Some(place), None],
            Test::Features(_) | Test::Guard(_) | Test::Foldable(_) | Test::Predicate(..) => {
                [None, None]
            }
        }
    }

    /// Whether one operation can decide both.
    pub fn shares_with(&self, other: &Test) -> bool {
        let is_point = |low: i64, high: i64| low == high && i32::try_from(low).is_ok();
        match (self, other) {
            (Test::Kind(one, _), Test::Kind(two, _))
            | (Test::Access(one, _), Test::Access(two, _))
            | (Test::Def(one, _), Test::Def(two, _)) => one == two,
            (&Test::Number(one, a, b), &Test::Number(two, c, d))
                if is_point(a, b) && is_point(c, d) =>
            {
                one == two
            }
            _ => self == other,
        }
    }

    /// Whether the other holds wherever this does.
    pub fn implies(&self, other: &Test) -> bool {
        match (self, other) {
            (Test::Number(one, a, b), Test::Number(two, c, d)) => one == two && c <= a && b <= d,
            (&Test::Number(one, low, high), Test::Among(two, ..)) => {
                one == *two && low == high && other.admits(low)
            }
            _ => false,
        }
    }

    fn admits(&self, number: i64) -> bool {
        matches!(*self, Test::Among(_, first, set) if matches!(number.saturating_sub(first.into()), bit @ 0..64 if set >> bit & 1 != 0))
    }

    /// One bit, which is the same for any two tests that can exclude each other; or none.
    pub fn subject_bit(&self, places: &Places) -> u64 {
        let (place, aspect) = match *self {
            Test::Features(_) => (PlaceId(0), 0),
            Test::Kind(place, _) | Test::Access(place, _) => (place, 1),
            Test::Number(place, ..) | Test::Among(place, ..) => (place, 2),
            Test::Def(place, _) | Test::Found(place) => (places.source(place).unwrap_or(place), 3),
            _ => return 0,
        };
        1 << (place.0.wrapping_mul(3).wrapping_add(aspect) % 64)
    }

    /// Whether the two cannot both hold.
    pub fn excludes(&self, other: &Test, places: &Places) -> bool {
        match (self, other) {
            (Test::Kind(one, a), Test::Kind(two, b)) => one == two && !a.intersects(*b),
            (Test::Access(one, a), Test::Access(two, b)) => one == two && a & b == 0,
            (Test::Number(one, a, b), Test::Number(two, c, d)) => one == two && (b < c || d < a),
            (&Test::Number(one, low, high), among @ &Test::Among(two, ..))
            | (among @ &Test::Among(two, ..), &Test::Number(one, low, high)) => {
                one == two && low == high && !among.admits(low)
            }
            (Test::Def(one, a), Test::Def(two, b)) => one == two && a != b,
            (&Test::Def(def, opcode), &Test::Found(found))
            | (&Test::Found(found), &Test::Def(def, opcode)) => {
                !opcode.may_be_constant()
                    && matches!(*places.get(found), Place::Constant(reg) if Some(reg) == places.source(def))
            }
            (Test::Features(one), Test::Features(two)) => one.excludes(two),
            _ => false,
        }
    }
}
