//! What `explain` says.

use crate::{MACHINE, compile, edited};
use matcher_check::explain::{Explainer, nearest_misses};
use matcher_runtime::ir::{Function, Inst};
use matcher_runtime::{Features, Target, mir};

/// A function with some arguments, and its instruction that is marked `; <-`.
fn function(target: &Target, lines: &[&str]) -> (Function, Inst) {
    let arguments = ["%0:gprb(s32) = COPY $a", "%1:gprb(p0) = COPY $b"];
    let lines = || arguments.iter().chain(lines);
    let text: String = lines().map(|line| format!("  {line}\n")).collect();
    let function = mir::parse(target, &format!("bb.0:\n{text}")).unwrap();
    let marked = lines().position(|line| line.ends_with("; <-")).unwrap();
    let inst = function.all_insts().nth(marked).unwrap();
    (function, inst)
}

fn explain(lines: &[&str], how: fn(&Explainer, &Function, Inst) -> String) -> String {
    let (model, compiled) = compile(MACHINE);
    let (function, inst) = function(&compiled.target, lines);
    how(&Explainer::new(&model, &compiled.target, Features::NONE), &function, inst)
}

fn selection(lines: &[&str]) -> String {
    explain(lines, |explainer, function, inst| explainer.selection(function, inst))
}

const LOAD: &str = "%2:gprb(s32) = G_LOAD %1 :: (load (s32))";

#[test]
fn the_winner_and_each_better_rule() {
    let lines =
        ["%2:gprb(s32) = G_CONSTANT i32 4096", "%3:gprb(s32) = G_ADD %2, %0 ; <-", "$a = COPY %3"];
    insta::assert_snapshot!(selection(&lines));
}

#[test]
fn fragments_and_macros() {
    let lines = |marks: [&str; 2]| {
        let constant = format!("%2:gprb(s32) = G_CONSTANT i32 4096{}", marks[0]);
        let load = format!("%4:gprb(s32) = G_LOAD %3 :: (load (s32)){}", marks[1]);
        selection(&[&constant, "%3:gprb(p0) = G_PTR_ADD %1, %2", &load, "$a = COPY %4"])
    };
    insta::assert_snapshot!(lines(["", " ; <-"]) + "----\n" + &lines([" ; <-", ""]));
}

#[test]
fn instructions_that_no_rule_is_asked_about() {
    let (one, sum) = ("%2:gprb(s32) = G_CONSTANT i32 1 ; <-", "%3:gprb(s32) = G_ADD %0, %2");
    let texts = [
        selection(&[one, sum, "$a = COPY %3"]),
        selection(&[one, sum, "$a = COPY %3", "$b = COPY %2"]),
        selection(&[one, sum]),
        selection(&["%2:gprb(s32) = COPY %0 ; <-", "$a = COPY %2"]),
        selection(&["$a = COPY %0 ; <-"]),
        selection(&["%2:gprb(s32) = G_XOR %0, %0 ; <-", "$a = COPY %2"]),
    ];
    insta::assert_snapshot!(texts.join("----\n"));
}

#[test]
fn uses_are_counted_as_the_selector_finds_them() {
    let text = selection(&[
        LOAD,
        "%3:gprb(s32) = G_ADD %0, %2 ; <-",
        "%4:gprb(s32) = G_SUB %2, %2",
        "$a = COPY %3",
    ]);
    assert!(text.contains("Selected by add_load") && text.contains("; 1 use\n"), "{text}");
}

