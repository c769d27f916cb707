//! Renames what MIR text cannot name.
//!
//! `llc` writes the name of a block or stack object without quotes, and then cannot read it back.
//! Rust's names are often such, since they may have any letters. A function with no name it cannot
//! find again.

use super::edits::Edits;
use llvm_reader::{Body, Module, Name};
use std::collections::HashMap;

/// Much as LLVM would name it in an object.
pub fn for_unnamed(number: u32) -> String {
    format!("__unnamed.{number}")
}

fn is_odd(name: &Name, is_global: bool) -> bool {
    if is_global { name.bytes().is_none() } else { !name.is_plain() && name.bytes() != Some(b"") }
}

pub fn declares_odd(module: &Module) -> bool {
    module.globals.iter().any(|global| is_odd(&global.name, true))
        || module.types.names().any(|name| is_odd(name, false))
}

pub fn defines_odd(body: Body) -> bool {
    body.locals.iter().any(|local| is_odd(&local.name, false))
}

pub fn made_plain(module: &Module) -> String {
    let (mut edits, mut numbers) = (Edits::new(module), HashMap::new());
    for (name, span, _) in module.mentions().filter(|(name, _, is_global)| is_odd(name, *is_global))
    {
        let next = numbers.len();
        match name {
            Name::Number(number) => edits.replace(span, for_unnamed(number)),
            _ => edits.replace(span, format!("odd$.{}", numbers.entry(name).or_insert(next))),
        }
    }
    edits.apply()
}
