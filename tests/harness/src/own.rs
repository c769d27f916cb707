//! Whole programs through our own back end, with nothing left to LLVM.

use crate::user::Way;
use crate::{Artifact, Build, build::compare, cache::hash, process};
use anyhow::Result;
use std::{fs, path::Path, process::Command};

/// Fails unless a program prints what it does when `llc -O0` compiles it.
pub fn check(gisel: &Path, build: &Build, way: Way) -> Result<()> {
    let model = if build.config.is_static() { "static" } else { "pic" };
    let flags = ["-O0", "-filetype=obj", "-global-isel=0", "-relocation-model", model];
    let expected = build.clean_output(&build.llc(&flags, &build.ir)?)?;
    let (gisel, level) = (std::path::absolute(gisel)?, format!("-O{}", build.config.level()));
    let printed = if way == Way::Memory {
        let mut run = build.command(&gisel)?;
        build.printed(run.args(way.words()).arg(level).arg(&build.ir.path))?
    } else {
        let folder = build.cache.scratch()?;
        let path = folder.path().join("own.o");
        let mut compile = Command::new(gisel);
        process::run(
            compile.args(way.words()).arg(level).arg(&build.ir.path).arg("-o").arg(&path),
        )?;
        build.output(&Artifact { hash: hash(&fs::read(&path)?), path })?
    };
    compare(&expected, &printed)
}
