//! Puts back in order what LLVM 22's legalizer gets wrong round an `invoke`.
//!
//! When it changes the type of a phi, it converts each incoming value ahead of the `invoke` that
//! ends the predecessor, even if the value is that call's result.

use super::landing_pads::token;
use std::collections::HashSet;

/// A block's text, with whatever reads the result of its `invoke` too early moved after the call.
pub fn move_after_invoke(block: &str) -> String {
    let lines: Vec<_> = block.split_inclusive('\n').collect();
    let is = |opcode, line: &&str| token(line.trim_start()) == opcode;
    let start = lines.iter().position(|line| is("G_INVOKE_REGION_START", line));
    let end = lines.iter().rposition(|line| is("EH_LABEL", line));
    let Some((start, end)) = start.zip(end).filter(|(start, end)| start < end) else {
        return block.into();
    };
    let mut late: HashSet<_> = lines[start..end].iter().flat_map(|line| results(line)).collect();
    let (moved, kept): (Vec<_>, Vec<_>) = lines[..start].iter().partition(|line| {
        let is_early = !line.contains(" = G_PHI ") && registers(line).any(|reg| late.contains(reg));
        late.extend(results(line).filter(|_| is_early));
        is_early
    });
    [&kept, &lines[start..=end], &moved, &lines[end + 1..]].concat().concat()
}

fn results(line: &str) -> impl Iterator<Item = &str> {
    registers(line.split_once(" = ").map_or("", |(results, _)| results))
}

fn registers(text: &str) -> impl Iterator<Item = &str> {
    let code = text.split('"').next().unwrap_or_default();
    code.split('%').skip(1).map(token).filter(|name| name.starts_with(|c: char| c.is_ascii_digit()))
}
