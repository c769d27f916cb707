//! Classes, their banks and their subregisters.

use crate::read::records::{Record, Records};
use crate::read::registers::RegisterInfo;
use crate::read::table::Table;
use crate::{Lender, Map, Set, ron};
use std::cmp::Reverse;

const MAX_BANKS: usize = 7;
const MAX_INDICES: usize = 254;

pub struct Class<'a> {
    pub record: &'a str,
    pub name: String,
    pub bits: u32,
    /// The one with most of its registers comes first.
    pub banks: Vec<usize>,
    pub members: Vec<usize>,
    /// The classes that contain it and are as wide.
    pub within: Vec<usize>,
}

pub struct Bank {
    pub name: String,
    pub shares: Option<usize>,
    /// Whether TableGen has it. Every class needs a bank, so others are made up.
    pub is_own: bool,
    registers: Vec<bool>,
}

pub struct Classes<'a> {
    pub info: RegisterInfo<'a>,
    /// Those that are written in the target's files, and the others that patterns name.
    pub all: Map<&'a str, Class<'a>>,
    pub banks: Vec<Bank>,
    /// For each register, the classes that hold it.
    pub holders: Vec<Vec<usize>>,
    /// The pairs of subregister index and class that rules use.
    pub used_parts: Set<(usize, usize)>,
}

/// The class that the type of an operand stands for, if any.
pub fn class_record<'r, 'a>(
    records: &'r Records<'a>,
    name: &str,
    mode: &str,
) -> Option<&'r Record<'a>> {
    let record = records.get(name)?;
    let name = if record.is("RegisterOperand") { record.raw("RegClass") } else { record.name };
    records.in_mode(name, mode).filter(|class| class.is("RegisterClass"))
}

impl<'a> Classes<'a> {
    pub fn new(info: RegisterInfo<'a>, records: &Records<'a>, table: &Table<'a>) -> Self {
        let mut uses: Map<&str, usize> = Map::default();
        for pattern in &table.patterns {
            let built = pattern.built.iter().flat_map(|built| &built.classes).map(|own| own.1);
            let named = pattern.operands().filter_map(|operand| operand.class).chain(built);
            named.for_each(|class| *uses.entry(class).or_default() += 1);
        }
        // A class may spill less than its registers hold, as one for scalars in vector registers does.
        let mut widths = vec![0; info.registers.len()];
        for class in info.classes.values() {
            class.members.iter().for_each(|&own| widths[own] = widths[own].max(class.spill_bits));
        }
        let (mut all, mut holders) = (Map::<_, Class>::default(), vec![Vec::new(); widths.len()]);
        for (&record, class) in &info.classes {
            if records.get(record).is_some() || uses.contains_key(record) {
                let bits = class.members.iter().map(|&own| widths[own]).min();
                let bits = bits.unwrap_or(class.spill_bits).clamp(1, 0xffff);
                let within = class.superclasses.iter().filter_map(|outer| all.get_index_of(outer));
                let within = within.filter(|&outer| all[outer].bits == bits).collect();
                class.members.iter().for_each(|&own| holders[own].push(all.len()));
                let is_used = |name: &str| all.values().any(|other| other.name == name);
                let (name, members) =
                    (ron::free(ron::word(&record.to_lowercase()), is_used), class.members.clone());
                all.insert(
                    record,
                    Class { record, name, bits, banks: Vec::new(), members, within },
                );
            }
        }
        let mut classes =
            Classes { info, all, banks: Vec::new(), holders, used_parts: Set::default() };
        classes.read_banks(records);
        classes.give_banks(&uses);
        classes
    }

