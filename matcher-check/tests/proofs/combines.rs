//! Combine rules, at every width and with poison.

use crate::check_pairs;

#[test]
fn every_width_and_poison() {
    check_pairs(&[
        (
            r#"Combine(r, G_UDIV(x, Imm(c)), G_LSHR(x, log2(c)), {if: "@"})"#,
            "is_pow2(c)",
            "c > 0",
            "the result is",
        ),
        (
            "Combine(r, G_AND(@, 127), G_AND(G_AND(x, 127), 255))",
            "x",
            "G_ADD(x, 1)",
            "the result is",
        ),
        ("Combine(r, G_LSHR(G_SHL(@, 1), 1), G_AND(x, 127))", "s8(x)", "x", "types: x: s64"),
        ("Combine(r, G_ADD(x, x), G_SHL(x, 1, {@: [nsw]}))", "keep", "flags", "poison"),
        (
            "Combine(r, G_ADD(G_ADD(s8(x), y), z), G_ADD(x, G_ADD(y, z), {keep: [@]}))",
            "",
            "nsw",
            "nsw is set",
        ),
        ("Combine(r, G_SELECT(s8(c), x, 0), G_MUL(c, @))", "G_FREEZE(x)", "x", "x is poison"),
        (
            "Combine(r, G_FADD(s32(x), FImm(f)), x, {if: \"f == @\"})",
            "1 << 31",
            "0",
            "the result is",
        ),
    ]);
}

#[test]
fn a_fence_keeps_its_strength_and_scope() {
    let reason = "no fence as strong";
    check_pairs(&[
        ("Combine(r, G_FENCE(6, 0), G_FENCE(@, 0))", "7", "4", reason),
        ("Combine(r, G_FENCE(order, _scope), G_FENCE(order, @))", "_scope", "2", reason),
        ("Combine(r, G_FENCE(7, 3), G_FENCE(7, @))", "1", "2", reason),
    ]);
}

#[test]
fn memory_may_hold_poison_and_undefined_values() {
    check_pairs(&[
        (
            "Combine(r, G_FREEZE(OneUse(s64(G_LOAD(p)))), @)",
            "G_FREEZE(s64(G_LOAD(p)))",
            "G_LOAD(p)",
            "poison",
        ),
        (
            "Combine(r, G_MUL(OneUse(s64(G_LOAD(p))), 2), [Let(v, s64(@)), G_ADD(v, v)])",
            "G_FREEZE(s64(G_LOAD(p)))",
            "G_LOAD(p)",
            "the result is",
        ),
        (
            "Combine(r, G_SELECT(s8(c), OneUse(s8(G_LOAD(p))), 0), G_MUL(c, s8(@)))",
            "G_FREEZE(s8(G_LOAD(p)))",
            "G_LOAD(p)",
            "poison",
        ),
    ]);
}

#[test]
fn the_upper_bits_of_an_extension_are_not_frozen() {
    check_pairs(&[
        (
            "Combine(r, G_FREEZE(s64(G_ANYEXT(As(f, G_FREEZE(s32))))), @(f))",
            "G_ZEXT",
            "G_ANYEXT",
            "is frozen",
        ),
        (
            "Combine(r, s64(G_ZEXT(s32(x))), [Let(y, s64(@(G_FREEZE(x)))), G_XOR(y, G_AND(y, -4294967296))])",
            "G_SEXT",
            "G_ANYEXT",
            "the result is",
        ),
    ]);
}
