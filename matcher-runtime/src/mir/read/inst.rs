//! One instruction: its results, flags, opcode, operands and trailing attributes.

use super::{Reader, registers::flag_named};
use crate::ir::{
    Block, Flags, Format, Function, InstData, Note, Opcode, Operand, RegFlags, Type, opcode,
};
use crate::mir::{Parsed, names::Space};
use alloc::format;

/// The words that start an attribute, where an operand could stand.
const ATTRIBUTES: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(super) fn instruction(&mut self, function: &mut Function, block: Block) -> Parsed {
        let start = self.cursor.at;
        self.operands.clear();
        if matches!(self.cursor.peek(), b'%' | b'$' | b'_') || self.sees_register_flag() {
            self.results(function)?;
        }
        let (flags, mut opcode) = self.flags_and_opcode(function)?;
        // No operand can hold such a value, so it is carried as an undeclared instruction is.
        let carried = opcode == opcode::G_CONSTANT && self.sees_huge_constant(function);
        if carried {
            opcode = Opcode(self.foreign_id(function, Space::Opcode, "G_CONSTANT")?);
        }
        self.cursor.blanks();
        let mut note = Note::default();
        // A comma may follow the last operand.
        while !self.sees_end_of_operands() {
            if let Some(location) = self.numbered_location() {
                note.location = function.add_text(location);
                break;
            }
            if self.sees_attribute() {
                note = self.attributes(function)?;
                break;
            }
            let operand = match opcode {
                opcode::G_CONSTANT => self.constant(function)?,
                opcode::CFI_INSTRUCTION => self.opaque(function)?,
                _ if carried => self.opaque(function)?,
                _ => self.operand(function)?,
            };
            self.operands.push(operand);
            if !self.cursor.eat(", ") && !self.cursor.token(",") {
                break;
            }
            self.cursor.blanks();
        }
        let too_many_defs = self.operands.get(..=InstData::MAX_DEFS);
        if self.operands.len() > InstData::MAX_OPERANDS
            || too_many_defs.is_some_and(|first| first.iter().all(|operand| operand.is_def()))
        {
            let message = "an instruction can have at most 255 results and 65,535 operands";
            return Err(self.cursor.fault(start, message));
        }
        self.has_unplaced |= opcode.is_unplaced();
        let inst = function.push(block, opcode, &self.operands);
        function.set_flags(inst, flags);
        if note != Note::default() {
            function.set_note(inst, note);
        }
        if self.cursor.eat("::") {
            self.memory_operands(function, inst)?;
        }
        Ok(())
    }

    fn sees_huge_constant(&self, function: &Function) -> bool {
        use core::num::IntErrorKind::{NegOverflow, PosOverflow};
        let result = self.operands.first().and_then(|&def| function.reg_of(def));
        // A result that has a class may have no type, so then the constant's own width decides.
        if result.is_some_and(|reg| reg.ty() != Type::NONE && self.target.bits(reg.ty()) <= 128) {
            return false;
        }
        let text = { self.cursor }.balanced().unwrap_or_default();
        let Some((width, digits)) = text.trim().split_once(' ') else { return false };
        let is_wide = width
            .strip_prefix('i')
            .is_some_and(|bits| bits.parse().is_ok_and(|bits: u16| bits > 128));
        let digits = digits.trim_start();
        if !is_wide || !digits.bytes().skip(1).all(|byte| byte.is_ascii_digit()) {
            return false;
        }
        let value = digits.parse::<i128>();
        value.is_err_and(|error| matches!(error.kind(), PosOverflow | NegOverflow))
    }

    fn sees_register_flag(&self) -> bool {
        self.cursor.peek().is_ascii_lowercase() && flag_named({ self.cursor }.word()).is_some()
    }

    /// Takes a debug location as llc prints it, since with `-g` most instructions have one.
    #[inline(always)]
    fn numbered_location(&mut self) -> Option<&'a str> {
        let mut ahead = self.cursor;
        if ahead.peek() != b'd' || !ahead.eat("debug-location !") {
            return None;
        }
        let start = ahead.at - 1;
        ahead.skip_while(|byte| byte.is_ascii_digit());
        let location = ahead.since(start);
        let is_last = ahead.peek() == b'\n' || ahead.eat(" ") && ahead.peek() == b':';
        is_last.then(|| self.cursor = ahead).map(|()| location)
    }

    #[inline(always)]
    fn sees_attribute(&self) -> bool {
        matches!(self.cursor.peek(), b'c' | b'd' | b'h' | b'm' | b'p')
            && ATTRIBUTES.contains(&{ self.cursor }.word())
    }

    #[inline(always)]
    fn results(&mut self, function: &mut Function) -> Parsed {
        loop {
            let def = self.register(function, RegFlags::DEF)?;
            self.operands.push(def);
            if self.cursor.token("=") {
                return Ok(());
            }
            if !self.cursor.token(",") {
                return Err(self.cursor.expected("`=`"));
            }
        }
    }

    #[inline(always)]
    fn flags_and_opcode(&mut self, function: &mut Function) -> Parsed<(Flags, Opcode)> {
        let mut flags = Flags::empty();
        loop {
            let (start, first) = (self.cursor, self.cursor.peek());
            let word = self.cursor.word();
            if !first.is_ascii_alphabetic() {
                return Err(start.expected("an opcode"));
            }
            if let Some(id) = self.names.id(Space::Opcode, word) {
                return Ok((flags, Opcode(id)));
            }
            if let Some(flag) = Flags::from_mir(word) {
                flags |= flag;
                self.cursor.blanks();
                continue;
            }
            let message = match word {
                "successors" | "liveins" => {
                    format!("`{word}:` must precede a block's instructions")
                }
                _ if word.starts_with("G_") => format!(
                    "cannot select `{word}`: it is no generic opcode of LLVM 22, \
                     and the target {} does not declare it",
                    self.target.name()
                ),
                _ if !word.bytes().any(|byte| byte.is_ascii_uppercase()) && self.sees_opcode() => {
                    format!("`{word}` is no instruction flag of LLVM 22")
                }
                _ => return Ok((flags, Opcode(self.foreign_id(function, Space::Opcode, word)?))),
            };
            let mut error = self.cursor.fault(start.at, message);
            error.undeclared = word.starts_with("G_");
            return Err(error);
        }
    }

    fn sees_opcode(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.blanks();
        ahead.peek().is_ascii_uppercase()
    }

    #[inline(always)]
    fn sees_end_of_operands(&self) -> bool {
        matches!(self.cursor.peek(), b'\n' | b';' | b':' | b'{')
    }

    fn attributes(&mut self, function: &mut Function) -> Parsed<Note> {
        let (start, mut note) = (self.cursor.at, Note::default());
        let mut others = "";
        loop {
            if !self.sees_attribute() {
                return Err(self.cursor.expected("an attribute such as `debug-location`"));
            }
            let is_location = self.cursor.word() == ATTRIBUTES[0];
            self.cursor.blanks();
            let value = self.cursor.balanced()?;
            if value.is_empty() {
                return Err(self.cursor.expected("the attribute's value"));
            }
            if is_location {
                note.location = function.add_text(value);
                self.cursor.token(",");
                break;
            }
            others = self.cursor.since(start).trim_ascii_end();
            if !self.cursor.token(",") || self.sees_end_of_operands() {
                break;
            }
        }
        note.attributes = function.add_text(others);
        Ok(note)
    }

    /// Takes the operand of a `G_CONSTANT`, whose width is that of the result.
    fn constant(&mut self, function: &mut Function) -> Parsed<Operand> {
        let start = self.cursor.at;
        if self.cursor.peek() != b'i' {
            return Err(self.cursor.expected("an integer with its type, such as `i32 7`"));
        }
        let constant = self.typed_integer()?;
        let result = self.operands.first().and_then(|&def| function.reg_of(def));
        let ty = result.map_or(Type::NONE, |reg| reg.ty());
        if ty != Type::NONE && Format::Int(self.target.bits(ty) as u16) != constant.format {
            let message = format!("this constant is not as wide as its result, which is `{ty}`");
            return Err(self.cursor.fault(start, message));
        }
        Ok(function.imm(constant.bits as i128))
    }
}
