//! One run of a probe: the state before it, and what the evaluator expects after it.

use crate::machine::{MEMORY_ADDRESS, State, slot};
use crate::probe::{Operand, Place, Probe, WITNESSES};
use crate::values::awkward;
use fastrand::Rng;
use matcher_check::semantics::{Bits, Datum, Event, Outcome, Port, run};
use matcher_gen::{expr::Primitive, semantics::Facet};
use matcher_runtime::{expr::mask, ir::Effects};

/// The slot that accesses are steered to, unless they need all. Those on either side show one that strays.
const ACCESSED: usize = slot::MEMORY + 1;

pub struct Case<'a> {
    pub probe: &'a Probe<'a>,
    pub before: State,
    expected: Outcome,
}

impl<'a> Case<'a> {
    /// Chooses the inputs. Gives nothing if the semantics leave the outcome open for them.
    pub fn draw(probe: &'a Probe<'a>, rng: &mut Rng) -> Option<Self> {
        let before = std::array::from_fn(|_| rng.u128(..));
        let mut case = Self { probe, before, expected: Outcome::default() };
        case.before[slot::FLAGS] = 0;
        let width = 8 << rng.u32(..5);
        case.before[ACCESSED] = awkward(rng, width);
        // Comparisons need equal operands to be common.
        let mut chosen = vec![case.before[ACCESSED]];
        for (_, place) in probe.inputs.iter().filter_map(Operand::place).flat_map(Place::parts) {
            let value = match rng.u8(..4) {
                _ if place.slot == slot::FLAGS => rng.u128(..),
                0 => chosen[rng.usize(..chosen.len())],
                _ => awkward(rng, place.bits),
            };
            case.write(&place, value);
            chosen.push(value);
        }
        case.evaluate();
        case.steer_access()?;
        let Outcome { results, undefined, .. } = &case.expected;
        let says_nothing = !results.is_empty()
            && case.expected.events.is_empty()
            && case.placed_results().all(|(place, datum)| {
                datum.part(0, place.bits).undefined == Bits::ones(place.bits)
            });
        (!undefined && !says_nothing).then_some(case)
    }

    /// Moves the access, if there is one, to the state's memory, by finding a base register.
    fn steer_access(&mut self) -> Option<()> {
        let Some((address, bits)) = self.access() else { return Some(()) };
        let first = if bits > 256 { slot::MEMORY } else { ACCESSED };
        // How much a partial access moves depends on its place in a word.
        let wanted = address_of(first) + if self.probe.inst.partial { address & 3 } else { 0 };
        let start = self.before;
        let mut places =
            self.probe.inputs.iter().filter_map(Operand::place).filter(|own| own.parts == 1);
        let is_base = |place: &Place| {
            self.before = start;
            let moved =
                (self.read(&start, place) as u64).wrapping_add(wanted.wrapping_sub(address));
            self.write(place, moved.into());
            self.evaluate();
            self.access().is_some_and(|(address, _)| address == wanted)
        };
        places.any(is_base).then_some(())
    }

    fn access(&self) -> Option<(u64, u32)> {
        self.expected.events.iter().find_map(|event| match *event {
            Event::Load { address, bits, .. } | Event::Store { address, bits, .. } => {
                Some((address, bits))
            }
            _ => None,
        })
    }

    fn evaluate(&mut self) {
        let input = |port| match operand_behind(port) {
            Some(index) => match &self.probe.inputs[index] {
                Operand::Immediate(value) => Datum::new(u128::from(*value as u64)),
                Operand::NoRegister | Operand::Block => Datum::new(0),
                register => register.place().map_or(Datum::UNDEFINED, |place| {
                    place.parts().fold(Datum::new(0), |all, (at, part)| {
                        all.with_part(&Datum::new(self.read(&self.before, &part)), at, part.bits)
                    })
                }),
            },
            None => Datum::new(0),
        };
        let read = |address, bits| match offset_in_memory(address, bits) {
            Some(at) => memory(&self.before).part(at, bits),
            None => Datum::new(0),
        };
        self.expected = run(&self.probe.behaviour, input, read);
    }

    /// The bits of a slot that hold a register, from its lowest up.
    fn positions(&self, place: &Place) -> Vec<u32> {
        match self.probe.machine.special.iter().find(|(name, _)| *name == place.name) {
            Some((_, layout)) => (0..place.bits).map(layout).collect(),
            None => (place.offset..place.offset + place.bits).collect(),
        }
    }

    fn read(&self, state: &State, place: &Place) -> u128 {
        let positions = self.positions(place).into_iter().rev();
        positions.fold(0, |value, at| value << 1 | state[place.slot] >> at & 1)
    }

    fn write(&mut self, place: &Place, value: u128) {
        let positions = self.positions(place);
        let slot = &mut self.before[place.slot];
        if self.probe.machine.boxes_floats && place.slot >= slot::FLOAT {
            *slot = !0;
        }
        for (bit, at) in positions.into_iter().enumerate() {
            *slot = *slot & !(1 << at) | (value >> bit & 1) << at;
        }
    }

