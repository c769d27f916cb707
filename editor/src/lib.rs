//! The language server and the formatter for gisel's rules, which `gisel lsp` and `gisel fmt` run.
//!
//! The server knows no declaration by heart. It checks the whole target after each edit, and takes
//! heads, options and names from what the generator reports.
#![forbid(unsafe_code)]

mod answer;
mod file;
mod format;
mod index;
mod meaning;
mod proofs;
mod recover;
mod server;
mod tokens;
mod transport;
mod workspace;

pub use format::format;
pub use server::{Options, serve};

/// The parser of expressions keeps every text that a thread has read, until this is called.
fn forget_parsed_text() {
    proc_macro2::extra::invalidate_current_thread_spans();
}

/// The one RON file in a target's folder that holds no rules.
pub const PROFILE: &str = "llc.ron";
