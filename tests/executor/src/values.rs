//! Faults of values. Where a rule may be right or wrong, both are run on every input, with junk
//! above each narrow value, and the wrong one must show.

use crate::small::{TARGET, opcode, reg};
use crate::support::*;
use matcher_check::semantics::{Datum, Semantics, State};
use matcher_runtime::Context;
use matcher_runtime::exec::{self, RuleSet};
use matcher_runtime::ir::{Function, Operand, Type};

/// Runs straight-line code with `r0` and `r1` set, and gives what `RET` reads, if that is defined.
pub fn run(semantics: &mut Semantics, function: &Function, inputs: [u32; 2]) -> Option<Datum> {
    let mut state = State::new(0);
    let arguments = [(reg::R0, inputs[0]), (reg::R1, inputs[1]), (reg::R2, 5), (reg::R3, 0x1000)];
    for (phys, value) in arguments {
        state.set_physical(semantics.model(), phys, &Datum::new(value.into()));
    }
    // The generic function has arguments that it does not read.
    let is_needed = |def: &Operand| function.reg_of(*def).is_none_or(|reg| reg.uses() != 0);
    for inst in function.all_insts() {
        if function.opcode(inst) == opcode::RET {
            return Some(state.reg(function.operands(inst)[0].as_reg().unwrap()));
        }
        if function.opcode(inst) != opcode::COPY || function.defs(inst).iter().all(is_needed) {
            let outcome = semantics.step(function, inst, &mut state).unwrap();
            (!outcome.undefined).then_some(())?;
        }
    }
    panic!("the function does not return")
}

/// The inputs on which selection changes the result of some lines.
fn disagreements(
    rules: &str,
    lines: &str,
    inputs: impl Iterator<Item = [u32; 2]>,
) -> Vec<[u32; 2]> {
    let model = try_model(rules).unwrap();
    let target = matcher_gen::compile(&model).unwrap().target;
    let before = function(&target, lines);
    let ret = before.all_insts().last().unwrap();
    let ty: Type = before.reg_of(before.operands(ret)[0]).unwrap().ty();
    let mut after = before.clone();
    try_select(&target, &mut after).unwrap();
    let mut semantics = Semantics::new(&model);
    let differs = |&inputs: &[u32; 2]| {
        run(&mut semantics, &before, inputs).is_some_and(|wanted| {
            !run(&mut semantics, &after, inputs).unwrap().refines(&wanted, target.bits(ty))
        })
    };
    inputs.filter(differs).collect()
}

const JUNK: u32 = 0x5a5a_5a00;

fn bytes() -> impl Iterator<Item = [u32; 2]> {
    (0..256).map(|byte| [JUNK | byte, 1])
}

const BYTE_RULES: &str = "
    Rule(add, G_ADD(s8(a), Imm(c, simm12)), ADDI(a, c)),
    Rule(widen, s32(G_ZEXT(s8(a))), ANDI(a, 255)),";

#[test]
fn a_regrouped_sum_has_no_overflow_flags() {
    let target =
        target("Combine(r, G_ADD(G_ADD(s32(a), b), c), G_ADD(a, G_ADD(b, c)), {commute: false}),");
    let mut function =
        function(&target, "%10 = nsw G_ADD %0, %1\n%11 = nuw nsw G_ADD %10, %2\nRET implicit %11");
    let (mut state, mut context) = (exec::State::default(), Context::new(&target));
    let root = def_of(&function, 11);
    let found = state.find(&mut context, &mut function, root, RuleSet::Combine, &mut ()).unwrap();
    state.apply(&mut context, &mut function, found).unwrap();
    assert_lines(
        &listing(&target, &function, 12),
        "%10:gprb(s32) = nsw G_ADD %0, %1
         %t0:gprb(s32) = G_ADD %1, %2
         %11:gprb(s32) = G_ADD %0, %t0",
    );
    let lines = "%10 = nuw nsw G_ADD %0, %1\nRET implicit %10";
    assert_lines(&selected(&TARGET, lines), "%10:gpr = ADD %0, %1");
}

#[test]
fn a_constant_has_one_form_at_each_width() {
    let target = target(
        "Rule(all_ones, G_XOR(s8(a), 255), OP1(a)),
         Rule(any, G_XOR(s8(a), Imm(c)), OPI(a, c)),",
    );
    let xor = |value: i32| {
        let lines = format!(
            "%10:gprb(s8) = G_CONSTANT i8 {value}\n%11:gprb(s8) = G_XOR %6, %10\nRET implicit %11"
        );
        selected(&target, &lines).replace("%11:gpr = ", "")
    };
    let expected = ["OP1 %6", "OP1 %6", "OPI %6, 0", "OPI %6, 127", "OPI %6, -128", "OPI %6, -128"];
    assert_eq!([255, -1, 0, 127, 128, -128].map(xor), expected);
}

