//! Compiles the folder under `tables/` of each target whose feature is on, and lists them and all
//! the rule files.

use matcher_gen::rust::{Build, BuildError};
use std::{env, fs, path::Path, process::ExitCode};

fn main() -> ExitCode {
    bundle().map_or_else(BuildError::report, |()| ExitCode::SUCCESS)
}

/// The paths of the rule files in a folder under `tables/`, as seen from there, in order.
fn rule_files(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(format!("tables/{folder}")).into_iter().flatten().flatten();
    let paths = entries.map(|entry| format!("{folder}{}", entry.file_name().to_string_lossy()));
    let within =
        |path: String| if path.ends_with(".ron") { vec![path] } else { rule_files(&(path + "/")) };
    let mut files: Vec<_> = paths.flat_map(within).collect();
    files.sort();
    files
}

fn bundle() -> Result<(), BuildError> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=tables");
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let mut list = String::new();
    let is_target = |name: &&str| Path::new(&format!("tables/{name}/target.ron")).exists();
    for name in features.split(',').filter(is_target) {
        let built = Build::new(format!("tables/{name}")).generate()?;
        list += &format!("    {name}: {:?},\n", built.sources);
    }
    let mut generic = rule_files("generic/");
    generic.retain(|path| path != "generic/target.ron" && !path.starts_with("generic/lower/"));
    let files = format!("rule_files! {{ {:?} {generic:?} }}", rule_files(""));
    let path = Path::new(&env::var_os("OUT_DIR").ok_or(BuildError::NoBuildScript)?).join("list.rs");
    fs::write(&path, format!("bundle! {{\n{list}}}\n{files}\n"))
        .map_err(|error| BuildError::Write(path, error))
}
