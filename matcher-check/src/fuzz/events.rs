//! Compares what two runs did besides computing values.

use crate::semantics::{Datum, Event};
use matcher_gen::model::Model;
use matcher_runtime::ir::{Effects, Opcode, Ordering};

/// The instructions so far that make one access in parts, and what they did.
#[derive(Default)]
pub(super) struct Parts {
    opcodes: Vec<Opcode>,
    events: Vec<Event>,
}

impl Parts {
    /// Whether this instruction starts a new access: it has made a part already, or it goes the
    /// other way.
    pub fn is_ended_by(&self, model: &Model, opcode: Opcode) -> bool {
        let stores = |opcode| model.effects(opcode).contains(Effects::STORE);
        self.opcodes.iter().any(|&other| other == opcode || stores(other) != stores(opcode))
    }

    pub fn add(&mut self, opcode: Opcode, events: Vec<Event>) {
        self.opcodes.push(opcode);
        self.events.extend(events);
    }

    /// Records the one access that spans the parts. A byte that none of them stores is undefined.
    pub fn finish(&mut self, loads: &mut Vec<Event>, effects: &mut Vec<Event>) {
        let Self { events, .. } = std::mem::take(self);
        let extents = events.iter().filter_map(|event| match *event {
            Event::Load { address, bits, .. } | Event::Store { address, bits, .. } => {
                Some((address, bits))
            }
            _ => None,
        });
        let Some(address) = extents.clone().map(|extent| extent.0).min() else { return };
        let offset = |at: u64| 8 * (at - address).min(1 << 10) as u32;
        let bits = extents.map(|(at, bits)| offset(at) + bits).max().unwrap_or(0);
        let stored = events.iter().fold(Datum::UNDEFINED, |whole, event| match event {
            Event::Store { address, bits, value, .. } => {
                whole.with_part(value, offset(*address), *bits)
            }
            _ => whole,
        });
        let ordering = Ordering::NotAtomic;
        match stored.width {
            0 => loads.push(Event::Load { address, bits, ordering, update: false }),
            _ => effects.push(Event::Store { address, bits, ordering, value: stored }),
        }
    }
}

/// The second run must do all that the first does, in order. It may add fences.
pub(super) fn same_effects(before: &[Event], after: &[Event]) -> Result<(), String> {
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
pub(super) fn same_loads(before: &[Event], after: &[Event]) -> Result<(), String> {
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
            &Store { address, bits, ordering, ref value },
            &Store { address: at, bits: size, ordering: least, value: ref stored },
        ) => {
            (address, bits) == (at, size) && ordering.at_least(least) && value.refines(stored, bits)
        }
        (Fence(ordering), Fence(least)) => ordering.at_least(*least),
        (Effect(name, values), Effect(other, wanted)) => {
            name == other
                && values.len() == wanted.len()
                && values
                    .iter()
                    .zip(wanted)
                    .all(|(value, wanted)| value.refines(wanted, wanted.width))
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
            format!("stores {} ({}) at {address:#x}", value.show(1, *bits), ordering.name())
        }
        Event::Fence(ordering) => format!("has a fence ({})", ordering.name()),
        Event::Branch(to) => format!("branches to {to:#x}"),
        Event::Effect(name, _) => format!("has the effect `{name}`"),
    }
}
