//! Spells out common intrinsics that the ARM and MIPS legalizers refuse.

use super::body::{Body, Line};
use super::call::Call;
use super::words::words;

/// The most bytes that are copied or cleared in line, a word at a time.
const INLINE_BYTES: u32 = 32;
const LIBRARY: [(&str, &str); 3] = [("memcpy", "ptr"), ("memmove", "ptr"), ("memset", "i8")];

/// Turns integer minima, maxima and absolute values into selects.
pub fn extremes(body: &mut Body) {
    replace_calls(body, |operation, ty, call, id| {
        ty.strip_prefix('i')?.parse::<u32>().ok()?;
        let ([a, b], result) = (call.arguments.first_chunk()?, call.result?);
        let (a, b, at) = (a.value, b.value, &call.location);
        let choose = |predicate, bound, other: &str| {
            vec![
                format!("%$first.{id} = icmp {predicate} {ty} {a}, {bound}{at}"),
                format!("{result} = select i1 %$first.{id}, {ty} {a}, {ty} {other}{at}"),
            ]
        };
        Some(match operation {
            "smin" => choose("slt", b, b),
            "smax" => choose("sgt", b, b),
            "umin" => choose("ult", b, b),
            "umax" => choose("ugt", b, b),
            "abs" => {
                let negated = format!("%$negated.{id}");
                [vec![format!("{negated} = sub {ty} 0, {a}{at}")], choose("sge", "0", &negated)]
                    .concat()
            }
            _ => return None,
        })
    });
}

/// Turns copies and fills of memory into a few word accesses, or else calls of the C library.
pub fn blocks(body: &mut Body) {
    replace_calls(body, |operation, types, call, id| {
        let (_, source_type) = LIBRARY.iter().find(|(name, _)| *name == operation)?;
        let [to, from, size, volatile] = call.arguments.first_chunk()?;
        let (bytes, at) = (size.value.parse::<u32>().ok(), &call.location);
        match types.trim_start_matches("p0.") {
            "i32" => {}
            "i64" if bytes.is_some() => {}
            _ => return None,
        }
        let in_words =
            |bytes: &u32| *bytes <= INLINE_BYTES && bytes.is_multiple_of(4) && to.align >= 4;
        let words = bytes.filter(|bytes| in_words(bytes) && volatile.value == "false");
        let (destination, source) = (to.value, from.value);
        Some(match words.map(|bytes| format!("[{} x i32]", bytes / 4)) {
            Some(ty) if operation == "memset" && source == "0" => {
                vec![format!("store {ty} zeroinitializer, ptr {destination}, align 4{at}")]
            }
            Some(ty) if from.align >= 4 => vec![
                format!("%$words.{id} = load {ty}, ptr {source}, align 4{at}"),
                format!("store {ty} %$words.{id}, ptr {destination}, align 4{at}"),
            ],
            _ => vec![format!(
                "call void @{operation}(ptr {destination}, {source_type} {source}, i32 {}){at}",
                size.value
            )],
        })
    });
}

/// Declares the functions that [`blocks`] has called, unless the module has them.
pub fn declare_library(ir: &mut String) {
    for (name, source_type) in LIBRARY {
        let callee = format!(" @{name}(");
        let introduces = |line: &str| line.starts_with("de") && line.contains(&callee);
        if ir.contains(&callee) && !ir.lines().map(str::trim_start).any(introduces) {
            *ir += &format!("\ndeclare void{callee}ptr, {source_type}, i32)\n");
        }
    }
}

/// Offers each call of `@llvm.OPERATION.TYPES` to `replace`, with a number for new names.
fn replace_calls(body: &mut Body, replace: fn(&str, &str, &Call, usize) -> Option<Vec<String>>) {
    let replacement = |line: &Line, id| {
        let text = &*line.text;
        let (at, callee) = words(text).find(|(_, word)| word.starts_with('@'))?;
        let (operation, types) = callee.strip_prefix("@llvm.")?.split_once('.')?;
        replace(operation, types, &Call::parse(&text[..at], &text[at + callee.len()..])?, id)
    };
    for (id, line) in body.lines.iter_mut().enumerate() {
        if let Some(instructions) = replacement(line, id) {
            line.replace(&instructions);
        }
    }
}
