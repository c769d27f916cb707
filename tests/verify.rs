//! `gisel verify` as a user calls it. These tests need z3.
#![cfg(feature = "cli")]

use serde_json::{Value, json};
use std::{fs, process::Command};

const RULES: &str = r#"[
  Target(tiny, {triples: ["tiny"], pointer: 32}), Bank(gprb), Class(gpr, gprb, 32), Values(gprb, s32, gpr),
  Inst(SUB, {d: gpr}, {a: gpr, b: gpr}, {sem: "a - b"}),
  Inst(MUL, {d: gpr}, {a: gpr, b: gpr}),
  Rule(right, G_SUB(a, b), SUB(a, b)),
  Rule(wrong, G_XOR(a, b), SUB(a, b)),
  Rule(silent, G_MUL(a, b), MUL(a, b)),
  Rule(vouched, G_UMULH(a, b), MUL(a, b), {trusted: "the manual says so"}),
  Combine(shared, G_ADD(x, 0), x),
]"#;

/// The exit status, all that was printed, and the statistics.
fn verify(arguments: &[&str]) -> (i32, String, Option<Value>) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("target.ron"), RULES).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.args(["verify", "--rules", ".", "--no-cache", "--stats", "stats.json"]).args(arguments);
    let output = command.env("NO_COLOR", "1").current_dir(&folder).output().unwrap();
    let stats = fs::read(folder.path().join("stats.json")).ok();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (
        output.status.code().unwrap(),
        printed,
        stats.map(|stats| serde_json::from_slice(&stats).unwrap()),
    )
}

#[test]
fn a_refuted_rule_fails_the_run_and_is_counted() {
    let (status, printed, stats) = verify(&[]);
    assert_eq!(status, 1);
    for part in ["`wrong` is wrong", "target.ron:6:28", "inputs: a = ", "`MUL` has no semantics"] {
        assert!(printed.contains(part), "{printed}");
    }
    let counts = |rules, proved, others| {
        json!({"rules": rules, "proved": proved, "declining": 0, "trusted": others, "refuted": others,
               "unknown": 0, "vacuous": 0, "unmodelled": others})
    };
    let mut all = counts(5, 2, 1);
    (all["selection"], all["combine"]) = (counts(4, 1, 1), counts(1, 1, 0));
    assert_eq!(stats, Some(all));
    assert!(printed.contains("1 of 4 selection rules") && printed.contains("1 of 1 combine rules"));
}

#[test]
fn a_rule_that_is_not_proved_fails_unless_it_is_trusted() {
    assert_eq!(verify(&["--rule", "right", "--rule", "silent"]).0, 1);
    let (status, printed, _) = verify(&["--rule", "right", "--rule", "vouched"]);
    assert!(
        status == 0 && printed.contains("`vouched` is trusted: the manual says so"),
        "{printed}"
    );
    assert_eq!(verify(&["--rule", "vouched", "--strict"]).0, 1);
    assert_eq!(verify(&["--rule", "right", "--strict"]).0, 0);
}

#[test]
fn a_misspelt_rule_is_a_wrong_call() {
    let (status, printed, stats) = verify(&["--rule", "rigth"]);
    assert!(
        status == 2 && printed.contains("did you mean `right`") && stats.is_none(),
        "{printed}"
    );
}
