//! Numbers the machine's registers so that any set of them is one word.

use super::Refusal;
use regalloc2::{MachineEnv, PReg, PRegSet};

/// A register's bit in a [`Set`].
pub type Register = u8;
pub type Set = u64;

pub const NO_REGISTER: Register = u8::MAX;

/// The set of one register, or the empty set for [`NO_REGISTER`].
pub fn only(register: Register) -> Set {
    1u64.checked_shl(register.into()).unwrap_or(0)
}

pub fn lowest(set: Set) -> Option<Register> {
    (set != 0).then_some(set.trailing_zeros() as Register)
}

pub fn members(mut set: Set) -> impl Iterator<Item = Register> {
    core::iter::from_fn(move || lowest(set).inspect(|_| set &= set - 1))
}

/// What is left of a set after a wish, or the whole set if nothing would be.
pub fn favour(set: Set, wish: Set) -> Set {
    if set & wish == 0 { set } else { set & wish }
}

pub struct Registers {
    pub of_class: [Set; 3],
    /// Those that a function may use without saving them.
    pub volatile: Set,
    names: [PReg; 64],
    numbers: [Register; PReg::NUM_INDEX],
    /// The machine that was numbered, and the last set that was translated: both seldom change.
    machine: [[PRegSet; 3]; 2],
    last: (PRegSet, Set),
}

impl Default for Registers {
    fn default() -> Self {
        Registers {
            of_class: [0; 3],
            volatile: 0,
            names: [PReg::invalid(); 64],
            numbers: [NO_REGISTER; PReg::NUM_INDEX],
            machine: Default::default(),
            last: Default::default(),
        }
    }
}

impl Registers {
    pub fn number(&mut self, machine: &MachineEnv) -> Result<(), Refusal> {
        let machine = [machine.preferred_regs_by_class, machine.non_preferred_regs_by_class];
        if machine == self.machine {
            return Ok(());
        }
        let mut new = Registers { machine, ..Registers::default() };
        for (number, name) in machine.as_flattened().iter().flatten().enumerate() {
            *new.names.get_mut(number).ok_or(Refusal::Unsupported)? = name;
            new.numbers[name.index()] = number as Register;
            new.of_class[name.class() as usize] |= 1 << number;
        }
        new.volatile = machine[0].iter().fold(0, |all, &set| all | new.set(set));
        *self = new;
        Ok(())
    }

    pub fn name(&self, register: Register) -> PReg {
        self.names[usize::from(register) % 64]
    }

    /// [`NO_REGISTER`] if it is not ours to allocate.
    pub fn named(&self, name: PReg) -> Register {
        self.numbers[name.index()]
    }

    #[inline]
    pub fn set(&mut self, names: PRegSet) -> Set {
        if names == PRegSet::empty() {
            return 0;
        }
        if names != self.last.0 {
            self.last =
                (names, names.into_iter().fold(0, |all, name| all | only(self.named(name))));
        }
        self.last.1
    }
}
