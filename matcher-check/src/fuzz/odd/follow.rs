//! Runs a whole function, generic or selected, through its branches and phis.

use crate::semantics::{Datum, Event, Semantics, State};
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Block, Function};
use std::collections::BTreeSet;

/// The address that a function is given, and how far its memory goes from there.
pub const BASE: u64 = 0x5000_0000;
pub const SIZE: u64 = 1 << 20;
const MAX_STEPS: usize = 100_000;

/// Why a run did not reach a return.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// It calls a library, runs long, or has an instruction with no semantics.
    Unknown,
    Undefined,
}

/// Runs to the return, and gives the addresses that were read.
pub fn follow(
    semantics: &mut Semantics,
    function: &Function,
    state: &mut State,
) -> Result<BTreeSet<u64>, Halt> {
    let (mut block, mut previous, mut read, mut steps) = (Block(0), Block(0), BTreeSet::new(), 0);
    while steps < MAX_STEPS {
        let (mut phis, mut taken) = (Vec::new(), None);
        for inst in function.insts(block) {
            steps += 1;
            let (opcode, inputs) = (function.opcode(inst), function.inputs(inst));
            let def = function.defs(inst).first().and_then(|def| def.as_reg());
            if !matches!(opcode, G_PHI | PHI) {
                phis.drain(..).for_each(|(def, value)| state.set_reg(def, value));
            }
            let mut value_of =
                |operand| semantics.read(function, operand, state).map_err(|_| Halt::Unknown);
            match opcode {
                G_ARGUMENTS => {
                    def.into_iter().for_each(|def| state.set_reg(def, Datum::new(BASE.into())))
                }
                G_RETURN => return Ok(read),
                G_CALL => return Err(Halt::Unknown),
                G_PHI | PHI => {
                    let pair = inputs.chunks(2).find(|pair| pair[1].as_block() == Some(previous));
                    phis.extend(def.zip(Some(value_of(pair.ok_or(Halt::Undefined)?[0])?)));
                }
                G_SWITCH => {
                    let bits = function
                        .reg_of(inputs[0])
                        .map_or(0, |reg| semantics.model().bits(reg.ty()));
                    let value = state.reg(inputs[0].as_reg().ok_or(Halt::Unknown)?);
                    let value = value.part(0, bits).known().ok_or(Halt::Undefined)?;
                    let value = Some(matcher_runtime::expr::signed(value, bits));
                    let case = inputs[2..].chunks(2).find(|case| function.number(case[0]) == value);
                    taken = case.map_or(inputs[1], |case| case[1]).as_block();
                }
                G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE | G_MEMSET => {
                    let [to, from, size] =
                        [value_of(inputs[0])?, value_of(inputs[1])?, value_of(inputs[2])?];
                    let [to, source, size] = [&to, &from, &size].map(|own| own.bits.word() as u64);
                    for at in 0..size {
                        let byte = if opcode == G_MEMSET {
                            from.clone()
                        } else {
                            state.load(source + at, 8)
                        };
                        read.extend((opcode != G_MEMSET).then_some(source + at));
                        state.store(to + at, 8, &byte);
                    }
                }
                _ => {
                    let outcome =
                        semantics.step(function, inst, state).map_err(|_| Halt::Unknown)?;
                    if outcome.undefined {
                        return Err(Halt::Undefined);
                    }
                    for event in outcome.events {
                        match event {
                            Event::Load { address, bits, .. } => {
                                read.extend(address..address.saturating_add((bits / 8).into()))
                            }
                            Event::Branch(to) => taken = taken.or(Some(Block(to as u32))),
                            _ => {}
                        }
                    }
                }
            }
            if taken.is_some() {
                break;
            }
        }
        phis.into_iter().for_each(|(def, value)| state.set_reg(def, value));
        let next = taken.or_else(|| function.blocks().skip_while(|&own| own != block).nth(1));
        let next = next.filter(|next| function.successors(block).contains(next));
        (previous, block) = (block, next.ok_or(Halt::Undefined)?);
    }
    Err(Halt::Unknown)
}
