//! Operations on vectors, piece by piece. Each function gives `None` if the target lacks what it needs.

use super::build::{Op, Results};
use super::pieces::is_mask;
use super::values::What;
use super::{Form, Lowering, Result};
use crate::ir::opcode::*;
use crate::ir::{Effects, Extension, Opcode, Operand, Reg, Type};
use alloc::{vec, vec::Vec};

impl Lowering<'_> {
    pub(super) fn by_pieces(&mut self, op: Op, form: Form) -> Result<Option<Results>> {
        let ty = op.ty();
        if matches!(op.opcode, G_LOAD | G_STORE) {
            return self.access_by_pieces(op, form);
        }
        // Spare lanes hold anything, so nothing may trap on them.
        let is_harmless = Effects::COMMUTES.contains(self.target.effects(op.opcode))
            && !matches!(op.opcode, G_SDIV | G_UDIV | G_SREM | G_UREM | G_VECTOR_COMPRESS);
        let mut types = form.types.iter().filter(|own| own.is_vector());
        if !is_harmless || op.types.len() != 1 || types.any(|&own| self.piece_type(own).is_none()) {
            return Ok(None);
        } else if let Some(operation) = op.opcode.reduces_by() {
            return Ok(self.by_halving(op, operation)?.map(|value| [value; 2]));
        }
        let Some(piece) = self.piece_type(ty) else { return Ok(None) };
        let pieces = match op.opcode {
            G_ZEXT | G_SEXT | G_ANYEXT | G_TRUNC | G_PTRTOINT | G_INTTOPTR => {
                self.resized_pieces(op, piece)?
            }
            G_SITOFP | G_UITOFP | G_FPTOSI | G_FPTOUI | G_FPEXT | G_FPTRUNC => {
                self.converted_pieces(op, piece)?
            }
            G_ICMP | G_FCMP => match self.piece_type(form.types[1]) {
                Some(compared) if !is_mask(form.types[1]) => {
                    let holds = self.each_piece(op, compared.plain())?;
                    let kept = if is_mask(ty) { compared.plain() } else { piece };
                    holds
                        .map(|own| self.resize_pieces(own, ty.lanes(), kept, Extension::Sign, true))
                        .transpose()?
                }
                _ => None,
            },
            G_SELECT if form.types[1].element() != Type::S1 => None,
            G_SELECT | G_AND | G_OR | G_XOR if is_mask(ty) => {
                let bits = op.inputs.iter().find_map(|own| self.mask_bits(own.as_reg()?));
                self.each_piece(
                    op,
                    bits.and_then(|bits| self.integer_piece(bits)).unwrap_or(piece),
                )?
            }
            _ if is_mask(ty) => None,
            G_PTR_ADD => self.each_piece(Op { opcode: G_ADD, ..op }, piece)?,
            _ => self.each_piece(op, piece)?,
        };
        Ok(pieces.map(|pieces| [self.of_pieces(ty, &pieces); 2]))
    }

    /// The pieces of the result of an operation whose vectors, masks aside, have lanes of one width.
    fn each_piece(&mut self, op: Op, result: Type) -> Result<Option<Vec<Reg>>> {
        let count = op.ty().lanes().div_ceil(result.lanes()) as usize;
        let mut columns = Vec::new();
        for input in op.inputs {
            let Some(reg) = input.as_reg() else {
                columns.push(Vec::new());
                continue;
            };
            let ty = self.type_of(reg);
            columns.push(match self.piece_type(ty) {
                _ if ty.element() == Type::S1
                    && !matches!(op.opcode, G_SELECT | G_AND | G_OR | G_XOR) =>
                {
                    return Ok(None);
                }
                _ if is_mask(ty) => self.pieces(reg, result.plain())?,
                Some(piece) if piece.lanes() == result.lanes() => self.pieces(reg, piece)?,
                None if ty == Type::S1 => {
                    let lane = self.resize(reg, result.plain().element(), Extension::Sign)?;
                    vec![self.of_parts(result.plain(), &vec![lane; result.lanes() as usize]); count]
                }
                _ => return Ok(None),
            });
        }
        let (mut inputs, mut pieces) = (op.inputs.to_vec(), Vec::new());
        for index in 0..count {
            for (input, column) in inputs.iter_mut().zip(&columns) {
                *input = column.get(index).map_or(*input, |&own| own.into());
            }
            let Some(own) = self.whole(Op { types: &[result], inputs: &inputs, ..op })? else {
                return Ok(None);
            };
            pieces.push(own[0]);
        }
        Ok(Some(pieces))
    }

    /// An operation on vectors as they are, if the target selects it or a rule takes it.
    pub(super) fn whole(&mut self, op: Op) -> Result<Option<Results>> {
        let form = self.form(op);
        let plan = self.planner.plan(self.target, form);
        if let Some(shifted) = self.shift_by_one_amount(op)? {
            Ok(Some([shifted; 2]))
        } else if let Some(candidate) = self.first_rule(plan, op, &form) {
            form.types.iter().try_for_each(|&ty| self.check_width(ty))?;
            self.apply(candidate, op, form).map(Some)
        } else {
            plan.is_legal.then(|| self.insert(op)).transpose()
        }
    }

    /// Many machines shift all lanes by one amount, and not each by its own.
    fn shift_by_one_amount(&mut self, op: Op) -> Result<Option<Reg>> {
        if !matches!(op.opcode, G_SHL | G_LSHR | G_ASHR) || !self.holds(op.ty()) {
            return Ok(None);
        }
        let amounts = self.value(op.reg(1)?);
        let What::Parts(run) = amounts.what else { return Ok(None) };
        let Some(amount) = self.only_lane(self.parts(run)) else { return Ok(None) };
        let Some(amounts) = self.try_splat(amounts.ty, amount)? else { return Ok(None) };
        self.try_op(op.opcode, op.ty(), &[op.inputs[0], amounts.into()])
    }

    fn resized_pieces(&mut self, op: Op, to: Type) -> Result<Option<Vec<Reg>>> {
        let (source, ty) = (op.reg(0)?, op.ty());
        let Some(own) = self.piece_type(self.type_of(source)) else { return Ok(None) };
        let (from_mask, to_mask) = (is_mask(self.type_of(source)), is_mask(ty));
        if from_mask && op.opcode == G_INTTOPTR {
            return Ok(None);
        }
        let own = if from_mask { to } else { own };
        let mut pieces = self.pieces(source, own)?;
        for piece in &mut pieces {
            if to_mask || from_mask && op.opcode == G_ZEXT {
                *piece = self.with_number(G_AND, *piece, 1)?;
            }
            if to_mask {
                let zero = self.constant(own, 0);
                *piece = self.binary(G_SUB, zero, *piece)?;
            }
        }
        let how = match op.opcode {
            _ if to_mask => return Ok(Some(pieces)),
            G_SEXT => Extension::Sign,
            G_ANYEXT => Extension::None,
            _ => Extension::Zero,
        };
        self.resize_pieces(pieces, ty.lanes(), to, how, false).map(Some)
    }

    fn converted_pieces(&mut self, op: Op, to: Type) -> Result<Option<Vec<Reg>>> {
        let (source, ty) = (op.reg(0)?, op.ty());
        let from = self.type_of(source);
        let (old, new) = (self.target.lane_bits(from), self.target.lane_bits(ty));
        if old == new {
            return self.each_piece(op, to);
        } else if let Some(converted) = self.converted_in_groups(op)? {
            return self.pieces(converted, to).map(Some);
        }
        // A narrower integer goes by way of one that is as wide as the float.
        match op.opcode {
            G_SITOFP | G_UITOFP if old < new => {
                let how = if op.opcode == G_SITOFP { G_SEXT } else { G_ZEXT };
                let wide = self.op(how, ty.plain(), op.inputs)?;
                self.each_piece(Op { opcode: G_SITOFP, inputs: &[wide.into()], ..op }, to)
            }
            G_FPTOSI | G_FPTOUI if old > new && !is_mask(ty) => {
                let Some(wide) = self.integer_piece(old) else { return Ok(None) };
                let pieces = self.each_piece(Op { opcode: G_FPTOSI, ..op }, wide)?;
                pieces
                    .map(|own| self.resize_pieces(own, ty.lanes(), to, Extension::None, false))
                    .transpose()
            }
            _ => Ok(None),
        }
    }

    /// A conversion between pieces and short vectors with as many lanes.
    fn converted_in_groups(&mut self, op: Op) -> Result<Option<Reg>> {
        let (from, to) = (self.type_of(op.reg(0)?), op.ty());
        let widest = self.target.lane_bits(from).max(self.target.lane_bits(to));
        let Some(group) = self.integer_piece(widest) else { return Ok(None) };
        let (input, types) = (group.with_element(from), &[group.with_element(to)]);
        let count = group.lanes() as usize;
        if !to.lanes().is_multiple_of(group.lanes())
            || !self.is_legal(Form::new(op.opcode, &[types[0], input]))
        {
            return Ok(None);
        }
        let mut lanes = Vec::new();
        for own in self.lanes(op.reg(0)?)?.chunks(count) {
            let inputs = &[self.of_parts(input, own).into()];
            let converted = self.insert(Op { types, inputs, ..op })?[0];
            lanes.extend(self.lanes(converted)?);
        }
        let all = self.of_parts(to, &lanes);
        self.assembled(all).map(Some)
    }

    /// Joins the pieces, then the halves of what is left, down to one lane.
    fn by_halving(&mut self, op: Op, operation: Opcode) -> Result<Option<Reg>> {
        let &[source] = op.inputs else { return Ok(None) };
        let Some(source) = source.as_reg() else { return Ok(None) };
        let ty = self.type_of(source);
        let piece = match self.mask_bits(source).filter(|_| is_mask(ty)) {
            Some(bits) => self.integer_piece(bits),
            None => self.piece_type(ty),
        };
        let suits = !is_mask(ty) || matches!(operation, G_AND | G_OR | G_XOR);
        let Some(piece) = piece.filter(|_| suits && ty.lanes().is_power_of_two()) else {
            return Ok(None);
        };
        let (mut others, mut count) = (self.pieces(source, piece)?, ty.lanes().min(piece.lanes()));
        let mut all = others.swap_remove(0);
        while count > 1 {
            if let Some(carrier) =
                self.lane_carrier(piece).filter(|_| others.is_empty() && count == piece.lanes())
                && self.is_legal(Form::new(op.opcode, &[carrier, piece]))
            {
                let total = self.insert(Op { types: &[carrier], inputs: &[all.into()], ..op })?[0];
                return self.as_lane(total, op.ty()).map(Some);
            }
            let other = match others.pop() {
                Some(other) => other,
                None => {
                    count /= 2;
                    let upper = (0..piece.lanes()).map(|at| (at < count).then_some(at + count));
                    self.shuffle(all, all, &upper.collect::<Vec<_>>())?
                }
            };
            let inputs: &[Operand] = &[all.into(), other.into()];
            let joined =
                self.whole(Op { opcode: operation, types: &[piece], inputs, memory: 0 })?;
            let Some([joined, _]) = joined else { return Ok(None) };
            all = joined;
        }
        let first = self.lanes(all)?[0];
        self.as_lane(first, op.ty()).map(Some)
    }
}
