//! Which rule wins, and that the graph loses no test on the way.

use crate::{compile, only_fault, select};

const SUM: &str = "%9:gprb(s64) = G_ADD %0, %1";
const MULTIPLY_ADD: &str = "%3:gprb(s64) = G_MUL %0, %1\n%9:gprb(s64) = G_ADD %1, %3";

#[test]
fn priority_beats_position_whatever_tests_the_generator_adds() {
    let rules = "Rule(store, G_STORE(v, p), SD(v, p, 0)),
        Rule(aligned, G_STORE(v, p, {align: 16}), SDA(v, p), {priority: 1}),";
    let store = |align| {
        select(
            rules,
            &format!("G_STORE %0, %2 :: (store (s64), align {align})\n%9:gprb(s64) = COPY %0"),
        )
    };
    assert_eq!(store(16).unwrap(), "SDA");
    assert_eq!(store(8).unwrap(), "SD");
}

#[test]
fn the_larger_pattern_wins_in_either_order_of_operands() {
    let rules =
        "Rule(add, G_ADD(a, b), ADD(a, b)), Rule(madd, G_ADD(G_MUL(a, b), c), MADD(a, b, c)),";
    assert_eq!(select(rules, MULTIPLY_ADD).unwrap(), "MADD");
    assert_eq!(select(rules, SUM).unwrap(), "ADD");
}

#[test]
fn a_general_rule_ranked_above_a_special_one_fails_and_names_both() {
    let fault = only_fault(
        "Rule(add, G_ADD(a, b), ADD(a, b), {priority: 1}), Rule(madd, G_ADD(G_MUL(a, b), c), MADD(a, b, c)),",
    );
    assert_eq!(fault, "`madd` can never fire: `add` comes first and takes all that it matches");
}

#[test]
fn rules_that_can_fire_are_not_called_dead() {
    for first in [
        r#"G_ADD(a, b), SUB(a, b), {if: "known_zeros(a) == 1"}"#,
        "G_ADD(a, b), SUB(a, b), {needs: Fast}",
        "G_ADD(a, b), SUB(a, b), {without: Fast}",
        "G_ADD(a, b, {flags: nsw}), SUB(a, b)",
        "G_ADD(a, a), SUB(a, a)",
        "G_ADD(OneUse(a), b), SUB(a, b)",
        "G_ADD(a, b), ADDW(a, b)",
        "G_ADD(a, Imm(c, simm12)), ADDI(a, c)",
    ] {
        compile(&format!("Rule(first, {first}), Rule(add, G_ADD(a, b), ADD(a, b)),")).unwrap();
    }
}

#[test]
fn rules_for_each_type_together_hide_one_for_all() {
    let fault = only_fault(
        "Rule(word, G_ADD(a, b), ADDW(a, b)), Rule(long, G_ADD(a, b), ADD(a, b)),
        Rule(all, gprb(Int(G_ADD(gprb(_), gprb(_)))), Decline(\"no\")),",
    );
    assert!(fault.starts_with("`all` can never fire: `word`, `long` come first"), "{fault}");
}

#[test]
fn shared_tests_run_only_once_their_inputs_are_bound() {
    let rules = r#"Rule(left, G_SUB(G_ADD(a, Imm(c)), a), ADDI(a, c), {if: "c == 3"}),
        Rule(right, G_SUB(a, G_ADD(a, Imm(c))), MADD(a, a, a), {if: "c == 3"}),
        Rule(sub, G_SUB(a, b), SUB(a, b)), Rule(add, G_ADD(a, Imm(_)), ADD(a, a)),"#;
    let with = |constant, operands| {
        select(rules, &format!("%3:gprb(s64) = G_CONSTANT i64 {constant}\n%4:gprb(s64) = G_ADD %0, %3\n%9:gprb(s64) = G_SUB {operands}")).unwrap()
    };
    assert_eq!(with(3, "%4, %0"), "ADDI");
    assert_eq!(with(3, "%0, %4"), "MADD");
    assert_eq!(with(3, "%4, %1"), "ADD SUB");
    assert_eq!(with(4, "%0, %4"), "ADD SUB");
}

#[test]
fn the_type_of_a_nested_instruction_is_tested() {
    let rules = "Rule(round_trip, G_SEXT(s32(G_TRUNC(a))), ADD(a, a)),";
    let through =
        |ty| select(rules, &format!("%3:gprb({ty}) = G_TRUNC %0\n%9:gprb(s64) = G_SEXT %3"));
    assert_eq!(through("s32").unwrap(), "ADD");
    assert_eq!(through("s8"), None);
}

#[test]
fn a_guard_that_does_not_hold_stops_a_rule_wherever_it_stands() {
    let body = "%3:gprb(s64) = G_CONSTANT i64 5\n%9:gprb(s64) = G_ADD %0, %3";
    for template in [
        r#"Rule(r, G_ADD(a, Imm(c, simm12)), ADDI(a, c), {if: "GUARD"}),"#,
        r#"Immediate(k, 0..=9, {if: "let c = x; GUARD"}), Rule(r, G_ADD(a, Imm(c, k)), ADDI(a, c)),"#,
        r#"Fragment(F, s64, {v: simm12}, _, [Case(Imm(c, simm12), Yield(c), {if: "GUARD"})]), Rule(r, G_ADD(a, F(v)), ADDI(a, v)),"#,
        r#"Macro(M, {a: r64, c: simm12}, r64, _, [Case(ADDI(a, c), {if: "GUARD"})]), Rule(r, G_ADD(a, Imm(c, simm12)), M(a, c)),"#,
    ] {
        assert_eq!(select(&template.replace("GUARD", "c == 5"), body).unwrap(), "ADDI");
        assert_eq!(select(&template.replace("GUARD", "c * c == 2"), body), None);
    }
}

#[test]
fn a_macro_takes_its_shortest_case_only_if_asked() {
    let rules = |shortest| {
        format!(
            "Macro(Twice, {{a: r64}}, r64, _, [Case(SUB(ADD(a, a), a), {{without: Fast}}), Case(MADD(a, a, a))], {{shortest: {shortest}}}),
            Rule(add, G_ADD(a, _), Twice(a)),"
        )
    };
    assert_eq!(select(&rules(false), SUM).unwrap(), "ADD SUB");
    assert_eq!(select(&rules(true), SUM).unwrap(), "MADD");
}

#[test]
fn a_macro_recurses_to_its_depth_and_no_further() {
    let rules = r#"Macro(Count, {n: imm}, r64, _, [Case(CLEAR(), {if: "n == 0"}), Case(ADDI(Count("n - 1"), 1))], {depth: 3}),
        Rule(constant, Imm(c), Count(c)),"#;
    assert_eq!(select(rules, "%9:gprb(s64) = G_CONSTANT i64 2").unwrap(), "CLEAR ADDI ADDI");
    assert_eq!(select(rules, "%9:gprb(s64) = G_CONSTANT i64 3"), None);
}

#[test]
fn a_fragment_is_built_before_the_use_of_a_name_for_its_result() {
    let rules = "Fragment(F, s64, {x: r64}, _, [Case(Imm(_), Yield(CLEAR()))]),
        Rule(sub, G_SUB(a, F(x)), [Let(t, x), Let(u, t), SUB(a, u)]),";
    let body = "%3:gprb(s64) = G_CONSTANT i64 0\n%9:gprb(s64) = G_SUB %0, %3";
    assert_eq!(select(rules, body).unwrap(), "CLEAR SUB");
}
