//! The examples in the manual compile. The `ron` blocks of a page, or of a few, make one target.

fn examples(page: &str) -> String {
    let text = std::fs::read_to_string(format!("../docs/reference/{page}")).unwrap();
    let blocks: Vec<_> =
        text.split("```ron\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(blocks.len() > 3, "{page} has lost its examples");
    blocks.concat()
}

#[test]
fn the_reference_and_the_tablegen_page_compile() {
    let language = ["declarations.md", "rules.md", "families.md"].map(examples).concat();
    let others = ["tablegen.md", "encodings.md", "calls-and-frames.md"].map(examples);
    for target in others.into_iter().chain([language]) {
        let model = matcher_gen::load_str(&format!("[\n{target}]")).unwrap();
        matcher_gen::compile(&model).unwrap();
    }
}

#[test]
fn mistakes_in_calls_and_frames_are_reported() {
    let right = examples("calls-and-frames.md");
    for (old, new, said) in [
        ("[For(In(N, 1..=13), r__N)]", "[r1, r1]", "listed twice"),
        ("link: r14", "link: r1", "must not list this register"),
        ("align: 4, frame", "align: 6, frame", "a power of two"),
        (", scratch: r0", "", "needs a `scratch`"),
        ("results: {ints: [r1, r2]}", "results: {ints: [r0]}", "the bank's `Allocate` lists"),
        ("[Next(ints)]", "[Last(ints)]", "a field of `va_list`"),
        ("Pass([integer, float], 1..=32", "Pass(number, 1..=32", "unknown sort `number`"),
        ("Emit(leave(), RET()),", "", "needs `Emit` for `leave`"),
        ("Emit(leave(), RET()),", "Emit(leave(), RET(), {bits: 8}),", "not an option here"),
        ("Emit(jump(to)", "Emit(jump(to, from)", "expected `jump(to)`"),
        ("ADDI(to, from, 0)", "ADDI(to, from)", "takes 3 operands"),
        ("ADDI(to, from, 0)", "ADDI(to, form, 0)", "`form` is no parameter"),
        ("ADDI(to, from, 0)", "ADDI(to, from, 40000)", "does not suit `offset`"),
        ("Emit(call(callee), CALL(callee))", "Emit(call(callee), PROFILE())", "has no encoding"),
        ("SlotOffset(offset)", "SlotOffset(disp)", "no instruction has a `frame`"),
        ("Opposites(BEQ, BNE)", "Opposites(BEQ, BEQ)", "needs a `flip`"),
        ("Commutes([ADD])", "Commutes([ADDI])", "registers of one class"),
        ("Untied(INCREMENT, ADDI(d, a, 1))", "Untied(ADDI, ADDI(d, a, 1))", "tied to the first"),
    ] {
        assert!(right.contains(old), "{old}");
        let faults = matcher_gen::load_str(&format!("[\n{}]", right.replacen(old, new, 1))).err();
        let faults = faults.map(|faults| faults.to_string()).unwrap_or_default();
        assert!(faults.contains(said), "{new}: {faults}");
    }
}
