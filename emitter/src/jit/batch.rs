//! Where all that one link adds is to lie.
//!
//! The pages of the variables come first, and then those of the constants. The last pages hold the
//! functions, and after them what only they read: a word with the address of each thing that may be
//! far away, a stub that jumps through that word for each far callee, and the tables for unwinding.

use super::Addresses;
use super::system::{Parts, find_symbol};
use crate::Compiler;
use crate::compiled::{Compiled, Referee};
use crate::encode::Referent;
use crate::error::{Error, Result};
use crate::linking::{self, DataFixups, Variable};
use crate::unwind::{self, Link, UnwindTable};
use alloc::{collections::BTreeMap, vec::Vec};
use matcher_runtime::Target;
use matcher_runtime::ir::{GlobalId, GlobalKind, Label, Linkage, Module};

/// The words of the record by which `__emutls_get_address` knows a variable: its size, its
/// alignment, one for the library, and the address of its first value.
pub const RECORD_WORDS: usize = 4;

/// The addresses of the globals and of the labels that are new.
type Placed = (BTreeMap<GlobalId, usize>, BTreeMap<Label, usize>);

pub struct Batch<'a> {
    pub target: &'a Target,
    pub module: &'a Module,
    pub fixups: DataFixups<'a>,
    pub functions: &'a [(GlobalId, Compiled)],
    known: &'a Addresses,
    pub start: usize,
    end: usize,
    pub parts: Parts,
    globals: BTreeMap<GlobalId, usize>,
    labels: BTreeMap<Label, usize>,
    externals: BTreeMap<&'a str, usize>,
    /// Each variable, with the address of its first value.
    pub variables: Vec<(GlobalId, Variable<'a>, usize)>,
    /// What each of the functions' relocations refers to, in order.
    pub destinations: Vec<usize>,
    /// For an address, where the word that holds it is, and where the stub that jumps to it is.
    pub words: BTreeMap<usize, usize>,
    pub stubs: BTreeMap<usize, usize>,
    pub stub: Option<Compiled>,
    pub unwind: (UnwindTable, usize),
    /// The address that each link of that table stands for.
    pub linked: Vec<usize>,
}

