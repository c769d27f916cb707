//! Finds contents of memory on which a function is defined, and runs it on them.

use super::follow::{BASE, Journey, Touch, follow};
use super::make::Program;
use crate::fuzz::dice::Dice;
use crate::fuzz::values::Values;
use crate::semantics::{Bits, Datum, Semantics, State};
use matcher_runtime::ir::Type;

/// How many runs are wanted, how many may be tried, and the steps after which no more is started.
const RUNS: usize = 4;
const TRIES: usize = 10;
const ENOUGH_STEPS: usize = 4000;
/// How many pointers may be moved so that a function stays within its memory.
const MAX_MOVES: usize = 4;

/// A run of a function as it was made, which is the one to agree with.
pub struct Expected {
    pub start: State,
    pub journey: Journey,
}

impl Program {
    pub fn runs(&self, semantics: &mut Semantics, dice: &mut Dice) -> Vec<Expected> {
        let (mut runs, mut steps) = (Vec::new(), 0);
        for _ in 0..TRIES {
            let start = self.draw(semantics, dice);
            let run = self.within_memory(semantics, start);
            steps += run.journey.steps;
            runs.extend(
                Some(run)
                    .filter(|run| run.journey.halt.is_none() && self.stray(&run.journey).is_none()),
            );
            if runs.len() == RUNS || steps > ENOUGH_STEPS {
                break;
            }
        }
        runs
    }

    fn draw(&self, semantics: &Semantics, dice: &mut Dice) -> State {
        let (model, mut state, mut values) =
            (semantics.model(), State::new(dice.word()), Values::default());
        values.start(&self.function);
        for input in self.inputs.iter().filter(|input| input.pointee.is_none()) {
            let ty = self.function.reg(input.reg).ty();
            let (value, bits) =
                (values.value_for(model, &self.function, input.reg, dice), model.lane_bits(ty));
            for index in 0..ty.lanes() {
                let mut lane = value.part(index * bits, bits);
                if ty == Type::F80 {
                    // No operation gives a leading digit that disagrees with the exponent.
                    let digit = Bits::new((!lane.bits.field(64, 15).is_zero()).into());
                    lane = lane.with_part(&Datum::of(digit, 1), 63, 1);
                }
                let (whole, place) =
                    (bits.next_multiple_of(8), u64::from(index * bits.div_ceil(8)));
                state.store(
                    BASE + input.at + place,
                    whole,
                    &lane.part(0, whole).filled(|| dice.bits()),
                );
            }
        }
        for (at, pointee) in self.inputs.iter().filter_map(|input| Some((input.at, input.pointee?)))
        {
            state.store(BASE + at, model.bits(Type::P0), &Datum::new((BASE + pointee).into()));
            state.store(BASE + pointee, 128, &Datum::new(values.number(128, dice)));
        }
        state
    }

    /// The first access that is outside the function's memory or less aligned than it says, and its number.
    fn stray(&self, journey: &Journey) -> Option<(usize, Touch)> {
        journey.touches.iter().copied().enumerate().find(|(_, touch)| {
            let end = touch.address.saturating_add(touch.bytes);
            touch.address < BASE || end > BASE + self.size || touch.address % touch.align != 0
        })
    }

    /// An address is mostly a pointer plus something, so moving that pointer brings it home.
    fn within_memory(&self, semantics: &mut Semantics, start: State) -> Expected {
        let bits = semantics.model().bits(Type::P0);
        let mut run = |start: State| Expected {
            journey: follow(semantics, &self.function, start.clone()),
            start,
        };
        let mut best = run(start);
        for _ in 0..MAX_MOVES {
            let Some((count, touch)) = self.stray(&best.journey) else { break };
            let moved = self.inputs.iter().filter_map(|input| {
                let (by, mut start) =
                    ((BASE + input.pointee?).wrapping_sub(touch.address), best.start.clone());
                let old = start.load(BASE + input.at, bits).bits.word() as u64;
                start.store(BASE + input.at, bits, &Datum::new(old.wrapping_add(by).into()));
                Some(run(start))
            });
            let goes_further =
                |run: &Expected| self.stray(&run.journey).is_none_or(|own| own.0 > count);
            let Some(better) = moved.take(MAX_MOVES).find(goes_further) else { break };
            best = better;
        }
        best
    }

    /// The first few values that a run loads.
    pub fn describe(&self, semantics: &Semantics, start: &State) -> String {
        const MAX_SHOWN: usize = 12;
        let shown = self.inputs.iter().take(MAX_SHOWN).map(|input| {
            let ty = self.function.reg(input.reg).ty();
            let bits = semantics.model().lane_bits(ty).next_multiple_of(8);
            format!(
                ", %{} = {}",
                input.reg.0,
                start.load(BASE + input.at, bits * ty.lanes()).show(ty.lanes(), bits)
            )
        });
        format!(", with %0 = {BASE:#x}{}", String::from_iter(shown))
    }
}

impl Expected {
    /// What is wrong with a byte that another run has left, if anything is.
    pub fn judge_byte(&self, address: u64, found: &Datum) -> Option<String> {
        let (wanted, place) =
            (self.journey.state.load(address, 8), address.wrapping_sub(BASE) as i64);
        (!found.refines(&wanted, 8)).then(|| {
            format!("byte {place} is {}, and should be {}", found.show(1, 8), wanted.show(1, 8))
        })
    }
}
