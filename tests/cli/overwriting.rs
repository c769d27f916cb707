//! No output overwrites an input or another output.

use crate::{PRINTED, TINY_FOLDER, folder::Folder};
use std::{fs, os::unix::fs::symlink};

#[test]
fn clashing_paths_are_refused_before_anything_is_written() {
    let folder = Folder::with(PRINTED);
    let rules = fs::read_to_string(format!("{TINY_FOLDER}/target.ron")).unwrap();
    fs::write(folder.path("target.ron"), "[Include(\"tiny.ron\")]").unwrap();
    fs::write(folder.path("tiny.ron"), &rules).unwrap();
    symlink("in.mir", folder.path("soft")).unwrap();
    symlink("new", folder.path("dangling")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    fs::hard_link(folder.path("in.mir"), folder.path("hard")).unwrap();
    for call in [
        "select in.mir -o in.mir",
        "select in.mir --stats ./in.mir -o new",
        "select in.mir -o soft",
        "select soft -o here/in.mir",
        "select in.mir -o hard",
        "select - -o in.mir",
        "select in.mir -o new --stats new",
        "select in.mir -o dangling --stats here/new",
        "select in.mir -o tiny.ron",
        "combine in.mir -o in.mir",
        "explain in.mir --line 1 -o in.mir",
        "coverage soft in.mir --stats hard",
        "check -o target.ron",
        "dump --stats tiny.ron",
        "fuzz -o tiny.ron",
        "verify --cache tiny.ron",
        "verify --cache new -o new",
        "compile in.mir -o in.mir",
    ] {
        folder.run(&format!("{call} --rules .")).fails(2, &["would overwrite"]);
        assert_eq!([folder.read("in.mir"), folder.read("tiny.ron")], [PRINTED, &rules], "{call}");
        assert!(!folder.path("new").exists(), "{call}");
    }
}

#[test]
fn standard_output_counts_and_devices_do_not() {
    let folder = Folder::with(PRINTED);
    let status = |options: &str, sink: &str| {
        let sink = fs::OpenOptions::new().create(true).append(true).open(folder.path(sink));
        let mut command = folder.command(&format!("select --rules TINY in.mir {options}"));
        command.stdout(sink.unwrap()).output().unwrap().status.code().unwrap()
    };
    assert_eq!([status("", "in.mir"), status("--stats out", "out")], [2, 2]);
    assert_eq!([status("--stats -", "out"), status("--stats /dev/stdout", "out")], [0, 0]);
    folder.select("-o /dev/null --stats /dev/null").succeeds();
}
