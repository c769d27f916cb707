//! Numbers the machine's registers so that any set of them is one word.

use super::Refusal;
use regalloc2::{Allocation, MachineEnv, PReg, PRegSet};

/// A register's bit in a [`Set`].
pub type Register = u8;
pub type Set = u64;

pub const NO_REGISTER: Register = u8::MAX;

/// The set of one register, or the empty set for [`NO_REGISTER`].
#[inline(always)]
pub fn only(register: Register) -> Set {
    1u64.checked_shl(register.into()).unwrap_or(0)
}

/// The set of a register that is known to be one.
#[inline(always)]
pub fn bit(register: Register) -> Set {
    1 << (register % 64)
}

#[inline(always)]
pub fn lowest(set: Set) -> Option<Register> {
    (set != 0).then_some(set.trailing_zeros() as Register)
}

#[inline(always)]
pub fn members(mut set: Set) -> impl Iterator<Item = Register> {
    core::iter::from_fn(move || lowest(set).inspect(|_| set &= set - 1))
}

/// What is left of a set after a wish, or the whole set if nothing would be.
#[inline(always)]
pub fn favour(set: Set, wish: Set) -> Set {
    if set & wish == 0 { set } else { set & wish }
}

pub struct Registers {
    pub of_class: [Set; 3],
    pub counts: [u32; 3],
    /// Those that a function may use without saving them.
    pub volatile: Set,
    names: [Allocation; 64],
    numbers: [Register; PReg::NUM_INDEX],
    /// The machine that was numbered, and the last sets that were translated: all seldom change.
    machine: [[PRegSet; 3]; 2],
    recent: [(PRegSet, Set); 4],
}

impl Default for Registers {
    fn default() -> Self {
        Registers {
            of_class: [0; 3],
            counts: [0; 3],
            volatile: 0,
            names: [Allocation::none(); 64],
            numbers: [NO_REGISTER; PReg::NUM_INDEX],
            machine: Default::default(),
            recent: Default::default(),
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
            *new.names.get_mut(number).ok_or(Refusal::Unsupported)? = Allocation::reg(name);
            new.numbers[name.index()] = number as Register;
            new.of_class[name.class() as usize] |= 1 << number;
            new.counts[name.class() as usize] += 1;
        }
        new.volatile = machine[0].iter().fold(0, |all, &set| all | new.set(set));
        *self = new;
        Ok(())
    }

    #[inline(always)]
    pub fn allocation(&self, register: Register) -> Allocation {
        self.names[usize::from(register) % 64]
    }

    /// [`NO_REGISTER`] if it is not ours to allocate.
    #[inline(always)]
    pub fn named(&self, name: PReg) -> Register {
        self.numbers[name.index()]
    }

    #[inline]
    pub fn set(&mut self, names: PRegSet) -> Set {
        if names == PRegSet::empty() {
            return 0;
        }
        if let Some(&(_, set)) = self.recent.iter().find(|known| known.0 == names) {
            return set;
        }
        let set = names.into_iter().fold(0, |all, name| all | only(self.named(name)));
        self.recent.rotate_right(1);
        self.recent[0] = (names, set);
        set
    }
}
