//! GCC's execution tests: small programs that check themselves, from Debian's `gcc-12-source`.
//!
//! Each goes through clang with its default flags and through `gisel compile`, as a user's would.

use crate::user::{Way, Workshop};
use crate::{Cache, Target, cache::hash, process};
use anyhow::{Context, Result};
use rayon::prelude::*;
use std::{fs, path::Path, path::PathBuf, process::Command};

const SOURCES: &str = "/usr/src/gcc-12";
/// The tests are written in old C.
const DIALECT: &str =
    "-w -std=gnu89 -Wno-int-conversion -Wno-incompatible-pointer-types -Wno-return-mismatch";

/// At most so many tests need something that docs/limits.md lists, on one target at one level.
pub const MAX_REFUSED: usize = 10;
/// At most so many fail with clang alone. More means that the tools are broken, and little is tested.
pub const MAX_LEFT_OUT: usize = 150;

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
    /// Those for which our own back end lacks something and says so, and those with over 1 GiB of IR.
    pub refused: Vec<String>,
    /// Each wrong result or hang, and any other refusal.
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
pub fn run(
    gisel: &Path,
    target: &Target,
    level: u8,
    way: Way,
    programs: &[PathBuf],
) -> Result<Tally> {
    let cache = Cache::open()?;
    let tallies = programs.par_iter().map(|program| {
        let shop = Workshop::new(gisel, target, level)?.by(way);
        // The tests never change, and clang takes most of the time.
        let key = ["gcc", DIALECT, target.name, &level.to_string(), &hash(&fs::read(program)?)];
        let ir = cache.step(&key, |out| shop.emit_ir(program, DIALECT, &out.to_string_lossy()));
        Ok(ir.map_or(Tally { left_out: 1, ..Tally::default() }, |ir| {
            run_one(&shop, way, program, &ir.path)
        }))
    });
    tallies.try_reduce(Tally::default, |mut sum, one| {
        sum.passed += one.passed;
        sum.left_out += one.left_out;
        sum.whole_to_llvm.extend(one.whole_to_llvm);
        sum.functions += one.functions;
        sum.fallbacks += one.fallbacks;
        sum.refused.extend(one.refused);
        sum.failures.extend(one.failures);
        Ok(sum)
    })
}

fn run_one(shop: &Workshop, way: Way, program: &Path, ir: &Path) -> Tally {
    let (name, ir) = (program.file_name().unwrap_or_default().display(), ir.to_string_lossy());
    let passed = Tally { passed: 1, ..Tally::default() };
    let outcome = match way {
        Way::Memory => shop.run_in_memory(&ir, &[]).map(|_| passed),
        _ => shop.compile(&ir, "test.o", &[]).and_then(|compiled| {
            shop.run(&["test.o"])?;
            let whole = compiled.whole_module_warning().map(|why| format!("{name}: {why}"));
            let (functions, fallbacks) = (compiled.functions, compiled.fallbacks);
            Ok(Tally { whole_to_llvm: Vec::from_iter(whole), functions, fallbacks, ..passed })
        }),
    };
    outcome.unwrap_or_else(|error| {
        let said = vec![format!("{name}: {error:#}")];
        // Some tests reach what clang takes to be unreachable, and pass only by luck.
        if shop
            .clang(program, &format!("{DIALECT} -mllvm -trap-unreachable"), "-c", "clang.o")
            .and_then(|()| shop.run(&["clang.o"]))
            .is_err()
        {
            Tally { left_out: 1, ..Tally::default() }
        } else if (way != Way::RoundTrip && is_refusal(&said[0])) || is_too_large(&ir, &said[0]) {
            Tally { refused: said, ..Tally::default() }
        } else {
            Tally { failures: said, ..Tally::default() }
        }
    })
}

fn is_refusal(message: &str) -> bool {
    ["--no-fallback forbids", "the back end does not", "no rule selects"]
        .iter()
        .any(|words| message.contains(words))
}

/// For mipsel, clang passes a large structure word by word, and one test's IR is over a gigabyte.
fn is_too_large(ir: &str, message: &str) -> bool {
    message.contains("over the limit of 1024 MiB")
        && fs::metadata(ir).is_ok_and(|file| file.len() > 1 << 30)
}
