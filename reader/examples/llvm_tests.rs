//! LLVM's own `.ll` files, which are too many for every run. docs/how-to/run-tests.md says how to get them.

use llvm_reader::Module;
use std::{env, fs, path::PathBuf, process::Command, process::Stdio};

const TARGETS: [&str; 7] = ["AArch64", "AMDGPU", "ARM", "Mips", "RISCV", "WebAssembly", "X86"];
/// What the reader says of the one construct that it lacks. `llvm-as` drops the spare digits.
const LACKED: &str = "more digits than its type has bits for";

fn main() {
    let mut waiting: Vec<PathBuf> = match env::var_os("LLVM_SOURCE").map(PathBuf::from) {
        Some(source) => {
            TARGETS.iter().map(|name| source.join("llvm/test/CodeGen").join(name)).collect()
        }
        None => return println!("set LLVM_SOURCE to the folder of LLVM 22's source"),
    };
    let (mut read, mut invalid, mut lacked, mut refused) = (0, 0, 0, 0);
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
        if path.extension().is_none_or(|suffix| suffix != "ll") {
            continue;
        }
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        let Err(error) = Module::read(&text).and_then(|module| module.check()) else {
            read += 1;
            continue;
        };
        let mut assembler = Command::new("llvm-as-22");
        if !assembler
            .arg("-disable-output")
            .arg(&path)
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
        {
            invalid += 1;
            continue;
        }
        println!("{}: {error}", path.display());
        *(if error.to_string().contains(LACKED) { &mut lacked } else { &mut refused }) += 1;
    }
    println!(
        "{read} read, {lacked} lack a named construct, {refused} wrongly refused, {invalid} refused by llvm-as too"
    );
    assert!(read > 0 && refused == 0);
}
