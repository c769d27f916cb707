//! Conditions on features: the table and the lints against truth tables.

use crate::{compile, function, load, only_fault};
use fastrand::Rng;
use matcher_gen::{dump, lint};
use matcher_runtime::{Context, Features, Selector, mir};

/// The toy machine's features, by their names in rules and in LLVM. The last implies the one before.
const FEATURES: [(&str, &str); 4] =
    [("Pic", "pic"), ("OptSize", "optsize"), ("Fast", "fast"), ("Faster", "faster")];
/// A bit for each setting of them in which `Faster` comes with `Fast`.
const POSSIBLE: u16 = 0xf0ff;

/// A random condition, with a bit for each setting that meets it.
fn condition(rng: &mut Rng, depth: u32) -> (String, u16) {
    let sort = if depth == 0 { 0 } else { rng.u8(..5) };
    if sort == 0 {
        let feature = rng.usize(..FEATURES.len());
        return (FEATURES[feature].0.into(), [0xaaaa, 0xcccc, 0xf0f0, 0xff00][feature]);
    }
    let [(one, first), (other, second)] = [(); 2].map(|()| condition(rng, depth - 1));
    match sort {
        1 => (format!("Not({one})"), !first),
        2 => (format!("All({one}, {other})"), first & second),
        _ => (format!("Any({one}, {other})"), first | second),
    }
}

fn rules(conditions: &[(String, u16)]) -> String {
    let rule = |(number, (text, _)): (usize, &(String, u16))| {
        format!("Rule(r{number}, s64(G_FREEZE(a)), ADDI(a, {number}), {{needs: {text}}}),\n")
    };
    conditions.iter().enumerate().map(rule).collect()
}

/// Sets of three conditions, each of which some possible setting meets.
fn triples() -> impl Iterator<Item = Vec<(String, u16)>> {
    (0..150).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let conditions = std::iter::repeat_with(|| condition(rng, 3));
        conditions.filter(|(_, met)| met & POSSIBLE != 0).take(3).collect()
    })
}

#[test]
fn the_table_takes_the_first_rule_whose_condition_holds() {
    for conditions in triples() {
        let model = load(&rules(&conditions)).unwrap();
        let target = matcher_gen::compile_with_dead_rules(&model).unwrap().target;
        for setting in (0..16).filter(|setting| POSSIBLE >> setting & 1 != 0) {
            let on = FEATURES.iter().enumerate().filter(|(bit, _)| setting >> bit & 1 != 0);
            let features = on.fold(Features::NONE, |features, (_, (_, name))| {
                target.with_feature(features, name, true).unwrap()
            });
            let mut own = mir::parse(&target, &function("%9:gprb(s64) = G_FREEZE %0")).unwrap();
            let context = &mut Context::new(&target).with_features(features);
            let fired = Selector::new().select(context, &mut own).ok().map(|()| {
                let text = mir::print(&target, &own, "f");
                (0..3).find(|number| text.contains(&format!("ADDI %0, {number}"))).unwrap()
            });
            let first = conditions.iter().position(|(_, met)| met >> setting & 1 != 0);
            assert_eq!(fired, first, "{conditions:?} with {setting:04b}");
        }
    }
}

#[test]
fn a_rule_is_dead_just_if_earlier_conditions_cover_its_own() {
    let mut dead_rules = 0;
    for conditions in triples() {
        let taken = |rule: usize| conditions[..rule].iter().fold(0, |all, (_, met)| all | met);
        let dead = (0..3).filter(|&rule| conditions[rule].1 & POSSIBLE & !taken(rule) == 0);
        let faults = compile(&rules(&conditions)).err().map_or(Vec::new(), |all| all.diagnostics);
        let found: Vec<_> = faults.iter().map(|fault| &fault.message[..19]).collect();
        let expected: Vec<_> = dead.map(|rule| format!("`r{rule}` can never fire")).collect();
        assert_eq!(found, expected, "{conditions:?}");
        dead_rules += found.len();
    }
    assert!(dead_rules > 50, "{dead_rules}");
}

#[test]
fn a_hole_is_sought_only_where_the_special_case_applies() {
    let holes = |general: &str| {
        let rules = format!(
            "Rule(addi, G_ADD(a, Imm(c, simm12)), ADDI(a, c), {{needs: Any(Pic, Faster)}}),
             Rule(add, G_ADD(a, b), ADD(a, b), {{needs: {general}}}),"
        );
        lint::holes(&load(&rules).unwrap()).into_iter().map(|hole| hole.message).collect::<Vec<_>>()
    };
    assert!(holes("Any(Fast, Pic)").is_empty());
    assert_eq!(
        holes("Fast"),
        ["no rule takes every G_ADD of gprb(s64), gprb(s64), gprb(s64) with Pic without Fast"]
    );
}

#[test]
fn a_condition_takes_one_operation_for_each_name() {
    let rule = "Rule(r, s64(G_FREEZE(a)), ADD(a, a), {needs: Any(All(Fast, Not(Pic)), OptSize)}),";
    let (model, compiled) = compile(rule).unwrap();
    let text = dump::text(&model, &compiled, None);
    let lines: Vec<_> = text.lines().skip(1).take(4).map(str::trim).collect();
    assert_eq!(
        lines,
        [
            "1  needs Fast, else -> 3",
            "2  needs Pic, else -> 4",
            "3  needs OptSize, else -> 6",
            "4  %0, %1 are gprb(s64), else -> 6"
        ]
    );
}

#[test]
fn a_condition_that_nothing_meets_is_refused() {
    let rule = |output, options| only_fault(&format!("Rule(r, G_FREEZE(a), {output}, {options}),"));
    for (output, options) in [
        ("ADD(a, a)", "{needs: [Any(Faster, Pic), Not(Fast)], without: Pic}"),
        ("FAST(a)", "{needs: Not(Any(Fast, Pic))}"),
    ] {
        assert!(rule(output, options).ends_with("needs a feature that is ruled out here"));
    }
    assert_eq!(
        only_fault("Inst(ODD, {}, {}, {needs: All(Faster, Not(Fast))}),"),
        "the instruction needs a feature that is ruled out here"
    );
    for malformed in
        ["{needs: Any()}", "{needs: Not(Fast, Pic)}", "{needs: Or(Fast)}", "{without: 3}"]
    {
        assert!(rule("ADD(a, a)", malformed).starts_with("expected a feature, `All(a, b)`"));
    }
    let long = format!("{{needs: Any({})}}", ["Fast"; 257].join(", "));
    assert_eq!(rule("ADD(a, a)", &long), "a condition can name features at most 256 times");
}
