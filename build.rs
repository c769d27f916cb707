//! Compiles the folder under `tables/` of each target whose feature is on, and lists them.

use matcher_gen::rust::{Build, BuildError};
use std::{env, fs, path::Path, process::ExitCode};

fn main() -> ExitCode {
    bundle().map_or_else(BuildError::report, |()| ExitCode::SUCCESS)
}

fn bundle() -> Result<(), BuildError> {
    println!("cargo::rerun-if-changed=build.rs");
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let mut list = String::new();
    let is_target = |name: &&str| Path::new(&format!("tables/{name}/target.ron")).exists();
    for name in features.split(',').filter(is_target) {
        let built = Build::new(format!("tables/{name}")).generate()?;
        list += &format!("    {name}: {:?},\n", built.sources);
    }
    let path = Path::new(&env::var_os("OUT_DIR").ok_or(BuildError::NoBuildScript)?).join("list.rs");
    fs::write(&path, format!("bundle! {{\n{list}}}\n"))
        .map_err(|error| BuildError::Write(path, error))
}
