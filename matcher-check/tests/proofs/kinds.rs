//! Mistakes that a rule's author can make beyond a wrong value, each beside its right twin.

use crate::{check_pairs, complaints};

const SHIFTS: &str = r#"
    Inst(VSHL, {d: vector}, {a: vector, n: vector}, {sem: "lanes(4, |i| lane(a, 32, i) << lane(n, 32, i))"}),
    Inst(ALL_OR_NONE, {d: vector}, {a: vector, n: vector}, {sem: "
      if any(0..4, |i| uge(lane(n, 32, i), 32)) { 0 } else { lanes(4, |i| lane(a, 32, i) << lane(n, 32, i)) }"}),
    Inst(LANE, {d: word}, {a: vector, i: 0..=3}, {sem: "lane(a, 32, i)"}),
    Inst(VST, {}, {v: vector, p: gpr}, {effects: store(16), sem: "store(p, v)"}),
    Generic(G_REVERSE, {d: T0}, {a: T0}, {sem: "lanes(lane_count(a), |i| lane(a, lane_bits(a), lane_count(a) - 1 - i))"}),
    Inst(REVERSE, {d: vector}, {a: vector}, {sem: "lanes(4, |i| lane(a, 32, 3 - i))"}),"#;

#[test]
fn a_poison_lane_excuses_no_other() {
    for (rule, reason) in [
        ("G_SHL(v4s32(a), v4s32(n)), @(a, n)", "of the result is 0x0"),
        ("G_REVERSE(G_SHL(v4s32(a), v4s32(n))), REVERSE(@(a, n))", "inputs: a = <"),
        (
            "s32(G_EXTRACT_VECTOR_ELT(G_SHL(v4s32(a), v4s32(n)), s64(2))), LANE(@(a, n), 2)",
            "the result is",
        ),
        ("G_STORE(G_SHL(v4s32(a), v4s32(n)), p), VST(@(a, n), p)", "the value stored"),
        ("G_FREEZE(G_SHL(v4s32(a), v4s32(n))), @(a, n)", "lane"),
    ] {
        check_pairs(&[(&format!("{SHIFTS} Rule(r, {rule})"), "VSHL", "ALL_OR_NONE", reason)]);
    }
    check_pairs(&[(
        "Combine(r, s32(G_EXTRACT_VECTOR_ELT(G_INSERT_VECTOR_ELT(v4s32(_v), s32(x), s64(1)), s64(1))), @)",
        "x",
        "G_OR(x, G_AND(s32(G_EXTRACT_VECTOR_ELT(_v, s64(0))), 0))",
        "poison",
    )]);
}

#[test]
fn values_wider_than_a_word() {
    let machine = r#"Class(huge, fprb, 1024), Values(fprb, [s1024, v16s64], huge),
        Inst(HADD, {d: huge}, {a: huge, b: huge}, {sem: "a + b"}),
        Inst(LADD, {d: huge}, {a: huge, b: huge}, {sem: "lanes(16, |i| lane(a, 64, i) + lane(b, 64, i))"}),"#;
    check_pairs(&[
        (&format!("{machine} Rule(r, G_ADD(v16s64(a), b), @(a, b))"), "LADD", "HADD", "lane"),
        (&format!("{machine} Rule(r, G_ADD(s1024(a), b), @(b, a))"), "HADD", "LADD", "the result"),
        (
            &format!(
                "{machine} Combine(r, G_XOR(G_AND(s1024(x), 255), -1), G_OR(G_XOR(x, -1), @))"
            ),
            "-256",
            "-255",
            "the result",
        ),
    ]);
}

#[test]
fn a_convention_is_named_when_it_is_the_cause() {
    let rule = r#"Inst(VLT, {d: vector}, {a: vector, b: vector}, {sem: "lanes(4, |i| @(32, lane(a, 32, i) < lane(b, 32, i)))"}),
        Rule(r, v4s32(G_ICMP(slt, v4s32(a), b)), VLT(a, b))"#;
    check_pairs(&[
        (
            rule,
            "sext",
            "zext",
            "of `<4 x s32>` is `boolean: sign`; this would be right with `boolean: zero`",
        ),
        ("Rule(r, s64(G_ZEXT(s8(a))), @)", "ANDI(a, 255)", "a", "right with `upper: zero`"),
    ]);
    assert!(
        !complaints(&rule.replace('@', "sext").replace("VLT(a, b)", "VLT(b, a)"))
            .contains("convention")
    );
}

#[test]
fn flags_on_outputs() {
    check_pairs(&[
        ("Rule(r, G_ADD(s64(a), b), ADD(a, b, {@: [nsw]}))", "keep", "flags", "`nsw` on `ADD`"),
        ("Rule(r, G_ADD(@(a), b), ADD(a, b, {keep: [nuw]}))", "s64", "s8", "nuw is set"),
        ("Rule(r, G_ADD(v4s32(a), b), VADD(a, b, {@: [nsw]}))", "keep", "flags", "lane"),
        (
            "Rule(r, G_ADD(G_ADD(s64(a), b), c), ADD(@, {keep: [nsw]}))",
            "ADD(a, b), c",
            "a, ADD(b, c)",
            "nsw",
        ),
        (
            "Rule(r, G_SDIV(s64(a), b, {flags: [@]}), DIV(a, b, {flags: [exact]}))",
            "exact",
            "",
            "exact",
        ),
        ("Rule(r, G_FADD(a, b), FADD(a, b, 0, {@: [nnan]}))", "keep", "flags", "nnan"),
        ("Rule(r, G_FADD(a, b), FADD(a, b, 0, {@: [reassoc]}))", "keep", "flags", "root has not"),
        (
            "Rule(r, @(a, b), FADD(a, b, 0, {flags: [nofpexcept]}))",
            "G_FADD",
            "G_STRICT_FADD",
            "nofpexcept",
        ),
        (
            "Combine(r, G_FSUB(s32(a), G_FNEG(b)), G_FADD(a, b, {@: [contract]}))",
            "keep",
            "flags",
            "root has not",
        ),
        (
            "Combine(r, G_PTR_ADD(p, G_ADD(s64(i), 0), {flags: [@]}), G_PTR_ADD(p, i, {flags: [inbounds]}))",
            "inbounds",
            "nusw",
            "poison",
        ),
    ]);
    let meaningless = complaints("Rule(r, G_AND(s64(a), b), AND(a, b, {flags: [nsw]}))");
    assert!(meaningless.contains("give `nsw` no meaning"), "{meaningless}");
}

#[test]
fn an_effect_excuses_only_its_own_write() {
    let machine = r#"Register(sp, gpr, {reserved: true}),
        Inst(DEBUG, {}, {}, {uses: [sp], defs: [sp], effects: side_effect, sem: {do: "effect(debugtrap)", sp: "sp - 8"}}),
        Inst(ADD_OR_TRAP, {d: gpr}, {a: gpr, b: gpr, n: 0..=1},
          {defs: [sp], effects: side_effect, sem: {do: "if n == 1 { effect(trap) }", d: "a + b", sp: "a"}}),"#;
    let reason = "changes the reserved register `sp`";
    check_pairs(&[
        (
            &format!("{machine} Rule(r, G_DEBUGTRAP(), [Set(@, Reg(zero)), DEBUG()])"),
            "acc",
            "sp",
            reason,
        ),
        (
            &format!("{machine} Rule(r, G_ADD(s64(a), b), @)"),
            "ADD(a, b)",
            "ADD_OR_TRAP(a, b, 0)",
            reason,
        ),
    ]);
}

#[test]
fn reserved_registers_are_kept() {
    let machine = r#"Register(sp, gpr, {reserved: true}), Register(at, gpr, {scratch: true}),
        Inst(ADD_VIA__R, {d: gpr}, {a: gpr, b: gpr}, {defs: R, sem: "a + b", each: [(R: sp), (R: at)]}),
        Macro(Via__R, {a: gpr}, gpr, "a", [Case([Set(R, a), Reg(R)])], {each: [(R: USED)]}),"#;
    let with =
        |rule: &str| format!("{} Rule(r, G_ADD(s64(a), b), {rule})", machine.replace("USED", "at"));
    let reason = "changes the reserved register `sp`";
    check_pairs(&[
        (&with("[Set(@, a), ADD(a, b)]"), "at", "sp", reason),
        (&with("ADD_VIA@(a, b)"), "at", "sp", reason),
        (
            &with("[Let(_old, gpr(COPY(Reg(sp)))), Set(sp, a), Set(sp, @), ADD(a, b)]"),
            "_old",
            "b",
            reason,
        ),
        (&machine.replace("USED", "@"), "at", "sp", reason),
    ]);
}

#[test]
fn only_an_instruction_clears_upper_bits() {
    let low = r#"Macro(Low, {a: gpr}, word, "trunc(32, a)", [Case(MOVW(COPY(Sub(low_word, a))), {needs: OptSize}), Case(@)]),
        Macro(Outer, {a: gpr}, word, "trunc(32, a)", [Case(Low(a))]),
        Rule(r, G_AND(s64(a), 0xffffffff), SUBREG_TO_REG(0, Outer(a), low_word))"#;
    let byte = r#"Class(byte, gprb, 8), Subreg(low_byte, 8, {gpr: byte}, {@}), Inst(MOVB, {d: byte}, {a: byte}, {sem: "a"}),
        Rule(r, G_AND(s64(a), 255), SUBREG_TO_REG(0, MOVB(COPY(Sub(low_byte, a))), low_byte))"#;
    check_pairs(&[
        (
            low,
            "MOVW(COPY(Sub(low_word, a)))",
            "COPY(Sub(low_word, a))",
            "no target instruction is sure",
        ),
        (byte, "clears: true", "offset: 0", "`low_byte` is not declared"),
    ]);
}

#[test]
fn each_kind_of_symbol_has_its_way() {
    let direct =
        r#"Rule(r, G_GLOBAL_VALUE(g), ADDI(LUI(Sym(g, hi)), Sym(g, lo)), {needs: Pic, if: "@"})"#;
    let by_got =
        r#"Rule(r, G_GLOBAL_VALUE(g), LOAD_ABSOLUTE(Sym(g, slot), {constant: got}), {if: "@"})"#;
    let behind = r#"Rule(first, G_GLOBAL_VALUE(g), Decline("not this kind"), {if: "@"}),
        Rule(r, G_GLOBAL_VALUE(g), ADDI(LUI(Sym(g, hi)), Sym(g, lo)))"#;
    let by_thread = r#"Register(tp, gpr, {reserved: true}), SymbolFlag(tprel, "tprel", {sem: "thread_address_of(address) - tp"}),
        Rule(r, G_GLOBAL_VALUE(g), ADDI(Reg(tp), Sym(g, tprel)), {if: "@"})"#;
    check_pairs(&[
        (direct, "dso_local(g) && !thread_local(g)", "dso_local(g)", "g is thread-local"),
        (direct, "dso_local(g) && tls_model(g) == 0", "!thread_local(g)", "another module"),
        (by_got, "!thread_local(g) && offset(g) == 0", "offset(g) == 0", "g is thread-local"),
        (by_got, "!thread_local(g) && offset(g) == 0", "!thread_local(g)", "offset(g) = "),
        (by_thread, "tls_model(g) == 4", "dso_local(g)", "the result is"),
        (behind, "thread_local(g)", "extern_weak(g)", "g is thread-local"),
    ]);
}

#[test]
fn absolute_and_relative_addresses() {
    let machine = r#"Register(pc, gpr, {value: 0}), Operand(from, [gpr, noreg]),
        Inst(AT, {d: gpr}, {base: from, g: symbol},
          {sem: "base + if is_fixed_register(base) { relative_address_of(g) } else { absolute_address_of(g) }"}),
        Fn(own(g), "dso_local(g) && !thread_local(g)"),"#;
    let with = |rule: &str| format!("{machine} Rule(r, G_GLOBAL_VALUE(g), {rule})");
    check_pairs(&[
        (&with(r#"AT(NoReg, g), {if: "own(g)", @: Pic}"#), "without", "needs", "independent"),
        (
            &with(r#"AT(@, g), {if: "own(g) && !extern_weak(g)", needs: Pic}"#),
            "Reg(pc)",
            "NoReg",
            "",
        ),
        (&with(r#"AT(Reg(pc), g), {if: "own(g) && @"}"#), "!extern_weak(g)", "true", "g is weak"),
    ]);
}

#[test]
fn spare_bits_may_differ_at_each_use() {
    let even = |wide| format!("Combine(r, G_SHL(As(w, s64({wide})), 1), [Let(v, @), G_ADD(v, v)])");
    check_pairs(&[
        (&even("G_ANYEXT(s8(_))"), "G_FREEZE(w)", "G_XOR(w, 0)", ""),
        (
            "Rule(r, G_FREEZE(s64(G_ANYEXT(gprb(s32(a))))), @)",
            "ADDI(INSERT_SUBREG(gpr(IMPLICIT_DEF()), word(a), low_word), 0)",
            "gpr(INSERT_SUBREG(gpr(IMPLICIT_DEF()), word(a), low_word))",
            "is frozen",
        ),
        (
            "Rule(r, s64(Imm(_, 0..=0)), [Set(acc, @), SUB(Reg(acc), Reg(acc))])",
            "LUI(1)",
            "gpr(IMPLICIT_DEF())",
            "the result is",
        ),
    ]);
}

#[test]
fn fences_of_every_scope() {
    let ordered = r#"Generic(G_PUBLISH, {}, {v: T0, p: T1}, {effects: [side_effect, store], sem: "fence(RELEASE); store(p, v)"}),
        Rule(r, G_PUBLISH(s64(v), p0(p), {size: 8}), [@])"#;
    check_pairs(&[
        ("Rule(r, G_FENCE(_, 0), @)", "MEMBARRIER()", "[]", "not even for the compiler"),
        ("Rule(r, G_FENCE(_, @), MEMBARRIER())", "0", "2", "no fence as strong"),
        (ordered, "FENCE(4), SD(v, p, 0)", "SD(v, p, 0), FENCE(4)", "in its place"),
    ]);
}

#[test]
fn frozen_and_undefined_values() {
    check_pairs(&[
        (
            "Rule(r, s64(G_FREEZE(G_IMPLICIT_DEF())), @)",
            "Reg(zero)",
            "gpr(IMPLICIT_DEF())",
            "is frozen",
        ),
        (
            "Rule(r, G_FREEZE(As(u, gprb(s64(G_IMPLICIT_DEF())))), @)",
            "ADDI(u, 0)",
            "u",
            "is frozen",
        ),
        (
            "Rule(r, s64(Imm(_, 0..=0)), [Let(u, @), SUB(u, u)])",
            "ADDI(IMPLICIT_DEF(), 0)",
            "gpr(IMPLICIT_DEF())",
            "the result is",
        ),
        (
            "Combine(r, G_MUL(s8(x), 2), [Let(y, @), G_ADD(y, y)])",
            "G_FREEZE(x)",
            "G_XOR(x, 0)",
            "`x` is undefined",
        ),
        (
            "Combine(r, G_ADD(G_ADD(s8(x), 0), x), @)",
            "G_ADD(x, x)",
            "G_SUB(G_MUL(x, 3), x)",
            "`x` is undefined",
        ),
        ("Combine(r, G_XOR(@(G_FREEZE(s8(x))), 0), G_FREEZE(x))", "OneUse", "s8", "x is poison"),
    ]);
}

#[test]
fn nans_are_quieted_and_have_any_sign() {
    let machine = r#"Inst(FMUL, {d: single}, {a: single, b: single}, {sem: "fmul(a, b)"}),
        Inst(FABS, {d: single}, {a: single}, {sem: "fabs(a)"}),"#;
    let with = |rule: &str| format!("{machine} {rule}");
    check_pairs(&[
        ("Rule(r, G_FCANONICALIZE(fprb(s32(a))), @)", "FMINNM(a, a)", "a", "the result is"),
        (
            r#"Rule(r, @(fprb(s32(a)), FImm(f)), a, {if: "f == 1 << 31"})"#,
            "G_FADD",
            "G_STRICT_FADD",
            "the result is",
        ),
        (
            r#"Const(ARITHMETIC_QUIETS, @), Rule(r, G_FCANONICALIZE(As(a, fprb(s32(G_FADD(_, _))))), a)"#,
            "1",
            "0",
            "the result is",
        ),
        (
            &with("Rule(r, G_FABS(G_FMUL(s32(a), a)), @)"),
            "FABS(FMUL(a, a))",
            "FMUL(a, a)",
            "the result is",
        ),
    ]);
}

#[test]
fn an_access_in_parts() {
    let machine = r#"Inst(LOW, {d: gpr}, {m: mem}, {effects: load(part), sem: "zext(64, load(32, address(m)))"}),
        Inst(PUT, {}, {v: gpr, m: mem}, {effects: store(part), sem: "store(address(m), trunc(32, v))"}),
        Inst(HIGH, {d: gpr}, {a: gpr}, {sem: "a >> 32"}),"#;
    let load = format!("{machine} Rule(r, s64(G_LOAD(p)), ADD(LOW(p, 0), SLLI(LOW(p, @), 32)))");
    let store =
        format!("{machine} Rule(r, G_STORE(s64(v), p), [PUT(v, p, 0), PUT(HIGH(v), p, @)])");
    check_pairs(&[(&load, "4", "5", "outside"), (&store, "4", "3", "leave out a byte")]);
}

#[test]
fn undefined_registers_do_not_escape_through_contracts() {
    let (undefined, reason) = ("gpr(IMPLICIT_DEF())", "more than once");
    check_pairs(&[
        (
            r#"Fragment(F, s64, {x: gpr}, "x", [Case(G_IMPLICIT_DEF(), Yield(gpr(IMPLICIT_DEF())))]),
               Macro(Settled, {a: gpr}, gpr, "a", [Case(ADDI(a, 0))]), Rule(r, G_FREEZE(F(x)), @)"#,
            "Settled(x)",
            "x",
            reason,
        ),
        (
            r#"Fragment(F, s64, {x: gpr}, "x - x", [Case(Imm(_, 0..=0), Yield(@))]),
               Rule(r, G_ADD(a, F(x)), ADD(a, SUB(x, x)))"#,
            "LUI(1)",
            undefined,
            reason,
        ),
        (
            r#"Macro(Z, {a: gpr}, gpr, "0", [Case(@)]), Rule(r, s64(Imm(_, 0..=0)), Z(IMPLICIT_DEF()))"#,
            "ANDI(a, 0)",
            "SUB(a, a)",
            reason,
        ),
        (
            r#"Macro(Y, {a: gpr}, gpr, "0", [Case([Let(b, gpr(@)), SUB(b, b)])]),
               Macro(Z, {a: gpr}, gpr, "0", [Case(Y(a))]), Rule(r, s64(Imm(_, 0..=0)), Z(IMPLICIT_DEF()))"#,
            "ADDI(a, 0)",
            "COPY(a)",
            reason,
        ),
    ]);
}
