//! The bodies of the cargo-fuzz targets. Each takes any bytes, and panics only on a fault.
//!
//! `tests/fuzz` includes this file, and runs each body briefly.

mod allocation;
mod ir;
mod random_rules;
mod tables;
mod text;
mod tweak;

pub use allocation::{allocate, allocation};
pub use ir::ir_text;
pub use random_rules::{random_rules, rule_sets};
pub use tables::tables;
pub use text::{mir_text, ron_text};

use matcher_check::fuzz::{Dice, Fuzzer, Options};
use matcher_gen::{Compiled, Model};
use std::path::Path;
use std::sync::LazyLock;

/// The targets under `tables/`, in the order of their names.
pub static BUNDLED: LazyLock<Vec<(Model, Compiled)>> = LazyLock::new(|| {
    let mut above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let tables = above.find_map(|folder| folder.join("tables").read_dir().ok()).unwrap();
    let mut folders: Vec<_> = tables.map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.join("target.ron").exists());
    folders.sort();
    let compile = |model| matcher_gen::compile(&model).map(|compiled| (model, compiled));
    folders.iter().map(|folder| matcher_gen::load_dir(folder).and_then(compile).unwrap()).collect()
});

/// A fuzzer for each of them, set for a short run.
pub static FUZZERS: LazyLock<Vec<Fuzzer>> = LazyLock::new(|| {
    let fuzzers = BUNDLED.iter().map(|(model, compiled)| {
        let cases = Some(10 * model.cases.len() as u64);
        Fuzzer::new(model, compiled, Options { cases, ..Options::default() })
    });
    fuzzers.collect()
});

/// Makes a function from a bundled target's rules as the bytes direct, and checks its selection.
pub fn selection(data: &[u8]) {
    thread_local! {
        static RUNNERS: std::cell::RefCell<Vec<matcher_check::fuzz::Runner<'static>>> =
            FUZZERS.iter().map(Fuzzer::runner).collect::<Vec<_>>().into();
    }
    let dice = &mut Dice::scripted(data);
    let index = dice.below(BUNDLED.len());
    let (model, compiled) = &BUNDLED[index];
    if let Some(failure) = RUNNERS.with_borrow_mut(|runners| runners[index].check(dice)) {
        panic!("{}", failure.to_mir(model, &compiled.target));
    }
}
