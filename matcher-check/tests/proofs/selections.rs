//! Each selection rule is proved as written and refuted with one thing changed.

use crate::check_pairs;

#[test]
fn integers_and_guards() {
    check_pairs(&[
        ("Rule(r, G_SUB(s64(a), b), SUB(@))", "a, b", "b, a", "the result is"),
        (r#"Rule(r, G_SUB(s64(a), Imm(c, -2047..=2047)), ADDI(a, "@"))"#, "-c", "c", "c = "),
        (
            r#"Rule(r, G_MUL(s64(a), Imm(c)), SLLI(a, "log2(c) & 63"), {if: "@"})"#,
            "is_pow2(c)",
            "is_pow2(c) || c == 12345",
            "c = 12345",
        ),
        ("Rule(r, G_SHL(s64(a), G_AND(s64(n), @)), SLL(a, n))", "63", "31", "the result is"),
        (
            "Rule(r, G_SREM(s64(a), b), SUB(a, MUL(@)))",
            "b, DIV(a, b)",
            "a, DIV(a, b)",
            "the result is",
        ),
        (
            r#"Rule(r, G_OR(s64(a), b), ADD(a, b), {if: "known_zeros(a) | @(b) == -1"})"#,
            "known_zeros",
            "known_ones",
            "the result is",
        ),
        (
            r#"Rule(r, G_SEXT_INREG(s64(a), 32), a, {if: "sign_bits(a) > @"})"#,
            "32",
            "31",
            "the result is",
        ),
        ("Rule(r, G_OR(s64(a), b, {flags: [@]}), ADD(a, b))", "disjoint", "", "the result is"),
        (
            "Rule(r, G_UDIV(s64(a), b), [Let(_t, TRAPPING_DIV(@)), TRAPPING_DIV(a, b)])",
            "b, b",
            "b, a",
            "undefined",
        ),
    ]);
}

#[test]
fn conventions_and_undefined_bits() {
    check_pairs(&[
        ("Rule(r, s64(G_SEXT(@(a))), a)", "s16", "s8", "the result is"),
        ("Rule(r, G_ADD(s16(a), b), @)", "SEXTH(ADD(a, b))", "ADD(a, b)", "sign-extended register"),
        ("Rule(r, s64(G_ZEXT(s8(a))), ANDI(a, @))", "255", "511", "the result is"),
        ("Rule(r, G_ADD(G_ANYEXT(s8(a)), s64(b)), @(a, b))", "ADD", "SUB", "the result is"),
        (
            "Rule(r, s64(@(gprb(s32(a)))), SUBREG_TO_REG(0, word(a), low_word))",
            "G_ANYEXT",
            "G_ZEXT",
            "the result is",
        ),
        (
            "Rule(r, s64(@(s32(a))), SUBREG_TO_REG(0, MOVW(a), low_word))",
            "G_ZEXT",
            "G_SEXT",
            "the result is",
        ),
        (
            "Rule(r, s32(G_TRUNC(s64(a))), [Set(acc, @), FROM_ACC()])",
            "a",
            "ADD(a, a)",
            "the result is",
        ),
        (
            "Rule(r, s64(G_ICMP(slt, s64(a), b)), @)",
            "SLT(a, b)",
            "SUB(Reg(zero), SLT(a, b))",
            "the result is",
        ),
        ("Rule(r, G_ADD(v4s32(a), b), @(a, b))", "VADD", "QADD", "the result is"),
    ]);
}

#[test]
fn memory_and_control() {
    check_pairs(&[
        (
            "Rule(r, s64(G_LOAD(G_PTR_ADD(p, Imm(c, 1..=9)))), LD(p, @))",
            "c",
            r#""c + 1""#,
            "address of the load",
        ),
        ("Rule(r, s64(@(p, {size: 1})), LB(p, 0))", "G_LOAD", "G_ZEXTLOAD", "the value loaded"),
        ("Rule(r, s64(G_LOAD(p, {order: @})), LD(p, 0))", "WeakerThan(acquire)", "any", "too weak"),
        ("Rule(r, G_STORE(s64(v), p), SD(@, 0))", "v, p", "p, v", "of the store"),
        (
            "Rule(r, G_ATOMICRMW_ADD(p, s64(v), {order: @}), AMOADD(p, v))",
            "acquire",
            "release",
            "too weak",
        ),
        (
            "Rule(r, G_ATOMICRMW_SUB(p, s64(v), {order: monotonic}), AMOADD(p, @))",
            "SUB(Reg(zero), v)",
            "v",
            "the value stored",
        ),
        (
            "Rule(r, s64(G_INDEXED_LOAD(p, Imm(c, 0..=9), @)), LD_NEXT(p, c))",
            "0",
            "1",
            "address of the load",
        ),
        ("Rule(r, G_UBSANTRAP(Imm(n, @..=9)), BREAK(n))", "1", "0", "adds the effect `debugtrap`"),
        ("Rule(r, G_FENCE(5, _), FENCE(@))", "4", "3", "no fence as strong as release"),
        (
            "Rule(r, G_BRCOND(s64(G_ICMP(sle, s64(a), b)), to), [CMP(a, b), BRANCH(0, to), BRANCH(@, to)])",
            "1",
            "0",
            "whether the branch",
        ),
        (
            "Rule(r, G_GLOBAL_VALUE(g), ADDI(LUI(Sym(g, hi)), Sym(g, @)), {if: \"!thread_local(g)\"})",
            "lo",
            "hi",
            "the result is",
        ),
        (
            "Rule(r, G_GLOBAL_VALUE(g), LOAD_ABSOLUTE(Sym(g, @), {constant: got}), {if: \"tls_model(g) | offset(g) == 0\"})",
            "slot",
            "lo",
            "the result is",
        ),
        (
            r#"Rule(r, s64(Imm(c)), LOAD_ABSOLUTE(Pool(64, "@"), {constant: constant_pool}))"#,
            "c",
            "c + 1",
            "the result is",
        ),
    ]);
}

#[test]
fn floats() {
    check_pairs(&[
        ("Rule(r, G_FADD(a, b), FADD(b, a, @))", "7", "1", "the result is"),
        ("Rule(r, G_FMA(a, G_FNEG(b), c), FMSUB(@))", "a, b, c", "a, c, b", "the result is"),
        ("Rule(r, @(a, b), FMIN(a, b))", "G_FMINNUM", "G_FMINIMUM", "the result is"),
        ("Rule(r, @(a, b), FMINNM(a, b))", "G_FMINNUM", "G_FMINIMUMNUM", "the result is"),
        ("Rule(r, s64(@(a)), FCVT(a, 1))", "G_FPTOSI", "G_FPTOSI_SAT", "the result is"),
        ("Rule(r, s64(G_FPTOSI(G_FFLOOR(a))), FCVT(a, @))", "2", "1", "the result is"),
        ("Rule(r, s8(G_FPTOUI(a)), FCVT(a, @))", "1", "0", "the result is"),
    ]);
}

#[test]
fn shifts_by_varying_amounts() {
    let rule = r#"Rule(r, G_SHL(G_SHL(s64(a), Imm(m, 0..=63)), Imm(n, 0..=63)), SLLI(a, "(m + n) & 63"), {if: "@"})"#;
    check_pairs(&[(rule, "m + n < 64", "m + n < 64 || m == 41 && n == 29", "m = 41, n = 29")]);
}

#[test]
fn an_encoding_is_not_taken_on_the_word_of_samples() {
    let rule = r#"Inst(ADD_SLOT, {d: gpr}, {a: gpr, n: 0..=63}, {sem: "a + n * 3"}),
        Rule(r, G_ADD(s64(a), Imm(c, 0..=4000)), ADD_SLOT(a, "find(0..40, |i| c == 3 * i)"),
          {if: "urem(c, 3) == 0 && (c < 120 || c == @)"})"#;
    check_pairs(&[(rule, "120", "3003", "c = 3003")]);
}

#[test]
fn a_contract_passes_on_the_poison_of_its_cases_and_no_other() {
    let rules = r#"Inst(LD_EXACT, {d: gpr}, {p: gpr, c: 0..=99},
          {effects: load(8), sem: "assume(uge(p + c, p)); load(64, p + c)"}),
        Fragment(Sum, p0, {p: gpr, c: 0..=99}, "poison_if(WRAPS); p + c",
          [Case(G_PTR_ADD(p, Imm(c, 0..=99), {flags: [FLAG]}), Yield(p, c))]),
        Rule(r, s64(G_LOAD(Sum(p, c))), LD_EXACT(p, c))"#;
    let wraps = "ult(p + c, p)";
    check_pairs(&[
        (&rules.replace("WRAPS", wraps).replace("FLAG", "@"), "nuw", "", "is poison where"),
        (&rules.replace("WRAPS", "@").replace("FLAG", "nuw"), wraps, "false", "`r`"),
    ]);
}

