//! Instructions as text, for listings and errors.

use super::Arg;
use super::encoder::{encoding, number};
use core::fmt;
use matcher_runtime::Target;
use matcher_runtime::ir::{Opcode, PhysReg};

/// An instruction as MIR would put it, such as `eax = ADD32ri eax, 1`. `name_of` gives the name for
/// the `id` of a symbol.
pub fn show<'a>(
    target: &'a Target,
    opcode: Opcode,
    args: &'a [Arg],
    name_of: &'a dyn Fn(u32) -> &'a str,
) -> impl fmt::Display + 'a {
    Shown { target, opcode, args, name_of }
}

struct Shown<'a> {
    target: &'a Target,
    opcode: Opcode,
    args: &'a [Arg],
    name_of: &'a dyn Fn(u32) -> &'a str,
}

impl Shown<'_> {
    /// The register that one stands for in an operand's place: that of its number which has the
    /// width of the class.
    fn meant(&self, at: usize, reg: PhysReg) -> Option<PhysReg> {
        let (target, table) = (self.target, self.target.table());
        let row = encoding(&table.encodings, self.opcode)?;
        let operand = table.encoded_operands[row.operands.range()].get(at)?;
        let class = table.operands[target.own_opcode(self.opcode)?.operands.range()].get(at)?.class;
        let number_of = |reg: PhysReg| number(&table.register_numbers, operand, reg.0);
        let bits = |class| target.class(class).map(|row| row.bits);
        let own = number_of(reg)?;
        (0..table.registers.len() as u16).map(PhysReg).find(|&other| {
            number_of(other) == Some(own)
                && target.register(other).is_some_and(|row| bits(row.class) == bits(class))
        })
    }

    fn operands(&self, out: &mut fmt::Formatter, places: core::ops::Range<usize>) -> fmt::Result {
        for at in places.clone() {
            out.write_str(if at == places.start { "" } else { ", " })?;
            match self.args[at] {
                Arg::Reg(reg) => {
                    let name = self.target.register_name(self.meant(at, reg).unwrap_or(reg));
                    out.write_str(name.unwrap_or("?"))?
                }
                Arg::NoReg => out.write_str("_")?,
                Arg::Imm(value) => write!(out, "{value}")?,
                Arg::Label(label) => write!(out, ".L{}", label.0)?,
                Arg::Local { label, flag, addend } => {
                    write!(out, ".L{}", label.0)?;
                    self.suffix(out, flag, addend)?
                }
                Arg::Symbol { id, flag, addend } => {
                    write!(out, "@{}", (self.name_of)(id).escape_debug())?;
                    self.suffix(out, flag, addend)?
                }
            }
        }
        Ok(())
    }

    fn suffix(&self, out: &mut fmt::Formatter, flag: u16, addend: i64) -> fmt::Result {
        if addend != 0 {
            write!(out, "{addend:+}")?;
        }
        let table = self.target.table();
        let flag = table.symbol_flags.get(usize::from(flag).wrapping_sub(1));
        flag.map_or(Ok(()), |&flag| write!(out, " ({})", table.str(flag)))
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let defs = self.target.own_opcode(self.opcode).map_or(0, |row| usize::from(row.defs));
        let (defs, all) = (defs.min(self.args.len()), self.args.len());
        self.operands(out, 0..defs)?;
        out.write_str(if defs == 0 { "" } else { " = " })?;
        out.write_str(self.target.opcode_name(self.opcode).unwrap_or("?"))?;
        out.write_str(if defs == all { "" } else { " " })?;
        self.operands(out, defs..all)
    }
}
