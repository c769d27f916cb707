//! `new`, `accepts` and `check --format json`.

use crate::folder::Folder;
use serde_json::{Value, json};
use std::fs;

fn with_target() -> Folder {
    let folder = Folder::with("");
    assert!(folder.run("new my-toy").succeeds().contains("gisel check --rules my-toy"));
    folder
}

#[test]
fn a_new_target_checks_selects_and_fuzzes() {
    let folder = with_target();
    assert!(folder.run("check --rules my-toy").succeeds().starts_with("my_toy: no faults"));
    folder.run("fmt --check my-toy").succeeds();
    let selected = folder.run("select --rules my-toy my-toy/sample.mir").succeeds();
    assert!(selected.contains("BLT") && selected.contains("SHLI") && !selected.contains("= G_"));
    folder.run("fuzz --rules my-toy --cases 2000").succeeds();
}

#[test]
#[ignore = "needs z3: run scripts/test"]
fn a_new_target_is_proved() {
    with_target().run("verify --rules my-toy --strict --no-cache").succeeds();
}

#[test]
fn new_overwrites_nothing_and_needs_a_name() {
    let folder = with_target();
    fs::write(folder.path("my-toy/rules.ron"), "mine").unwrap();
    folder.run("new my-toy").fails(1, &["not empty"]);
    assert_eq!(folder.read("my-toy/rules.ron"), "mine");
    folder.run("new in.mir/toy").fails(1, &["cannot write"]);
    for name in ["6502", "None", "a\"b", "größe", ".."] {
        folder.run(&format!("new {name}")).fails(2, &["cannot name a target"]);
    }
}

#[test]
fn the_commands_that_new_suggests_can_be_pasted() {
    for (path, word) in [("sp ace/x", "'sp ace/x'"), ("a$b/x", "'a$b/x'"), ("-a/x", "./-a/x")] {
        let folder = Folder::with("");
        let said = folder.command("new --").arg(path).output().unwrap().stdout;
        let said = String::from_utf8(said).unwrap();
        assert!(said.contains(&format!("gisel check --rules {word}\n")), "{said}");
    }
}

#[test]
fn check_reports_as_json() {
    let folder = with_target();
    let report = |status| {
        let run = folder.run("check --rules my-toy --format json --holes");
        assert_eq!(run.status, status, "{}", run.err);
        serde_json::from_str::<Value>(&run.out).unwrap()
    };
    fs::write(folder.path("my-toy/rules.ron"), "[Rule(x, G_ADD(a, 1), ADDI(a, 1))]").unwrap();
    let sound = report(0);
    assert!(sound["errors"] == 0 && sound["table_bytes"].as_u64().unwrap() > 0);
    assert_eq!(sound["diagnostics"][0]["severity"], "hole");

    fs::write(folder.path("my-toy/rules.ron"), "[\n/* é */ Rule(x, G_ADD(a, b), ADDD(a, b))]")
        .unwrap();
    fs::write(folder.path("my-toy/llc.ron"), "(tripel: 1)").unwrap();
    let faulty = report(1);
    let [name, profile] = &faulty["diagnostics"].as_array().unwrap()[..] else {
        panic!("{faulty}")
    };
    let file = "my-toy/rules.ron";
    let fix = json!({"file": file, "line": 2, "column": 30, "end_line": 2, "end_column": 34, "text": "ADD"});
    assert_eq!((&name["severity"], &name["fix"]), (&json!("error"), &fix));
    assert_eq!(profile["file"], "my-toy/llc.ron");
}

#[test]
fn accepts_lists_the_forms_for_some_features() {
    let folder = with_target();
    let more = r#"[Feature(Div, "div"), Inst(DIV, {d: gpr}, {a: gpr, b: gpr}),
        Rule(divide, G_SDIV(a, b), DIV(a, b), {needs: Div})]"#;
    fs::write(folder.path("my-toy/rules.ron"), more).unwrap();
    let page = |options: &str| folder.run(&format!("accepts --rules my-toy {options}"));
    assert!(page("").succeeds().contains("| `G_SDIV` | `s32:gprb` | with `Div` |"));
    assert!(page("--features +div").succeeds().contains("| `G_SDIV` | `s32:gprb` |  |"));
    page("--features +dvi").fails(2, &["no feature `dvi`"]);
}
