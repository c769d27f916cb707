//! Numbers an object's sections and symbols, and writes them out.

use super::sections::{Anchor, Section};
use super::{Object, Symbol};
use crate::error::{Error, Result};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use matcher_runtime::ir::{GlobalKind, Linkage, Visibility};
use object::elf::{self, SymbolInfo, SymbolOther};
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, write::StringId};

/// A comdat: the entry of the symbol that names it, and its sections.
type Group = (usize, Vec<usize>);

/// The numbers, names and offsets of a section and of its relocations.
struct Header {
    index: SectionIndex,
    name: StringId,
    offset: u64,
    relocations: Option<(SectionIndex, StringId, u64)>,
}

fn plain(section: Option<usize>, bind: elf::SymbolBind, kind: elf::SymbolType) -> Sym {
    Sym {
        section: section.map(|section| section as u32),
        st_name: 0,
        st_info: SymbolInfo::new(bind, kind),
        st_other: SymbolOther::default(),
        st_shndx: elf::SHN_UNDEF,
        st_value: 0,
        st_size: 0,
    }
}

impl<'a> Object<'a> {
    fn groups(&mut self) -> Vec<Group> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (at, section) in self.sections.all.iter().enumerate() {
            section.group.inspect(|&name| members.entry(name).or_default().push(at));
        }
        let group = |(name, sections): (&'a str, Vec<usize>)| match self.by_name.get(name) {
            Some(&id) if self.module[id].linkage != Linkage::Private => (self.entry(id), sections),
            _ => (self.add_symbol(Symbol::Group(name, sections[0])), sections),
        };
        members.into_iter().map(group).collect()
    }

    /// A symbol's name and record. Its section is still a place in the list.
    fn record(&self, symbol: Symbol<'a>) -> (&'a str, Sym) {
        let local = |section| plain(Some(section), elf::STB_LOCAL, elf::STT_NOTYPE);
        let id = match symbol {
            Symbol::External(name) => return (name, plain(None, elf::STB_GLOBAL, elf::STT_NOTYPE)),
            Symbol::Place(name, (section, st_value)) => {
                return (name, Sym { st_value, ..local(section) });
            }
            Symbol::Group(name, section) => return (name, local(section)),
            Symbol::Global(id) => id,
        };
        let (global, extent) = (&self.module[id], self.extents[id.0 as usize]);
        let bind = match global.linkage {
            Linkage::Internal | Linkage::Private if global.is_defined() => elf::STB_LOCAL,
            Linkage::Weak => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        let kind = match global.thread_local {
            Some(_) => elf::STT_TLS,
            None if !global.is_defined() => elf::STT_NOTYPE,
            None if self.module.facts(id).function => elf::STT_FUNC,
            None => elf::STT_OBJECT,
        };
        let mut record = plain(extent.map(|((section, _), _)| section), bind, kind);
        record.st_other = record.st_other.with_visibility(match global.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        });
        match (extent, &global.kind) {
            (Some(((_, start), size)), _) => (record.st_value, record.st_size) = (start, size),
            (None, &GlobalKind::Data { size, definition: Some(_), .. }) => {
                (record.st_shndx, record.st_value, record.st_size) =
                    (elf::SHN_COMMON, global.align.into(), size.max(1));
            }
            _ => {}
        }
        (&global.name, record)
    }

    /// The symbols of the sections, then the listed ones, then that of the source file.
    fn all_symbols(&self) -> Vec<(&'a str, Sym)> {
        let sections = (0..self.sections.all.len())
            .map(|at| ("", plain(Some(at), elf::STB_LOCAL, elf::STT_SECTION)));
        let source = Sym { st_shndx: elf::SHN_ABS, ..plain(None, elf::STB_LOCAL, elf::STT_FILE) };
        let source = Some((&*self.module.source, source))
            .filter(|(name, _)| !name.is_empty() && !name.contains('\0'));
        sections
            .chain(self.symbols.iter().map(|&symbol| self.record(symbol)))
            .chain(source)
            .collect()
    }

    pub(super) fn into_file(mut self) -> Result<Vec<u8>> {
        let stack = self.target.table().stacks.first().filter(|stack| stack.elf_machine != 0);
        let stack =
            stack.ok_or_else(|| Error::unsupported("the target's `Stack` has no `elf_machine`"))?;
        let groups = self.groups();
        let (symbols, sections) = (self.all_symbols(), &self.sections.all);
        let relocation_names: Vec<String> =
            sections.iter().map(|own| format!(".rela{}", own.name)).collect();
        let mut bytes = Vec::new();
        let mut writer = Writer::new(Endianness::Little, self.fixups.word == 8, &mut bytes);

        writer.reserve_file_header();
        let group_name = writer.add_section_name(b".group");
        groups.iter().for_each(|_| _ = writer.reserve_section_index());
        let mut headers = Vec::new();
        for (section, relocations) in sections.iter().zip(&relocation_names) {
            let (index, name) =
                (writer.reserve_section_index(), writer.add_section_name(section.name.as_bytes()));
            let (size, align) = section.in_file();
            let offset = writer.reserve(size, align);
            let relocations = (!section.relocations.is_empty()).then(|| {
                let name = writer.add_section_name(relocations.as_bytes());
                (
                    writer.reserve_section_index(),
                    name,
                    writer.reserve_relocations(section.relocations.len(), true),
                )
            });
            headers.push(Header { index, name, offset, relocations });
        }
        let members = |(_, sections): &Group| -> Vec<_> {
            let both = |own: &Header| [Some(own.index), own.relocations.map(|own| own.0)];
            sections.iter().flat_map(|&at| both(&headers[at])).flatten().collect()
        };
        let group_offsets: Vec<_> =
            groups.iter().map(|group| writer.reserve_comdat(members(group).len())).collect();

        // The source file must come first, and the other local symbols before the rest.
        let rank = |own: &Sym| {
            (own.st_info.st_bind() != elf::STB_LOCAL, own.st_info.st_type() != elf::STT_FILE)
        };
        let mut order: Vec<_> = (0..symbols.len()).collect();
        order.sort_by_key(|&at| rank(&symbols[at].1));
        let section_of = |own: &Sym| own.section.map(|at| headers[at as usize].index);
        let mut numbers = alloc::vec![(SymbolIndex(0), None); symbols.len()];
        writer.reserve_null_symbol_index();
        for &at in &order {
            let (name, record) = &symbols[at];
            let name = (!name.is_empty()).then(|| writer.add_string(name.as_bytes()));
            numbers[at] = (writer.reserve_symbol_index(section_of(record)), name);
        }
        let table = writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_symtab_shndx();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab().map_err(Error::unsupported)?;
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab().map_err(Error::unsupported)?;
        writer.reserve_section_headers();

        let is_retained = sections.iter().any(|own| own.flags.0 & elf::SHF_GNU_RETAIN.0 != 0);
        let header = FileHeader {
            os_abi: if is_retained { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: elf::Machine(stack.elf_machine),
            e_entry: 0,
            e_flags: elf::FileFlags(stack.elf_flags),
        };
        writer.write_file_header(&header).map_err(Error::unsupported)?;
        let number = |anchor| match anchor {
            Anchor::Section(at) => numbers[at].0,
            Anchor::Symbol(entry) => numbers[sections.len() + entry].0,
        };
        for (section, header) in sections.iter().zip(&headers) {
            writer.pad_until(header.offset);
            writer.write(&section.bytes);
            writer.pad_until(header.offset + section.in_file().0);
            header.relocations.inspect(|own| writer.pad_until(own.2));
            for own in &section.relocations {
                let (r_sym, r_type) = (number(own.to).0, elf::RelocationType(own.kind));
                writer.write_relocation(
                    true,
                    &Rel { r_offset: own.offset, r_sym, r_type, r_addend: own.addend },
                );
            }
        }
        for group in &groups {
            writer.write_comdat_header();
            members(group).into_iter().for_each(|member| writer.write_comdat_entry(member));
        }
        writer.write_null_symbol();
        for &at in &order {
            let (record, st_name) = (&symbols[at].1, writer.string_offset(numbers[at].1));
            writer.write_symbol(&Sym {
                section: section_of(record).map(|own| own.0),
                st_name,
                ..record.clone()
            });
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();

        writer.write_null_section_header();
        for (group, offset) in groups.iter().zip(group_offsets) {
            writer.write_comdat_section_header(
                group_name,
                table,
                number(Anchor::Symbol(group.0)),
                offset,
                members(group).len(),
            );
        }
        for (section, header) in sections.iter().zip(&headers) {
            self.write_headers(&mut writer, section, header, table);
        }
        writer.write_symtab_section_header(
            1 + symbols.iter().filter(|own| !rank(&own.1).0).count() as u32,
        );
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(bytes)
    }

    fn write_headers(
        &self,
        writer: &mut Writer,
        section: &Section,
        header: &Header,
        symbols: SectionIndex,
    ) {
        let own = SectionHeader {
            sh_name: writer.section_name_offset(Some(header.name)),
            sh_type: section.kind,
            sh_flags: section.flags,
            sh_addr: 0,
            sh_offset: header.offset,
            sh_size: section.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: section.align,
            sh_entsize: 0,
        };
        writer.write_section_header(&own);
        if let Some((_, name, sh_offset)) = header.relocations {
            let word = u64::from(self.fixups.word);
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(Some(name)),
                sh_type: elf::SHT_RELA,
                sh_flags: elf::SHF_INFO_LINK
                    | elf::SectionFlags(section.flags.0 & elf::SHF_GROUP.0),
                sh_offset,
                sh_size: 3 * word * section.relocations.len() as u64,
                sh_link: symbols.0,
                sh_info: header.index.0,
                sh_addralign: word,
                sh_entsize: 3 * word,
                ..own
            });
        }
    }
}
