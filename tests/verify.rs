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

/// Runs a check of riscv64's lowering rules, to which `planted` is added.
fn check_lowering(planted: &str, arguments: &[&str]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    let tables = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tables");
    for name in ["riscv64", "shared", "generic"] {
        let copied =
            Command::new("cp").arg("-r").arg(tables.join(name)).arg(folder.path()).status();
        assert!(copied.unwrap().success());
    }
    let path = folder.path().join("riscv64/lowering.ron");
    let rules = fs::read_to_string(&path).unwrap();
    fs::write(path, rules.replacen("\n[\n", &format!("\n[\n{planted},\n"), 1)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.args(arguments).args(["--lowering", "--rules", "riscv64"]);
    let output = command.env("NO_COLOR", "1").current_dir(&folder).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn lowering_rules_are_proved_at_their_widths_or_refuted() {
    for (template, right, wrong, reason) in [
        ("G_SMIN(a, b), G_SELECT(G_ICMP(@, a, b), a, b)", "slt", "ult", "result 0 is"),
        ("s1(G_SELECT(s1(c), a, 0)), G_AND(c, @)", "G_FREEZE(a)", "a", "poison"),
        (
            r#"G_STORE(s24(v), p), [G_STORE(s32(G_ZEXT(v)), p, {size: @})], {if: "memory_bits == w"}"#,
            "3",
            "4",
            "writes a byte",
        ),
        (r#"s64(G_UDIV(a, b)), Call("@", a, b)"#, "__udivdi3", "__divdi3", "is wrong"),
    ] {
        let verify = |filling| {
            let rule = format!("Lower(planted, {})", template.replace('@', filling));
            check_lowering(&rule, &["verify", "--no-cache", "--rule", "planted"])
        };
        let (right, wrong) = (verify(right), verify(wrong));
        assert!(right.0 && right.1.contains("planted: proved at "), "{}", right.1);
        assert!(!wrong.0 && wrong.1.contains(reason), "{}", wrong.1);
    }
}

#[test]
fn the_legalizer_is_fuzzed_with_odd_types() {
    let fuzz = |extension: &str| {
        let rule = format!(
            r#"Lower(planted, G(a, b), G_TRUNC(s64(G({extension}(a), {extension}(b)))),
              {{always: true, priority: 9, if: "w < 64", each: In(G, [G_SMIN, G_SMAX, G_SDIV])}})"#
        );
        check_lowering(&rule, &["fuzz", "--cases", "600"])
    };
    let (right, wrong) = (fuzz("G_SEXT"), fuzz("G_ZEXT"));
    assert!(right.0, "{}", right.1);
    assert!(!wrong.0 && wrong.1.contains("once legal, byte"), "{}", wrong.1);
}
