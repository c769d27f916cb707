//! Renames the values and blocks whose names MIR text cannot hold.
//!
//! `llc` writes the name of a block or stack object without quotes, and then cannot read it back.
//! Rust's names are often such, since they may have any letters. A function with no name it cannot
//! find again.

use std::collections::HashSet;
use std::fmt::Write;

/// IR with each odd byte of a local name spelt as `.XX`, and a name for each global. Lines keep their numbers.
pub fn plain_names(ir: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-$._".contains(&byte);
    let types = ir.lines().filter_map(|line| line.strip_prefix("%\"")?.split_once("\" = type "));
    let types: HashSet<_> = types.map(|(name, _)| name).collect();
    let (mut result, mut rest) = (String::with_capacity(ir.len()), ir);
    while let Some(at) = rest.find(['"', ';']) {
        let (before, is_comment) = (&rest[..=at], rest[at..].starts_with(';'));
        let inside = rest[at + 1..].split(if is_comment { '\n' } else { '"' }).next();
        let inside = inside.unwrap_or_default();
        let after = &rest[before.len() + inside.len()..];
        let is_local =
            before.ends_with("%\"") && !types.contains(inside) || after.starts_with("\":");
        push_code(&mut result, before);
        if is_local && !is_comment && !inside.bytes().all(is_plain) {
            result += "odd.";
            for byte in inside.bytes() {
                match byte {
                    _ if byte != b'.' && is_plain(byte) => result.push(byte.into()),
                    _ => _ = write!(result, ".{byte:02X}"),
                }
            }
        } else {
            result += inside;
        }
        // What closes the string or comment.
        let (end, after) = after.split_at(after.len().min(1));
        result += end;
        rest = after;
    }
    push_code(&mut result, rest);
    result
}

/// Adds IR that is outside strings and comments, with `@0` named much as LLVM would in an object.
fn push_code(result: &mut String, code: &str) {
    let mut pieces = code.split('@');
    *result += pieces.next().unwrap_or_default();
    for piece in pieces {
        let is_number = piece.starts_with(|first: char| first.is_ascii_digit());
        *result += if is_number { "@__unnamed." } else { "@" };
        *result += piece;
    }
}
