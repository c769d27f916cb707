//! The small target's hooks, and the tests of inserters. The other kinds are among the cases.

use crate::small::{self, TARGET, opcode};
use crate::support::{assert_lines, function, listing, selected, try_select};
use matcher_runtime::exec::int_constant;
use matcher_runtime::ir::{Block, Flags, Function, Inst, Opcode, Operand, Reg};
use matcher_runtime::select::Cause;
use matcher_runtime::{Context, Selector, edit};

pub struct Hooks;

fn inputs_of(function: &Function, reg: Reg, opcode: Opcode) -> Option<&[Operand]> {
    let def = function.reg(reg).def().filter(|&def| function.opcode(def) == opcode)?;
    Some(function.inputs(def))
}

impl small::Hooks for Hooks {
    fn is_prime(&mut self, _: &Function, c: i128) -> bool {
        c > 1 && (2..=c.isqrt()).all(|factor| c % factor != 0)
    }

    fn is_argument(&mut self, function: &Function, reg: Reg) -> bool {
        inputs_of(function, reg, opcode::COPY).is_some_and(|inputs| inputs[0].as_phys().is_some())
    }

    fn is_exact(&mut self, function: &Function, inst: Inst) -> bool {
        function.inst(inst).flags().contains(Flags::EXACT)
    }

    fn loop_(&mut self, function: &Function) -> bool {
        function.blocks().len() > 1
    }

    fn split(&mut self, function: &mut Function, subject: Reg) -> Option<(Reg, i128)> {
        let inputs = inputs_of(function, subject, opcode::G_PTR_ADD)?;
        Some((inputs[0].as_reg()?, int_constant(&TARGET, function, inputs[1])?))
    }

    fn summed(&mut self, function: &mut Function, subject: Reg) -> Option<Reg> {
        inputs_of(function, subject, opcode::G_ADD)?[0].as_reg()
    }

    fn double(&mut self, _: &mut Function, c: i128) -> i128 {
        2 * c
    }

    fn count_operands(&mut self, function: &mut Function, of: Inst) -> i128 {
        function.operands(of).len() as i128
    }

    /// `CHOOSE` becomes a branch round an empty block, and a phi.
    fn expand_choice(&mut self, function: &mut Function, inst: Inst) {
        let &[result, condition, then, otherwise] = function.operands(inst) else { panic!() };
        let head = function.inst(inst).block();
        let tail = edit::split_after(&TARGET, function, inst);
        let side = function.add_block_after(head);
        function.erase(inst);
        function.push(head, opcode::BNZ, &[condition, Operand::block(tail)]);
        edit::add_successor(function, head, side);
        edit::add_successor(function, side, tail);
        let phi = [result, then, Operand::block(head), otherwise, Operand::block(side)];
        function.insert(function.after(function.end(tail)), opcode::PHI, &phi);
    }

    fn order_inputs(&mut self, function: &mut Function, inst: Inst) {
        let &[_, first, second] = function.operands(inst) else { panic!() };
        if first.as_reg() > second.as_reg() {
            function.set_operand(inst, 1, second);
            function.set_operand(inst, 2, first);
        }
    }
}

#[test]
fn inserters_split_a_loop_and_keep_its_phis_and_fall_through() {
    let mut function = function(
        &TARGET,
        "bb.1:
         %10 = G_PHI %0, %bb.0, %11, %bb.1
         %12 = G_SELECT %10, %1, %2
         %11 = G_SELECT %12, %2, %10
         G_BRCOND %11, %bb.1
         bb.2:
         RET implicit %11",
    );
    try_select(&TARGET, &mut function).unwrap();
    assert_lines(
        &listing(&TARGET, &function, 13),
        "bb.1:
         %10:gpr = PHI %0, %bb.0, %11, %bb.3
         BNZ %10, %bb.5
         bb.6:
         bb.5:
         %12:gpr = PHI %1, %bb.1, %2, %bb.6
         BNZ %12, %bb.3
         bb.4:
         bb.3:
         %11:gpr = PHI %2, %bb.5, %10, %bb.4
         BNZ %11, %bb.1
         bb.2:",
    );
    assert_eq!(function.successors(Block(3)), [Block(1), Block(2)]);
    assert_eq!(function.successors(Block(5)), [Block(3), Block(4)]);
}

#[test]
fn a_register_that_is_live_across_a_split_becomes_a_live_in() {
    let lines =
        "$r0 = COPY %1\n%10 = G_SELECT %0, %1, %2\n$r1 = COPY %10\nRET implicit $r0, implicit $r1";
    let mut function = function(&TARGET, lines);
    try_select(&TARGET, &mut function).unwrap();
    assert_eq!(function.block_live_ins(Block(1)), [small::reg::R0]);
}

#[test]
fn a_predicate_and_a_renderer_serve_one_rule() {
    let lines = "%10 = G_CONSTANT i32 13\n%11 = G_MUL %10, %0\nRET implicit %11";
    assert_lines(&selected(&TARGET, lines), "%11:gpr = OPI %0, 26");
}

#[test]
fn a_context_without_the_hooks_is_refused() {
    let error = Selector::new().select(&mut Context::new(&TARGET), &mut function(&TARGET, "RET"));
    assert_eq!(error.unwrap_err().cause, Cause::MissingHooks);
}
