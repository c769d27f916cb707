//! Faults in semantics are found when the rules are loaded.

#[test]
fn faults_are_located() {
    for (declaration, message, place) in [
        (r#"Inst(X, {d: gpr}, {a: word}, {sem: "a"})"#, "expected 64 bits, found 32", r#""a""#),
        (r#"Inst(X, {d: gpr}, {a: gpr}, {sem: "a + b"})"#, "unknown name `b`", "b"),
        (r#"Inst(X, {d: gpr, e: gpr}, {}, {sem: {d: "0"}})"#, "give `e` no value", r#"{d: "0"}"#),
        (r#"Inst(X, {}, {}, {sem: {flags: "0"}})"#, "not a result", "flags"),
        (r#"Inst(X, {}, {}, {defs: [flags], sem: "0"})"#, "to no result", r#""0""#),
        (r#"Inst(X, {d: gpr}, {}, {sem: "load(64, 0)"})"#, "not declared", r#""load(64, 0)""#),
        (
            r#"Inst(X, {d: gpr}, {}, {effects: load(4), sem: "load(64, 0)"})"#,
            "declares 4",
            r#""load(64, 0)""#,
        ),
        (
            r#"Generic(G_X, {d: T0}, {a: T0}, {sem: "fsqrt(trunc(7, a))"})"#,
            "a float has",
            "fsqrt(trunc(7, a))",
        ),
        (
            r#"Rule(r, s64(Imm(c)), ADDI(Reg(zero), 0), {if: "fsqrt(c) == 0"})"#,
            "only semantics",
            "fsqrt(c)",
        ),
    ] {
        let faults = matcher_gen::load_str(&crate::text(declaration)).err().expect(declaration);
        let fault = &faults.diagnostics[0];
        assert!(fault.message.contains(message), "{}", faults.render(false));
        assert_eq!(faults.sources.snippet(fault.span), place);
    }
}
