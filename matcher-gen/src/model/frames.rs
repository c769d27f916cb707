//! What a target says of calls and frames.

use crate::source::Name;
use matcher_runtime::ir::PhysReg;
use matcher_runtime::table::*;

/// The table's arrays of the same names. All are empty in a target that has no back end.
#[derive(Clone, Debug, Default)]
pub struct Frames {
    pub files: Vec<FileRow>,
    pub class_files: Vec<ClassFile>,
    pub storage: Vec<StorageRow>,
    pub register_lists: Vec<PhysReg>,
    pub stacks: Vec<StackRow>,
    pub conventions: Vec<ConventionRow>,
    pub passes: Vec<PassRow>,
    pub va_fields: Vec<VaField>,
    pub jobs: Vec<(Job, Span)>,
    pub lines: Vec<Line>,
    pub givens: Vec<Given>,
    /// The names of [`Given::External`], whose span starts at the index here.
    pub externals: Vec<Name>,
    pub traits: Vec<InstTraits>,
}
