//! `expand`, `fmt --upgrade`, targets built on a bundled one, and the style of the bundled rules.

use crate::{document, folder::Folder};
use matcher_gen::rust::Build;
use std::{collections::HashSet, fs};

fn bundled_targets() -> impl Iterator<Item = &'static str> {
    gisel::RULES
        .iter()
        .filter_map(|(path, _)| path.strip_prefix("@gisel/")?.strip_suffix("/target.ron"))
}

fn with_rules(rules: &str, input: &str) -> Folder {
    let folder = Folder::with(input);
    fs::write(folder.path("target.ron"), rules).unwrap();
    folder
}

#[test]
fn each_bundled_target_written_out_gives_the_same_table() {
    assert!(bundled_targets().count() >= 8);
    for target in bundled_targets() {
        let folder = with_rules(&format!("[Include(\"@gisel/{target}/target.ron\")]"), "");
        fs::create_dir(folder.path("flat")).unwrap();
        folder.run("expand --rules . -o flat/target.ron").succeeds();
        // All but the lines that quote the files.
        let table = |rules: &str| {
            let dump = folder.run(&format!("dump --rules {rules}")).succeeds();
            let lines = dump
                .lines()
                .filter(|line| !["for ", "=> "].iter().any(|word| line.trim().starts_with(word)));
            let without_place = |line: &str| {
                line.split(" (@gisel/")
                    .flat_map(|part| part.split(" (flat/"))
                    .next()
                    .map(str::to_owned)
            };
            lines.map(without_place).collect::<Vec<_>>()
        };
        let (original, flat) = (table("."), table("flat"));
        assert_eq!(original.iter().zip(&flat).find(|(one, other)| one != other), None, "{target}");
        assert_eq!(original.len(), flat.len());
    }
}

#[test]
fn expand_shows_what_is_named() {
    let folder = with_rules("[Include(\"@gisel/riscv64/target.ron\")]", "");
    let shown = folder.run("expand --rules . FADD_D square_root").succeeds();
    let declarations: Vec<_> = shown.lines().filter(|line| line.ends_with("),")).collect();
    assert_eq!(declarations.len(), 4, "{shown}");
    assert!(
        shown.contains("Inst(FADD_D, {rd: fpr64}") && shown.contains("s32(G_FSQRT(a)), FSQRT_S(a)"),
        "{shown}"
    );
    folder.run("expand --rules . square_rot").fails(2, &["did you mean `square_root`"]);
}

const EXTENDED: &str = r#"[
  Include("@gisel/riscv64/target.ron"),
  Target(mine, {extends: riscv64}),
  Inst(MAC, {rd: gpr}, {a: gpr, b: gpr, c: gpr}, {sem: "a * b + c"}),
  Rule(mac, G_ADD(OneUse(G_MUL(a, b)), c), MAC(a, b, c)),
]"#;

#[test]
fn a_target_adds_an_instruction_and_a_rule_to_a_bundled_one() {
    let lines = "%0:gprb(s64) = COPY $x10\n%1:gprb(s64) = G_MUL %0, %0\n%2:gprb(s64) = G_ADD %1, %0\n\
                 %3:gprb(s64) = G_XOR %2, %0\n$x10 = COPY %3";
    let folder = with_rules(EXTENDED, &document(lines));
    let selected = folder.run("select --rules . in.mir").succeeds();
    assert!(
        selected.contains("= MAC %0, %0, %0") && selected.contains("= XOR %2, %0"),
        "{selected}"
    );

    let build = Build::new(folder.path(""));
    let refusal = build.clone().generate_in(&folder.path(""), |_| ()).unwrap_err().to_string();
    assert!(refusal.contains("provide(gisel::RULES)"), "{refusal}");
    build.provide(gisel::RULES).generate_in(&folder.path(""), |_| ()).unwrap();
    let module = folder.read("mine.rs");
    assert!(module.contains("const MAC:") && module.contains("const XOR:"));
}

#[test]
fn an_old_file_whose_meaning_changes_is_warned_of_and_upgraded() {
    let old = r#"[
      Target(old, {pointer: 32}), Bank(b), Class(gpr, b, 32), Values(b, [s32], gpr),
      Inst(LI, {d: gpr}, {c: imm}),
      Rule(r, Imm(c), LI("X * 2"), {each: [(X: "c + 1")]}),
    ]"#;
    let folder = with_rules(old, &document("%0:b(s32) = G_CONSTANT i32 10\n$r0 = COPY %0"));
    let run = folder.run("select --rules . in.mir");
    assert!(run.out.contains("LI 22") && run.err.contains("gisel fmt --upgrade"), "{}", run.err);
    let built = Build::new(folder.path("")).generate_in(&folder.path(""), |_| ()).unwrap();
    assert_eq!(built.warnings.len(), 1);
    folder.run("fmt --upgrade --check .").fails(1, &["target.ron"]);
    assert_eq!(folder.read("target.ron"), old);

    assert_eq!(folder.run("fmt --upgrade .").succeeds(), "upgraded target.ron\n");
    assert!(folder.run("select --rules . in.mir").succeeds().contains("LI 12"));
    folder.run("fmt --upgrade --check .").succeeds();
}

#[test]
fn every_bundled_opcode_is_declared_under_its_whole_name() {
    for target in bundled_targets() {
        let model = matcher_gen::load_dir(
            format!("{}/tables/{target}", env!("CARGO_MANIFEST_DIR")).as_ref(),
        )
        .unwrap();
        let insts = model.insts.iter().map(|inst| (&inst.name, inst.span));
        let generics =
            model.generics.iter().chain(&model.intrinsics).map(|own| (&own.name, own.span));
        // A name's place is where it came from: the declaration, a row of its table, or a call.
        let pieced: HashSet<_> = insts
            .chain(generics)
            .filter(|(name, span)| ***name != *model.sources.snippet(*span))
            .map(|(_, span)| model.sources.location(span))
            .collect();
        assert!(pieced.is_empty(), "these names are put together from pieces: {pieced:#?}");
    }
}

#[test]
fn an_old_file_keeps_a_name_that_a_shared_opcode_has_since_taken() {
    let rules = "[Target(old, {pointer: 32}), Bank(b), Class(r, b, 32), Values(b, [s32], r),
        Inst(ADD, {d: r}, {x: r, y: r}), Generic(G_CALL, {d: T0}, {x: T0}), Rule(own, G_CALL(x), ADD(x, x))]";
    let folder =
        Folder::with(document("%0:b(s32) = COPY $r0\n%1:b(s32) = G_CALL %0\nRET implicit %1"));
    fs::write(folder.path("target.ron"), rules).unwrap();
    assert!(folder.run("select --rules . in.mir").succeeds().contains("= ADD %0, %0"));
}
