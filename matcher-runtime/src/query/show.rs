//! A short listing of instructions, for people. It is like MIR, but cannot be read back.

use super::{Described, describe};
use crate::Target;
use crate::ir::{Flags, Function, Inst, OperandValue, SymbolKind};
use crate::table::Span;
use core::fmt::{self, Display, Formatter};

struct Shown<'a> {
    target: &'a Target,
    function: &'a Function,
    inst: Option<Inst>,
}

/// A function's blocks and instructions, one a line. It needs no feature of this crate.
pub fn show<'a>(target: &'a Target, function: &'a Function) -> impl Display + 'a {
    Shown { target, function, inst: None }
}

/// One instruction, such as `%2:gpr = ADDI %1, 4`.
pub fn show_inst<'a>(target: &'a Target, function: &'a Function, inst: Inst) -> impl Display + 'a {
    Shown { target, function, inst: Some(inst) }
}

impl Display for Shown<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if let Some(inst) = self.inst {
            return self.inst(out, inst);
        }
        for block in self.function.layout() {
            writeln!(out, "bb.{}:", block.0)?;
            for inst in self.function.insts(block) {
                writeln!(out, "  {}", Shown { inst: Some(inst), ..*self })?;
            }
        }
        Ok(())
    }
}

impl Shown<'_> {
    fn inst(&self, out: &mut Formatter, inst: Inst) -> fmt::Result {
        let (target, data) = (self.target, self.function.inst(inst));
        let mut operands = describe(target, self.function, inst);
        for (index, def) in operands.by_ref().take(data.defs()).enumerate() {
            self.operand(out, def)?;
            out.write_str(if index + 1 == data.defs() { " = " } else { ", " })?;
        }
        for (_, name) in Flags::NAMES.iter().filter(|(flag, _)| data.flags().contains(*flag)) {
            write!(out, "{name} ")?;
        }
        let name = target.opcode_name(data.opcode()).or(self.function.name(data.opcode().0));
        out.write_str(name.unwrap_or("?"))?;
        for (index, input) in operands.enumerate() {
            out.write_str(if index == 0 { " " } else { ", " })?;
            self.operand(out, input)?;
        }
        for (index, memory) in self.function.memory(inst).iter().enumerate() {
            write!(out, "{} {} bits", if index == 0 { " ::" } else { "," }, memory.bits)?;
        }
        Ok(())
    }

    /// A name that the target declares, or else the foreign one with this id.
    fn name(&self, declared: Option<Span>, id: u16) -> &str {
        let declared = declared.map(|name| self.target.table().str(name));
        declared.or(self.function.name(id)).unwrap_or("?")
    }

    fn subreg(&self, subreg: u8) -> &str {
        let row = self.target.table().subregs.get(usize::from(subreg).wrapping_sub(1));
        self.name(row.map(|row| row.name), 0)
    }

    fn operand(&self, out: &mut Formatter, operand: Described) -> fmt::Result {
        let (target, table, function) = (self.target, self.target.table(), self.function);
        if operand.is_implicit {
            out.write_str(if operand.is_def { "implicit-def " } else { "implicit " })?;
            out.write_str(if operand.is_dead { "dead " } else { "" })?;
        }
        match operand.value {
            OperandValue::Reg(reg) => {
                write!(out, "%{}", reg.0)?;
                let data = function.reg(reg);
                if operand.subreg != 0 {
                    write!(out, ".{}", self.subreg(operand.subreg))?;
                }
                match operand.class.and_then(|class| target.class(class)) {
                    _ if !operand.is_def => Ok(()),
                    Some(class) => write!(out, ":{}", table.str(class.name)),
                    None => write!(
                        out,
                        ":{}({})",
                        target.bank_name(data.bank()).unwrap_or("_"),
                        data.ty()
                    ),
                }
            }
            OperandValue::Phys(reg) => {
                write!(out, "${}", self.name(target.register(reg).map(|row| row.name), reg.0))
            }
            OperandValue::NoReg => out.write_str("$noreg"),
            OperandValue::Imm(value) => write!(out, "{value}"),
            OperandValue::Constant(constant) if constant.format.is_float() => {
                write!(out, "f{} {:#x}", constant.format.bits(), constant.bits)
            }
            OperandValue::Constant(constant) => {
                write!(out, "i{} {}", constant.format.bits(), constant.bits as i128)
            }
            OperandValue::Predicate(predicate) => out.write_str(predicate.name()),
            OperandValue::Intrinsic(id) => {
                let row = table.intrinsics.get(usize::from(id));
                write!(out, "@{}", self.name(row.map(|row| row.name), id))
            }
            OperandValue::Block(block) => write!(out, "%bb.{}", block.0),
            OperandValue::Frame(object) => write!(out, "%stack.{object}"),
            OperandValue::FixedFrame(object) => write!(out, "%fixed-stack.{object}"),
            OperandValue::SubregIndex(subreg) => write!(out, "%subreg.{}", self.subreg(subreg)),
            OperandValue::RegMask(text) | OperandValue::Opaque(text) => {
                out.write_str(function.text(text))
            }
            OperandValue::Symbol(symbol, flag) => {
                if let Some(index) = flag.checked_sub(1) {
                    let declared = table.symbol_flags.get(usize::from(index)).copied();
                    write!(out, "target-flags({}) ", self.name(declared, flag))?;
                }
                match symbol.kind {
                    SymbolKind::Global(text)
                    | SymbolKind::External(text)
                    | SymbolKind::Label(text) => out.write_str(function.text(text)),
                    SymbolKind::JumpTable(number) => write!(out, "%jump-table.{number}"),
                    SymbolKind::ConstantPool(number) => write!(out, "%const.{number}"),
                    SymbolKind::Declared(_, name) => write!(out, "@{}", function.text(name)),
                    SymbolKind::Block(block) => write!(out, "%bb-address.{}", block.0),
                }?;
                if symbol.offset == 0 { Ok(()) } else { write!(out, "{:+}", symbol.offset) }
            }
        }
    }
}
