//! Includes with arguments, targets that extend others, and the upgrade of old files.

use crate::MACHINE;
use matcher_gen::{Faults, Model};

fn reader<'a>(files: &'a [(&str, &str)]) -> impl FnMut(&str) -> Result<String, String> + 'a {
    |path| Ok(files.iter().find(|file| file.0 == path).map_or(MACHINE, |file| file.1).into())
}

fn load(root: &str, other: &str) -> Result<Model, Faults> {
    let root = format!("[Include(\"machine.ron\"), {root}]");
    matcher_gen::load("root.ron", &mut reader(&[("root.ron", &root), ("other.ron", other)]))
}

fn messages(root: &str, other: &str) -> Vec<String> {
    load(root, other).err().unwrap().diagnostics.into_iter().map(|fault| fault.message).collect()
}

const SUMS: &str = r#"[
    Needs(BITS, OP, {LIMIT: 7}),
    Table(Sizes, [(BYTES: Eval("BITS / 8"))]),
    Const(TOP__BITS, Eval("LIMIT * BYTES"), {each: Sizes}),
    Rule(add, s__BITS(G_ADD(a, b)), OP(a, b)),
]"#;

#[test]
fn a_file_is_read_once_for_each_set_of_arguments() {
    let includes = r#"Include("other.ron", {BITS: 32, OP: ADDW}), Include("other.ron", {OP: ADDW, BITS: 32}),
        Include("other.ron", {BITS: 64, OP: ADD, LIMIT: 1})"#;
    let model = load(includes, SUMS).unwrap();
    assert_eq!((model.rules.len(), model.cases.len()), (1, 2));
    assert_eq!(["TOP32", "TOP64"].map(|name| model.library.constant(name)), [Some(28), Some(8)]);
}

#[test]
fn a_needed_name_is_given_or_declared() {
    load(r#"Inst(OP, {d: r64}, {a: r64, b: r64}), Include("other.ron", {BITS: 64})"#, SUMS)
        .unwrap();
    assert_eq!(
        messages(r#"Include("other.ron", {OP: ADD})"#, SUMS),
        ["other.ron needs `BITS`, which is not given or declared"]
    );
    assert_eq!(
        messages(r#"Include("other.ron", {BITS: 64, OPP: ADD})"#, SUMS),
        ["other.ron takes no `OPP`"]
    );
}

#[test]
fn includes_that_double_at_each_level_are_bounded() {
    let mut read = |path: &str| {
        let include = |tag| format!("Include(\"x{path}\", {{A: {tag}(A)}})");
        Ok(match path.len() {
            30 => "[Needs({A: 0})]".into(),
            _ => format!("[Needs({{A: 0}}), {}, {}]", include("L"), include("R")),
        })
    };
    let faults = matcher_gen::load("a.ron", &mut read).err().unwrap();
    assert!(
        faults.diagnostics[0].message.starts_with("the families expand to more than"),
        "{faults}"
    );
}

#[test]
fn a_target_extends_another_and_replaces_a_rule() {
    let base = "[Rule(add, G_ADD(a, b), ADD(a, b)), Rule(sub, G_SUB(a, b), SUB(a, b))]";
    let own = r#"Include("other.ron"), Target(mine, {extends: toy, features: [Fast]}),
        Omit(add), Rule(add, G_ADD(a, b), MADD(a, a, b))"#;
    let model = load(own, base).unwrap();
    assert_eq!((&*model.name, model.pointers[0].bits), ("mine", 64));
    assert_ne!(model.base_features, load("", "").unwrap().base_features);
    let places: Vec<_> =
        model.rules.iter().map(|rule| model.sources.path(rule.span.file)).collect();
    assert_eq!(places, ["other.ron", "root.ron"]);
    assert_eq!(messages("Omit(add)", ""), ["no other file has a rule `add`"]);
}

#[test]
fn an_upgrade_keeps_the_old_meaning_and_all_other_text() {
    let old = r##"[Include("machine.ron"), // A comment.
        Table(T, [(X: "c + 1", Y: r#"c | 1"#, OP: "-", SAFE: "c * 3")]),
        Rule(r, G_ADD(a, Imm(c, 0..=9)), ADDI(a, "X * 2 OP Y & SAFE + 1"), {each: T}),
    ]"##;
    let changed = matcher_gen::upgrade("root.ron", &mut reader(&[("root.ron", old)])).unwrap();
    let wrapped = old
        .replace(r#""c + 1""#, r#"Text("c + 1")"#)
        .replace(r##"r#"c | 1"#"##, r##"Text(r#"c | 1"#)"##);
    assert_eq!(changed.into_iter().collect::<Vec<_>>(), [("root.ron".into(), wrapped.clone())]);
    let files = [("root.ron", &*wrapped)];
    let text = matcher_gen::expand::expand("root.ron", &mut reader(&files), &["r".into()]).unwrap();
    assert!(text.contains(r#""c + 1 * 2 - c | 1 & c * 3 + 1""#), "{text}");
    assert!(matcher_gen::upgrade("root.ron", &mut reader(&files)).unwrap().is_empty());
}