#[test]
fn a_computed_immediate_fits_its_field() {
    let target = target(
        "Rule(negated, G_SUB(s32(a), Imm(c, simm12)), ADDI(a, \"-c\")),
         Rule(plain, G_SUB(s32(a), b), OP2(a, b)),
         Rule(constant, s32(Imm(c)), LI(c)),",
    );
    let subtract = |value: i32| {
        selected(
            &target,
            &format!("%10 = G_CONSTANT i32 {value}\n%11 = G_SUB %0, %10\nRET implicit %11"),
        )
    };
    assert_lines(&subtract(-2047), "%11:gpr = ADDI %0, 2047");
    assert_lines(&subtract(-2048), "%10:gpr = LI -2048\n%11:gpr = OP2 %0, %10");
}

#[test]
fn address_folding_respects_wrapping() {
    let lines = "%10:gprb(s8) = G_CONSTANT i8 200
                 %11:gprb(s8) = G_ADD %6, %10
                 %12 = G_ZEXT %11
                 %13 = G_CONSTANT i32 2
                 %14 = G_SHL %12, %13
                 %15:gprb(p0) = G_PTR_ADD %3, %14
                 RET implicit %15";
    let right = format!(
        "{BYTE_RULES}
         Rule(index, G_PTR_ADD(p0(p), G_SHL(s32(i), s32(2))), INDEX(p, i, 0)),
         Rule(offset, G_PTR_ADD(p0(p), G_SHL(G_ADD(s32(i), Imm(c, -9..=9)), s32(2))), INDEX(p, i, \"c * 4\")),"
    );
    assert_eq!(disagreements(&right, lines, bytes()).len(), 0);
    let wrong = right
        + "Rule(through, G_PTR_ADD(p0(p), G_SHL(s32(G_ZEXT(G_ADD(s8(i), Imm(c)))), s32(2))),
                INDEX(p, ANDI(i, 255), \"(c & 255) * 4\")),";
    assert_eq!(disagreements(&wrong, lines, bytes()).len(), 200);
}

#[test]
fn a_shift_keeps_a_mask_that_is_narrower_than_the_machines() {
    let lines = "%10 = G_CONSTANT i32 7\n%11 = G_AND %1, %10\n%12:gprb(s8) = G_SHL %6, %11\nRET implicit %12";
    let rules = |mask| {
        format!(
            "Rule(and, G_AND(s32(a), Imm(c, simm12)), ANDI(a, c)),
             Rule(shift, G_SHL(s8(a), s32(n)), SHL(a, n)),
             Rule(unmasked, G_SHL(s8(a), G_AND(s32(n), Imm(c))), SHL(a, n), {{if: \"c & {mask} == {mask}\"}}),"
        )
    };
    let amounts = || [0, 7, 8, 9].into_iter().map(|amount| [0x81, amount]);
    assert_eq!(disagreements(&rules(31), lines, amounts()).len(), 0);
    assert_eq!(disagreements(&rules(7), lines, amounts()), [[0x81, 8], [0x81, 9]]);
}

#[test]
fn upper_bits_are_not_assumed_clean() {
    let lines = "%10:gprb(s8) = G_CONSTANT i8 100\n%11:gprb(s8) = G_ADD %6, %10\n%12 = G_ZEXT %11\nRET implicit %12";
    assert_eq!(disagreements(BYTE_RULES, lines, bytes()).len(), 0);
    assert_eq!(disagreements(&BYTE_RULES.replace("ANDI(a, 255)", "a"), lines, bytes()).len(), 256);
}

#[test]
fn byte_division_agrees_wherever_it_is_defined() {
    let lines = "%10:gprb(s8) = COPY $r1\n%11:gprb(s8) = G_SDIV %6, %10\nRET implicit %11";
    let pairs = || (0..1 << 16).map(|pair| [JUNK | pair & 255, JUNK | pair >> 8]);
    let rule = |output| format!("Rule(divide, G_SDIV(s8(a), b), {output}),");
    assert_eq!(disagreements(&rule("DIV(SEXTB(a), SEXTB(b))"), lines, pairs()).len(), 0);
    let unsigned = rule("DIV(ANDI(a, 255), ANDI(b, 255))");
    assert_ne!(disagreements(&unsigned, lines, pairs().step_by(257 * 3 + 1)).len(), 0);
}
