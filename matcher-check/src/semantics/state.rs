//! The registers and memory that a function runs on.

use super::bits::Bits;
use super::datum::Datum;
use matcher_gen::model::Model;
use matcher_runtime::ir::{PhysReg, Reg};
use rustc_hash::FxHashMap;

/// Registers and little-endian memory.
///
/// A register is undefined until it is written, and so are its bits above what was written.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// Decides what memory holds before it is written.
    pub seed: u64,
    /// Decides where crowded symbols lie. A call changes `seed`, and must not move them.
    pub(super) layout: u64,
    /// Whether the code is position-independent.
    pub is_pic: bool,
    /// Whether generic arithmetic must quiet signalling NaNs.
    pub quiets_nans: bool,
    /// If present, it gives undefined bits values, as a machine would: once for the result of an
    /// instruction, but anew for each use of an `IMPLICIT_DEF` or a copy of one.
    pub junk: Option<fastrand::Rng>,
    /// Whether that junk is all zeros, since random bits are hardly ever equal to anything.
    pub junk_is_zero: bool,
    /// Whether junk also decides what arithmetic leaves open, so that a NaN stays a NaN.
    pub junk_chooses: bool,
    /// If present, the frame, the symbols and all that is known only by its name lie just above
    /// this address, and not in their usual places.
    pub crowded_at: Option<u64>,
    /// The bytes that have been written.
    pub memory: FxHashMap<u64, Datum>,
    registers: Vec<Datum>,
    /// By the largest register that each is part of.
    physical: FxHashMap<PhysReg, Datum>,
}

impl State {
    /// A state whose memory is filled from `seed`.
    pub fn new(seed: u64) -> Self {
        Self { seed, layout: seed, ..Self::default() }
    }

    /// A value with junk for its undefined bits, if this state has any.
    pub fn settled(&mut self, value: Datum) -> Datum {
        match &mut self.junk {
            Some(_) if self.junk_is_zero => value.filled(|| 0),
            Some(junk) => value.filled(|| junk.u128(..)),
            None => value,
        }
    }

    /// A virtual register's value.
    pub fn reg(&self, reg: Reg) -> Datum {
        self.registers.get(reg.0 as usize).cloned().unwrap_or(Datum::UNDEFINED)
    }

    /// Sets a virtual register.
    pub fn set_reg(&mut self, reg: Reg, value: Datum) {
        let index = reg.0 as usize;
        if index >= self.registers.len() {
            self.registers.resize(index + 1, Datum::UNDEFINED);
        }
        self.registers[index] = value;
    }

    /// A physical register's value.
    pub fn physical(&self, model: &Model, reg: PhysReg) -> Datum {
        let Some(declared) = model.registers.get(usize::from(reg.0)) else {
            return self.whole(reg);
        };
        match declared.value {
            Some(value) => Datum::new(value as u128).part(0, declared.bits),
            None => self.whole(declared.whole).part(declared.offset, declared.bits),
        }
    }

    /// Sets a physical register, and with it those that overlap it.
    pub fn set_physical(&mut self, model: &Model, reg: PhysReg, value: &Datum) {
        let declared = model.registers.get(usize::from(reg.0));
        let (whole, offset, bits) =
            declared.map_or((reg, 0, value.width), |reg| (reg.whole, reg.offset, reg.bits));
        self.physical.insert(whole, self.whole(whole).with_part(value, offset, bits));
    }

    fn whole(&self, reg: PhysReg) -> Datum {
        self.physical.get(&reg).cloned().unwrap_or(Datum::UNDEFINED)
    }

    /// What a byte of memory holds before it is written.
    pub fn initial(&self, address: u64) -> u8 {
        fastrand::Rng::with_seed(self.seed ^ address).u8(..)
    }

    /// Reads `bits` bits of memory.
    pub fn load(&self, address: u64, bits: u32) -> Datum {
        (0..bits / 8).fold(Datum::default(), |value, index| {
            let at = address.wrapping_add(index.into());
            let initial = || Datum::new(self.initial(at).into());
            value.with_part(&self.memory.get(&at).cloned().unwrap_or_else(initial), 8 * index, 8)
        })
    }

    /// Writes `bits` bits of memory.
    pub fn store(&mut self, address: u64, bits: u32, value: &Datum) {
        for index in 0..bits / 8 {
            let byte = Datum { poison: Bits::ZERO, ..value.part(8 * index, 8) };
            self.memory.insert(address.wrapping_add(index.into()), byte);
        }
    }
}
