//! Mistakes planted in the bundled targets, which both the prover and the fuzzer must find.

use matcher_check::mutate::{self, Fate, Mistake, Mutant};
use matcher_check::prove::{Options, Verdict};
use matcher_gen::Model;

fn target(name: &str) -> Model {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../tables").join(name);
    matcher_gen::load_dir(&folder).unwrap_or_else(|faults| panic!("{}", faults.render(false)))
}

/// Whether the rule `planted` among `rules` is refuted. The fuzzer must agree.
fn is_wrong(model: &Model, rules: &str) -> bool {
    let mutant = Mutant::adding(Mistake::WrongOpcode, String::new(), rules.into());
    match mutate::check_all(model, &[mutant], &Options::default()).unwrap().remove(0) {
        Fate::Checked { verdict: Verdict::Refuted(_), failure: Some(_), .. } => true,
        Fate::Checked { verdict: Verdict::Proved, failure: None, fuzz_lists: false } => false,
        other => panic!("{rules}: {other:?}"),
    }
}

#[test]
fn aarch64_has_all_ones_for_true_in_a_lane() {
    let rule = |extend| {
        format!(
            r#"Inst(ABOVE, {{d: fpr128}}, {{a: fpr128, b: fpr128}}, {{sem: "lanes(4, |i| {extend}(32, ugt(lane(a, 32, i), lane(b, 32, i))))"}}),
            Rule(planted, v4s32(G_ICMP(ugt, v4s32(a), b)), ABOVE(a, b), {{priority: 9}})"#
        )
    };
    let model = target("aarch64");
    assert!(!is_wrong(&model, &rule("sext")) && is_wrong(&model, &rule("zext")));
}

#[test]
fn x86_64_reaches_no_thread_local_variable_at_its_symbol() {
    let rule = r#"Rule(planted, G_GLOBAL_VALUE(g), LEA64r(Reg(rip), 1, NoReg, g, NoReg), {if: "dso_local(g)", needs: Pic, priority: 9})"#;
    assert!(is_wrong(&target("x86_64"), rule));
}

#[test]
fn riscv64_quiets_no_nan_by_copying_its_sign() {
    let rule = "Rule(planted, s64(G_FCANONICALIZE(a)), FSGNJ_D(a, a), {priority: 9})";
    assert!(is_wrong(&target("riscv64"), rule));
}

#[test]
fn riscv64_keeps_its_stack_pointer_up_to_an_effect() {
    let rule = |before| {
        format!(
            r#"Inst(DEBUG, {{}}, {{}}, {{uses: [x2], defs: [x2], effects: side_effect, sem: {{do: "effect(debugtrap)", x2: "x2 - 8"}}}}),
            Rule(planted, G_DEBUGTRAP(), [{before} DEBUG()], {{priority: 9}})"#
        )
    };
    let model = target("riscv64");
    assert!(!is_wrong(&model, &rule("")) && is_wrong(&model, &rule("Set(x2, Reg(x0)),")));
}

/// `cargo bench --bench fuzz -- --mutate` checks them all.
#[test]
fn the_tools_agree_on_a_sample_of_each_kind_of_mistake() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["riscv64", "aarch64", "x86_64"] {
        let model = target(name);
        let mutants = mutate::mutants(&model);
        let one_of = |mistake| {
            let own: Vec<_> = mutants.iter().filter(|mutant| mutant.mistake == mistake).collect();
            random.choice(own).cloned()
        };
        let sample: Vec<_> = Mistake::ALL.into_iter().filter_map(one_of).collect();
        assert_tools_agree(&model, &sample);
    }
}

fn assert_tools_agree(model: &Model, mutants: &[Mutant]) {
    let fates = mutate::check_all(model, mutants, &Options::default()).unwrap();
    for (mutant, fate) in mutants.iter().zip(fates) {
        let Fate::Checked { verdict, failure, fuzz_lists } = &fate else { continue };
        let agree = match verdict {
            Verdict::Proved => failure.is_none(),
            Verdict::Refuted(_) | Verdict::Vacuous(_) => failure.is_some() || *fuzz_lists,
            _ => false,
        };
        assert!(agree, "{}: {}: {fate:?}", model.name, mutant.description);
    }
}

#[test]
fn the_fuzzer_finds_mistakes_that_better_rules_hide() {
    let model = target("x86_64");
    let mut mutants = mutate::mutants(&model);
    mutants.retain(|mutant| {
        mutant.mistake == Mistake::SymbolKind && mutant.description.starts_with("initial_exec")
    });
    assert_eq!(mutants.len(), 2);
    assert_tools_agree(&model, &mutants);
}

#[test]
fn the_fuzzer_finds_mistakes_that_few_values_show() {
    let model = target("riscv64");
    let wanted = [
        ("frame_offset ", "nsw on ADDI"),
        ("global_static ", "nsw on LUI"),
        ("equal_immediate ", "nsw on ADDI"),
        ("extract_field ", "`-1..=63` for `uimm6`"),
        ("float_short_constant ", "`11` for `12`"),
    ];
    let mutants = mutate::mutants(&model);
    let named = |(rule, change)| {
        let is_it =
            |own: &&Mutant| own.description.starts_with(rule) && own.description.contains(change);
        mutants.iter().find(is_it).expect(rule).clone()
    };
    assert_tools_agree(&model, &wanted.map(named));
}
