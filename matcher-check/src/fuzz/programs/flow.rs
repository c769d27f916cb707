//! The control flow of a random function.

use super::make::{Maker, integer};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Bank, Block, Operand, Predicate, Reg, Type};

/// How deeply branches and loops are nested.
const MAX_DEPTH: u32 = 2;

impl Maker<'_, '_> {
    /// Computes a value, mostly of this type, and perhaps by way of other blocks.
    pub fn step(&mut self, ty: Type, depth: u32) -> Reg {
        match self.dice.below(if depth < MAX_DEPTH { 16 } else { 13 }) {
            0 => self.switch(ty),
            13 | 14 => self.branch(ty, depth + 1),
            15 => self.repeat(ty, depth + 1),
            _ => self.compute(ty),
        }
    }

    /// A value of just this type. Others that are computed on the way are stored.
    fn steps(&mut self, ty: Type, depth: u32) -> Operand {
        for _ in 0..self.dice.of([0, 1, 1, 2]) {
            let value = self.step(ty, depth);
            self.values.push(value);
            if self.function.reg(value).ty() != ty {
                self.store(value);
            }
        }
        let last = self.values.last().filter(|&&last| self.function.reg(last).ty() == ty);
        last.copied().map_or_else(|| self.operand(ty), Operand::from)
    }

    pub fn jump(&mut self, from: Block, to: Block) {
        self.function.push(from, G_BR, &[Operand::block(to)]);
        self.function.set_successors(from, &[to]);
    }

    pub fn fork(&mut self, from: Block, condition: Operand, [taken, other]: [Block; 2]) {
        self.function.push(from, G_BRCOND, &[condition, Operand::block(taken)]);
        self.function.push(from, G_BR, &[Operand::block(other)]);
        self.function.set_successors(from, &[taken, other]);
    }

    fn branch(&mut self, ty: Type, depth: u32) -> Reg {
        let mut condition = self.comparison(ty.element());
        if self.dice.one_in(3) {
            let (opcode, other) = (self.dice.of([G_AND, G_OR, G_XOR]), self.comparison(Type::S32));
            condition = self.op(opcode, Type::S1, &[condition.into(), other.into()]);
        }
        let (top, known) = (self.block, self.values.len());
        let arms = [(); 2].map(|()| {
            self.block = self.function.add_block();
            let (start, value) = (self.block, self.steps(ty, depth));
            self.values.truncate(known);
            (start, value, self.block)
        });
        self.fork(top, condition.into(), arms.map(|arm| arm.0));
        self.block = self.function.add_block();
        arms.iter().for_each(|arm| self.jump(arm.2, self.block));
        self.op(G_PHI, ty, &arms.map(|arm| [arm.1, Operand::block(arm.2)]).concat())
    }

    /// A loop of a few turns, whose variables change places.
    fn repeat(&mut self, ty: Type, depth: u32) -> Reg {
        let counter = integer(self.dice.of([8, 32, 64]));
        let turns = self.dice.of([1, 2, 3, 5]);
        let mut firsts = vec![(counter, self.constant(counter, turns).into())];
        firsts.extend((0..self.dice.of([1, 2, 3, 4])).map(|_| (ty, self.operand(ty))));
        let (entry, top) = (self.block, self.function.add_block());
        self.jump(entry, top);
        self.block = top;
        let phis = firsts.iter().map(|&(ty, first)| {
            let variable = self.function.add_reg(self.target, ty, Bank::NONE);
            let operands =
                [Operand::def(variable), first, Operand::block(entry), first, Operand::block(top)];
            (variable, self.function.push(top, G_PHI, &operands))
        });
        let phis: Vec<_> = phis.collect();
        self.values.extend(phis[1..].iter().map(|phi| phi.0));
        let computed = self.steps(ty, depth);
        let [one, zero] = [1, 0].map(|own| Operand::from(self.constant(counter, own)));
        let left = self.op(G_SUB, counter, &[phis[0].0.into(), one]).into();
        let goes_on = self.op(G_ICMP, Type::S1, &[Operand::predicate(Predicate::NE), left, zero]);
        for (index, &(_, phi)) in phis.iter().enumerate() {
            let other = phis[1 + index % (phis.len() - 1)].0.into();
            let next = if index == 0 { left } else { self.dice.of([computed, other]) };
            self.function.set_operand(phi, 3, next);
            self.function.set_operand(phi, 4, Operand::block(self.block));
        }
        let exit = self.function.add_block();
        self.fork(self.block, goes_on.into(), [top, exit]);
        self.block = exit;
        phis[1..].iter().for_each(|phi| self.store(phi.0));
        computed.as_reg().unwrap_or(phis[1].0)
    }

    /// A switch on a few bits of a value, with a phi of what its arms give.
    fn switch(&mut self, ty: Type) -> Reg {
        let on = integer(self.dice.of([8, 13, 32, 64, 96]));
        let (first, step) = (self.dice.of([0, 1, -5, 90, -100]), self.dice.of([1, 1, 2, 3]));
        let [any, mask, shift] =
            [self.operand(on), self.constant(on, 15).into(), self.constant(on, first - 2).into()];
        let low = self.op(G_AND, on, &[any, mask]);
        let value = self.op(G_ADD, on, &[low.into(), shift]);
        let given: Vec<_> = (0..self.dice.of([2, 3, 6])).map(|_| self.operand(ty)).collect();
        let arms: Vec<_> = given.iter().map(|_| self.function.add_block()).collect();
        let mut operands = vec![value.into(), Operand::block(arms[0])];
        for case in 0..arms.len() + self.dice.below(6) {
            let arm = if case + 1 < arms.len() { case + 1 } else { self.dice.below(arms.len()) };
            operands.extend([
                self.function.imm(first + step * case as i128),
                Operand::block(arms[arm]),
            ]);
        }
        self.function.push(self.block, G_SWITCH, &operands);
        self.function.set_successors(self.block, &arms);
        self.block = self.function.add_block();
        let mut pairs = Vec::new();
        for (&arm, value) in arms.iter().zip(given) {
            self.jump(arm, self.block);
            pairs.extend([value, Operand::block(arm)]);
        }
        self.op(G_PHI, ty, &pairs)
    }
}
