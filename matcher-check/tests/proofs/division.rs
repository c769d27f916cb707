//! Division and remainder by a constant through a multiplication.

use crate::check_pairs;

/// A combine rule for `G(x, d)` at a width, from `q`, the steps that give the quotient.
fn rule(opcode: &str, bits: u32, d: &str, q: &str, options: &str) -> String {
    let divisor = if d.starts_with("Imm") { "c" } else { d };
    let result = match opcode.ends_with("REM") {
        true => format!("G_SUB(x, G_MUL({q}, {divisor}))"),
        false => q.to_owned(),
    };
    format!("Combine(r, {opcode}(As(x, G_FREEZE(s{bits})), {d}), {result}, {{{options}}})")
}

#[test]
fn by_a_given_constant() {
    // Without a fix-up, with one for a multiplier that is a bit too wide, and after a shift.
    let plain = |shift| format!("G_LSHR(G_UMULH(x, @), {shift})");
    let wide = "G_LSHR(G_ADD(G_LSHR(G_SUB(x, G_UMULH(x, @)), 1), G_UMULH(x, @)), 2)".to_owned();
    let even = |shift| format!("G_LSHR(G_UMULH(G_LSHR(x, 1), @), {shift})");
    let signed =
        |high: &str, shift, top| format!("G_ADD(G_ASHR({high}, {shift}), G_LSHR({high}, {top}))");
    for (sign, bits, d, q, multiplier) in [
        ('U', 32, 10, plain(3), 0xcccc_cccd_u32 as i32 as i64),
        ('U', 64, 10, plain(3), 0xcccc_cccc_cccc_cccd_u64 as i64),
        ('U', 32, 7, wide.clone(), 0x2492_4925),
        ('U', 64, 7, wide, 0x2492_4924_9249_2493),
        ('U', 64, 14, even(1), 0x4924_9249_2492_4925),
        ('S', 32, 3, signed("G_SMULH(x, @)", 0, 31), 0x5555_5556),
        ('S', 32, 7, signed("G_ADD(G_SMULH(x, @), x)", 2, 31), 0x9249_2493_u32 as i32 as i64),
        ('S', 64, -5, signed("G_SMULH(x, @)", 1, 63), 0x9999_9999_9999_9999_u64 as i64),
    ] {
        let wrong = if d < 0 { multiplier + 1 } else { multiplier - 1 };
        for what in ["DIV", "REM"] {
            let text = rule(&format!("G_{sign}{what}"), bits, &d.to_string(), &q, "priority: 0");
            check_pairs(&[(&text, &multiplier.to_string(), &wrong.to_string(), "the result is")]);
        }
    }
}

#[test]
fn in_a_wider_register() {
    let rule = r#"Inst(LI, {d: gpr}, {c: imm}, {sem: "c"}), Inst(SRLI, {d: gpr}, {a: gpr, n: 0..=63}, {sem: "lshr(a, n)"}),
        Inst(UXTW, {d: gpr}, {a: word}, {sem: "zext(64, a)"}),
        Rule(r, G_UDIV(s32(a), 10), word(COPY(Sub(low_word, SRLI(MUL(UXTW(a), LI(@)), 35)))))"#;
    check_pairs(&[(rule, "0xcccccccd", "0xccccccce", "the result is")]);
}

#[test]
fn by_any_constant() {
    let functions = r#"Fn(digits(c), "64 - clz(c - 1)"),
        Fn(magic(c, more), "udiv(((1 << digits(c)) - c) << 32, c) + more"),"#;
    let high = r#"G_UMULH(x, "magic(c, @)")"#;
    let q = format!(r#"G_LSHR(G_ADD(G_LSHR(G_SUB(x, {high}), 1), {high}), "digits(c) - 1")"#);
    let text = functions.to_owned() + &rule("G_UDIV", 32, "Imm(c)", &q, r#"if: "c > 1""#);
    check_pairs(&[(&text, "1", "0", "the result is")]);
}

#[test]
fn the_dividend_may_be_frozen() {
    crate::check_pairs(&[(
        "Combine(r, G_SDIV(s32(x), 3), [Let(y, G_FREEZE(x)), Let(h, G_SMULH(y, @)), G_ADD(h, G_LSHR(h, 31))])",
        "0x55555556",
        "0x55555557",
        "the result is",
    )]);
}
