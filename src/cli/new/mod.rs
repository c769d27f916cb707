//! `gisel new`.

use crate::{failure::Failure, output};
use std::fs;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Example:
  gisel new toy
  gisel select --rules toy toy/sample.mir";

/// What stands for the target's name in the files below.
const PLACEHOLDER: &str = "NAME";
const FILES: [(&str, &str); 4] = [
    ("target.ron", include_str!("target.ron")),
    ("machine.ron", include_str!("machine.ron")),
    ("rules.ron", include_str!("rules.ron")),
    ("sample.mir", include_str!("sample.mir")),
];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A folder that is new or empty; its last part names the target
    #[arg(value_name = "NAME")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<(), Failure> {
    let shown = folder.display();
    let unwritable = |error| Failure::input(format!("cannot write {shown}: {error}"));
    let whole = std::path::absolute(&folder).map_err(unwritable)?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy().replace('-', "_");
    if !matcher_gen::source::is_writable(&name) {
        return Err(Failure::usage(format!(
            "`{name}` cannot name a target: use letters, digits and `_`, no digit first, and no word that RON reserves"
        )));
    }
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Failure::input(format!("{shown} is there already, and is not empty")));
    }
    fs::create_dir_all(&folder).map_err(unwritable)?;
    for (file, text) in FILES {
        output::write(Some(&folder.join(file)), &[text.replace(PLACEHOLDER, &name)])?;
    }
    let (rules, sample) = (as_word(&folder), as_word(&folder.join("sample.mir")));
    let mut text =
        format!("wrote the target {name}. Try:\n  gisel select --rules {rules} {sample}\n");
    text.extend(
        ["check", "verify", "fuzz"].map(|verb| format!("  gisel {verb} --rules {rules}\n")),
    );
    output::write(None, &[text])
}

/// A path as one word of a shell's command, which is no option.
fn as_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into() };
    shlex::try_quote(&path).map_or_else(|_| path.clone(), String::from)
}
