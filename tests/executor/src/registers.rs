//! Physical registers, implicit operands and classes.

use crate::small::{TARGET, reg};
use crate::support::*;
use matcher_check::semantics::{Datum, Semantics};
use matcher_runtime::ir::{Bank, Inst, Kind, Reg, Type};
use matcher_runtime::query::{Described, describe};
use matcher_runtime::select::Cause;

#[test]
fn arithmetic_between_a_comparison_and_its_user_leaves_the_outcome() {
    let model = try_model("Rule(add, G_ADD(s32(a), b), ADDS(a, b)),").unwrap();
    let target = matcher_gen::compile(&model).unwrap().target;
    let mut function = function(
        &target,
        "%10:gpr = COPY $r0
         %11:gpr = COPY $r1
         CMP %10, %11, implicit-def $carry
         %12 = G_ADD %0, %1
         %13:gpr = SETC implicit $carry
         RET implicit %13, implicit %12",
    );
    try_select(&target, &mut function).unwrap();
    let mut semantics = Semantics::new(&model);
    for inputs in [[1, 2], [2, 1], [u32::MAX, 1], [1, u32::MAX]] {
        let below = Datum::new((inputs[0] < inputs[1]).into());
        assert!(crate::values::run(&mut semantics, &function, inputs).unwrap().refines(&below, 32));
    }
}

#[test]
fn a_register_that_is_live_into_a_successor_is_saved_too() {
    let lines = "%10 = G_SUB %0, %1\nbb.1:\nliveins: $carry\nRET implicit %10, implicit $carry";
    assert_lines(
        &selected(&TARGET, lines),
        "%t0:ccr = COPY $carry
         %10:gpr = TIED %0, %1, implicit-def dead $carry
         $carry = COPY %t0
         bb.1:",
    );
}

#[test]
fn a_branch_that_overwrites_a_live_register_is_an_error() {
    let target = target("Rule(r, G_BRCOND(s32(c), to), [CMP(c, c), BNZ(SETC(), to)]),");
    let mut function =
        function(&target, "G_BRCOND %0, %bb.1\nbb.1:\nliveins: $carry\nRET implicit $carry");
    assert_eq!(
        try_select(&target, &mut function).unwrap_err().cause,
        Cause::LiveRegister(reg::CARRY)
    );
}

#[test]
fn the_carry_arrives_when_only_the_high_word_is_used() {
    let target = target(
        "Rule(high, s32(G_TRUNC(G_LSHR(G_ADD(s64(a), b), s32(32)))),
              [Let(_low, ADDS(Sub(lo, a), Sub(lo, b))), ADC(Sub(hi, a), Sub(hi, b))]),",
    );
    let lines = "%10:gprb(s64) = G_ADD %4, %4
                 %11 = G_CONSTANT i32 32
                 %12:gprb(s64) = G_LSHR %10, %11
                 %13 = G_TRUNC %12
                 RET implicit %13";
    assert_lines(
        &selected(&target, lines),
        "%t0:gpr = ADDS %4.lo, %4.lo, implicit-def $carry
         %13:gpr = ADC %4.hi, %4.hi, implicit $carry",
    );
    let arrives_selected = "%10:gpr = COPY $r0
                            %11:gpr = ADDS %10, %10, implicit-def $carry
                            %12:gpr = ADC %10, %10, implicit $carry";
    assert_lines(
        &selected(&target, &format!("{arrives_selected}\nRET implicit %12")),
        arrives_selected,
    );
}

#[test]
fn an_instruction_is_the_same_whether_changed_in_place_or_built_anew() {
    let lines = "%10 = nofpexcept G_SUB %0, %1\nRET implicit %10";
    let outputs = ["TIED(a, b)", "[FENCE(), TIED(a, b)]", "Tied(a, b)"];
    let built = outputs.map(|output| {
        let target = target(&format!(
            "Macro(Tied, {{a: gpr, b: gpr}}, gpr, _, [Case(TIED(a, b))]),
             Rule(in_use, G_MUL(s32(a), b), Tied(a, b)),
             Rule(r, G_SUB(s32(a), b), {output}),"
        ));
        let mut function = function(&target, lines);
        let root = def_of(&function, 10);
        try_select(&target, &mut function).unwrap();
        let inst: Inst = function.reg(Reg(10)).def().unwrap();
        let operands: Vec<Described> = describe(&target, &function, inst).collect();
        (inst == root, format!("{:?} {operands:?}", function.inst(inst).flags()))
    });
    assert_eq!(built.each_ref().map(|(in_place, _)| *in_place), [true, true, false]);
    assert!(built.iter().all(|(_, operands)| *operands == built[0].1), "{built:#?}");
}

#[test]
fn no_register_is_left_without_a_class() {
    let lines = "%10 = G_CONSTANT i32 1
                 DBG_VALUE %10, $noreg, !1, !DIExpression()
                 %11 = G_ADD %0, %10
                 %12:fprb(s32) = COPY %11
                 %13:fprb(s32) = G_ASSERT_ZEXT %12, 8
                 RET implicit %13, implicit %4";
    assert_lines(
        &selected(&TARGET, lines),
        "DBG_VALUE $noreg, $noreg, !1, !DIExpression()
         %11:gpr = ADDI %0, 1
         %12:fpr = COPY %11",
    );
}

#[test]
fn an_instruction_that_becomes_another_keeps_its_operands() {
    let target = target(
        "Inst(FAR_CALL, {}, {to: gpr}, {effects: call, variadic: true}),
         Inst(G_FAR_CALL, {}, {to: gpr}, {effects: call, variadic: true, becomes: FAR_CALL}),",
    );
    let lines = "G_FAR_CALL %3, implicit $r1, implicit-def $r2\nRET";
    assert_lines(&selected(&target, lines), "FAR_CALL %3, implicit $r1, implicit-def $r2");
    assert!(refusal("Inst(A, {}, {}, {becomes: A}),").contains("an earlier `Inst`"));
}

#[test]
fn the_type_decides_between_banks_that_share_a_class() {
    let target = target(
        "Bank(masks, {shares: gprb}), Class(pair, [gprb, masks], 64),
         Values(gprb, s1, gpr), Values(masks, s1, pair), Values(gprb, v2s32, pair),
         Inst(BOTH, {d: pair}, {a: pair, b: pair}),
         Rule(both, G_AND(s1(a), b), BOTH(a, b)),",
    );
    let lines = "%10:pair(s1) = COPY $w0
                 %11:masks(s1) = COPY $w0
                 %12:pair(s1) = G_AND %10, %11
                 RET implicit %12";
    assert_lines(
        &selected(&target, lines),
        "%10:pair = COPY $w0\n%11:pair = COPY $w0\n%12:pair = BOTH %10, %11",
    );
}

#[test]
fn a_type_stands_in_only_for_undeclared_ones_of_its_width_and_bank() {
    let target = target("Values(fprb, v2s64, vec, {stands_in: true}),");
    let kind = |ty, bank| target.kind_of(Type::parse(ty).unwrap(), Bank(bank));
    assert_eq!(kind("<8 x s16>", 2), kind("<2 x s64>", 2));
    assert_ne!(kind("<4 x s32>", 2), kind("<2 x s64>", 2));
    assert_eq!([kind("<8 x s16>", 1), kind("<4 x s16>", 2)], [Kind::UNDECLARED; 2]);
}
