//! All that a symbolic run has done.

use super::memory::Memory;
use crate::semantics::Slot;
use crate::semantics::terms::{Request, Terms};
use matcher_gen::expr::{Id, Primitive};
use matcher_runtime::ir::{MemOperand, Ordering};
use rustc_hash::FxHashMap;

/// A value, with a bit for each lane that is poison.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: Id,
    pub poison: Id,
    pub slot: Slot,
}

/// A load, a store or an update.
pub struct Access {
    pub address: Id,
    pub value: Id,
    pub ordering: Ordering,
    pub primitive: Primitive,
}

/// A slot on the stack: its size, and the value that it holds with whether that is poison.
pub struct Room {
    pub bytes: u64,
    pub held: Option<(Id, Id)>,
}

pub struct Trace {
    pub results: Vec<Held>,
    pub memory: Memory,
    /// The slots, by their addresses.
    pub stack: FxHashMap<Id, Room>,
    pub accesses: Vec<Access>,
    /// Each fence's ordering, with the number of accesses before it.
    pub fences: Vec<(usize, Ordering)>,
    /// Branches, fences and named effects.
    pub others: Vec<Request>,
    /// The conditions under which the behaviour is undefined.
    pub undefined: Vec<Id>,
    /// The values that it may choose.
    pub choices: Vec<Id>,
    /// When a loop that waits for a compare-and-swap goes round again.
    pub retries: Id,
    /// When it does so twice, though memory stays as it is.
    pub stalls: Id,
}

impl Trace {
    pub fn new(terms: &mut Terms, probe: Id) -> Self {
        let (memory, retries) = (Memory::new(terms, probe), terms.boolean(false));
        let (results, stack, accesses, fences, others, undefined, choices) = Default::default();
        Self {
            results,
            memory,
            stack,
            accesses,
            fences,
            others,
            undefined,
            choices,
            retries,
            stalls: retries,
        }
    }

    /// An access that is less aligned than it says is undefined.
    pub fn align(&mut self, terms: &mut Terms, address: Id, access: &MemOperand) {
        if access.align_log2 > 0 {
            let bits = u32::from(access.align_log2).min(terms.width(address));
            let low = terms.extract(address, 0, bits);
            self.undefined.push(terms.is_set(low));
        }
    }

    /// Answers a call that is not pure. `poison` holds if any operand is, and then if what is loaded is.
    pub fn perform(
        &mut self,
        terms: &mut Terms,
        request: Request,
        access: &MemOperand,
        poison: &mut Id,
    ) -> Id {
        let mut value = terms.undefined(request.width);
        let address = request.arguments.first().copied().unwrap_or(value);
        match request.primitive {
            Primitive::Undefined => self.choices.push(value),
            _ if terms.as_constant(request.condition) == Some(0) => {}
            Primitive::Unreachable => self.undefined.push(request.condition),
            Primitive::Load | Primitive::Update | Primitive::Store => {
                let stored = (request.primitive == Primitive::Store).then(|| request.arguments[1]);
                let address = terms.zext(address, self.memory.width);
                self.align(terms, address, access);
                if let Some(room) = self.stack.get_mut(&address) {
                    let bits = terms.width(stored.unwrap_or(value));
                    self.undefined.push(terms.boolean(u64::from(bits) > 8 * room.bytes));
                    room.held = stored.map(|stored| (stored, *poison)).or(room.held);
                    // A slot that is read at another size than it was written holds anything.
                    let held = room.held.filter(|held| terms.width(held.0) == request.width);
                    (value, *poison) = held.unwrap_or((value, *poison));
                    return value;
                }
                match stored {
                    Some(stored) => self.memory.store(terms, address, stored, *poison),
                    None => value = self.memory.load(terms, address, request.width),
                }
                let (ordering, primitive) = (access.ordering, request.primitive);
                self.accesses.push(Access {
                    address,
                    value: stored.unwrap_or(value),
                    ordering,
                    primitive,
                });
            }
            Primitive::Fence => {
                let ordering =
                    terms.as_constant(address).and_then(|at| Ordering::ALL.get(at as usize));
                self.fences.extend(ordering.map(|&ordering| (self.accesses.len(), ordering)));
                self.others.push(request);
            }
            _ => self.others.push(request),
        }
        value
    }
}
