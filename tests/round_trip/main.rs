//! Programs that go through gisel and LLVM and are then run. The tests that need LLVM are ignored
//! by default; scripts/test installs it and runs them.

mod calls;
mod compile;
mod constructs;
mod corpus;
mod failing_llc;
mod front_half;
mod gcc;
mod judging;
mod kernels;
mod languages;
mod neon;
mod own;
mod signatures;

use harness::{Result, Target};

const GISEL: &str = env!("CARGO_BIN_EXE_gisel");

/// Runs a check at -O0 and -O2 on each target that runs Linux, and reports every failure.
fn on_each_processor(check: impl Fn(&Target, u8) -> Result<()>) {
    let mut report = String::new();
    for (target, level) in Target::processors().flat_map(|target| [(target, 0), (target, 2)]) {
        if let Err(error) = check(target, level) {
            report += &format!("{} -O{level}: {error:#}\n", target.name);
        }
    }
    assert!(report.is_empty(), "{report}");
}

/// The same in each run, unless `GISEL_SEED` asks for another.
fn seed_number() -> u64 {
    std::env::var("GISEL_SEED").map_or(0, |seed| seed.parse().unwrap())
}

fn seed(salt: u64) -> fastrand::Rng {
    fastrand::Rng::with_seed(4 * seed_number() + salt)
}
