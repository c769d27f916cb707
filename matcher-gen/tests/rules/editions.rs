//! What depends on a file's edition, and text from `expand` that must load again.

use crate::{MACHINE, compile, load, selected};
use matcher_gen::Model;

const FENCE: &str = "Inst(F, {}, {n: imm}, {effects: side_effect})";

fn reader<'a>(root: &'a str, other: &'a str) -> impl FnMut(&str) -> Result<String, String> + 'a {
    move |path| match path {
        "root.ron" => {
            Ok(format!(r#"[Include("machine.ron"), Include("other.ron"), {FENCE}, {root}]"#))
        }
        "other.ron" => Ok(format!("[{other}]")),
        _ => Ok(MACHINE.into()),
    }
}

fn expanded(root: &str, other: &str) -> Model {
    let text = matcher_gen::expand::expand("root.ron", &mut reader(root, other), &[]).unwrap();
    matcher_gen::load_str(&text).unwrap()
}

/// The fences that are selected, each as its ordering and its scope.
fn fences(model: &Model) -> Vec<i32> {
    let target = matcher_gen::compile(model).unwrap().target;
    let is_selected = |both: &i32| {
        let body = format!("G_FENCE {}, {}\n%9:gprb(s64) = COPY %0", both / 10, both % 10);
        selected(&target, &body).is_some()
    };
    [40, 41, 50, 51, 60, 61, 70, 71].into_iter().filter(is_selected).collect()
}

#[test]
fn expanded_fences_keep_their_meaning() {
    let current = r#"Edition(2), Rule(full, G_FENCE(seq_cst, system), F(seq_cst)),
        Rule(own, G_FENCE(acquire, single_thread), F(single_thread))"#;
    assert_eq!(fences(&expanded(current, "")), [40, 71]);
    assert_eq!(fences(&expanded("", current)), [40, 71]);
    let old = "Rule(old, G_FENCE(5, system), F(system))";
    assert_eq!(fences(&expanded(old, current)), [40, 50, 51, 71]);
}

#[test]
fn an_ordering_that_is_a_variable_is_warned_of_and_not_upgraded() {
    for rule in [
        "Rule(r, G_FENCE(release, 1), F(release))",
        "Rule(r, G_FENCE(V, 1), F(V), {each: (V: release)})",
    ] {
        let model = load(&format!("{FENCE}, {rule}")).unwrap();
        assert_eq!(fences(&model), [41, 51, 61, 71]);
        let messages: Vec<_> = model.warnings.iter().map(|own| &*own.message).collect();
        assert_eq!(messages, ["`release` is a variable here, so it matches every fence"]);
        assert!(matcher_gen::upgrade("root.ron", &mut reader(rule, "")).unwrap().is_empty());
    }
    assert_eq!(
        load(&format!("{FENCE}, Rule(r, G_FENCE(o, s), F(\"o + s\"))")).unwrap().warnings,
        []
    );
}

#[test]
fn a_word_in_a_message_makes_no_variable() {
    let rules = r#"Rule(no, G_FENCE(release, 1), Decline("no release fences")),
        Rule(rest, G_FENCE(_, 1), F(0), {priority: -1})"#;
    let (model, _) = compile(&format!("{FENCE}, {rules}")).unwrap();
    assert_eq!((fences(&model), model.warnings), (vec![41, 61, 71], vec![]));
}

#[test]
fn a_function_in_a_family_may_have_a_new_word_for_its_name() {
    let rules = r#"Each([(K: 1)], [Fn(Eval(x), "x + K")]), Rule(f, G_FENCE(_, _), F("Eval(2)"))"#;
    let target = compile(&format!("{FENCE}, {rules}")).unwrap().1.target;
    let text = selected(&target, "G_FENCE 4, 1\n%9:gprb(s64) = COPY %0").unwrap();
    assert!(text.contains("F 3"), "{text}");
}

#[test]
fn expanded_cases_of_fragments_and_macros_stay_apart() {
    let rules = r#"Each((NAME: Fr), [Fragment(NAME, s64, {r: r64}, "r", [Case(b, Yield(b))])]),
        Each((NAME: Ma), [Macro(NAME, {r: r64}, r64, "r", [Case(ADDI(r, 0))])]),
        Rule(r, G_ADD(Fr(a), _), Ma(a))"#;
    assert_eq!(expanded(rules, "").rules.len(), 3);
}

#[test]
fn expanded_names_that_ron_cannot_spell_come_back() {
    let rules = r#"Each([(S: ".D"), (S: "-8")], [Inst(X__S, {d: r64}, {a: r64})]),
        Inst(N__x, {d: r64}, {a: r64}, {each: (N: 8)}),
        Rule(r, G_ADD(a, _), X__S(a), {each: (S: ".D")})"#;
    let target = matcher_gen::compile(&expanded(rules, "")).unwrap().target;
    let text = selected(&target, "%9:gprb(s64) = G_ADD %0, %1").unwrap();
    assert!(text.contains("X.D"), "{text}");
}

#[test]
fn a_file_may_declare_an_opcode_that_is_newer_than_the_first_release() {
    for name in ["G_PERMUTE", "G_VECTOR_CONSTANT", "G_SIGN_MASK", "G_CALL", "G_SWITCH"] {
        let rules =
            format!("Generic({name}, {{r: T0}}, {{a: T0}}), Rule(r, {name}(a), ADDI(a, 7))");
        let target = compile(&rules).unwrap().1.target;
        let text = selected(&target, &format!("%9:gprb(s64) = {name} %0")).unwrap();
        assert!(text.contains("ADDI %0, 7"), "{text}");
    }
}
