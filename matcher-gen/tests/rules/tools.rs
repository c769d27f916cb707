//! Holes, dumps and coverage.

use crate::{compile, function, load};
use matcher_gen::{coverage::Coverage, dump, lint};
use matcher_runtime::{Context, Selector, ir::opcode, mir};

const RULES: &str = r#"Fragment(Addr, p0, {m: address}, _, [
  Case(G_PTR_ADD(p, Imm(c, simm12)), Yield(p, c)),
  Case(p, Yield(p, 0)),
]),
Macro(Li, {c: imm}, r64, _, [
  Case(ADDI(ADDI(Reg(zero), "c - 1"), 1)),
  Case(ADDI(Reg(zero), c), {if: "simm12(c)"}),
], {shortest: true}),
Rule(constant, Imm(c), Li(c)),
Rule(far_load, G_LOAD(Addr(m)), LD(m), {if: "m_offset > 100"}),
Rule(load, G_LOAD(p), LD(p, 0), {priority: -1}),
Rule(offset, G_PTR_ADD(p, n), ADD(p, n)),
Rule(addi, G_ADD(a, Imm(c, simm12)), ADDI(a, c)),
Rule(add, G_ADD(a, b), I(a, b), {each: [(I: ADD), (I: ADDW)]}),
Rule(quote, G_ADD(G_MUL(_, _), _), Decline("a \"quoted\" \\ reason"), {needs: Fast}),"#;

fn holes(rules: &str) -> Vec<String> {
    lint::holes(&load(rules).unwrap()).into_iter().map(|hole| hole.message).collect()
}

#[test]
fn a_special_case_without_its_general_one_is_a_hole() {
    let special = "Rule(addi, G_ADD(a, Imm(c, simm12)), ADDI(a, c)),";
    assert_eq!(holes(special), ["no rule takes every G_ADD of gprb(s64), gprb(s64), gprb(s64)"]);
    assert_eq!(holes(&format!("{special} Rule(addw, G_ADD(a, b), ADDW(a, b)),")).len(), 1);
    assert_eq!(
        holes(&format!("{special} Rule(add, G_ADD(a, b), ADD(a, b), {{needs: Fast}}),")),
        ["no rule takes every G_ADD of gprb(s64), gprb(s64), gprb(s64) without Fast"]
    );
    assert!(holes(&format!("{special} Rule(add, G_ADD(a, b), ADD(a, b)),")).is_empty());
    assert!(
        holes("Rule(twice, G_ADD(a, a), SUB(a, a)), Rule(add, G_ADD(a, b), ADD(a, b)),").is_empty()
    );
    assert_eq!(holes("Rule(li, Imm(c, simm12), ADDI(Reg(zero), c)),").len(), 2);
}

#[test]
fn a_fence_of_another_scope_is_a_hole() {
    let own_thread = "Rule(own, G_FENCE(4..=7, 0), MEMBARRIER()),";
    assert_eq!(holes(own_thread), ["no rule takes every G_FENCE of 4..=7, 1..=255"]);
    let weak = "Rule(weak, G_FENCE(4..=6, _), MEMBARRIER()),";
    assert_eq!(
        holes(&format!("{own_thread} {weak}")),
        ["no rule takes every G_FENCE of 7, 1..=255"]
    );
    assert!(holes("Rule(all, G_FENCE(_, _), MEMBARRIER()),").is_empty());
}

#[test]
fn the_table_as_text() {
    let (model, compiled) = compile(RULES).unwrap();
    insta::assert_snapshot!(dump::text(&model, &compiled, None));
}

#[test]
fn one_opcode_as_graphviz() {
    let (model, compiled) = compile(RULES).unwrap();
    insta::assert_snapshot!(dump::graphviz(&model, &compiled, opcode::G_ADD));
}

#[test]
fn coverage_counts_only_the_cases_that_the_winning_rule_takes() {
    let (model, compiled) = compile(RULES).unwrap();
    let used = |offset| {
        let body = format!(
            "%3:gprb(s64) = G_CONSTANT i64 {offset}\n%4:gprb(p0) = G_PTR_ADD %2, %3\n%9:gprb(s64) = G_LOAD %4 :: (load (s64))"
        );
        let mut function = mir::parse(&compiled.target, &function(&body)).unwrap();
        let mut coverage = Coverage::new(&model, &compiled);
        Selector::new()
            .select_with(
                &mut Context::new(&compiled.target),
                &mut function,
                &mut coverage,
                &mut |_, _| false,
            )
            .unwrap();
        let used = model.rules.iter().zip(coverage.uses).filter(|&(_, uses)| uses != 0);
        used.map(|(rule, uses)| format!("{} {uses}", rule.name)).collect::<Vec<_>>()
    };
    assert_eq!(used(200), ["Addr.1 1", "far_load 1"]);
    assert_eq!(used(8), ["Li.2 1", "constant 1", "load 1", "offset 1"]);
}
