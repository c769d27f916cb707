//! OpenCL kernels for amdgcn. Nothing here can run them, so they are only verified and linked.
#![cfg(feature = "amdgcn")]

use crate::GISEL;
use harness::{Result, Target, process};
use std::{fs, path::Path, process::Command};

/// Takes a file through clang, `gisel compile` and the linker, and gives the selected MIR.
fn compile(source: &Path, options: &[&str]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let run = |program, arguments: &[&[&str]]| {
        process::run(Command::new(program).args(arguments.concat()).current_dir(&folder))
    };
    let (clang, source) = (Target::named("amdgcn")?.clang, source.to_str().unwrap());
    run("clang-22", &[clang, options, &["-S", "-emit-llvm", source, "-o", "in.ll"]])?;
    run(GISEL, &[&["compile", options[0], "in.ll", "-o", "out.o", "--keep", "."]])?;
    run("ld.lld-22", &[&["-shared", "out.o", "-o", "out.so"]])?;
    process::read(&folder.path().join("selected.mir"))
}

/// Whether each function is left to LLVM, by us or by its own passes before selection.
fn failures(mir: &str) -> Vec<bool> {
    llc_bridge::functions(mir).map(|function| function.failed).collect()
}

fn check_every_kernel(level: &str) -> Result<()> {
    let mut kernels = 0;
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels"))? {
        let source = entry?.path();
        if source.extension().is_some_and(|suffix| suffix == "cl") {
            let mir = compile(&source, &[level])?;
            assert!(!failures(&mir).contains(&true), "{} at {level}", source.display());
            kernels += mir.matches("isEntryFunction: true").count();
        }
    }
    assert!(kernels >= 20, "only {kernels} kernels");
    Ok(())
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn optimised_kernels_are_selected_and_assemble() -> Result<()> {
    check_every_kernel("-O2")
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn unoptimised_kernels_are_selected_and_assemble() -> Result<()> {
    check_every_kernel("-O0")
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn kernels_for_another_processor_are_left_to_llvm() -> Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/algebra.cl");
    let failed = failures(&compile(&source, &["-O2", "-mcpu=gfx803"])?);
    assert!(!failed.is_empty() && !failed.contains(&false), "{failed:?}");
    Ok(())
}
