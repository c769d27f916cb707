//! Walks the pieces of an encoding, once the operands' values are in their slots.

use alloc::vec::Vec;
use matcher_runtime::table::{BitField, Piece, Span, Table, slot};
use matcher_runtime::{Target, expr};

/// Where an encoding's results go.
pub trait Sink {
    /// Takes the low `len` bytes of a word.
    fn bytes(&mut self, word: u64, len: u8);

    /// Is told where an operand's fixup would go, and says whether the operand suits it.
    #[inline(always)]
    fn refer(&mut self, _operand: u8, _fixups: Span) -> bool {
        true
    }
}

impl Sink for Vec<u8> {
    #[inline(always)]
    fn bytes(&mut self, word: u64, len: u8) {
        // A store of fixed size is much quicker than a copy of `len` bytes.
        let end = self.len() + usize::from(len);
        self.extend_from_slice(&word.to_le_bytes());
        self.truncate(end);
    }
}

pub struct Machine<'t> {
    table: &'t Table,
    pieces: &'t [Piece],
    fields: &'t [BitField],
    slots: [u64; slot::COUNT],
    scratch: Vec<u128>,
}

impl<'t> Machine<'t> {
    pub fn new(target: &'t Target) -> Machine<'t> {
        let table = target.table();
        let (pieces, fields) = (&*table.pieces, &*table.bit_fields);
        Machine { table, pieces, fields, slots: [0; slot::COUNT], scratch: Vec::new() }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: u8, value: u64) {
        self.slots[usize::from(slot) % slot::COUNT] = value;
    }

    #[inline(always)]
    fn gather(&self, bits: u64, fields: Span) -> u64 {
        let (mut word, mut rest) = (bits, &self.fields[fields.range()]);
        let value = |field: &BitField| {
            self.slots[usize::from(field.slot) % slot::COUNT].rotate_left(field.rotate.into())
                & field.mask
        };
        // Most pieces have few fields, for which it does not pay to start a loop.
        for _ in 0..4 {
            let [field, others @ ..] = rest else { return word };
            (word, rest) = (word ^ value(field), others);
        }
        rest.iter().fold(word, |word, field| word ^ value(field))
    }

    /// Whether the values fit. If not, the sink may have had some bytes all the same.
    #[inline(always)]
    pub fn run(&mut self, entry: u32, sink: &mut impl Sink) -> bool {
        let mut at = entry;
        while let Some(piece) = self.pieces.get(at as usize) {
            at = match *piece {
                Piece::Test { bits, fields, least, span, next, otherwise } => {
                    let holds = self.gather(bits, fields).wrapping_sub(least) <= span;
                    if holds { next } else { otherwise }
                }
                Piece::Bytes { bits, fields, len, next } => {
                    sink.bytes(self.gather(bits, fields), len);
                    next
                }
                Piece::Refer { operand, fixups, next } => {
                    if sink.refer(operand, fixups) {
                        next
                    } else {
                        Piece::REFUSE
                    }
                }
                Piece::Compute { expr, slot, next } => {
                    self.compute(expr, slot);
                    next
                }
            };
        }
        at == Piece::DONE
    }

    #[inline(never)]
    fn compute(&mut self, expr: u32, into: u8) {
        let Table { exprs, nodes, constants, .. } = self.table;
        let (nodes, slots) = (&nodes[exprs[expr as usize].range()], &self.slots);
        let input = |slot: u16| slots[usize::from(slot) % slot::COUNT].into();
        let value = expr::eval(nodes, constants, &mut self.scratch, input);
        self.set(into, value as u64);
    }
}
