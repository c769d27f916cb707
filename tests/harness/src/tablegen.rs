//! LLVM's own targets, from Debian's source package, for `gisel import` and for their tests.

use crate::{Cache, apt, process};
use anyhow::Result;
use std::{path::Path, path::PathBuf, process::Command};

/// The folder `llvm` of LLVM 22's source, with the targets and their tests of GlobalISel.
pub fn source(cache: &Cache) -> Result<PathBuf> {
    let folder = cache.folder("llvm-source", |folder| {
        let line = |origin: &[String; 3]| format!("deb-src {}\n", origin.join(" "));
        let sources: String = apt::origins("llvm-22")?.iter().map(line).collect();
        let (scratch, action) =
            (cache.scratch()?, ["source", "--download-only", "llvm-toolchain-22"]);
        let archive = apt::fetch(scratch.path(), &sources, &action, ".orig.tar.xz")?;
        let mut tar = Command::new("tar");
        tar.arg("xf").arg(archive).current_dir(folder);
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
