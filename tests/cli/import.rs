//! `gisel import`, on a made-up target. `tests/targets` imports LLVM's.

use crate::{document, folder::Folder};
use std::{fs, process::Command};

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
        "        Rule(LOAD_2, s32(G_AND(a, 7)), LOAD(a, 0)",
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

    // What is defined no longer waits, and a name that is newer than own.ron is in the report.
    edit(&folder, "toy.td", "isInt<3>(Imm)", "isSmall(Imm)");
    assert!(folder.run(IMPORT).succeeds().contains("imported 8 of 10 patterns"));
    let report = folder.read("toy/report.md");
    assert!(report.contains("Immediate(simm4, ") && !report.contains("### renderLog"), "{report}");
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
#[cfg(unix)]
fn links_and_the_list_are_not_replaced() {
    let folder = toy();
    folder.run(IMPORT).succeeds();
    fs::rename(folder.path("toy/immediates.ron"), folder.path("shared.ron")).unwrap();
    std::os::unix::fs::symlink("../shared.ron", folder.path("toy/immediates.ron")).unwrap();
    let notes = folder.read("toy/imported.txt") + "Imported on Monday.\n";
    fs::write(folder.path("toy/imported.txt"), &notes).unwrap();
    edit(&folder, "toy.td", "isInt<4>", "isInt<3>");
    folder.run(IMPORT).fails(1, &["nothing was written", "imported.txt, immediates.ron"]);
    assert!(folder.path("toy/immediates.ron").is_symlink());
    assert_eq!(folder.read("toy/imported.txt"), notes);
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
fn odd_names_are_changed_or_reported() {
    let folder = toy();
    fs::write(folder.path("toy.td"), include_str!("odd.td")).unwrap();
    let summary = folder.run(IMPORT).succeeds();
    assert!(summary.contains("imported 11 of 16 patterns"), "{summary}");
    let report = folder.read("toy/report.md");
    for piece in [
        "`Sub` is built in",
        "`Some` cannot be declared",
        "`with.dot` cannot be declared",
        "needs a feature that is ruled out here (1)",
        "Imm is imm_",
        "S32 is s32_",
        "The same rule as another (1)",
    ] {
        assert!(report.contains(piece), "{piece}\n{report}");
    }
    assert!(!report.contains("TYPE is") && !report.contains("anonymous"), "{report}");
    assert!(folder.read("toy/features.ron").contains("\"untested\""));
    assert!(folder.read("toy/opcodes.ron").contains("Generic(MARK, "));
    assert!(folder.read("toy/spare/intrinsics.ron").contains("\"llvm.odd.unused\""));
    edit(
        &folder,
        "toy/own.ron",
        "// Immediate(is_pow2_imm,",
        "Include(\"spare.ron\"), Immediate(is_pow2_imm,",
    );
    assert_eq!(selected(&folder, "0\n%3:gprb(s32) = G_MUL %0, %2", "").unwrap(), "MULI %0, 0");
    assert_eq!(selected(&folder, "9\n%3:gprb(s32) = G_ADD %0, %2", "").unwrap(), "ADDI %0, 9");
    let load = "2\n%4:gprb(s32) = G_SHL %0, %2\n%5:gprb(p0) = G_PTR_ADD %1, %4\n\
                %3:gprb(s32) = G_LOAD %5(p0) :: (load (s32))";
    assert!(selected(&folder, load, "").unwrap().starts_with("LOAD %1, %0"));
}

#[test]
#[ignore = "needs LLVM: run scripts/test"]
fn a_faulty_file_is_located() {
    let folder = toy();
    edit(&folder, "toy.td", "Three<6, GPR>", "Three<6, Missing>");
    folder.run(IMPORT).fails(1, &["failed on toy.td", "toy.td:42:", "Missing"]);
    folder.run("import . -o toy").fails(1, &["cannot read ."]);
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
    let mock = |name: &str, body: &str| {
        // A file that this process has just written may still be open in a child of another test.
        let script = format!("printf '#!/bin/sh\\n%s\\n' '{body}' > {name}; chmod +x {name}");
        Command::new("sh").args(["-c", &script]).current_dir(&folder.0).status().unwrap();
        folder.run(&format!("{IMPORT} --tblgen ./{name}"))
    };
    mock("old", "echo LLVM version 14.0.6").fails(1, &["is from LLVM 14.0.6", "only LLVM 22"]);
    let honest = "echo LLVM version 22.1.0; [ $1 = --version ] && exit";
    let strange = format!("{honest}; while [ $1 != -o ]; do shift; done; echo strange > $2");
    mock("strange", &strange).fails(1, &["gave no records", "LLVM 22"]);
    let crashing = format!("{honest}; [ $1 = -gen-global-isel ] && kill -KILL $$; {strange}");
    mock("crashing", &crashing).fails(1, &["with -gen-global-isel (signal: 9", "--no-patterns"]);
    assert!(!folder.path("toy").exists());
}
