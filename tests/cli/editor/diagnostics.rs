//! Faults as one types, their fixes, and proofs on saving.

use super::{GISEL, MACHINE, RULES, client::Client, marked, new_target, replaced};
use crate::folder::Folder;
use serde_json::{Value, json};
use std::{fs, path::Path};

/// Each diagnostic's line with its place marked, and the first line of its message.
fn summary(text: &str, diagnostics: &[Value]) -> Vec<(String, String)> {
    let message = |own: &Value| own["message"].as_str().unwrap().lines().next().unwrap().into();
    diagnostics.iter().map(|own| (marked(text, &own["range"]), message(own))).collect()
}

#[test]
fn it_shows_what_check_reports() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("matcher-gen/tests/rules");
    let folder = Folder::with("");
    fs::copy(tests.join("machine.ron"), folder.path("machine.ron")).unwrap();
    let (mut client, mut compared) = (Client::start(GISEL, folder.0.path()), 0);
    for entry in tests.join("rejected").read_dir().unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(entry.path()).unwrap().replace("../machine", "machine");
        if entry.path().extension().unwrap() != "ron" || text.contains("include_cycle") {
            continue;
        }
        fs::write(folder.path("target.ron"), &text).unwrap();
        let report: Value =
            serde_json::from_str(&folder.run("check --rules . --format json").out).unwrap();
        let own = report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|own| own["file"] == "target.ron");
        let number = |value: &Value| value.as_u64().unwrap();
        let mut wanted: Vec<_> =
            own.map(|own| (number(&own["line"]), number(&own["column"]))).collect();
        let shown = client.edit("target.ron", &text);
        let starts = shown.iter().map(|own| &own["range"]["start"]);
        let mut found: Vec<_> =
            starts.map(|at| (number(&at["line"]) + 1, number(&at["character"]) + 1)).collect();
        wanted.sort();
        found.sort();
        assert_eq!(found, wanted, "{:?}", entry.path());
        compared += found.len();
    }
    assert!(compared > 150, "{compared}");
}

#[test]
fn a_slip_hides_no_other_fault() {
    let (_folder, mut client) = new_target();
    let text = replaced(&client.open(RULES), "JUMP(to)", "JUMPS(to)");
    for (old, new) in [
        ("LI(c)),", "LI(c),"),
        ("LI(c)),", "LI(c))),"),
        ("LI(c)),", "LI(c))"),
        ("LI(c)),", "LI(c]),"),
        ("LI(c)),", "LI("),
        ("Imm(c), LI", "Imm(c) LI"),
        ("Imm(c), LI", "Imm(é), LI"),
        ("\"is_pow2(c)\"", "\"is_pow2(c)"),
        ("{if:", "{if"),
        ("Yield(p, c)),", "Yield(p, c),"),
        ("Yield(p, 0)),\n  ]),", "Yield(p, 0)),"),
        ("BLT(a, b, to)),\n]", "BLT(a, b, to),\n]"),
        ("BLT(a, b, to)),\n]", "BLT(a, b, to)),"),
    ] {
        let text = replaced(
            &replaced(&text, "BNE(condition, Reg(r0), to)", "BNE(condition, to)"),
            old,
            new,
        );
        let found = summary(&text, &client.edit(RULES, &text));
        let count = |piece: &str| found.iter().filter(|own| own.0.contains(piece)).count();
        // Without its fragment, no name can be called unknown.
        let unknown = usize::from(new != "Yield(p, 0)),");
        assert_eq!([count("|BNE("), count("|JUMPS(")], [1, unknown], "{new}: {found:#?}");
        assert_eq!(found.len(), 2 + unknown, "{new}: {found:#?}");
    }
}

#[test]
fn a_rule_that_lacks_only_its_comma_is_still_checked() {
    let (_folder, mut client) = new_target();
    let sound = client.open(RULES);
    for ending in ["", " // x", "// x", "/* x */"] {
        let text = replaced(&sound, "LI(c)),", &format!("LII(c)){ending}"));
        let found = summary(&text, &client.edit(RULES, &text));
        assert!(found.len() == 2 && found[0].1.ends_with("expected `,`"), "{found:?}");
        assert!(found[1].0.contains("|LII("), "{found:?}");
    }
}

#[test]
fn a_path_that_the_editor_does_not_escape_is_understood() {
    let (folder, mut client) = new_target();
    folder.run("new a[1]/toy").succeeds();
    let uri = client.uri("a[1]/toy/rules.ron");
    let text = "[Rule(x, G_SUB(a, a), LII(0))]";
    let document = json!({"uri": uri, "languageId": "ron", "version": 1, "text": text});
    client.notify("textDocument/didOpen", json!({"textDocument": document}));
    client.open(RULES);
    assert_eq!(client.shown("a%5B1%5D/toy/rules.ron").len(), 1);
}

