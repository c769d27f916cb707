//! The records of `callSites` and `calledGlobals`, which name an instruction by its position.

use super::yaml::{self, Section};
use super::{Error, Parsed, cursor::Cursor};
use crate::ir::{Block, Function, Inst};
use alloc::{string::String, string::ToString, vec, vec::Vec};
use core::ops::Range;

const KEYS: [&str; 2] = ["bb", "offset"];

/// One record.
pub(super) struct Site {
    /// Its bytes, up to the next record.
    span: Range<usize>,
    /// The value of each of [`KEYS`], and its bytes.
    numbers: [Option<(u32, Range<usize>)>; 2],
    inst: Inst,
}

/// Reads a list of records, and finds the instruction of each in a function that was just read.
pub(super) fn read(text: &str, list: &Section, function: &Function) -> Parsed<Vec<Site>> {
    let mut sites = records(list.cursor(text))?;
    for site in &mut sites {
        let fault = |message| Error::new(site.span.start..site.span.start + 1, message);
        let [Some((block, _)), Some((offset, _))] = site.numbers else {
            return Err(fault("this record needs `bb` and `offset`"));
        };
        // So far, a block's instructions have the ids that follow that of its head.
        let head = function.blocks.get(block as usize).map(|data| data.head);
        let inst = head.and_then(|head| head.0.checked_add(offset)?.checked_add(1));
        let is_there = |&inst: &u32| {
            function.insts.get(inst as usize).is_some_and(|data| data.block == Block(block))
        };
        site.inst = Inst(inst.filter(is_there).ok_or_else(|| fault("this names no instruction"))?);
    }
    Ok(sites)
}

/// A record starts at a dash in the column of the first, or at a brace in the outer brackets.
fn records(mut cursor: Cursor) -> Parsed<Vec<Site>> {
    let (mut sites, mut depth, mut first_column) = (Vec::<Site>::new(), 0usize, None);
    yaml::skip_filler(&mut cursor);
    let is_flow = cursor.peek() == b'[';
    while !cursor.is_done() {
        let (start, byte) = (cursor.at, cursor.peek());
        let indent = || cursor.text[..start].bytes().rev().take_while(|&byte| byte == b' ').count();
        let opens = match byte {
            b'-' if depth == 0 => *first_column.get_or_insert_with(indent) == indent(),
            _ => is_flow && depth == 1 && byte == b'{',
        };
        if opens {
            sites.push(Site { span: start..start, numbers: [None, None], inst: Inst::NONE });
        }
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if matches!(byte, b'-' | b'[' | b'{' | b']' | b'}' | b',') {
            cursor.at += 1;
        } else if let Ok(key) = yaml::key(&mut cursor) {
            if let Some((key, site)) = KEYS.iter().position(|own| *own == key).zip(sites.last_mut())
            {
                let value = yaml::scalar(&mut cursor, depth > 0)?;
                site.numbers[key] = Some((yaml::number(value)?, value.at..value.text.len()));
            }
        } else {
            cursor.at = start;
            yaml::scalar(&mut cursor, depth > 0)?;
        }
        yaml::skip_filler(&mut cursor);
        if let Some(site) = sites.last_mut().filter(|_| !is_flow || depth > 0) {
            // The line that follows the list is the next key's.
            site.span.end = match cursor.is_done() {
                true => yaml::without_filler(cursor.text).trim_ascii_end().len().max(start),
                false => cursor.at,
            };
        }
    }
    Ok(sites)
}

/// The edits that make each record name its instruction again, or remove it if that has gone.
pub(super) fn edits(sites: &[Site], function: &Function) -> Vec<(Range<usize>, String)> {
    let mut positions = vec![None; function.inst_limit()];
    for (number, block) in function.layout().enumerate() {
        for (offset, inst) in function.insts(block).enumerate() {
            positions[inst.0 as usize] = Some([number, offset]);
        }
    }
    let mut edits = Vec::new();
    for site in sites {
        match positions.get(site.inst.0 as usize).copied().flatten() {
            None => edits.push((site.span.clone(), String::new())),
            Some(position) => {
                let numbers = site.numbers.iter().flatten().zip(position);
                edits.extend(numbers.map(|((_, bytes), new)| (bytes.clone(), new.to_string())));
            }
        }
    }
    edits
}
