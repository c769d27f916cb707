//! Tests of the plain matcher, the fuzzer and `explain`, and short runs of the cargo-fuzz targets.
#![cfg(feature = "cli")]

#[path = "../cli/editor/client.rs"]
mod client;
mod command;
mod explain;
mod mistakes;
mod short_runs;
#[path = "../../fuzz/src/lib.rs"]
mod targets;

use matcher_gen::{Compiled, Model};

const MACHINE: &str = include_str!("machine.ron");

/// The test machine's text, with `new` in place of `old`.
fn edited(old: &str, new: &str) -> String {
    assert!(MACHINE.contains(old), "{old}");
    MACHINE.replacen(old, new, 1)
}

fn compile(text: &str) -> (Model, Compiled) {
    let model = matcher_gen::load_str(text).unwrap();
    let compiled = matcher_gen::compile_with_dead_rules(&model).unwrap();
    (model, compiled)
}
