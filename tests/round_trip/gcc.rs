//! A slice of GCC's execution tests. `harness gcc` runs them all.

use crate::{GISEL, on_each_processor};
use harness::{Cache, gcc, user::Way};

/// Each target and level takes another one test in so many.
const STRIDE: usize = 100;

#[test]
#[ignore = "needs LLVM 22, qemu and GCC's tests: run scripts/test"]
fn a_slice_runs_right() {
    let programs = gcc::programs(&Cache::open().unwrap()).unwrap();
    on_each_processor(|target, level| {
        let first = target.name.bytes().map(usize::from).sum::<usize>() + usize::from(level);
        let slice: Vec<_> = programs.iter().skip(first % STRIDE).step_by(STRIDE).cloned().collect();
        let tally = gcc::run(GISEL.as_ref(), target, level, Way::RoundTrip, &slice)?;
        assert!(tally.failures.is_empty(), "{}", tally.failures.join("\n"));
        assert!(tally.passed >= 12 && 2 * tally.fallbacks < tally.functions, "{tally:?}");
        Ok(())
    });
}
