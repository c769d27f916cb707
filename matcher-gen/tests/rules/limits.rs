//! Each limit on size and nesting refuses with a message, and what lies just within it compiles.

use crate::{compile, function, load, only_fault};
use matcher_gen::{MAX_FAMILY, MAX_INCLUDE_DEPTH};
use matcher_runtime::{Context, Selector, mir};

fn nest(times: usize, leaf: &str, wrap: impl Fn(String, usize) -> String) -> String {
    (0..times).fold(leaf.to_string(), wrap)
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

#[test]
fn commutation_is_bounded() {
    let chain = |times| {
        format!(
            "Rule(r, {}, ADD(a, a)),",
            nest(times, "a", |inner, n| format!("G_ADD({inner}, {n})"))
        )
    };
    assert_eq!(compile(&chain(8)).unwrap().0.cases[0].variants.len(), 256);
    assert!(
        only_fault(&chain(12)).starts_with("commutation gives this pattern more than 256 forms")
    );
}

#[test]
fn swaps_that_match_nothing_new_are_left_out() {
    let balanced = nest(4, "_", |inner, _| format!("G_ADD({inner}, {inner})"));
    assert_eq!(
        compile(&format!("Rule(r, {balanced}, CLEAR()),")).unwrap().0.cases[0].variants.len(),
        1
    );
}

#[test]
fn families_are_bounded() {
    let table = |name: &str, rows| format!("[{}]", numbered(rows, |n| format!("({name}: {n})")));
    let family = |rows| {
        format!("Const(C__A___B, 0, {{each: [{}, {}]}}),", table("A", rows), table("B", 100))
            .replace("___B", "__x__B")
    };
    load(&family(MAX_FAMILY / 100)).unwrap();
    assert_eq!(
        only_fault(&family(MAX_FAMILY / 100 + 1)),
        "this family has more than 10000 members before filtering"
    );
}

#[test]
fn text_that_doubles_with_each_table_is_bounded() {
    let tables = numbered(60, |n| format!("[(N{}: \"N{n} N{n}\")]", n + 1));
    let fault = only_fault(&format!(
        "Fn(f(), N60, {{each: [[(N0: \"{}\")], {tables}]}}),",
        "x".repeat(10_000)
    ));
    assert!(fault.starts_with("the families expand to more than"), "{fault}");
}

#[test]
fn terms_that_deepen_with_each_table_are_bounded() {
    let tables = numbered(20, |n| {
        format!("[(N{}: {})]", n + 1, nest(10, &format!("N{n}"), |inner, _| format!("F({inner})")))
    });
    assert!(
        only_fault(&format!("Const(C, N20, {{each: [{tables}]}}),"))
            .starts_with("terms nest more than 128 deep")
    );
}

#[test]
fn includes_are_bounded() {
    let mut endless = |path: &str| Ok(format!("[Include(\"x{path}\")]"));
    let faults = matcher_gen::load("a.ron", &mut endless).err().unwrap();
    assert_eq!(
        faults.diagnostics[0].message,
        format!("includes nest more than {MAX_INCLUDE_DEPTH} deep")
    );
}

#[test]
fn fragments_nest_to_a_limit() {
    let fragment = |n: usize| {
        format!("Fragment(F{}, s64, {{v: r64}}, _, [Case(G_FREEZE(F{n}(v)), Yield(v))])", n + 1)
    };
    let chain = |depth: usize| {
        format!(
            "Fragment(F0, s64, {{v: r64}}, _, [Case(v, Yield(v))]), {}",
            numbered(depth - 1, fragment)
        )
    };
    compile(&chain(7)).unwrap();
    assert_eq!(only_fault(&chain(8)), "fragments nest more than 7 deep");
}

#[test]
fn one_rule_is_bounded() {
    let tree = |depth| {
        format!(
            "Rule(r, {}, CLEAR()),",
            nest(depth, "_", |inner, _| format!("G_SUB({inner}, {inner})"))
        )
    };
    compile(&tree(6)).unwrap();
    assert!(only_fault(&tree(7)).starts_with("this needs more than 252 slots"));
    assert!(only_fault(&tree(9)).starts_with("a rule can have at most 512"));
    let results = format!(
        "Rule(r, G_UNMERGE_VALUES(_, {{results: [{}]}}), []),",
        numbered(65, |_| "_".into())
    );
    assert_eq!(only_fault(&results), "a pattern can have at most 64 results");
}

#[test]
fn declarations_are_bounded() {
    assert_eq!(
        only_fault(&numbered(6, |n| format!("Bank(b{n})"))),
        "a target can have at most 7 banks"
    );
    let within_refused = "Class(part, gprb, 64, {within: whole}), Class(whole, gprb, 0)";
    assert_eq!(only_fault(within_refused), "expected a number from 1 to 65535");
    let operands = numbered(65, |n| format!("a{n}: r64"));
    assert_eq!(
        only_fault(&format!("Inst(WIDE, {{}}, {{{operands}}}),")),
        "a signature can have at most 64 operands"
    );
    let registers = numbered(129, |n| format!("Register(part{n}, r64, {{in: acc}})"));
    let fault = only_fault(&format!("{registers}, Rule(r, G_FREEZE(a), [Set(acc, a), Reg(acc)]),"));
    assert!(fault.starts_with("rules may write at most 128 physical registers"), "{fault}");
}

#[test]
fn the_last_of_the_most_classes_narrows_a_register() {
    let classes = |count| {
        let class = |n| format!("Class(c{n}, gprb, 64, {{within: low64}})");
        format!(
            "{}, Inst(LAST, {{d: r64}}, {{a: c1018}}), Rule(r, G_FREEZE(a), LAST(a))",
            numbered(count, class)
        )
    };
    let target = compile(&classes(1019)).unwrap().1.target;
    let mut own = mir::parse(&target, &function("%9:gprb(s64) = G_FREEZE %0")).unwrap();
    Selector::new().select(&mut Context::new(&target), &mut own).unwrap();
    assert!(mir::print_body(&target, &own).contains("%0:c1018"));
    assert_eq!(only_fault(&classes(1020)), "a target can have at most 1024 classes");
}

#[test]
fn checking_stops_at_a_number_of_faults() {
    let unknown = numbered(500, |n| format!("Rule(r{n}, G_SUB(a, b), NO{n}(a, b))"));
    let dead = numbered(500, |n| format!("Rule(r{n}, G_SUB(a, b), ADD(a, b))"));
    for rules in [unknown, dead, numbered(500, |n| format!("Class(c{n}, nowhere, 8)"))] {
        let faults = compile(&rules).err().unwrap();
        assert_eq!(faults.diagnostics.len(), matcher_gen::MAX_FAULTS);
        assert!(faults.to_string().ends_with("checking stops at 100 faults"));
    }
}

#[test]
fn the_names_of_a_family_are_bounded() {
    let family =
        |names| format!("Const(C, 0, {{each: [({})]}})", numbered(names, |n| format!("N{n}: 1")));
    load(&family(64)).unwrap();
    assert_eq!(only_fault(&family(65)), "a family can replace at most 64 names");
}

#[test]
fn all_commuted_forms_together_are_bounded() {
    let pattern = nest(8, "a", |inner, n| format!("G_ADD({inner}, {n})"));
    let rules = numbered(2000, |n| format!("Rule(r{n}, {pattern}, ADD(a, a))"));
    assert!(only_fault(&rules).starts_with("the rules' commuted forms have more than"));
}
