//! Ways round the gaps and faults in LLVM 22's MIPS passes before selection.

use super::body::{Body, Line, Phi};
use super::call::{items, location};
use super::{mark_failed, words::words};
use std::collections::{BTreeSet, HashSet};

const HALVES: [&str; 2] = ["low", "high"];

/// Makes null pointers from the integer 0, since the legalizer refuses a pointer constant.
pub fn null_pointers(body: &mut Body) {
    let mut defined = HashSet::new();
    for number in 0..body.lines.len() {
        let text = body.lines[number].text.clone();
        let mut null = |body: &mut Body, at: usize| {
            if defined.insert(at) {
                body.lines[at].add(&format!("%$null.{at} = inttoptr i32 0 to ptr"));
            }
            format!("%$null.{at}")
        };
        if let Some(Phi { result, inputs }) = Phi::parse(&text, "ptr") {
            let inputs = inputs.iter().map(|&(value, block)| match body.exit(block) {
                Some(exit) if value == "null" => format!("[ {}, {block} ]", null(body, exit)),
                _ => format!("[ {value}, {block} ]"),
            });
            let inputs = inputs.collect::<Vec<_>>().join(", ");
            body.lines[number].text = format!("  {result} = phi ptr {inputs}").into();
        } else if let Some(pieces) = split_at_nulls(&body.lines[number], &text) {
            body.lines[number].text = pieces.join(&null(body, number)).into();
        }
    }
}

/// The text round the nulls that are operands of the instruction, and not parts of a constant.
fn split_at_nulls<'a>(line: &Line, text: &'a str) -> Option<Vec<&'a str>> {
    let takes_values = matches!(line.opcode()?, "store" | "icmp" | "select" | "ret" | "call");
    if !takes_values || text.contains("addrspace") || text.contains("@llvm.") {
        return None;
    }
    let (mut pieces, mut start, mut scanned, mut open) = (Vec::new(), 0, 0, Vec::new());
    for (at, _) in words(text).filter(|&(_, word)| word == "null") {
        for (bracket, character) in (scanned..).zip(text[scanned..at].bytes()) {
            match character {
                // LLVM prints a space before the brackets of a constant, and none before arguments.
                b'(' | b'[' | b'{' | b'<' => open.push(text[..bracket].ends_with([' ', '<'])),
                b')' | b']' | b'}' | b'>' => drop(open.pop()),
                _ => {}
            }
        }
        scanned = at;
        if matches!(open[..], [] | [false]) {
            pieces.push(&text[start..at]);
            start = at + "null".len();
        }
    }
    pieces.push(&text[start..]);
    (pieces.len() > 1).then_some(pieces)
}

/// Turns jump tables off in a function that switches on more than 32 bits. The IR translator would
/// cut the index to a pointer's width before it checks the bounds.
pub fn wide_switches(body: &mut Body) {
    let is_wide = |line: &Line| {
        let ty = line.text.trim_start().strip_prefix("switch i")?.split(' ').next()?;
        ty.parse::<u32>().ok().filter(|&bits| bits > 32)
    };
    if body.lines.iter().find_map(is_wide).is_some() {
        body.add_attribute("\"no-jump-tables\"=\"true\"");
    }
}

/// Splits each `phi i64` into two of `i32`. RegBankSelect does that too, but in a loop of one block
/// it then visits an instruction that it has freed.
pub fn wide_phis(body: &mut Body) {
    let (mut joins, mut renamed) = (Vec::new(), HashSet::new());
    for id in 0..body.lines.len() {
        if body.lines[id].opcode().is_some_and(|word| word != "phi" && !word.ends_with(':')) {
            // What is added for a branch may read a join, so the joins go first.
            body.lines[id].added.insert_str(0, &joins.drain(..).collect::<String>());
        }
        let text = body.lines[id].text.clone();
        let Some(Phi { result, inputs }) = Phi::parse(&text, "i64") else { continue };
        let exits: Option<Vec<_>> = inputs.iter().map(|(_, block)| body.exit(block)).collect();
        let is_numbered = result[1..].parse::<u32>().is_ok();
        let Some(exits) = exits.filter(|_| !is_numbered || !body.has_numbered_types) else {
            continue;
        };
        let (mut lists, mut seen) = ([Vec::new(), Vec::new()], HashSet::new());
        for ((value, block), exit) in inputs.into_iter().zip(exits) {
            let (steps, halves) = split(value, &format!("{id}.{exit}"));
            if seen.insert(exit) {
                steps.iter().for_each(|step| body.lines[exit].add(step));
            }
            for (list, half) in lists.iter_mut().zip(halves) {
                list.push(format!("[ {half}, {block} ]"));
            }
        }
        let [lows, highs] = lists.map(|list| list.join(", "));
        body.lines[id].text =
            format!("  %$low.{id} = phi i32 {lows}  %$high.{id} = phi i32 {highs}").into();
        joins.extend(join(result, id).map(|step| format!("  {step}")));
        // Numbers must ascend, and the join comes after the other phis.
        renamed.extend(is_numbered.then(|| result.to_owned()));
    }
    for line in body.lines.iter_mut().filter(|_| !renamed.is_empty()) {
        line.added = rename(&line.added, &renamed);
        line.text = rename(&line.text, &renamed).into();
    }
}

