//! The declarations. Much of what they say is not in TableGen's records but follows from the rules,
//! so they take notes while the rules are written, and are written last.

pub mod classes;
pub mod encodings;
pub mod features;
pub mod generics;
pub mod insts;
pub mod meanings;
pub mod registers;
pub mod values;

use crate::read::pattern::Type;
use crate::read::records::{DEFAULT_MODE, Record, Records};
use crate::read::registers::RegisterInfo;
use crate::read::{Dump, logic, table::Table};
use crate::rule::wanted::Wanted;
use crate::{Error, Lender, Map, Options, Set, ron};

pub struct Machine<'a> {
    pub records: &'a Records<'a>,
    pub lender: &'a Lender,
    /// The keywords and functions of the rule language.
    pub words: &'a Set<String>,
    pub flags: Map<&'a str, &'a str>,
    /// The hardware mode that decides the widths of classes.
    pub mode: &'a str,
    /// The width of pointers, by address space.
    pub pointers: Map<u32, u32>,
    pub classes: classes::Classes<'a>,
    pub features: features::Features<'a>,
    pub values: values::Values,
    pub generics: generics::Generics<'a>,
    /// Each of the target's own instructions, or why it cannot be declared.
    pub insts: Map<&'a str, Result<insts::Inst<'a>, String>>,
    /// Each predicate on immediates that has been looked at, and its ranges if it has any.
    pub immediates: Map<&'a str, Option<Immediate>>,
    /// The registers that a rule writes, and those that one reads without writing them first.
    pub written: Set<&'a str>,
    pub read: Set<&'a str>,
    pub wanted: Wanted,
}

#[derive(Clone, PartialEq)]
pub struct Immediate {
    pub name: String,
    pub ranges: Vec<(i64, i64)>,
}

impl Immediate {
    pub fn holds(&self, (low, high): (i64, i64)) -> bool {
        self.ranges.iter().any(|own| own.0 <= low && high <= own.1)
    }

    pub fn hull(&self) -> (i64, i64) {
        (self.ranges[0].0, self.ranges[self.ranges.len() - 1].1)
    }

    pub fn declaration(&self) -> String {
        let ((low, high), name) = (self.hull(), &self.name);
        let gaps =
            self.ranges.windows(2).map(|two| format!("(x <= {} || x >= {})", two[0].1, two[1].0));
        match gaps.collect::<Vec<_>>().join(" && ") {
            test if test.is_empty() => format!("Immediate({name}, {low}..={high})"),
            test => format!("Immediate({name}, {low}..={high}, {{if: \"{test}\"}})"),
        }
    }
}

/// Every target says which class the shared pseudos keep pointers in.
fn pointer_bits(records: &Records, dump: &Dump, mode: &str) -> Option<u32> {
    let mut pseudos = records.of_class("TargetSpecializedStandardPseudoInstruction");
    let pseudo = pseudos.find(|own| own.raw("Instruction") == "LOAD_STACK_GUARD")?;
    let class =
        classes::class_record(records, pseudo.dag("OutOperandList").parts.first()?.head, mode)?;
    let start = dump.registers.find(&format!("RegisterClass {}:\n", class.name))?;
    let lines: Vec<_> = dump.registers[start..].lines().take(2).collect();
    RegisterInfo::read(&lines.join("\n"), mode).classes.first().map(|own| own.1.spill_bits)
}

/// The mode that is asked for; or else one with the lender's pointers, or the widest.
fn choose_mode<'a>(
    records: &'a Records<'a>,
    dump: &Dump,
    options: &Options,
) -> Result<&'a str, Error> {
    let mut modes: Vec<_> = records.of_class("HwMode").map(|mode| mode.name).collect();
    if let Some(asked) = &options.mode {
        let unknown = || {
            Error(format!("no hardware mode is named `{asked}`: there are {}", modes.join(", ")))
        };
        return modes.iter().copied().find(|mode| mode == asked).ok_or_else(unknown);
    }
    modes.sort_by_cached_key(|&mode| {
        let bits = pointer_bits(records, dump, mode);
        (
            bits.as_ref() != options.lender.pointers.get(&0),
            std::cmp::Reverse(bits),
            mode != DEFAULT_MODE,
        )
    });
    Ok(modes.first().unwrap_or(&DEFAULT_MODE))
}

impl<'a> Machine<'a> {
    pub fn new(
        dump: &'a Dump,
        records: &'a Records<'a>,
        table: &Table<'a>,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let (mode, lender) = (choose_mode(records, dump, options)?, &options.lender);
        let lent = lender.pointers.get(&0).copied().filter(|_| options.mode.is_none());
        let bits = lent
            .or_else(|| pointer_bits(records, dump, mode))
            .filter(|bits| (1..=128).contains(bits))
            .unwrap_or(64);
        let mut pointers = Map::from_iter([(0, bits)]);
        for inst in table.patterns.iter().flat_map(|pattern| &pattern.matched) {
            let named = inst.operands.iter().filter_map(|operand| match operand.ty? {
                Type::Exact(name) => name.rsplit_once('p')?.1.parse().ok(),
                Type::Pointer(_) => None,
            });
            let spaces = inst.access.spaces.iter().map(|&space| space as u32);
            pointers.extend(spaces.chain(named).map(|space| (space, bits)));
        }
        pointers.extend(lender.pointers.iter().filter(|own| *own.0 != 0));
        pointers.sort_keys();
        let flags = dump.flags();
        let mut machine = Machine {
            classes: classes::Classes::new(
                RegisterInfo::read(&dump.registers, mode),
                records,
                table,
            ),
            features: features::Features::new(records, table, mode, &options.words),
            generics: generics::Generics::new(records, &flags, table, &options.shapes),
            values: Default::default(),
            insts: Map::default(),
            immediates: Map::default(),
            written: Set::default(),
            read: Set::default(),
            wanted: Wanted::default(),
            words: &options.words,
            records,
            lender,
            flags,
            mode,
            pointers,
        };
        machine.read_insts();
        Ok(machine)
    }

    /// A name for a function or a kind of immediate that nothing built in, and no class, has.
    pub fn function_name(&self, name: &str) -> String {
        let is_plain_word = name.bytes().all(|letter| letter.is_ascii_lowercase());
        let is_built_in = ron::is_taken(name) || self.words.contains(name);
        let is_class = self.classes.all.values().any(|class| class.name == name);
        let is_taken = is_plain_word || is_built_in || is_class;
        ron::identifier(name) + if is_taken { "_imm" } else { "" }
    }

    /// The kind of immediate that a record's predicate amounts to.
    pub fn immediate(&mut self, record: &'a Record<'a>) -> Option<Immediate> {
        if !self.immediates.contains_key(record.name) {
            // An `APInt` is a plain number where nothing but its signed value is read.
            let (code, signed) = (record.text("ImmediateCode"), "Imm.getSExtValue()");
            let is_plain = !record.flag("IsAPFloat")
                && (!record.flag("IsAPInt") || !code.replace(signed, "").contains("Imm"));
            let ranges = logic::ranges(&code.replace(signed, "Imm")).filter(|_| is_plain);
            let own =
                ranges.map(|ranges| Immediate { name: self.function_name(record.name), ranges });
            self.immediates.insert(record.name, own);
        }
        self.immediates[record.name].clone()
    }
}

/// Whether an instruction's description has a flag.
pub fn has_flag(flags: &str, name: &str) -> bool {
    flags
        .split("MCID::")
        .any(|own| own.strip_prefix(name).is_some_and(|rest| rest.starts_with(')')))
}
