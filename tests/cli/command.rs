//! The command as a user calls it.

use crate::{PRINTED, document, folder::Folder, select};
use std::process::{Command, Stdio};
use std::{fs, io::Read};

/// A function that computes with this opcode, on its fifth line.
fn using(opcode: &str) -> String {
    document(&format!("%0:gprb(s32) = COPY $r0\n%1:gprb(s32) = {opcode} %0, %0\nRET implicit %1"))
}

#[test]
fn files_and_streams_give_the_same_text() {
    let (folder, expected) = (Folder::with(PRINTED), select(PRINTED).unwrap());
    assert_eq!(folder.select("").succeeds(), expected);
    assert_eq!(folder.run("select --rules TINY - -o -").succeeds(), expected);
    assert_eq!(folder.select("-o out.mir").succeeds(), "");
    assert_eq!(folder.read("out.mir"), expected);
    assert_eq!(folder.run("select --rules TINY out.mir").succeeds(), expected);
}

#[test]
fn files_as_people_save_them_give_the_same_text() {
    let windows = format!("\u{feff}{}", PRINTED.trim_end().replace('\n', "\r\n"));
    assert_eq!(Folder::with(windows).select("").succeeds(), select(PRINTED).unwrap());
    let wide: Vec<u8> = "\u{feff}name: f".encode_utf16().flat_map(u16::to_le_bytes).collect();
    Folder::with(wide).select("").fails(1, &["in.mir:1:1", "UTF-16"]);
    Folder::with(b"name: f\n# caf\xe9\n").select("").fails(1, &["in.mir:2:6", "not UTF-8"]);
}