/// Splits each `select` of `i64` into two of `i32`. RegBankSelect may put the whole in the bank of
/// 32-bit registers, and otherwise sends it through the floating-point unit.
pub fn wide_selects(body: &mut Body) {
    for (id, line) in body.lines.iter_mut().enumerate() {
        let halved = |text: &str| {
            let (result, operands) = text.split_once(" = select ")?;
            let operands: Vec<_> = items(operands).collect();
            let ([condition, yes, no], tail) = operands.split_first_chunk()?;
            let at = location(&tail.join(" "))?;
            let (mut steps, yes) = split(yes.strip_prefix("i64 ")?, &format!("{id}.yes"));
            let (more, no) = split(no.strip_prefix("i64 ")?, &format!("{id}.no"));
            steps.extend(more);
            for ((half, yes), no) in HALVES.iter().zip(yes).zip(no) {
                steps.push(format!("%${half}.{id} = select {condition}, i32 {yes}, i32 {no}{at}"));
            }
            steps.extend(join(result.trim(), id));
            (words(result).count() == 1).then_some(steps)
        };
        if let Some(steps) = halved(&line.text) {
            line.replace(&steps);
        }
    }
}

/// The instructions that take an `i64` apart, and its halves. `id` keeps the new names apart.
fn split(value: &str, id: &str) -> (Vec<String>, [String; 2]) {
    if let Ok(constant) = value.parse::<i64>() {
        return (Vec::new(), [constant, constant >> 32].map(|half| (half as i32).to_string()));
    }
    let steps = vec![
        format!("%$low.{id} = trunc i64 {value} to i32"),
        format!("%$down.{id} = lshr i64 {value}, 32"),
        format!("%$high.{id} = trunc i64 %$down.{id} to i32"),
    ];
    (steps, HALVES.map(|half| format!("%${half}.{id}")))
}

/// The instructions that make `result` from `%$low.ID` and `%$high.ID`.
fn join(result: &str, id: usize) -> [String; 4] {
    [
        format!("%$low.{id}.wide = zext i32 %$low.{id} to i64"),
        format!("%$high.{id}.wide = zext i32 %$high.{id} to i64"),
        format!("%$up.{id} = shl i64 %$high.{id}.wide, 32"),
        format!("{result} = or i64 %$low.{id}.wide, %$up.{id}"),
    ]
}

fn rename(text: &str, values: &HashSet<String>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (at, _) in words(text).filter(|(_, word)| values.contains(*word)) {
        result.extend([&text[copied..at], "%$joined."]);
        copied = at + 1;
    }
    result + &text[copied..]
}

/// Puts right the MIR that reaches the selector.
pub fn mend(mir: &str) -> String {
    // RegBankSelect misses registers in the loops that 64-bit atomic updates become, and says nothing.
    mark_failed(&argument_uses(mir), |function| {
        function.text.contains(":_(s32) = G_UNMERGE_VALUES")
    })
}

/// Makes each call in MIR read the argument registers that are set for it. Call lowering forgets
/// those that hold a double, and a later pass would then delete the copies.
fn argument_uses(mir: &str) -> String {
    const LAST_DEF: &str = "implicit-def $sp";
    let (mut result, mut set) = (String::with_capacity(mir.len()), BTreeSet::new());
    for line in mir.split_inclusive('\n') {
        let first = line.split_whitespace().next().unwrap_or_default();
        match (first, line.split_once(LAST_DEF)) {
            ("JAL" | "JALRPseudo", Some((head, tail))) => {
                result.extend([head, LAST_DEF]);
                let uses = set.iter().map(|register| format!(", implicit {register}"));
                result.extend(uses.filter(|operand| !tail.contains(operand)));
                result += tail;
                continue;
            }
            ("ADJCALLSTACKDOWN", _) => set.clear(),
            ("$a0" | "$a1" | "$a2" | "$a3", _) => drop(set.insert(first)),
            _ => {}
        }
        result += line;
    }
    result
}
