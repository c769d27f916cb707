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
use std::{fs, path::Path, process::Command};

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

/// Every rule that has no proof, by target.
const TRUSTED: [(&str, &str); 3] =
    [("amdgcn", "counter"), ("amdgcn", "half_function"), ("amdgcn", "restore_stack")];

fn check_proofs(target: &str) -> Result<()> {
    let (stat, printed) = with_stats(&mut gisel("verify", target))?;
    let names =
        printed.lines().filter_map(|line| line.split_once("` is trusted: ")?.0.rsplit('`').next());
    let mut trusted: Vec<_> = names.map(|name| (target, name)).collect();
    trusted.sort_unstable();
    assert_eq!(trusted, Vec::from_iter(TRUSTED.into_iter().filter(|rule| rule.0 == target)));
    assert_eq!(stat("proved") + trusted.len() as u64, stat("rules"), "{printed}");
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
        }
    )*};
}

targets!(
    riscv64 "riscv64", aarch64 "aarch64", x86_64 "x86_64",
    armv7 "armv7", mipsel "mipsel", amdgcn "amdgcn", wasm32 "wasm32"
);
