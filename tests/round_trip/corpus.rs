//! A slice of the corpus, on every target. `scripts/test --all` runs the whole of it.

use crate::GISEL;
use harness::{Selector, Suite, Target};
use std::path::Path;

/// The built-in targets. One that the harness has no row for is an error, not left out.
pub fn targets() -> Vec<&'static Target> {
    gisel::TARGETS.iter().map(|bundled| Target::named(bundled.name).unwrap()).collect()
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
    check_all_targets("optimised", "O2", "lua zlib small csmith:0..6");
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
