//! Random IR from `llvm-stress`. It cannot be run, but it must translate, select and verify.

use super::super::Run;
use harness::process;
use std::process::Command;

fn random_function(seed: u32) -> String {
    let options = [format!("-seed={seed}"), "-size=150".into()];
    let module = process::stdout(Command::new("llvm-stress-22").args(options)).unwrap();
    module[module.find("define ").unwrap()..].into()
}

/// Every function has vectors. This drops them, and loads each scalar that one would have given.
fn without_vectors(function: &str) -> String {
    let scalar = |line: &str| {
        let vector = line.split_once('<').filter(|(start, _)| !start.ends_with("alloca "));
        let Some((_, vector)) = vector else { return Some(line.to_owned()) };
        let (name, operation) = line.split_once(" = ")?;
        let ty = match operation.split_once(" to ") {
            Some((_, ty)) if !ty.starts_with('<') => ty,
            _ if operation.starts_with("extractelement") => vector.split([' ', '>']).nth(2)?,
            _ => return None,
        };
        Some(format!("{name} = load volatile {ty}, ptr %0"))
    };
    function.lines().filter_map(scalar).map(|line| line + "\n").collect()
}

#[test]
#[ignore = "needs LLVM 22: run scripts/test"]
fn random_functions_are_selected_unless_they_have_vectors() {
    let scalars = (1..=40).map(|seed| without_vectors(&random_function(seed)));
    let ir: String = scalars.chain([random_function(41)]).collect();
    for level in ["-O0", "-O2"] {
        let run = Run::new(&ir, &["--target", "wasm32", level]);
        assert_eq!(run.fallbacks(), 1, "{}", run.messages);
        assert!(run.messages.contains("`autogen_SD41`"), "{}", run.messages);
    }
}