#[test]
fn each_reason_is_in_the_authors_terms() {
    let (sum, used) = ("%3:gprb(s32) = G_ADD %0, %2 ; <-", "$a = COPY %3");
    let shift = ["%5:gprb(s32) = G_CONSTANT i32 2", "%2:gprb(s32) = G_SHL %0, %5"];
    let constant = |value| format!("%2:gprb(s32) = G_CONSTANT i32 {value}");
    let cases: &[(&[&str], &str)] = &[
        (
            &[LOAD, "G_STORE %0, %1 :: (store (s32))", sum],
            "cannot be folded: a G_STORE lies between",
        ),
        (&[LOAD, "$b = COPY %2", sum], "cannot be folded: its value has another user"),
        (
            &[&LOAD.replace("(load", "(volatile load"), &LOAD.replace("%2", "%4"), sum],
            "cannot be folded: a G_LOAD lies between",
        ),
        (
            &[&LOAD.replace("(load", "(load acquire"), sum],
            "the G_LOAD is acquire, unlike `G_LOAD(p)`",
        ),
        (
            &[&LOAD.replace("(s32))", "(s16))"), sum],
            "the G_LOAD accesses 2 bytes, unlike `G_LOAD(p)`",
        ),
        (&[shift[0], shift[1], sum], "shift_add [N: 2] (target.ron:34): it would apply with Fast"),
        (&[shift[0], shift[1], "$b = COPY %2", sum], "has 2 uses, not one"),
        (&[&constant(-2048), "%3:gprb(s32) = G_SUB %0, %2 ; <-"], "`-c` is 2048, outside simm12"),
        (
            &[&constant(6), "%3:gprb(s32) = G_MUL %0, %2 ; <-"],
            "`c > 0 && is_pow2(c)` is false: c is 6",
        ),
        (&[&constant(32), "%3:gprb(s32) = G_SHL %0, %2 ; <-"], "c is 32, outside 0..=31"),
        (&["%2:fprb(s32) = COPY $c", sum], "b is in fprb, not gprb"),
        (&["%2:gprb(s8) = COPY $c", "%3:gprb(s8) = G_SUB %2, %2 ; <-"], "is s8, not s32"),
        (&[&constant(1), "%3:gprb(s32) = G_ICMP intpred(ult), %0, %2 ; <-"], "`sle` finds ult"),
    ];
    for (lines, reason) in cases {
        let text = selection(&[lines, &[used][..]].concat());
        assert!(text.contains(reason), "{reason}\n{text}");
    }
}

#[test]
fn combine_rules() {
    let times = |value| {
        let constant = format!("%2:gprb(s32) = G_CONSTANT i32 {value}");
        let lines = [&constant, "%3:gprb(s32) = G_MUL %2, %0 ; <-", "$a = COPY %3"];
        explain(&lines, |explainer, function, inst| explainer.combination(function, inst))
    };
    insta::assert_snapshot!(times(8) + "----\n" + &times(6));
}

#[test]
fn the_nearest_miss_comes_first() {
    let (model, compiled) = compile(&MACHINE.replace("Rule(add, G_ADD(a, b), ADD(a, b)),", ""));
    let lines = ["%2:gprb(s32) = G_CONSTANT i32 4096", "%3:gprb(s32) = G_ADD %0, %2 ; <-"];
    let (function, inst) = function(&compiled.target, &lines);
    let misses = nearest_misses(&model, &compiled.target, Features::NONE, &function, inst);
    assert_eq!((misses.len(), &*misses[0]), (3, "addi (target.ron:33): c is 4096, outside simm12"));
}

#[test]
fn only_the_unmet_part_of_a_condition_is_named() {
    let needs = "{needs: [Any(Fast, Not(Pic)), Pic, Not(OptSize)]}";
    let rule = format!("Rule(add, G_ADD(a, b), ADD(a, b), {needs}),");
    let (model, compiled) = compile(&edited("Rule(add, G_ADD(a, b), ADD(a, b)),", &rule));
    let (function, inst) = function(&compiled.target, &["%2:gprb(s32) = G_ADD %0, %0 ; <-"]);
    for (features, unmet) in [
        (Features::NONE, "with Pic"),
        (Features::PIC, "with Fast or not Pic"),
        (Features::PIC | Features::OPT_SIZE, "with (Fast or not Pic) and without OptSize"),
    ] {
        let misses = nearest_misses(&model, &compiled.target, features, &function, inst);
        assert_eq!(misses[0].split_once("it would apply ").map(|parts| parts.1), Some(unmet));
    }
}
