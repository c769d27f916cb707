//! Values during compilation, which may still be waiting for a width.

use crate::expr::{Id, Operator};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Value {
    Bits(Id),
    /// An exact number.
    Literal(i128),
    /// An operation on values that have no width yet, and how deeply such operations nest.
    Pending(Rc<Pending>, usize),
    /// What a block without a result gives.
    Nothing,
}

#[derive(Debug)]
pub enum Pending {
    Unary(Operator, Value),
    Binary(Operator, Value, Value),
    Shift(Operator, Value, Id),
    /// The value of the first case whose condition holds, else the last value.
    Cases(Vec<(Id, Value)>, Value),
}

impl Value {
    pub fn depth(&self) -> usize {
        if let Self::Pending(_, depth) = self { *depth } else { 0 }
    }
}
