//! GCC's execution tests: small programs that check themselves, from Debian's `gcc-12-source`.
//!
//! Each goes through clang with its default flags and through `gisel compile`, as a user's would.

use crate::{Cache, Target, process, user::Workshop};
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::{fs, path::Path, path::PathBuf, process::Command};

const SOURCES: &str = "/usr/src/gcc-12";
/// The tests are written in old C.
const DIALECT: &str =
    "-w -std=gnu89 -Wno-int-conversion -Wno-incompatible-pointer-types -Wno-return-mismatch";

/// What became of the programs on one target at one level.
#[derive(Debug, Default)]
pub struct Tally {
    /// Those that ran right.
    pub passed: usize,
    /// Those that do not compile or pass with clang alone.
    pub left_out: usize,
    /// Those of the passed that went whole to plain `llc`.
    pub whole_to_llvm: Vec<String>,
    /// The functions of the passed.
    pub functions: u64,
    /// Those of them that LLVM selected.
    pub fallbacks: u64,
    /// Each wrong result, refusal or hang.
    pub failures: Vec<String>,
}

/// Every test, in the order of their names.
pub fn programs(cache: &Cache) -> Result<Vec<PathBuf>> {
    let folder = cache.folder("gcc", |folder| {
        let files =
            fs::read_dir(SOURCES).context("scripts/install-packages installs GCC's tests")?;
        let mut paths = files.flatten().map(|entry| entry.path());
        let archive = paths.find(|path| path.to_string_lossy().ends_with("-dfsg.tar.xz"));
        let mut tar = Command::new("tar");
        tar.arg("xf").arg(archive.context("gcc-12-source has no archive")?).current_dir(folder);
        let part = ["--strip-components=4", "--wildcards", "*/gcc.c-torture/execute/*"];
        process::run(tar.args(part)).map(drop)
    })?;
    crate::program::files_in(&folder.join("execute"), "c")
}

/// Runs some tests on all of rayon's threads.
pub fn run(gisel: &Path, target: &Target, level: u8, programs: &[PathBuf]) -> Result<Tally> {
    let tallies = programs.par_iter().map(|program| run_one(gisel, target, level, program));
    tallies.try_reduce(Tally::default, |mut sum, one| {
        sum.passed += one.passed;
        sum.left_out += one.left_out;
        sum.whole_to_llvm.extend(one.whole_to_llvm);
        sum.functions += one.functions;
        sum.fallbacks += one.fallbacks;
        sum.failures.extend(one.failures);
        Ok(sum)
    })
}

fn run_one(gisel: &Path, target: &Target, level: u8, program: &Path) -> Result<Tally> {
    let name = program.file_name().unwrap_or_default().display();
    let shop = Workshop::new(gisel, target, level)?;
    let left_out = Tally { left_out: 1, ..Tally::default() };
    if shop.emit_ir(program, DIALECT, "test.ll").is_err() {
        return Ok(left_out);
    }
    let ours = shop.compile("test.ll", "test.o", &[]);
    Ok(match ours.and_then(|compiled| shop.run(&["test.o"]).map(|_| compiled)) {
        Ok(compiled) => Tally {
            passed: 1,
            whole_to_llvm: Vec::from_iter(
                compiled.whole_module_warning().map(|why| format!("{name}: {why}")),
            ),
            functions: compiled.functions,
            fallbacks: compiled.fallbacks,
            ..Tally::default()
        },
        Err(_)
            if shop
                .clang(program, DIALECT, "-c", "clang.o")
                .and_then(|()| shop.run(&["clang.o"]))
                .is_err() =>
        {
            left_out
        }
        Err(error) => Tally { failures: vec![format!("{name}: {error:#}")], ..Tally::default() },
    })
}
