//! Definitions, references, hover, completion and the outline.

use super::{MACHINE, RULES, client::Client, marked, new_target, replaced};
use serde_json::{Value, json};
use std::fs;

/// The text round each place in an answer, from the start of its line to two letters past it.
fn places(answer: Value) -> Vec<String> {
    let place = |location: &Value| {
        let path = location["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
        let line = marked(&fs::read_to_string(path).unwrap(), &location["range"]);
        line.chars().take(line.find('|').unwrap() + 3).collect()
    };
    answer.as_array().into_iter().flatten().map(place).collect()
}

/// Adds declarations to the saved rules, and opens both files.
fn add(client: &mut Client, more: &str) {
    let path = client.folder.join(RULES);
    let text = replaced(&fs::read_to_string(&path).unwrap(), "\n]", &format!("\n{more}\n]"));
    fs::write(path, text).unwrap();
    client.open(MACHINE);
    client.open(RULES);
    assert_eq!(client.shown(RULES), [] as [Value; 0]);
}

const MORE: &str = r#"
  Register(k__N, gpr, {value: N, each: In(N, [4, 8])}),
  Immediate(below__B, Eval("0..=B - 1"), {each: In(B, [4, 8])}),
  Rule(masked, G_AND(a, Imm(c)), AND(a, Reg(k__B)), {if: "below__B(c) && c == B - 1", each: In(B, [8])}),
  Define(Swapped(X, Y), G_SUB(Y, X)),
  Rule(negate, Swapped(b, 0), SUB(Reg(r0), b)),"#;

#[test]
fn definitions_are_found_through_families() {
    let (_folder, mut client) = new_target();
    add(&mut client, MORE);
    for (file, piece, wanted) in [
        (RULES, "ADD|I(a, c)", &["Inst(|AD"][..]),
        (RULES, "SUB|(Reg", &["(G: G_SUB, OP: |SU"]),
        (RULES, "Reg(|r0)", &["Register(|r0"]),
        (RULES, "Reg(|k__B)", &["Register(|k_"]),
        (RULES, "\"be|low__B", &["Immediate(|be"]),
        (RULES, "each: |Operations", &["Table(|Op"]),
        (RULES, "G_LOAD(|Address", &["Fragment(|Ad"]),
        (RULES, "|Swapped(b", &["Define(|Sw"]),
        (RULES, "G_SUB(|Y", &["Define(Swapped(X, |Y)"]),
        (RULES, "is_pow2(|c)", &["Rule(multiply_by_power, G_MUL(a, Imm(|c)"]),
        (
            RULES,
            "c == |B",
            &[
                r#"Rule(masked, G_AND(a, Imm(c)), AND(a, Reg(k__B)), {if: "below__B(c) && c == B - 1", each: In(B, [|8]"#,
            ],
        ),
        (MACHINE, "trunc(32, |amount", &["Inst(SHLI, {d: gpr}, {a: gpr, |am"]),
        (MACHINE, "{d: |gpr}", &["Class(|gp"]),
        (MACHINE, "says what it computes, for `verify` and `|fuzz`", &[]),
    ] {
        assert_eq!(places(client.ask_at("definition", file, piece)), wanted, "{piece}");
    }
    assert_eq!(places(client.ask_at("definition", RULES, "|OP(a, b)")).len(), 6);
    client.open("toy/target.ron");
    assert_eq!(places(client.ask_at("definition", "toy/target.ron", "\"ma|chine")), ["|//"]);
}

#[test]
fn references_include_those_that_families_make() {
    let (_folder, mut client) = new_target();
    add(&mut client, MORE);
    for (file, piece, wanted) in [
        (
            MACHINE,
            "OP: |ADD",
            &["Rule(operation, G(a, b), |OP", "Rule(offset_pointer, G_PTR_ADD(p, n), |AD"][..],
        ),
        (MACHINE, "Register(|r__N", &["Inst(RET, {}, {}, {effects: return, uses: |r1"]),
        (RULES, "Register(|k__N", &["Rule(masked, G_AND(a, Imm(c)), AND(a, Reg(|k_"]),
        (RULES, "G_BR(|to)", &["Rule(jump, G_BR(to), JUMP(|to"]),
    ] {
        assert_eq!(places(client.ask_at("references", file, piece)), wanted, "{piece}");
    }
    let found = client.request("workspace/symbol", json!({"query": "BELOW8"})).unwrap();
    assert_eq!(places(json!([found[0]["location"]])), ["Immediate(|be"]);
}

#[test]
#[cfg(feature = "riscv64")]
fn a_bundled_definition_opens_in_a_copy() {
    let (_folder, mut client) = new_target();
    let text = r#"[Include("@gisel/riscv64/target.ron"), Rule(same, G_OR(a, a), ADDI(a, 0), {priority: 1})]"#;
    assert_eq!(client.edit("toy/target.ron", text), [] as [Value; 0]);
    let found = places(client.ask_at("definition", "toy/target.ron", "|ADDI"));
    assert!(found.len() == 1 && found[0].ends_with("|AD"), "{found:?}");
}

#[test]
fn hover_gives_signatures_semantics_types_and_expansions() {
    let (_folder, mut client) = new_target();
    add(&mut client, MORE);
    for (piece, wanted) in [
        ("|SUB(Reg", &[r#"Inst(SUB, {d: gpr}, {a: gpr, b: gpr}, {sem: "a - b"})"#][..]),
        ("|G_MUL(a", &["G_MUL(a: T0, b: T0) -> (r: T0)", "a * b"]),
        (
            "Rule(|operation",
            &[
                "Rule(operation, G_ADD(a, b), ADD(a, b))",
                "G_XOR(a, b), XOR(a, b)",
                "a: s32, b: s32 -> gprb(s32)",
            ],
        ),
        ("|Rule(add_immediate", &["c: -32768..=32767"]),
        ("ADD(|p, n)", &["p: p0"]),
        ("|OP(a, b)", &["OP: ADD\nOP: SUB"]),
        ("G_LOAD(|Address", &["// A fragment is a pattern", "base + trunc(32, offset)"]),
    ] {
        let answer = client.ask_at("hover", RULES, piece);
        let text = answer["contents"]["value"].as_str().expect(piece);
        wanted.iter().for_each(|part| assert!(text.contains(part), "{piece}: {text}"));
    }
}

#[test]
fn completion_offers_what_suits_the_place() {
    let (_folder, mut client) = new_target();
    let text = client.open(RULES);
    for (typed, offered, withheld) in [
        ("|", "Rule Inst Format Include", "ADD gpr"),
        ("Rule(x, G_|", "G_ADD Address Imm", ""),
        ("Rule(x, G_SUB(left, |), LI(0)),", "G_SHL Imm Address", "r3"),
        ("Rule(x, G_SUB(left, right), |", "ADD XOR LI left right", "r3"),
        ("Rule(x, G_SUB(left, right), ADD(left, ri|", "right LI", "r3"),
        ("Rule(x, G_SUB(a, a), ADD(a, Reg(|))),", "r0 r15", "ADD gpr"),
        ("Rule(x, G_SUB(a, a), LI(0), {|}),", "if priority needs each", "sem ADD"),
        ("Rule(x, G_LOAD(a, {si|", "size order", "priority"),
        ("Rule(x, G_SUB(a, Imm(count)), a, {if: \"co|", "count is_pow2 known_zeros", "ADD"),
        ("Rule(x, G_SUB(a, b), |(a, b), {each: Operations}),", "OP ADD", ""),
        ("Inst(X, {d: |", "gpr simm16", "ADD"),
        ("Inst(X, {d: g|}, {}),", "gpr simm16", "ADD r0"),
        ("Inst(X, {}, {}, {e|", "effects encoding sem", "priority"),
        ("Inst(X, {}, {}, {effects: |", "branch side_effect", "ADD"),
        ("Inst(X, {d: gpr}, {first: gpr}, {sem: \"1 + f|\"}),", "first trunc", "ADD"),
        ("// Rule(x, G_|", "", "G_ADD"),
    ] {
        let marked = replaced(&text, "  Rule(jump", &format!("  {typed}\n  Rule(jump"));
        client.edit(RULES, &marked.replace('|', ""));
        let items = client.ask("completion", RULES, marked.find('|').unwrap());
        let labels: Vec<_> = items
            .as_array()
            .into_iter()
            .flatten()
            .map(|own| own["label"].as_str().unwrap())
            .collect();
        offered
            .split_whitespace()
            .for_each(|name| assert!(labels.contains(&name), "{typed}: no {name} in {labels:?}"));
        withheld
            .split_whitespace()
            .for_each(|name| assert!(!labels.contains(&name), "{typed}: {name}"));
    }
}

#[test]
fn the_outline_nests_cases_and_outlives_a_slip() {
    let (_folder, mut client) = new_target();
    let text = replaced(&client.open(RULES), "LI(c)),", "LI(c");
    client.edit(RULES, &text);
    let outline = client.ask("documentSymbol", RULES, 0);
    assert_eq!((&outline[0]["name"], &outline[0]["detail"]), (&json!("operation"), &json!("Rule")));
    let fragment = outline.as_array().unwrap().iter().find(|own| own["name"] == "Address").unwrap();
    assert_eq!(fragment["children"][0]["name"], "G_PTR_ADD(p, Imm(c, simm16))");
    assert_eq!(client.ask("formatting", RULES, 0), Value::Null);
}
