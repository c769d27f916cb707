//! Physical registers. TableGen lets them overlap in any way, and the rules want a tree.

use super::Machine;
use crate::{Map, ron};

pub fn register_name(record: &str) -> String {
    let start = if record.starts_with('_') { "_" } else { "" };
    format!("{start}{}", ron::identifier(&record.to_lowercase()))
}

impl<'a> Machine<'a> {
    /// Its number in encodings.
    pub fn register_number(&self, register: usize) -> Option<u32> {
        let record = self.records.get(self.classes.info.registers.get_index(register)?.0)?;
        let bit = |all: u32, bit: &str| all << 1 | u32::from(bit == "1");
        Some(record.list("HWEncoding").fold(0, bit)).filter(|&number| number <= 0x7fff)
    }

    /// TableGen does not know which registers are reserved, but rules read those without writing them.
    pub fn is_reserved(&self, record: &str) -> bool {
        match self.lender.registers.get(&register_name(record)) {
            Some(lent) => lent.is_reserved,
            None => {
                self.read.contains(record)
                    || self.records.get(record).is_some_and(|own| own.flag("isConstant"))
            }
        }
    }

    pub fn register_declarations(&self) -> Vec<String> {
        let (classes, info) = (&self.classes, &self.classes.info);
        let names: Vec<_> = info.registers.keys().copied().collect();
        let lent = |own: usize| self.lender.registers.get(&register_name(names[own]));
        let class_bits =
            |own: usize| classes.holders[own].iter().map(|&id| classes.all[id].bits).max();
        let mut part_bits = vec![32; names.len()];
        for &(index, part) in info.registers.values().flatten() {
            part_bits[part] = info.indices[index].bits.clamp(1, 0xffff);
        }
        let bits =
            |own| lent(own).map(|lent| lent.bits).or(class_bits(own)).unwrap_or(part_bits[own]);

        // Small wholes choose first. One that would take a part of another stays outside the tree.
        let (mut declared, mut outside): (Vec<_>, Vec<_>) =
            (0..names.len()).partition(|&own| self.records.get(names[own]).is_some());
        let mut by_size = declared.clone();
        by_size.sort_by_key(|&own| info.registers[own].len());
        let mut wholes: Vec<Option<(usize, u32)>> = vec![None; names.len()];
        for own in by_size {
            let parts = &info.registers[own];
            let is_part = |other| parts.iter().any(|part| part.1 == other);
            if parts.iter().any(|part| wholes[part.1].is_some_and(|whole| !is_part(whole.0))) {
                outside.push(own);
                continue;
            }
            for &(index, part) in parts {
                let offset = info.indices[index].offset;
                if wholes[part].is_none() && offset + bits(part) <= bits(own) {
                    wholes[part] = Some((own, offset));
                }
            }
        }

        let written = self.written.iter().filter(|own| !self.is_reserved(own));
        let written: Vec<_> = written.filter_map(|own| info.registers.get_index_of(own)).collect();
        let mut overlaps: Map<Vec<usize>, Vec<usize>> = Map::default();
        for own in outside {
            let meets = |&other: &usize| {
                info.with_parts(other).any(|part| info.with_parts(own).any(|mine| mine == part))
            };
            let with: Vec<_> = written.iter().copied().filter(meets).collect();
            if !with.is_empty() && !with.contains(&own) && !self.read.contains(names[own]) {
                overlaps.entry(with).or_default().push(own);
            }
        }
        declared.retain(|own| !overlaps.values().any(|all| all.contains(own)));
        let list = |all: &[usize]| ron::items(all.iter().map(|&own| register_name(names[own])));

        let register = |own: usize| {
            let mut holders = classes.holders[own].clone();
            holders.sort_by_key(|&id| {
                (Some(classes.all[id].bits) != class_bits(own), classes.all[id].members.len())
            });
            let mut holders = classes.innermost(&holders);
            let class = if holders.is_empty() { "_" } else { holders.remove(0) };
            let whole = wholes[own].filter(|whole| declared.binary_search(&whole.0).is_ok());
            let dwarf =
                self.records.get(names[own]).and_then(|record| record.list("DwarfNumbers").next());
            let lent_role = lent(own).and_then(|lent| lent.role.clone());
            let options = [
                (Some(bits(own)) != class_bits(own)).then(|| format!("bits: {}", bits(own))),
                whole.map(|whole| format!("in: {}", register_name(names[whole.0]))),
                whole.filter(|whole| whole.1 > 0).map(|whole| format!("offset: {}", whole.1)),
                lent_role.or(self.is_reserved(names[own]).then(|| "reserved: true".into())),
                self.register_number(own).map(|number| format!("number: {number}")),
                dwarf
                    .and_then(|own| own.parse::<u16>().ok())
                    .map(|number| format!("dwarf: {number}")),
                ron::option("also", holders),
            ];
            ron::call(
                "Register",
                [&register_name(names[own]), class],
                options.into_iter().flatten(),
            )
        };
        let overlaps =
            overlaps.iter().map(|(with, own)| format!("Overlap({}, {})", list(own), list(with)));
        declared.iter().map(|&own| register(own)).chain(overlaps).collect()
    }
}
