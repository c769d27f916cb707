//! The verdicts other than proved and refuted, the cache, and the solver's process.

use crate::{model, verdicts};
use matcher_check::prove::{Options, Verdict, verify};

#[test]
fn a_rule_that_cannot_apply_is_not_proved() {
    let model = model(r#"Rule(r, s64(Imm(c)), LUI(0), {if: "c * c == 2"})"#);
    assert!(matches!(verdicts(&model, &Options::default())[..], [Verdict::Vacuous(_)]));
}

#[test]
fn an_instruction_without_semantics_is_named() {
    let verdicts = verdicts(&model("Rule(r, G_ABS(a), MYSTERY(a))"), &Options::default());
    assert!(
        matches!(&verdicts[..], [Verdict::Unmodelled(why)] if why.message.contains("`MYSTERY` has no semantics"))
    );
}

#[test]
fn running_out_of_effort_is_not_a_proof() {
    let model = model(
        "Rule(r, G_SDIV(G_SDIV(s64(a), b), c), DIV(DIV(a, c), b), {if: \"sign_bits(a) > 1\"})",
    );
    let verdicts = verdicts(&model, &Options { effort: 1, ..Options::default() });
    assert!(matches!(verdicts[..], [Verdict::Unknown(_)]), "{verdicts:?}");
}

#[test]
fn an_edit_asks_only_what_it_changed() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("new/proofs");
    let options = Options { cache: Some(cache.clone()), ..Options::default() };
    let answers_after = |rules: &str| {
        assert!(
            verdicts(&model(rules), &options).iter().all(|verdict| *verdict == Verdict::Proved)
        );
        std::fs::read_to_string(&cache).unwrap().lines().count()
    };
    let rule =
        |name, shift| format!("Rule({name}, G_MUL(s64(a), {}), SLLI(a, {shift})),", 1 << shift);
    assert_eq!(answers_after(&rule("first", 1)), 1);
    assert_eq!(answers_after(&(rule("second", 2) + &rule("renamed", 1))), 2);
}

#[test]
fn a_missing_solver_is_explained() {
    let options = Options { solver: "no-such-solver".into(), ..Options::default() };
    let error =
        verify(&model("Rule(r, G_ADD(s64(a), b), ADD(a, b))"), &[0], &options, || ()).unwrap_err();
    assert!(
        error.to_string().contains("`no-such-solver`") && error.to_string().contains("GISEL_Z3")
    );
}

#[test]
fn trust_covers_what_is_not_proved_but_not_what_is_wrong() {
    let model = model(
        r#"Rule(silent, G_ABS(a), MYSTERY(a), {trusted: "the manual says so"}),
        Rule(right, G_ADD(s64(a), b), ADD(a, b), {trusted: "it is plain"}),
        Rule(wrong, G_XOR(s64(a), b), ADD(a, b), {trusted: "it looks right"})"#,
    );
    let verdicts = verdicts(&model, &Options::default());
    assert!(matches!(verdicts[..], [Verdict::Trusted(_), Verdict::Proved, Verdict::Refuted(_)]));
}

#[cfg(unix)]
#[test]
fn another_version_of_the_solver_is_asked_again() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let [cache, newer] = ["proofs", "z3"].map(|name| folder.path().join(name));
    let options = Options { cache: Some(cache.clone()), ..Options::default() };
    let script = format!(
        "#!/bin/sh\nsed -u 's/(get-info :version)/(echo \"99\")/' | '{}' -in\n",
        options.solver.display()
    );
    std::fs::write(&newer, script).unwrap();
    std::fs::set_permissions(&newer, PermissionsExt::from_mode(0o755)).unwrap();
    let model = model("Rule(r, G_MUL(s64(a), 2), SLLI(a, 1))");
    let answers = [&options.solver, &options.solver, &newer].map(|solver| {
        assert_eq!(
            verdicts(&model, &Options { solver: solver.clone(), ..options.clone() }),
            [Verdict::Proved]
        );
        std::fs::read_to_string(&cache).unwrap().lines().count()
    });
    assert_eq!(answers, [1, 1, 2]);
}

#[test]
fn a_flag_without_meaning_hides_no_wrong_value() {
    let rule = |opcode| {
        let rule = format!(
            r#"Rule(r, {opcode}(s64(a), b), AND(a, b, {{flags: [nsw]}}), {{trusted: "why"}})"#
        );
        crate::verdicts(&crate::model(&rule), &Options::default())
    };
    assert!(matches!(rule("G_AND")[..], [Verdict::Trusted(_)]));
    assert!(matches!(rule("G_ADD")[..], [Verdict::Refuted(_)]));
}

#[test]
fn a_rule_brings_the_cases_of_what_it_calls() {
    let model = crate::model(
        r#"Macro(Inner, {a: gpr}, gpr, "a", [Case(ADDI(a, 0))]),
           Macro(Outer, {a: gpr}, gpr, "a", [Case(Inner(a))]),
           Fragment(Same, s64, {x: gpr}, "x", [Case(x, Yield(x))]),
           Rule(r, G_ADD(Same(a), b), ADD(Outer(a), b)), Rule(other, G_SUB(s64(a), b), SUB(a, b))"#,
    );
    let named = |name: &str| model.rules.iter().position(|rule| &*rule.name == name);
    let with_callees = |name| matcher_check::prove::with_callees(&model, named(name));
    let rest = (0..model.rules.len()).filter(|&rule| Some(rule) != named("other"));
    assert_eq!(with_callees("r"), Vec::from_iter(rest));
    assert_eq!(with_callees("other"), Vec::from_iter(named("other")));
}
