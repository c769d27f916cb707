//! Memory operands.

use super::Reader;
use crate::ir::{Function, Inst, MemFlags, MemOperand, Ordering};
use crate::mir::Parsed;

impl Reader<'_> {
    /// Takes the list after `::`.
    pub(super) fn memory_operands(&mut self, function: &mut Function, inst: Inst) -> Parsed {
        self.memory.clear();
        loop {
            self.cursor.blanks();
            let start = self.cursor.at;
            let operand = self.memory_operand()?;
            let text = function.add_text(self.cursor.since(start));
            self.memory.push(MemOperand { text, ..operand });
            if !self.cursor.token(",") {
                function.set_memory(inst, &self.memory);
                return Ok(());
            }
        }
    }

    fn memory_operand(&mut self) -> Parsed<MemOperand> {
        let start = self.cursor.at;
        self.cursor.expect("(")?;
        let mut operand = self.access()?;
        if !operand.flags.intersects(MemFlags::LOAD | MemFlags::STORE) {
            return Err(self.cursor.fault(start, "a memory operand must say `load` or `store`"));
        }
        let offset = self.place()?;
        let mut align = u64::from(operand.bits.div_ceil(8)).next_power_of_two();
        while self.cursor.token(",") {
            let start = self.cursor.at;
            if self.cursor.token("align") || self.cursor.token("basealign") {
                let number = u64::try_from(self.cursor.integer()?).ok();
                let message = "an alignment must be a power of two";
                let number = number.filter(|number| number.is_power_of_two());
                align = number.ok_or_else(|| self.cursor.fault(start, message))?;
            } else if self.cursor.token("addrspace") {
                operand.space = self.cursor.number()?;
            } else {
                self.cursor.balanced()?;
            }
        }
        self.cursor.expect(")")?;
        operand.align_log2 = (align | offset as u64).trailing_zeros() as u8;
        Ok(operand)
    }

    /// Takes the flags, orderings and size.
    fn access(&mut self) -> Parsed<MemOperand> {
        let mut operand = MemOperand::default();
        loop {
            self.cursor.blanks();
            let start = self.cursor;
            let bits = match self.cursor.peek() {
                b'(' => Some(self.target.bits(self.bracketed_type()?)),
                b'0'..=b'9' => Some(self.cursor.number()?.saturating_mul(8)),
                b'u' if self.cursor.eat("unknown-size") => Some(0),
                b'"' => {
                    self.cursor.quoted()?;
                    continue;
                }
                _ => None,
            };
            if let Some(bits) = bits {
                return Ok(MemOperand { bits, ..operand });
            }
            match self.cursor.word() {
                "load" => operand.flags |= MemFlags::LOAD,
                "store" => operand.flags |= MemFlags::STORE,
                "volatile" => operand.flags |= MemFlags::VOLATILE,
                "non-temporal" => operand.flags |= MemFlags::NON_TEMPORAL,
                "dereferenceable" => operand.flags |= MemFlags::DEREFERENCEABLE,
                "invariant" => operand.flags |= MemFlags::INVARIANT,
                "syncscope" => _ = self.cursor.enclosed("(", ")")?,
                word => {
                    let what = "`load`, `store`, an ordering or a size such as `(s32)`";
                    let ordering = Ordering::from_name(word).ok_or_else(|| start.expected(what))?;
                    operand.ordering = operand.ordering.join(ordering);
                }
            }
        }
    }

    /// Takes the `from %ir.p + 8` that may follow the size, and gives its offset.
    fn place(&mut self) -> Parsed<i64> {
        self.cursor.blanks();
        let start = self.cursor.at;
        let place = self.cursor.balanced()?;
        let number = place.trim_end_matches(|character: char| character.is_ascii_digit());
        let before = number.trim_ascii_end();
        // A minus sign with no blank before it is part of a name.
        if number.len() == place.len() || !(before.ends_with('+') || before.ends_with(" -")) {
            return Ok(0);
        }
        self.cursor.at = start + before.len() - 1;
        self.cursor.offset()
    }
}
