//! The prover and the evaluator, on a small machine. These tests need z3.

mod bundled;
mod combines;
mod declarations;
mod division;
mod evaluation;
mod kinds;
mod runs;
mod selections;

use matcher_check::prove::{Options, Verdict, verify};
use matcher_gen::model::Model;

fn text(rules: &str) -> String {
    format!("[{}\n{rules}]", include_str!("machine.ron"))
}

fn model(rules: &str) -> Model {
    matcher_gen::load_str(&text(rules)).unwrap_or_else(|faults| panic!("{}", faults.render(false)))
}

fn verdicts(model: &Model, options: &Options) -> Vec<Verdict> {
    verify(model, &Vec::from_iter(0..model.rules.len()), options, || ()).unwrap()
}

/// Everything that is said against the rules; empty if all are proved.
fn complaints(rules: &str) -> String {
    let model = model(rules);
    let verdicts = verdicts(&model, &Options::default());
    verdicts
        .iter()
        .filter_map(Verdict::diagnostic)
        .map(|why| why.render(&model.sources, false))
        .collect()
}

/// Checks that each template is proved with its first filling for `@`, and refuted with the second.
fn check_pairs(pairs: &[(&str, &str, &str, &str)]) {
    let mut failures = Vec::new();
    for (template, right, wrong, reason) in pairs {
        let [right, wrong] =
            [right, wrong].map(|filling| complaints(&template.replace('@', filling)));
        if !right.is_empty() || !wrong.contains("is wrong") || !wrong.contains(reason) {
            failures.push(format!("{template}\nright: {right}\nwrong: {wrong}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
#[ignore = "needs z3"]
fn a_jump_table_is_read_at_the_size_of_a_pointer() {
    check_pairs(&[(
        r#"Inst(JUMP, {}, {to: gpr}, {effects: jump, sem: "branch(to)"}),
           Rule(r, G_BRJT(t, _, s64(i)), JUMP(LD(ADD(t, SLLI(i, @)), 0, {constant: jump_table})))"#,
        "3",
        "2",
        "",
    )]);
}
