//! LLVM judges the reader and the writer: it must see no change in a file that went through them.

use crate::rewrite;
use matcher_runtime::Target;
use std::{collections::BTreeSet, fs, process::Command};

fn run(command: &str, file: &std::path::Path) -> String {
    let mut words = command.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).arg(file).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A target that declares only the names that this text cannot be read without.
fn target_for(text: &str, pointers: &str) -> Target {
    let after = |prefix| {
        let name =
            |rest: &'_ str| rest.split([',', ' ', '\n', ':', '(']).next().unwrap().to_owned();
        text.split(prefix).skip(1).map(name).collect::<BTreeSet<_>>()
    };
    let classes = after(", class: ").into_iter().filter(|name| name != "_");
    let classes = classes.map(|name| format!("Class({name}, bank, 64),"));
    let subregs = after(".sub").into_iter().map(|name| format!("Subreg(sub{name}, 8, {{}}),"));
    let declarations: String = classes.chain(subregs).collect();
    let rules = format!("[Target(any, {{{pointers}}}), Bank(bank), {declarations}]");
    matcher_gen::compile(&matcher_gen::load_str(&rules).unwrap()).unwrap().target
}

/// The writer drops unused registers, after which LLVM numbers the rest anew, and liveness marks.
fn canonical(text: &str) -> Vec<String> {
    let mut numbers = std::collections::HashMap::new();
    let mut line_of = |line: &str| {
        if line.starts_with("name:") {
            numbers.clear();
        }
        let line = line.replace("killed %", "%").replace("dead %", "%");
        let renumber = |piece: &str| {
            let rest = piece.trim_start_matches(|digit: char| digit.is_ascii_digit());
            let (number, next) = (piece[..piece.len() - rest.len()].to_owned(), numbers.len());
            format!("{}{rest}", numbers.entry(number).or_insert(next))
        };
        line.split('%').map(renumber).collect()
    };
    let is_row =
        |line: &&str| line.contains("preferred-register") || line.starts_with("registers:");
    text.lines()
        .filter(|line| !is_row(line) && !line.contains("ModuleID"))
        .map(&mut line_of)
        .collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_sees_no_change() {
    const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/sample.c");
    let folder = tempfile::tempdir().unwrap();
    let [ir, before, after] =
        ["x.ll", "before.mir", "after.mir"].map(|name| folder.path().join(name));
    let generic = "-global-isel -global-isel-abort=0 -stop-after=irtranslator";
    let selected = "-stop-after=finalize-isel";
    for (machine, pointers, stages) in [
        ("riscv64-linux-gnu", "pointer: 64", &[generic, selected][..]),
        ("aarch64-linux-gnu", "pointer: 64", &[generic, selected]),
        ("x86_64-linux-gnu", "pointer: 64", &[generic, selected]),
        ("armv7a-linux-gnueabihf -fno-pic", "pointer: 32", &[generic]),
        ("mipsel-linux-gnu -fno-pic", "pointer: 32", &[generic]),
        (
            "amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -D_Thread_local=",
            "pointer: 64, spaces: {3: 32, 5: 32}",
            &[generic],
        ),
        ("wasm32-wasi -mcpu=mvp", "pointer: 32", &[selected]),
    ] {
        let clang = format!("clang-22 --target={machine} -O2 -g -S -emit-llvm -o -");
        fs::write(&ir, run(&clang, SAMPLE.as_ref())).unwrap();
        for stage in stages {
            let text = run(&format!("llc-22 {stage} -o -"), &ir);
            // Hidden from the reader, this opcode of amdgcn's passes as any undeclared one does.
            let hidden = text.replace("G_SI_CALL", "HIDDEN_CALL");
            let written = rewrite(&target_for(&text, pointers), &hidden, false);
            let written = written.map(|text| text.replace("HIDDEN_CALL", "G_SI_CALL"));
            fs::write(&after, written.unwrap_or_else(|why| panic!("{machine} {stage}: {why:?}")))
                .unwrap();
            fs::write(&before, text).unwrap();
            let [before, after] =
                [&before, &after].map(|file| canonical(&run("llc-22 -run-pass=none -o -", file)));
            assert_eq!(
                before.iter().zip(&after).find(|(one, other)| one != other),
                None,
                "{machine}"
            );
            assert_eq!(before.len(), after.len());
        }
    }
}
