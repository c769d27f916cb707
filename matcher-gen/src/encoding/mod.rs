//! Encodings, between their terms and their rows. See `docs/reference/encodings.md`.
//!
//! `linear` finds the runs of operands' bits in an expression, `test` does so for conditions,
//! `sequence` puts bytes and choices in order, and `rows` writes them as pieces.

mod linear;
mod rows;
mod sequence;
mod test;

pub(crate) use linear::{Bits, Input, Inputs};
pub(crate) use rows::Rows;
pub(crate) use sequence::Sequence;
pub(crate) use test::Test;

use crate::expr::Expr;
use crate::source::Name;
use matcher_runtime::table::{BitField, EncodedOperand, EncodingRow, Feature, FixupRow, Piece};

/// A target's encodings: the table's arrays of the same names, less their strings and expressions.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Encodings {
    /// A row for each instruction, or none if no instruction has an encoding.
    pub encodings: Vec<EncodingRow>,
    pub encoded_operands: Vec<EncodedOperand>,
    pub register_numbers: Vec<u16>,
    pub encoding_features: Vec<Feature>,
    pub pieces: Vec<Piece>,
    pub bit_fields: Vec<BitField>,
    /// What [`Piece::Compute`] refers to.
    pub exprs: Vec<Expr>,
    pub fixups: Vec<(Name, FixupRow)>,
    pub flag_fixups: Vec<(u16, u16)>,
    pub paddings: Vec<(u32, u8)>,
}
