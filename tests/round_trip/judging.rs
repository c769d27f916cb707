//! The harness itself: a fault that is put in on purpose must be found.

use crate::corpus::selector;
use harness::{Build, Result, Selector, Suite, Target, bisect::bisect, causes::Causes};
use std::fs;

/// Runs `check` on the `overflow` program, with one more rule in front of riscv64's.
fn with_rule(test: &str, rule: &str, check: impl Fn(&Selector, &Build) -> Result<()> + Sync) {
    let folder = tempfile::tempdir().unwrap();
    let bundled = concat!(env!("CARGO_MANIFEST_DIR"), "/tables");
    std::os::unix::fs::symlink(bundled, folder.path().join("tables")).unwrap();
    let rules = format!("[Include(\"tables/riscv64/target.ron\"), {rule}]");
    fs::write(folder.path().join("target.ron"), rules).unwrap();
    let selector = Selector { rules: Some(folder.path().into()), ..selector(test) };
    let suite = Suite::new(vec![Target::named("riscv64").unwrap()], "O2", "overflow").unwrap();
    suite.map(1, |build| check(&selector, build)).unwrap().remove(0).unwrap();
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn a_wrong_rule_is_caught_and_traced_to_a_function() {
    let rule = "Rule(wrong, G_SMULH(s64(a), b), MULHU(a, b), {priority: 99})";
    with_rule("wrong", rule, |selector, build| {
        let error = selector.round_trip(build).unwrap_err().to_string();
        assert!(error.contains("wrong output") && error.contains("mul_flag_i64"), "{error}");
        assert_eq!(bisect(selector, build, |_, _| ())?, "mul_flag_i64");
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn right_output_does_not_hide_a_function_that_llvm_selected() {
    let rule = "Rule(lazy, G_SMULH(s64(_), _), Decline(\"on purpose\"), {priority: 99})";
    with_rule("declined", rule, |selector, build| {
        let error = selector.round_trip(build).unwrap_err().to_string();
        assert!(error.contains("were not selected: mul_flag_i64"), "{error}");
        let mut causes = Causes::default();
        causes.add(&selector.select(build)?)?;
        assert_eq!(causes.rows()[0].1, "gprb(s64) = G_SMULH gprb(s64) gprb(s64)");
        Ok(())
    });
}
