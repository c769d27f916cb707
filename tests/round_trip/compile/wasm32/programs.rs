//! Whole programs, run under node's WASI.

use super::super::{Run, each_build, suite};
use crate::corpus::selector;
use harness::{Peer, Suite, Target, size::Size};

pub fn wasm32() -> Vec<&'static Target> {
    vec![Target::named("wasm32").unwrap()]
}

/// The programs run right, all their functions are ours, and FastISel's code is no shorter.
fn check(test: &str, configs: &str, programs: &str) {
    let (selector, suite) = (selector(test), Suite::new(wasm32(), configs, programs).unwrap());
    let results = suite.map(0, |build| {
        let (selection, object) = selector.round_trip(build)?;
        let ours = Size::of(build.cache, &object)?.total();
        let theirs = build.peer_size(Peer::FastIsel)?.total();
        anyhow::ensure!(ours <= theirs, "{ours} instructions, and FastISel has {theirs}");
        anyhow::ensure!(selection.selected == selection.functions, "{}", selection.messages);
        Ok(())
    });
    results.unwrap().into_iter().for_each(Result::unwrap);
}

#[test]
#[ignore = "needs LLVM 22 and node: run scripts/test"]
fn optimised_programs_run() {
    check("wasm32-optimised", "O2", "zlib control floats frames memory vectors csmith:0..4");
}

#[test]
#[ignore = "needs LLVM 22 and node: run scripts/test"]
fn unoptimised_programs_with_debug_information_run() {
    check("wasm32-unoptimised", "O0-g", "control frames csmith:4..6");
}

#[test]
#[ignore = "needs LLVM 22 and node: run scripts/test"]
fn each_declined_function_gets_its_reason_and_still_runs() {
    each_build(&suite(wasm32(), "O2 O0", "compile/wasm32/awkward.ll"), |build| {
        let level = format!("-O{}", build.config.level());
        let oldest = "--features=-sign-ext,-nontrapping-fptoint,-bulk-memory,-bulk-memory-opt";
        for options in [&[&*level][..], &[&level, oldest]] {
            let run = Run::new(&build.ir.text()?, options);
            assert_eq!(run.output(build, 2)? + "[exit status: 0]\n", build.expected_output()?);
            let reasons = [
                "`assembly` is left to LLVM: the translator does not handle inline assembly that is not empty",
                "`protected` is left to LLVM: the translator does not handle stack protectors",
            ];
            let warnings = run.messages.lines().filter(|line| line.contains("is left to LLVM"));
            assert_eq!(warnings.clone().count(), reasons.len(), "{}", run.messages);
            warnings
                .zip(reasons)
                .for_each(|(line, words)| assert!(line.ends_with(words), "{line}"));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and node: run scripts/test"]
fn vectorised_programs_run() {
    let configs = "O2-ext-plain O0-ext-plain";
    each_build(&suite(wasm32(), configs, "compile/wasm32/simd.c"), |build| {
        let run =
            Run::new(&build.ir.text()?, &[&format!("-O{}", build.config.level()), "--keep=kept"]);
        // Four functions hold assembly, so that vectors pass between our code and LLVM's.
        assert_eq!(run.output(build, 4)? + "[exit status: 0]\n", build.expected_output()?);
        let mir = String::from_utf8(run.file("kept/selected.mir"))?;
        let vectorised = ["SHUFFLE", "SUB_SAT_U_I8x16", "SQRT_F32x4", "extend_low_s_I32x4"];
        assert!(mir.contains("MUL_F32x4"));
        assert!(build.config.level() == 0 || vectorised.iter().all(|name| mir.contains(name)));
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn position_independent_addresses_are_left_to_llvm() {
    let ir = "@g = hidden global i32 0\ndefine ptr @address() {\n  ret ptr @g\n}\n";
    let run = Run::new(ir, &["--target", "wasm32", "--relocation-model", "pic"]);
    assert_eq!(run.fallbacks(), 1);
    assert!(run.messages.contains("position-independent"), "{}", run.messages);
    assert!(run.file("-out.o").windows(13).any(|bytes| bytes == b"__memory_base"));
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn instructions_keep_their_lines() {
    let ir = r#"
        define i32 @f(i32 %a) !dbg !3 {
          switch i32 %a, label %other [ i32 1, label %one ], !dbg !DILocation(line: 11, scope: !3)
        one:
          %square = mul i32 %a, %a, !dbg !DILocation(line: 22, scope: !3)
          ret i32 %square
        other:
          %third = udiv i32 %a, 3, !dbg !DILocation(line: 33, scope: !3)
          ret i32 %third
        }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "f.c", directory: ".")
        !2 = !{i32 2, !"Debug Info Version", i32 3}
        !3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), unit: !0)"#;
    let run = Run::new(ir, &["--target", "wasm32", "-O0", "--keep=kept"]);
    let mir = String::from_utf8(run.file("kept/selected.mir")).unwrap();
    for (opcode, line) in [("BR_IF", 11), ("MUL_I32", 22), ("DIV_U_I32", 33)] {
        let inst = mir.lines().find(|text| text.contains(opcode)).expect(&mir);
        let (_, location) = inst.split_once("debug-location ").expect(inst);
        assert!(mir.contains(&format!("{location} = !DILocation(line: {line},")), "{inst}");
    }
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn handlers_of_exceptions_are_kept() {
    let ir = r#"
        declare i32 @__gxx_wasm_personality_v0(...)
        declare void @work()
        declare void @tidy_up()
        define void @f() "target-features"="+exception-handling" personality ptr @__gxx_wasm_personality_v0 {
          invoke void @work() to label %done unwind label %handler
        handler:
          %pad = cleanuppad within none []
          call void @tidy_up() [ "funclet"(token %pad) ]
          cleanupret from %pad unwind to caller
        done:
          ret void
        }"#;
    let run = Run::new(ir, &["--target", "wasm32"]);
    assert!(run.messages.contains("`cleanuppad`"), "{}", run.messages);
    assert!(run.file("-out.o").windows(7).any(|bytes| bytes == b"tidy_up"));
}
