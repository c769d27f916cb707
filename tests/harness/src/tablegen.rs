//! LLVM's own targets, from Debian's source package, for `gisel import` and for their tests.

use crate::{Cache, process};
use anyhow::{Context, Result};
use std::{fs, path::Path, path::PathBuf, process::Command};

/// The folder `llvm` of LLVM 22's source, with the targets and their tests of GlobalISel.
pub fn source(cache: &Cache) -> Result<PathBuf> {
    let folder = cache.folder("llvm-source", |folder| {
        // Apt gets lists of its own, so the system's need no `deb-src` lines and stay as they are.
        let apt = cache.scratch()?;
        let (parts, lists) = (apt.path().join("parts"), apt.path().join("lists"));
        fs::create_dir_all(lists.join("partial"))?;
        fs::create_dir(&parts)?;
        let policy = process::stdout(Command::new("apt-cache").args(["policy", "llvm-22"]))?;
        let origins = policy.lines().filter(|line| line.ends_with(" Packages"));
        let line = |origin: &str| match origin.split_whitespace().collect::<Vec<_>>()[..] {
            [_, address, suite, ..] => {
                Some(format!("deb-src {address} {}\n", suite.replace('/', " ")))
            }
            _ => None,
        };
        fs::write(parts.join("source.list"), origins.filter_map(line).collect::<String>())?;
        for action in [&["update"][..], &["source", "--download-only", "llvm-toolchain-22"]] {
            let mut get = Command::new("apt-get");
            for (key, path) in
                [("Etc::SourceParts", &*parts), ("State::Lists", &lists), ("Cache", apt.path())]
            {
                get.arg("-o").arg(format!("Dir::{key}={}", path.display()));
            }
            process::run(
                get.args(["-o", "Dir::Etc::SourceList=/dev/null"]).args(action).current_dir(&apt),
            )?;
        }
        let mut paths = fs::read_dir(&apt)?.flatten().map(|entry| entry.path());
        let archive = paths.find(|path| path.to_string_lossy().ends_with(".orig.tar.xz"));
        let mut tar = Command::new("tar");
        tar.arg("xf").arg(archive.context("apt gave no archive")?).current_dir(folder);
        tar.args([
            "--strip-components=1",
            "--wildcards",
            "*/llvm/include/*.td",
            "*/llvm/lib/Target/*.td",
        ]);
        process::run(tar.arg("*/llvm/test/CodeGen/*/GlobalISel/*.mir")).map(drop)
    })?;
    Ok(folder.join("llvm"))
}

/// A target's main file, and the arguments that find what it includes.
pub fn arguments(source: &Path, target: &str) -> Vec<PathBuf> {
    let stem = match target {
        "RISCV" | "AMDGPU" => format!("{target}GISel"),
        "PowerPC" => "PPC".into(),
        _ => target.into(),
    };
    let own = source.join("lib/Target").join(target);
    let folders = [source.join("include"), source.join("lib/Target"), own.clone()];
    let includes = folders.into_iter().flat_map(|folder| ["-I".into(), folder]);
    [own.join(stem + ".td")].into_iter().chain(includes).collect()
}
