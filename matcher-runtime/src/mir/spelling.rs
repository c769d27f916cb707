//! What the text said and a function does not record: names, numbers and positions.
//!
//! Whatever has no entry here was made after reading, and the writer makes up a spelling for it.

use crate::ir::{BlockData, Reg};
use alloc::vec::Vec;
use core::ops::Range;
use hashbrown::{HashMap, HashSet};

#[derive(Clone, Copy, Debug)]
pub(super) enum RegName<'a> {
    Number(u32),
    Word(&'a str),
}

#[derive(Clone, Debug)]
pub(super) struct BlockText<'a> {
    pub number: u32,
    /// The block's record when it was read, which shows whether the heading still holds.
    pub data: BlockData,
    /// The lines from the label up to the first instruction.
    pub heading: &'a str,
    /// The blanks before its instructions.
    pub indent: &'a str,
    /// The lines between its last instruction and the next label.
    pub footing: &'a str,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spelling<'a> {
    pub regs: Vec<RegName<'a>>,
    /// New registers are numbered from here up, skipping `large_numbers`.
    pub next_number: u32,
    pub large_numbers: HashSet<u32>,
    /// The `preferred-register` and `flags` of the registers that have either.
    pub hints: HashMap<u32, [&'a str; 2]>,
    pub blocks: Vec<BlockText<'a>>,
    /// What follows `%stack.N`.
    pub frame_names: HashMap<u32, &'a str>,
    /// The bytes of each instruction, and of each block's label.
    pub spans: Vec<Range<u32>>,
}

impl Spelling<'_> {
    pub fn clear(&mut self) {
        // A table that one huge function grew would be slow to clear for each small one after it.
        *self = Spelling {
            regs: emptied(&mut self.regs),
            blocks: emptied(&mut self.blocks),
            spans: emptied(&mut self.spans),
            ..Spelling::default()
        };
    }

    /// The numbers of the registers that were added after reading, in order.
    pub fn new_numbers(&self) -> impl Iterator<Item = u32> {
        (self.next_number..).filter(|number| !self.large_numbers.contains(number))
    }

    pub fn reg(&self, reg: Reg) -> Option<RegName<'_>> {
        self.regs.get(reg.0 as usize).copied()
    }
}

fn emptied<T>(list: &mut Vec<T>) -> Vec<T> {
    list.clear();
    core::mem::take(list)
}
