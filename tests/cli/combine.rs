//! The combiner's driver, the generic rules, and `gisel combine`.

use crate::{TINY_FOLDER, document, folder::Folder};
use matcher_gen::rust::Build;
use matcher_runtime::combine::{Combiner, Stage};
use matcher_runtime::ir::{Function, Inst};
use matcher_runtime::{Context, Observer, Target, mir, verify::Verifier};
use std::{fmt::Write, fs, path::Path, sync::LazyLock};

const GENERIC_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tables/generic");
const GENERIC_ENTRY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tables/generic/combine.ron");

/// The test target with more declarations.
fn tiny_with(rules: &str) -> String {
    format!("[Include({:?}), {rules}]", format!("{TINY_FOLDER}/target.ron"))
}

fn target(rules: &str) -> Target {
    let text = tiny_with(rules);
    let mut read =
        |path: &str| if path == "root" { Ok(text.clone()) } else { matcher_gen::read_file(path) };
    let compiled =
        matcher_gen::load("root", &mut read).and_then(|model| matcher_gen::compile(&model));
    compiled.unwrap_or_else(|faults| panic!("{}", faults.render(false))).target
}

static GENERIC: LazyLock<Target> = LazyLock::new(|| target(&format!("Include({GENERIC_ENTRY:?})")));

#[derive(Default)]
struct Counts {
    searches: usize,
    matches: usize,
}

impl Observer for Counts {
    fn root(&mut self, _: &Function, _: Inst) {
        self.searches += 1;
    }

    fn matched(&mut self, _: &Function, _: u32, _: &[matcher_runtime::ir::Operand]) {
        self.matches += 1;
    }
}

/// Combines, and checks that the result is valid, has true use counts and is a fixed point.
fn run(target: &Target, stage: Stage, lines: &str) -> (String, Counts) {
    let text = if lines.starts_with("bb.") { lines.into() } else { document(lines) };
    let mut function = mir::parse(target, &text).unwrap();
    Verifier::new().generic(target, &function).unwrap();
    let (mut combiner, mut context, mut counts) =
        (Combiner::new(), Context::new(target), Counts::default());
    combiner.combine_with(&mut context, &mut function, stage, &mut counts).unwrap();
    Verifier::new().generic(target, &function).unwrap();
    let mut uses = vec![0; function.regs().len()];
    for inst in function.all_insts().filter(|&inst| !function.opcode(inst).is_debug()) {
        let inputs = function.inputs(inst).iter().filter_map(|input| input.as_reg());
        inputs.for_each(|reg| uses[reg.0 as usize] += 1);
    }
    assert_eq!(uses, function.regs().map(|reg| function.reg(reg).uses()).collect::<Vec<_>>());
    let body = mir::print_body(target, &function);
    combiner.combine(&mut context, &mut function, stage).unwrap();
    assert_eq!(body, mir::print_body(target, &function), "not a fixed point, from\n{lines}");
    (body, counts)
}

/// The opcodes that are left, with the values of constants.
fn outline(target: &Target, stage: Stage, lines: &str) -> String {
    let (body, _) = run(target, stage, lines);
    let short = |line: &str| {
        let mut words =
            line.split_whitespace().skip_while(|word| !word.starts_with(char::is_uppercase));
        words.next().map(|first| {
            if first == "G_CONSTANT" { words.last().unwrap() } else { first }.to_owned()
        })
    };
    body.lines().filter_map(short).collect::<Vec<_>>().join(" ")
}

fn generic(lines: &str) -> String {
    outline(&GENERIC, Stage::Generic, lines)
}

#[test]
fn one_rewrite_leads_to_the_next_and_flags_are_dropped() {
    let lines = "%0:_(s32) = COPY $a
        %1:_(s32) = G_CONSTANT i32 3
        %2:_(s32) = nuw nsw G_ADD %0, %1
        %3:_(s32) = COPY %2
        %4:_(s32) = nuw nsw G_SUB %3, %1
        %5:_(s32) = nuw G_ADD %4, %1
        %6:_(s32) = nuw G_ADD %5, %1
        $a = COPY %6";
    assert_eq!(generic(lines), "COPY 6 G_ADD COPY");
    assert!(!run(&GENERIC, Stage::Generic, lines).0.contains("nuw"));
}

