//! Runs a function before and after selection on the same arguments, and compares the runs.
//!
//! The first run tracks which bits are undefined. The second fills every undefined bit with junk,
//! so a difference is one that a machine could show.

use super::arguments::{self, Arguments};
use super::dice::Dice;
use super::events::{Parts, same_effects, same_loads};
use super::sketch::Sketch;
use crate::semantics::{Bits, Datum, Event, Semantics, State};
use matcher_gen::model::Model;
use matcher_runtime::Features;
use matcher_runtime::ir::{
    Effects, FOREIGN, Flags, Function, Inst, OperandValue, Ordering, PhysReg, Reg, Type, opcode,
};

/// How many sets of arguments may be tried for each one on which the function is defined.
const TRIES: usize = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Alike,
    /// Some instruction has no semantics, or no arguments were found for which the function has any.
    Unknown,
    Differ(String),
}

/// Which function is run, and what fills the undefined bits of the second.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Source,
    Junk,
    Zeros,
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
    /// What each register that rules must keep holds: at the start, and then in the end.
    kept: Vec<Datum>,
    /// What instructions with named effects left in those that were intact, by their place in `kept`.
    /// The effects stand for these writes.
    affected: Vec<(usize, Datum)>,
}

impl Trace {
    fn left_by_effect(&self, at: usize) -> Option<&Datum> {
        self.affected.iter().rfind(|write| write.0 == at).map(|write| &write.1)
    }
}

pub(super) struct Machine<'a> {
    model: &'a Model,
    semantics: Semantics<'a>,
    arguments: Arguments,
    kept: Vec<PhysReg>,
    traces: [Trace; 2],
}

impl<'a> Machine<'a> {
    pub fn new(model: &'a Model) -> Self {
        let semantics = Semantics::new(model);
        let kept = (0..)
            .map(PhysReg)
            .zip(&model.registers)
            .filter(|(_, reg)| reg.is_kept() && reg.value.is_none());
        Self {
            model,
            semantics,
            arguments: Arguments::new(model),
            kept: kept.map(|(reg, _)| reg).collect(),
            traces: Default::default(),
        }
    }

