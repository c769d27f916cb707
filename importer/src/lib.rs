//! Turns a TableGen target of LLVM into RON rules. `docs/how-to/import-tablegen.md` is the manual.
//!
//! [`Source::read`] runs `llvm-tblgen`, [`import`] turns what that says into text, and [`Folder`] puts the
//! text on disk without harm to the user's edits. The importer never loads rules: whoever calls it
//! checks its drafts, and it leaves out and reports what they find fault with.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod machine;
mod read;
mod ron;
mod rule;
mod write;

pub use read::{Dump, Source};
pub use write::folder::Folder;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use std::{fmt, io, path::Path};

/// A map that keeps its order, so that the same target always gives the same files.
pub type Map<K, V> = IndexMap<K, V, FxBuildHasher>;
/// Likewise a set.
pub type Set<T> = IndexSet<T, FxBuildHasher>;

/// The file for the user's definitions. It is written once.
pub const OWN_FILE: &str = "own.ron";

/// Why an import stops, as a sentence for the user.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    fn file(action: &str, path: impl AsRef<Path>, error: io::Error) -> Error {
        Error(format!("cannot {action} {}: {error}", path.as_ref().display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// What an import depends on, besides the TableGen target.
#[derive(Default)]
pub struct Options {
    /// The hardware mode that decides the widths of classes and pointers.
    pub mode: Option<String>,
    /// Whether the machine keeps the highest byte first.
    pub big_endian: bool,
    /// The generic opcodes that the rule language has built in.
    pub shapes: Map<String, Shape>,
    /// Its keywords and functions.
    pub words: Set<String>,
    /// What TableGen lacks, from a target for the same machine. It may be empty.
    pub lender: Lender,
    /// The names that [`OWN_FILE`] declares, if it exists.
    pub defined: Option<Set<String>>,
}

/// The operands of a generic opcode.
#[derive(Clone)]
pub struct Shape {
    /// How many of them are results.
    pub results: usize,
    /// The last one may repeat.
    pub roles: Vec<Role>,
    /// Whether rules match the first two inputs in both orders.
    pub commutes: bool,
    /// Whether it loads or stores.
    pub accesses: bool,
}

/// What an operand of a generic opcode is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Registers with equal numbers have equal types.
    Register(u8),
    /// A number.
    Immediate,
    /// The kind of operand of this name, such as `block`.
    Named(&'static str),
    /// Anything else.
    Other,
}

/// What a hand-written target knows, under the names that MIR has.
#[derive(Default)]
pub struct Lender {
    /// The target's name.
    pub name: String,
    /// The width of pointers, by address space.
    pub pointers: Map<u32, u32>,
    /// The features that are on by default.
    pub features: Set<String>,
    /// How types sit in registers.
    pub values: Vec<LentValue>,
    /// The physical registers.
    pub registers: Map<String, LentRegister>,
    /// The offset of each subregister, and whether a write to it clears the rest.
    pub subregs: Map<String, (u32, bool)>,
    /// The semantics of instructions, generic opcodes and intrinsics.
    pub meanings: Map<String, Meaning>,
    /// The declaration of each function that those may call.
    pub functions: Map<String, String>,
    /// The declarations of the constants, in order.
    pub constants: Vec<String>,
}

/// One type of a `Values`.
#[allow(missing_docs)]
pub struct LentValue {
    pub bank: String,
    pub ty: String,
    pub class: String,
    /// Each as `key: value`.
    pub options: Vec<String>,
}

/// A `Register`.
#[allow(missing_docs)]
pub struct LentRegister {
    pub bits: u32,
    pub is_reserved: bool,
    /// The option that makes it reserved, as `key: value`.
    pub role: Option<String>,
}

/// The semantics of an instruction.
pub struct Meaning {
    /// Its results, then its inputs.
    pub operands: Vec<LentOperand>,
    /// How many of them are results.
    pub results: usize,
    /// The entries of `sem`; a lone expression has no key.
    pub sem: Vec<(Option<String>, String)>,
}

/// An operand that semantics can read.
pub struct LentOperand {
    /// What they call it.
    pub name: String,
    /// The group that it is in.
    pub group: Option<String>,
    /// The width of its class.
    pub bits: Option<u32>,
    /// What else it can be, such as `frame`.
    pub others: Vec<&'static str>,
}

/// The path of each file in a target's folder, and its text.
pub type Files = Map<String, String>;

/// Something that is said of a draft.
pub struct Remark {
    /// The file.
    pub path: String,
    /// The offset in that.
    pub offset: usize,
    /// What is said.
    pub message: String,
}

/// Checks a draft that starts at `target.ron`. It gives all faults, and the rules that can never fire.
pub type Judge<'a> = dyn FnMut(&Files) -> [Vec<Remark>; 2] + 'a;

/// The result of an import.
pub struct Import {
    /// The target and its report.
    pub files: Files,
    /// What became of the patterns and instructions, by the keys that the manual lists.
    pub counts: Map<&'static str, usize>,
    /// The same in a few lines.
    pub summary: String,
}

/// Turns what TableGen says into a target.
pub fn import(dump: &Dump, options: &Options, judge: &mut Judge) -> Result<Import, Error> {
    let records = read::records::Records::read(&dump.records);
    let table = read::table::Table::read(&dump.table, &records);
    let mut machine = machine::Machine::new(dump, &records, &table, options)?;
    let fates = rule::write_all(&mut machine, &table.patterns);
    let mut draft = write::Draft::new(machine, fates, options);
    draft.revise(judge)?;
    Ok(draft.finish(&table.patterns, &dump.skipped()))
}