    fn read_banks(&mut self, records: &Records<'a>) {
        for record in records.of_class("RegisterBank") {
            let mut registers = vec![false; self.holders.len()];
            let classes =
                record.list("RegisterClasses").filter_map(|class| self.info.classes.get(class));
            classes.flat_map(|class| &class.members).for_each(|&own| registers[own] = true);
            let is_used = |name: &str| self.banks.iter().any(|other| other.name == name);
            let name = ron::free(ron::word(&record.text("Name").to_lowercase()), is_used);
            self.banks.push(Bank { name, shares: None, is_own: true, registers });
        }
        self.banks.sort_by_key(|bank| Reverse(bank.registers.iter().filter(|&&own| own).count()));
        for own in 0..self.banks.len() {
            let holds = |other: &Bank| {
                other
                    .registers
                    .iter()
                    .zip(&self.banks[own].registers)
                    .all(|(outer, inner)| outer >= inner)
            };
            self.banks[own].shares = self.banks[..own].iter().position(holds);
        }
    }

    /// A class is in the banks that list any of its registers, or else in those that they overlap.
    fn give_banks(&mut self, uses: &Map<&str, usize>) {
        let info = &self.info;
        let reach = |registers: &mut dyn Iterator<Item = usize>| {
            let mut reached = vec![false; info.registers.len()];
            registers.flat_map(|own| info.with_parts(own)).for_each(|own| reached[own] = true);
            reached
        };
        let of_bank =
            |bank: &Bank| reach(&mut (0..info.registers.len()).filter(|&own| bank.registers[own]));
        let mut reached: Vec<_> = self.banks.iter().map(of_bank).collect();
        // Those that patterns use most get banks of their own, and a large class gives its name.
        let mut order: Vec<_> = (0..self.all.len()).collect();
        order.sort_by_key(|&id| {
            Reverse((uses.get(self.all[id].record), self.all[id].members.len()))
        });
        for id in order {
            let class = &mut self.all[id];
            let ranked = |holds: &dyn Fn(usize, usize) -> bool| {
                let count = |bank| class.members.iter().filter(|&&own| holds(bank, own)).count();
                let mut banks: Vec<_> =
                    (0..reached.len()).filter(|&bank| count(bank) > 0).collect();
                banks.sort_by_cached_key(|&bank| Reverse(count(bank)));
                Some(banks).filter(|banks| !banks.is_empty())
            };
            let listed = ranked(&|bank, own| self.banks[bank].registers[own]);
            let overlaps = |bank: usize, own| info.with_parts(own).any(|part| reached[bank][part]);
            class.banks = listed.or_else(|| ranked(&overlaps)).unwrap_or_default();
            if class.banks.is_empty() {
                if self.banks.len() < MAX_BANKS {
                    let is_last = self.banks.len() == MAX_BANKS - 1;
                    let name = format!("{}_bank", if is_last { "other" } else { &class.name });
                    let registers = vec![false; info.registers.len()];
                    self.banks.push(Bank { name, shares: None, is_own: false, registers });
                    reached.push(reach(&mut class.members.iter().copied()));
                }
                class.banks.push(self.banks.len() - 1);
            }
        }
        for id in (0..self.all.len()).rev() {
            for outer in self.all[id].within.clone() {
                let mut missing = self.all[id].banks.clone();
                missing.retain(|bank| !self.all[outer].banks.contains(bank));
                self.all[outer].banks.extend(missing);
            }
        }
    }

    /// The bank in which a class keeps a type. One that borrows another's registers is for conditions.
    pub fn bank_for(&self, class: usize, ty: &str) -> usize {
        let banks = &self.all[class].banks;
        let suits = |&&bank: &&usize| self.banks[bank].shares.is_some() == (ty == "s1");
        *banks.iter().find(suits).unwrap_or(&banks[0])
    }

