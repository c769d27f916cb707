//! Addresses that the linker fills in.

use super::{Block, GlobalId, Text};

/// What a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A global, spelt as in MIR: `@g`.
    Global(Text),
    /// A name outside the module, spelt as in MIR: `&memcpy`.
    External(Text),
    /// `blockaddress(...)`, `<mcsymbol ...>` or `target-index(...)`, spelt as in MIR.
    Label(Text),
    /// A jump table, by number.
    JumpTable(u32),
    /// A constant-pool entry, by number.
    ConstantPool(u32),
    /// A global of a [`Module`](super::Module), with its name as the module has it.
    Declared(GlobalId, Text),
    /// The address of one of the function's own blocks.
    Block(Block),
}

/// What the module says of a symbol. The default claims nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SymbolFacts {
    /// It resolves within the linked module, so it needs no GOT entry.
    pub dso_local: bool,
    /// Each thread has its own.
    pub thread_local: bool,
    /// How a thread-local one is reached: 1 general dynamic, 2 local dynamic, 3 initial exec or
    /// 4 local exec; 0 for any other symbol.
    pub tls_model: u8,
    /// Its address may be null.
    pub extern_weak: bool,
    /// It is a function.
    pub function: bool,
    /// The log2 of its known alignment.
    pub align_log2: u8,
    /// Its size in bytes, or 0 when that is unknown.
    pub size: u32,
}

impl SymbolFacts {
    /// The facts of a label, jump table or pool entry of the function itself.
    pub const LOCAL: SymbolFacts = SymbolFacts {
        dso_local: true,
        thread_local: false,
        tls_model: 0,
        extern_weak: false,
        function: false,
        align_log2: 0,
        size: 0,
    };
}

/// A symbol plus an offset. The operand that refers to it holds the target flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// What it names.
    pub kind: SymbolKind,
    /// The offset in bytes.
    pub offset: i64,
    /// What is known of it.
    pub facts: SymbolFacts,
}
