//! Allocatable registers, the stack, the convention and the emitter's jobs. See `docs/reference/calls-and-frames.md`.

mod convention;
mod jobs;
mod traits;

use super::Lowerer;
use super::terms::{Checked, Options, fault};
use crate::source::{Diagnostic, Span, Term};
use matcher_runtime::ir::{Bank, Class, PhysReg};
use matcher_runtime::table::{self, ClassFile, FileRow, InstTraits, Job, StackRow, StorageRow};

const STACK_OPTIONS: [&str; 13] = [
    "pointer",
    "align",
    "frame_pointer",
    "frame_pointer_offset",
    "link",
    "return_column",
    "scratch",
    "one_step",
    "page",
    "function_align",
    "loop_align",
    "elf_machine",
    "elf_flags",
];

/// A job, given its file and its width.
type SizedJob = fn(u8, u32) -> Job;

fn required<'a>(options: Options<'a>, key: &str, whole: &Term) -> Checked<&'a Term> {
    options.get(key).map_or_else(|| fault(whole.span, format!("this needs a `{key}`")), Ok)
}

fn power_of_two(options: Options, key: &str, default: u32) -> Checked<u32> {
    let Some(term) = options.get(key) else { return Ok(default) };
    match term.expect_int(1..=1u32 << 16)? {
        value if value.is_power_of_two() => Ok(value),
        _ => fault(term.span, "expected a power of two"),
    }
}

impl Lowerer {
    pub(super) fn allocate(&mut self, term: &Term) -> Checked<()> {
        let ([name, listed], _) = term.expect_form("Allocate(bank, [registers])", &[])?;
        let bank = self.model.own_bank(*self.names.find(&self.names.banks, name)?);
        let files = &self.model.frames.files;
        if files.iter().any(|file| file.bank == bank) {
            return fault(name.span, "this bank's registers are already listed");
        }
        if files.len() == FileRow::LIMIT || listed.items().len() > FileRow::REGISTERS {
            let (banks, registers) = (FileRow::LIMIT, FileRow::REGISTERS);
            return fault(
                term.span,
                format!("the limit is {banks} banks of {registers} registers"),
            );
        }
        let registers = self.names.register_list(listed.items())?;
        for (at, (&reg, term)) in registers.iter().zip(listed.items()).enumerate() {
            let decl = self.model.register(reg);
            let is_own = |class| self.model.own_bank(self.model.class(class).banks[0]) == bank;
            if decl.offset != 0 || decl.class == Class::ANY || !is_own(decl.class) {
                return fault(term.span, "expected a whole register of this bank, or its low part");
            }
            if self
                .model
                .frames
                .register_lists
                .iter()
                .chain(&registers[..at])
                .any(|&own| self.model.register(own).whole == decl.whole)
            {
                return fault(term.span, "this register is listed twice");
            }
        }
        let (registers, none) = (self.add_registers(registers), table::Span::default());
        self.model.frames.files.push(FileRow { bank, registers, arguments: none, results: none });
        Ok(())
    }

    fn add_registers(&mut self, registers: Vec<PhysReg>) -> table::Span {
        let all = &mut self.model.frames.register_lists;
        let span = table::Span(all.len() as u32, registers.len() as u32);
        all.extend(registers);
        span
    }

    fn file_of_bank(&self, bank: Bank) -> Option<u8> {
        let bank = self.model.own_bank(bank);
        self.model.frames.files.iter().position(|file| file.bank == bank).map(|at| at as u8)
    }

    fn file(&self, name: &Term) -> Checked<u8> {
        let file = self.file_of_bank(*self.names.find(&self.names.banks, name)?);
        file.map_or_else(|| fault(name.span, "no `Allocate` lists this bank's registers"), Ok)
    }

    fn registers_of(&self, file: u8) -> &[PhysReg] {
        let frames = &self.model.frames;
        &frames.register_lists[frames.files[usize::from(file)].registers.range()]
    }

    fn named_register(&self, name: &Term) -> Checked<PhysReg> {
        self.names.find(&self.names.registers, name).copied()
    }

    fn is_allocated(&self, reg: PhysReg) -> bool {
        (0..self.model.frames.files.len() as u8).any(|file| self.registers_of(file).contains(&reg))
    }

