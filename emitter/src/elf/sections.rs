//! The sections of an object file, and which of them each global goes to.

use crate::error::{Error, Result};
use crate::linking::{MAX_SIZE, Variable};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use matcher_runtime::ir::Global;
use object::elf::{self, SectionFlags, SectionType};

/// The most bytes of all sections in the file, which is put together in memory.
const MAX_STORED: u64 = 1 << 30;

/// What a relocation refers to.
#[derive(Clone, Copy)]
pub enum Anchor {
    Section(usize),
    /// An entry in the list of symbols.
    Symbol(usize),
}

pub struct Entry {
    pub offset: u64,
    pub kind: u32,
    pub to: Anchor,
    pub addend: i64,
}

pub struct Section<'a> {
    pub name: String,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub group: Option<&'a str>,
    pub align: u64,
    pub size: u64,
    /// Its contents, less any zeros at the end.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Entry>,
}

impl Section<'_> {
    /// Its size and its alignment in the file.
    pub fn in_file(&self) -> (u64, u64) {
        if self.kind == elf::SHT_NOBITS { (0, 1) } else { (self.size, self.align) }
    }

    /// The most that it adds to the file.
    fn stored(&self) -> u64 {
        let (size, align) = self.in_file();
        size + align
    }
}

/// A section, and an offset in it.
pub type Location = (usize, u64);

#[derive(Default)]
pub struct Sections<'a> {
    pub all: Vec<Section<'a>>,
    by_name: BTreeMap<(String, u64, Option<&'a str>), usize>,
    stored: u64,
}

/// Whether a name is that of a section, or of a part of it.
fn is_within(name: &str, section: &str) -> bool {
    name.strip_prefix(section).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl<'a> Sections<'a> {
    /// The section of a name. That says what type it has.
    pub fn named(&mut self, name: &str, mut flags: SectionFlags, group: Option<&'a str>) -> usize {
        const TYPES: [(&str, SectionType); 6] = [
            (".bss", elf::SHT_NOBITS),
            (".tbss", elf::SHT_NOBITS),
            (".init_array", elf::SHT_INIT_ARRAY),
            (".fini_array", elf::SHT_FINI_ARRAY),
            (".preinit_array", elf::SHT_PREINIT_ARRAY),
            (".note", elf::SHT_NOTE),
        ];
        if group.is_some() {
            flags |= elf::SHF_GROUP;
        }
        *self.by_name.entry((name.into(), flags.0, group)).or_insert_with(|| {
            let known =
                TYPES.iter().find(|own| is_within(name, own.0) && name != ".note.GNU-stack");
            let (kind, name) = (known.map_or(elf::SHT_PROGBITS, |own| own.1), name.into());
            let (bytes, relocations) = (Vec::new(), Vec::new());
            self.all.push(Section {
                name,
                kind,
                flags,
                group,
                align: 1,
                size: 0,
                bytes,
                relocations,
            });
            self.all.len() - 1
        })
    }

    /// A global that the linker must be able to drop or keep by itself has a section of its own.
    fn of_global(
        &mut self,
        global: &'a Global,
        usual: &str,
        mut flags: SectionFlags,
    ) -> Result<usize> {
        if global
            .section
            .iter()
            .chain(&global.comdat)
            .any(|name| name.is_empty() || name.contains('\0'))
        {
            return Err(Error::invalid("a section or a comdat needs a name with no NUL"));
        }
        if global.retained {
            flags |= elf::SHF_GNU_RETAIN;
        }
        let group = global.comdat.as_deref();
        Ok(match &global.section {
            Some(name) => self.named(name, flags, group),
            None if global.retained || group.is_some() => {
                self.named(&format!("{usual}.{}", global.name), flags, group)
            }
            None => self.named(usual, flags, None),
        })
    }

    pub fn of_function(&mut self, global: &'a Global) -> Result<usize> {
        let section = self.of_global(global, ".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR)?;
        self.check_contents(section, false)
    }

    fn check_contents(&self, section: usize, is_zero: bool) -> Result<usize> {
        if !is_zero && self.all[section].kind == elf::SHT_NOBITS {
            return Err(Error::invalid("its section can hold only zeros"));
        }
        Ok(section)
    }

    pub fn of_variable(
        &mut self,
        global: &'a Global,
        variable: &Variable,
        is_pic: bool,
    ) -> Result<usize> {
        let (is_zero, writable) = (variable.data.is_zero(), elf::SHF_ALLOC | elf::SHF_WRITE);
        let is_patched_at_load =
            is_pic && variable.data.relocations.iter().any(|own| own.minus.is_none());
        let (name, flags) = match (global.thread_local.is_some(), variable.is_constant) {
            (true, _) => (if is_zero { ".tbss" } else { ".tdata" }, writable | elf::SHF_TLS),
            (_, true) if is_patched_at_load => (".data.rel.ro", writable),
            (_, true) => (".rodata", elf::SHF_ALLOC),
            _ => (if is_zero { ".bss" } else { ".data" }, writable),
        };
        let section = self.of_global(global, name, flags)?;
        self.check_contents(section, is_zero)
    }

    /// Adds `size` bytes, which start with these.
    pub fn append(
        &mut self,
        section: usize,
        bytes: &[u8],
        size: u64,
        align: u32,
    ) -> Result<Location> {
        let own = &mut self.all[section];
        let (start, before) = (own.size.next_multiple_of(align.max(1).into()), own.stored());
        (own.size, own.align) = (start + size, own.align.max(align.into()));
        if own.size > MAX_SIZE {
            return Err(Error::unsupported(format_args!(
                "the section `{}` passes 2 GiB",
                own.name
            )));
        }
        self.stored += own.stored() - before;
        if self.stored > MAX_STORED {
            return Err(Error::unsupported("the object file passes 1 GiB"));
        }
        if own.kind != elf::SHT_NOBITS && !bytes.is_empty() {
            own.bytes.resize(start as usize, 0);
            own.bytes.extend_from_slice(bytes);
        }
        Ok((section, start))
    }
}