#[test]
fn a_failure_is_located_and_leaves_the_output_alone() {
    let folder = Folder::with(using("G_XOR") + "---\n" + &using("G_ADD %0,"));
    fs::write(folder.path("out.mir"), "old").unwrap();
    let first = ["error: cannot select `f`", "in.mir:5:5", "%1:gprb(s32) = G_XOR %0, %0"];
    folder.select("-o out.mir").fails(1, &first);
    folder.select("-o new.mir").fails(1, &["G_ADD takes 1 result and 2 inputs", "in.mir:12:5"]);
    folder.select("--fallback -o out.mir").fails(1, &["in.mir:12:5"]);
    assert_eq!(folder.read("out.mir"), "old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn a_fault_at_the_end_of_the_file_is_located() {
    Folder::with("").select("").fails(1, &["in.mir:1:1", "no machine function"]);
    Folder::with("name: f\nbody: |").select("").fails(1, &["in.mir:3:1", "no blocks"]);
}

#[test]
fn only_the_first_failures_are_shown() {
    let run = Folder::with(format!("---\n{}", using("G_XOR")).repeat(50)).select("");
    assert_eq!(run.err.matches("error:").count(), 20);
    run.fails(1, &["50 functions have errors"]);
}

#[test]
fn fallback_marks_the_untouched_function_and_counts_it() {
    let half_made = "name: g\nfailedISel: true\nbody: |\n  not MIR\n";
    let texts = [using("G_XOR"), using("G_NEW"), half_made.into(), using("G_ADD")];
    let folder = Folder::with(texts.join("---\n"));
    let run = folder.select("--fallback --stats stats.json");
    let marked = |text: &String| text.replace("body:", "failedISel: true\nbody:");
    let expected =
        [marked(&texts[0]), marked(&texts[1]), half_made.into(), select(&texts[3]).unwrap()];
    assert_eq!((run.status, run.out), (0, expected.join("---\n")));
    assert!(run.err.starts_with("warning: in.mir:5:5: `f`"), "{}", run.err);
    assert!(run.err.contains("warning: in.mir:12:20: `f`"), "{}", run.err);
    let stats: serde_json::Value = serde_json::from_str(&folder.read("stats.json")).unwrap();
    assert_eq!(["functions", "fallbacks", "instructions"].map(|key| stats[key].clone()), [4, 3, 3]);
    for key in ["parse_seconds", "select_seconds", "print_seconds"] {
        assert!(stats[key].is_f64(), "{key}");
    }
}

#[test]
fn threads_do_not_change_the_result() {
    let opcode = |n: usize| ["G_ADD", "G_SUB", "G_XOR"][n % 3];
    let text: String = (0..300).map(|n| format!("---\n{}", using(opcode(n)))).collect();
    let folder = Folder::with(text);
    for options in ["--fallback", ""] {
        let [one, many] = [1, 4].map(|jobs| folder.select(&format!("{options} --jobs {jobs}")));
        let last = ["in.mir:2099:5", "in.mir:419:5"][usize::from(options.is_empty())];
        assert!(one.err.contains(last), "{}", one.err);
        assert_eq!((one.status, one.out, one.err), (many.status, many.out, many.err));
    }
}

#[test]
fn options_override_the_module() {
    let folder = Folder::with(using("G_MUL"));
    folder.select("").fails(1, &["cannot select", "help:", "target.ron:", "Mul"]);
    assert!(folder.select("--features +mul").succeeds().contains("= MUL"));
    Folder::with(PRINTED).select("--features -mul,+mull").fails(1, &["no feature mull", "G_MUL"]);
    let folder = Folder::with(document("%0:gprb(p0) = G_GLOBAL_VALUE @g\nRET implicit %0"));
    assert!(!folder.select("").succeeds().contains("tiny-got"));
    assert!(folder.select("--relocation-model pic").succeeds().contains("tiny-got"));
}

#[test]
fn a_file_that_does_not_suit_the_rules_is_named() {
    let other = Folder::with(PRINTED.replace("tiny-unknown", "sparc-unknown"));
    other.select("").fails(1, &["in.mir:2:19", "for `sparc-unknown-none`, not for tiny"]);
    other.run("select in.mir").fails(1, &["in.mir:2:19", "no built-in target"]);
    let early = Folder::with(PRINTED.replace("regBankSelected: true", "regBankSelected: false"));
    early.select("").fails(1, &["regBankSelected: false", "-stop-before=instruction-select"]);
    Folder::with(using("G_ADD").replace("gprb", "_"))
        .select("")
        .fails(1, &["`%1` has no register bank"]);
}

#[test]
fn a_printed_file_that_is_cut_short_gets_a_warning() {
    let printed = PRINTED.replace("--- |\n", "--- |\n  ; ModuleID = 'x'\n");
    Folder::with(&printed).select("").succeeds();
    let run = Folder::with(&printed[..printed.find("    RET").unwrap()]).select("");
    assert!(run.status == 0 && run.err.contains("may be cut short"), "{}", run.err);
}

#[cfg(feature = "riscv64")]
#[test]
fn the_example_is_selected_with_built_in_rules() {
    let folder = Folder::with(include_str!("../../examples/sum.mir"));
    let plain = folder.run("select --target riscv64 in.mir").succeeds();
    assert!(plain.contains("= LD %element, 8") && !plain.contains("G_"), "{plain}");
    let module = "--- |\n  target triple = \"riscv64-unknown-linux-gnu\"\n...\n";
    let folder = Folder::with(module.to_owned() + &folder.read("in.mir"));
    assert!(folder.run("select in.mir --features +zba").succeeds().contains("SH3ADD %i, %values"));
}

#[test]
fn faults_in_rules_are_located() {
    let folder = Folder::with(using("G_ADD"));
    for (extra, words) in [
        ("Rule(r, G_ADD(a, b), NOPE(a))", "NOPE"),
        ("Hook(h, predicate, {v: reg})", "cannot run a hook"),
    ] {
        fs::write(folder.path("target.ron"), format!("[Target(t, {{pointer: 32}}),\n{extra}]"))
            .unwrap();
        folder.run("select --rules . in.mir").fails(1, &["target.ron:2:", words]);
    }
}

#[test]
fn a_shuffle_that_no_rule_selects_is_shown_as_it_was_written() {
    let lines = "%0:vecr(<16 x s8>) = COPY $xmm0\n%1:vecr(<16 x s8>) = COPY $xmm1
        %2:vecr(<16 x s8>) = G_SHUFFLE_VECTOR %0, %1, shufflemask(3,17,9,1,30,2,2,8,11,19,0,5,6,21,1,4)
        $xmm0 = COPY %2\n";
    let folder = Folder::with(document(lines));
    folder.run("select --target x86_64 in.mir").fails(1, &["in.mir:6:", "G_SHUFFLE_VECTOR"]);
}

#[test]
fn a_wrong_call_has_status_2() {
    let folder = Folder::with(using("G_ADD"));
    folder.run("select in.mir").fails(2, &["--target", "--rules"]);
    for call in ["", "select", "choose", "select in.mir --target vax", "select in.mir --jobs -1"] {
        folder.run(call).fails(2, &[]);
    }
    folder.run("select --rules TINY missing.mir").fails(1, &["cannot read missing.mir"]);
    folder.select("-o missing/out.mir").fails(1, &["cannot write missing/out.mir"]);
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let folder = Folder::with(PRINTED);
    fs::File::options().write(true).open(folder.path("in.mir")).unwrap().set_len(2 << 30).unwrap();
    folder.select("").fails(1, &["over the limit of 1024 MiB"]);
}

#[test]
fn colour_is_sent_only_where_it_is_wanted() {
    let folder = Folder::with(using("G_XOR"));
    let is_coloured = |variables: &[&str]| {
        let mut command = folder.command("select --rules TINY in.mir");
        command
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap()
            .stderr
            .contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with(format!("---\n{}", using("G_ADD")).repeat(3000));
    let mut command = folder.command("select --rules TINY in.mir");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[cfg(unix)]
#[test]
fn links_pipes_and_permissions_survive() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    let (folder, expected) = (Folder::with(PRINTED), select(PRINTED).unwrap());
    fs::write(folder.path("real"), "old").unwrap();
    fs::set_permissions(folder.path("real"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", folder.path("link")).unwrap();
    folder.select("-o link").succeeds();
    assert!(folder.path("link").is_symlink());
    assert_eq!(folder.read("real"), expected);
    assert_eq!(fs::metadata(folder.path("real")).unwrap().permissions().mode() & 0o777, 0o640);

    assert!(Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    let mut child = folder.command("select --rules TINY in.mir -o pipe").spawn().unwrap();
    assert_eq!(folder.read("pipe"), expected);
    assert!(child.wait().unwrap().success());
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let folder = Folder::with("");
    let help = folder.run("--help").succeeds();
    let commands =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for name in
        commands.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help")
    {
        assert!(folder.run(&format!("{name} --help")).succeeds().contains("Example"), "{name}");
    }
    assert!(folder.run("completions bash").succeeds().contains("--fallback"));
}

#[test]
fn a_large_file_is_read_in_parts() {
    let padded = format!("---\n# {}\n{}", "é".repeat(5000), using("G_ADD"));
    let (text, expected) = (padded.repeat(501), select(&padded).unwrap().repeat(501));
    for jobs in ["--jobs 1", "--jobs 2"] {
        let folder = Folder::with(&text);
        folder.select(&format!("{jobs} -o out.mir")).succeeds();
        assert!(folder.read("out.mir") == expected);
        let damaged = Folder::with([text.as_bytes(), b"#\xff"].concat());
        damaged.select(jobs).fails(1, &["in.mir:4009:2", "not UTF-8"]);
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_while_it_writes_leaves_the_output_alone() {
    let folder = Folder::with(format!("---\n{}", using("G_ADD")).repeat(3000));
    fs::write(folder.path("out.mir"), "old").unwrap();
    // The system ends a process whose file grows past the limit.
    let script = r#"ulimit -c 0 -f 64; exec "$0" select --rules "$1" in.mir -o out.mir"#;
    let mut shell = Command::new("bash");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_gisel"), crate::TINY_FOLDER]);
    assert_eq!(shell.current_dir(&folder.0).status().unwrap().code(), None);
    assert_eq!(folder.read("out.mir"), "old");
}
