//! A slice of the corpus, on every target. `scripts/test --all` runs the whole of it.

use crate::GISEL;
use harness::{Selector, Suite, Target, process};
use std::{path::Path, process::Command};

/// LLVM's passes before selection give up on much of their code, so they have a slice of their own.
const NARROW: [&str; 2] = ["armv7", "mipsel"];
/// These do not run Linux programs, and have tests of their own.
const APART: [&str; 2] = ["amdgcn", "wasm32"];

/// The built-in targets that `choose` picks. One that the harness has no row for is an error.
fn bundled(choose: impl Fn(&&str) -> bool) -> Vec<&'static Target> {
    let names = gisel::TARGETS.iter().map(|bundled| bundled.name);
    names.filter(choose).map(|name| Target::named(name).unwrap()).collect()
}

/// The built-in targets that take every configuration and program.
pub fn targets() -> Vec<&'static Target> {
    bundled(|name| !NARROW.contains(name) && !APART.contains(name))
}

/// A selector with a folder of its own, since tests run at the same time.
pub fn selector(test: &str) -> Selector {
    Selector::new(GISEL, Path::new(env!("CARGO_TARGET_TMPDIR")).join(test))
}

fn check(selector: &Selector, suite: &Suite) {
    let results = suite.map(0, |build| selector.round_trip(build)).unwrap();
    let failures = results.iter().filter_map(|result| result.as_ref().err());
    let report: Vec<_> = failures.map(|error| format!("{error:#}")).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
}

fn check_all_targets(test: &str, configs: &str, programs: &str) {
    check(&selector(test), &Suite::new(targets(), configs, programs).unwrap());
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn optimised_programs_run() {
    check_all_targets("optimised", "O2", "zlib small csmith:0..6");
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn unoptimised_programs_run() {
    check_all_targets("unoptimised", "O0-static", "zlib control frames overflow csmith:6..8");
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn library_code_with_debug_information_runs() {
    check_all_targets("library", "O2-g-pic", "control memory csmith:8..10");
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn programs_with_optional_features_and_absolute_addresses_run() {
    check_all_targets("extended", "O2-static-ext", "atomics bits memory csmith:10..12");
}

/// Does nothing if the target is not built in. `handed_over` names functions of words.c.
fn check_narrow(name: &str, slices: &[(&str, &str)], handed_over: &[&str]) {
    for target in bundled(|bundled| *bundled == name) {
        let selector = selector(name);
        for (configs, programs) in slices {
            check(&selector, &Suite::new(vec![target], configs, programs).unwrap());
        }
        let words = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/round_trip/words.c");
        let suite = Suite {
            programs: vec![words.into()],
            ..Suite::new(vec![target], "O2 O0-g", "").unwrap()
        };
        let compile = |build: &harness::Build| {
            let folder = tempfile::tempdir()?;
            let object = folder.path().join("words.o");
            let mut gisel = Command::new(GISEL);
            gisel
                .args(["compile", "--backend=llc"])
                .arg(format!("-O{}", build.config.level()))
                .arg(&build.ir.path);
            let warnings = process::run(gisel.arg("-o").arg(&object))?.stderr;
            let warnings = String::from_utf8_lossy(&warnings);
            let named: Vec<_> =
                warnings.lines().map(|line| line.split('`').nth(1).unwrap_or(line)).collect();
            assert_eq!(named, handed_over, "{warnings}");
            let executable = folder.path().join("words");
            build.link(&object, &executable)?;
            let printed = process::stdout(&mut build.command(&executable)?)?;
            assert_eq!(printed.lines().next(), build.expected_output()?.lines().next());
            Ok(())
        };
        suite.map(0, compile).unwrap().into_iter().for_each(Result::unwrap);
    }
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn arm_programs_run() {
    let slices =
        [("O2", "zlib memory csmith:0..2"), ("O0-static O2-pic-ext", "control csmith:2..3")];
    check_narrow("armv7", &slices, &[]);
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn mips_programs_run() {
    check_narrow(
        "mipsel",
        &[("O2", "zlib control floats frames csmith:0..2"), ("O0", "frames csmith:2..3")],
        // These load an unaligned short, have a phi of 64 bits, or pass a double.
        &["repack", "convert_double", "descend", "main", "try_float", "try_double"],
    );
}
