//! The lists in a function's header: registers, live-ins, the frame and the constant pool.

use super::Reader;
use crate::ir::{Function, LiveIn};
use crate::mir::{Parsed, cursor::Cursor, yaml};
use core::ops::Range;

/// What the writer needs in order to amend the header.
#[derive(Default)]
pub(in crate::mir) struct Tables {
    /// The value of `hasCalls`.
    pub has_calls: Option<Range<usize>>,
}

/// Leaves room to number new entries.
const MAX_POOL_NUMBER: u32 = u32::MAX / 2;

impl<'a> Reader<'a> {
    pub(super) fn read_tables(&mut self, function: &mut Function) -> Parsed {
        let (text, layout) = (self.file.text, self.layout.clone());
        self.tables = Tables::default();
        if let Some(section) = layout.registers {
            self.read_register_table(section.cursor(text))?;
        }
        if let Some(section) = layout.live_ins {
            self.read_live_ins(function, section.cursor(text))?;
        }
        self.live_ins.clone_from(&function.live_ins);
        if let Some(section) = layout.frame_info {
            let mut cursor = section.cursor(text);
            if let Some(found) = memchr::memmem::find_iter(cursor.rest(), "hasCalls:")
                .map(|found| cursor.at + found)
                .last()
                .filter(|&at| !text[..at].rsplit('\n').next().unwrap_or("").contains('#'))
            {
                cursor.at = found;
                yaml::key(&mut cursor)?;
                let value = yaml::scalar(&mut cursor, true)?;
                function.properties.has_calls = yaml::boolean(value)?;
                self.tables.has_calls = Some(value.at..value.text.len());
            }
        }
        let Some(section) = layout.constants else { return Ok(()) };
        yaml::fields(section.cursor(text), |field| {
            if field.key == "id" {
                let number = yaml::number(field.value)?;
                if number > MAX_POOL_NUMBER {
                    return Err(field.value.expected("a number below 2^31"));
                }
                function.first_pool_entry = function.first_pool_entry.max(number + 1);
            }
            Ok(())
        })
    }

    fn read_register_table(&mut self, mut cursor: Cursor<'a>) -> Parsed {
        // The rows that llc prints are two fifths of a file, so they get a path of their own.
        loop {
            let mut row = cursor;
            if !row.eat("\n  - { id: ") {
                break;
            }
            let start = row.at;
            let Ok(number) = row.number() else { break };
            if !row.eat(", class: ") {
                break;
            }
            let name = row.name();
            let end = row.at;
            if !row.eat(", preferred-register: '', flags: [  ] }") {
                break;
            }
            let home = self.home(name, end)?;
            self.declare(number, home, start)?;
            cursor = row;
        }
        let (mut id, mut home, mut hints) = (None, None, [""; 2]);
        yaml::fields(cursor, |yaml::Field { opens, key, value }| {
            if opens {
                (id, home, hints) = (None, None, [""; 2]);
            }
            let text = &value.text[value.at..];
            match key {
                "id" => id = Some((yaml::number(value)?, value.at)),
                "class" => home = Some(self.home(text, value.text.len())?),
                "preferred-register" => hints[0] = text,
                "flags" if !text.trim_matches(['[', ']', ' ']).is_empty() => hints[1] = text,
                _ => {}
            }
            let Some((number, start)) = id else { return Ok(()) };
            if hints != [""; 2] {
                self.spelling.hints.insert(number, hints);
            }
            home.take().map_or(Ok(()), |home| self.declare(number, home, start))
        })
    }

    fn read_live_ins(&mut self, function: &mut Function, cursor: Cursor<'a>) -> Parsed {
        let (mut listed, mut reg) = (false, None);
        yaml::fields(cursor, |field| {
            if field.opens {
                (listed, reg) = (false, None);
            }
            self.cursor = field.value;
            if field.key == "reg" {
                let phys = self.physical(function)?;
                function.live_ins.push(LiveIn { phys, reg });
                listed = true;
            } else if field.key == "virtual-reg" && !self.cursor.is_done() {
                self.cursor.expect("%")?;
                reg = Some(self.virtual_register(function)?);
            }
            if let Some(last) = function.live_ins.last_mut().filter(|_| listed) {
                last.reg = reg;
            }
            Ok(())
        })
    }
}
