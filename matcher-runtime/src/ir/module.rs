//! The functions and data of one object file. Bodies are built one at a time, and are not here.

use super::{Signature, SymbolFacts};
use alloc::{string::String, vec::Vec};

/// A function, variable or alias: an index into [`Module::globals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(pub u32);

/// A block whose address stands in data: an index into [`Module::labels`].
/// [`Function::labels`](super::Function::labels) says which block it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

/// How a global is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// Other objects see it.
    #[default]
    External,
    /// Only this object sees it.
    Internal,
    /// As `Internal`, and it needs no entry in the symbol table.
    Private,
    /// Another definition may replace it. If it is only declared, its address may be null.
    Weak,
    /// Zeros that the linker merges with others of the same name.
    Common,
}

/// Which other linked files see a global.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// How a thread-local variable is reached, from the most general way to the quickest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum TlsModel {
    GeneralDynamic = 1,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// A function, a variable or another name for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Its name in the object file.
    pub name: String,
    /// What it is.
    pub kind: GlobalKind,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// It resolves within the linked file, so it needs no GOT entry.
    pub dso_local: bool,
    /// Nothing compares its address, so it may be merged with an equal one.
    pub mergeable: bool,
    /// The linker must keep it although nothing refers to it.
    pub retained: bool,
    /// How it is reached, if each thread has its own.
    pub thread_local: Option<TlsModel>,
    /// Its section, if it names one.
    pub section: Option<String>,
    /// The name of the group of which the linker keeps one copy, if it is in one.
    pub comdat: Option<String>,
    /// Its alignment in bytes: a power of two. A back end may align a function further.
    pub align: u32,
}

/// What a global is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    /// A function.
    Function {
        /// What it takes and gives.
        signature: Signature,
        /// What its body needs, if it is defined here.
        definition: Option<Attributes>,
    },
    /// A variable.
    Data {
        /// Its size in bytes, or 0 if it is only declared and that is unknown.
        size: u64,
        /// Whether it is never written.
        constant: bool,
        /// Its first value, if it is defined here.
        definition: Option<Data>,
    },
    /// Another name for an address in a global that is defined here and is no alias.
    Alias {
        /// That global.
        of: GlobalId,
        /// The distance from its start in bytes.
        offset: i64,
        /// The size in bytes of what the alias names; 0 for a function.
        size: u64,
    },
}

/// When a function checks its stack for overruns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protector {
    /// Never.
    #[default]
    None,
    /// `ssp`: if it has a large array of bytes, or allocates on the stack as it runs.
    Buffers,
    /// `sspstrong`: if it has any array, or a slot whose address escapes.
    Strong,
    /// `sspreq`: always.
    Always,
}

/// When a function keeps a frame pointer although it could do without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    /// Never.
    #[default]
    None,
    /// Never, but nothing else may use the register.
    Reserved,
    /// If it calls anything.
    NonLeaf,
    /// Always.
    All,
}

/// What a back end must know of a function's definition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Its stack protector.
    pub protector: Protector,
    /// Its frame pointer.
    pub frame_pointer: FramePointer,
    /// Whether it needs an entry in the unwind tables.
    pub unwind_table: bool,
    /// Whether nothing may be kept below the stack pointer.
    pub no_red_zone: bool,
    /// The function that the unwinder asks about its landings.
    pub personality: Option<GlobalId>,
}

/// The first value of a variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// Its leading bytes. The rest are zeros, as are those under a relocation.
    pub bytes: Vec<u8>,
    /// The addresses in it, in the order of their offsets.
    pub relocations: Vec<Relocation>,
}

impl Data {
    /// Whether it is nothing but zeros.
    pub fn is_zero(&self) -> bool {
        self.relocations.is_empty() && self.bytes.iter().all(|&byte| byte == 0)
    }
}

/// An address that data can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// That of a global.
    Global(GlobalId),
    /// That of a block.
    Label(Label),
}

/// A field of data that holds `target - minus + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the field starts, in bytes from the start of the variable.
    pub offset: u64,
    /// The field's size in bytes: 4 or 8.
    pub size: u8,
    /// The address.
    pub target: Address,
    /// The address to subtract, if the field is a distance.
    pub minus: Option<Address>,
    /// The number to add.
    pub addend: i64,
}

/// A function that runs before `main`, or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structor {
    /// The function.
    pub function: GlobalId,
    /// Lower numbers are constructed first and destroyed last. The default is 65,535.
    pub priority: u16,
    /// A global with whose comdat the entry is dropped.
    pub key: Option<GlobalId>,
}

