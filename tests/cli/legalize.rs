//! The legalizer, its rules and `gisel legalize`. The fuzzer checks what its output computes.

use crate::{document, folder::Folder};
use matcher_runtime::legalize::{Cause, Legalizer};
use matcher_runtime::{Context, Selector, Target, ir::Function, mir, verify::Verifier};
use std::{fmt::Write, fs};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
static TARGETS: [&Target; 3] =
    [&gisel::x86_64::TARGET, &gisel::aarch64::TARGET, &gisel::riscv64::TARGET];

fn parsed(target: &Target, lines: &str) -> Function {
    let text = if lines.starts_with("bb.") { lines.into() } else { document(lines) };
    let function = mir::parse(target, &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Verifier::new().generic(target, &function).unwrap();
    function
}

/// The legal function's text, once it is known to be valid and to select.
fn legalized(target: &Target, lines: &str) -> String {
    let mut function = parsed(target, lines);
    Legalizer::new(target, target.base_features()).legalize(&mut function).unwrap();
    let text = mir::print_body(target, &function);
    Verifier::new()
        .generic(target, &function)
        .unwrap_or_else(|fault| panic!("{}\n{text}", fault.message));
    Selector::new()
        .select(&mut Context::new(target), &mut function)
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    text
}

/// riscv64 with more rules, which come before its own.
fn folder_with(rules: &str) -> Folder {
    let folder = Folder::with("");
    let text = format!("[Edition(2), {rules} Include(\"@gisel/riscv64/target.ron\")]");
    fs::write(folder.path("target.ron"), text).unwrap();
    folder
}

#[test]
fn no_scalar_form_is_without_a_way() {
    for target in TARGETS.into_iter().chain([&gisel::wasm32::TARGET]) {
        let holes = Legalizer::new(target, target.base_features())
            .holes(&[1, 8, 13, 16, 32, 64, 96, 128, 256]);
        let holes: Vec<_> = holes.iter().map(|hole| hole.error.to_string()).collect();
        assert_eq!(holes, [""; 0], "{}", target.name());
    }
}

#[test]
fn a_missing_selection_rule_shows_as_holes() {
    let folder = folder_with("Omit(full_fence),");
    let report = folder.run("check --rules . --holes").succeeds();
    assert!(report.contains("no rule selects or lowers `G_FENCE"), "{report}");
    assert!(report.contains("needed by `ordered_load`"), "{report}");
}

#[test]
fn the_command_gives_what_select_takes() {
    let folder = Folder::with(fs::read(format!("{ROOT}/examples/odd-types.mir")).unwrap());
    for target in TARGETS.map(Target::name) {
        folder
            .run(&format!("legalize --target {target} in.mir -o legal.mir --stats stats.json"))
            .succeeds();
        assert!(folder.read("stats.json").contains("legalize_seconds"));
        assert!(!folder.read("legal.mir").contains("s24"));
        folder.run(&format!("select --target {target} legal.mir")).succeeds();
    }
}

#[test]
fn explain_and_coverage_know_lowering_rules() {
    let folder = Folder::with(fs::read(format!("{ROOT}/examples/odd-types.mir")).unwrap());
    let account = folder.run("explain --target riscv64 in.mir --line 6 --lowering").succeeds();
    assert!(account.contains("\ns24 = G_SMIN s24, s24: `widen_signed`"), "{account}");
    assert!(account.contains("\n  s64 = G_SMIN s64, s64: `extreme`"), "{account}");
    let counts = folder.run("coverage --target riscv64 in.mir --lowering").succeeds();
    assert!(
        counts.contains(" 1  split_left ") && counts.contains(" 0  long_division "),
        "{counts}"
    );
}

#[test]
fn new_slots_and_jump_tables_are_written() {
    let cases: String = (0..8).map(|case| format!(", {case}, %bb.{}", 1 + case % 4)).collect();
    let returns: String =
        (1..=5).map(|block| format!("  bb.{block}:\n    G_RETURN %3\n")).collect();
    let body = format!(
        "%0:_(s32), %1:_(f128) = G_ARGUMENTS\n%3:_(s128) = G_BITCAST %1\nG_SWITCH %0, %bb.5{cases}"
    );
    let text =
        "stack:\n  - { id: 0, size: 4, alignment: 4 }\n".to_owned() + &document(&body) + &returns;
    let folder = Folder::with(text);
    folder.run("legalize --target x86_64 in.mir -o legal.mir").succeeds();
    let legal = folder.read("legal.mir");
    assert!(legal.contains("{ id: 1, size: 16, alignment: 16 }"), "{legal}");
    assert!(
        legal.contains("kind: label-difference32") && legal.contains("G_BRINDIRECT"),
        "{legal}"
    );
    folder.run("select --target x86_64 legal.mir").succeeds();
}

#[test]
fn floats_are_found_among_scalars() {
    let lines = "%p:_(p0) = COPY $x10\n%a:_(s64) = G_LOAD %p :: (load (s64))\n%b:_(s64) = G_FADD %a, %a\n\
        %c:_(s64) = G_ADD %b, %b\nG_STORE %c, %p :: (store (s64))";
    let text = legalized(TARGETS[2], lines);
    assert!(text.contains("fprb(s64) = G_LOAD") && text.contains("gprb(s64) = COPY"), "{text}");
}

#[test]
fn a_known_extension_is_not_made_again() {
    let lines = "%p:_(p0) = G_ARGUMENTS\n%a:_(s8) = G_LOAD %p :: (load (s8))\n%b:_(s8) = G_LOAD %p :: (load (s8))\n\
        %c:_(s8) = G_XOR %a, %b\n%d:_(s64) = G_ZEXT %c\nG_RETURN %d";
    let text = legalized(TARGETS[2], lines);
    assert_eq!(text.matches(" = G_").count(), 4, "{text}");
}

#[test]
fn nothing_is_known_above_a_frozen_value() {
    let lines = "%a:_(s8), %n:_(s8) = G_ARGUMENTS\n%b:_(s8) = G_LSHR %a, %n\n%c:_(s8) = G_FREEZE %b\n\
        %d:_(s64) = G_ZEXT %c\nG_RETURN %d";
    let text = legalized(TARGETS[2], lines);
    assert!(text.split("G_FREEZE").nth(1).unwrap().contains("G_AND"), "{text}");
}

#[test]
fn every_cast_of_one_size_ends() {
    let sizes = [
        &["s8", "<8 x s1>", "<2 x s4>", "<1 x s8>"][..],
        &["s16", "f16", "<16 x s1>", "<2 x s8>"],
        &["s64", "f64", "p0", "<64 x s1>", "<16 x s4>", "<8 x s8>", "<2 x f32>", "<4 x f16>"],
        &["s128", "f128", "<128 x s1>", "<4 x s32>", "<2 x p0>", "<1 x f128>"],
    ];
    for (target, types) in TARGETS.into_iter().flat_map(|target| sizes.map(|types| (target, types)))
    {
        for (from, to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
            let lines =
                format!("%a:_({from}) = G_ARGUMENTS\n%b:_({to}) = G_BITCAST %a\nG_RETURN %b");
            assert!(!legalized(target, &lines).contains("G_CALL"));
        }
    }
}

#[test]
fn a_float_with_no_register_is_copied_as_its_bits() {
    let mut function = parsed(
        TARGETS[0],
        "%0:_(s16) = G_FCONSTANT half 0xH3C00\n%1:_(s16) = G_FADD %0, %0\n$xmm0 = COPY %1",
    );
    Legalizer::new(TARGETS[0], TARGETS[0].base_features()).legalize(&mut function).unwrap();
    assert!(mir::print_body(TARGETS[0], &function).contains("gpr(s16) = G_CALL"));
}

#[test]
fn an_inline_copy_is_never_a_call() {
    let lines = "%a:_(p0), %b:_(p0), %n:_(s64) = G_ARGUMENTS\n\
        G_MEMCPY_INLINE %a, %b, %n :: (store (s8)), (load (s8))\nG_RETURN";
    assert!(TARGETS.into_iter().all(|target| !legalized(target, lines).contains("G_CALL")));
}

#[test]
fn a_switch_takes_the_way_that_suits_its_cases() {
    let lowered = |cases: &[(i64, u32)]| {
        let cases: String =
            cases.iter().map(|(number, block)| format!(", {number}, %bb.{block}")).collect();
        let returns: String = (1..=5).map(|block| format!("bb.{block}:\nG_RETURN\n")).collect();
        legalized(
            TARGETS[0],
            &format!("bb.0:\n%0:_(s32) = G_ARGUMENTS\nG_SWITCH %0, %bb.5{cases}\n{returns}"),
        )
    };
    assert!(lowered(&[(10, 1), (11, 2), (12, 3), (14, 4)]).contains("G_JUMP_TABLE"));
    let bits = lowered(&[(9, 1), (13, 1), (32, 1), (60, 1)]);
    assert!(bits.contains("G_LSHR") && bits.matches("G_BRCOND").count() == 2, "{bits}");
    let tree = lowered(&[(-900, 1), (0, 2), (5000, 3), (70000, 4)]);
    assert!(tree.contains("intpred(slt)") && !tree.contains("G_JUMP_TABLE"), "{tree}");
}

#[test]
fn the_work_is_linear() {
    let size = |count: usize| {
        let mut lines = "%p:_(p0), %0:_(s200) = G_ARGUMENTS\n".to_owned();
        for at in 0..count {
            writeln!(lines, "%t{at}:_(s8) = G_TRUNC %{at}\n%u{at}:_(s8) = G_ATOMICRMW_NAND %p, %t{at} :: (load store seq_cst (s8))").unwrap();
            writeln!(lines, "%{}:_(s200) = G_SHL %{at}, %u{at}", at + 1).unwrap();
        }
        let mut function = parsed(TARGETS[2], &format!("{lines}G_RETURN %{count}"));
        Legalizer::new(TARGETS[2], TARGETS[2].base_features()).legalize(&mut function).unwrap();
        function.inst_limit() + function.regs().len()
    };
    assert!(size(200) <= 11 * size(20));
}

#[test]
fn what_cannot_be_lowered_is_named_with_the_nearest_rule() {
    let folder = Folder::with(document(
        "%p:_(p0) = G_ARGUMENTS\n%a:_(s32) = G_LOAD %p :: (load acquire (s32), align 1)\nG_RETURN %a",
    ));
    let said =
        ["in.mir:5:5", "`s32 = G_LOAD p0 :: 32 bits, acquire, unaligned`", "the nearest is `"];
    folder.run("legalize --target riscv64 in.mir").fails(1, &said);
}

#[test]
fn limits_are_refused() {
    for ty in ["s4097", "s65535", "<vscale x 2 x s32>"] {
        let mut function = parsed(
            TARGETS[0],
            &format!("%0:_({ty}) = G_ARGUMENTS\n%1:_({ty}) = G_MUL %0, %0\nG_RETURN %1"),
        );
        let error = Legalizer::new(TARGETS[0], TARGETS[0].base_features())
            .legalize(&mut function)
            .unwrap_err();
        assert!(matches!(error.cause(), Cause::Refused(_)), "{error}");
    }
}

#[test]
fn inserts_and_extracts_count_bits_and_not_lanes() {
    let vector = "%0:_(s64) = G_CONSTANT i64 4919112987704430865\n%1:_(<2 x s32>) = G_BITCAST %0";
    let extract = "%2:_(<2 x s16>) = G_EXTRACT %1, 16\n%3:_(s32) = G_BITCAST %2
        %4:_(s64) = G_ZEXT %3";
    let insert = "%5:_(s32) = G_CONSTANT i32 1717982549\n%3:_(<2 x s16>) = G_BITCAST %5
        %2:_(<2 x s32>) = G_INSERT %1, %3, 16\n%4:_(s64) = G_BITCAST %2";
    for (lines, result) in [(extract, 0x3333_2222_u64), (insert, 0x4444_6666_5555_1111)] {
        // x86-64 has no such instructions, so the constants fold.
        let text = legalized(&gisel::x86_64::TARGET, &format!("{vector}\n{lines}\nG_RETURN %4"));
        assert!(text.contains(&format!("G_CONSTANT i64 {result}")), "{text}");
    }
}

#[test]
fn many_copies_of_a_long_vector_are_refused() {
    let mut lines = "%0:_(s8) = G_ARGUMENTS\n%1:_(<8191 x s8>) = G_SPLAT_VECTOR %0\n".to_owned();
    lines += "%9999:_(s64) = G_CONSTANT i64 7\n";
    for from in 1..5000 {
        lines +=
            &format!("%{}:_(<8191 x s8>) = G_INSERT_VECTOR_ELT %{from}, %0, %9999\n", from + 1);
    }
    lines += "G_RETURN %5000";
    let error = Legalizer::new(TARGETS[0], TARGETS[0].base_features())
        .legalize(&mut parsed(TARGETS[0], &lines))
        .unwrap_err();
    assert!(error.to_string().contains("33 million lanes"), "{error}");
}

#[test]
fn a_cycle_is_an_error_that_names_its_rules() {
    let rules =
        "Lower(there, G_ABDS(a, b), G_ABDU(a, b)), Lower(back, G_ABDU(a, b), G_ABDS(a, b)),";
    folder_with(rules)
        .run("check --rules .")
        .fails(1, &["cycle", "`there` (target.ron:1)", "`back`"]);
}

#[test]
fn faulty_rules_are_located() {
    for (rule, said) in [
        ("G_ABS(a, b), a", "expected 1 input"),
        ("G_ABS(a), G_SMAXX(a, a)", "G_SMAX"),
        ("G_ABS(a), G_TRUNC(G_ZEXT(a))", "nothing gives this value a type"),
        ("G_ABS(a), Wider(G_ABS(a))", "the option `widen`"),
        ("G_ABS(a), G_ADD(a, \"a\")", "`Imm(a)`"),
        ("G_PHI(a), a", "fixed number of operands"),
        ("G_ABS(a), [Loop([x], [a]), x]", "no `Until`"),
        ("G_UADDO(a, b), G_ADD(a, b)", "expected 2 results"),
        ("G_ABS(a), Call(\"x y\", a)", "a function's name"),
        ("G_ABS(a), s8(G_TRUNC(a))", "the output is s8"),
    ] {
        folder_with(&format!("Lower(faulty, {rule}),"))
            .run("check --rules .")
            .fails(1, &[said, "target.ron:1"]);
    }
}

#[test]
fn the_rules_in_the_manual_load() {
    let page = fs::read_to_string(format!("{ROOT}/docs/reference/lowering-rules.md")).unwrap();
    let rules: String =
        page.split("```ron\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(rules.matches("\nLower(").count(), 11);
    folder_with(&rules).run("check --rules .").succeeds();
}

#[test]
fn a_function_cannot_grow_without_end() {
    use matcher_runtime::ir::{Bank, Type};
    let lines = "%0:_(p0) = G_FRAME_INDEX %stack.0
        %1:_(s1024) = G_LOAD %0 :: (load (s1024))
        %2:_(s1024) = G_MUL %1, %1
        G_STORE %2, %0 :: (store (s1024))";
    let (target, mut function) = (TARGETS[2], parsed(TARGETS[2], lines));
    while function.regs().len() < (1 << 23) - 100 {
        function.add_reg(target, Type::S64, Bank::NONE);
    }
    let error = Legalizer::new(target, target.base_features()).legalize(&mut function).unwrap_err();
    assert!(error.to_string().contains("8 million registers"), "{error}");
}

#[test]
fn a_vector_that_the_target_cannot_store_is_refused() {
    let lines = "%0:_(p0) = G_FRAME_INDEX %stack.0
        %1:_(<4 x s64>) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.x86.atomic.btc), %0, 0 :: (load store seq_cst (s64))
        G_STORE %1, %0 :: (store (s256))";
    let (target, mut function) = (TARGETS[0], parsed(TARGETS[0], lines));
    let error = Legalizer::new(target, target.base_features()).legalize(&mut function).unwrap_err();
    assert!(error.to_string().contains("no register for <4 x s64>"), "{error}");
}
