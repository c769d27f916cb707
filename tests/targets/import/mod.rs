//! LLVM's real targets through `gisel import`.
//!
//! A plain run imports Mips. `GISEL_IMPORT` lists other targets, or is `all`.

mod declarations;
mod llvm_tests;

use crate::with_stats;
use harness::{Cache, Result, process, tablegen};
use std::{env, path::Path, process::Command};

/// LLVM's name of each target, and the bundled one for the same machine.
const TARGETS: [(&str, Option<&str>); 12] = [
    ("Mips", Some("mipsel")),
    ("ARM", Some("armv7")),
    ("AArch64", Some("aarch64")),
    ("RISCV", Some("riscv64")),
    ("X86", Some("x86_64")),
    ("AMDGPU", Some("amdgcn")),
    ("PowerPC", None),
    ("M68k", None),
    ("Sparc", None),
    ("BPF", None),
    ("SPIRV", None),
    ("CSKY", None),
];

fn gisel(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    command.arg(subcommand);
    command
}

fn wanted() -> Vec<(&'static str, Option<&'static str>)> {
    let names = env::var("GISEL_IMPORT").unwrap_or("Mips".into());
    let is_wanted = |own: &(&str, _)| names == "all" || names.split(',').any(|name| name == own.0);
    assert!(TARGETS.iter().any(is_wanted), "GISEL_IMPORT names no target");
    TARGETS.into_iter().filter(is_wanted).collect()
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
fn our_declarations_agree_with_llvm() -> Result<()> {
    let (source, mut faults) = (tablegen::source(&Cache::open()?)?, Vec::new());
    for (name, bundled) in wanted() {
        let (Some(bundled), folder) = (bundled, tempfile::tempdir()?) else { continue };
        // With patterns, an instruction has only the features that all of its rules ask for.
        let mut import = gisel("import");
        import.args(tablegen::arguments(&source, name)).arg("--no-patterns");
        process::run(import.arg("-o").arg(folder.path()))?;
        faults.extend(declarations::compare(bundled, folder.path())?);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
fn patterns_are_imported_and_select_as_in_llvm() -> Result<()> {
    let (source, mut faults) = (tablegen::source(&Cache::open()?)?, Vec::new());
    for (name, _) in wanted() {
        let scratch = tempfile::tempdir()?;
        let (folder, arguments) = (scratch.path(), tablegen::arguments(&source, name));
        let (count, summary) = with_stats(gisel("import").args(&arguments).arg("-o").arg(folder))?;
        print!("{summary}");
        let (plain, imported) = (count("plain"), count("plain_imported"));
        if name == "SPIRV" {
            // Ten patterns fold a strict operation into `ASSIGN_TYPE`, which no rule may do. All others must come.
            let report = process::read(&folder.join("report.md"))?;
            assert!(report.contains("so it can only be the root (10)"), "{report}");
            assert_eq!(imported + 10, plain);
        } else {
            assert!(plain > 0 && imported * 100 >= plain * 95, "{name}");
        }
        assert_eq!(count("imported") + count("skipped"), count("patterns"));
        assert_eq!(
            with_stats(gisel("check").arg("--rules").arg(folder))?.0("rules"),
            count("rules")
        );
        if matches!(name, "Mips" | "ARM" | "AArch64") {
            faults.extend(llvm_tests::compare(&source, name, folder)?);
            faults.extend(fuzz(folder, count("rules") - count("dead"))?);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// The table and the plain matcher agree. A wrong result is a finding about a pattern, or about what the
/// borrowed semantics leave unsaid.
fn fuzz(folder: &Path, live_rules: u64) -> Result<Vec<String>> {
    let (mut fuzz, file) = (gisel("fuzz"), folder.join("stats.json"));
    fuzz.arg("--rules").arg(folder).arg("--save").arg(folder.join("failures"));
    let output =
        fuzz.arg(format!("--cases={}", live_rules * 5)).arg("--stats").arg(&file).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let stats: serde_json::Value = serde_json::from_str(&process::read(&file)?)?;
    let count = |key: &str| stats[key].as_u64().expect("a count");
    let (wrong, others): (Vec<_>, Vec<_>) = said
        .lines()
        .filter(|line| line.starts_with("error"))
        .partition(|line| line.starts_with("error: wrong result"));
    println!(
        "fuzz: {} cases, {} rules fired, {} wrong results",
        count("cases"),
        count("rules_fired"),
        wrong.len()
    );
    assert_eq!((others.len() + wrong.len()) as u64, count("failures"));
    assert!(count("rules_fired") * 4 >= live_rules * 3);
    Ok(others.into_iter().map(String::from).collect())
}
