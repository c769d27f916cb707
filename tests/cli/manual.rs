//! The examples in the manual and in `--help` run as written.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SUBCOMMANDS: [&str; 11] = [
    "select", "legalize", "combine", "check", "accepts", "expand", "dump", "explain", "coverage",
    "verify", "fuzz",
];

fn gisel(arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
    let ended = command.args(arguments.split_whitespace()).current_dir(ROOT).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if ended.status.success() { Ok(text(ended.stdout)) } else { Err(text(ended.stderr)) }
}

/// The arguments of each call on riscv64 that needs only files of the repository.
fn examples() -> BTreeSet<String> {
    let folders = ["docs", "docs/tutorials", "docs/how-to", "docs/reference"];
    let pages = folders.iter().flat_map(|name| fs::read_dir(Path::new(ROOT).join(name)).unwrap());
    let pages = pages.filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok());
    let helps = SUBCOMMANDS.map(|name| gisel(&format!("{name} --help")).unwrap());
    let text: String = pages.chain(helps).collect();
    let calls = text.split("gisel ").filter_map(|rest| rest.split(['\n', '`', '|']).next());
    let is_whole = |call: &&str| {
        let mut files = call.split(' ').filter(|word| word.ends_with(".mir"));
        SUBCOMMANDS.iter().any(|name| call.starts_with(name))
            && call.contains("riscv64")
            && !call.trim_end().ends_with(" -")
            && files.all(|file| Path::new(ROOT).join(file).exists())
    };
    calls.filter(is_whole).map(|call| call.trim().to_owned()).collect()
}

#[test]
#[ignore = "needs z3: run scripts/test"]
fn the_examples_run() {
    let examples = examples();
    for name in SUBCOMMANDS {
        assert!(examples.iter().any(|call| call.starts_with(name)), "{name}");
    }
    for call in examples {
        let shortened = match call.split(' ').next() {
            // Whole targets are proved and fuzzed by their own tests.
            Some("verify" | "fuzz") if !call.contains("--rule ") => continue,
            Some("verify") => format!("{call} --no-cache"),
            Some("fuzz") => format!("{call} --cases 100"),
            _ => call,
        };
        gisel(&shortened).unwrap_or_else(|message| panic!("gisel {shortened}\n{message}"));
    }
}
