//! The rule files of the first release still load whole, and select the code that they did then.
//!
//! `TARGET.txt` has a function for each selection rule, which the fuzzer made from it. A line holds
//! two digests of what that release selected, then the instructions. The first digest is for static
//! code and the base features, the second for position-independent code and the features named below.
//! A dash stands for a function that was not selected.
#![cfg(feature = "cli")]

use harness::{Result, process};
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const RELEASE: &str = "43b3282";

/// The folder `tables` as it was released, with one target's files checked.
struct Released {
    scratch: TempDir,
    target: &'static str,
}

impl Released {
    fn load(target: &'static str, rules: usize, expansions: usize) -> Result<Released> {
        let scratch = tempfile::tempdir()?;
        let archive = scratch.path().join("tables.tar");
        let mut git = Command::new("git");
        process::stdout(git.args(["-C", ROOT, "archive", RELEASE, "tables", "-o"]).arg(&archive))?;
        process::stdout(Command::new("tar").arg("-xf").arg(archive).current_dir(&scratch))?;
        let released = Released { scratch, target };
        let checked = released.gisel("check").output()?;
        // That release left out `dh` and the halves of `vcc`, among others.
        let said = String::from_utf8_lossy(&checked.stderr);
        let is_expected =
            |line: &str| line.starts_with("warning: ") && line.contains("has no part");
        assert!(said.lines().all(is_expected), "{said}");
        assert_eq!(!said.is_empty(), matches!(target, "x86_64" | "amdgcn"));
        let summary = String::from_utf8_lossy(&checked.stdout);
        let counts = format!("no faults in {rules} rules ({expansions} expansions)");
        assert!(summary.contains(&counts), "{summary}");
        Ok(released)
    }

    fn gisel(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
        command.args([subcommand, "--rules", &format!("tables/{}", self.target)]);
        command.current_dir(&self.scratch);
        command
    }

    fn selects_as_it_did(&self, features: &str) -> Result<()> {
        let record =
            process::read(&Path::new(ROOT).join(format!("tests/released/{}.txt", self.target)))?;
        let lines: Vec<Vec<_>> = record.lines().map(|line| line.splitn(3, ' ').collect()).collect();
        let input: String = lines.iter().map(|line| document(line[2])).collect();
        fs::write(self.scratch.path().join("in.mir"), input)?;
        let settings = [&["static"][..], &["pic", "--features", features]];
        for (column, setting) in settings.into_iter().enumerate() {
            let mut select = self.gisel("select");
            select.args(["in.mir", "--fallback", "--relocation-model"]).args(setting);
            let output = process::stdout(&mut select)?;
            let functions: Vec<_> = output.split("---\n").skip(1).collect();
            assert_eq!(functions.len(), lines.len());
            for (line, function) in lines.iter().zip(functions) {
                assert_eq!(digest(function), line[column], "{}\nnow gives\n{function}", line[2]);
            }
        }
        Ok(())
    }
}

fn document(instructions: &str) -> String {
    let indented =
        |line: &str| format!("{}{line}\n", if line.starts_with("bb.") { "  " } else { "    " });
    let body: String = instructions.split("; ").map(indented).collect();
    format!("---\nname: f\nlegalized: true\nregBankSelected: true\nbody: |\n  bb.0:\n{body}...\n")
}

/// FNV-1a of a function's body, less its white space.
fn digest(function: &str) -> String {
    let Some((_, body)) =
        function.split_once("body: |").filter(|_| !function.contains("failedISel"))
    else {
        return "-".into();
    };
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", body.split_whitespace().flat_map(str::bytes).fold(0x811c_9dc5, step))
}

macro_rules! targets {
    ($($target:ident: $rules:literal rules, $expansions:literal expansions, $features:literal;)*) => {$(
        #[test]
        #[ignore = "needs git and this repository's history"]
        fn $target() -> Result<()> {
            Released::load(stringify!($target), $rules, $expansions)?.selects_as_it_did($features)
        }
    )*};
}

targets! {
    aarch64: 413 rules, 2249 expansions, "+crc,+lse,+fullfp16";
    amdgcn: 396 rules, 1824 expansions, "+amdgpu_kernel";
    armv7: 240 rules, 737 expansions, "+hwdiv-arm,+vfp4d16sp,+neon";
    mipsel: 234 rules, 672 expansions, "+mips32r2";
    riscv64: 355 rules, 970 expansions, "+b";
    wasm32: 209 rules, 623 expansions, "+sign-ext,+nontrapping-fptoint";
    x86_64: 374 rules, 1437 expansions, "+bmi,+bmi2,+lzcnt,+popcnt";
}

#[test]
#[ignore = "needs git and this repository's history"]
fn generic() -> Result<()> {
    Released::load("generic", 141, 242).map(drop)
}
