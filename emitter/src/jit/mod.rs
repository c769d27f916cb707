//! Compiles into memory, for the machine that the program runs on.

mod batch;
mod patch;
mod system;

use crate::error::{Error, Result};
use crate::{Compiled, Compiler, Options};
use alloc::{collections::BTreeMap, string::String, vec::Vec};
use batch::Batch;
use matcher_runtime::Target;
use matcher_runtime::ir::{Function, GlobalId, Module};
use system::Arena;

/// The addresses that [`Jit::new`] sets aside.
const USUAL_CAPACITY: usize = 256 << 20;

/// Where everything that is linked lies.
#[derive(Default)]
struct Addresses {
    globals: Vec<Option<usize>>,
    labels: Vec<Option<usize>>,
    /// What [`Jit::bind`] was told.
    bound: BTreeMap<String, usize>,
    /// The globals that are defined and linked.
    by_name: BTreeMap<String, GlobalId>,
    /// The variables and aliases before this number are linked.
    seen: usize,
}

/// A module whose functions and data are in the program's own memory.
///
/// Declare things in its [module](Jit::module_mut), [define](Jit::define) the functions, and
/// [link](Jit::link) them; then take their [addresses](Jit::address). More can be added in the same
/// way at any time. Dropping it frees all its memory, so nothing in it may still be running then.
pub struct Jit<'t> {
    compiler: Compiler<'t>,
    module: Module,
    arena: Arena,
    addresses: Addresses,
    pending: Vec<(GlobalId, Compiled)>,
    /// For each global, whether it has been given code.
    has_code: Vec<bool>,
}

impl<'t> Jit<'t> {
    /// An empty one, with room for 256 MiB of code and data. The target must be the host's.
    pub fn new(target: &'t Target) -> Result<Jit<'t>> {
        Jit::with_capacity(target, USUAL_CAPACITY)
    }

    /// The same with room for so many bytes. It takes memory only as it fills.
    pub fn with_capacity(target: &'t Target, bytes: usize) -> Result<Jit<'t>> {
        let host = std::env::consts::ARCH;
        if !target.has_architecture_of(host) {
            let name = target.name();
            return Err(Error::unsupported(format_args!(
                "code for {name} cannot run on this {host} machine"
            )));
        }
        let mut compiler = Compiler::new(target)?;
        compiler.options.emulate_thread_locals = true;
        let (module, addresses) = Default::default();
        Ok(Jit {
            compiler,
            module,
            arena: Arena::new(bytes)?,
            addresses,
            pending: Vec::new(),
            has_code: Vec::new(),
        })
    }

    /// Its functions and data.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The same, to add to. Changing what is already linked has no effect.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    /// How [`Jit::define`] compiles. The code must stay position-independent.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.compiler.options
    }

    /// Gives the address for a name that the module only declares. Any other such name is looked up
    /// in the program and the libraries that it has loaded.
    pub fn bind(&mut self, name: &str, address: *const u8) {
        self.addresses.bound.insert(name.into(), address.expose_provenance());
    }

    /// Compiles the body of a function, as [`Compiler::compile`] does, for the next link.
    pub fn define(&mut self, id: GlobalId, function: &mut Function) -> Result<&Compiled> {
        let code = self.compiler.compile(&self.module, id, function)?;
        self.add(id, code)
    }

    /// The same for code that another [`Compiler`] has made with the same options.
    pub fn add(&mut self, id: GlobalId, code: Compiled) -> Result<&Compiled> {
        self.has_code.resize(self.module.globals.len(), false);
        crate::linking::function(
            &self.module,
            id,
            self.has_code.get(id.0 as usize) == Some(&true),
        )?;
        self.has_code[id.0 as usize] = true;
        self.pending.push((id, code));
        Ok(&self.pending[self.pending.len() - 1].1)
    }

    /// Places the functions and data that are new, and makes them ready for use. After an error
    /// nothing has changed, so whatever was missing can be supplied and the link tried again.
    pub fn link(&mut self) -> Result<()> {
        let Jit { compiler, module, arena, addresses, pending, .. } = self;
        let batch = Batch::plan(compiler, module, addresses, pending, (arena.next(), arena.page))?;
        let memory = arena.spare(batch.size())?;
        if let Err(error) = batch.fill(memory) {
            memory.fill(0);
            return Err(error);
        }
        arena.publish(batch.parts, batch.unwind_table())?;
        let (globals, labels) = batch.into_addresses();
        addresses.globals.resize(module.globals.len(), None);
        addresses.labels.resize(module.labels.len(), None);
        for (id, address) in globals {
            addresses.globals[id.0 as usize] = Some(address);
            addresses.by_name.insert(module[id].name.clone(), id);
        }
        labels
            .into_iter()
            .for_each(|(label, address)| addresses.labels[label.0 as usize] = Some(address));
        addresses.seen = module.globals.len();
        pending.clear();
        Ok(())
    }

    /// The address of a function or variable that is defined and linked.
    ///
    /// To call a function, transmute this to an `extern "C" fn` of its signature.
    pub fn address(&self, id: GlobalId) -> Option<*const u8> {
        self.addresses.globals.get(id.0 as usize)?.map(core::ptr::with_exposed_provenance)
    }
}
