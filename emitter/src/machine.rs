//! What a target's rows say of its registers and jobs, in the form that the emitter asks for it.
//!
//! The allocator knows a register by its *file* and its position in the file's list: a [`PReg`].

use crate::error::{Error, Result};
use alloc::vec::Vec;
use matcher_runtime::ir::{Class, Opcode, PhysReg, Type, opcode};
use matcher_runtime::table::{ConventionRow, FileRow, InstTraits, Job, Span, StackRow, Table};
use matcher_runtime::{Features, Target};
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

pub const FILES: usize = FileRow::LIMIT;
pub const CLASSES: [RegClass; FILES] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// The registers of one bank.
#[derive(Default)]
pub struct File<'t> {
    pub registers: &'t [PhysReg],
    pub arguments: Vec<PReg>,
    pub results: Vec<PReg>,
    /// Those that a call leaves alone.
    pub kept: PRegSet,
    /// How many of their bits it leaves alone.
    pub kept_bits: u32,
    /// The width of each register, as far as values may fill it.
    pub bits: u32,
}

/// The jobs that most functions need.
pub struct CommonJobs {
    pub add: Span,
    pub jump: Span,
    pub leave: Span,
    pub call: Option<Span>,
    pub push_and_pop: Option<(Span, Span)>,
}

pub struct Machine<'t> {
    pub target: &'t Target,
    pub table: &'t Table,
    pub stack: &'t StackRow,
    pub convention: &'t ConventionRow,
    /// The size of an address in bytes.
    pub word: u32,
    /// The integer as wide as an address.
    pub word_type: Type,
    pub files: [File<'t>; FILES],
    pub jobs: CommonJobs,
    /// The feature `own-back-end`, if the target declares it, for rules that build what only we can finish.
    pub own_features: Features,
    /// What a call overwrites, if no value is wider than the kept bits.
    pub clobbered: PRegSet,
    /// For each physical register, the whole that it is part of, if that is allocated.
    pregs: Vec<Option<PReg>>,
    /// For each, whether it is part of one that is allocated, or of the link register.
    tracked: Vec<bool>,
    /// For each allocated register, the physical one.
    physical: [PhysReg; PReg::NUM_INDEX],
    /// For functions without a frame pointer, and for those with one.
    environments: [MachineEnv; 2],
}

