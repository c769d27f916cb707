//! Registers that stand for others, until one sweep renames them all.

use crate::ir::{Function, Reg, tag};
use alloc::vec::Vec;

#[derive(Clone, Default)]
pub(crate) struct Aliases {
    pairs: Vec<(Reg, Reg)>,
    /// For each register so far, itself or one nearer the end of its chain.
    next: Vec<u32>,
}

impl Aliases {
    pub fn pairs(&self) -> &[(Reg, Reg)] {
        &self.pairs
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
        self.next.clear();
    }

    /// The register that stands in the place of this one.
    #[inline]
    pub fn resolve(&mut self, Reg(mut reg): Reg) -> Reg {
        while let Some(&next) = self.next.get(reg as usize).filter(|&&next| next != reg) {
            let after = *self.next.get(next as usize).unwrap_or(&next);
            self.next[reg as usize] = after;
            reg = after;
        }
        Reg(reg)
    }

    /// Makes `new` stand for `old`, and gives it the uses of `old`.
    #[inline]
    pub fn replace(&mut self, function: &mut Function, old: Reg, new: Reg) {
        let new = self.resolve(new);
        if new == old {
            return;
        }
        if self.next.len() <= old.0 as usize {
            self.next.extend(self.next.len() as u32..function.regs.len() as u32);
        }
        self.next[old.0 as usize] = new.0;
        self.pairs.push((old, new));
        let uses = core::mem::take(&mut function.regs[old.0 as usize].uses);
        let heir = &mut function.regs[new.0 as usize];
        heir.uses = heir.uses.wrapping_add(uses);
    }

    pub fn sweep(&mut self, function: &mut Function) {
        if self.pairs.is_empty() {
            return;
        }
        for position in (0..self.pairs.len()).rev() {
            let old = self.pairs[position].0;
            self.next[old.0 as usize] = self.resolve(old).0;
        }
        let next = &self.next[..];
        for operand in &mut function.operands {
            // Whether an operand is a register is unpredictable, so this has no branch on it.
            let index = operand.index();
            let renamed = (operand.tag() == tag::REG) & ((index as usize) < next.len());
            let heir = next[core::hint::select_unpredictable(renamed, index as usize, 0)];
            *operand = operand.with_index(core::hint::select_unpredictable(renamed, heir, index));
        }
        for live_in in &mut function.live_ins {
            live_in.reg =
                live_in.reg.map(|reg| next.get(reg.0 as usize).map_or(reg, |&heir| Reg(heir)));
        }
        self.clear();
    }
}
