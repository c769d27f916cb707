//! Runs a whole function, generic or selected, through its branches and phis.

use crate::semantics::{Datum, Event, Semantics, State};
use matcher_gen::source::Name;
use matcher_runtime::ir::opcode::*;
use matcher_runtime::ir::{Block, Function, Inst, Ordering};

/// The address that a function is given.
pub const BASE: u64 = 0x5000_0000;
const MAX_STEPS: usize = 200_000;
const MAX_BLOCK_BYTES: u64 = 4096;

/// Why a run did not reach a return.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// It runs long, or has an instruction with no semantics.
    Unknown,
    Undefined,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Touch {
    pub address: u64,
    pub bytes: u64,
    /// The alignment that its instruction claims.
    pub align: u64,
    pub is_load: bool,
    pub is_atomic: bool,
}

/// What a run has done.
pub struct Journey {
    pub state: State,
    pub touches: Vec<Touch>,
    /// Its named effects, such as traps.
    pub effects: Vec<Name>,
    pub steps: usize,
    /// Whether it made up the value of a function that is known only by its name.
    pub invents: bool,
    pub halt: Option<Halt>,
}

/// Runs a function that makes no calls.
pub fn follow(semantics: &mut Semantics, function: &Function, state: State) -> Journey {
    let (touches, effects) = Default::default();
    let mut journey = Journey { state, touches, effects, steps: 0, invents: false, halt: None };
    journey.halt = journey.run(semantics, function).err();
    journey
}

impl Journey {
    fn run(&mut self, semantics: &mut Semantics, function: &Function) -> Result<(), Halt> {
        let (mut block, mut previous, mut phis) = (Block(0), Block(0), Vec::new());
        while self.steps < MAX_STEPS {
            let mut taken = None;
            for inst in function.insts(block) {
                self.steps += 1;
                let (opcode, inputs) = (function.opcode(inst), function.inputs(inst));
                let def = function.defs(inst).first().and_then(|def| def.as_reg());
                if !matches!(opcode, G_PHI | PHI) {
                    phis.drain(..).for_each(|(def, value)| self.state.set_reg(def, value));
                }
                match opcode {
                    G_ARGUMENTS => def
                        .into_iter()
                        .for_each(|def| self.state.set_reg(def, Datum::new(BASE.into()))),
                    G_RETURN => return Ok(()),
                    G_PHI | PHI => {
                        let pair =
                            inputs.chunks(2).find(|pair| pair[1].as_block() == Some(previous));
                        let value =
                            semantics.read(function, pair.ok_or(Halt::Undefined)?[0], &self.state);
                        phis.extend(def.zip(Some(value.map_err(|_| Halt::Unknown)?)));
                    }
                    G_SWITCH => {
                        let (value, bits) = self.number(semantics, function, inst, 0)?;
                        let value = Some(matcher_runtime::expr::signed(value, bits));
                        let case =
                            inputs[2..].chunks(2).find(|case| function.number(case[0]) == value);
                        taken = case.map_or(inputs[1], |case| case[1]).as_block();
                    }
                    G_MEMCPY | G_MEMCPY_INLINE | G_MEMMOVE | G_MEMSET | G_BZERO => {
                        self.block(semantics, function, inst)?
                    }
                    _ => taken = self.step(semantics, function, inst)?,
                }
                if taken.is_some() {
                    break;
                }
            }
            phis.drain(..).for_each(|(def, value)| self.state.set_reg(def, value));
            let next = taken.or_else(|| function.follower(block));
            let next = next.filter(|next| function.successors(block).contains(next));
            (previous, block) = (block, next.ok_or(Halt::Undefined)?);
        }
        Err(Halt::Unknown)
    }

    /// The value of an input that must be defined, and its width.
    fn number(
        &self,
        semantics: &Semantics,
        function: &Function,
        inst: Inst,
        at: usize,
    ) -> Result<(u128, u32), Halt> {
        let reg = function.inputs(inst)[at].as_reg().ok_or(Halt::Unknown)?;
        let bits = semantics.model().bits(function.reg(reg).ty());
        Ok((self.state.reg(reg).part(0, bits).known().ok_or(Halt::Undefined)?, bits))
    }

    /// Copies or fills a block of memory.
    fn block(
        &mut self,
        semantics: &Semantics,
        function: &Function,
        inst: Inst,
    ) -> Result<(), Halt> {
        let opcode = function.opcode(inst);
        let number = |at| {
            u64::try_from(self.number(semantics, function, inst, at)?.0).or(Err(Halt::Unknown))
        };
        let (to, bytes) = (number(0)?, number(if opcode == G_BZERO { 1 } else { 2 })?);
        let from = (!matches!(opcode, G_MEMSET | G_BZERO)).then(|| number(1)).transpose()?;
        let overlaps = from.is_some_and(|from| from.abs_diff(to) < bytes && opcode != G_MEMMOVE);
        if bytes > MAX_BLOCK_BYTES || overlaps {
            return Err(Halt::Unknown);
        }
        let filling = function.inputs(inst)[1].as_reg().filter(|_| opcode == G_MEMSET);
        let filling = filling.map_or(Datum::new(0), |reg| self.state.reg(reg));
        let read = |at: u64| {
            from.map_or_else(|| filling.clone(), |from| self.state.load(from.wrapping_add(at), 8))
        };
        for (at, byte) in (0..).zip(Vec::from_iter((0..bytes).map(read))) {
            self.state.store(to.wrapping_add(at), 8, &byte);
        }
        let align = function.memory(inst).iter().map(|own| 1 << own.align_log2).min().unwrap_or(1);
        let touch = |address, is_load| Touch { address, bytes, align, is_load, is_atomic: false };
        self.touches
            .extend(from.map(|from| touch(from, true)).into_iter().chain([touch(to, false)]));
        Ok(())
    }

    /// Gives the block that the instruction branches to, if it does.
    fn step(
        &mut self,
        semantics: &mut Semantics,
        function: &Function,
        inst: Inst,
    ) -> Result<Option<Block>, Halt> {
        let outcome = semantics.step(function, inst, &mut self.state).map_err(|_| Halt::Unknown)?;
        let align = function.memory(inst).first().map_or(1, |own| 1 << own.align_log2);
        let mut taken = None;
        self.invents |= outcome.invents;
        for event in outcome.events {
            match event {
                Event::Load { address, bits, ordering, .. }
                | Event::Store { address, bits, ordering, .. } => {
                    let (is_load, is_atomic) =
                        (matches!(event, Event::Load { .. }), ordering != Ordering::NotAtomic);
                    self.touches.push(Touch {
                        address,
                        bytes: (bits / 8).into(),
                        align,
                        is_load,
                        is_atomic,
                    });
                }
                Event::Branch(to) => taken = taken.or(Some(Block(to as u32))),
                Event::Effect(name, _) => self.effects.push(name),
                Event::Fence(_) => {}
            }
        }
        if outcome.undefined { Err(Halt::Undefined) } else { Ok(taken) }
    }
}
