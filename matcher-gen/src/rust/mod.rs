//! Writes a table as Rust.
//!
//! Build scripts call [`Build`]. The module that it writes holds:
//!
//! - `TARGET`, a `static` that needs no set-up when the program runs;
//! - constants, in the modules `opcode`, `class`, `bank`, `reg`, `subreg`, `feature`, `intrinsic`
//!   and `symbol_flag`. Opcodes are spelt as declared and the rest in upper case;
//! - if the rules declare hooks, the trait `Hooks` and its `Adapter`.

mod build;
mod constants;
mod hooks;
mod names;
mod table;

pub use build::{Build, BuildError, Built};

use crate::model::Model;
use matcher_runtime::Target;
use proc_macro2::TokenStream;

/// The body of a module for a target that was compiled from `model`. It needs only the crate
/// `matcher_runtime` and `alloc`.
#[doc(hidden)]
pub fn emit(model: &Model, target: &Target) -> String {
    let header = "// Written by matcher-gen. Edit the rules, not this file.\n".to_owned();
    let items =
        constants::modules(model).into_iter().chain(hooks::items(model).into_iter().map(format));
    let mut text: String = [header].into_iter().chain(items).map(|part| part + "\n").collect();
    table::statics(target.table(), &mut text);
    text
}

fn format(items: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(items).expect("names are valid identifiers"))
}
