//! `gisel fuzz` and `gisel explain`, as a user calls them.

use crate::{MACHINE, edited};
use std::{fs, path::Path, process::Command};

/// The exit status, and both streams.
fn gisel(folder: &Path, call: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    let output =
        command.current_dir(folder).args(call.split(' ')).args(["--rules", "."]).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn folder(rules: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("target.ron"), rules).unwrap();
    folder
}

fn stats(folder: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(folder.join("stats.json")).unwrap()).unwrap()
}

#[test]
fn a_clean_run_saves_nothing() {
    let folder = folder(MACHINE);
    let (status, text) = gisel(folder.path(), "fuzz --cases 500 --stats stats.json");
    let stats = stats(folder.path());
    assert_eq!(
        (status, &stats["cases"], &stats["failures"]),
        (Some(0), &500.into(), &0.into()),
        "{text}"
    );
    assert_eq!(stats["rules"], stats["rules_fired"]);
    assert!(!folder.path().join("fuzz-failures").exists());
}

#[test]
fn a_failure_is_saved_for_select_and_explain() {
    let folder = folder(&edited("SHADD(a, b, N)", "SHADD(b, a, N)"));
    let folder = folder.path();
    let (status, text) = gisel(folder, "fuzz --cases 500 --stats stats.json");
    assert_eq!((status, &stats(folder)["failures"]), (Some(1), &1.into()), "{text}");
    assert!(text.starts_with("error: wrong result") && text.contains("Rule(shift_add,"), "{text}");
    let saved = fs::read_dir(folder.join("fuzz-failures")).unwrap().next().unwrap().unwrap();
    let name = format!("fuzz-failures/{}", saved.file_name().display());
    assert!(text.contains(&name));
    // The rule needs a feature, which the file must bring with it.
    let (status, text) = gisel(folder, &format!("select {name}"));
    assert!(status == Some(0) && text.contains(" = SHADD "), "{text}");
    let line =
        fs::read_to_string(saved.path()).unwrap().lines().position(|line| line.contains("= G_ADD"));
    let (status, text) = gisel(folder, &format!("explain {name} --line {}", line.unwrap() + 1));
    assert!(status == Some(0) && text.contains("Selected by shift_add"), "{text}");
}

const TIMES_SIX: &str = "\
name: f
body: |
  bb.0:
    %x:gprb(s32) = COPY $a
    %17:gprb(s32) = G_CONSTANT i32 6
    %y:gprb(s32) = G_MUL %x, %17
    %z:gprb(s32) = G_ADD %y, %x
    $a = COPY %z
";

#[test]
fn explain_keeps_the_files_names_and_refuses_other_lines() {
    let folder = folder(MACHINE);
    fs::write(folder.path().join("in.mir"), TIMES_SIX).unwrap();
    let expected = [
        ("explain in.mir --line 7", 0, "with a = %y, b = %x"),
        ("explain in.mir --line 6", 0, "No rule selects it."),
        ("explain in.mir --line 3", 1, "this line holds no instruction"),
        ("explain in.mir --line 9", 1, "in.mir has no line 9: its last is 8"),
        ("explain in.mir --line 0", 2, "invalid value '0'"),
        ("select in.mir", 1, "`c > 0 && is_pow2(c)` is false: c is 6"),
        ("fuzz --rule tims", 2, "did you mean `times`?"),
    ];
    for (call, status, words) in expected {
        let (found, text) = gisel(folder.path(), call);
        assert!(found == Some(status) && text.contains(words), "{call}: {found:?}\n{text}");
    }
}

#[test]
fn a_run_that_evaluates_nothing_fails() {
    let folder = folder(&edited(", {sem: \"a - b\"}", ""));
    for call in ["fuzz --cases 0", "fuzz --cases 500 --rule sub"] {
        let (status, text) = gisel(folder.path(), call);
        assert!(status == Some(1) && text.contains("nothing was checked"), "{call}: {text}");
    }
}
