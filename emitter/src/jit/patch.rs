//! Copies what one link adds into its memory, and patches in the addresses.

use super::batch::{Batch, RECORD_WORDS};
use crate::encode::Fixup;
use crate::error::{Error, Result};
use crate::linking::Variable;
use crate::unwind::Link;
use matcher_runtime::Target;
use matcher_runtime::ir::{Address, GlobalId};

/// Bytes, by the addresses at which they lie.
struct Memory<'a> {
    target: &'a Target,
    bytes: &'a mut [u8],
    start: usize,
}

impl Memory<'_> {
    fn copy(&mut self, address: usize, bytes: &[u8]) {
        self.bytes[address - self.start..][..bytes.len()].copy_from_slice(bytes);
    }

    fn words(&mut self, address: usize, words: &[usize]) {
        for (at, word) in words.iter().enumerate() {
            self.copy(address + at * size_of::<usize>(), &word.to_ne_bytes());
        }
    }

    fn patch(&mut self, here: usize, fixup: Fixup, to: usize, addend: i64) -> Result<()> {
        let place = self.bytes.get_mut(here - self.start..).unwrap_or_default();
        Ok(fixup.apply(self.target, place, (to as u64).wrapping_add_signed(addend), here as u64)?)
    }
}

impl Batch<'_> {
    pub fn fill(&self, bytes: &mut [u8]) -> Result<()> {
        let mut memory = Memory { target: self.target, bytes, start: self.start };
        for (id, variable, address) in &self.variables {
            self.fill_variable(&mut memory, *id, variable, *address)
                .map_err(|error| error.within(&self.module[*id].name))?;
        }
        let mut destinations = self.destinations.iter();
        for (id, code) in self.functions {
            let start = self.global(*id)?;
            memory.copy(start, &code.bytes);
            for (own, &to) in code.relocations.iter().zip(&mut destinations) {
                let patched = memory.patch(start + own.offset as usize, own.fixup, to, own.addend);
                patched.map_err(|error| error.within(&self.module[*id].name))?;
            }
        }
        self.words.iter().for_each(|(&address, &place)| memory.words(place, &[address]));
        for (address, &place) in &self.stubs {
            let Some(stub) = &self.stub else { break };
            memory.copy(place, &stub.bytes);
            for own in &stub.relocations {
                memory.patch(
                    place + own.offset as usize,
                    own.fixup,
                    self.words[address],
                    own.addend,
                )?;
            }
        }
        self.fill_unwind_table(&mut memory)
    }

    fn fill_variable(
        &self,
        memory: &mut Memory,
        id: GlobalId,
        variable: &Variable,
        start: usize,
    ) -> Result<()> {
        memory.copy(start, &variable.data.bytes);
        if self.module[id].thread_local.is_some() {
            let record: [_; RECORD_WORDS] =
                [variable.size as usize, self.module[id].align as usize, 0, start];
            memory.words(self.global(id)?, &record);
        }
        let address = |of| match of {
            Address::Global(id) => self.global(id),
            Address::Label(label) => self.label(label),
        };
        for field in &variable.data.relocations {
            let minus = field.minus.map_or(Ok(0), address)?;
            let value =
                (address(field.target)?.wrapping_sub(minus) as i64).wrapping_add(field.addend);
            if field.size == 4
                && i32::try_from(value).is_err()
                && (field.minus.is_some() || u32::try_from(value).is_err())
            {
                return Err(Error::unsupported("an address in it does not fit in 32 bits"));
            }
            memory.copy(start + field.offset as usize, &value.to_le_bytes()[..field.size.into()]);
        }
        Ok(())
    }

    fn fill_unwind_table(&self, memory: &mut Memory) -> Result<()> {
        let (table, start) = &self.unwind;
        if table.bytes.is_empty() {
            return Ok(());
        }
        memory.copy(*start, &table.bytes);
        let relative = self.fixups.relative(4)?;
        for (&(offset, link), &address) in table.links.iter().zip(&self.linked) {
            memory.patch(start + offset, relative, address, 0)?;
            if let Link::Exceptions(function) = link
                && let Some(own) = &self.functions[function].1.exceptions
            {
                memory.copy(address, &own.bytes);
                for &(at, id) in &own.types {
                    memory.words(address + at as usize, &[self.global(id)?]);
                }
            }
        }
        Ok(())
    }
}
