//! The tables that the loader and the unwinder read: constructors, destructors and frames.

use super::Object;
use super::sections::{Anchor, Location};
use crate::compiled::Compiled;
use crate::encode::Referent;
use crate::error::Result;
use crate::unwind::{self, Link};
use alloc::format;
use matcher_runtime::ir::{Address, GlobalId};
use object::elf;

impl Object<'_> {
    /// Adds a word that holds a global's address.
    fn add_address(&mut self, section: usize, id: GlobalId) -> Result<Location> {
        let word = self.fixups.word;
        let location = self.sections.append(section, &[], word.into(), word.into())?;
        self.put_address(location, id).map(|()| location)
    }

    fn put_address(&mut self, location: Location, id: GlobalId) -> Result<()> {
        let to = self.anchor(id, Referent::Address)?;
        self.relocate(location, self.fixups.absolute(self.fixups.word)?, to, 0)
    }

    pub(super) fn add_structors(&mut self) -> Result<()> {
        let module = self.module;
        for (name, list) in
            [(".init_array", &module.constructors), (".fini_array", &module.destructors)]
        {
            for own in list {
                let group = own.key.and_then(|key| module.get(key)?.comdat.as_deref());
                let name = if own.priority == u16::MAX {
                    name.into()
                } else {
                    format!("{name}.{}", own.priority)
                };
                let section = self.sections.named(&name, elf::SHF_ALLOC | elf::SHF_WRITE, group);
                self.add_address(section, own.function)?;
            }
        }
        Ok(())
    }

    /// Exception tables hold whole addresses, so they lie with the other data that the loader patches.
    pub(super) fn add_unwind_table(&mut self, functions: &[(GlobalId, Compiled)]) -> Result<()> {
        let (table, word) = (unwind::table(self.target, functions)?, u32::from(self.fixups.word));
        if table.bytes.is_empty() {
            return Ok(());
        }
        let (frames, relative) =
            (self.sections.named(".eh_frame", elf::SHF_ALLOC, None), self.fixups.relative(4)?);
        self.sections.append(frames, &table.bytes, table.bytes.len() as u64, word)?;
        for (offset, link) in table.links {
            let mut patched = || {
                self.sections.named(
                    ".data.rel.ro.personality",
                    elf::SHF_ALLOC | elf::SHF_WRITE,
                    None,
                )
            };
            let (section, start) = match link {
                Link::Code(at) => {
                    self.location(Address::Global(functions[at].0)).unwrap_or_default()
                }
                Link::Personality(id) => {
                    let section = patched();
                    self.add_address(section, id)?
                }
                Link::Exceptions(at) => {
                    let Some(own) = &functions[at].1.exceptions else { continue };
                    let section = patched();
                    let (_, start) =
                        self.sections.append(section, &own.bytes, own.bytes.len() as u64, word)?;
                    own.types.iter().try_for_each(|&(at, id)| {
                        self.put_address((section, start + u64::from(at)), id)
                    })?;
                    (section, start)
                }
            };
            self.relocate(
                (frames, offset as u64),
                relative,
                (Anchor::Section(section), start as i64),
                0,
            )?;
        }
        Ok(())
    }
}
