//! Writes a function that has no text to start from.

use super::Printer;
use crate::Target;
use crate::ir::{Function, Inst, OperandValue, Signature, Slot, SymbolKind};
use crate::mir::read::{FRAME_FLAGS, frame_flags};
use crate::mir::{signature, spelling::Spelling};
use alloc::{collections::BTreeSet, string::String};
use core::fmt::Write;

/// The size and alignment given to a stack object of which a function records only the number.
const OBJECT_BYTES: u64 = 16;

fn printed(target: &Target, function: &Function, write: impl FnOnce(&mut Printer)) -> String {
    let mut out = String::new();
    write(&mut Printer::new(target, function, &Spelling::default(), &mut out));
    out
}

/// A function as a complete document. Registers and blocks are numbered by their ids.
///
/// Stack objects, jump tables and constants that the function names and does not record are given
/// stand-ins. There is no module, which llc needs if the function names a global.
pub fn print(target: &Target, function: &Function, name: &str) -> String {
    printed(target, function, |printer| {
        printer.put("---\nname: ");
        printer.yaml_string(name);
        printer.put("\n");
        let has_bank = |reg| function.reg(reg).bank().index().is_some();
        let mut defined = function.regs().filter(|&reg| function.reg(reg).def().is_some());
        if function.properties.selected || defined.all(has_bank) {
            printer.put("legalized: true\nregBankSelected: true\n");
        }
        if function.properties.selected {
            printer.put("selected: true\n");
        }
        let set = frame_flags(&mut { function.properties }).map(|flag| *flag);
        if set.contains(&true) {
            printer.put("frameInfo:\n");
            let keys = FRAME_FLAGS.into_iter().zip(set).filter(|(_, set)| *set);
            printer.out.extend(keys.flat_map(|(key, _)| ["  ", key, ": true\n"]));
        }
        if !function.live_ins.is_empty() {
            printer.live_ins();
        }
        if *function.signature() != Signature::default() {
            _ = writeln!(printer.out, "signature: '{}'", signature::spell(function.signature()));
        }
        printer.stand_ins();
        printer.put("body: |\n");
        printer.blocks();
        printer.put("...\n");
    })
}

/// A function's blocks, which [`parse`](crate::mir::parse) reads back.
pub fn print_body(target: &Target, function: &Function) -> String {
    printed(target, function, |printer| printer.blocks())
}

/// One instruction, with no newline.
pub fn print_inst(target: &Target, function: &Function, inst: Inst) -> String {
    printed(target, function, |printer| printer.inst(inst))
}

impl Printer<'_> {
    fn yaml_string(&mut self, text: &str) {
        let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
        if !text.is_empty() && text.chars().all(is_plain) {
            return self.put(text);
        }
        self.put("\"");
        for character in text.chars() {
            match character {
                '"' | '\\' | '\0'..' ' | '\x7f' => {
                    _ = write!(self.out, "\\x{:02X}", character as u8)
                }
                _ => self.out.push(character),
            }
        }
        self.put("\"");
    }

    fn stand_ins(&mut self) {
        let function = self.function;
        let [mut fixed, mut stack, mut constants, mut tables] = [const { BTreeSet::new() }; 4];
        let added = function.pool_entries().next().map(|(first, _)| first);
        let is_added = |number: u32| {
            added.is_some_and(|first| number.wrapping_sub(first) < function.pool.len() as u32)
        };
        for &operand in function.all_insts().flat_map(|inst| function.operands(inst)) {
            match function.value(operand) {
                OperandValue::FixedFrame(number) => fixed.insert(number),
                OperandValue::Frame(number) => stack.insert(number),
                OperandValue::Symbol(symbol, _) => match symbol.kind {
                    SymbolKind::ConstantPool(number) => {
                        !is_added(number) && constants.insert(number)
                    }
                    SymbolKind::JumpTable(number) => tables.insert(number),
                    _ => false,
                },
                _ => false,
            };
        }
        let object = alloc::format!("size: {OBJECT_BYTES}, alignment: {OBJECT_BYTES}");
        stack.extend(0..function.slots().len() as u32);
        self.rows("fixedStack:\n", &fixed, |_| object.clone());
        self.rows("stack:\n", &stack, |number| match function.slots().get(number as usize) {
            Some(Slot { size, align, .. }) => alloc::format!("size: {size}, alignment: {align}"),
            None => object.clone(),
        });
        if function.jump_tables().len() == 0 {
            self.rows("jumpTable:\n  kind: block-address\n  entries:\n", &tables, |_| {
                "blocks: []".into()
            });
        } else {
            self.jump_tables();
        }
        self.rows("constants:\n", &constants, |_| "value: 'i64 0', alignment: 8".into());
        if added.is_some() {
            self.new_rows(
                super::amend::List::Constants,
                if constants.is_empty() { "constants:\n" } else { "" },
                "  ",
            );
        }
    }

    fn rows(&mut self, heading: &str, numbers: &BTreeSet<u32>, fields: impl Fn(u32) -> String) {
        if !numbers.is_empty() {
            self.put(heading);
        }
        for &number in numbers {
            _ = writeln!(self.out, "  - {{ id: {number}, {} }}", fields(number));
        }
    }
}
