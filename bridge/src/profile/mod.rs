//! What a target's `llc.ron` says: the flags of `llc`, and what LLVM's front half gets right.

mod type_set;

pub use type_set::TypeSet;

use indexmap::IndexMap;
use llvm_reader::Opcode;
use ron::extensions::Extensions;
use serde::Deserialize;
use std::{collections::HashMap, fmt, ops::Range};

/// What holds on every machine, unless its own file says otherwise.
const COMMON: &str = include_str!("common.ron");

/// The constructs that are no instruction's keyword.
const OTHER_CONSTRUCTS: &str = "atomic_load atomic_store dynamic_alloca probed_alloca musttail \
    phi_of_invoke parameter stack_parameter argument stack_argument variadic_argument result \
    large_result unaligned unprototyped_argument variadic_function assembly assembly_operand thread_local blockaddress";
const PREFIXES: [&str; 4] = ["llvm.", "convention:", "attribute:", "bundle:"];

/// Constructs, separated by spaces, and the types at which they are right.
type Table = IndexMap<String, String>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Written {
    pub triple: Option<String>,
    pub features: Option<String>,
    pub processor: Option<String>,
    pub front_flags: Option<Vec<String>>,
    pub flags_for_symbol: IndexMap<String, Vec<String>>,
    /// Symbols that send the whole module to plain `llc`, and why.
    pub plain_for_symbol: IndexMap<String, String>,
    pub static_only: Option<String>,
    pub translated: bool,
    /// Flags that the last run needs if some text stands in the selected code.
    pub back_flags_for: IndexMap<String, Vec<String>>,
    /// Faults that only the front half's output shows: each has words that stand in one line.
    pub signs_of_faults: IndexMap<String, Vec<String>>,
    pub rewrites: Vec<Rewrite>,
    pub registers: Registers,
    types: Table,
    right: Table,
    right_with: IndexMap<String, Table>,
}

/// How many arguments are sure to go in registers.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Registers {
    pub integer: u32,
    pub float: u32,
    pub bits: u32,
}

/// A change to the IR that gets more functions through the front half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Rewrite {
    LocalFastCalls,
    Extremes,
    MemoryBlocks,
    NullPointers,
}

/// A target's `llc.ron`, over the list that all targets share. docs/reference/round-trip.md describes the file.
#[derive(Debug)]
pub struct Profile {
    pub(crate) written: Written,
    right: HashMap<String, TypeSet>,
    right_with: Vec<(String, HashMap<String, TypeSet>)>,
}

/// A fault in an `llc.ron`.
#[derive(Debug, PartialEq, Eq)]
pub struct ProfileError {
    /// The bytes at fault.
    pub span: Range<usize>,
    /// What is wrong with them.
    pub message: String,
}

impl fmt::Display for ProfileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ProfileError {}

fn read(text: &str) -> Result<Written, ProfileError> {
    let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    options.from_str(text).map_err(|error| {
        let ron::error::Position { line, col } = error.span.start;
        let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
        let at = text[start..].char_indices().nth(col - 1).map_or(text.len(), |(at, _)| start + at);
        ProfileError { span: at..at, message: error.code.to_string() }
    })
}

impl Profile {
    /// The triple for a module that has none.
    pub fn triple(&self) -> Option<&str> {
        self.written.triple.as_deref()
    }

    /// The text of the profile for a machine that has none of its own.
    pub const PLAIN: &str = "(features: \"\")";

    /// Reads an `llc.ron`.
    ///
    /// # Errors
    ///
    /// At its first fault.
    pub fn parse(text: &str) -> Result<Profile, ProfileError> {
        let (common, mut written) = (read(COMMON)?, read(text)?);
        let fault = |(word, what): (String, &str)| ProfileError {
            span: text.find(&word).map_or(0..0, |at| at..at + word.len()),
            message: format!("`{word}` is {what}"),
        };
        let mut named = common.types;
        named.extend(written.types.clone());
        let resolve = |tables: &[&Table]| {
            let mut right = HashMap::new();
            for (constructs, types) in tables.iter().copied().flatten() {
                let types = TypeSet::parse(types, &named)?;
                for construct in constructs.split_whitespace() {
                    if !is_construct(construct) {
                        return Err((
                            construct.into(),
                            "no instruction, intrinsic or other construct",
                        ));
                    }
                    right.insert(construct.to_owned(), types.clone());
                }
            }
            Ok(right)
        };
        let right = resolve(&[&common.right, &written.right]).map_err(fault)?;
        let with =
            written.right_with.iter().map(|(name, table)| Ok((name.clone(), resolve(&[table])?)));
        let right_with = with.collect::<Result<_, _>>().map_err(fault)?;
        if written.registers.bits == 0 {
            written.registers = common.registers;
        }
        written.front_flags = written.front_flags.or(common.front_flags);
        Ok(Profile { written, right, right_with })
    }

    /// The types at which a construct is right in a function that has some features.
    pub(crate) fn types(&self, construct: &str, has: &dyn Fn(&str) -> bool) -> Option<&TypeSet> {
        let special = self
            .right_with
            .iter()
            .find_map(|(feature, table)| table.get(construct).filter(|_| has(feature)));
        special.or_else(|| self.right.get(construct)).filter(|types| !types.is_empty())
    }

    pub(crate) fn rewrites(&self, rewrite: Rewrite) -> bool {
        self.written.rewrites.contains(&rewrite)
    }
}

fn is_construct(name: &str) -> bool {
    Opcode::named(name).is_some()
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || OTHER_CONSTRUCTS.split(' ').any(|other| other == name)
}