    pub(super) fn stack(&mut self, term: &Term) -> Checked<()> {
        let ([], options) = term.expect_form("Stack({options})", &STACK_OPTIONS)?;
        if self.stack_span.replace(self.head_span(term)).is_some() {
            return fault(term.span, "the stack is already declared");
        }
        let register = |key| self.named_register(required(options, key, term)?);
        let link = options.get("link").map(|name| self.named_register(name)).transpose()?;
        let row = StackRow {
            pointer: register("pointer")?,
            align: power_of_two(options, "align", 16)?,
            frame_pointer: register("frame_pointer")?,
            frame_pointer_offset: options.int("frame_pointer_offset", 0..=256)?.unwrap_or(0),
            link,
            return_column: link.map_or_else(|| register("return_column"), Ok)?,
            scratch: register("scratch")?,
            one_step: options.int("one_step", 0..=2048)?.unwrap_or(0),
            page: power_of_two(options, "page", 4096)?,
            function_align: power_of_two(options, "function_align", 4)?,
            loop_align: power_of_two(options, "loop_align", 1)?,
            elf_machine: options.int("elf_machine", 1..=u16::MAX)?.unwrap_or(0),
            elf_flags: options.int("elf_flags", 0..=u32::MAX)?.unwrap_or(0),
        };
        for key in ["pointer", "link"] {
            if let Some(name) = options.get(key)
                && self.is_allocated(self.named_register(name)?)
            {
                return fault(name.span, "`Allocate` must not list this register");
            }
        }
        self.model.frames.stacks.push(row);
        Ok(())
    }

    /// Adds the rows that follow from other declarations, and reports what the emitter would lack.
    pub(super) fn finish_frames(&mut self) {
        let Some(span) = self.stack_span.filter(|_| self.faults.is_empty()) else { return };
        let model = &self.model;
        let storage = model.registers.iter().map(|reg| StorageRow {
            whole: reg.whole,
            offset: reg.offset,
            bits: reg.bits,
            dwarf: model.register(reg.whole).dwarf,
        });
        let class_files = (Class::FIRST..).zip(&model.classes).map(|(id, class)| {
            let file = self.file_of_bank(class.banks[0]);
            let registers = file.map_or(&[][..], |file| self.registers_of(file));
            let low = model.members(Class(id)).map(|reg| model.register(reg));
            let places = low.filter(|reg| reg.offset == 0).filter_map(|reg| {
                registers.iter().position(|&own| model.register(own).whole == reg.whole)
            });
            ClassFile { file, members: places.fold(0, |all, at| all | 1 << at) }
        });
        let (storage, class_files) = (storage.collect(), class_files.collect());
        let count = model.insts.len() + model.generics.len();
        let frames = &mut self.model.frames;
        (frames.storage, frames.class_files) = (storage, class_files);
        frames.traits.resize(count, InstTraits::default());
        for (row, inst) in frames.traits.iter_mut().zip(&self.model.insts) {
            row.early = inst.early.iter().fold(0, |all, &at| all | 1 << at.min(15));
        }
        self.report_missing(span);
    }

    fn report_missing(&mut self, span: Span) {
        let frames = &self.model.frames;
        let has = |test: &dyn Fn(Job) -> bool| frames.jobs.iter().any(|&(job, _)| test(job));
        let mut missing = Vec::new();
        if frames.files.is_empty() {
            missing.push("`Allocate`".to_string());
        }
        if frames.conventions.is_empty() {
            missing.push("`Convention`".into());
        }
        for (name, job) in [("add", Job::Add), ("jump", Job::Jump), ("leave", Job::Leave)] {
            missing.extend((!has(&|own| own == job)).then(|| format!("`Emit` for `{name}`")));
        }
        if has(&|own| own == Job::Push) != has(&|own| own == Job::Pop) {
            missing.push("`Emit` for both `push` and `pop`".into());
        }
        for (file, row) in (0..).zip(&frames.files) {
            let bank = &self.model.banks[usize::from(row.bank.0) - 1].name;
            let jobs: [(_, SizedJob); 3] =
                [("move", Job::Move), ("store", Job::Store), ("load", Job::Load)];
            for (name, job) in jobs {
                let is_own = |own| match own {
                    Job::Move(_, bits) | Job::Store(_, bits) | Job::Load(_, bits) => {
                        own == job(file, bits)
                    }
                    _ => false,
                };
                missing.extend((!has(&is_own)).then(|| format!("`Emit` for `{name}` in `{bank}`")));
            }
        }
        let said = |what| Diagnostic::new(span, format!("a target with a `Stack` needs {what}"));
        self.faults.extend(missing.into_iter().map(said));
    }
}
