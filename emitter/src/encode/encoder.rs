//! One instruction to bytes: checks each operand against its kind, then walks the encoding.

use super::pieces::{Machine, Sink};
use super::{Arg, EncodeError, Fixup, Label, show};
use alloc::vec::Vec;
use core::fmt;
use matcher_runtime::ir::{Opcode, opcode};
use matcher_runtime::table::{EncodedOperand, EncodingRow, NO_NUMBER, Piece, Span, Table, slot};
use matcher_runtime::{Features, Target};

#[derive(Clone, Copy, Debug)]
pub enum To {
    Label(Label),
    Symbol(u32),
}

/// A place where bytes refer to something.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub offset: u32,
    pub fixup: Fixup,
    pub to: To,
    pub addend: i64,
}

/// Bytes, and what they refer to.
#[derive(Default)]
pub struct Stream {
    pub bytes: Vec<u8>,
    pub references: Vec<Reference>,
}

impl Stream {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.references.clear();
    }
}

impl Arg {
    /// What a reference refers to, with its flag and addend.
    #[inline(always)]
    pub(super) fn as_reference(self) -> Option<(To, u16, i64)> {
        match self {
            Arg::Label(label) => Some((To::Label(label), 0, 0)),
            Arg::Local { label, flag, addend } => Some((To::Label(label), flag, addend)),
            Arg::Symbol { id, flag, addend } => Some((To::Symbol(id), flag, addend)),
            _ => None,
        }
    }
}

struct Writer<'a> {
    table: &'a Table,
    args: &'a [Arg],
    out: &'a mut Stream,
    /// A bit for each reference among the operands that has no fixup yet.
    waiting: u16,
    /// The first reference of the current instruction. An encoding may be a sequence of several.
    first: usize,
}

impl Writer<'_> {
    #[inline(always)]
    fn end_instruction(&mut self) {
        let Stream { bytes, references } = &mut *self.out;
        for reference in &mut references[self.first..] {
            if self.table.fixups[usize::from(reference.fixup.0)].from_end {
                let left = bytes.len() as i64 - i64::from(reference.offset);
                reference.addend = reference.addend.wrapping_sub(left);
            }
        }
        self.first = references.len();
    }
}

impl Sink for Writer<'_> {
    #[inline(always)]
    fn bytes(&mut self, word: u64, len: u8) {
        // A piece with no bytes is how the table marks the end of an inner instruction.
        if len == 0 { self.end_instruction() } else { self.out.bytes.bytes(word, len) }
    }

    #[inline(always)]
    fn refer(&mut self, operand: u8, fixups: Span) -> bool {
        let arg = self.args.get(usize::from(operand));
        let Some((to, flag, addend)) = arg.and_then(|arg| arg.as_reference()) else { return true };
        let fixups = &self.table.flag_fixups[fixups.range()];
        let Some(&(_, fixup)) = fixups.iter().find(|own| own.0 == flag) else { return false };
        let offset = self.out.bytes.len() as u32;
        self.out.references.push(Reference { offset, fixup: Fixup(fixup), to, addend });
        self.waiting &= !(1 << operand);
        true
    }
}

#[inline(always)]
pub fn encoding(encodings: &[EncodingRow], opcode: Opcode) -> Option<&EncodingRow> {
    let row = encodings.get(usize::from(opcode.0).wrapping_sub(opcode::COUNT));
    row.filter(|row| row.entry != Piece::REFUSE)
}

/// The number of a register in an operand's class.
#[inline(always)]
pub fn number(numbers: &[u16], operand: &EncodedOperand, reg: u16) -> Option<u16> {
    let at = u32::from(reg.wrapping_sub(operand.first_register));
    let number = (at < operand.numbers.1).then(|| numbers[(operand.numbers.0 + at) as usize]);
    number.filter(|&number| number != NO_NUMBER)
}

pub struct Encoder<'t> {
    pub target: &'t Target,
    pub machine: Machine<'t>,
    encodings: &'t [EncodingRow],
    operands: &'t [EncodedOperand],
    numbers: &'t [u16],
}

