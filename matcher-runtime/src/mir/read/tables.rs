//! The lists in a function's header: registers, live-ins, the frame and the constant pool.

use super::Reader;
use crate::ir::{Function, LiveIn, Properties};
use crate::mir::{Parsed, cursor::Cursor, yaml};

/// The keys of `frameInfo` that selection can set.
pub(in crate::mir) const FRAME_FLAGS: [&str; 3] =
    ["isFrameAddressTaken", "isReturnAddressTaken", "hasCalls"];

/// The properties that [`FRAME_FLAGS`] name.
pub(in crate::mir) fn frame_flags(properties: &mut Properties) -> [&mut bool; 3] {
    let Properties { frame_address_taken, return_address_taken, has_calls, .. } = properties;
    [frame_address_taken, return_address_taken, has_calls]
}

/// Leaves room to number new entries.
const MAX_POOL_NUMBER: u32 = u32::MAX / 2;

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "%$_-".contains(character)
}

impl<'a> Reader<'a> {
    pub(super) fn read_tables(&mut self, function: &mut Function) -> Parsed {
        let (text, layout) = (self.file.text, self.layout.clone());
        self.frame_flags = Default::default();
        if let Some(section) = layout.registers {
            self.read_register_table(section.cursor(text))?;
        }
        if let Some(section) = layout.live_ins {
            self.read_live_ins(function, section.cursor(text))?;
        }
        self.live_ins.clone_from(&function.live_ins);
        if let Some(section) = layout.frame_info {
            yaml::fields(section.cursor(text), |yaml::Field { key, value, .. }| {
                if let Some(flag) = FRAME_FLAGS.iter().position(|flag| *flag == key) {
                    *frame_flags(&mut function.properties)[flag] = yaml::boolean(value)?;
                    self.frame_flags[flag] = Some(value.at..value.text.len());
                }
                Ok(())
            })?;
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
                "preferred-register" if !text.chars().all(is_in_name) => {
                    return Err(value.expected("a register"));
                }
                "preferred-register" => hints[0] = text,
                "flags" => {
                    let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
                    let is_plain =
                        |list: &&str| list.chars().all(|c| is_in_name(c) || ", ".contains(c));
                    let list = list
                        .filter(is_plain)
                        .ok_or_else(|| value.expected("a list of names in brackets"))?;
                    hints[1] = if list.trim().is_empty() { "" } else { text };
                }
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
