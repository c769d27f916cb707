//! `check`, `dump` and `coverage`.

use crate::{TINY_FOLDER, document, folder::Folder};
use serde_json::Value;
use std::fs;

fn sum() -> Folder {
    Folder::with(document("%0:gprb(s32) = COPY $r0\n%1:gprb(s32) = G_ADD %0, %0\nRET implicit %1"))
}

/// A folder that holds the test target, with one rule replaced.
fn with_rule(old: &str, new: &str) -> Folder {
    let (folder, rules) = (sum(), fs::read_to_string(format!("{TINY_FOLDER}/target.ron")).unwrap());
    assert!(rules.contains(old));
    fs::write(folder.path("target.ron"), rules.replace(old, new)).unwrap();
    folder
}

#[test]
fn check_counts_rules_and_bytes() {
    let folder = sum();
    let summary = folder.run("check --rules TINY --stats stats.json").succeeds();
    let stats: Value = serde_json::from_str(&folder.read("stats.json")).unwrap();
    assert_eq!(stats["rules"], 13);
    assert!(summary.starts_with("tiny: no faults in 13 rules"), "{summary}");
    assert!(summary.contains(&format!("takes {} bytes", stats["table_bytes"])), "{summary}");
}

#[test]
fn check_reports_a_misspelling_and_a_dead_rule_in_one_run() {
    let rules = "Rule(jump, G_BR(to), JJ(to)), Rule(again, G_ADD(a, b), ADD(b, a))";
    let run = with_rule("Rule(jump, G_BR(to), J(to))", rules).run("check --rules .");
    run.fails(1, &["target.ron:40:24", "`JJ`", "`again` can never fire: `add`"]);
}

#[test]
fn holes_are_listed_only_on_request() {
    let folder = with_rule("Rule(add, G_ADD(a, b), ADD(a, b)),", "");
    assert!(!folder.run("check --rules .").succeeds().contains("G_ADD"));
    let holes = folder.run("check --rules . --holes").succeeds();
    assert!(holes.contains("target.ron:29:3: no rule takes every G_ADD of gprb(s32)"), "{holes}");
}

#[test]
fn dump_shows_one_opcode_as_text_or_a_graph() {
    let folder = sum();
    let text = folder.run("dump --rules TINY --opcode G_ADD").succeeds();
    assert!(text.contains("by addi (") && !text.contains("G_SUB"), "{text}");
    assert!(
        folder
            .run("dump --rules TINY --opcode G_ADD --format dot")
            .succeeds()
            .starts_with("digraph {")
    );
    folder.run("dump --rules TINY --format dot").fails(2, &["--opcode"]);
    folder.run("dump --rules TINY --opcode G_ADDD").fails(2, &["`G_ADDD`"]);
}

#[test]
fn coverage_adds_up_files_and_lists_unused_rules_first() {
    let folder = sum();
    let run = |format| {
        folder.run(&format!("coverage --rules TINY in.mir in.mir --format {format}")).succeeds()
    };
    let json: Value = serde_json::from_str(&run("json")).unwrap();
    let rules = json["rules"].as_array().unwrap();
    assert_eq!(rules[0]["uses"], 0);
    let used = rules.last().unwrap();
    assert_eq!(
        (&used["rule"], &used["uses"], &used["line"]),
        (&"add".into(), &2.into(), &28.into())
    );
    assert!(run("table").ends_with("1 of 13 rules were used\n"));
    let lcov = run("lcov");
    for line in ["FN:28,add", "FNDA:2,add", "DA:28,2", "DA:29,0", "LF:13", "LH:1", "end_of_record"]
    {
        assert!(lcov.lines().any(|own| own == line), "{line}\n{lcov}");
    }
}

#[test]
fn coverage_refuses_a_file_for_another_target() {
    let folder = Folder::with(crate::PRINTED);
    std::fs::write(folder.path("b.mir"), crate::PRINTED.replace("tiny-unk", "sparc-unk")).unwrap();
    folder.run("coverage --rules TINY in.mir b.mir").fails(1, &["b.mir:2:", "not for tiny"]);
}

#[test]
fn rules_may_have_any_line_ends() {
    let (folder, text) = (sum(), include_str!("tiny/target.ron"));
    for end in ["\r\n", "\r"] {
        std::fs::write(folder.path("target.ron"), text.replace('\n', end)).unwrap();
        let [own, usual] = [".", "TINY"].map(|rules| folder.run(&format!("check --rules {rules}")));
        assert_eq!(own.succeeds(), usual.succeeds());
    }
}
