//! Registers, classes and subregister indices, as `-register-info-debug` shows them: with their sets
//! expanded, and with those that TableGen makes up.

use crate::Map;

#[derive(Default)]
pub struct Class<'a> {
    pub spill_bits: u32,
    pub is_allocatable: bool,
    /// Positions in [`RegisterInfo::registers`].
    pub members: Vec<usize>,
    pub superclasses: Vec<&'a str>,
}

#[derive(Clone, Copy, Default)]
pub struct Index {
    pub offset: u32,
    pub bits: u32,
}

#[derive(Default)]
pub struct RegisterInfo<'a> {
    /// A class comes before those within it.
    pub classes: Map<&'a str, Class<'a>>,
    /// In the order of their numbers, which start at 1.
    pub indices: Map<&'a str, Index>,
    /// All the parts of each register, as the positions of an index and a register.
    pub registers: Map<&'a str, Vec<(usize, usize)>>,
}

impl<'a> RegisterInfo<'a> {
    pub fn read(text: &'a str, mode: &str) -> Self {
        let mut info = RegisterInfo::default();
        let name = |line: &'a str, head| line.strip_prefix(head)?.strip_suffix(':');
        let registers = text.lines().filter_map(|line| name(line, "Register "));
        info.registers = registers.map(|name| (name, Vec::new())).collect();
        let mut register = 0;
        for line in text.lines() {
            if let Some(name) = name(line, "RegisterClass ") {
                info.classes.insert(name, Class::default());
            } else if let Some(name) = name(line, "SubRegIndex ") {
                info.indices.insert(name, Index::default());
            } else if let Some(name) = name(line, "Register ") {
                register = info.registers.get_index_of(name).unwrap_or_default();
            } else if let Some(part) = line.strip_prefix("\tSubReg ") {
                let part = part.split_once(" = ").and_then(|(index, part)| {
                    info.indices.get_index_of(index).zip(info.registers.get_index_of(part))
                });
                info.registers[register].extend(part);
            } else if let Some((key, value)) = line.trim_start().split_once(':') {
                info.set(key, value, mode);
            }
        }
        info
    }

    fn set(&mut self, key: &str, value: &'a str, mode: &str) {
        let words = value.split_whitespace();
        let in_mode = || {
            let of =
                |mode| words.clone().find_map(|word| word.strip_prefix(mode)?.strip_prefix(':'));
            of(mode).or(of("Default")).and_then(|number| number.parse().ok()).unwrap_or(0)
        };
        match (key, self.classes.last_mut(), self.indices.last_mut()) {
            ("SpillSize", Some((_, class)), _) => class.spill_bits = in_mode(),
            ("Allocatable", Some((_, class)), _) => class.is_allocatable = value.trim() == "1",
            ("SuperClasses", Some((_, class)), _) => class.superclasses = words.collect(),
            ("Regs", Some((_, class)), _) => {
                class.members = words.filter_map(|name| self.registers.get_index_of(name)).collect()
            }
            ("Offset", _, Some((_, index))) => index.offset = in_mode(),
            ("Size", _, Some((_, index))) => index.bits = in_mode(),
            _ => {}
        }
    }

    /// A register and all of its parts.
    pub fn with_parts(&self, register: usize) -> impl Iterator<Item = usize> {
        self.registers[register].iter().map(|part| part.1).chain([register])
    }
}