#[test]
fn a_constant_of_over_128_bits_is_left_alone() {
    let constant = "G_CONSTANT i136 1361129466416103253625269028230369640448";
    let lines = format!("%0:_(s136) = {constant}\n%1:_(s32) = G_TRUNC %0\n$a = COPY %1");
    let (body, counts) = run(&GENERIC, Stage::Generic, &lines);
    assert!(body.contains(constant) && counts.matches == 0, "{body}");
}

#[test]
fn dead_code_goes_but_a_volatile_load_stays() {
    let lines = "%0:_(p0) = COPY $a
        %1:_(s32) = G_LOAD %0 :: (volatile load (s32))
        %2:_(s32) = G_LOAD %0 :: (load (s32))
        %3:_(s32) = G_ADD %1, %2";
    assert_eq!(generic(lines), "COPY G_LOAD");
}

#[test]
fn a_use_that_goes_later_frees_an_earlier_rule() {
    let lines = "%0:_(s32) = COPY $a
        %1:_(s32) = G_CONSTANT i32 1
        %2:_(s32) = G_CONSTANT i32 -1
        %3:_(s32) = G_ADD %0, %1
        %4:_(s32) = G_ADD %3, %2
        %5:_(s32) = G_XOR %4, %0
        $a = COPY %5
        %6:_(s32) = G_MUL %3, %3";
    assert_eq!(generic(lines), "0 COPY");
}

#[test]
fn a_phi_reads_what_replaces_its_input_round_a_loop() {
    let lines = "bb.0:\n  %0:_(s32) = COPY $a\n  %1:_(s32) = G_CONSTANT i32 0\n\
        bb.1:\n  %2:_(s32) = G_PHI %0, %bb.0, %3, %bb.1\n  $a = COPY %2\n  %3:_(s32) = G_ADD %0, %1\n  G_BR %bb.1\n";
    assert_eq!(generic(lines), "COPY G_PHI COPY G_BR");
    let rules = target(&format!("Include({GENERIC_ENTRY:?}), Combine(same, G_PHI(x, _, x, _), x)"));
    assert_eq!(outline(&rules, Stage::Generic, lines), "COPY COPY G_BR");
}

#[test]
fn new_constants_are_shared_in_the_entry_block() {
    let lines = "bb.0:\n  %0:_(s32) = COPY $a\n  %1:_(s32) = G_CONSTANT i32 8\n\
        bb.1:\n  %2:_(s32) = G_MUL %0, %1\n  $a = COPY %2\n\
        bb.2:\n  %3:_(s32) = G_UDIV %0, %1\n  $a = COPY %3\n";
    assert_eq!(generic(lines), "COPY 3 G_SHL COPY G_LSHR COPY");
}

#[test]
fn debug_values_follow_a_replacement_or_become_undefined() {
    let lines = "%0:_(s32) = COPY $a
        %1:_(s32) = G_AND %0, %0
        DBG_VALUE %1, $noreg, !1, !DIExpression()
        %2:_(s32) = G_MUL %0, %0
        DBG_VALUE %2, $noreg, !2, !DIExpression()
        %3:_(s8) = G_TRUNC %1
        DBG_VALUE %3, $noreg, !3, !DIExpression()
        $a = COPY %1";
    let (body, _) = run(&GENERIC, Stage::Generic, lines);
    let values: Vec<_> =
        body.lines().filter_map(|line| line.trim().strip_prefix("DBG_VALUE ")).collect();
    assert!(values[0].starts_with("%0") && values[1].starts_with("$noreg"), "{body}");
    assert!(values[2].starts_with("%0") && values[2].contains("DW_OP_LLVM_convert, 8"), "{body}");
}

