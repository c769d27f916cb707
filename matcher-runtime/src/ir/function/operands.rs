//! The operands of all of a function's instructions.

use crate::ir::Operand;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

/// Unlike a `Vec`'s, its spare room can be read and written.
#[derive(Clone, Debug, Default)]
pub(crate) struct OperandPool {
    room: Vec<Operand>,
    len: usize,
}

impl OperandPool {
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// The operands and the room after them, which holds nothing of use.
    #[inline(always)]
    pub fn with_room(&self) -> &[Operand] {
        &self.room
    }

    /// Where the next operand will go.
    #[inline(always)]
    pub fn end(&self) -> u32 {
        self.len as u32
    }

    /// Adds so many operands, for the caller to fill in.
    #[inline(always)]
    pub fn append(&mut self, more: usize) -> &mut [Operand] {
        let places = self.len..self.len + more;
        self.len = places.end;
        if self.room.get(places.clone()).is_none() {
            return self.grow(more);
        }
        &mut self.room[places]
    }

    #[cold]
    fn grow(&mut self, more: usize) -> &mut [Operand] {
        self.room.resize(self.len.max(self.room.len() * 3 / 2).max(64), Operand::NO_REG);
        &mut self.room[self.len - more..self.len]
    }

    #[inline]
    pub fn extend_from_slice(&mut self, operands: &[Operand]) {
        self.append(operands.len()).copy_from_slice(operands);
    }
}

impl Deref for OperandPool {
    type Target = [Operand];

    #[inline(always)]
    fn deref(&self) -> &[Operand] {
        &self.room[..self.len]
    }
}

impl DerefMut for OperandPool {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Operand] {
        &mut self.room[..self.len]
    }
}