#[test]
fn an_unsaved_edit_reaches_other_files_until_it_is_dropped() {
    let (folder, mut client) = new_target();
    let text = replaced(&client.open(MACHINE), "Inst(JUMP,", "Inst(GOTO,");
    assert_eq!(client.edit(MACHINE, &text), [] as [Value; 0]);
    let found = summary(&folder.read(RULES), &client.shown(RULES));
    assert_eq!(found.len(), 1, "{found:?}");
    assert_eq!(found[0].0, "Rule(jump, G_BR(to), |JUMP(to)),");

    client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri(MACHINE)}}));
    assert!(client.edit(RULES, &folder.read(RULES)).is_empty());
}

#[test]
fn each_suggestion_is_a_fix_at_the_right_column() {
    let (_folder, mut client) = new_target();
    let sound = replaced(&client.open(RULES), "Rule(multiply", "/* é 加 😀 */ Rule(multiply");
    let sound = sound.replace('\n', "\r\n");
    for (right, wrong) in
        [("SHLI(", "SHLU("), ("G_MUL(", "G_MULL("), ("is_pow2(", "is_pwo2("), ("if:", "iff:")]
    {
        let text = replaced(&sound, right, wrong);
        assert_eq!(client.edit(RULES, &text).len(), 1, "{wrong}");
        let actions = client.ask_at("codeAction", RULES, &format!("|{wrong}"));
        let edit = &actions[0]["edit"]["changes"][client.uri(RULES)][0];
        assert!(marked(&text, &edit["range"]).contains(&format!("|{wrong}")), "{actions}");
        assert_eq!(edit["newText"], right[..right.len() - 1]);
        let [start, end] =
            ["start", "end"].map(|end| edit["range"][end]["character"].as_u64().unwrap());
        assert_eq!((end - start) as usize, wrong.len() - 1);
    }
}

#[test]
fn a_file_finds_a_target_beside_its_folder_and_a_profile_is_checked() {
    let (folder, mut client) = new_target();
    fs::create_dir(folder.path("shared")).unwrap();
    let root =
        folder.read("toy/target.ron").replace("\n]", "\n  Include(\"../shared/more.ron\"),\n]");
    fs::write(folder.path("toy/target.ron"), root).unwrap();
    assert_eq!(client.edit("shared/more.ron", "[Rule(x, G_SUB(a, a), LII(0))]").len(), 1);
    assert_eq!(client.edit("toy/llc.ron", "(tripel: \"toy\")").len(), 1);
    assert_eq!(client.edit("toy/unused.ron", "[Rule(x, y, z), Rule(]").len(), 2);
    assert_eq!(client.edit("toy/settings.ron", "(volume: Some(3))").len(), 0);
}

#[test]
fn a_cycle_of_lowering_rules_shows_at_one_of_them() {
    let (_folder, mut client) = new_target();
    let text =
        "[\n  Lower(there, G_ABDS(a, b), G_ABDU(a, b)),\n  Lower(back, G_ABDU(a, b), G_ABDS(a, b)),
        Include(\"@gisel/riscv64/target.ron\")]";
    let shown = client.edit("toy/target.ron", text);
    let [(place, message)] = &summary(text, &shown)[..] else { panic!("{shown:?}") };
    assert!(place.starts_with("|Lower(there") && message.contains("cycle"), "{shown:?}");
    assert_eq!(shown[0]["relatedInformation"][0]["location"]["range"]["start"]["line"], 2);
}

#[test]
fn a_folder_or_a_device_is_not_read_as_rules() {
    let (_folder, mut client) = new_target();
    let shown = client.edit("toy/target.ron", r#"[Include("/dev/null"), Include("../toy")]"#);
    let is_refused = |own: &Value| own["message"].as_str().unwrap().starts_with("cannot read");
    assert!(shown.len() == 2 && shown.iter().all(is_refused), "{shown:?}");
}

#[test]
#[ignore = "needs z3: run scripts/test"]
fn saving_proves_the_rules_that_an_edit_affects() {
    let (_folder, mut client) = new_target();
    let (rules, machine) = (client.open(RULES), client.open(MACHINE));
    client.edit(RULES, &format!("// Only a comment.\n{rules}"));
    assert_eq!(client.save(RULES), "0 of 0 changed rules proved");

    client.edit(MACHINE, &replaced(&machine, "\"zext(32, a < b)\"", "\"zext(32, a <= b)\""));
    assert_eq!(client.save(MACHINE), "0 of 1 changed rules proved");
    let moved = format!("\n\n\n{rules}");
    let shown = client.edit(RULES, &moved);
    assert!(marked(&moved, &shown[0]["range"]).contains("Rule(less, "), "{shown:?}");
    assert!(shown.len() == 1 && shown[0]["message"].as_str().unwrap().contains("inputs: a = "));

    client.edit(MACHINE, &machine);
    assert_eq!(client.save(MACHINE), "1 of 1 changed rules proved");
    assert!(client.shown(RULES).is_empty());

    // A contract binds its fragment's cases and its users.
    client.edit(RULES, &replaced(&rules, "\"base + ", "\"base - "));
    assert_eq!(client.save(RULES), "1 of 4 changed rules proved");
    assert_eq!(client.shown(RULES).len(), 3);
}
