//! Registers that stand for others, until one sweep renames them all.

use crate::ir::{Function, Inst, Operand, Reg, RegData};
use alloc::vec::Vec;

#[derive(Clone, Default)]
pub(crate) struct Aliases {
    pairs: Vec<(Reg, Reg)>,
    /// For each register, the bits to flip to get one nearer the end of its chain. All but those
    /// of `pairs` are 0, so that nothing is cleared between functions, and so is the last.
    steps: Vec<u32>,
}

impl Aliases {
    pub fn pairs(&self) -> &[(Reg, Reg)] {
        &self.pairs
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Forgets all but the first pairs. No chain through the others may have been resolved.
    pub fn truncate(&mut self, pairs: usize) {
        self.pairs.drain(pairs..).for_each(|(old, _)| self.steps[old.0 as usize] = 0);
    }

    /// The register that stands in the place of this one.
    #[inline]
    pub fn resolve(&mut self, Reg(mut reg): Reg) -> Reg {
        while let Some(&step) = self.steps.get(reg as usize).filter(|&&step| step != 0) {
            let both = step ^ self.steps.get((reg ^ step) as usize).unwrap_or(&0);
            self.steps[reg as usize] = both;
            reg ^= both;
        }
        Reg(reg)
    }

    /// Makes `new` stand for `old`, and gives it the uses of `old`.
    #[inline]
    pub fn replace(&mut self, regs: &mut [RegData], old: Reg, new: Reg) {
        let new = self.resolve(new);
        if new == old {
            return;
        }
        if self.steps.len() <= regs.len() {
            self.steps.resize(regs.len() + 1, 0);
        }
        self.steps[old.0 as usize] = old.0 ^ new.0;
        self.pairs.push((old, new));
        let uses = core::mem::take(&mut regs[old.0 as usize].uses);
        let heir = &mut regs[new.0 as usize];
        heir.uses = heir.uses.wrapping_add(uses);
    }

    /// Renames the operands from index `first` on, and some before it: those of `kept`, and those
    /// at the indices in `single`.
    pub fn sweep(&mut self, function: &mut Function, first: usize, kept: &[Inst], single: &[u32]) {
        if self.pairs.is_empty() {
            return;
        }
        for position in (0..self.pairs.len()).rev() {
            let old = self.pairs[position].0;
            self.steps[old.0 as usize] = old.0 ^ self.resolve(old).0;
        }
        let steps = &self.steps[..];
        let Some(last) = steps.len().checked_sub(1) else { return };
        // Whether an operand is a replaced register is unpredictable, so there is no branch on it.
        let rename = |operand: &mut Operand| {
            *operand = operand.with_index_flipped(steps[operand.reg_key().min(last)])
        };
        let operands = &mut function.operands[..];
        let (fours, rest) = operands[first..].as_chunks_mut::<4>();
        fours.iter_mut().for_each(|four| four.iter_mut().for_each(rename));
        rest.iter_mut().for_each(rename);
        single.iter().for_each(|&index| rename(&mut operands[index as usize]));
        for &inst in kept {
            operands[function.insts[inst.0 as usize].operand_range()].iter_mut().for_each(rename);
        }
        for reg in function.live_ins.iter_mut().filter_map(|live_in| live_in.reg.as_mut()) {
            reg.0 ^= steps[last.min(reg.0 as usize)];
        }
        self.clear();
    }
}
