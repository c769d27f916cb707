//! What families and definitions stand for.

use crate::{compile, load, only_fault, select, written_out};

/// The value of an expression over `a` = 5 and `b` = 3, in a family with these tables.
fn value(expression: &str, tables: &str) -> i64 {
    let rule = format!("Rule(r, G_ADD(Imm(a), Imm(b)), LI({expression:?}), {{each: {tables}}})");
    let machine = "Inst(LI, {d: r64}, {c: imm}), Fn(twice(x), \"2 * x\")";
    let rules = format!("Edition(2), {machine}, {}", rule.replace("})", ", if: \"a > b\"})"));
    let (model, compiled) = compile(&rules).unwrap();
    assert_eq!(model.warnings, []);
    let body = "%5:gprb(s64) = G_CONSTANT i64 5\n%3:gprb(s64) = G_CONSTANT i64 3\n%9:gprb(s64) = G_ADD %5, %3";
    let text = crate::selected(&compiled.target, body).unwrap();
    text.split("LI ").nth(1).unwrap().lines().next().unwrap().parse().unwrap()
}

#[test]
fn an_expression_in_an_expression_keeps_its_grouping() {
    for (expression, cell, expected) in [
        ("X * 2", r#""a + b""#, 16),
        ("20 - X", r#""a - b""#, 18),
        ("-X", r#""a + b""#, -8),
        ("X + 1", r#"" a << b ""#, 41),
        ("X * X", r#""a - b""#, 4),
        ("X * 2", r#""if a > b { a } else { b }""#, 10),
        ("X * 2", r#""let c = a + b; c + 1""#, 18),
        ("X * 2", r#""a + b // the sum""#, 16),
        ("zext(64, X == true)", r#""a != b""#, 1),
        ("X + 1", r#"twice("a + b")"#, 17),
        ("X * 2", r#"Text("a + b")"#, 11),
        ("2 * // twice X\n X", r#""a + b""#, 16),
        ("X /* é /* b */ */ * 2", r#""a + b""#, 16),
        ("X * X", r#""a + b // the sum""#, 64),
    ] {
        assert_eq!(
            value(expression, &format!("[(X: {cell})]")),
            expected,
            "{expression} with {cell}"
        );
    }
    assert_eq!(value("Y * 2", r#"[[(X: "a - b")], [(Y: "X * 3 + 1")]]"#), 14);
    assert_eq!(value("a Y", r#"[[(X: "a - b")], [(Y: "+ X * 3")]]"#), 11);
}

#[test]
fn a_part_that_takes_no_brackets_leaves_the_others_theirs() {
    for (pattern, expected) in [("4 | 5", 16), ("2..=7", 16), ("-1", 0)] {
        for cell in ["a + b", "let c = a; c + b"] {
            let row = format!("[(P: {pattern:?}, X: {cell:?})]");
            assert_eq!(value("match a { P | 9 => X * 2, _ => 0 }", &row), expected, "{row}");
        }
    }
}

#[test]
fn a_plain_string_does_not_see_definitions() {
    assert_eq!(
        written_out(
            r#"Define(PIC, Pic), Define(N, 8), Feature(F, "PIC X Y", {each: (X: N, Y: s__N)})"#
        ),
        r#"Feature(F, "PIC 8 s8", {}),"#
    );
}

#[test]
fn a_computed_number_is_signed() {
    assert_eq!(written_out(r#"Const(C, Eval("255u8"))"#), "Const(C, -1),");
}

#[test]
fn operators_and_statements_go_in_as_they_are() {
    assert_eq!(value("a OP b * 2", r#"[(OP: "-")]"#), -1);
    assert_eq!(value("a REST * 2", r#"[(REST: "- b")]"#), -1);
    assert_eq!(value("NOT a + 1", r#"[(NOT: "!")]"#), -5);
    assert_eq!(value("NOT a + 1", r#"[(NOT: "")]"#), 6);
    assert_eq!(value("FIRST c * 2", r#"[(FIRST: "let c = a + b;")]"#), 16);
    assert_eq!(value("match a { P => 1, _ => 2 }", r#"[(P: "4 | 5")]"#), 1);
}

#[test]
fn names_and_messages_get_no_brackets() {
    let model = load(
        r#"Each([(X: "tprel-hi")], [
        SymbolFlag(flag, "toy-X"), Feature(Own, "toy-X"), Rule(r, G_SUB(_, _), Decline("toy-X")),
    ])"#,
    )
    .unwrap();
    assert_eq!(&*model.symbol_flags.last().unwrap().mir, "toy-tprel-hi");
    assert_eq!(&*model.features.last().unwrap().llvm_name, "toy-tprel-hi");
    assert_eq!(model.cases[0].decline.as_deref(), Some("toy-tprel-hi"));
    assert_eq!(model.warnings, []);
}

#[test]
fn only_a_meaning_that_has_changed_is_warned_of() {
    let warnings = |guard: &str| {
        let rule = format!(
            r#"Rule(r, G_ADD(a, Imm(c)), ADD(a, a), {{if: "{guard}", each: [(X: "c + 1")]}})"#
        );
        load(&rule).unwrap().warnings.len()
    };
    assert_eq!(["X * 2 > 0", "X + 2 > 0", "(X) * 2 > 0", "is_pow2(X)"].map(warnings), [1, 0, 0, 0]);
}

#[test]
fn ranges_lists_and_filters_make_rows() {
    for (tables, expected) in [
        ("In(N, 1..=3)", "1 2 3"),
        ("In(N, [8, 16])", "8 16"),
        (r#"[In(M, [2, 3]), In(N, "10 * M..10 * M + M")]"#, "20 21 30 31 32"),
        (r#"[In(N, 1..=9), If("is_pow2(N)")]"#, "1 2 4 8"),
        (r#"[In(M, [8, 32]), (N: Eval("log2(M) - 4"))]"#, "-1 1"),
        (r#"[(M: 16, BYTES: Eval("M / 8"), N: Eval("BYTES + 1"))]"#, "3"),
        (r#"[In(M, [2, 4]), (N: Eval("0..=4095 * M"))]"#, "0..=8190 0..=16380"),
    ] {
        let listed = expected.replace(' ', ", ");
        assert_eq!(
            written_out(&format!("Types(T, [For({tables}, N)])")),
            format!("Types(T, [{listed}]),")
        );
    }
}

#[test]
fn a_for_fills_arguments_and_maps() {
    assert_eq!(
        written_out("Rule(r, F(x, For(In(I, 1..=2), w__I)), G(For(In(I, 0..=1), w__I, sub__I)))"),
        "Rule(r, F(x, w1, w2), G(w0, sub0, w1, sub1)),"
    );
    assert_eq!(
        written_out("Subreg(s, 32, For(In(N, [64, 128]), {r__N: r32}))"),
        "Subreg(s, 32, {r64: r32, r128: r32}),"
    );
}

#[test]
fn a_definition_takes_patterns_and_outputs_by_name_or_in_order() {
    let rules = "
        Define(Negated(X), G_SUB(0, X)),
        Define(Binary(NAME, MATCH, BUILD, {RANK: 0}), Rule(NAME, MATCH, BUILD, {priority: RANK})),
        Binary(add, G_ADD(a, b), ADD(a, b)),
        Binary(NAME: add_negated, BUILD: SUB(a, b), MATCH: G_ADD(a, Negated(b))),
        Binary(negate, {MATCH: Negated(X: b), BUILD: SUB(Reg(zero), b), RANK: 1}),";
    let model = load(rules).unwrap();
    assert_eq!(
        model.rules.iter().map(|rule| &*rule.name).collect::<Vec<_>>(),
        ["add", "add_negated", "negate"]
    );
    assert!(model.sources.snippet(model.rules[2].span).starts_with("Binary(negate"));
    let body =
        "%3:gprb(s64) = G_CONSTANT i64 0\n%4:gprb(s64) = G_SUB %3, %1\n%9:gprb(s64) = G_ADD %0, %4";
    assert_eq!(select(rules, body).unwrap(), "SUB");
}

#[test]
fn a_body_sees_its_arguments_and_not_the_callers_columns() {
    let rules = "Define(Pair(A), [A, N]), Types(T, Pair(s__N), {each: [(N: 8)]})";
    assert_eq!(written_out(rules), "Types(T, [s8, N], {}),");
}

#[test]
fn a_definition_can_be_a_table_or_a_plain_name() {
    let rules = r#"Define(BITS, 16), Define(Halves(X), [(N: X), (N: Eval("X / 2"))]),
        Fn(f__N(), "BITS + N", {each: Halves(BITS)})"#;
    assert_eq!(written_out(rules), r#"Fn(f16(), "16 + 16", {}), Fn(f8(), "16 + 8", {}),"#);
}

#[test]
fn a_case_can_be_added_to_a_fragment_from_outside() {
    let rules = "
        Case(G_PTR_ADD(p, Imm(c, simm12)), Yield(p, c), {of: Address}),
        Fragment(Address, p0, {m: address}, _, [Case(p, Yield(p, 0))]),
        Rule(load, G_LOAD(Address(m)), LD(m)),";
    let body = "%3:gprb(s64) = G_CONSTANT i64 8\n%4:gprb(p0) = G_PTR_ADD %2, %3\n%9:gprb(s64) = G_LOAD %4 :: (load (s64))";
    assert_eq!(select(rules, body).unwrap(), "LD");
}

#[test]
fn the_new_words_stay_free_in_the_first_edition() {
    let rules = r#"Macro(Eval, {c: simm12}, r64, _, [Case(ADDI(Reg(zero), c))]),
        Rule(r, G_ADD(_, _), OUTPUT, {each: [(OUTPUT: Eval("1 + 1"))]})"#;
    assert_eq!(select(rules, "%9:gprb(s64) = G_ADD %0, %1").unwrap(), "ADDI");
}

#[test]
fn definitions_that_never_end_are_refused() {
    for (rules, message) in [
        ("Define(A, A), Types(T, A)", "this name stands for itself"),
        ("Define(A, [A]), Types(T, A)", "terms nest more than"),
        (r#"Define(A, "A"), Fn(f(), "A")"#, "text nests more than"),
        (r#"Define(A, F("A")), Fn(f(), "A")"#, "te"),
        (r#"Define(A, Eval("A")), Const(C, A)"#, "computed cells nest more than"),
        ("Define(Neg, Neg(a)), Rule(r, G_ADD(a, Neg), a)", "terms, tables and text nest"),
        ("Define(T, For(In(N, T), N)), Const(C, T)", "terms, tables and text nest"),
        ("Define(T, [For(T, (A: 1))]), Const(C__A, 1, {each: T})", "terms, tables and text nest"),
        ("Define(F(X), F(X)), F(1)", "calls nest more than"),
        ("Define(A, [A]), A", "declarations nest more than"),
        ("Define(F(X), F(X)), Const(C, 1, {each: F(1)})", "calls nest more than"),
        ("Table(A, A), Const(C, 1, {each: A})", "tables nest more than"),
        ("Const(C, 1, {each: In(I, 0..=99999999999999)})", "this family has more than"),
        (
            "Types(T, [For(In(A, 0..=9999), For(In(B, 0..=9999), s8))])",
            "the families expand to more than",
        ),
    ] {
        let fault = only_fault(rules);
        assert!(fault.starts_with(message), "{rules}: {fault}");
    }
}

#[test]
fn fences_match_orderings_and_scopes_by_name() {
    let taken = |pattern: &str, output: &str| {
        let rules = format!(
            "Inst(F, {{}}, {{n: imm}}, {{effects: side_effect}}), Rule(r, G_FENCE({pattern}), F({output}))"
        );
        let target = compile(&rules).unwrap().1.target;
        let field = |(order, scope)| {
            let text = crate::selected(
                &target,
                &format!("G_FENCE {order}, {scope}\n%9:gprb(s64) = COPY %0"),
            )?;
            Some(format!("{order}{scope}:{}", text.split("F ").nth(1)?.lines().next()?))
        };
        (4..=7)
            .flat_map(|order| [(order, 0), (order, 1)])
            .filter_map(field)
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(taken("acquire, _", "0"), "40:0 41:0");
    assert_eq!(taken("WeakerThan(seq_cst), system", "seq_cst"), "41:7 51:7 61:7");
    assert_eq!(taken("AtLeast(acquire), single_thread", "monotonic"), "40:2 60:2 70:2");
    assert_eq!(taken("Imm(o, [release, seq_cst]), system", "o"), "51:5 71:7");
    // In the first edition, a name that the rule reads is a variable.
    assert_eq!(taken("release, 1", "release"), "41:4 51:5 61:6 71:7");
}
