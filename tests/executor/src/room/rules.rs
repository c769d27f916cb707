//! Writes a target with many pairs of type and bank, and many features. The build script uses it too.

/// The pairs in each bank, which are the scalars from `s1` up.
pub const WIDTHS: usize = 64;
/// The pairs and features of the target that is built in.
pub const BUILT_IN: (usize, usize) = (200, 300);

/// A target whose instructions carry a tag that tells which rule built them. An addition is tagged
/// with the number of its pair, and a subtraction with that of the first feature that is on.
pub fn text(kinds: usize, features: usize) -> String {
    let mut lines = vec!["Target(roomy, {pointer: 64})".to_string()];
    for bank in 0..kinds.div_ceil(WIDTHS) {
        let inst = |name, sign| {
            format!(
                "Inst({name}{bank}, {{d: r{bank}}}, {{a: r{bank}, b: r{bank}, tag: imm}}, {{sem: \"a {sign} b\"}})"
            )
        };
        lines.push(format!(
            "Bank(b{bank}), Class(r{bank}, b{bank}, 64), Register(x{bank}, r{bank})"
        ));
        lines.extend([inst("ADD", '+'), inst("SUB", '-'), inst("XOR", '^')]);
    }
    for kind in 0..kinds {
        let (bank, bits) = (kind / WIDTHS, kind % WIDTHS + 1);
        lines.push(format!("Values(b{bank}, [s{bits}], r{bank})"));
        lines.push(format!("Rule(add{kind}, s{bits}(G_ADD(a, b)), ADD{bank}(a, b, {kind}))"));
    }
    // Every target has two features already.
    for feature in 2..features {
        lines.push(format!("Feature(F{feature}, \"f{feature}\")"));
        lines.push(format!(
            "Rule(sub{feature}, G_SUB(a, b), SUB0(a, b, {feature}), {{needs: F{feature}}})"
        ));
    }
    lines.extend(
        [
            "Types(Few, [s1, s8])",
            "Inst(EITHER, {d: r3}, {a: r3, b: r3, tag: imm}, {needs: Any(F63, F64), sem: \"a ^ b\"})",
            "Rule(either, Few(G_XOR(a, b)), EITHER(a, b, 1), {needs: Not(All(F128, F299))})",
            "Rule(otherwise, Few(G_XOR(a, b)), XOR3(a, b, 0))",
        ]
        .map(String::from),
    );
    format!("[\n{}\n]\n", lines.join(",\n"))
}
