//! Runs a function before and after selection on the same arguments, and compares the runs.
//!
//! The first run tracks which bits are undefined. The second fills every undefined bit with junk,
//! so a difference is one that a machine could show.

use super::arguments::{self, Arguments};
use super::dice::Dice;
use crate::semantics::{Datum, Event, Semantics, State};
use matcher_gen::model::Model;
use matcher_runtime::ir::{Effects, FOREIGN, Function, Inst, OperandValue, Ordering, opcode};
use std::fmt::Write;

/// How many sets of arguments may be tried for each one on which the function is defined.
const TRIES: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Alike,
    /// Some instruction has no semantics, or no arguments were found for which the function has any.
    Unknown,
    Differ(String),
}

/// What can be seen of a run.
#[derive(Default)]
struct Trace {
    /// Each `FAKE_USE`, with the value that it read.
    outputs: Vec<(Inst, Datum)>,
    loads: Vec<Event>,
    /// All other events.
    effects: Vec<Event>,
    undefined: bool,
}

pub(super) struct Machine<'a> {
    model: &'a Model,
    semantics: Semantics<'a>,
    arguments: Arguments,
    traces: [Trace; 2],
}

impl<'a> Machine<'a> {
    pub fn new(model: &'a Model) -> Self {
        let semantics = Semantics::new(model);
        Self { model, semantics, arguments: Arguments::new(model), traces: Default::default() }
    }

    /// Compares the two functions on `rounds` sets of arguments.
    pub fn compare(
        &mut self,
        source: &Function,
        result: &Function,
        seed: u64,
        rounds: usize,
    ) -> Comparison {
        let (dice, mut alike) = (&mut Dice::seeded(seed), 0);
        for _ in 0..rounds * TRIES {
            self.arguments.draw(self.model, source, dice);
            if self.run(source, false, dice).is_none() {
                break;
            }
            let before = &self.traces[0];
            let poisoned = before.outputs.last().is_some_and(|output| output.1.poison);
            if before.undefined || poisoned {
                continue;
            }
            if self.run(result, true, dice).is_none() {
                break;
            }
            if let Err(mut text) = self.judge(source, result.properties.selected) {
                self.arguments.describe(self.model, source, &mut text);
                return Comparison::Differ(text);
            }
            alike += 1;
            if alike == rounds {
                break;
            }
        }
        if alike == 0 { Comparison::Unknown } else { Comparison::Alike }
    }