    /// The smallest class that holds such a part of every register of a class.
    pub fn part(&self, index: usize, class: usize) -> Option<usize> {
        let mut common: Option<Vec<usize>> = None;
        for &member in &self.all[class].members {
            let part = self.info.registers[member].iter().find(|part| part.0 == index)?.1;
            let holders = &self.holders[part];
            common
                .get_or_insert_with(|| holders.clone())
                .retain(|own| holders.binary_search(own).is_ok());
        }
        let fits = |&id: &usize| self.all[id].bits <= self.all[class].bits;
        let rank = |&id: &usize| {
            let own = &self.info.classes[self.all[id].record];
            (
                !own.is_allocatable,
                own.members.len(),
                own.spill_bits != self.info.indices[index].bits,
            )
        };
        common?.into_iter().filter(fits).min_by_key(rank)
    }

    /// Those of some classes that contain none of the others.
    pub fn innermost(&self, classes: &[usize]) -> Vec<&str> {
        let is_inner =
            |&&id: &&usize| !classes.iter().any(|&other| self.all[other].within.contains(&id));
        classes.iter().filter(is_inner).map(|&id| &*self.all[id].name).collect()
    }

    pub fn declarations(&self) -> Vec<String> {
        let banks = self.banks.iter().map(|bank| {
            let shares = bank.shares.map(|other| format!("shares: {}", self.banks[other].name));
            ron::call("Bank", [&bank.name], shares)
        });
        let classes = self.all.values().map(|class| {
            let banks = ron::items(class.banks.iter().map(|&bank| &self.banks[bank].name));
            let within = ron::option("within", self.innermost(&class.within));
            ron::call("Class", [&class.name, &banks, &class.bits.to_string()], within)
        });
        banks.chain(classes).collect()
    }

    /// The indices that rules use, and as many of the others as a target can have. Then why each of
    /// the rest is left out, and its name.
    pub fn subregs(
        &self,
        records: &Records,
        lender: &Lender,
    ) -> (Vec<String>, Vec<(&'static str, &'a str)>) {
        let used: Set<_> = self.used_parts.iter().map(|pair| pair.0).collect();
        let written =
            self.info.indices.keys().enumerate().filter(|own| records.get(own.1).is_some());
        let mut wanted = used;
        wanted.extend(written.map(|own| own.0));
        let name =
            |index: usize| *self.info.indices.get_index(index).expect("it was found by name").0;
        let excess = wanted.split_off(MAX_INDICES.min(wanted.len())).into_iter().map(name);
        let mut left_out: Vec<_> =
            excess.map(|own| ("a target can have only so many subregister indices", own)).collect();
        wanted.sort_unstable();
        let declare = |index: usize| {
            let mut entries: Vec<(usize, usize)> = Vec::new();
            for (id, class) in self.all.values().enumerate() {
                let is_covered = entries.iter().any(|entry| class.within.contains(&entry.0));
                if !is_covered || self.used_parts.contains(&(index, id)) {
                    entries.extend(self.part(index, id).map(|part| (id, part)));
                }
            }
            let used = entries.iter().find(|entry| self.used_parts.contains(&(index, entry.0)));
            let bits = self.all[used.or(entries.first())?.1].bits;
            entries.retain(|entry| self.all[entry.1].bits == bits);
            let lent = lender.subregs.get(name(index));
            let offset = lent.map_or(self.info.indices[index].offset, |own| own.0);
            let is_placed = entries.iter().all(|entry| self.all[entry.0].bits >= offset + bits);
            let offset = (offset > 0 && is_placed).then(|| format!("offset: {offset}"));
            let clears = lent.map(|own| format!("clears: {}", own.1));
            let entry = |&(whole, part): &(usize, usize)| {
                format!("{}: {}", self.all[whole].name, self.all[part].name)
            };
            let parts = [
                ron::identifier(name(index)),
                bits.to_string(),
                ron::map(entries.iter().map(entry)),
            ];
            Some(ron::call("Subreg", parts, offset.into_iter().chain(clears)))
        };
        let mut declared = Vec::new();
        for index in wanted {
            match declare(index) {
                Some(text) => declared.push(text),
                None => left_out.push(("no class holds this part of another", name(index))),
            }
        }
        (declared, left_out)
    }
}
