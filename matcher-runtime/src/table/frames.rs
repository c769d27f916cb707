//! The rows of calls and frames. The runtime only holds them: the emitter reads them.

use super::{Feature, Span};
use crate::ir::{Bank, Opcode, PhysReg, Type};

/// The registers of one bank that values are allocated to. Each list is a run of `register_lists`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileRow {
    /// The bank.
    pub bank: Bank,
    /// The whole registers that the allocator may use.
    pub registers: Span,
    /// Those that take arguments, in order.
    pub arguments: Span,
    /// Those that take results.
    pub results: Span,
}

impl FileRow {
    /// The most files that a target can have.
    pub const LIMIT: usize = 3;
    /// The most registers that a file can have.
    pub const REGISTERS: usize = 63;
}

/// Where a class's values are allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassFile {
    /// Its entry in `files`, if it has one.
    pub file: Option<u8>,
    /// A bit for each of the file's registers that has a member of the class as its lowest part.
    pub members: u64,
}

/// Where a physical register lies in the largest one that it is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct StorageRow {
    pub whole: PhysReg,
    pub offset: u32,
    pub bits: u32,
    /// The number of the whole in unwind tables.
    pub dwarf: Option<u16>,
}

/// The shape of frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackRow {
    /// The stack pointer.
    pub pointer: PhysReg,
    /// Its alignment at a call.
    pub align: u32,
    /// The frame pointer.
    pub frame_pointer: PhysReg,
    /// How far that points above its own saved value.
    pub frame_pointer_offset: u32,
    /// The register in which a call leaves the return address, unless it pushes it.
    pub link: Option<PhysReg>,
    /// The register that stands for the return address in unwind tables.
    pub return_column: PhysReg,
    /// A register that holds nothing on entry and exit.
    pub scratch: PhysReg,
    /// The largest frame that is made in one step.
    pub one_step: u32,
    /// The size of the least guard page.
    pub page: u32,
    /// The alignment of a function's code.
    pub function_align: u32,
    /// The alignment of a loop's.
    pub loop_align: u32,
    /// ELF's `e_machine`, or 0 if there is none.
    pub elf_machine: u16,
    /// ELF's `e_flags`.
    pub elf_flags: u32,
}

/// What a calling convention says beyond its [`PassRow`]s and the lists in [`FileRow`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConventionRow {
    /// The registers, or parts, that a call leaves alone: a run of `register_lists`.
    pub kept: Span,
    /// The least size and alignment of an argument on the stack.
    pub slot: u32,
    /// The register for the address of a result in memory, unless that is an ordinary argument.
    pub struct_return: Option<PhysReg>,
    /// Whether that address is a result as well.
    pub returns_struct_address: bool,
    /// The register of a nested function's static chain.
    pub nest: Option<PhysReg>,
    /// The register of a tail call's callee.
    pub tail_callee: Option<PhysReg>,
    /// Where the unwinder leaves an exception and its selector.
    pub exception: Option<(PhysReg, PhysReg)>,
    /// Where a variadic call says how many of a file's registers it uses.
    pub counts: Option<(PhysReg, u8)>,
    /// Whether an array is all in registers or all on the stack.
    pub arrays_together: bool,
    /// Whether a `byval` argument is the address of the caller's copy.
    pub byval_by_address: bool,
    /// A feature that asks for other calls or frames than these, so that the function is refused.
    pub without: Option<Feature>,
}

/// Where the pieces of a value go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// To the registers of a file, and then to the stack.
    File(u8),
    /// To the stack.
    Stack,
    /// To a copy, whose address is passed.
    Address,
}

/// One way to pass a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassRow {
    /// A bit for each sort of type that it takes.
    pub sorts: u8,
    /// A bit for each role that it serves.
    pub roles: u8,
    /// The least and the greatest width that it takes.
    pub bits: (u32, u32),
    /// A feature that rules it out.
    pub without: Option<Feature>,
    /// The type of each piece, or [`Type::NONE`] for the value's own.
    pub piece: Type,
    /// Where the pieces go.
    pub carrier: Carrier,
    /// Whether all of them are in registers, or none.
    pub together: bool,
    /// Whether the first takes an even register.
    pub even: bool,
    /// Whether going to the stack leaves no register for later values.
    pub uses_up: bool,
    /// Whether later rows are tried when the registers run out.
    pub or_next: bool,
    /// Whether a narrow value has ones above it.
    pub ones: bool,
    /// The least alignment of the first piece on the stack.
    pub align: u32,
    /// The least size of each piece there.
    pub size: u32,
}

#[allow(missing_docs)]
impl PassRow {
    pub const INTEGER: u8 = 1;
    pub const FLOAT: u8 = 2;
    pub const VECTOR: u8 = 4;

    pub const FIXED: u8 = 1;
    pub const VARIADIC: u8 = 2;
    pub const RESULT: u8 = 4;
}

/// A field of `va_list`. A variadic function saves the argument registers of each file that a field
/// names, one file after another, in an *area*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaField {
    /// The address of the next argument on the stack.
    Stack,
    /// The address of the area.
    Area,
    /// The address at which a file's registers end.
    Top(u8),
    /// In 32 bits, the distance from the area's start to the file's next register.
    Used(u8),
    /// In 32 bits, the distance from the file's end back to its next register.
    Left(u8),
    /// The address of the next argument. The file is saved just below those on the stack.
    Next(u8),
}