/// Arithmetic on a few values, of which only some are used.
fn random_lines(seed: u64, bank: &str, debug: bool) -> String {
    const OPCODES: [&str; 8] = ["ADD", "ADD", "SUB", "MUL", "AND", "OR", "XOR", "SHL"];
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut lines = format!("%0:{bank}(s32) = COPY $a\n");
    for reg in 1..40_usize {
        let [left, right] = [(); 2].map(|()| dice.usize(reg.saturating_sub(5)..reg));
        let value = match OPCODES.get(dice.usize(..11)) {
            Some(opcode) => format!("G_{opcode} %{left}, %{right}"),
            None if dice.usize(..3) == 0 => "COPY $a".into(),
            None => format!("G_CONSTANT i32 {}", dice.i32(-1..5)),
        };
        writeln!(lines, "%{reg}:{bank}(s32) = {value}").unwrap();
        if debug {
            writeln!(lines, "DBG_VALUE %{reg}, $noreg, !1, !DIExpression()").unwrap();
        }
        if dice.usize(..6) == 0 {
            writeln!(lines, "$a = COPY %{reg}").unwrap();
        }
    }
    lines
}

/// What a function of [`random_lines`] writes to `$a`, or `None` for poison. Each read gives `input`.
fn outputs(body: &str, input: u32) -> Vec<Option<u32>> {
    let (mut values, mut outputs) = (std::collections::BTreeMap::new(), Vec::new());
    for (def, value) in body.lines().filter_map(|line| line.trim().split_once(" = ")) {
        let name = |word: &str| word.split([':', '(', ',']).next().unwrap().to_owned();
        let words: Vec<_> = value
            .split(' ')
            .filter(|word| !word.starts_with("nu") && !word.starts_with("ns"))
            .collect();
        let read = |word: &str| if word == "$a" { Some(input) } else { values[&name(word)] };
        let value: Option<u32> = match words[..] {
            ["COPY", source] => read(source),
            ["G_CONSTANT", _, number] => Some(number.parse::<i32>().unwrap() as u32),
            [opcode, left, right] => read(left).zip(read(right)).and_then(|(a, b)| match opcode {
                "G_ADD" => Some(a.wrapping_add(b)),
                "G_SUB" => Some(a.wrapping_sub(b)),
                "G_MUL" => Some(a.wrapping_mul(b)),
                "G_AND" => Some(a & b),
                "G_OR" => Some(a | b),
                "G_XOR" => Some(a ^ b),
                "G_SHL" => a.checked_shl(b),
                _ => panic!("{value}"),
            }),
            _ => panic!("{value}"),
        };
        outputs.extend((def == "$a").then_some(value));
        values.insert(name(def), value);
    }
    outputs
}

#[test]
fn random_functions_keep_their_meaning_and_ignore_debug_values() {
    for (stage, bank) in [(Stage::Generic, "_"), (Stage::Legalized, "gprb")] {
        let mut matches = 0;
        for seed in 0..300 {
            let lines = random_lines(seed, bank, false);
            let (plain, counts) = run(&GENERIC, stage, &lines);
            matches += counts.matches;
            for input in [0, 3, 0x8765_4321] {
                let (before, after) = (outputs(&lines, input), outputs(&plain, input));
                let refines =
                    before.iter().zip(&after).all(|(old, new)| old.is_none() || old == new);
                assert!(refines && before.len() == after.len(), "{lines}\n{plain}");
            }
            let (debug, _) = run(&GENERIC, stage, &random_lines(seed, bank, true));
            assert!(
                debug.lines().filter(|line| !line.contains("DBG_VALUE")).eq(plain.lines()),
                "{debug}\n{plain}"
            );
        }
        assert!(matches > 1000, "{matches}");
    }
}

#[test]
fn work_is_linear_when_each_rewrite_frees_the_one_above() {
    // Each difference cancels only once the one below it has let go of its input.
    let rules = target("Values(none, [s32]), Combine(lone, G_SUB(OneUse(G_MUL(x, _)), _), x)");
    let searches = |length: usize| {
        let mut lines = String::from("%x:_(s32) = COPY $a\n%m0:_(s32) = G_MUL %x, %x\n");
        for n in 1..=length {
            writeln!(
                lines,
                "%m{n}:_(s32) = G_MUL %x, %x\n%d{n}:_(s32) = G_SUB %m{n}, %m{}\n$a = COPY %d{n}",
                n - 1
            )
            .unwrap();
        }
        let (body, counts) = run(&rules, Stage::Generic, &lines);
        assert_eq!((counts.matches, body.contains("G_")), (length, false));
        counts.searches
    };
    assert!(searches(1000) <= 11 * searches(100));
}

