//! `gisel compile`.

mod wasm32;

use crate::{GISEL, corpus::targets};
use harness::{Build, Suite, Target, process};
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

const RISCV: &str = "target triple = \"riscv64-unknown-linux-gnu\"\n";
const ADD: &str = "define i64 @add(i64 %a) {\n  %b = add i64 %a, 1\n  ret i64 %b\n}\n";

/// One run, in a folder of its own. The files' names look like options.
struct Run {
    folder: TempDir,
    status: Option<i32>,
    messages: String,
}

impl Run {
    fn new(ir: &str, options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("-in.ll"), ir).unwrap();
        let mut gisel = Command::new(GISEL);
        gisel
            .args(["compile", "--backend=llc", "--output=-out.o", "--stats=stats.json"])
            .args(options);
        let ended = gisel.args(["--", "-in.ll"]).current_dir(&folder).output().unwrap();
        let messages = String::from_utf8(ended.stderr).unwrap();
        Self { folder, status: ended.status.code(), messages }
    }

    fn file(&self, name: &str) -> Vec<u8> {
        assert_eq!(self.status, Some(0), "{}", self.messages);
        fs::read(self.folder.path().join(name)).unwrap()
    }

    fn fallbacks(&self) -> u64 {
        let stats: serde_json::Value = serde_json::from_slice(&self.file("stats.json")).unwrap();
        stats["fallbacks"].as_u64().unwrap()
    }

    fn assert_refused(&self, words: &[&str]) {
        assert_eq!(self.status, Some(1), "{}", self.messages);
        assert!(words.iter().all(|word| self.messages.contains(word)), "{}", self.messages);
        assert!(!self.folder.path().join("-out.o").exists());
    }

    /// Links and runs the object file as if it were that of `build`. There must be so many
    /// fallbacks, a warning for each, and no other message.
    fn output(&self, build: &Build, fallbacks: u64) -> harness::Result<String> {
        assert_eq!(self.fallbacks(), fallbacks, "{}", self.messages);
        assert_eq!(self.messages.lines().count() as u64, fallbacks, "{}", self.messages);
        let executable = self.folder.path().join("program");
        build.link(&self.folder.path().join("-out.o"), &executable)?;
        process::stdout(&mut build.command(&executable)?)
    }
}

fn each_build(suite: &Suite, check: impl Fn(&Build) -> harness::Result<()> + Sync) {
    suite.map(1, check).unwrap().into_iter().for_each(Result::unwrap);
}

fn suite(targets: Vec<&'static Target>, configs: &str, file: &str) -> Suite {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/round_trip").join(file);
    Suite {
        programs: vec![path.display().to_string()],
        ..Suite::new(targets, configs, "").unwrap()
    }
}

#[test]
fn a_missing_llc_is_explained() {
    let run = Run::new(&format!("{RISCV}{ADD}"), &["--llc", "./no-llc"]);
    run.assert_refused(&["cannot run ./no-llc", "llvm-22"]);
}

#[test]
fn an_unknown_target_is_located() {
    let run = Run::new("\ntarget triple = \"sparc-sun-solaris\"", &[]);
    run.assert_refused(&["-in.ll:2:1", "sparc-sun-solaris", "riscv64"]);
    Run::new(ADD, &[]).assert_refused(&["no `target triple`"]);
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn bad_ir_is_located_in_the_users_file() {
    let run = Run::new(&format!("{RISCV}{}", ADD.replace("%a, 1", "%none, 1")), &[]);
    run.assert_refused(&["-in.ll:3:16", "undefined value '%none'", "%b = add i64 %none, 1"]);
    let unfinished = Run::new(&format!("{RISCV}define void @f() {{"), &[]);
    unfinished.assert_refused(&["-in.ll:2:"]);
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn every_way_to_save_a_module_gives_the_same_object() {
    let plain = Run::new(&format!("{RISCV}{ADD}"), &[]).file("-out.o");
    assert!(plain.starts_with(b"\x7fELF"));
    let windows = format!("\u{feff}{RISCV}{ADD}").trim_end().replace('\n', "\r\n");
    assert_eq!(Run::new(&windows, &[]).file("-out.o"), plain);
    assert_eq!(Run::new(ADD, &["--target", "riscv64"]).file("-out.o"), plain);
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn features_reach_both_llc_and_the_selector() {
    let swap = ADD.replace("add i64 %a, 1", "call i64 @llvm.bswap.i64(i64 %a)");
    let selected = |features| {
        let run = Run::new(&format!("{RISCV}{swap}"), &["--keep=kept", "--features", features]);
        String::from_utf8(run.file("kept/selected.mir")).unwrap()
    };
    assert!(selected("+zbb").contains("REV8_RV64"));
    assert!(!selected("+zbb,-zbb").contains("REV8_RV64"));
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn each_function_left_to_llvm_gets_one_warning() {
    let by_value =
        "define void @early(ptr %f) {\n  call void %f(ptr byval([9 x i64]) %f)\n  ret void\n}";
    let rules = tempfile::tempdir().unwrap();
    let none =
        "[Target(bare, {pointer: 64}), Bank(gprb), Class(gpr, gprb, 64), Values(gprb, [s64], gpr)]";
    fs::write(rules.path().join("target.ron"), none).unwrap();
    let run =
        Run::new(&format!("{RISCV}{ADD}{by_value}"), &["--rules", rules.path().to_str().unwrap()]);
    assert_eq!(run.fallbacks(), 2);
    let warnings: Vec<_> =
        run.messages.lines().filter(|line| line.starts_with("warning")).collect();
    assert!(
        matches!(warnings[..], [a, b] if a.contains("`early`") && b.contains("`add`")),
        "{warnings:?}"
    );
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn clangs_default_output_makes_the_trip() {
    each_build(&suite(targets(), "O2 O2-pic O2-static", "traps.c"), |build| {
        // The corpus turns jump tables off in clang; users do not.
        let ir = build.ir.text()?.replace("\"no-jump-tables\"=\"true\"", "");
        assert!(ir.contains("fastcc") && ir.contains("switch"));
        // Without Zbb, the function that swaps 64 bits is handed over.
        let fallbacks = u64::from(build.target.name == "riscv64");
        assert_eq!(Run::new(&ir, &[]).output(build, fallbacks)?, "efcdab8967452301 54\n");
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn swaps_of_any_width_are_right_without_zbb() {
    each_build(&suite(vec![Target::named("riscv64").unwrap()], "O2 O0", "swaps.ll"), |build| {
        let level = format!("-O{}", build.config.level());
        let printed = Run::new(&build.ir.text()?, &[&level]).output(build, 1)?;
        assert_eq!(printed, "efcdab896745 1ef67ab23cd45890 efcdab8967452301 0 f7b3d591e6a2c480\n");
        Ok(())
    });
}

#[test]
#[ignore = "needs LLVM 22 and qemu: run scripts/test"]
fn unwinding_runs_the_clean_ups() {
    each_build(&suite(targets(), "O2", "unwinding.ll"), |build| {
        let run = Run::new(&build.ir.text()?, &["--target", build.target.name]);
        // MIR text cannot hold exception tables, so `main` is left to LLVM.
        assert_eq!(run.output(build, 1)?, "cleaned up\n");
        Ok(())
    });
}
