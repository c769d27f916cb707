//! Checks parameters, calls and returns against their signatures, and the cases of switches.

use super::{Verdict, shapes::Site};
use crate::ir::opcode::{G_ARGUMENTS, G_CALL, G_RETURN, G_TAIL_CALL};
use crate::ir::{Bank, Block, Operand, Param, Role, Type, Variadic};
use alloc::{format, string::String, vec::Vec};

/// How the types of some values differ from those in a signature, if they do.
pub(crate) fn mismatch(
    noun: &str,
    wanted: &[Param],
    given: impl ExactSizeIterator<Item = Type>,
) -> Option<String> {
    if given.len() != wanted.len() {
        let (count, plural) = (wanted.len(), if wanted.len() == 1 { "" } else { "s" });
        return Some(format!("the signature has {count} {noun}{plural}, not {}", given.len()));
    }
    let (place, (ty, param)) = (1..).zip(given.zip(wanted)).find(|(_, (ty, own))| *ty != own.ty)?;
    Some(format!("{noun} {place} is `{ty}`, and the signature has `{}`", param.ty))
}

impl Site<'_> {
    pub fn unplaced(self) -> Verdict {
        let (function, inst) = (self.function, self.inst);
        let (defs, inputs) = (function.defs(inst), function.inputs(inst));
        // The legalizer and the convention put other values in place of those in the signature.
        let mut regs = function.operands(inst).iter().filter_map(|&own| function.reg_of(own));
        if regs.clone().next().is_none() || regs.any(|reg| reg.bank() != Bank::NONE) {
            return self.already_selected();
        }
        let own = function.signature();
        match (self.opcode, defs, inputs) {
            (G_ARGUMENTS, ..) if function.next(function.end(Block(0))) != Some(inst) => {
                self.fault("must come first in the entry block")
            }
            (G_ARGUMENTS, _, []) => self.values("parameter", &own.params, 0, defs),
            (G_RETURN, [], _) => self.values("result", &own.results, 0, inputs),
            (G_CALL, _, [callee, signature, arguments @ ..])
            | (G_TAIL_CALL, [], [callee, signature, arguments @ ..]) => {
                let is_pointer = function.reg_of(*callee).is_some_and(|reg| reg.ty().is_pointer());
                if !is_pointer && function.symbol_of(*callee).is_none() {
                    return self.bad_operand(defs.len(), "must be a symbol or a pointer");
                }
                let Some(signature) = function.signature_of(*signature) else {
                    return self.bad_operand(defs.len() + 1, "must be a signature");
                };
                self.values("argument", &signature.params, defs.len() + 2, arguments)?;
                match self.opcode {
                    G_CALL => self.values("result", &signature.results, 0, defs),
                    _ => Ok(()),
                }
            }
            _ => match self.target.shape(self.opcode) {
                Some(shape) if shape.variadic != Variadic::Free => self.generic(shape),
                _ => self.fault("cannot have these results and inputs"),
            },
        }
    }

    /// Checks the operands from position `first` on.
    fn values(self, noun: &str, wanted: &[Param], first: usize, values: &[Operand]) -> Verdict {
        for (index, &value) in (first..).zip(values) {
            self.typed_register(index, value)?;
        }
        let ty = |&value| self.function.reg_of(value).map_or(Type::NONE, |reg| reg.ty());
        let problem = mismatch(noun, wanted, values.iter().map(ty));
        problem.map_or(Ok(()), |problem| self.fault(format_args!("does not fit: {problem}")))
    }

    pub fn switch(self) -> Verdict {
        let function = self.function;
        let operands = function.operands(self.inst);
        if operands.is_empty() || !operands.len().is_multiple_of(2) || operands[0].is_def() {
            return self.fault("takes a value, a block, and then pairs of a number and a block");
        }
        let ty = self.typed_register(0, operands[0])?;
        if ty.is_pointer() || ty.is_vector() || ty.is_float() {
            return self.bad_operand(0, format_args!("is `{ty}`, and must be an integer"));
        }
        let spare = 128 - self.target.bits(ty).min(128);
        let mut numbers = Vec::with_capacity(operands.len() / 2);
        for (index, &operand) in operands.iter().enumerate().skip(1) {
            let role = if index % 2 == 0 { Role::Imm } else { Role::Block };
            self.other_operand(index, operand, role)?;
            match function.number(operand) {
                Some(number) if number << spare >> spare != number => {
                    return self.bad_operand(index, format_args!("is no signed `{ty}`"));
                }
                number => numbers.extend(number),
            }
        }
        numbers.sort_unstable();
        match numbers.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => self.fault(format_args!("has two cases for {}", pair[0])),
            None => Ok(()),
        }
    }
}
