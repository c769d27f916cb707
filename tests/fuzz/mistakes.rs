//! What the fuzzer finds, and what it lets be.

use crate::{MACHINE, compile, edited};
use matcher_check::fuzz::{Fault, Fuzzer, Options, Report};
use matcher_check::mutate::{self, Fate, Mistake};
use matcher_check::prove::{self, Verdict};
use matcher_gen::{Compiled, Model};
use matcher_runtime::Target;
use matcher_runtime::table::{Op, Table};

fn run(model: &Model, compiled: &Compiled) -> Report {
    Fuzzer::new(model, compiled, Options { cases: Some(3000), ..Options::default() }).run()
}

fn names(model: &Model, rules: impl IntoIterator<Item = usize>) -> Vec<String> {
    rules.into_iter().map(|rule| model.rules[rule].name.to_string()).collect()
}

#[test]
fn right_rules_all_fire_and_pass() {
    let (model, compiled) = compile(MACHINE);
    let report = run(&model, &compiled);
    let failures: Vec<_> = report.failures.iter().map(|failure| failure.summary(&model)).collect();
    assert_eq!(failures, [""; 0]);
    assert_eq!(
        names(&model, report.never_fired.into_iter().chain(report.never_evaluated)),
        [""; 0]
    );
    assert!(report.evaluated > report.cases / 2);
}

#[test]
fn each_mistake_is_blamed_on_its_rule_and_shrunk() {
    let mistakes = [
        ("sub", "SUB(a, b)),", "ADD(a, b)),"),
        ("sub", "SUB(a, b)),", "SUB(b, a)),"),
        ("at_most", "c < 2047", "c < 2048"),
        ("at_most", "c >= -2049", "c >= -2050"),
        ("widen", "ANDI(a, 255)", "ANDI(a, 511)"),
        ("store", "SW(v, p))", "SW(p, v))"),
        ("load", "Yield(b, c)", "Yield(b, \"c & -2\")"),
        ("double", "G_SHL(x, 1)", "G_SHL(x, 2)"),
        ("double", "G_SHL(x, 1)", "G_SHL(x, 1, {flags: [nuw]})"),
    ];
    for (rule, old, new) in mistakes {
        let (model, compiled) = compile(&edited(old, new));
        let [failure] = &run(&model, &compiled).failures[..] else { panic!("{new}") };
        assert_eq!(
            (failure.fault, names(&model, failure.rule(&model))),
            (Fault::WrongResult, vec![rule.into()])
        );
        assert!(
            failure.function.all_insts().count() <= 5,
            "{}",
            failure.to_mir(&model, &compiled.target)
        );
    }
}

#[test]
fn a_declared_convention_must_be_kept() {
    let declared = "Values(gprb, [s32, p0], gpr), Values(gprb, [s8], gpr, {upper: zero}),
        Rule(narrow, s8(G_TRUNC(s32(a))), OUTPUT),";
    let failures = |output| {
        let text = edited("Values(gprb, [s8, s32, p0], gpr),", &declared.replace("OUTPUT", output));
        let (model, compiled) = compile(&text.replace("s8(a))), ANDI(a, 255)", "s8(a))), a"));
        run(&model, &compiled).failures.len()
    };
    assert_eq!((failures("ANDI(a, 255)"), failures("a")), (0, 1));
}

#[test]
fn a_table_that_strays_from_its_rules_is_caught() {
    fn skip(table: &mut Table, is_check: fn(&Op) -> bool) {
        let always = Op::SameBlock { mi: 0, fail: 1 };
        table.code.to_mut().iter_mut().filter(|op| is_check(op)).for_each(|op| *op = always);
    }
    let damages: [fn(&mut Table); 5] = [
        |table| skip(table, |op| matches!(op, Op::Foldable { .. })),
        |table| skip(table, |op| matches!(op, Op::Uses { .. })),
        |table| table.dispatch.to_mut().iter_mut().for_each(|dispatch| dispatch.features = 0),
        |table| {
            for op in table.code.to_mut() {
                if let Op::Range { high, .. } | Op::ConstantIn { high, .. } = op {
                    *high = high.saturating_sub(1);
                }
            }
        },
        |table| {
            for op in table.code.to_mut() {
                if let Op::Call { shortest, .. } = op {
                    *shortest = true;
                }
            }
        },
    ];
    for (index, damage) in damages.into_iter().enumerate() {
        let (model, mut compiled) = compile(MACHINE);
        let mut table = compiled.target.table().clone();
        damage(&mut table);
        compiled.target = Target::new(table).unwrap();
        let failures = run(&model, &compiled).failures;
        assert!(failures.iter().any(|failure| failure.fault == Fault::Disagreement), "{index}");
    }
}

#[test]
fn rules_that_never_fire_or_have_no_semantics_are_listed() {
    let text = edited("dso_local(g) &&", "dso_local(g) && size(g) * size(g) == 2 &&");
    let (model, compiled) = compile(&text.replace(", {sem: \"a - b\"}", ""));
    let report = run(&model, &compiled);
    assert_eq!(names(&model, report.never_fired), ["global"]);
    assert_eq!(names(&model, report.never_evaluated), ["sub"]);
}

#[test]
fn the_report_depends_on_the_seed_and_not_on_the_threads() {
    let (model, compiled) = compile(&edited("c < 2047", "c < 2048"));
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let options = Options { seed, cases: Some(2000), ..Options::default() };
        pool.install(|| format!("{:?}", Fuzzer::new(&model, &compiled, options).run()))
    };
    assert_eq!(on(1, 7), on(3, 7));
    assert_ne!(on(1, 7), on(1, 8));
}

#[test]
#[ignore = "needs z3"]
fn the_fuzzer_and_the_prover_agree_on_planted_mistakes() {
    let (model, _) = compile(MACHINE);
    let mut mutants = mutate::mutants(&model);
    let is_chosen = |rule: usize| ["sub", "add", "at_most"].contains(&&*model.rules[rule].name);
    mutants
        .retain(|mutant| mutant.mistake <= Mistake::OffByOne && mutant.rule.is_some_and(is_chosen));
    let fates = mutate::check_all(&model, &mutants, &prove::Options::default()).unwrap();
    let caught = mutants.iter().zip(fates).filter(|(mutant, fate)| {
        let Fate::Checked { verdict, failure, .. } = fate else { panic!("{mutant:?}") };
        assert_eq!(*verdict != Verdict::Proved, failure.is_some(), "{}", mutant.description);
        failure.is_some()
    });
    // Three wrong opcodes, one swap that matters, and each bound moved outwards.
    assert_eq!((caught.count(), mutants.len()), (6, 9));
}
