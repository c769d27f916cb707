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

#[test]
fn an_upgrade_asks_for_an_own_text_to_be_renamed() {
    let old = r#"[Include("machine.ron"), Inst(Text, {d: r64}, {a: r64}),
        Fn(f(a, b), "X * 2", {each: (X: "a + b")})]"#;
    let faults = matcher_gen::upgrade("root.ron", &mut reader(&[("root.ron", old)])).unwrap_err();
    assert!(faults.diagnostics[0].summary().ends_with("rename that first"), "{faults}");
}

#[test]
fn arguments_compute_from_definitions_tables_and_earlier_arguments() {
    let other = r#"[Needs(BITS, {BYTES: Eval("BITS / 8")}), Const(C__BITS, BYTES)]"#;
    let root = r#"Include("other.ron", {BITS: Eval("XLEN * 2")}), Include("other.ron", {BITS: Eval("XLEN * 2")}),
        Include("other.ron", {BITS: 16}), Define(XLEN, 32)"#;
    let model = load(root, other).unwrap();
    assert_eq!(["C64", "C16"].map(|name| model.library.constant(name)), [Some(8), Some(2)]);
    let root = r#"Include("other.ron", {L: [For(Tab, s__A)]}), Table(Tab, [(A: 32), (A: 64)])"#;
    let files = [("root.ron", &*format!("[{root}]")), ("other.ron", "[Needs(L), Types(Both, L)]")];
    let text = matcher_gen::expand::expand("root.ron", &mut reader(&files), &[]).unwrap();
    assert!(text.contains("Types(Both, [s32, s64])"), "{text}");
}

#[test]
fn a_definition_that_is_read_twice_is_ambiguous_outside_its_file() {
    let other = "[Needs(W), Define(K, W), Const(C__W, K)]";
    let twice = r#"Include("other.ron", {W: 1}), Include("other.ron", {W: 2})"#;
    assert_eq!(load(twice, other).unwrap().library.constant("C2"), Some(2));
    for usage in ["K", r#""K + 1""#, r#"Eval("K")"#] {
        assert_eq!(
            messages(&format!("{twice}, Const(D, {usage})"), other),
            ["`K` is ambiguous here"]
        );
    }
}

#[test]
fn lists_of_one_item_are_joined_too() {
    let base = r#"Feature(A, "a"), Feature(B, "b"), Target(base, {pointer: 32, features: A, triples: "x"})"#;
    let own = r#"Target(mine, {extends: base, features: B, triples: "y"})"#;
    let text = crate::written_out(&format!("{base}, {own}"));
    assert!(text.contains(r#"features: [A, B], triples: ["x", "y"]"#), "{text}");
}

#[test]
fn a_family_is_omitted_by_its_name() {
    let other =
        r#"[Rule(a, G_ADD(a, b), ADD(a, b), {family: "sums"}), Rule(sub, G_SUB(a, b), SUB(a, b))]"#;
    let model = load(r#"Include("other.ron"), Omit(sums)"#, other).unwrap();
    assert_eq!(model.rules.iter().map(|rule| &*rule.name).collect::<Vec<_>>(), ["sub"]);
}

#[test]
fn a_file_waits_for_its_names() {
    let rules = |own: &str| {
        let root =
            format!("[Include(\"machine.ron\"), {own} IncludeIf([twice, Same], \"late.ron\")]");
        let late = "[Rule(late, G_FREEZE(s64(a)), Same(a))]";
        let text = |path: &str| {
            match path {
                "late.ron" => late,
                "machine.ron" => crate::MACHINE,
                _ => &root,
            }
            .to_owned()
        };
        matcher_gen::load("rules.ron", &mut |path| Ok(text(path))).unwrap().rules.len()
    };
    let (function, definition) = ("Fn(twice(x), \"x * 2\"),", "Define(Same(X), X),");
    assert_eq!([rules(function), rules(definition)], [rules(""); 2]);
    assert_eq!(rules(&[function, definition].concat()), rules("") + 1);
}
