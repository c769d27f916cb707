//! What every bundled target must pass: examples of its code, and proofs. `tests/fuzz` fuzzes it.
//!
//! An example is `TARGET/NAME.mir`, and `NAME.selected` beside it is what it must give. After a
//! change that is meant, run the test with `UPDATE_EXPECT=1`.

mod accepted;
mod encodings;
mod import;
mod ordinary_flags;
mod registers;
#[cfg(all(feature = "x86_64", feature = "aarch64"))]
mod vectors;

use expect_test::expect_file;
use harness::{Result, process};
use serde_json::Value;
use std::{collections::BTreeSet, fs, path::Path, process::Command};

fn gisel(subcommand: &str, target: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.args([subcommand, "--target", target]);
    command
}

/// Runs a command, and gives its `--stats` and all that it printed.
fn with_stats(command: &mut Command) -> Result<(impl Fn(&str) -> u64 + use<>, String)> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("stats.json");
    let output = command.arg("--stats").arg(&file).output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}\n{printed}", output.status);
    let stats: Value = serde_json::from_str(&process::read(&file)?)?;
    Ok((move |key: &str| stats[key].as_u64().expect("a count"), printed))
}

fn check_examples(target: &str) -> Result<()> {
    let mut count = 0;
    for entry in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/targets").join(target))?
    {
        let input = entry?.path();
        if input.extension().is_some_and(|extension| extension == "mir") {
            let found = process::stdout(gisel("select", target).arg(&input))?;
            expect_file![input.with_extension("selected")].assert_eq(&found);
            count += 1;
        }
    }
    assert!(count > 0, "{target} has no examples");
    Ok(())
}

/// The shared lowering rules that have no proof.
const TRUSTED_LOWERINGS: [&str; 6] = [
    "copy_by_bytes",
    "from_wide_unsigned",
    "half_binary",
    "half_fused",
    "half_with_integer",
    "power_by_squaring",
];

/// Every rule of a target that has no proof: those that select, and those that lower.
fn trusted(target: &str) -> [Vec<&'static str>; 2] {
    let lowering = |own: &[&'static str]| [&TRUSTED_LOWERINGS, own].concat();
    match target {
        "amdgcn" => [vec!["counter", "half_function", "restore_stack"], vec![]],
        "x86_64" => [vec![], lowering(&["extended_from_unsigned"])],
        "riscv64" => [vec![], lowering(&["swap_field"])],
        "aarch64" | "wasm32" => [vec![], lowering(&[])],
        _ => [vec![], vec![]],
    }
}

fn check_proofs(target: &str) -> Result<()> {
    let (stat, printed) = with_stats(gisel("verify", target).arg("--quick"))?;
    let names =
        printed.lines().filter_map(|line| line.split_once("` is trusted: ")?.0.rsplit('`').next());
    let found = BTreeSet::from_iter(names);
    assert_eq!(found, BTreeSet::from_iter(trusted(target).concat()));
    assert_eq!(stat("proved") + found.len() as u64, stat("rules"), "{printed}");
    Ok(())
}

/// What has no proof is at least evaluated, and so is the rest of the legalizer.
fn check_trusted_lowerings(target: &str) -> Result<()> {
    let [_, rules] = trusted(target);
    if !rules.is_empty() {
        let (mut named, mut all) = (gisel("fuzz", target), gisel("fuzz", target));
        rules.iter().for_each(|rule| _ = named.args(["--rule", rule]));
        let (stat, printed) = with_stats(named.args(["--cases", "200"]))?;
        assert_eq!(stat("rules_evaluated"), rules.len() as u64, "{printed}");
        let (stat, printed) = with_stats(all.args(["--lowering", "--cases", "300"]))?;
        assert!(stat("evaluated") > 200, "{printed}");
    }
    Ok(())
}

macro_rules! targets {
    ($($target:ident $feature:literal),*) => {$(
        #[cfg(feature = $feature)]
        mod $target {
            #[test]
            fn examples_select_as_expected() -> harness::Result<()> {
                super::check_examples($feature)
            }

            #[test]
            #[ignore = "needs z3"]
            fn all_rules_are_proved_but_the_trusted_ones() -> harness::Result<()> {
                super::check_proofs($feature)
            }

            #[test]
            fn trusted_lowering_rules_are_evaluated() -> harness::Result<()> {
                super::check_trusted_lowerings($feature)
            }
        }
    )*};
}

targets!(
    riscv64 "riscv64", aarch64 "aarch64", x86_64 "x86_64",
    armv7 "armv7", mipsel "mipsel", amdgcn "amdgcn", wasm32 "wasm32"
);
