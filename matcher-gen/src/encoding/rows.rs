//! Writes sequences as pieces, from the end backwards, so that equal tails are stored once.

use super::Encodings;
use super::linear::{Bits, Inputs, Source};
use super::sequence::{Part, Sequence};
use super::test::Test;
use crate::expr::Expr;
use crate::graph::pools::{Pool, Runs};
use matcher_runtime::table::{BitField, Piece, Span, slot};
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Alternatives = Rc<[(Test, Vec<Part>)]>;

#[derive(Default)]
pub struct Rows {
    pieces: Pool<Piece>,
    fields: Runs<BitField>,
    exprs: Pool<Expr>,
    flag_fixups: Runs<(u16, u16)>,
    /// The entry of a choice, by its address and what follows it. Holding it keeps that address its own.
    choices: FxHashMap<(*const (), u32), (u32, Alternatives)>,
}

type Written = Result<u32, String>;

impl Rows {
    /// The first piece of a sequence.
    pub fn add(&mut self, sequence: &Sequence, inputs: &Inputs) -> Written {
        let parts = self.parts(&sequence.parts, Piece::DONE, inputs)?;
        self.test(&sequence.needs, [parts, Piece::REFUSE], inputs)
    }

    pub fn finish(self, all: &mut Encodings) {
        (all.pieces, all.bit_fields) = (self.pieces.rows().into(), self.fields.rows().into());
        (all.exprs, all.flag_fixups) = (self.exprs.rows().into(), self.flag_fixups.rows().into());
    }

    fn parts(&mut self, parts: &[Part], next: u32, inputs: &Inputs) -> Written {
        parts.iter().rev().try_fold(next, |next, part| match part {
            Part::Bytes(value, len) => self.with_fields(value, inputs, |bits, fields| {
                Piece::Bytes { bits, fields, len: *len as u8, next }
            }),
            Part::Refer(operand, fixups) => {
                let fixups = self.flag_fixups.add(fixups.clone());
                Ok(self.pieces.add(Piece::Refer { operand: *operand, fixups, next }))
            }
            Part::End => {
                Ok(self.pieces.add(Piece::Bytes { bits: 0, fields: Span::default(), len: 0, next }))
            }
            Part::Choice(alternatives) => self.choice(alternatives, next, inputs),
        })
    }

    fn choice(&mut self, alternatives: &Alternatives, next: u32, inputs: &Inputs) -> Written {
        let key = (Rc::as_ptr(alternatives).cast(), next);
        if let Some(&(entry, _)) = self.choices.get(&key) {
            return Ok(entry);
        }
        let entry = alternatives.iter().rev().try_fold(Piece::REFUSE, |later, (test, parts)| {
            let own = self.parts(parts, next, inputs)?;
            self.test(test, [own, later], inputs)
        })?;
        self.choices.insert(key, (entry, alternatives.clone()));
        Ok(entry)
    }

    fn test(&mut self, test: &Test, [yes, no]: [u32; 2], inputs: &Inputs) -> Written {
        match test {
            Test::Within(value, (least, most), holds) => {
                let (least, span) = (*least as u64, most.wrapping_sub(*least) as u64);
                let (next, otherwise) = if *holds { (yes, no) } else { (no, yes) };
                self.with_fields(value, inputs, |bits, fields| Piece::Test {
                    bits,
                    fields,
                    least,
                    span,
                    next,
                    otherwise,
                })
            }
            Test::All(parts) => {
                let parts = side_by_side(parts, true);
                parts.iter().rev().try_fold(yes, |yes, part| self.test(part, [yes, no], inputs))
            }
            Test::Any(parts) => {
                let parts = side_by_side(parts, false);
                parts.iter().rev().try_fold(no, |no, part| self.test(part, [yes, no], inputs))
            }
        }
    }

    /// A piece that reads a value, after those that compute its parts.
    fn with_fields(
        &mut self,
        value: &Bits,
        inputs: &Inputs,
        piece: impl FnOnce(u64, Span) -> Piece,
    ) -> Written {
        let mut computed = indexmap::IndexSet::new();
        let fields = value.runs.iter().map(|run| {
            let slot = match &run.source {
                Source::Input(id) => inputs.get(*id).slot,
                Source::Computed(expr) => {
                    slot::COMPUTED.wrapping_add(computed.insert_full(expr).0 as u8)
                }
            };
            BitField { slot, rotate: run.rotate as u8, mask: run.mask }
        });
        let fields = self.fields.add(fields.collect());
        let room = slot::COUNT - usize::from(slot::COMPUTED);
        if computed.len() > room {
            return Err(format!(
                "eight bytes of an encoding can hold at most {room} computed values"
            ));
        }
        let mut next = self.pieces.add(piece(value.constant, fields));
        for (slot, expr) in (slot::COMPUTED..).zip(computed) {
            let expr = self.exprs.add(expr.map_inputs(|id| inputs.get(id).slot.into()));
            next = self.pieces.add(Piece::Compute { expr, slot, next });
        }
        Ok(next)
    }
}

/// Values that must all be zero, or of which one must not be, are tested as one word.
fn side_by_side(parts: &[Test], all: bool) -> Vec<Test> {
    let mut packed: Vec<Test> = Vec::new();
    for part in parts {
        let join = |earlier: &mut Test| match (earlier, part) {
            (Test::Within(word, (0, 0), first), Test::Within(value, (0, 0), second))
                if *first == all && *second == all =>
            {
                let (taken, wanted) =
                    (word.varying() | word.constant, value.varying() | value.constant);
                let free = (0..64).find(|&by| wanted.rotate_left(by) & taken == 0);
                free.map(|by| *word = std::mem::take(word).xor(value.clone().rotated(by))).is_some()
            }
            _ => false,
        };
        if !packed.iter_mut().any(join) {
            packed.push(part.clone());
        }
    }
    packed
}
