//! An encoding with its formats written out: conditions first, then bytes, fixups and choices.
//!
//! An alternative's conditions are all tested before it writes a byte, so nothing is taken back.

use super::linear::{Bits, Input, Inputs, Source};
use super::test::Test;
use matcher_runtime::table::slot;
use std::rc::Rc;

const OPERANDS: usize = slot::OPERANDS as usize;

#[derive(Clone, Debug)]
pub enum Part {
    /// A value and its number of bytes.
    Bytes(Bits, u32),
    /// An operand, and its fixup for each symbol flag.
    Refer(u8, Vec<(u16, u16)>),
    /// The end of an instruction that has a fixup, within a longer encoding.
    End,
    /// Alternatives, each with the test that picks it.
    Choice(Rc<[(Test, Vec<Part>)]>),
}

#[derive(Clone, Debug, Default)]
pub struct Sequence {
    /// What its own parts ask of the operands.
    pub needs: Test,
    /// That each of its choices has an alternative that suits them.
    choices_fit: Test,
    pub parts: Vec<Part>,
    /// The bits of each operand that some path looks at.
    pub reads: [u64; OPERANDS],
    /// These three have a bit for each operand: those that it reads and that may be references,
    read_references: u16,
    /// those that it has a fixup for,
    pub referred: u16,
    /// and those of them that may be blocks.
    blocks: u16,
    /// How many times it can grow to reach a block.
    pub growths: u8,
    /// Its parts and tests, counted on every path.
    pub size: usize,
}

impl Sequence {
    pub fn bytes(bits: Bits, len: u32, inputs: &Inputs) -> Sequence {
        let mut own = Sequence::default();
        own.note(&bits, inputs);
        own.parts.push(Part::Bytes(bits, len));
        own
    }

    pub fn only(needs: Test, inputs: &Inputs) -> Sequence {
        let mut own = Sequence::default();
        needs.visit(&mut |bits| own.note(bits, inputs));
        Sequence { needs, ..own }
    }

    pub fn refer(operand: &Input, fixups: Vec<(u16, u16)>) -> Sequence {
        let referred = 1 << operand.slot;
        Sequence {
            parts: vec![Part::Refer(operand.slot, fixups)],
            referred,
            blocks: if operand.may_be_block { referred } else { 0 },
            size: 1,
            ..Sequence::default()
        }
    }

    /// The first of the alternatives that suits the operands.
    pub fn first(alternatives: Vec<Sequence>, inputs: &Inputs) -> Sequence {
        let mut live: Vec<_> = alternatives.into_iter().filter(|own| !own.is_never()).collect();
        let mut growths = 0u8;
        for at in 0..live.len().saturating_sub(1) {
            let later = live[at + 1..].iter().fold(0, |all, own| all | own.blocks);
            let own = &mut live[at];
            own.needs.require(std::mem::take(&mut own.choices_fit));
            // A reference reads as 0, which would fit any field.
            let unreferred = u64::from(own.read_references & !own.referred) << slot::IS_REFERENCE;
            own.needs.require(Test::zero(Bits::input(inputs, Inputs::SORTS).masked(unreferred)));
            if own.blocks & later != 0 {
                growths = growths.saturating_add(own.growths);
                let attempts = (0, growths.into());
                own.needs.require(Test::within(
                    Bits::input(inputs, Inputs::ATTEMPT),
                    attempts,
                    inputs,
                ));
                growths = growths.saturating_add(1);
            }
        }
        if let Some(sure) = live.iter().position(|own| own.needs == Test::ALWAYS) {
            live.truncate(sure + 1);
        }
        if live.len() < 2 {
            return live.pop().unwrap_or(Sequence { needs: Test::NEVER, ..Sequence::default() });
        }
        let mut all = Sequence { growths, ..Sequence::default() };
        live.iter().for_each(|own| all.count(own));
        let fit = |own: &Sequence| Test::all([own.needs.clone(), own.choices_fit.clone()]);
        if live.last().is_some_and(|last| fit(last) != Test::ALWAYS) {
            all.choices_fit = Test::any(live.iter().map(fit));
        }
        all.parts.push(Part::Choice(live.into_iter().map(|own| (own.needs, own.parts)).collect()));
        all
    }

    /// The same as a whole instruction, from whose end its fixups may count.
    pub fn ended(mut self) -> Sequence {
        self.parts.extend((self.referred != 0).then_some(Part::End));
        self
    }

    pub fn is_never(&self) -> bool {
        self.needs == Test::NEVER
    }

    /// Whether it suits all operands, so that no alternative after it could be chosen.
    pub fn is_sure(&self) -> bool {
        [&self.needs, &self.choices_fit] == [&Test::ALWAYS; 2]
            && self.blocks | self.read_references & !self.referred == 0
    }

    /// The number of its bytes, if it has only those.
    pub fn fixed_len(&self) -> Option<u32> {
        let len = |part: &Part| if let Part::Bytes(_, len) = part { Some(*len) } else { None };
        self.parts.iter().map(len).sum()
    }

    pub fn append(&mut self, more: Sequence) {
        self.count(&more);
        self.needs.require(more.needs);
        self.choices_fit.require(more.choices_fit);
        for part in more.parts {
            match (self.parts.last_mut(), part) {
                (Some(Part::Bytes(bits, len)), Part::Bytes(next, added)) if *len + added <= 8 => {
                    *bits = std::mem::take(bits).xor(next.shifted_left(8 * *len));
                    *len += added;
                }
                (_, part) => self.parts.push(part),
            }
        }
    }

    fn count(&mut self, part: &Sequence) {
        self.reads.iter_mut().zip(part.reads).for_each(|(own, more)| *own |= more);
        self.read_references |= part.read_references;
        self.referred |= part.referred;
        self.blocks |= part.blocks;
        self.growths = self.growths.max(part.growths);
        self.size += part.size;
    }

    fn note(&mut self, bits: &Bits, inputs: &Inputs) {
        self.size += 1;
        for run in &bits.runs {
            let (ids, mask) = match &run.source {
                Source::Input(id) => (vec![*id], run.mask.rotate_right(run.rotate)),
                Source::Computed(expr) => (expr.inputs(), u64::MAX),
            };
            for input in ids.into_iter().map(|id| inputs.get(id)) {
                if let Some(reads) = self.reads.get_mut(usize::from(input.slot)) {
                    *reads |= mask;
                    self.read_references |= u16::from(input.may_refer()) << input.slot;
                }
            }
        }
    }
}
