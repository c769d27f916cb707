//! The table from which the Itanium ABI's personality functions find landing pads.
//!
//! It has a header, the ranges of code that hold calls, chains of *actions* that each name a type or
//! a filter, the addresses of the types counted backwards, and the lists of the filters.

use super::{Input, Pen};
use crate::compiled::ExceptionTable;
use crate::encode::{Arg, Label};
use crate::error::{Error, Result};
use alloc::{collections::BTreeMap, vec::Vec};
use matcher_runtime::ir::{Clause, GlobalId, Landing};
use matcher_runtime::table::Span;

const OMITTED: u8 = 0xff;
const ADDRESS: u8 = 0x00;
const LEB128: u8 = 0x01;

/// A call that has a landing pad.
pub struct CallSite {
    start: Label,
    end: Label,
    pad: Label,
    landing: u32,
}

impl Pen<'_, '_> {
    pub(super) fn call(
        &mut self,
        lines: Span,
        callee: Arg,
        node: usize,
        landing: Option<u32>,
    ) -> Result<()> {
        let Some(landing) = landing else { return self.lines(lines, &[callee], None) };
        let start = self.assembler.here();
        self.lines(lines, &[callee], None)?;
        let pad = self.label(self.input.program.graph.successors.of(node)[1].0);
        self.notes.calls.push(CallSite { start, end: self.assembler.here(), pad, landing });
        Ok(())
    }
}

fn unsigned(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn signed(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}

#[derive(Default)]
struct Actions {
    chains: Vec<u8>,
    filters: Vec<u8>,
    known: BTreeMap<Vec<i64>, u64>,
}

impl Actions {
    /// One more than the offset of a landing's chain, or 0 if it only cleans up.
    fn add(&mut self, landing: &Landing) -> u64 {
        if landing.clauses.is_empty() {
            return 0;
        }
        let selector = |clause: &Clause| match clause {
            Clause::Catch(ty) => i64::from(*ty),
            Clause::Filter(types) => {
                let selector = -1 - self.filters.len() as i64;
                types.iter().chain(&[0]).for_each(|&ty| unsigned(&mut self.filters, ty.into()));
                selector
            }
        };
        let selectors: Vec<_> =
            landing.clauses.iter().map(selector).chain(landing.cleanup.then_some(0)).collect();
        *self.known.entry(selectors).or_insert_with_key(|selectors| {
            let first = self.chains.len() as u64 + 1;
            for (at, &selector) in selectors.iter().enumerate() {
                signed(&mut self.chains, selector);
                // The distance to the next action, from this byte.
                self.chains.push(u8::from(at + 1 < selectors.len()));
            }
            first
        })
    }
}

pub fn table(
    input: &Input,
    calls: &[CallSite],
    personality: GlobalId,
    offset: &dyn Fn(Label) -> u32,
    size: u32,
) -> Result<ExceptionTable> {
    let (mut actions, mut ranges, mut covered) = (Actions::default(), Vec::new(), 0);
    let mut range = |start: u32, end: u32, pad: u32, action: u64| {
        if start < end {
            [start.into(), (end - start).into(), pad.into(), action]
                .into_iter()
                .for_each(|field| unsigned(&mut ranges, field));
        }
    };
    // An exception in code that no range covers would end the program.
    for call in calls {
        let landing = input.function.landings().get(call.landing as usize);
        let action = actions.add(
            landing
                .ok_or_else(|| Error::invalid("a call names a landing that the function lacks"))?,
        );
        range(covered, offset(call.start), 0, 0);
        covered = offset(call.end);
        range(offset(call.start), covered, offset(call.pad), action);
    }
    range(covered, size, 0, 0);

    let mut body = alloc::vec![LEB128];
    unsigned(&mut body, ranges.len() as u64);
    body.extend(ranges.iter().chain(&actions.chains));
    let (descriptions, word) = (input.function.exception_types(), input.machine.word as usize);
    if descriptions.iter().flatten().chain([&personality]).any(|&id| input.module.get(id).is_none())
    {
        return Err(Error::invalid("the module lacks a personality or the type of an exception"));
    }
    if actions.chains.is_empty() {
        return Ok(ExceptionTable {
            bytes: [&[OMITTED, OMITTED], &body[..]].concat(),
            types: Vec::new(),
            personality,
        });
    }
    // The distance to the end of the types takes five bytes whatever it is, so that they can be aligned.
    const HEADER: usize = 7;
    let end = (HEADER + body.len()).next_multiple_of(word) + descriptions.len() * word;
    let mut bytes = alloc::vec![OMITTED, ADDRESS];
    bytes.extend(
        (0..5).map(|at| ((end - HEADER) >> (7 * at)) as u8 & 0x7f | if at < 4 { 0x80 } else { 0 }),
    );
    bytes.extend(body);
    bytes.resize(end, 0);
    bytes.extend(actions.filters);
    let types = (1..)
        .zip(descriptions)
        .filter_map(|(number, own)| Some(((end - number * word) as u32, (*own)?)));
    Ok(ExceptionTable { bytes, types: types.collect(), personality })
}
