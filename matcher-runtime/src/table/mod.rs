//! The table format: what the generator writes and the interpreter walks.
//!
//! A [`Table`] is a set of arrays of plain rows. Every row's `Debug` output is the Rust that builds
//! it, which is how a table becomes a `static`. Tables are build products: the format may change
//! with any release.

mod code;
mod encoding;
mod field;
mod frames;
mod lists;
mod lowering;
mod op;
mod property;
mod step;
mod target_rows;
mod validate;

pub use crate::set::{Feature, Kinds};
pub use code::{
    Action, Arg, Before, Case, Dispatch, FlagChange, HookArg, MemoryOf, Origin, Template, frame,
};
pub use encoding::{
    BitField, EncodedOperand, EncodingRow, FixupRow, NO_NUMBER, Piece, Referent, slot,
};
pub use field::{Field, Subject};
pub use frames::{
    Carrier, ClassFile, ConventionRow, FileRow, Given, InstTraits, Job, Line, PassRow, StackRow,
    StorageRow, VaField,
};
pub use lists::{ListRow, Topic};
pub use lowering::{
    AccessChange, Choice, Fact, LoweringField, LoweringRow, LoweringStep, MAX_LOWERING_INPUTS,
    TypeOf, TypeTest,
};
pub use op::{Flow, Op};
pub use property::{Input, Property};
pub use step::Step;
pub use target_rows::{
    ClassRow, FeatureRow, HookKind, HookRow, IntrinsicRow, KindRow, OpcodeRow, OperandRow,
    PointerRow, RegisterRow, RegisterSet, RuleRow, SubregRow, Upper,
};
pub use validate::Invalid;

use crate::Features;
use crate::expr::Node;
use crate::ir::{Class, PhysReg, Role};
use alloc::borrow::Cow;

/// A run of rows in one of a table's arrays, or of bytes in its strings: start, then length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span(pub u32, pub u32);

impl Span {
    /// The indices of the run.
    #[inline(always)]
    pub fn range(self) -> core::ops::Range<usize> {
        self.0 as usize..self.0 as usize + self.1 as usize
    }
}

/// Calls a macro with the name, row type and documentation of each of a table's arrays, so that
/// whatever handles them all follows one list.
#[macro_export]
#[doc(hidden)]
macro_rules! table_arrays {
    ($with:ident) => {
        $with! {
            triples: Span, "The architectures of LLVM triples that this target serves.";
            lists: ListRow, "The names that it accepts or refuses, sorted as their fields are.";
            features: FeatureRow, "The features, from `Feature(0)` up.";
            pointers: PointerRow, "The width of each address space; the first serves the rest.";
            banks: Span, "The names of the banks, from `Bank(1)` up.";
            classes: ClassRow, "The classes, from `Class::FIRST` up.";
            meet: Class, "The intersection of class ids `a` and `b`, at `a * ids + b`.";
            kinds: KindRow, "The pairs of type and bank, from `Kind(1)` up.";
            registers: RegisterRow, "The physical registers.";
            subregs: SubregRow, "The subregister indices, from 1 up.";
            symbol_flags: Span, "The target flags of symbols as MIR spells them, from 1 up.";
            opcodes: OpcodeRow, "The target's own opcodes, from `opcode::COUNT` up.";
            operands: OperandRow, "The operands of target instructions.";
            roles: Role, "The operands of the target's generic opcodes and intrinsics.";
            intrinsics: IntrinsicRow, "The intrinsics.";
            hooks: HookRow, "The hooks that the rules call.";
            rules: RuleRow, "The rules as written, and the cases of fragments and macros.";
            origins: Origin, "The operations that end a match, in order.";
            expansions: u32, "For each expansion, its entry in `rules`.";
            dispatch: Dispatch, "What the drivers do with each opcode, shared or not.";
            code: Op, "The decision graph.";
            jumps: u32, "The targets of dense switches.";
            numbers: i32, "The values of look-ups.";
            cases: Case, "The cases of sparse switches, each run sorted by value.";
            flag_changes: FlagChange, "How new instructions get their flags.";
            kind_sets: Kinds, "The sets of kinds that one word cannot hold.";
            ranges: (i64, i64), "Inclusive ranges of immediates.";
            exprs: Span, "The expressions, as runs of `nodes`.";
            nodes: Node, "The operations of expressions.";
            constants: u128, "The constants of expressions.";
            templates: Template, "What matches build.";
            steps: Step, "The steps of templates.";
            args: Arg, "The operands of steps.";
            lowering_rules: RuleRow, "The lowering rules as written.";
            lowerings: LoweringRow, "Their members, by opcode and then in the order of trying.";
            lowering_steps: LoweringStep, "The steps of their outputs.";
            lowering_slots: u8, "The operands of those steps.";
            hook_args: HookArg, "The arguments of hooks.";
            encodings: EncodingRow, "The encodings of the target's instructions, if any has one.";
            encoded_operands: EncodedOperand, "The operands of encodings.";
            register_numbers: u16, "For each class, the number that each register has in it.";
            encoding_features: Feature, "The features that encodings test.";
            pieces: Piece, "The steps of encodings.";
            bit_fields: BitField, "The runs of bits that pieces read.";
            fixups: FixupRow, "The ways to put an address into code or data.";
            flag_fixups: (u16, u16), "Pairs of a symbol flag and its entry in `fixups`.";
            paddings: (u32, u8), "The first piece and the length of each no-op, longest first.";
            stacks: StackRow, "The shape of frames, if the target has a back end.";
            conventions: ConventionRow, "Its calling convention.";
            passes: PassRow, "The ways to pass a value, in the order in which they are tried.";
            va_fields: VaField, "The fields of `va_list`.";
            files: FileRow, "The registers to allocate. The first file holds addresses.";
            class_files: ClassFile, "For each class, where it is allocated.";
            storage: StorageRow, "For each register, where it lies.";
            register_lists: PhysReg, "The lists of files and conventions.";
            traits: InstTraits, "For each of the target's opcodes, what the emitter must know.";
            jobs: (Job, Span), "The run of `lines` for each of the emitter's jobs.";
            lines: Line, "The steps of jobs and expansions.";
            givens: Given, "The operands of lines.";
        }
    };
}

macro_rules! declare_table {
    ($($array:ident: $row:ty, $doc:literal;)*) => {
        /// A compiled rule set. [`Target::new`](crate::Target::new) validates one for use.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Table {
            /// The text of every name.
            pub strings: Cow<'static, str>,
            /// The target's name.
            pub name: Span,
            /// The features that hold when nothing says otherwise.
            pub base_features: Features,
            /// The bits of all the physical registers that rules may overwrite.
            pub clobbered: RegisterSet,
            $(#[doc = $doc] pub $array: Cow<'static, [$row]>,)*
        }
    };
}
table_arrays!(declare_table);

impl Table {
    /// The text of a name.
    pub fn str(&self, name: Span) -> &str {
        &self.strings[name.range()]
    }

    /// The number of class ids, which is the length of a row of `meet`.
    #[inline(always)]
    pub fn class_ids(&self) -> usize {
        Class::FIRST as usize + self.classes.len()
    }

    /// The size of all that matching and building read; names and descriptions are left out.
    pub fn code_bytes(&self) -> usize {
        macro_rules! sum {
            ($($array:ident)*) => { 0 $(+ size_of_val(&*self.$array))* };
        }
        sum!(dispatch code jumps numbers cases kind_sets ranges exprs nodes constants)
            + sum!(templates steps args hook_args flag_changes meet)
    }
}
