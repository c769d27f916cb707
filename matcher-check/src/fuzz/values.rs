//! Chooses values that are likely to tell a wrong rule from a right one.

use super::dice::Dice;
use super::legal;
use crate::semantics::{Bits, Datum};
use matcher_gen::model::Model;
use matcher_runtime::expr::{mask, signed};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Function, Inst, Reg};
use matcher_runtime::table::Upper;

#[derive(Default)]
pub(super) struct Values {
    /// The function's constants, and the values so far.
    hints: Vec<i128>,
}

impl Values {
    /// Starts on the values for one run of a function.
    pub fn start(&mut self, function: &Function) {
        let constants = function.all_insts().filter(|&inst| function.opcode(inst) == G_CONSTANT);
        self.hints.clear();
        self.hints.extend(constants.filter_map(|inst| function.number(function.inputs(inst)[0])));
    }

    /// A number that is often like one of the others.
    pub fn number(&self, bits: u32, dice: &mut Dice) -> u128 {
        dice.number(bits, &self.hints) as u128
    }

    /// A value for an argument, more often than not one for which its users are defined.
    pub fn value_for(
        &mut self,
        model: &Model,
        function: &Function,
        reg: Reg,
        dice: &mut Dice,
    ) -> Datum {
        let ty = function.reg(reg).ty();
        let (lane_bits, width) = (model.lane_bits(ty), model.lane_bits(ty).clamp(1, 128));
        let user = first_user(function, reg);
        let (opcode, index) =
            user.map_or((COPY, 0), |(inst, index)| (function.opcode(inst), index));
        let count = user.and_then(|(inst, _)| function.number(*function.inputs(inst).last()?));
        let count = count.unwrap_or(1).clamp(1, 128) as u32;
        let result = user.and_then(|(inst, _)| function.reg_of(*function.defs(inst).first()?));
        let result_bits = result.map_or(width, |own| model.lane_bits(own.ty()));
        let truth =
            match model.kind(function.reg(reg).kind()).map_or(Upper::Zero, |row| row.boolean) {
                Upper::Zero => 1,
                _ => !0,
            };
        let bits = (0..ty.lanes()).fold(Bits::ZERO, |lanes, _| {
            let any = dice.number(width, &self.hints) as u128;
            let lane = match (opcode, index) {
                (G_ASSERT_ZEXT, _) => any & mask(count),
                (G_ASSERT_SEXT, _) => signed(any, count) as u128,
                (G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE | G_MEMSET, 2) | (G_BZERO, 1) => {
                    dice.below(40) as u128
                }
                _ if dice.one_in(16) => any,
                (G_SELECT | G_BRCOND, 0) | (G_UADDE | G_USUBE | G_SADDE | G_SSUBE, 2) => {
                    dice.of([0, truth])
                }
                (G_SHL | G_LSHR | G_ASHR | G_USHLSAT | G_SSHLSAT, 1) | (G_UBFX | G_SBFX, 1 | 2) => {
                    dice.below(result_bits.max(1) as usize) as u128
                }
                (G_EXTRACT_VECTOR_ELT, 1) | (G_INSERT_VECTOR_ELT, 2) => {
                    let most = dice.of([4, 4, 8, 32]);
                    dice.below(most) as u128
                }
                _ if dice.one_in(6) => dice.pick(&self.hints).map_or(any, |hint| hint as u128),
                _ if ty.element().is_float() || legal::is_float(opcode, index) => dice.float(width),
                _ if dice.one_in(4) => {
                    let greatest = mask(dice.of([width, width, width.div_ceil(2)])) >> 1;
                    dice.of([0, 1, !0, greatest, greatest, !greatest, !greatest])
                }
                _ if dice.one_in(3) => dice.bits(),
                _ => any,
            };
            self.hints.push(signed(lane, width));
            let extension =
                (lane_bits > width && dice.one_in(2)).then(|| signed(lane, width) >> 127);
            let above = Bits::from_words(lane_bits.saturating_sub(width), || {
                extension.unwrap_or_else(|| dice.number(128, &[])) as u128
            });
            &(&(&lanes << lane_bits) | &(&above << width)) | &Bits::new(lane & mask(width))
        });
        Datum::of(bits, model.bits(ty))
    }
}

/// The first instruction to compute with a register or a copy of it, and which input that is.
fn first_user(function: &Function, mut reg: Reg) -> Option<(Inst, usize)> {
    function.all_insts().find_map(|inst| {
        let index = function.inputs(inst).iter().position(|input| input.as_reg() == Some(reg))?;
        match function.opcode(inst) {
            COPY | G_PHI | G_FREEZE | G_CONSTANT_FOLD_BARRIER => {
                reg = function.defs(inst)[0].as_reg()?
            }
            FAKE_USE | DBG_VALUE => {}
            _ => return Some((inst, index)),
        }
        None
    })
}
