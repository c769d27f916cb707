//! Grouping the instructions that could not be selected by their shape.

use crate::{Selection, process};
use anyhow::Result;
use std::collections::BTreeMap;

/// How often each shape stopped a function, with one place where it did.
#[derive(Debug, Default)]
pub struct Causes(BTreeMap<String, (usize, String)>);

impl Causes {
    /// Adds the instructions that the selector's warnings point at.
    pub fn add(&mut self, selection: &Selection) -> Result<()> {
        let mir = process::read(&selection.input)?;
        let lines: Vec<_> = mir.lines().collect();
        let file = format!("{}:", selection.input.display());
        for after_file in selection.messages.split(&file).skip(1) {
            let digits = after_file.split(|c: char| !c.is_ascii_digit()).next();
            let number = digits.and_then(|digits| digits.parse().ok());
            if let Some(number) = number.filter(|number| (1..=lines.len()).contains(number)) {
                let first = || (0, format!("{file}{number}"));
                self.0.entry(shape(&lines, number - 1)).or_insert_with(first).0 += 1;
            }
        }
        Ok(())
    }

    /// (count, shape, example), the most frequent first.
    pub fn rows(&self) -> Vec<(usize, &str, &str)> {
        let mut rows: Vec<_> =
            self.0.iter().map(|(shape, (count, place))| (*count, &**shape, &**place)).collect();
        rows.sort_by_key(|&(count, ..)| std::cmp::Reverse(count));
        rows
    }
}

/// An instruction with each register replaced by its bank and type, and particulars left out.
fn shape(lines: &[&str], index: usize) -> String {
    let start = lines[..index].iter().rposition(|line| line.starts_with("body:")).unwrap_or(0);
    let body = || lines[start..].iter().take_while(|line| **line != "...");
    let (instruction, access) = lines[index].split_once(" :: ").unwrap_or((lines[index], ""));
    let instruction = instruction.split(", debug-location").next().unwrap_or(instruction);
    let words = instruction.split_whitespace().filter_map(|word| {
        let word = word.trim_end_matches(',');
        Some(match word.as_bytes() {
            [b'%', b'0'..=b'9', ..] => {
                let defined = format!(" {}:", word.split([':', '(']).next()?);
                let kind = body().find_map(|line| line.split_once(&defined));
                kind.map_or(word, |(_, kind)| kind.split_inclusive(')').next().unwrap_or(kind))
            }
            [b'%', ..] => word.split('.').next()?,
            [b'@', ..] => "@symbol",
            [b'-' | b'0'..=b'9', ..] => "N",
            _ if ["nsw", "nuw", "nusw", "inbounds", "exact", "disjoint"].contains(&word) => {
                return None;
            }
            _ => word,
        })
    });
    let access = access.split_inclusive(')').next();
    words.chain(access).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shape_has_banks_and_types_but_no_numbers() {
        let lines = [
            "body: |",
            "    %1:gprb(p0) = COPY $x10",
            "    %12:fprb(s32) = G_LOAD %1(p0), debug-location !7 :: (load (s32) from %ir.a)",
        ];
        assert_eq!(super::shape(&lines, 2), "fprb(s32) = G_LOAD gprb(p0) (load (s32)");
    }
}