    /// Fills one of the traces, unless an instruction has no semantics.
    fn run(&mut self, function: &Function, second: bool, dice: &mut Dice) -> Option<()> {
        let Self { model, semantics, arguments, traces } = self;
        let (trace, state) = (&mut traces[usize::from(second)], &mut arguments.state(model));
        trace.outputs.clear();
        trace.loads.clear();
        trace.effects.clear();
        trace.undefined = false;
        for inst in function.all_insts() {
            let (opcode, operands) = (function.opcode(inst), function.operands(inst));
            let argument = operands.get(1).and_then(|source| arguments.get(source.as_phys()?));
            match (opcode, argument) {
                (opcode::COPY, Some(value)) => state.set_reg(operands[0].as_reg()?, value),
                (opcode::G_PHI | opcode::PHI, _) => {
                    let value = semantics.read(function, operands[1], state).ok()?;
                    state.set_reg(operands[0].as_reg()?, value);
                }
                (opcode::FAKE_USE, _) => {
                    trace.outputs.push((inst, semantics.read(function, operands[0], state).ok()?))
                }
                _ if opcode.0 >= FOREIGN => {
                    trace.effects.push(Event::Effect("call".into(), Vec::new()));
                    state.seed = state.seed.rotate_left(17) ^ 0x5bd1_e995;
                    state.memory.clear();
                }
                _ => {
                    let is_first_access =
                        !second && trace.loads.is_empty() && trace.effects.is_empty();
                    if is_first_access && model.effects(opcode).contains(Effects::LOAD) {
                        arguments.plant(function, inst, state, dice);
                    }
                    let outcome = semantics.step(function, inst, state).ok()?;
                    trace.undefined |= outcome.undefined;
                    if second {
                        fill_with_junk(model, function, inst, state, dice);
                    }
                    let is_plain = model.is_generic(opcode)
                        && matches!(function.memory(inst), [only] if only.ordering == Ordering::NotAtomic);
                    for event in outcome.events {
                        match event {
                            // A target's own generic load may state more order than is asked of it.
                            Event::Load { address, bits, update, .. } if is_plain => {
                                let ordering = Ordering::NotAtomic;
                                trace.loads.push(Event::Load { address, bits, ordering, update })
                            }
                            Event::Load { .. } => trace.loads.push(event),
                            Event::Fence(Ordering::NotAtomic) => {}
                            Event::Branch(_) => {
                                trace.effects.push(event);
                                return Some(());
                            }
                            _ => trace.effects.push(event),
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// Conventions bind only selected code.
    fn judge(&self, source: &Function, selected: bool) -> Result<(), String> {
        let [before, after] = &self.traces;
        if after.undefined {
            return Err("the output traps or is undefined".into());
        }
        same_effects(&before.effects, &after.effects)?;
        same_loads(&before.loads, &after.loads)?;
        for (&(inst, wanted), &(_, found)) in before.outputs.iter().zip(&after.outputs) {
            let (name, wanted, bits) = match source.value(source.operands(inst)[0]) {
                OperandValue::Reg(reg) if !selected => {
                    (Ok(reg.0), wanted, self.model.bits(source.reg(reg).ty()))
                }
                OperandValue::Reg(reg) => {
                    let (held, bits) = arguments::held(self.model, source.reg(reg), wanted);
                    (Ok(reg.0), held, bits)
                }
                OperandValue::Phys(reg) => {
                    let Some(declared) = self.model.registers.get(usize::from(reg.0)) else {
                        continue;
                    };
                    (Err(&declared.name), wanted, declared.bits)
                }
                _ => continue,
            };
            if !found.refines(wanted, bits) {
                let name = name.map_or_else(|phys| format!("${phys}"), |reg| format!("%{reg}"));
                return Err(format!(
                    "{name} is {} and should be {}",
                    hex(found, bits),
                    hex(wanted, bits)
                ));
            }
        }
        Ok(())
    }
}

fn fill_with_junk(
    model: &Model,
    function: &Function,
    inst: Inst,
    state: &mut State,
    dice: &mut Dice,
) {
    let mut fill = |datum: Datum| match datum.poison {
        true => datum,
        false => Datum::new(datum.bits | datum.undefined & dice.bits()),
    };
    for operand in function.operands(inst).iter().filter(|operand| operand.is_def()) {
        if let Some(reg) = operand.as_reg() {
            state.set_reg(reg, fill(state.reg(reg)));
        } else if let Some(reg) = operand.as_phys() {
            state.set_physical(model, reg, fill(state.physical(model, reg)));
        }
    }
}

/// The second run must do all that the first does, in order. It may add fences.
fn same_effects(before: &[Event], after: &[Event]) -> Result<(), String> {
    let mut wanted = before.iter().peekable();
    for event in after {
        if wanted.next_if(|wanted| serves(event, wanted)).is_none()
            && !matches!(event, Event::Fence(_))
        {
            let instead = wanted.peek().map_or("does not".into(), |wanted| describe(wanted));
            return Err(format!("the output {} where the input {instead}", describe(event)));
        }
    }
    wanted.next().map_or(Ok(()), |lost| Err(format!("only the input {}", describe(lost))))
}

/// The second run may drop plain loads, and may add none but as part of an exchange.
fn same_loads(before: &[Event], after: &[Event]) -> Result<(), String> {
    let mut wanted: Vec<_> = before.iter().collect();
    let is_atomic = |event: &Event| matches!(event, Event::Load { ordering, .. } if ordering.at_least(Ordering::Monotonic));
    wanted.sort_by_key(|event| match event {
        Event::Load { ordering, .. } => std::cmp::Reverse(*ordering as u8),
        _ => std::cmp::Reverse(0),
    });
    // An exchange that serves as a store must not take the place of a load at the same address.
    let is_update = |event: &&Event| matches!(event, Event::Load { update: true, .. });
    for event in
        after.iter().filter(|event| !is_update(event)).chain(after.iter().filter(is_update))
    {
        match wanted.iter().position(|wanted| serves(event, wanted)) {
            Some(position) => drop(wanted.remove(position)),
            None if is_update(&event) => {}
            None => return Err(format!("only the output {}", describe(event))),
        }
    }
    let lost = wanted.into_iter().find(|event| is_atomic(event));
    lost.map_or(Ok(()), |lost| Err(format!("only the input {}", describe(lost))))
}

/// Whether `event` does all that `wanted` does.
fn serves(event: &Event, wanted: &Event) -> bool {
    use Event::*;
    match (event, wanted) {
        (
            &Load { address, bits, ordering, update },
            &Load { address: at, bits: size, ordering: least, update: updates },
        ) => (address, bits) == (at, size) && ordering.at_least(least) && (update || !updates),
        (
            &Store { address, bits, ordering, value },
            &Store { address: at, bits: size, ordering: least, value: stored },
        ) => {
            (address, bits) == (at, size) && ordering.at_least(least) && value.refines(stored, bits)
        }
        (Fence(ordering), Fence(least)) => ordering.at_least(*least),
        (Effect(name, values), Effect(other, wanted)) => {
            name == other
                && values.len() == wanted.len()
                && values.iter().zip(wanted).all(|(value, &wanted)| value.refines(wanted, 128))
        }
        _ => event == wanted,
    }
}

fn describe(event: &Event) -> String {
    match event {
        Event::Load { address, bits, ordering, .. } => {
            format!("loads {bits} bits ({}) at {address:#x}", ordering.name())
        }
        Event::Store { address, bits, ordering, value } => {
            format!("stores {} ({}) at {address:#x}", hex(*value, *bits), ordering.name())
        }
        Event::Fence(ordering) => format!("has a fence ({})", ordering.name()),
        Event::Branch(to) => format!("branches to {to:#x}"),
        Event::Effect(name, _) => format!("has the effect `{name}`"),
    }
}

/// A value in hexadecimal, with `?` for each digit that is not wholly defined.
pub(super) fn hex(datum: Datum, bits: u32) -> String {
    if datum.poison {
        return "poison".into();
    }
    let datum = datum.part(0, bits);
    (0..bits.min(128).div_ceil(4)).rev().fold("0x".to_owned(), |mut text, digit| {
        let Datum { bits, undefined, .. } = datum.part(4 * digit, 4);
        let _ = if undefined == 0 { write!(text, "{bits:x}") } else { write!(text, "?") };
        text
    })
}
