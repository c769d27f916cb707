//! C++ and Rust through `gisel compile`, judged by what their own compilers make of them.

use crate::GISEL;
use harness::{Target, process};
use llc_bridge::functions;
use std::{fs, process::Command};
use tempfile::TempDir;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/round_trip/programs");
const TARGETS: [&str; 3] = ["riscv64", "aarch64", "x86_64"];

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    /// Runs the words of `command`, and then `arguments` as they are.
    fn run(&self, command: &str, arguments: &[&str]) -> String {
        let mut words = command.split_whitespace().chain(arguments.iter().copied());
        let mut command = Command::new(words.next().unwrap());
        process::stdout(command.args(words).current_dir(&self.0)).unwrap()
    }

    /// Compiles `program.ll` to `program.o`, by the round trip, and counts the functions that
    /// gisel selected. It must select all that reach it, and none with a landing pad may.
    fn compile(&self, level: &str) -> usize {
        let mut gisel = Command::new(GISEL);
        gisel.args(["compile", "program.ll", "-o", "program.o", "--keep=.", level]);
        let ended = gisel.current_dir(&self.0).output().unwrap();
        let messages = String::from_utf8(ended.stderr).unwrap();
        // The selector's own warning would say that a function is marked `failedISel`.
        let is_handed_over = |line: &&str| line.contains("` is left to LLVM: ");
        let others: Vec<_> = messages.lines().filter(|line| !is_handed_over(line)).collect();
        assert!(ended.status.success() && others.is_empty(), "{}", others.join("\n"));
        let selected = fs::read_to_string(self.0.path().join("selected.mir")).unwrap();
        assert!(functions(&selected).all(|f| f.failed || !f.handles_exceptions()));
        functions(&selected).filter(|f| !f.failed).count()
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn cpp_throws_and_catches() {
    let source = format!("{PROGRAMS}/exceptions.cpp");
    for target in TARGETS.map(|name| Target::named(name).unwrap()) {
        for (level, model) in [("-O2", "-fPIC"), ("-O0", "-fno-pic -g")] {
            let (scratch, emulator) = (Scratch::new(), target.emulator.join(" "));
            let clang = format!("clang++-22 {} -std=c++14 -w", target.clang.join(" "));
            scratch
                .run(&format!("{clang} {level} {model} -S -emit-llvm -o program.ll"), &[&source]);
            assert!(scratch.compile(level) >= 5, "{} {level}", target.name);
            let [ours, theirs] = ["program.o", "program.ll"].map(|input| {
                scratch.run(&format!("{clang} -fuse-ld=lld -no-pie {input}"), &[]);
                scratch.run(&emulator, &[scratch.0.path().join("a.out").to_str().unwrap()])
            });
            assert!(theirs.contains("exception nested") && theirs.contains("long 7"), "{theirs}");
            assert_eq!(ours, theirs, "{} {level}", target.name);
        }
    }
}

/// A toolchain has the standard library of its host alone. Debug information needs the round trip.
#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[ignore = "needs LLVM 22: run scripts/test"]
fn rust_computes_and_unwinds() {
    let (scratch, source) = (Scratch::new(), format!("{PROGRAMS}/library.rs"));
    let folder = scratch.run("rustc --print target-libdir", &[]).trim().to_owned();
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let library = { paths }.find(|path| path.extension().is_some_and(|end| end == "so")).unwrap();
    let rustc = "rustc --edition 2024 -C codegen-units=1 -C prefer-dynamic -C rpath";
    for (level, options) in [("-O0", ""), ("-O2", "-O"), ("-O2", "-O -g")] {
        scratch.run(&format!("{rustc} {options} --emit=llvm-ir,link -o program"), &[&source]);
        if options.contains("-g") {
            assert!(scratch.compile(level) >= 10, "{level}");
        } else {
            scratch.run(
                "",
                &[
                    GISEL,
                    "compile",
                    "program.ll",
                    "-oprogram.o",
                    "--no-fallback",
                    "--self-check",
                    level,
                ],
            );
        }
        let libraries = [library.to_str().unwrap(), "-Xlinker", "-rpath", "-Xlinker", &folder];
        scratch.run("clang-22 -fuse-ld=lld program.o -lm", &libraries);
        let [ours, theirs] = ["a.out", "program"]
            .map(|name| scratch.run("", &[scratch.0.path().join(name).to_str().unwrap()]));
        assert!(theirs.ends_with("dropped odd\ntrue at depth 4\n"), "{theirs}");
        assert_eq!(ours, theirs, "{level}");
    }
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn odd_names_and_shared_stack_objects_keep_their_variables() {
    let body = include_str!("programs/shared_slot.ll");
    for target in TARGETS {
        let scratch = Scratch::new();
        let module = format!("target triple = \"{target}-linux-gnu\"\n{body}");
        fs::write(scratch.0.path().join("program.ll"), module).unwrap();
        scratch.compile("-O0");
        for name in ["length", "width"] {
            let variable = scratch.run("llvm-dwarfdump-22 program.o --name", &[name]);
            assert!(variable.contains("DW_AT_location"), "{target}: {variable}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn functions_with_no_name_are_selected() {
    let module = "target triple = \"riscv64-linux-gnu\"
        @0 = private constant [3 x i8] c\"@1\\00\"
        declare i32 @puts(ptr)
        define internal void @1() noinline {
          call i32 @puts(ptr @0)
          ret void
        }
        define i32 @main() {
          call void @1()
          ret i32 0
        }";
    let scratch = Scratch::new();
    fs::write(scratch.0.path().join("program.ll"), module).unwrap();
    scratch.compile("-O2");
    let selected = fs::read_to_string(scratch.0.path().join("selected.mir")).unwrap();
    assert_eq!(functions(&selected).filter(|function| !function.failed).count(), 2);
    assert!(selected.contains("c\"@1\\00\""), "{selected}");
}
