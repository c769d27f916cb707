//! Moves the expressions of debug values into the module.
//!
//! `llc` copies all of the module's metadata for each `!DIExpression(..)` that it reads in a function,
//! which takes minutes on a large program. A node's number costs it nothing.

use super::documents::{Function, module_end, rewrite};
use std::collections::BTreeMap;

const OPENING: &str = "!DIExpression(";
/// Above the number of any node in a file of the size that can be read.
const FIRST_NUMBER: usize = 1 << 30;

/// MIR in which each function names its expressions by number.
pub fn numbered(mir: &str) -> String {
    let mut numbers = BTreeMap::new();
    let mut mir = rewrite(mir, |function| Some(with_numbers(function, &mut numbers)));
    let nodes = numbers.iter().map(|(text, number)| format!("\n  !{number} = {OPENING}{text})"));
    if let Some(end) = module_end(&mir) {
        mir.insert_str(end, &nodes.collect::<String>());
    }
    mir
}

fn with_numbers<'a>(function: &Function<'a>, numbers: &mut BTreeMap<&'a str, usize>) -> String {
    let mut result = String::with_capacity(function.text.len());
    for line in function.text.split_inclusive('\n') {
        let is_debug = line.starts_with("    DBG_") || line.contains(" debug-info-expression: ");
        let parts = is_debug.then(|| line.split_once(OPENING)).flatten();
        match parts.and_then(|(before, rest)| Some((before, rest.split_once(')')?))) {
            Some((before, (text, after))) => {
                let next = FIRST_NUMBER + numbers.len();
                result += &format!("{before}!{}{after}", numbers.entry(text).or_insert(next));
            }
            None => result += line,
        }
    }
    result
}
