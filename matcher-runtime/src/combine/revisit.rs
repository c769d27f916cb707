//! The rounds after the sweep, each of which visits what the one before may have affected.

use super::{Combiner, error::Spent, watch::Watch};
use crate::edit::Users;
use crate::exec::Context;
use crate::ir::{Function, Inst, Reg, opcode};
use crate::select::order::BottomUp;
use crate::{Observer, known_bits};
use alloc::vec::Vec;

/// How many users above a change are visited again: enough for a pattern six deep that asks for the
/// known bits of a leaf.
const REACH: u32 = 6 + known_bits::MAX_DEPTH;
/// A register with more uses than this does not wake its users when it gains or loses one. If it
/// did, each rewrite beside a popular constant would visit all the others.
const FEW_USES: u32 = 8;

#[derive(Clone, Default)]
pub(super) struct Revisits {
    /// The instructions to visit in the next round.
    next: Vec<Inst>,
    this: Vec<Inst>,
    /// The sweep is over, so changes must be followed to their users.
    following: bool,
    /// Registers with a new def, each marked `true`, or with another number of uses.
    touched: Vec<(Reg, bool)>,
    /// For each instruction, the last round that it was listed for.
    listed: Vec<u32>,
    round: u32,
}

impl Revisits {
    pub fn clear(&mut self) {
        self.next.clear();
        self.touched.clear();
        self.listed.clear();
        (self.following, self.round) = (false, 0);
    }

    /// Notes an instruction that the sweep could not be sure of.
    #[inline]
    pub fn wait(&mut self, inst: Inst) {
        if !self.following {
            self.next.push(inst);
        }
    }

    /// Notes instructions that are about to get another input.
    pub fn expect(&mut self, users: impl Iterator<Item = Inst>) {
        if self.following {
            self.next.extend(users);
        }
    }

    /// Notes the registers of an instruction that has gone.
    #[inline]
    pub fn touch(&mut self, function: &Function, inst: Inst) {
        if self.following {
            let operands = function.operands(inst).iter();
            self.touched.extend(operands.filter_map(|own| Some((own.as_reg()?, own.is_def()))));
        }
    }

    /// Lists, nearest first and once each, the instructions that may see the last round's changes.
    fn plan(&mut self, function: &Function, users: &mut Users, order: &BottomUp) {
        self.round += 1;
        self.listed.resize(function.inst_limit(), 0);
        self.touched.sort_unstable();
        self.touched.dedup();
        for (reg, redefined) in self.touched.drain(..) {
            if redefined || function.reg(reg).uses() <= FEW_USES {
                self.next.extend(function.reg(reg).def());
                self.next.extend(users.of(function, reg).map(|user| user.inst));
            }
        }
        for _ in 0..REACH {
            let level = self.this.len();
            for inst in self.next.drain(..) {
                let data = function.inst(inst);
                if !(data.opcode.is_debug() || data.opcode == opcode::ERASED)
                    && order.reaches(data.block())
                    && core::mem::replace(&mut self.listed[inst.0 as usize], self.round)
                        != self.round
                {
                    self.this.push(inst);
                }
            }
            // A constant that only gained or lost a use has had its users listed if they are few.
            let listed = self.this[level..].iter();
            for &inst in listed.filter(|&&inst| function.opcode(inst) != opcode::G_CONSTANT) {
                for reg in function.defs(inst).iter().filter_map(|def| def.as_reg()) {
                    self.next.extend(users.of(function, reg).map(|user| user.inst));
                }
            }
        }
        self.next.clear();
    }
}

impl Combiner {
    pub(super) fn revisit(
        &mut self,
        context: &mut Context,
        function: &mut Function,
        watch: &mut Watch<impl Observer>,
    ) -> Result<(), Spent> {
        if !self.changed || self.revisits.next.is_empty() {
            return Ok(());
        }
        self.state.rename_replaced(function);
        (self.renamed, self.revisits.following) = (Some(0), true);
        self.revisits.this.clear();
        core::mem::swap(&mut self.revisits.this, &mut self.revisits.next);
        loop {
            for position in 0..self.revisits.this.len() {
                self.settle(context, function, self.revisits.this[position], watch)?;
            }
            if self.revisits.touched.is_empty() {
                return Ok(());
            }
            self.revisits.this.clear();
            self.revisits.plan(function, &mut self.users, &self.order);
        }
    }
}
