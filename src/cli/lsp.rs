//! `gisel lsp`.

use crate::failure::Failure;

const EXAMPLES: &str = "\
Example, as the command that an editor starts:
  gisel lsp

docs/how-to/editor.md has the set-up for VS Code, Neovim and Helix.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Some editors pass this; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run() -> Result<(), Failure> {
    let options =
        rule_editor::Options { bundled: gisel::RULES, cache: crate::verify::cache_folder() };
    rule_editor::serve(options).map_err(Failure::input)
}