#[test]
fn contracts() {
    let address = r#"Fragment(Addr, p0, {base: gpr, off: simm12}, "base + off", [
        Case(G_PTR_ADD(b, Imm(c, simm12)), Yield(b, c)), Case(b, Yield(b, CASE))]),
        Rule(r, s64(G_LOAD(Addr(b, off))), LD(b, USER))"#;
    let constant = r#"Macro(Li, {c: imm}, gpr, "c", [
        Case(ADDI(Reg(zero), c), {if: "simm12(c)"}),
        Case(SLLI(Li("c >> 1"), 1), {if: "@"})]), Rule(r, s64(Imm(c)), Li(c))"#;
    let condition = r#"Fragment(Cond, gprb(s64), {n: 0..=1}, "zext(64, bit(flags, n))", [
        Case(G_ICMP(slt, s64(a), b), [CMP(a, b), Yield(@)])], {sets: [flags]}),
        Rule(r, G_BRCOND(Cond(n), to), BRANCH(n, to))"#;
    check_pairs(&[
        (&address.replace("CASE", "@").replace("USER", "off"), "0", "1", "`Addr.2`"),
        (&address.replace("CASE", "0").replace("USER", "@"), "off", r#""off & -2""#, "`r`"),
        (constant, "c & 1 == 0", "c & 2 == 0", "`Li.2`"),
        (condition, "1", "0", "`Cond.1`"),
    ]);
}

#[test]
fn nans_are_chosen_through_a_chain_of_operations() {
    crate::check_pairs(&[
        (
            r#"Inst(FMUL, {d: single}, {a: single, b: single}, {sem: "fmul(a, b)"}),
               Rule(r, G_FADD(G_FMUL(fprb(s32(a)), b), c), FADD(FMUL(a, @), c, 0))"#,
            "b",
            "FADD(b, c, 0)",
            "the result is",
        ),
        (
            "Combine(r, G_FNEG(G_FMUL(s32(a), b)), @(G_FMUL(a, b)))",
            "G_FNEG",
            "G_FABS",
            "the result is",
        ),
    ]);
}
