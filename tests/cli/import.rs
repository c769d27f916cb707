//! `gisel import`, on a made-up target. `tests/targets` imports LLVM's.

use crate::{document, folder::Folder};
use std::fs;

const IMPORT: &str = "import toy.td -I /usr/lib/llvm-22/include -o toy";

fn toy() -> Folder {
    let folder = Folder::with("");
    fs::write(folder.path("toy.td"), include_str!("toy.td")).unwrap();
    folder
}

fn edit(folder: &Folder, name: &str, old: &str, new: &str) {
    assert!(folder.read(name).contains(old), "{old}\n{}", folder.read(name));
    fs::write(folder.path(name), folder.read(name).replacen(old, new, 1)).unwrap();
}

/// The instruction that is selected for `%3`, unless there is none.
fn selected(folder: &Folder, inst: &str, options: &str) -> Option<String> {
    let inputs = "%0:gprb(s32) = COPY $r0\n%1:gprb(p0) = COPY $r1\n%2:gprb(s32) = G_CONSTANT i32";
    fs::write(folder.path("in.mir"), document(&format!("{inputs} {inst}\n$r0 = COPY %3"))).unwrap();
    let out = folder.run(&format!("select --rules toy in.mir {options}")).out;
    Some(out.lines().find_map(|line| line.trim().strip_prefix("%3:gpr = "))?.into())
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
fn a_target_is_imported_completed_and_imported_again() {
    let folder = toy();
    folder.run(&format!("{IMPORT} --stats stats.json")).succeeds();
    let stats: serde_json::Value = serde_json::from_str(&folder.read("stats.json")).unwrap();
    let counts =
        ["patterns", "imported", "skipped", "waiting", "dead", "left_out_by_tablegen", "encodings"];
    assert_eq!(counts.map(|key| stats[key].as_u64().unwrap()), [10, 7, 3, 2, 1, 1, 7]);
    folder.run("fmt --check toy").succeeds();
    let report = folder.read("toy/report.md");
    for piece in [
        "this reads memory, and the pattern does not",
        "`ADD_2` can never fire",
        "ToyISD::UNMAPPED",
    ] {
        assert!(report.contains(piece), "{piece}\n{report}");
    }
    assert!(folder.read("toy/instructions/arithmetic.ron").contains("ties: {a: d}"));
    assert!(folder.read("toy/spare/base.ron").contains("(0b0110, d, a, b)"));

    let [add, mul, sub] = [(-8, "ADD"), (8, "MUL"), (1, "SUB")]
        .map(|(c, op)| format!("{c}\n%3:gprb(s32) = G_{op} %0, %2"));
    let load = "0\n%3:gprb(s32) = G_LOAD %1(p0) :: (load (s32))";
    assert_eq!(selected(&folder, &add, "").unwrap(), "ADDI %0, -8");
    assert_eq!(selected(&folder, &sub, "").unwrap(), "ADDI %0, -1");
    assert_eq!(
        selected(&folder, "0\n%3:gprb(s32) = G_SUB %0, %0", "--features +isTuned").unwrap(),
        "SUB %0, %0"
    );
    assert_eq!([selected(&folder, &mul, ""), selected(&folder, load, "")], [None, None]);

    // Definitions take effect with no further import.
    edit(
        &folder,
        "toy/own.ron",
        "// Immediate(power_imm, \"x == 0\")",
        "Immediate(power_imm, \"is_pow2(x)\")",
    );
    assert_eq!(selected(&folder, &mul, ""), None);
    edit(&folder, "toy/own.ron", "// Fn(renderLog(c), \"c ^ 1\")", "Fn(renderLog(c), \"log2(c)\")");
    edit(&folder, "toy/own.ron", "// Fragment(", "Fragment(");
    edit(&folder, "toy/own.ron", "_, [])", "_, [Case(p, Yield(p, 0))])");
    assert_eq!(selected(&folder, &mul, "").unwrap(), "SHLI %0, 3");
    assert!(selected(&folder, load, "").unwrap().starts_with("LOAD %1, 0"));

    // An edit stays, and stops an import that has news for its file.
    edit(&folder, "toy/rules/arithmetic.ron", "[\n", "[\n  // Mine.\n");
    let files = || {
        ["own", "rules/arithmetic", "immediates"]
            .map(|name| folder.read(&format!("toy/{name}.ron")))
    };
    let before = files();
    let again = folder.run(IMPORT);
    assert!(
        again.status == 0 && again.err.contains("arithmetic.ron has been edited"),
        "{}",
        again.err
    );
    edit(&folder, "toy.td", "isInt<4>", "isInt<3>");
    edit(&folder, "toy.td", "(sub GPR:$a, 1), (ADDI $a, -1)", "(sub GPR:$a, 2), (ADDI $a, -2)");
    folder.run(IMPORT).fails(1, &["nothing was written", "rules/arithmetic.ron"]);
    assert_eq!(files(), before);
    fs::remove_file(folder.path("toy/rules/arithmetic.ron")).unwrap();
    folder.run(IMPORT).succeeds();
    assert!(files()[0] == before[0] && files()[2].contains("-4..=3"));
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
fn a_faulty_file_is_located() {
    let folder = toy();
    edit(&folder, "toy.td", "Three<6, GPR>", "Three<6, Missing>");
    folder.run(IMPORT).fails(1, &["failed on toy.td", "toy.td:42:", "Missing"]);
    assert!(!folder.path("toy").exists());
}

#[test]
#[cfg(unix)]
fn a_missing_or_other_tablegen_is_named() {
    let folder = toy();
    folder
        .run(&format!("{IMPORT} --tblgen ./absent"))
        .fails(1, &["cannot run ./absent", "install LLVM 22"]);
    folder.run("import absent.td -o toy").fails(1, &["cannot read absent.td"]);
    // A file that this process has just written may still be open in a child of another test.
    let script = "printf '#!/bin/sh\\necho LLVM version 14.0.6\\n' > old; chmod +x old";
    std::process::Command::new("sh").args(["-c", script]).current_dir(&folder.0).status().unwrap();
    folder
        .run(&format!("{IMPORT} --tblgen ./old"))
        .fails(1, &["is from LLVM 14.0.6", "only LLVM 22"]);
    assert!(!folder.path("toy").exists());
}