impl<'t> Encoder<'t> {
    pub fn new(target: &'t Target) -> Encoder<'t> {
        let Table { encodings, encoded_operands: operands, register_numbers: numbers, .. } =
            target.table();
        Encoder { target, machine: Machine::new(target), encodings, operands, numbers }
    }

    pub fn set_features(&mut self, features: Features) {
        let tested = self.target.table().encoding_features.iter().rev();
        let bits = tested.fold(0, |bits, &feature| bits << 1 | u64::from(features.has(feature)));
        self.machine.set(slot::FEATURES, bits);
    }

    /// Puts an operand in its slot if it suits, and gives its bit for [`slot::SORTS`].
    #[inline(always)]
    fn take(&mut self, at: usize, operand: &EncodedOperand, arg: Arg) -> Option<u64> {
        let (value, sort) = match arg {
            Arg::Reg(reg) => (number(self.numbers, operand, reg.0)?.into(), 0),
            Arg::Imm(value)
                if (operand.least..=operand.most).contains(&value)
                    && operand.remainders >> (value & 63) & 1 != 0 =>
            {
                (value as u64, 1 << slot::IS_NUMBER)
            }
            Arg::NoReg if operand.noreg => (0, 1 << slot::IS_NONE),
            Arg::Label(_) | Arg::Local { .. } | Arg::Symbol { .. } if operand.refers => {
                (0, 1 << slot::IS_REFERENCE)
            }
            _ => return None,
        };
        self.machine.set(at as u8, value);
        Some(sort << at)
    }

    /// The short way for an instruction that refers to nothing. It adds nothing unless it succeeds.
    #[inline(always)]
    pub fn encode_plain(
        &mut self,
        opcode: Opcode,
        mut arg: impl FnMut(usize) -> Option<Arg>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let (row, mut sorts) = (encoding(self.encodings, opcode)?, 0);
        for (at, operand) in self.operands[row.operands.range()].iter().enumerate() {
            sorts |= self.take(at, operand, arg(at).filter(|own| own.as_reference().is_none())?)?;
        }
        self.run_plain(row.entry, sorts, out).then_some(())
    }

    #[inline(never)]
    fn run_plain(&mut self, entry: u32, sorts: u64, out: &mut Vec<u8>) -> bool {
        self.machine.set(slot::SORTS, sorts);
        self.machine.set(slot::ATTEMPT, 0);
        let start = out.len();
        let fits = self.machine.run(entry, out);
        if !fits {
            out.truncate(start);
        }
        fits
    }

    /// Adds an instruction, passing over the `attempt` shortest ways to reach a label, and says how
    /// many attempts it allows after the first. After an error nothing has been added.
    #[inline(always)]
    pub fn encode(
        &mut self,
        opcode: Opcode,
        args: &[Arg],
        mut attempt: u8,
        out: &mut Stream,
    ) -> Result<u8, EncodeError> {
        let Some(row) = encoding(self.encodings, opcode) else {
            return Err(self.refuse(opcode, args, format_args!("it has no encoding")));
        };
        let operands = &self.operands[row.operands.range()];
        if args.len() < operands.len() {
            let wanted = operands.len();
            return Err(self.refuse(opcode, args, format_args!("it takes {wanted} operands")));
        }
        let mut sorts = 0u64;
        for (at, (operand, &arg)) in operands.iter().zip(args).enumerate() {
            let Some(sort) = self.take(at, operand, arg) else {
                return Err(self.refuse_operand(opcode, args, at));
            };
            if let Arg::Symbol { .. } = arg {
                // It may be anywhere.
                attempt = u8::MAX;
            }
            sorts |= sort;
        }
        self.machine.set(slot::SORTS, sorts);
        self.machine.set(slot::ATTEMPT, attempt.into());
        let (start, first) = (out.bytes.len(), out.references.len());
        let (table, waiting) = (self.target.table(), (sorts >> slot::IS_REFERENCE) as u16);
        let mut writer = Writer { table, args, out, waiting, first };
        if !self.machine.run(row.entry, &mut writer) || writer.waiting != 0 {
            out.bytes.truncate(start);
            out.references.truncate(first);
            return Err(self.refuse(opcode, args, format_args!("its operands fit no encoding")));
        }
        writer.end_instruction();
        Ok(row.growths.saturating_sub(attempt))
    }

    #[cold]
    fn refuse_operand(&self, opcode: Opcode, args: &[Arg], at: usize) -> EncodeError {
        let table = self.target.table();
        let declared =
            self.target.own_opcode(opcode).map(|row| &table.operands[row.operands.range()]);
        let operand = declared.and_then(|all| all.get(at));
        let name = operand.map_or("?", |operand| table.str(operand.name));
        self.refuse(opcode, args, format_args!("operand {at} does not suit `{name}`"))
    }

    #[cold]
    #[inline(never)]
    fn refuse(&self, opcode: Opcode, args: &[Arg], why: fmt::Arguments) -> EncodeError {
        let inst = show(self.target, opcode, args, &|_| "symbol");
        EncodeError::new(format_args!("cannot encode `{inst}`: {why}"))
    }
}
