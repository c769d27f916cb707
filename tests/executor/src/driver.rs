//! The driver's duties: fallback, live-ins, debug values and dead code.

use crate::small::{self, TARGET, bank, opcode, reg};
use crate::{hooks::Hooks, support::*};
use matcher_runtime::ir::{Block, Function, Inst, LiveIn, Operand, Reg, Type};
use matcher_runtime::select::Cause;
use matcher_runtime::{Context, Selector, mir, query};

const UNSELECTABLE: &str = "%10 = G_CONSTANT i32 3
    %11 = exact G_LSHR %0, %10
    %12 = G_ADD %11, %10
    RET implicit %12";

#[test]
fn the_fallback_gets_the_instruction_and_its_inputs_untouched() {
    let mut function = function(&TARGET, UNSELECTABLE);
    let mut hooks = small::Adapter(Hooks);
    let mut fallback = |function: &mut Function, inst: Inst| {
        assert_eq!(
            query::show_inst(&TARGET, function, inst).to_string(),
            "%11:gpr = exact G_LSHR %0, %10"
        );
        assert_eq!(function.opcode(def_of(function, 10)), opcode::G_CONSTANT);
        let operands = function.operands(inst).to_vec();
        function.insert(inst, opcode::OP2, &operands);
        function.erase(inst);
        true
    };
    let mut context = Context::new(&TARGET).with_hooks(&mut hooks);
    Selector::new().select_with(&mut context, &mut function, &mut (), &mut fallback).unwrap();
    assert_counts_are_right(&function);
    assert_lines(
        &listing(&TARGET, &function, 13),
        "%10:gpr = ADDI $zero, 3\n%11:gpr = OP2 %0, %10\n%12:gpr = ADDI %11, 3",
    );
}

#[test]
fn a_function_that_fails_can_be_had_back_untouched() {
    let mut function = function(&TARGET, UNSELECTABLE);
    let (before, culprit) = (mir::print(&TARGET, &function, "f"), def_of(&function, 11));
    let mut hooks = small::Adapter(Hooks);
    let mut context = Context::new(&TARGET).with_hooks(&mut hooks);
    let error = Selector::new().select_or_restore(&mut context, &mut function).unwrap_err();
    assert_eq!((error.inst, error.cause), (Some(culprit), Cause::NoRule));
    assert_eq!(mir::print(&TARGET, &function, "f"), before);
}

#[test]
fn a_rule_can_decline_with_a_reason() {
    let error =
        try_select(&TARGET, &mut function(&TARGET, "%10 = G_SDIV %0, %1\nRET implicit %10"));
    assert_eq!(error.unwrap_err().to_string(), "there is no \"divider\"");
}

#[test]
fn live_ins_are_copied_above_the_debug_values_of_arguments() {
    let mut function = Function::new();
    let entry = function.add_block();
    let [used, unused] = [reg::R0, reg::R1].map(|phys| {
        let reg = function.add_reg(&TARGET, Type::S32, bank::GPRB);
        function.live_ins.push(LiveIn { phys, reg: Some(reg) });
        Operand::reg(reg)
    });
    for (location, variable) in [(Operand::phys(reg::R0), "!1"), (used, "!2"), (unused, "!3")] {
        let [variable, expression] = [variable, "!E"].map(|text| {
            let text = function.add_text(text);
            function.opaque(text)
        });
        function.push(entry, opcode::DBG_VALUE, &[location, Operand::NO_REG, variable, expression]);
    }
    function.push(entry, opcode::FAKE_USE, &[used]);
    try_select(&TARGET, &mut function).unwrap();
    assert_eq!(
        query::show(&TARGET, &function).to_string(),
        "bb.0:
  %0:gpr = COPY $r0
  DBG_VALUE $r0, $noreg, !1, !E
  DBG_VALUE %0, $noreg, !1, !E
  DBG_VALUE %0, $noreg, !2, !E
  DBG_VALUE $r1, $noreg, !3, !E
  FAKE_USE %0
"
    );
    assert!([reg::R0, reg::R1].iter().all(|reg| function.block_live_ins(Block(0)).contains(reg)));
}

#[test]
fn debug_values_outlive_dead_copies_and_truncations() {
    let lines = "FENCE
                 %10:gprb(s16) = G_TRUNC %0
                 %11:gprb(s16) = COPY %10
                 %12 = G_ADD %0, %0
                 DBG_VALUE %11, $noreg, !1, !DIExpression(DW_OP_LLVM_fragment, 0, 16)
                 DBG_VALUE %11, 0, !2, !DIExpression()
                 DBG_VALUE_LIST !3, !DIExpression(), %0, %12
                 DBG_VALUE %1, $noreg, !4, !DIExpression()
                 RET implicit %0";
    let cut = "DW_OP_LLVM_convert, 32, DW_ATE_unsigned, DW_OP_LLVM_convert, 16, DW_ATE_unsigned";
    let expected = format!(
        "FENCE
         DBG_VALUE %0, $noreg, !1, !DIExpression({cut}, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 16)
         DBG_VALUE $noreg, 0, !2, !DIExpression()
         DBG_VALUE_LIST !3, !DIExpression(), %0, $noreg
         DBG_VALUE $noreg, $noreg, !4, !DIExpression()"
    );
    assert_lines(&selected(&TARGET, lines), &expected);
}

#[test]
fn debug_instructions_never_change_the_code() {
    let lines = "%10 = G_CONSTANT i32 8
                 %11:gprb(p0) = G_PTR_ADD %3, %10
                 %12 = G_LOAD %11 :: (load (s32))
                 %13 = G_LOAD %3 :: (load (s32))
                 %14 = G_MUL %0, %1
                 %15 = COPY %12
                 %16 = G_ADD %15, %13
                 CMP $r0, $r1, implicit-def $carry
                 %17 = G_SUB %16, %10
                 %18 = G_SELECT %17, %0, %1
                 RET implicit %18, implicit $carry";
    let mut defined = 10;
    let with_debug = lines.lines().map(|line| {
        let value = |n| format!("DBG_VALUE %{}, $noreg, !{n}, !DIExpression()\n", n % defined);
        let values: String = (0..100).map(value).collect();
        defined += usize::from(line.contains(" = "));
        format!("{values}{line}\n")
    });
    let listing = selected(&TARGET, &with_debug.collect::<String>());
    assert_eq!(listing.matches("DBG_VALUE").count(), 100 * lines.lines().count());
    let stripped: Vec<_> = listing.lines().filter(|line| !line.starts_with("DBG_")).collect();
    assert_eq!(stripped.join("\n"), selected(&TARGET, lines));
    assert!(listing.contains("ADDM") && listing.contains("LOAD %3, 8"));
}

#[test]
fn an_unreachable_block_is_emptied_and_kept() {
    let lines = "G_BR %bb.2
                 bb.1:
                 %10 = G_UREM %0, %1
                 G_BR %bb.2
                 bb.2:
                 %11 = G_PHI %0, %bb.0, %10, %bb.1
                 RET implicit %11";
    assert_lines(
        &selected(&TARGET, lines),
        "JUMP %bb.2\nbb.1:\n%10:gpr = IMPLICIT_DEF\nbb.2:\n%11:gpr = PHI %0, %bb.0, %10, %bb.1",
    );
}

#[test]
fn a_call_is_noted_and_a_dead_argument_is_not_copied() {
    let mut function = function(&TARGET, "CALL\nRET");
    try_select(&TARGET, &mut function).unwrap();
    assert!(function.properties.has_calls && function.properties.selected);
    assert_eq!(function.reg(Reg(0)).def(), None);
}
