//! A store of bit-vector terms in which equal terms have equal ids.

use super::limits::WORD_BITS;
use matcher_runtime::expr::{Operator, apply, mask};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// A term of a [`Graph`]. Its operands have lower ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl Id {
    pub(super) fn at(index: usize) -> Id {
        Id(index as u32)
    }

    /// The term's position in its graph.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a term is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// A numbered input.
    Input(u32),
    /// A constant, with zeros above it if it is wider than that.
    Constant(u128),
    /// The bits of a term from a position up.
    Extract(Id, u32),
    /// An operator on as many of the terms as its arity.
    Apply(Operator, [Id; 3]),
}

impl Definition {
    /// The terms that it reads.
    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Input(_) | Self::Constant(_) => &[],
            Self::Extract(source, _) => std::slice::from_ref(source),
            Self::Apply(operator, operands) => &operands[..operator.arity()],
        }
    }

    /// The same operation on other terms.
    #[must_use]
    pub fn map_operands(mut self, mut map: impl FnMut(Id) -> Id) -> Self {
        let operands = match &mut self {
            Self::Input(_) | Self::Constant(_) => &mut [],
            Self::Extract(source, _) => std::slice::from_mut(source),
            Self::Apply(operator, operands) => &mut operands[..operator.arity()],
        };
        operands.iter_mut().for_each(|operand| *operand = map(*operand));
        self
    }

    /// The value at `width` bits, given each operand's value and width. All fit [`WORD_BITS`].
    pub fn eval(
        &self,
        width: u32,
        operand: impl Fn(Id) -> (u128, u32),
        input: impl FnOnce(u32) -> u128,
    ) -> u128 {
        match *self {
            Self::Input(id) => input(id) & mask(width),
            Self::Constant(value) => value,
            Self::Extract(source, low) => {
                let (value, source) = operand(source);
                apply(Operator::Extract, width, source, [value, low.into(), 0])
            }
            Self::Apply(operator, operands) => {
                let mut values = [0; 3];
                for (value, &id) in values.iter_mut().zip(self.operands()) {
                    *value = operand(id).0;
                }
                apply(operator, width, operand(operands[0]).1, values)
            }
        }
    }
}

#[derive(Clone, Debug)]
struct Entry {
    width: u32,
    definition: Definition,
    /// A hash of the whole term, which orders commutative operands alike in every graph.
    fingerprint: u64,
}

/// Most graphs hold only a few terms, and are searched sooner than hashed.
const SEARCHED: usize = 24;

/// Terms, simplified as they are built. The caller sees to it that widths agree.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    entries: Vec<Entry>,
    /// The terms past the first [`SEARCHED`].
    ids: FxHashMap<(u32, Definition), Id>,
}

impl Graph {
    /// How many terms there are.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    /// A term's width in bits.
    pub fn width(&self, id: Id) -> u32 {
        self.entries[id.index()].width
    }

    /// How a term is computed.
    pub fn definition(&self, id: Id) -> &Definition {
        &self.entries[id.index()].definition
    }

    /// A term's value, if it is a constant.
    pub fn as_constant(&self, id: Id) -> Option<u128> {
        match *self.definition(id) {
            Definition::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// Input number `id`.
    pub fn input(&mut self, id: u32, width: u32) -> Id {
        self.intern(width, Definition::Input(id))
    }

    /// The low `width` bits of `value`.
    pub fn constant(&mut self, value: u128, width: u32) -> Id {
        self.intern(width, Definition::Constant(value & mask(width.min(WORD_BITS))))
    }

    /// `value`, cut or sign-extended to `width` bits.
    pub fn number(&mut self, value: i128, width: u32) -> Id {
        if value >= 0 || width <= WORD_BITS {
            return self.constant(value as u128, width);
        }
        let inverse = self.constant(!value as u128, width);
        self.not(inverse)
    }

    /// The terms that `roots` need, operands first, in an order that depends only on their shape.
    pub fn reachable(&self, roots: &[Id]) -> Vec<Id> {
        let mut seen = vec![false; roots.iter().max().map_or(0, |last| last.index() + 1)];
        let (mut order, mut pending) = (Vec::with_capacity(SEARCHED), Vec::with_capacity(SEARCHED));
        pending.extend(roots.iter().rev().map(|&root| (root, false)));
        while let Some((id, expanded)) = pending.pop() {
            if expanded {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id.index()], true) {
                pending.push((id, true));
                pending.extend(self.definition(id).operands().iter().rev().map(|&id| (id, false)));
            }
        }
        order
    }

    pub(super) fn fingerprint(&self, id: Id) -> u64 {
        self.entries[id.index()].fingerprint
    }

    /// Adds a term as it is, or its value if its operands are constants.
    pub(super) fn intern(&mut self, width: u32, mut definition: Definition) -> Id {
        let operands = definition.operands();
        if !operands.is_empty() && operands.iter().all(|&id| self.as_constant(id).is_some()) {
            let operand = |id| (self.as_constant(id).unwrap_or_default(), self.width(id));
            let value = match operands.iter().all(|&id| self.width(id).max(width) <= WORD_BITS) {
                true => Some(definition.eval(width, operand, |_| 0)),
                false => fold_wide(&definition, width, operand),
            };
            definition = value.map_or(definition, Definition::Constant);
        }
        let shape = definition.map_operands(|id| Id(self.fingerprint(id) as u32));
        let fingerprint = fingerprint(width, shape);
        let is_it = |own: &Entry| {
            own.fingerprint == fingerprint && (own.width, own.definition) == (width, definition)
        };
        if let Some(early) = self.entries.iter().take(SEARCHED).position(is_it) {
            return Id(early as u32);
        }
        let new = Id(self.entries.len() as u32);
        let id = if new.index() < SEARCHED {
            new
        } else {
            *self.ids.entry((width, definition)).or_insert(new)
        };
        if id == new {
            self.entries.reserve(if new.index() == 0 { SEARCHED / 2 } else { 1 });
            self.entries.push(Entry { width, definition, fingerprint });
        }
        id
    }
}

/// The hash of a term whose operands are given by their own hashes.
pub(super) fn fingerprint(width: u32, shape: Definition) -> u64 {
    FxBuildHasher.hash_one((width, shape))
}

/// The value of an operation on constants that is too wide for a word, if it is sure to fit one.
fn fold_wide(
    definition: &Definition,
    width: u32,
    operand: impl Fn(Id) -> (u128, u32),
) -> Option<u128> {
    use Operator::*;
    let (operator, (a, source), b) = match *definition {
        Definition::Extract(source, low) => {
            return Some(operand(source).0.unbounded_shr(low) & mask(width.min(WORD_BITS)));
        }
        Definition::Apply(operator, [a, b, _]) => (operator, operand(a), b),
        _ => return None,
    };
    let b = if operator.arity() > 1 { operand(b).0 } else { 0 };
    let amount = u32::try_from(b).unwrap_or(u32::MAX);
    match operator {
        Zext => Some(a),
        Sext => (a.unbounded_shr(source - 1) == 0).then_some(a),
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        Udiv => a.checked_div(b),
        Urem => a.checked_rem(b),
        And => Some(a & b),
        Or => Some(a | b),
        Xor => Some(a ^ b),
        Shl => (amount <= a.leading_zeros()).then(|| a.unbounded_shl(amount)),
        Lshr | Ashr => Some(a.unbounded_shr(amount)),
        Equal => Some((a == b).into()),
        Ult | Slt => Some((a < b).into()),
        _ => None,
    }
}