    /// Compares the two functions on `rounds` sets of arguments.
    pub fn compare(
        &mut self,
        source: &Function,
        result: &Function,
        sketch: &Sketch,
        seed: u64,
        rounds: usize,
    ) -> Comparison {
        let (dice, mut alike) = (&mut Dice::seeded(seed), 0);
        let promises = Flags::NSW | Flags::NUW | Flags::EXACT | Flags::DISJOINT;
        let has_promise =
            result.all_insts().any(|inst| result.inst(inst).flags().intersects(promises));
        let passes = &[Pass::Junk, Pass::Zeros][..1 + usize::from(has_promise)];
        'rounds: for _ in 0..rounds * TRIES {
            self.arguments.draw(self.model, source, dice);
            let Some(state) = self.run(source, sketch, Pass::Source, dice) else { break };
            if state.crowded_at.is_some() && !self.semantics.links(result, &state) {
                continue;
            } else if dice.one_in(3)
                && self.arguments.approach(self.model, source, &state, dice).is_some()
                && self.run(source, sketch, Pass::Source, dice).is_none()
            {
                break;
            }
            let before = &self.traces[0];
            if before.undefined || before.loads.iter().chain(&before.effects).any(wraps) {
                continue;
            }
            // Poison allows anything, so a run that shows some may have checked nothing of a rule.
            let is_poison = |value: &Datum| value.poison == Bits::ones(value.width.max(1));
            let is_telling = !before.outputs.iter().any(|(_, value)| is_poison(value));
            if before.outputs.last().is_some_and(|(_, value)| is_poison(value)) {
                continue;
            }
            for &pass in passes {
                if self.run(result, sketch, pass, dice).is_none() {
                    break 'rounds;
                } else if let Err(mut text) = self.judge(source, result) {
                    self.arguments.describe(self.model, source, &mut text);
                    return Comparison::Differ(text);
                }
            }
            alike += usize::from(is_telling);
            if alike == rounds {
                break;
            }
        }
        if alike == 0 { Comparison::Unknown } else { Comparison::Alike }
    }

    /// Fills one of the traces and gives the state in the end, unless an instruction has no semantics.
    fn run(
        &mut self,
        function: &Function,
        sketch: &Sketch,
        pass: Pass,
        dice: &mut Dice,
    ) -> Option<State> {
        let (mut state, second) = (self.arguments.state(self.model), pass != Pass::Source);
        state.junk_is_zero = pass == Pass::Zeros;
        state.is_pic = sketch.features.contains(Features::PIC) && self.semantics.serves_pic();
        state.quiets_nans = !sketch.combines && self.semantics.quiets_nans();
        state.junk = second.then(|| fastrand::Rng::with_seed(dice.word()));
        let mut parts = Parts::default();
        self.follow(function, &mut state, &mut parts, dice)?;
        let trace = &mut self.traces[usize::from(second)];
        parts.finish(&mut trace.loads, &mut trace.effects);
        trace.kept.clear();
        trace.kept.extend(self.kept.iter().map(|&reg| state.physical(self.model, reg)));
        Some(state)
    }

    /// Runs the instructions up to the first branch that is taken.
    fn follow(
        &mut self,
        function: &Function,
        state: &mut State,
        parts: &mut Parts,
        dice: &mut Dice,
    ) -> Option<()> {
        let Self { model, semantics, arguments, traces, kept } = self;
        let second = state.junk.is_some();
        let trace = &mut traces[usize::from(second)];
        trace.outputs.clear();
        trace.loads.clear();
        trace.effects.clear();
        trace.affected.clear();
        trace.kept.clear();
        trace.kept.extend(kept.iter().map(|&reg| state.physical(model, reg)));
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
                    parts.finish(&mut trace.loads, &mut trace.effects);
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
                    let defs = model.inst(opcode).map_or(&[][..], |own| &own.implicit_defs[..]);
                    let is_excusable = |&at: &usize| {
                        defs.iter()
                            .any(|&def| model.register(def).overlaps(model.register(kept[at])))
                            && state.physical(model, kept[at])
                                == *trace.left_by_effect(at).unwrap_or(&trace.kept[at])
                    };
                    let excusable: Vec<_> = (0..kept.len()).filter(is_excusable).collect();
                    let outcome = semantics.step(function, inst, state).ok()?;
                    trace.undefined |= outcome.undefined;
                    if outcome.events.iter().any(|event| matches!(event, Event::Effect(..))) {
                        let left = |at: usize| (at, state.physical(model, kept[at]));
                        trace.affected.extend(excusable.into_iter().map(left));
                    }
                    let is_part = model.inst(opcode).is_some_and(|declared| declared.partial);
                    let is_new = match is_part {
                        true => parts.is_ended_by(model, opcode),
                        false => !outcome.events.is_empty(),
                    };
                    if is_new {
                        parts.finish(&mut trace.loads, &mut trace.effects);
                    }
                    if is_part {
                        parts.add(opcode, outcome.events);
                        continue;
                    }
                    let is_plain = model.is_generic(opcode)
                        && matches!(function.memory(inst), [only] if only.ordering == Ordering::NotAtomic);
                    let is_intrinsic = opcode == opcode::G_INTRINSIC_W_SIDE_EFFECTS;
                    for event in outcome.events {
                        match event {
                            // An intrinsic's name gives its ordering.
                            Event::Load { ordering, .. }
                                if is_intrinsic && ordering.at_least(Ordering::Acquire) =>
                            {
                                trace.loads.push(event)
                            }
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
    fn judge(&self, source: &Function, result: &Function) -> Result<(), String> {
        let ([before, after], model) = (&self.traces, self.model);
        if after.undefined {
            return Err("the output traps or is undefined".into());
        }
        same_effects(&before.effects, &after.effects)?;
        same_loads(&before.loads, &after.loads)?;
        let is_changed = |&at: &usize| {
            before.kept[at] != after.kept[at] && after.left_by_effect(at) != Some(&after.kept[at])
        };
        if let Some(at) = (0..self.kept.len()).find(is_changed) {
            return Err(format!(
                "the reserved register ${} has changed",
                model.register(self.kept[at]).name
            ));
        }
        for ((inst, wanted), (user, found)) in before.outputs.iter().zip(&after.outputs) {
            let observed = source.value(source.operands(*inst)[0]);
            let (wanted, ty) = match observed {
                OperandValue::Reg(reg) if !result.properties.selected => {
                    (wanted.part(0, model.bits(source.reg(reg).ty())), source.reg(reg).ty())
                }
                OperandValue::Reg(reg) => {
                    (arguments::held(model, source.reg(reg), wanted), source.reg(reg).ty())
                }
                OperandValue::Phys(reg) if usize::from(reg.0) < model.registers.len() => {
                    (wanted.clone(), Type::NONE)
                }
                _ => continue,
            };
            let name = || match observed {
                OperandValue::Phys(reg) => format!("${}", model.register(reg).name),
                OperandValue::Reg(reg) => format!("%{}", reg.0),
                _ => String::new(),
            };
            if !found.refines(&wanted, wanted.width) {
                let [found, wanted] =
                    [found, &wanted].map(|value| arguments::show(model, ty, value, wanted.width));
                return Err(format!("{} is {found} and should be {wanted}", name()));
            }
            if let (OperandValue::Reg(reg), Some(now)) =
                (observed, result.operands(*user)[0].as_reg())
                && defining(source, reg) == Some(opcode::G_FREEZE)
                && copied(result, now).any(|reg| is_undefined(result, reg))
                // A target that settles none vouches for the undefined values that it is given.
                && (model.settles_undefined()
                    || !copied(result, now).any(|reg| is_undefined(source, reg)))
            {
                return Err(format!(
                    "{} is frozen, but each use of the output may see another value",
                    name()
                ));
            }
        }
        Ok(())
    }
}

/// Whether an access runs past the end of a 32-bit address space, as no valid one does.
fn wraps(event: &Event) -> bool {
    matches!(*event, Event::Load { address, bits, .. } | Event::Store { address, bits, .. }
        if address >> 32 == 0 && (address + u64::from(bits / 8) - 1) >> 32 != 0)
}

fn defining(function: &Function, reg: Reg) -> Option<opcode::Opcode> {
    let def = ((reg.0 as usize) < function.regs().len()).then(|| function.reg(reg).def())??;
    Some(function.opcode(def))
}

fn is_undefined(function: &Function, reg: Reg) -> bool {
    matches!(defining(function, reg), Some(opcode::IMPLICIT_DEF | opcode::G_IMPLICIT_DEF))
}

/// `reg`, and each register that it is a copy of.
fn copied(function: &Function, reg: Reg) -> impl Iterator<Item = Reg> {
    std::iter::successors(Some(reg), |&reg| {
        let copy = function.reg(reg).def().filter(|&def| function.opcode(def) == opcode::COPY)?;
        function.inputs(copy)[0].as_reg()
    })
}
