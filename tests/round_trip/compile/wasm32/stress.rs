//! Random IR from `llvm-stress`. It cannot be run, but it must translate, select and verify.

use super::super::Run;
use harness::process;
use std::process::Command;

fn random_function(seed: u32) -> String {
    let options = [format!("-seed={seed}"), "-size=150".into()];
    let module = process::stdout(Command::new("llvm-stress-22").args(options)).unwrap();
    module[module.find("define ").unwrap()..].into()
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn random_functions_are_selected() {
    let ir: String = (1..=20).map(random_function).collect();
    for options in [&["-O0"][..], &["-O2"], &["-O2", "--features=+simd128"]] {
        let run = Run::new(&ir, &[&["--target", "wasm32"], options].concat());
        assert_eq!(run.fallbacks(), 0, "{}", run.messages);
    }
}
