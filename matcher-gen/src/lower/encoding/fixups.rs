//! Fixups. Their bits are an encoding of `to`, `here` and `distance`.

use super::super::Lowerer;
use super::super::terms::{Checked, Options, fault};
use super::Compiler;
use super::parts::Bindings;
use crate::encoding::{Bits, Input, Test};
use crate::expr::Expr;
use crate::source::Term;
use matcher_runtime::table::{FixupRow, Referent, Span, slot};

const REFERENTS: [(&str, Referent); 6] = [
    ("address", Referent::Address),
    ("call", Referent::Call),
    ("got", Referent::Got),
    ("thread_offset", Referent::ThreadOffset),
    ("thread_offset_in_got", Referent::ThreadOffsetInGot),
    ("thread_index", Referent::ThreadIndex),
];

fn form(term: &Term) -> Checked<(&[Term; 2], Options<'_>)> {
    term.expect_form("Fixup(name, encoding, {options})", &["elf", "pair", "of", "from_end"])
}

impl Lowerer {
    pub(in crate::lower) fn fixup(&mut self, term: &Term) -> Checked<()> {
        let ([name, _], _) = form(term)?;
        let Ok(own @ ..1000) = u16::try_from(self.encoding.fixups.len()) else {
            return fault(name.span, "a target can have at most 1000 fixups");
        };
        self.names.fixups.declare(name, own)?;
        self.encoding.fixups.push(term.clone());
        Ok(())
    }
}

impl Compiler<'_> {
    pub(super) fn fixup(&mut self, term: &Term) -> Checked<()> {
        let ([name, bits], options) = form(term)?;
        let names = [("to", slot::TO), ("here", slot::HERE), ("distance", slot::DISTANCE)];
        let values = names
            .map(|(name, slot)| (name.into(), Expr::input(self.inputs.add(Input::any(slot)), 64)));
        let sequence = self.whole(bits, &Bindings { values: values.into(), groups: Vec::new() })?;
        let Some(bytes @ 1..=255) = sequence.fixed_len() else {
            return fault(bits.span, "a fixup has 1 to 255 bytes, and no choices");
        };
        let is_distance = |bits: &Bits| {
            bits.as_input(&self.inputs).is_some_and(|input| input.slot == slot::DISTANCE)
        };
        let reach = sequence.needs.conjuncts().iter().find_map(|test| match test {
            Test::Within(bits, range, true) if is_distance(bits) => Some(*range),
            _ => None,
        });
        let pair = match options.get("pair").map(Term::items) {
            None => None,
            Some([at, elf]) => {
                Some((at.expect_int(0..=bytes as u8 - 1)?, elf.expect_int(1..=u32::MAX)?))
            }
            Some(_) => return fault(term.span, "a `pair` is `(offset, relocation)`"),
        };
        let of = options.get("of").map(|own| own.expect_choice("referent", &REFERENTS));
        let row = FixupRow {
            name: Span::default(),
            entry: self.write(&sequence, bits.span)?,
            bytes: bytes as u8,
            of: of.transpose()?.unwrap_or(Referent::Address),
            relative: [slot::TO, slot::HERE].iter().all(|&own| sequence.reads[own as usize] == 0),
            from_end: options.flag("from_end", false)?,
            reach: reach.unwrap_or((i64::MIN, i64::MAX)),
            elf: options.int("elf", 1..=u32::MAX)?.unwrap_or(0),
            pair,
        };
        self.all.fixups.push((name.expect_name()?.clone(), row));
        Ok(())
    }
}