/// Something that the emitter needs instructions for. The numbers are a file and a width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Job {
    Move(u8, u32),
    Store(u8, u32),
    Load(u8, u32),
    StorePair(u8, u32),
    LoadPair(u8, u32),
    /// A copy to the first file from the second.
    Transfer(u8, u8, u32),
    Release(u8),
    Push,
    Pop,
    Add,
    Probe,
    Jump,
    Call,
    CallIndirect,
    TailCall,
    TailCallIndirect,
    Leave,
    Trap,
    Stub,
    Guard,
}

/// A step of a job or an expansion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// An instruction, with a run of `givens`.
    Build(Opcode, Span),
    /// A label, by its number among the marks.
    Mark(u8),
}

impl Line {
    /// The most marks that a run of lines can have.
    pub const MARKS: usize = 4;
}

/// An operand of a [`Line`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    /// A parameter.
    Parameter(u8),
    /// A parameter that is a symbol, with this target flag.
    Flagged(u8, u16),
    /// A register.
    Register(PhysReg),
    /// `$noreg`.
    Nothing,
    /// A number.
    Number(i64),
    /// A mark.
    Marked(u8),
    /// A name outside the module, with its target flag.
    External(Span, u16),
}

/// What the emitter must know of an instruction. Operands count from the first result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstTraits {
    /// A bit for each result that is written before the inputs are read.
    pub early: u16,
    /// Whether its first two inputs may be swapped.
    pub commutes: bool,
    /// The operand to which a slot's offset is added, and the logarithm of its unit.
    pub slot_offset: Option<(u8, u8)>,
    /// The branch that is taken when this is not, and an operand whose lowest bit differs there.
    pub opposite: Option<(Opcode, Option<u8>)>,
    /// The run of `lines` that takes its place.
    pub expansion: Option<Span>,
    /// The run that does so when its result is not in the register of its tied input.
    pub untied: Option<Span>,
}

impl super::Table {
    /// The first array of calls and frames that has an index out of range.
    pub(super) fn invalid_frames(&self) -> Option<&'static str> {
        let fits = |span: Span, len: usize| u64::from(span.0) + u64::from(span.1) <= len as u64;
        let list = |span| fits(span, self.register_lists.len());
        let lines = |span| fits(span, self.lines.len());
        let reg = |reg: &PhysReg| usize::from(reg.0) < self.storage.len();
        let file = |file: u8| usize::from(file) < self.files.len();
        let mark = |mark: u8| usize::from(mark) < Line::MARKS;
        let is_file = |row: &FileRow| {
            [row.registers, row.arguments, row.results].into_iter().all(list)
                && row.registers.1 as usize <= FileRow::REGISTERS
        };
        let is_stack = |row: &StackRow| {
            [row.pointer, row.frame_pointer, row.return_column, row.scratch].iter().all(reg)
                && row.link.iter().all(reg)
                && row.align.is_power_of_two()
                && (self.class_files.len(), self.traits.len())
                    == (self.classes.len(), self.opcodes.len())
        };
        let is_convention = |row: &ConventionRow| {
            list(row.kept)
                && row.slot.is_power_of_two()
                && [row.struct_return, row.nest, row.tail_callee].iter().flatten().all(reg)
                && row.exception.is_none_or(|(first, second)| reg(&first) && reg(&second))
                && row.counts.is_none_or(|(own, of)| reg(&own) && file(of))
        };
        let is_pass = |row: &PassRow| !matches!(row.carrier, Carrier::File(own) if !file(own));
        let is_field = |field: &VaField| field.file().is_none_or(file);
        let is_line = |line: &Line| match *line {
            Line::Build(_, args) => fits(args, self.givens.len()) && args.1 <= 16,
            Line::Mark(own) => mark(own),
        };
        let is_given = |given: &Given| match *given {
            Given::Marked(own) => mark(own),
            Given::External(name, _) => self.is_name(name),
            _ => true,
        };
        let has_lines = |row: &InstTraits| row.expansion.into_iter().chain(row.untied).all(lines);
        let checks = [
            ("files", self.files.len() <= FileRow::LIMIT && self.files.iter().all(is_file)),
            ("class_files", self.class_files.iter().all(|row| row.file.is_none_or(file))),
            ("storage", self.storage.iter().all(|row| reg(&row.whole))),
            ("register_lists", self.register_lists.iter().all(reg)),
            ("stacks", self.stacks.iter().all(is_stack)),
            ("conventions", self.conventions.iter().all(is_convention)),
            ("passes", self.passes.iter().all(is_pass)),
            ("va_fields", self.va_fields.iter().all(is_field)),
            ("jobs", self.jobs.iter().all(|job| lines(job.1))),
            ("lines", self.lines.iter().all(is_line)),
            ("givens", self.givens.iter().all(is_given)),
            ("traits", self.traits.iter().all(has_lines)),
        ];
        checks.into_iter().find(|(_, valid)| !valid).map(|(array, _)| array)
    }
}

impl VaField {
    /// The file that it describes.
    pub fn file(self) -> Option<u8> {
        match self {
            VaField::Stack | VaField::Area => None,
            VaField::Top(file) | VaField::Used(file) | VaField::Left(file) => Some(file),
            VaField::Next(file) => Some(file),
        }
    }
}