/// The functions and data of one object file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// The name of the source file, or nothing.
    pub source: String,
    /// The functions, variables and aliases.
    pub globals: Vec<Global>,
    /// For each [`Label`], the function that holds its block.
    pub labels: Vec<GlobalId>,
    /// What runs before `main`.
    pub constructors: Vec<Structor>,
    /// What runs after it.
    pub destructors: Vec<Structor>,
}

impl Global {
    /// A global that other objects see, with nothing else special about it.
    pub fn new(name: impl Into<String>, kind: GlobalKind) -> Global {
        Global {
            name: name.into(),
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            mergeable: false,
            retained: false,
            thread_local: None,
            section: None,
            comdat: None,
            align: 1,
        }
    }

    /// Whether this module defines it.
    pub fn is_defined(&self) -> bool {
        match &self.kind {
            GlobalKind::Function { definition, .. } => definition.is_some(),
            GlobalKind::Data { definition, .. } => definition.is_some(),
            GlobalKind::Alias { .. } => true,
        }
    }

    /// Its signature, if it is a function.
    pub fn signature(&self) -> Option<&Signature> {
        if let GlobalKind::Function { signature, .. } = &self.kind { Some(signature) } else { None }
    }

    /// What its body needs, if it is a function that is defined here.
    pub fn attributes(&self) -> Option<&Attributes> {
        let GlobalKind::Function { definition, .. } = &self.kind else { return None };
        definition.as_ref()
    }
}

impl core::ops::Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.0 as usize]
    }
}

impl core::ops::IndexMut<GlobalId> for Module {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals[id.0 as usize]
    }
}

impl Module {
    /// A module with nothing in it.
    pub fn new() -> Module {
        Module::default()
    }

    /// Adds a global.
    pub fn add(&mut self, global: Global) -> GlobalId {
        self.globals.push(global);
        GlobalId(self.globals.len() as u32 - 1)
    }

    /// Declares a function that is defined elsewhere.
    pub fn import_function(&mut self, name: &str, signature: Signature) -> GlobalId {
        self.add(Global::new(name, GlobalKind::Function { signature, definition: None }))
    }

    /// Adds a function whose body is to be built.
    pub fn add_function(&mut self, name: &str, signature: Signature) -> GlobalId {
        let definition = Some(Attributes { unwind_table: true, ..Attributes::default() });
        let kind = GlobalKind::Function { signature, definition };
        self.add(Global { dso_local: true, ..Global::new(name, kind) })
    }

    /// Declares a variable that is defined elsewhere.
    pub fn import_data(&mut self, name: &str) -> GlobalId {
        self.add(Global::new(name, GlobalKind::Data { size: 0, constant: false, definition: None }))
    }

    /// Adds a variable that starts with these bytes and may be written.
    pub fn add_data(&mut self, name: &str, bytes: &[u8], align: u32) -> GlobalId {
        let definition = Some(Data { bytes: bytes.into(), relocations: Vec::new() });
        let kind = GlobalKind::Data { size: bytes.len() as u64, constant: false, definition };
        self.add(Global { dso_local: true, align, ..Global::new(name, kind) })
    }

    /// Makes a label for a block of a function, so that data can hold its address.
    pub fn add_label(&mut self, function: GlobalId) -> Label {
        self.labels.push(function);
        Label(self.labels.len() as u32 - 1)
    }

    /// A global, if the module has one of this id.
    pub fn get(&self, id: GlobalId) -> Option<&Global> {
        self.globals.get(id.0 as usize)
    }

    /// The globals with their ids.
    pub fn iter(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        (0..).map(GlobalId).zip(&self.globals)
    }

    /// What rules may ask of a global.
    pub fn facts(&self, id: GlobalId) -> SymbolFacts {
        let global = &self[id];
        let (function, size) = match global.kind {
            GlobalKind::Function { .. } => (true, 0),
            GlobalKind::Data { size, .. } => (false, size),
            GlobalKind::Alias { of, size, .. } => {
                (self.get(of).is_some_and(|of| of.signature().is_some()), size)
            }
        };
        SymbolFacts {
            dso_local: global.dso_local
                || matches!(global.linkage, Linkage::Internal | Linkage::Private),
            thread_local: global.thread_local.is_some(),
            tls_model: global.thread_local.map_or(0, |model| model as u8),
            extern_weak: global.linkage == Linkage::Weak && !global.is_defined(),
            function,
            align_log2: global.align.max(1).trailing_zeros() as u8,
            size: size.try_into().unwrap_or(0),
        }
    }
}