    fn placed_results(&self) -> impl Iterator<Item = (&Place, &Datum)> {
        let results = self.probe.results.iter().zip(&self.expected.results);
        results.filter_map(|(result, datum)| Some((result.place()?, datum)))
    }

    /// Compares the state that the machine left with what the evaluator expects.
    pub fn check(&self, after: &State) -> Result<(), String> {
        if after[slot::PROBE] != 0 {
            return Err(self.describe(&format!("signal {}", after[slot::PROBE])));
        }
        let compare = |name: &str, found: u128, expected: &Datum, bits: u32| {
            let agrees = Datum::new(found).refines(expected, bits)
                || self.computes_floats()
                    && differs_only_in_nans(
                        found,
                        expected.bits.word(),
                        bits,
                        self.probe.machine.legacy_nans,
                    );
            let fault =
                || format!("{name} is {found:#x}, and the semantics say {:#x}", expected.bits);
            agrees.then_some(()).ok_or_else(|| self.describe(&fault()))
        };
        for (place, expected) in self.placed_results() {
            for (at, part) in place.parts() {
                compare(
                    &part.name,
                    self.read(after, &part),
                    &expected.part(at, part.bits),
                    part.bits,
                )?;
            }
        }
        let expected = self.expected_memory();
        for (index, &found) in (0..).zip(&after[slot::MEMORY..slot::GENERAL]) {
            compare("memory", found, &expected.part(128 * index, 128), 128)?;
        }
        if self.probe.inputs.iter().any(|input| matches!(input, Operand::Block)) {
            let [result, if_taken] = WITNESSES.map(|index| slot::GENERAL + index);
            let taken =
                (after[result] ^ self.before[if_taken]) & mask(self.probe.machine.word) == 0;
            let expected =
                self.expected.events.iter().any(|event| matches!(event, Event::Branch(_)));
            compare("\"the branch is taken\"", taken.into(), &Datum::new(expected.into()), 1)?;
        }
        Ok(())
    }

    fn expected_memory(&self) -> Datum {
        self.expected.events.iter().fold(memory(&self.before), |held, event| match *event {
            Event::Store { address, bits, ref value, .. } => offset_in_memory(address, bits)
                .into_iter()
                .fold(held, |held, at| held.with_part(value, at, bits)),
            _ => held,
        })
    }

    fn computes_floats(&self) -> bool {
        let calls = &self.probe.behaviour.program.calls;
        self.probe.inst.effects.contains(Effects::FP_EXCEPTION)
            || calls.iter().any(|call| matches!(call.primitive, Primitive::Float(_)))
    }

    fn describe(&self, fault: &str) -> String {
        let places = self.probe.inputs.iter().filter_map(Operand::place);
        let inputs: String = places
            .flat_map(Place::parts)
            .map(|(_, place)| format!(" {}={:#x}", place.name, self.read(&self.before, &place)))
            .collect();
        let memory = self.access().map(|_| format!(" memory={:#x}", self.before[ACCESSED]));
        format!(
            "{fault}\n    in {}\n    on{inputs}{}",
            self.probe.instruction(),
            memory.unwrap_or_default()
        )
    }
}

/// The operand whose value a port gives, where no operand is a symbol.
pub fn operand_behind(port: Port) -> Option<usize> {
    match port {
        Port::Operand(index) => Some(index),
        Port::Symbol(index, facet) if Facet::OF_NUMBERS.contains(&facet) => Some(index),
        _ => None,
    }
}

fn address_of(slot: usize) -> u64 {
    MEMORY_ADDRESS + 16 * (slot - slot::MEMORY) as u64
}

fn memory(state: &State) -> Datum {
    let slots = (0..).zip(&state[slot::MEMORY..slot::GENERAL]);
    slots
        .fold(Datum::new(0), |all, (index, &own)| all.with_part(&Datum::new(own), 128 * index, 128))
}

/// The position in a state's memory, in bits, of an access that lies within it.
fn offset_in_memory(address: u64, bits: u32) -> Option<u32> {
    let room = address_of(slot::GENERAL).checked_sub(address)?;
    let start = address.checked_sub(MEMORY_ADDRESS).filter(|_| u64::from(bits) <= 8 * room)?;
    Some(8 * start as u32)
}

/// Whether, in floats of some width, `found` differs only by other NaNs for the default one.
fn differs_only_in_nans(found: u128, expected: u128, bits: u32, legacy: bool) -> bool {
    let quiet_nans = [(16, 0x7e00), (32, 0x7fc0_0000), (64, 0x7ff8 << 48)];
    quiet_nans.into_iter().filter(|&(width, _)| width <= bits).any(|(width, nan)| {
        (0..bits).step_by(width as usize).all(|at| {
            let [found, expected] = [found, expected].map(|value| value >> at & mask(width));
            let infinity = nan & (nan - 1);
            let is_quiet = found & mask(width - 1) > infinity && (found & nan == nan) != legacy;
            found == expected || expected & mask(width - 1) == nan && is_quiet
        })
    })
}
