//! Brief, seeded runs of the cargo-fuzz targets, and of the fuzzer on the bundled targets.

use crate::{MACHINE, targets};
use matcher_check::fuzz::{Dice, Fuzzer, Options};

fn scripts(count: u64) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..rng.usize(..600)).map(|_| rng.u8(..)).collect()
    })
}

/// The text as it is, and with pieces of it lost or repeated.
fn damaged(text: &str, count: u64) -> impl Iterator<Item = Vec<u8>> {
    (0..count).map(move |seed| {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), text.as_bytes().to_vec());
        for _ in 0..seed % 3 {
            let [from, to] = [(); 2].map(|()| rng.usize(..bytes.len() - 8));
            let piece = bytes[from..from + rng.usize(..8)].to_vec();
            bytes.splice(to..to + rng.usize(..8), piece);
        }
        bytes
    })
}

#[test]
fn random_rule_sets_agree_with_the_plain_matcher() {
    scripts(12).for_each(|script| targets::rule_sets(&script));
}

#[test]
fn most_random_rules_are_accepted() {
    let sets =
        (0..6).map(|seed| targets::random_rules(&mut Dice::seeded(seed)).0).collect::<String>();
    let refused = sets.lines().filter(|line| line.is_empty()).count();
    let accepted = sets.lines().filter(|line| line.starts_with("Rule(")).count();
    assert!(accepted > 2 * refused, "{accepted} accepted, {refused} refused");
}

#[test]
fn damaged_tables_run_to_an_end() {
    scripts(60).for_each(|script| targets::tables(&script));
}

#[test]
fn damaged_mir_is_read_or_refused() {
    damaged(include_str!("../../examples/sum.mir"), 300).for_each(|text| targets::mir_text(&text));
}

#[test]
fn damaged_ir_is_read_or_refused() {
    damaged(include_str!("../../reader/tests/sample.ll"), 300)
        .for_each(|text| targets::ir_text(&text));
}

#[test]
fn damaged_ron_is_loaded_or_refused() {
    damaged(MACHINE, 30).for_each(|text| targets::ron_text(&text));
}

#[test]
fn no_text_ends_the_language_server() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = crate::client::Client::start(env!("CARGO_BIN_EXE_gisel"), folder.path());
    let rules = (0..3).map(|seed| targets::random_rules(&mut Dice::seeded(seed)).0);
    let sound = rules.chain([MACHINE.into(), MACHINE.replace("Rule(", "/* é😀 */\rRule(")]);
    let texts = sound.flat_map(|text| Vec::from_iter(damaged(&text, 15))).chain(scripts(20));
    let mut rng = fastrand::Rng::with_seed(0);
    for bytes in texts {
        let text = String::from_utf8_lossy(&bytes);
        client.edit("target.ron", &text);
        let questions =
            "hover definition references completion codeAction documentSymbol formatting";
        for question in questions.split(' ') {
            let mut offsets = (rng.usize(..=text.len())..).filter(|&at| text.is_char_boundary(at));
            client.ask(question, "target.ron", offsets.next().unwrap());
        }
    }
    assert!(client.stop());
}

#[test]
#[ignore = "slow without optimisation"]
fn scripted_selections_pass() {
    scripts(2000).for_each(|script| targets::selection(&script));
}

#[test]
#[ignore = "slow without optimisation"]
fn every_bundled_rule_fires_and_passes() {
    for ((model, compiled), fuzzer) in targets::BUNDLED.iter().zip(&*targets::FUZZERS) {
        let mut report = fuzzer.run();
        // A few guards are seldom met in a short run, so those rules get one of their own.
        for rule in std::mem::take(&mut report.never_fired) {
            let options = Options { cases: Some(1000), rules: vec![rule], ..Options::default() };
            let own = Fuzzer::new(model, compiled, options).run();
            report.never_fired.extend(own.never_fired);
            report.failures.extend(own.failures);
        }
        let failures =
            report.failures.iter().map(|failure| failure.to_mir(model, &compiled.target));
        let idle = report
            .never_fired
            .iter()
            .map(|&rule| format!("{} never fired\n", model.rules[rule].name));
        assert_eq!(failures.chain(idle).collect::<String>(), "", "{}", model.name);
    }
}

#[test]
fn the_checker_accepts_the_allocation_of_random_functions() {
    scripts(50).for_each(|script| targets::allocation(&script));
    (0..150).for_each(|seed| targets::allocate(&mut Dice::seeded(seed), 12, 0));
}

#[test]
fn the_checker_accepts_an_allocation_with_too_many_live_values_to_follow() {
    targets::allocate(&mut Dice::seeded(0), 200, 800);
}
