//! Relocatable ELF objects.

mod file;
mod sections;
mod tables;

use crate::compiled::{Compiled, Referee};
use crate::encode::{Fixup, Referent};
use crate::error::{Error, Result};
use crate::linking::{self, DataFixups};
use alloc::{collections::BTreeMap, vec::Vec};
use matcher_runtime::Target;
use matcher_runtime::ir::{self, Address, GlobalId, GlobalKind, Linkage, Module, Visibility};
use sections::{Anchor, Entry, Location, Sections};

#[derive(Clone, Copy)]
enum Symbol<'a> {
    Global(GlobalId),
    /// A name that the module does not declare.
    External(&'a str),
    /// A place that needs a symbol, but no name of its own.
    Place(&'static str, Location),
    /// The name of a comdat that no global has, and its first section.
    Group(&'a str, usize),
}

struct Object<'a> {
    target: &'a Target,
    module: &'a Module,
    is_pic: bool,
    fixups: DataFixups<'a>,
    sections: Sections<'a>,
    /// For each global that is defined, where it is, and its size.
    extents: Vec<Option<(Location, u64)>>,
    labels: Vec<Option<Location>>,
    symbols: Vec<Symbol<'a>>,
    /// For each global, its entry in `symbols`.
    entries: Vec<Option<usize>>,
    by_name: BTreeMap<&'a str, GlobalId>,
    externals: BTreeMap<&'a str, usize>,
}

/// The bytes of an object file with a module's data, and the code of each function that it defines.
/// `is_pic` says whether the loader may have to patch addresses in constant data.
pub fn write(
    target: &Target,
    module: &Module,
    functions: &[(GlobalId, Compiled)],
    is_pic: bool,
) -> Result<Vec<u8>> {
    let count = module.globals.len();
    let mut object = Object {
        target,
        module,
        is_pic,
        fixups: DataFixups::new(target),
        sections: Sections::default(),
        extents: alloc::vec![None; count],
        labels: alloc::vec![None; module.labels.len()],
        symbols: Vec::new(),
        entries: alloc::vec![None; count],
        by_name: BTreeMap::new(),
        externals: BTreeMap::new(),
    };
    let name = |id: GlobalId| module.get(id).map_or("?", |global| &*global.name);
    for (id, code) in functions {
        object.place_function(*id, code).map_err(|error| error.within(name(*id)))?;
    }
    for stage in [Object::place_variable, Object::name, Object::link_variable] {
        module.iter().try_for_each(|(id, _)| {
            stage(&mut object, id).map_err(|error| error.within(name(id)))
        })?;
    }
    for (id, code) in functions {
        object.link_function(*id, code).map_err(|error| error.within(name(*id)))?;
    }
    object.add_structors()?;
    object.add_unwind_table(functions)?;
    object.sections.named(".note.GNU-stack", Default::default(), None);
    object.into_file()
}

impl<'a> Object<'a> {
    fn place_function(&mut self, id: GlobalId, code: &Compiled) -> Result<()> {
        let has_code = self.extents.get(id.0 as usize).is_some_and(Option::is_some);
        let global = linking::function(self.module, id, has_code)?;
        let (section, size) = (self.sections.of_function(global)?, code.bytes.len() as u64);
        let (_, start) = self.sections.append(
            section,
            &code.bytes,
            size.max(1),
            global.align.max(code.alignment),
        )?;
        self.extents[id.0 as usize] = Some(((section, start), size));
        for (label, offset) in &code.labels {
            let own = self.labels.get_mut(label.0 as usize);
            *own.ok_or_else(|| Error::invalid("the module lacks one of its labels"))? =
                Some((section, start + u64::from(*offset)));
        }
        Ok(())
    }

    fn place_variable(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.module[id];
        let Some(variable) =
            linking::variable(global)?.filter(|_| global.linkage != Linkage::Common)
        else {
            return Ok(());
        };
        let section = self.sections.of_variable(global, &variable, self.is_pic)?;
        let location =
            self.sections.append(section, &variable.data.bytes, variable.size, global.align)?;
        self.extents[id.0 as usize] = Some((location, variable.size));
        Ok(())
    }

    /// Gives a global that is defined its symbol. One that is only declared gets it when it is used.
    fn name(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.module[id];
        if self.by_name.insert(&global.name, id).is_some() {
            return Err(Error::invalid("two globals have this name"));
        }
        if let GlobalKind::Alias { of, offset, size } = global.kind {
            let is_alias =
                matches!(linking::global(self.module, of)?.kind, GlobalKind::Alias { .. });
            let extent = self.extents[of.0 as usize].filter(|_| !is_alias);
            let ((section, start), whole) = extent
                .ok_or_else(|| Error::invalid("an alias must name what the module defines"))?;
            let size = if size == 0 && offset == 0 { whole } else { size };
            self.extents[id.0 as usize] =
                Some(((section, start.wrapping_add_signed(offset)), size));
        } else if global.attributes().is_some() && self.extents[id.0 as usize].is_none() {
            return Err(Error::invalid("the module defines it, but it has no code"));
        }
        if global.is_defined() && global.linkage != Linkage::Private {
            self.entry(id);
        }
        Ok(())
    }

    fn add_symbol(&mut self, symbol: Symbol<'a>) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    fn entry(&mut self, id: GlobalId) -> usize {
        let entry =
            self.entries[id.0 as usize].unwrap_or_else(|| self.add_symbol(Symbol::Global(id)));
        *self.entries[id.0 as usize].insert(entry)
    }

    /// What a relocation to a global names: its symbol, or its section and an offset. A private
    /// global has no symbol. A `dso_local` one in a shared library must be reached by its section,
    /// since the linker refuses a direct reference to a symbol that another library could replace.
    fn anchor(&mut self, id: GlobalId, of: Referent) -> Result<(Anchor, i64)> {
        let global = linking::global(self.module, id)?;
        let is_bound = match global.linkage {
            Linkage::Private => true,
            Linkage::External => {
                self.is_pic
                    && global.dso_local
                    && global.visibility == Visibility::Default
                    && global.comdat.is_none()
                    && of == Referent::Address
            }
            _ => false,
        };
        Ok(match self.extents[id.0 as usize] {
            Some(((section, start), _))
                if is_bound && matches!(of, Referent::Address | Referent::Call) =>
            {
                (Anchor::Section(section), start as i64)
            }
            _ => (Anchor::Symbol(self.entry(id)), 0),
        })
    }

    fn relocate(
        &mut self,
        (section, offset): Location,
        fixup: Fixup,
        (to, start): (Anchor, i64),
        addend: i64,
    ) -> Result<()> {
        let row = fixup.row(self.target);
        if row.elf == 0 {
            let name = self.target.table().str(row.name);
            return Err(Error::unsupported(format_args!("the fixup `{name}` has no `elf` number")));
        }
        let first = Entry { offset, kind: row.elf, to, addend: start.wrapping_add(addend) };
        let second = row.pair.map(|(distance, kind)| {
            let to = Anchor::Symbol(self.add_symbol(Symbol::Place(".Lpair", (section, offset))));
            Entry { offset: offset + u64::from(distance), kind, to, addend: 0 }
        });
        self.sections.all[section].relocations.extend([first].into_iter().chain(second));
        Ok(())
    }

    fn link_function(&mut self, id: GlobalId, code: &'a Compiled) -> Result<()> {
        let Some(((section, start), _)) = self.extents[id.0 as usize] else { return Ok(()) };
        for own in &code.relocations {
            let of = own.fixup.row(self.target).of;
            let to = match &own.to {
                Referee::Global(id) => self.anchor(*id, of)?,
                Referee::Own => (Anchor::Section(section), start as i64),
                Referee::External(name) => {
                    match (self.by_name.get(&**name), self.externals.get(&**name)) {
                        (Some(&id), _) => self.anchor(id, of)?,
                        (_, Some(&entry)) => (Anchor::Symbol(entry), 0),
                        _ if name.contains('\0') => {
                            return Err(Error::invalid("a name holds a NUL"));
                        }
                        _ => {
                            let entry = self.add_symbol(Symbol::External(name));
                            self.externals.insert(name, entry);
                            (Anchor::Symbol(entry), 0)
                        }
                    }
                }
            };
            self.relocate((section, start + u64::from(own.offset)), own.fixup, to, own.addend)?;
        }
        Ok(())
    }

    fn location(&self, of: Address) -> Option<Location> {
        match of {
            Address::Global(id) => self.extents.get(id.0 as usize)?.map(|extent| extent.0),
            Address::Label(label) => *self.labels.get(label.0 as usize)?,
        }
    }

    fn link_variable(&mut self, id: GlobalId) -> Result<()> {
        let (GlobalKind::Data { definition: Some(data), .. }, Some(((section, start), _))) =
            (&self.module[id].kind, self.extents[id.0 as usize])
        else {
            return Ok(());
        };
        data.relocations
            .iter()
            .try_for_each(|own| self.link_field((section, start + own.offset), own))
    }

    fn link_field(&mut self, here: Location, field: &ir::Relocation) -> Result<()> {
        let (target, minus) =
            (self.location(field.target), field.minus.map(|minus| self.location(minus)));
        if let (Address::Label(_), Some((section, to)), Some(Some((other, from)))) =
            (field.target, target, minus)
            && section == other
        {
            let distance = to.wrapping_sub(from).wrapping_add_signed(field.addend).to_le_bytes();
            let (bytes, end) =
                (&mut self.sections.all[here.0].bytes, here.1 as usize + usize::from(field.size));
            bytes.resize(bytes.len().max(end), 0);
            bytes[here.1 as usize..end].copy_from_slice(&distance[..field.size.into()]);
            return Ok(());
        }
        let to = match (field.target, target) {
            (Address::Global(id), _) => self.anchor(id, Referent::Address)?,
            (_, Some((section, offset))) => (Anchor::Section(section), offset as i64),
            _ => return Err(Error::invalid("it holds a label that no function has")),
        };
        match minus {
            None => self.relocate(here, self.fixups.absolute(field.size)?, to, field.addend),
            Some(Some((section, from))) if section == here.0 => {
                let addend = field.addend.wrapping_add(here.1.wrapping_sub(from) as i64);
                self.relocate(here, self.fixups.relative(field.size)?, to, addend)
            }
            Some(_) => Err(Error::unsupported("it holds a distance from another section")),
        }
    }
}
