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
