//! Counting and comparing the instructions in object files.

use crate::{Artifact, Cache, process};
use anyhow::Result;
use std::{collections::BTreeMap, fs, process::Command};

/// Instruction counts by some name.
pub type Counts = BTreeMap<String, i64>;

/// The instructions of an object file, without the no-ops that align its code.
#[derive(Debug, Default)]
pub struct Size {
    /// How many each function has.
    pub functions: Counts,
    /// How many there are of each mnemonic.
    pub mnemonics: Counts,
}

impl Size {
    /// Counts an object file's instructions.
    pub fn of(cache: &Cache, object: &Artifact) -> Result<Self> {
        let mut size = Self::default();
        for (function, instruction) in instructions(&disassemble(cache, object)?) {
            let mnemonic = instruction.split_whitespace().next().unwrap_or_default();
            *size.functions.entry(function.into()).or_default() += 1;
            *size.mnemonics.entry(mnemonic.into()).or_default() += 1;
        }
        Ok(size)
    }

    /// How many instructions there are in all.
    pub fn total(&self) -> i64 {
        self.functions.values().sum()
    }

    /// Adds another program's counts, with its name before each of its functions.
    pub fn add(&mut self, program: &str, other: &Self) {
        for (function, count) in &other.functions {
            *self.functions.entry(format!("{program} {function}")).or_default() += count;
        }
        for (mnemonic, count) in &other.mnemonics {
            *self.mnemonics.entry(mnemonic.clone()).or_default() += count;
        }
    }
}

/// The names whose counts differ, as (name, ours, theirs), with our largest excess first.
pub fn differences<'a>(ours: &'a Counts, theirs: &'a Counts) -> Vec<(&'a str, i64, i64)> {
    let count = |counts: &Counts, name| counts.get(name).copied().unwrap_or(0);
    let names = ours.keys().chain(theirs.keys().filter(|name| !ours.contains_key(*name)));
    let rows = names.map(|name| (name.as_str(), count(ours, name), count(theirs, name)));
    let mut rows: Vec<_> = rows.filter(|(_, ours, theirs)| ours != theirs).collect();
    rows.sort_by_key(|(_, ours, theirs)| theirs - ours);
    rows
}

/// One function's instructions, a line each.
pub fn listing(cache: &Cache, object: &Artifact, function: &str) -> Result<Vec<String>> {
    let text = disassemble(cache, object)?;
    let own = instructions(&text).filter(|(name, _)| *name == function);
    Ok(own.map(|(_, instruction)| instruction.replace('\t', " ")).collect())
}

fn disassemble(cache: &Cache, object: &Artifact) -> Result<String> {
    let flags = ["-d", "--no-show-raw-insn", "--no-leading-addr"];
    let listing = cache.step(&[&["objdump", &object.hash], &flags[..]].concat(), |out| {
        let text = process::stdout(Command::new("llvm-objdump-22").args(flags).arg(&object.path))?;
        Ok(fs::write(out, text)?)
    });
    listing?.text()
}

/// Each instruction of a disassembly, with the name of its function.
fn instructions(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut function = "";
    listing.lines().filter_map(move |line| {
        if let Some(label) = line.strip_prefix('<').and_then(|rest| rest.strip_suffix(">:")) {
            if !label.starts_with(".L") {
                function = label;
            }
            return None;
        }
        let instruction = line.strip_prefix([' ', '\t'])?.trim();
        let is_padding = instruction.trim_start_matches("s_").starts_with("nop")
            || instruction.starts_with(['#', '.']);
        (!is_padding && !instruction.is_empty()).then_some((function, instruction))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_labels_and_padding_are_not_counted() {
        let listing = "x.o:\tfile format elf64\n\n<f>:\n  \tli\ta0, 1\n\n<.Lpcrel_hi0>:\n  \tret\n  \
                       \tnopw\t(%rax)\n\t\t...\n<g>:\n  \tret\n";
        let found: Vec<_> = instructions(listing).collect();
        assert_eq!(found, [("f", "li\ta0, 1"), ("f", "ret"), ("g", "ret")]);
    }
}
