//! Mends the MIR that passes between the two runs of `llc`. docs/languages.md gives the reasons.

mod early_uses;
mod exceptions;
mod expressions;
mod landing_pads;
mod names;
mod variables;

pub use names::plain_names;

use super::round_trip::{Function, SEPARATOR, functions, mark_failed};
use crate::failure::warn;
use exceptions::Tables;
use std::collections::HashSet;

/// Gives functions their exception tables, and warns of each that must be left to LLVM. Also
/// gives the flags that the last run of `llc` then needs.
pub fn before_selection(file_name: &str, mir: &str) -> (String, &'static [&'static str]) {
    let (mut tables, mut lost) = (Tables::new(module(mir)), HashSet::new());
    let mir = rewrite(mir, |function| {
        let reason = match function {
            _ if function.failed => "its passes before selection gave up on it",
            _ if !function.handles_exceptions() => return None,
            _ => match tables.add_to(function) {
                Some(text) => return Some(text),
                None => "MIR text cannot hold its exception tables",
            },
        };
        warn(format!("{file_name}: `{}` is left to LLVM: {reason}", function.name));
        lost.insert(function.name);
        None
    });
    (mark_failed(&mir, |function| lost.contains(function.name)), tables.flags())
}

/// Takes out what `llc` has written but cannot read, or reads slowly.
pub fn after_selection(mir: &[u8]) -> String {
    let mir = rewrite(&String::from_utf8_lossy(mir), |function| match function.failed {
        true => Some(emptied(function)),
        false => variables::one_for_each_object(function.text),
    });
    expressions::numbered(&mir)
}

/// `llc` throws such a body away, but may be unable to read it.
fn emptied(function: &Function) -> String {
    let name = function.text.lines().next().unwrap_or_default();
    format!("{name}\nfailedISel:      true\nbody:             |\n  bb.0:\n...\n")
}

/// Where the first instruction of a body's first block stands, or would.
fn start_of_code(body: &str) -> usize {
    let is_opening = |(index, line): &(usize, &str)| {
        let line = line.trim();
        *index < 2
            || line.is_empty()
            || line.starts_with("successors:")
            || line.starts_with("liveins:")
    };
    let opening = body.split_inclusive('\n').enumerate().take_while(is_opening);
    opening.map(|(_, line)| line.len()).sum()
}

fn module(mir: &str) -> &str {
    mir.split(SEPARATOR).next().unwrap_or_default()
}

/// Replaces the text of each function for which `change` gives another.
fn rewrite<'a>(mir: &'a str, mut change: impl FnMut(&Function<'a>) -> Option<String>) -> String {
    functions(mir).fold(module(mir).to_owned(), |text, function| {
        text + SEPARATOR + change(&function).as_deref().unwrap_or(function.text)
    })
}
