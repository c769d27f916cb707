//! A target with more pairs of type and bank, and more features, than one word has bits.

mod rules;

mod roomy {
    include!(concat!(env!("OUT_DIR"), "/roomy.rs"));
}

use matcher_check::fuzz::{self, Fuzzer};
use matcher_check::prove::{self, Verdict};
use matcher_gen::{Compiled, Model};
use matcher_runtime::ir::OperandValue;
use matcher_runtime::{Context, Features, Selector, Target, mir};
use roomy::{TARGET, feature, opcode};
use rules::{BUILT_IN, WIDTHS};

fn compile((kinds, features): (usize, usize)) -> (Model, Compiled) {
    let model = matcher_gen::load_str(&rules::text(kinds, features)).unwrap();
    let compiled = matcher_gen::compile(&model).unwrap();
    (model, compiled)
}

/// The tag of the instruction that is selected for an opcode on one of the pairs.
fn tag(target: &Target, features: Features, opcode: &str, kind: usize) -> Option<usize> {
    let (bank, bits) = (kind / WIDTHS, kind % WIDTHS + 1);
    let pair = format!("b{bank}(s{bits})");
    let text = format!(
        "bb.0:\n%0:{pair} = COPY $x{bank}\n%1:{pair} = {opcode} %0, %0\n$x{bank} = COPY %1\n"
    );
    let mut function = mir::parse(target, &text).unwrap();
    let context = &mut Context::new(target).with_features(features);
    Selector::new().select(context, &mut function).ok()?;
    let inst = function.all_insts().nth(1).unwrap();
    let OperandValue::Imm(tag) = function.value(function.operands(inst)[3]) else { panic!() };
    Some(tag as usize)
}

fn tells_all_apart(target: &Target, (kinds, features): (usize, usize)) {
    for kind in 0..kinds {
        assert_eq!(tag(target, Features::NONE, "G_ADD", kind), Some(kind));
    }
    for number in 2..features {
        let on = target.with_feature(Features::NONE, &format!("f{number}"), true).unwrap();
        assert_eq!(tag(target, on, "G_SUB", 63), Some(number));
        // The same place in another word of a set of kinds.
        assert_eq!(tag(target, on, "G_SUB", 63 + WIDTHS), None);
    }
    assert_eq!(tag(target, Features::PIC, "G_SUB", 63), None);
}

#[test]
fn the_generated_target_tells_every_pair_and_feature_apart() {
    assert!(TARGET.table() == compile(BUILT_IN).1.target.table());
    tells_all_apart(&TARGET, BUILT_IN);
}

#[test]
fn so_does_one_at_the_limits() {
    tells_all_apart(&compile((255, 512)).1.target, (255, 512));
}

#[test]
fn past_the_limits_comes_an_error_at_the_declaration() {
    for (kinds, features, message, at) in [
        (256, 300, "a target can have at most 255 pairs of type and bank", "[s64]"),
        (200, 513, "a target can have at most 512 features", "F512"),
    ] {
        let faults = matcher_gen::load_str(&rules::text(kinds, features)).err().unwrap();
        let first = &faults.diagnostics[0];
        assert_eq!((&*first.message, faults.sources.snippet(first.span)), (message, at));
    }
}

#[test]
fn a_condition_joins_features_from_all_over_the_set() {
    use feature::{F63, F64, F128, F299};
    let xor = |features, kind| tag(&TARGET, features, "G_XOR", kind);
    for features in [F63, F64, F63 | F128, F64 | F299] {
        assert_eq!([192, 193, 199].map(|kind| xor(features, kind)), [Some(1), None, Some(1)]);
    }
    for features in [Features::NONE, F128 | F299, F63 | F64 | F128 | F299] {
        assert_eq!(xor(features, 199), Some(0));
    }
}

#[test]
fn the_dump_names_the_last_pairs_and_features() {
    let (model, compiled) = compile(BUILT_IN);
    let text = matcher_gen::dump::text(&model, &compiled, Some(opcode::G_XOR));
    assert!(text.contains("%0 is b3(s1) | b3(s8), else") && text.contains(" F299, else"), "{text}");
}

#[test]
fn every_rule_fires_and_passes_the_fuzzer() {
    let (model, compiled) = compile(BUILT_IN);
    let options = fuzz::Options { cases: Some(5000), ..Default::default() };
    let report = Fuzzer::new(&model, &compiled, options).run();
    let failures = report.failures.iter().map(|failure| failure.to_mir(&model, &compiled.target));
    let idle = report.never_fired.iter().map(|&rule| format!("{} ", model.rules[rule].name));
    assert_eq!(failures.chain(idle).collect::<String>(), "");
}

#[test]
#[ignore = "needs z3"]
fn the_rules_are_proved_and_a_wrong_one_is_refuted() {
    let text = rules::text(BUILT_IN.0, BUILT_IN.1).replace("ADD3(a, b, 199)", "SUB3(a, b, 199)");
    let model = matcher_gen::load_str(&text).unwrap();
    let all = Vec::from_iter(0..model.rules.len());
    let verdicts = prove::verify(&model, &all, &Default::default(), || ()).unwrap();
    for (rule, verdict) in model.rules.iter().zip(verdicts) {
        match &*rule.name {
            "add199" => assert!(matches!(verdict, Verdict::Refuted(_)), "{verdict:?}"),
            name => assert!(matches!(verdict, Verdict::Proved), "{name}: {verdict:?}"),
        }
    }
}