const TIMES_EIGHT: &str = "%0:gprb(s32) = COPY $a
    %1:gprb(s32) = G_CONSTANT i32 8
    %2:gprb(s32) = G_MUL %0, %1
    $a = COPY %2";

#[test]
fn legalized_code_gains_only_what_the_target_selects() {
    let shifts = target(&format!(
        "Include({GENERIC_ENTRY:?}), Inst(SHL, {{d: gpr}}, {{a: gpr, n: 0..=31}}),
         Rule(shl, G_SHL(a, Imm(n, 0..=31)), SHL(a, n))"
    ));
    for lines in [TIMES_EIGHT, &TIMES_EIGHT.replace("gprb", "_")] {
        assert_eq!(outline(&GENERIC, Stage::Legalized, lines), "COPY 8 G_MUL COPY");
        assert_eq!(outline(&shifts, Stage::Legalized, lines), "COPY 3 G_SHL COPY");
    }
    assert!(
        run(&shifts, Stage::Legalized, TIMES_EIGHT).0.contains(":gprb(s32) = G_CONSTANT i32 3")
    );
}

#[test]
fn legalized_code_keeps_what_a_user_needs_to_be_selected() {
    let rules =
        target(&format!("Include({GENERIC_ENTRY:?}), Rule(only, G_ABS(G_AND(a, b)), ADD(a, b))"));
    let lines = "%0:gprb(s32) = COPY $a\n%1:gprb(s32) = G_AND %0, %0\n%2:gprb(s32) = G_ABS %1\n$a = COPY %2";
    assert_eq!(outline(&rules, Stage::Legalized, lines), "COPY G_AND G_ABS COPY");
    assert_eq!(outline(&rules, Stage::Generic, lines), "COPY G_ABS COPY");
}

#[test]
fn a_build_script_can_include_the_generic_rules() {
    let folder = Folder::with("");
    fs::write(folder.path("target.ron"), tiny_with("Include(\"generic/combine.ron\")")).unwrap();
    let build = Build::new(folder.path("")).provide(gisel::GENERIC_RULES);
    let built = build.generate_in(&folder.path(""), |_| ()).unwrap();
    assert!(fs::read_to_string(built.module).unwrap().contains("reduce_mul_power"));
    assert!(matcher_gen::load_dir(Path::new(GENERIC_FOLDER)).unwrap().rules.len() >= 100);
}

fn folder(rules: &str, input: &str) -> Folder {
    let folder = Folder::with(input);
    fs::write(folder.path("target.ron"), tiny_with(rules)).unwrap();
    folder
}

const TO_SHIFT: &str = "Values(none, [s32]), Combine(to_shift, G_MUL(s32(x), 8), G_SHL(x, 3))";

#[test]
fn the_command_obeys_the_stage_and_writes_statistics() {
    let combined = |input: String| {
        let folder = folder(TO_SHIFT, &input);
        let out = folder.run("combine --rules . in.mir --stats stats.json").succeeds();
        assert!(folder.read("stats.json").contains("combine_seconds"));
        let uses = folder.run("coverage --combine --rules . in.mir").succeeds();
        assert!(uses.contains("to_shift") && uses.contains("1 of 1 rules"), "{uses}");
        out.contains("G_SHL")
    };
    let bankless = document(&TIMES_EIGHT.replace("gprb", "_"));
    assert!(combined(bankless.clone()));
    assert!(!combined(format!("legalized: true\n{bankless}")));
    assert!(!combined(document(TIMES_EIGHT)));
}

