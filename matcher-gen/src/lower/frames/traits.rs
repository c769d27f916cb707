//! What the emitter must know of single instructions.

use super::super::Lowerer;
use super::super::terms::{Checked, fault};
use super::power_of_two;
use crate::model::{InstDecl, Param};
use crate::source::Term;
use matcher_runtime::ir::{Effects, Opcode, opcode};
use matcher_runtime::table::{InstTraits, Span};

fn operands(inst: &InstDecl) -> impl Iterator<Item = &Param> {
    inst.results.iter().chain(&inst.inputs)
}

/// The position of an operand that can be a number.
fn number_named(inst: &InstDecl, name: &str) -> Option<u8> {
    operands(inst).position(|own| *own.name == *name && own.kind.imm.is_some()).map(|at| at as u8)
}

impl Lowerer {
    fn traits(&mut self, own: Opcode) -> &mut InstTraits {
        let all = &mut self.model.frames.traits;
        all.resize(self.model.insts.len(), InstTraits::default());
        &mut all[usize::from(own.0) - opcode::COUNT]
    }

    /// An instruction, and lines in terms of its operands.
    fn replacement(&mut self, term: &Term, usage: &str) -> Checked<(Opcode, Span)> {
        let ([name, lines], _) = term.expect_form(usage, &[])?;
        let (own, inst) = self.named_inst(name)?;
        let params: Vec<_> = operands(inst).cloned().collect();
        if params.len() > 16 {
            return fault(name.span, "the emitter takes instructions of at most 16 operands");
        }
        Ok((own, self.lines(lines, &params)?))
    }

    pub(in crate::lower) fn expand(&mut self, term: &Term) -> Checked<()> {
        let (own, lines) = self.replacement(term, "Expand(INST, lines)")?;
        if self.traits(own).expansion.replace(lines).is_some() {
            return fault(term.span, "this instruction is already expanded");
        }
        self.model.insts[usize::from(own.0) - opcode::COUNT].expanded = true;
        Ok(())
    }

    pub(in crate::lower) fn untied(&mut self, term: &Term) -> Checked<()> {
        let (own, lines) = self.replacement(term, "Untied(INST, lines)")?;
        if self.model.inst(own).is_none_or(|inst| inst.ties != [(0, 0)] || inst.results.len() > 1) {
            return fault(term.span, "expected one result, which is tied to the first input");
        }
        self.traits(own).untied = Some(lines);
        Ok(())
    }

    pub(in crate::lower) fn commutes(&mut self, term: &Term) -> Checked<()> {
        let ([names], _) = term.expect_form("Commutes([INSTS])", &[])?;
        for name in names.items() {
            let (own, inst) = self.named_inst(name)?;
            if !matches!(&inst.inputs[..], [a, b, ..] if a.kind == b.kind && a.kind.class.is_some())
            {
                return fault(name.span, "its first two inputs must be registers of one class");
            }
            self.traits(own).commutes = true;
        }
        Ok(())
    }

    pub(in crate::lower) fn slot_offset(&mut self, term: &Term) -> Checked<()> {
        let ([name], options) =
            term.expect_form("SlotOffset(operand, {options})", &["scale", "in"])?;
        let (text, shift) = (name.expect_name()?, power_of_two(options, "scale", 1)?.ilog2() as u8);
        let place = |inst: &InstDecl| {
            number_named(inst, text).filter(|_| inst.inputs.iter().any(|own| own.kind.frame))
        };
        let mut found = Vec::new();
        for listed in options.list("in") {
            let (own, inst) = self.named_inst(listed)?;
            let Some(at) = place(inst) else {
                return fault(listed.span, format!("this has no `frame`, or no number `{text}`"));
            };
            found.push((own, at));
        }
        if options.get("in").is_none() {
            let all = (opcode::COUNT as u16..).map(Opcode).zip(&self.model.insts);
            found.extend(all.filter_map(|(own, inst)| Some((own, place(inst)?))));
        }
        if found.is_empty() {
            return fault(name.span, "no instruction has a `frame` and a number of this name");
        }
        found.into_iter().for_each(|(own, at)| self.traits(own).slot_offset = Some((at, shift)));
        Ok(())
    }

    pub(in crate::lower) fn opposites(&mut self, term: &Term) -> Checked<()> {
        let ([first, second], options) =
            term.expect_form("Opposites(INST, INST, {options})", &["flip"])?;
        let ((one, inst), (other, twin)) = (self.named_inst(first)?, self.named_inst(second)?);
        let is_conditional = |inst: &InstDecl| {
            inst.effects & (Effects::BRANCH | Effects::NO_FALL_THROUGH) == Effects::BRANCH
        };
        let are_alike = operands(inst).map(|own| own.kind).eq(operands(twin).map(|own| own.kind));
        if !is_conditional(inst) || !is_conditional(twin) || !are_alike {
            return fault(term.span, "expected two conditional branches with the same operands");
        }
        let flip = match options.get("flip") {
            Some(name) => match number_named(inst, name.expect_name()?) {
                None => return fault(name.span, "expected an operand that is a number"),
                found => found,
            },
            None if one == other => {
                return fault(term.span, "a branch needs a `flip` to oppose itself");
            }
            None => None,
        };
        self.traits(one).opposite = Some((other, flip));
        self.traits(other).opposite = Some((one, flip));
        Ok(())
    }
}