impl<'t> Machine<'t> {
    pub fn new(target: &'t Target) -> Result<Machine<'t>> {
        let table = target.table();
        let (Some(stack), Some(convention)) = (table.stacks.first(), table.conventions.first())
        else {
            let name = target.name();
            return Err(Error::unsupported(format_args!(
                "the target `{name}` declares no `Stack`"
            )));
        };
        let list = |run: Span| &table.register_lists[run.range()];
        let storage = |reg: &PhysReg| table.storage[usize::from(reg.0)];
        let mut pregs = alloc::vec![None; table.storage.len()];
        let mut physical = [PhysReg(0); PReg::NUM_INDEX];
        for (row, class) in table.files.iter().zip(CLASSES) {
            for (at, reg) in list(row.registers).iter().enumerate() {
                pregs[usize::from(storage(reg).whole.0)] = Some(PReg::new(at, class));
                physical[PReg::new(at, class).index()] = *reg;
            }
        }
        let pregs: Vec<_> = table.storage.iter().map(|row| pregs[row.whole.0 as usize]).collect();
        let preg = |reg: &PhysReg| pregs[usize::from(reg.0)];
        let is_tracked = |whole: PhysReg| preg(&whole).is_some() || Some(whole) == stack.link;
        let tracked = table.storage.iter().map(|row| is_tracked(row.whole)).collect();

        let mut files = <[File; FILES]>::default();
        for ((file, row), class) in files.iter_mut().zip(table.files.iter()).zip(CLASSES) {
            let is_own = |reg: &&PhysReg| preg(reg).is_some_and(|own| own.class() == class);
            let kept = list(convention.kept).iter().filter(is_own);
            let bits = list(row.registers).first().map_or(0, |reg| storage(reg).bits);
            *file = File {
                registers: list(row.registers),
                arguments: list(row.arguments).iter().filter_map(preg).collect(),
                results: list(row.results).iter().filter_map(preg).collect(),
                kept: kept.clone().filter_map(preg).collect(),
                kept_bits: kept.map(|reg| storage(reg).bits).min().unwrap_or(bits),
                bits,
            };
        }
        let environment = |withheld: Option<PReg>| {
            let of = |file: &File, is_kept: bool| {
                let all = file.registers.iter().filter_map(preg);
                all.filter(|&own| Some(own) != withheld && file.kept.contains(own) == is_kept)
                    .collect()
            };
            MachineEnv {
                preferred_regs_by_class: files.each_ref().map(|file| of(file, false)),
                non_preferred_regs_by_class: files.each_ref().map(|file| of(file, true)),
                scratch_by_class: [None; FILES],
                fixed_stack_slots: Vec::new(),
            }
        };
        let environments = [environment(None), environment(preg(&stack.frame_pointer))];
        let volatile = environments[0].preferred_regs_by_class;
        let (required, optional) = (|job| needed(table, job), |job| find(table, job));
        let bits = target.bits(Type::P0);
        Ok(Machine {
            target,
            table,
            stack,
            convention,
            word: bits.div_ceil(8),
            own_features: target
                .with_feature(Features::default(), "own-back-end", true)
                .unwrap_or_default(),
            word_type: Type::scalar(bits).unwrap_or(Type::S64),
            jobs: CommonJobs {
                add: required(Job::Add)?,
                jump: required(Job::Jump)?,
                leave: required(Job::Leave)?,
                call: optional(Job::Call),
                push_and_pop: optional(Job::Push).zip(optional(Job::Pop)),
            },
            clobbered: volatile.into_iter().fold(PRegSet::empty(), |all, own| all | own),
            files,
            pregs,
            tracked,
            physical,
            environments,
        })
    }

    pub fn environment(&self, has_frame_pointer: bool) -> &MachineEnv {
        &self.environments[usize::from(has_frame_pointer)]
    }

    /// The allocated register that this is, or is part of.
    #[inline]
    pub fn preg(&self, reg: PhysReg) -> Option<PReg> {
        *self.pregs.get(usize::from(reg.0))?
    }

    /// Whether it matters to the allocator or the frame that an instruction names this register.
    #[inline]
    pub fn is_tracked(&self, reg: PhysReg) -> bool {
        self.tracked.get(usize::from(reg.0)) == Some(&true)
    }

    #[inline]
    pub fn physical(&self, reg: PReg) -> PhysReg {
        self.physical[reg.index()]
    }

    /// The file of a class, and the class's width.
    #[inline]
    pub fn home(&self, class: Class) -> Option<(usize, u32)> {
        let at = class.index()?;
        Some((self.table.class_files.get(at)?.file?.into(), self.table.classes[at].bits))
    }

    /// A bit for each of the file's registers that a class has, unless it has them all.
    #[inline]
    pub fn restriction(&self, class: Class) -> Option<u64> {
        let row = self.table.class_files.get(class.index()?)?;
        let count = self.files[usize::from(row.file?)].registers.len();
        (row.members != (1 << count) - 1).then_some(row.members)
    }

    #[inline]
    pub fn traits(&self, own: Opcode) -> Option<&'t InstTraits> {
        self.table.traits.get(usize::from(own.0).wrapping_sub(opcode::COUNT))
    }

    #[inline]
    pub fn find(&self, job: Job) -> Option<Span> {
        find(self.table, job)
    }

    pub fn job(&self, job: Job) -> Result<Span> {
        needed(self.table, job)
    }

    /// The narrowest form of a job that takes so many bits, and the width of that form.
    pub fn sized_job(&self, job: impl Fn(u32) -> Job, bits: u32) -> Result<(Span, u32)> {
        let forms = self.table.jobs.iter().filter_map(|&(own, lines)| match own {
            Job::Move(_, width) | Job::Store(_, width) | Job::Load(_, width) => {
                (width >= bits && own == job(width)).then_some((lines, width))
            }
            Job::Transfer(_, _, width) => {
                (width >= bits && own == job(width)).then_some((lines, width))
            }
            _ => None,
        });
        forms.min_by_key(|&(_, width)| width).ok_or_else(|| lacks(job(bits)))
    }
}

#[inline]
fn find(table: &Table, job: Job) -> Option<Span> {
    table.jobs.iter().find(|own| own.0 == job).map(|own| own.1)
}

fn needed(table: &Table, job: Job) -> Result<Span> {
    find(table, job).ok_or_else(|| lacks(job))
}

fn lacks(job: Job) -> Error {
    Error::unsupported(format_args!("the target has no `Emit` for the job {job:?}"))
}