#[test]
fn rules_that_undo_each_other_are_named() {
    let rules = format!("{TO_SHIFT},\nCombine(to_product, G_SHL(s32(x), 3), G_MUL(x, 8))");
    let folder = folder(&rules, &document(&TIMES_EIGHT.replace("gprb", "_")));
    let pieces = ["does not end", "`to_product` (", "target.ron:2)", "`to_shift` (", "in.mir:6"];
    folder.run("combine --rules . in.mir").fails(1, &pieces);
    folder.run("combine --rules . in.mir --fallback").fails(1, &pieces);
}

#[test]
fn a_variadic_function_falls_back_unless_its_state_was_kept() {
    let run = |state: &str, option: &str| {
        let function = document("%0:_(p0) = COPY $a\nG_VASTART %0 :: (store (s32))");
        let input = format!("--- |\n  target triple = \"tiny\"\n...\n---\n{state}{function}...\n");
        let run = folder(TO_SHIFT, &input).run(&format!("combine --rules . in.mir {option}"));
        (run.status, run.out.contains("failedISel: true"), run.err.contains("variadic"))
    };
    assert_eq!(run("", "--fallback"), (0, true, true));
    assert_eq!(run("", ""), (1, false, true));
    assert_eq!(run("machineFunctionInfo:\n  varArgsFrameIndex: -1\n", ""), (0, false, false));
}

#[test]
fn a_variadic_function_lists_its_fixed_objects_as_they_were_made() {
    let [first, second] =
        [0, 1].map(|id| format!("  - {{ id: {id}, size: 8,\n      offset: {id} }}\n"));
    let function =
        document("%0:_(p0) = G_FRAME_INDEX %fixed-stack.1\nG_VASTART %0 :: (store (s32))");
    let state = "machineFunctionInfo:\n  varArgsFrameIndex: -1\n";
    let mut text = format!(
        "--- |\n  target triple = \"tiny\"\n...\n---\nfixedStack:\n{first}{second}{state}{function}...\n"
    );
    for _ in 0..2 {
        text = folder(TO_SHIFT, &text).run("combine --rules . in.mir").succeeds();
        assert!(text.contains(&format!("fixedStack:\n{second}{first}{state}")), "{text}");
    }
}

#[test]
fn every_generic_rule_fires_in_the_fuzzer() {
    let folder = Folder::with("");
    fs::write(
        folder.path("target.ron"),
        format!("[Include({:?})]", format!("{GENERIC_FOLDER}/target.ron")),
    )
    .unwrap();
    folder.run("fuzz --rules . --seed 1 --cases 5000 --stats stats.json").succeeds();
    let stats: serde_json::Value = serde_json::from_str(&folder.read("stats.json")).unwrap();
    assert_eq!(stats["rules_fired"], stats["rules"]);
}

#[test]
#[ignore = "needs z3: run scripts/test"]
fn the_generic_rules_are_proved_and_a_kept_nuw_is_refuted() {
    let folder = Folder::with("");
    let verify = |rules: String| {
        fs::write(folder.path("target.ron"), format!("[Target(t, {{pointer: 64}}), {rules}]"))
            .unwrap();
        folder.run("verify --rules . --strict --no-cache")
    };
    verify(format!("Include({GENERIC_ENTRY:?})")).succeeds();
    let wrong = "Values(none, [s8, s16, s32, s64]),
        Combine(regroup, G_ADD(G_ADD(x, y), z), G_ADD(x, G_ADD(y, z), {keep: [nuw]}))";
    verify(wrong.into()).fails(1, &["`regroup` is wrong", "poison", "inputs: ", "nuw is set"]);
}

#[test]
fn a_hoisted_constant_stays_below_the_arguments() {
    let lines = "bb.0:\nsuccessors: %bb.1\n%0:_(s64) = G_ARGUMENTS\nG_BR %bb.1\nbb.1:
        %1:_(s64) = G_CONSTANT i64 8\n%2:_(s64) = G_MUL %0, %1\nG_RETURN %2";
    let (body, _) = run(&GENERIC, Stage::Generic, lines);
    let places = ["G_ARGUMENTS", "G_CONSTANT i64 3", "G_BR", "G_SHL"].map(|own| body.find(own));
    assert!(places[0].is_some() && places.is_sorted(), "{body}");
}
