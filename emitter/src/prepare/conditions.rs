//! Turns a branch on `a & b` or `a | b` into two branches, so that neither comparison needs a register.

use super::Editor;
use alloc::vec::Vec;
use matcher_runtime::ir::{Block, Function, Inst, Opcode, Operand, Type, opcode::*};

/// A branch is left alone if it leads to phis with more operands, since each would be rebuilt.
const MAX_PHI_INPUTS: usize = 64;

/// The instruction that makes a bit, if that is in a block and has no other user.
fn sole_maker(function: &Function, bit: Operand, block: Block) -> Option<Inst> {
    let data = function.reg_of(bit).filter(|data| data.uses() == 1 && data.ty() == Type::S1)?;
    data.def().filter(|&def| function.inst(def).block() == block)
}

/// `G_AND` or `G_OR`, and the two bits, if an instruction is that or the same written as a choice.
fn as_logic(function: &Function, inst: Inst) -> Option<(Opcode, [Operand; 2])> {
    let constant = |bit| {
        let def = function.reg_of(bit)?.def().filter(|&def| function.opcode(def) == G_CONSTANT)?;
        Some(function.number(function.inputs(def)[0])? & 1)
    };
    match (function.opcode(inst), function.inputs(inst)) {
        (own @ (G_AND | G_OR), &[a, b]) => Some((own, [a, b])),
        (G_SELECT, &[a, b, no]) if constant(no) == Some(0) => Some((G_AND, [a, b])),
        (G_SELECT, &[a, yes, b]) if constant(yes) == Some(1) => Some((G_OR, [a, b])),
        _ => None,
    }
}

fn phis(function: &Function, block: Block) -> impl Iterator<Item = Inst> {
    function.insts(block).take_while(|&inst| function.opcode(inst) == G_PHI)
}

impl Editor<'_> {
    pub(super) fn split_conditions(&mut self) {
        let mut next = 0;
        // The new blocks get their turn too.
        while next < self.function.blocks().len() {
            if self.split_condition(Block(next as u32)).is_none() {
                next += 1;
            }
        }
    }

    fn split_condition(&mut self, head: Block) -> Option<()> {
        let function = &mut *self.function;
        let jump = function.prev(function.end(head)).filter(|&own| function.opcode(own) == G_BR)?;
        let branch = function.prev(jump).filter(|&own| function.opcode(own) == G_BRCOND)?;
        let &[condition, taken] = function.inputs(branch) else { return None };
        let both = sole_maker(function, condition, head)?;
        let (own, [first, second]) = as_logic(function, both)?;
        let is_test = |&inst: &Inst| {
            matches!(function.opcode(inst), G_ICMP | G_FCMP) || as_logic(function, inst).is_some()
        };
        let tests = [first, second].map(|bit| sole_maker(function, bit, head).filter(is_test));
        let (taken, other) = (taken.as_block()?, function.inputs(jump).first()?.as_block()?);
        let is_wide = |block| {
            phis(function, block)
                .next()
                .is_some_and(|phi| function.inputs(phi).len() > MAX_PHI_INPUTS)
        };
        if tests == [None, None]
            || function.successors(head).len() != 2
            || taken == other
            || is_wide(taken)
            || is_wide(other)
        {
            return None;
        }

        function.erase(branch);
        function.erase(both);
        let tail = function.add_block_after(head);
        tests[1].into_iter().for_each(|test| function.move_before(test, function.end(tail)));
        function.push(tail, G_BRCOND, &[second, Operand::block(taken)]);
        function.push(tail, G_BR, &[Operand::block(other)]);
        function.set_successors(tail, &[taken, other]);
        let ([yes, no], shared, moved) = match own {
            G_AND => ([tail, other], other, taken),
            _ => ([taken, tail], taken, other),
        };
        function.insert(jump, G_BRCOND, &[first, Operand::block(yes)]);
        function.set_operand(jump, 0, Operand::block(no));
        function.set_successors(head, &[yes, no]);
        self.repoint_phis(moved, head, tail, false);
        self.repoint_phis(shared, head, tail, true);
        Some(())
    }

    /// Makes a block's phis take from `new` what they take from `old`.
    pub(super) fn repoint_phis(&mut self, block: Block, old: Block, new: Block, keeps_old: bool) {
        let function = &mut *self.function;
        for phi in phis(function, block).collect::<Vec<_>>() {
            let operands = function.operands(phi);
            let Some(at) = operands.iter().position(|own| own.as_block() == Some(old)) else {
                continue;
            };
            if keeps_old {
                let grown = [operands, &[operands[at - 1], Operand::block(new)]].concat();
                let next = function.after(phi);
                function.erase(phi);
                function.insert(next, G_PHI, &grown);
            } else {
                function.set_operand(phi, at, Operand::block(new));
            }
        }
    }
}