impl<'a> Batch<'a> {
    pub fn plan<'t: 'a>(
        compiler: &mut Compiler<'t>,
        module: &'a Module,
        known: &'a Addresses,
        functions: &'a [(GlobalId, Compiled)],
        (start, page): (usize, usize),
    ) -> Result<Batch<'a>> {
        let target = compiler.target();
        let mut batch = Batch {
            target,
            module,
            fixups: DataFixups::new(target),
            functions,
            known,
            start,
            end: start,
            parts: Parts { code: 0, constants: 0, variables: 0 },
            globals: BTreeMap::new(),
            labels: BTreeMap::new(),
            externals: BTreeMap::new(),
            variables: Vec::new(),
            destinations: Vec::new(),
            words: BTreeMap::new(),
            stubs: BTreeMap::new(),
            stub: None,
            unwind: (unwind::table(target, functions)?, 0),
            linked: Vec::new(),
        };
        batch.place_variables(false)?;
        let variables = batch.end_part(page, start);
        batch.place_variables(true)?;
        let constants = batch.end_part(page, start + variables);
        batch.place_functions()?;
        batch.place_aliases()?;
        for (id, code) in functions {
            batch
                .resolve_all(*id, code, compiler)
                .map_err(|error| error.within(&module[*id].name))?;
        }
        batch.place_unwind_table()?;
        batch.parts = Parts {
            variables,
            constants,
            code: batch.end_part(page, start + variables + constants),
        };
        Ok(batch)
    }

    pub fn size(&self) -> usize {
        self.end - self.start
    }

    /// The offset of the unwind table, if there is one.
    pub fn unwind_table(&self) -> Option<usize> {
        (!self.unwind.0.bytes.is_empty()).then(|| self.unwind.1 - self.start)
    }

    pub fn into_addresses(self) -> Placed {
        (self.globals, self.labels)
    }

    fn reserve(&mut self, size: usize, align: usize) -> usize {
        let address = self.end.next_multiple_of(align.max(1));
        self.end = address + size;
        address
    }

    fn end_part(&mut self, page: usize, start: usize) -> usize {
        self.reserve(0, page) - start
    }

    fn new_globals(&self) -> impl Iterator<Item = GlobalId> + use<> {
        (self.known.seen as u32..self.module.globals.len() as u32).map(GlobalId)
    }

    fn place_variables(&mut self, are_constant: bool) -> Result<()> {
        for id in self.new_globals() {
            let (global, word) = (&self.module[id], usize::from(self.fixups.word));
            let is_shared = global.thread_local.is_none();
            let Some(variable) = linking::variable(global)? else { continue };
            if (variable.is_constant && is_shared) == are_constant {
                let value = self.reserve(variable.size as usize, global.align as usize);
                let address =
                    if is_shared { value } else { self.reserve(RECORD_WORDS * word, word) };
                self.globals.insert(id, address);
                self.variables.push((id, variable, value));
            }
        }
        Ok(())
    }

    fn place_functions(&mut self) -> Result<()> {
        for (id, code) in self.functions {
            let global = linking::function(self.module, *id, false)?;
            let address =
                self.reserve(code.bytes.len().max(1), code.alignment.max(global.align) as usize);
            self.globals.insert(*id, address);
            for &(label, offset) in &code.labels {
                if label.0 as usize >= self.module.labels.len() {
                    return Err(
                        Error::invalid("the module lacks one of its labels").within(&global.name)
                    );
                }
                self.labels.insert(label, address + offset as usize);
            }
        }
        Ok(())
    }

    fn place_aliases(&mut self) -> Result<()> {
        for id in self.new_globals() {
            if let GlobalKind::Alias { of, offset, .. } = self.module[id].kind {
                self.globals.insert(id, self.global(of)?.wrapping_add_signed(offset as isize));
            }
        }
        Ok(())
    }

    pub fn global(&self, id: GlobalId) -> Result<usize> {
        let global = linking::global(self.module, id)?;
        let linked = || *self.known.globals.get(id.0 as usize)?;
        let name = global.name.escape_debug();
        match self.globals.get(&id).copied().or_else(linked) {
            Some(address) => Ok(address),
            None if global.is_defined() => {
                Err(Error::invalid(format_args!("`{name}` has no code yet")))
            }
            None if global.thread_local.is_some() => Err(Error::unsupported(format_args!(
                "the thread-local `{name}` of another module is out of a JIT's reach"
            ))),
            None => self
                .outside(&global.name)
                .or_else(|error| (global.linkage == Linkage::Weak).then_some(0).ok_or(error)),
        }
    }

    fn outside(&self, name: &str) -> Result<usize> {
        let found = self.known.bound.get(name).copied().or_else(|| find_symbol(name));
        found.ok_or_else(|| {
            Error::invalid(format_args!("nothing defines `{}`", name.escape_debug()))
        })
    }

    pub fn label(&self, label: Label) -> Result<usize> {
        let linked = || *self.known.labels.get(label.0 as usize)?;
        self.labels
            .get(&label)
            .copied()
            .or_else(linked)
            .ok_or_else(|| Error::invalid("it holds a label that no function has"))
    }

    /// A name that the legalizer has chosen may be one that the module defines.
    fn external(&mut self, name: &'a str) -> Result<usize> {
        if let Some(&address) = self.externals.get(name) {
            return Ok(address);
        }
        let new = || self.globals.keys().find(|&&id| self.module[id].name == name);
        let address = self
            .known
            .by_name
            .get(name)
            .or_else(new)
            .map_or_else(|| self.outside(name), |&id| self.global(id))?;
        Ok(*self.externals.entry(name).or_insert(address))
    }

    fn word_for(&mut self, address: usize) -> usize {
        let word = usize::from(self.fixups.word);
        let place = self.words.get(&address).copied().unwrap_or_else(|| self.reserve(word, word));
        *self.words.entry(address).or_insert(place)
    }

    fn stub_for(&mut self, address: usize, compiler: &mut Compiler) -> Result<usize> {
        if let Some(&known) = self.stubs.get(&address) {
            return Ok(known);
        }
        let stub = self.stub.take().map_or_else(|| compiler.stub(), Ok)?;
        self.word_for(address);
        let place = self.reserve(stub.bytes.len(), stub.alignment as usize);
        self.stub = Some(stub);
        Ok(*self.stubs.entry(address).or_insert(place))
    }

    fn resolve_all(
        &mut self,
        id: GlobalId,
        code: &'a Compiled,
        compiler: &mut Compiler,
    ) -> Result<()> {
        let start = self.global(id)?;
        for own in &code.relocations {
            let address = match &own.to {
                Referee::Global(id) => self.global(*id)?,
                Referee::External(name) => self.external(name)?,
                Referee::Own => start,
            };
            let row = own.fixup.row(self.target);
            let distance =
                (address.wrapping_sub(start + own.offset as usize) as i64).wrapping_add(own.addend);
            let destination = match row.of {
                Referent::Call if !(row.reach.0..=row.reach.1).contains(&distance) => {
                    self.stub_for(address, compiler)?
                }
                Referent::Address | Referent::Call => address,
                Referent::Got => self.word_for(address),
                _ => {
                    return Err(Error::unsupported(
                        "a JIT's thread-local variables must be emulated",
                    ));
                }
            };
            self.destinations.push(destination);
        }
        Ok(())
    }

    fn place_unwind_table(&mut self) -> Result<()> {
        let word = usize::from(self.fixups.word);
        // An entry of no length ends it.
        self.unwind.1 = self
            .reserve(self.unwind.0.bytes.len() + 4 * usize::from(!self.functions.is_empty()), word);
        for at in 0..self.unwind.0.links.len() {
            let address = match self.unwind.0.links[at].1 {
                Link::Code(function) => self.global(self.functions[function].0)?,
                Link::Personality(id) => self.word_for(self.global(id)?),
                Link::Exceptions(function) => self.reserve(
                    self.functions[function].1.exceptions.as_ref().map_or(0, |own| own.bytes.len()),
                    word,
                ),
            };
            self.linked.push(address);
        }
        Ok(())
    }
}
