//! Writes one instruction.

use super::Printer;
use crate::ir::{
    Constant, Flags, Format, Inst, MemFlags, MemOperand, MemSource, Operand, OperandValue,
    Ordering, PhysReg, Reg, RegFlags, Symbol, SymbolKind, Type, Variadic, opcode,
};
use crate::mir::{float, names::Home, signature};
use crate::table::Span;
use core::fmt::Write;

impl Printer<'_> {
    pub(super) fn inst(&mut self, inst: Inst) {
        let (function, data) = (self.function, self.function.inst(inst));
        let shape = match function.properties.selected {
            true => None,
            false => self.target.shape(data.opcode).filter(|_| self.target.is_generic(data.opcode)),
        };
        // As in LLVM, an input leaves out a type that an operand before it has shown.
        let shape = shape.filter(|shape| shape.variadic == Variadic::No);
        let mut shown_types = 0u32;
        let mut first_of_type = |role: Option<crate::ir::Role>| {
            let bit = role.and_then(|role| role.type_index()).map_or(0, |index| 1 << (index % 32));
            let shown = shown_types & bit != 0;
            shown_types |= bit;
            !shown
        };
        for (index, &def) in function.defs(inst).iter().enumerate() {
            first_of_type(shape.map(|shape| shape.def(index)));
            self.register(def, true, true);
            if index + 1 == data.defs() { self.put(" = ") } else { self.put(", ") }
        }
        if !data.flags().is_empty() {
            let set = Flags::NAMES.iter().filter(|(flag, _)| data.flags().contains(*flag));
            self.out.extend(set.flat_map(|(_, name)| [*name, " "]));
        }
        let name = self.target.opcode_name(data.opcode).or_else(|| function.name(data.opcode.0));
        self.put(name.unwrap_or("?"));
        let mut first = true;
        for (index, &input) in function.inputs(inst).iter().enumerate() {
            self.separate(&mut first);
            let typed = first_of_type(shape.map(|shape| shape.input(index)));
            if input.as_reg().is_some() {
                self.register(input, false, typed);
            } else if let (opcode::G_CALL | opcode::G_TAIL_CALL, 1) = (data.opcode, index)
                && let Some(own) = function.signature_of(input)
            {
                _ = write!(self.out, "signature({})", signature::spell(own));
            } else {
                self.operand(inst, input);
            }
        }
        let note = function.note(inst);
        for (prefix, text) in [("", note.attributes), ("debug-location ", note.location)] {
            if text.len != 0 {
                self.separate(&mut first);
                self.out.extend([prefix, function.text(text)]);
            }
        }
        for (index, operand) in function.memory(inst).iter().enumerate() {
            self.put(if index == 0 { " :: " } else { ", " });
            self.memory_operand(operand);
        }
    }

    #[inline(always)]
    fn separate(&mut self, first: &mut bool) {
        if core::mem::take(first) { self.put(" ") } else { self.put(", ") }
    }

    #[inline(always)]
    fn register(&mut self, operand: Operand, is_result: bool, typed: bool) {
        let implied = if is_result { RegFlags::DEF } else { RegFlags::empty() };
        if operand.flags() != implied {
            self.register_flags(operand.flags(), is_result);
        }
        let mut ty = Type::NONE;
        if let (Some(reg), Some(data)) = (operand.as_reg(), self.function.reg_of(operand)) {
            self.reg_name(reg);
            if operand.subreg() != 0 {
                self.subregister(".", operand.subreg());
            }
            let declares = operand.is_def() || data.def().is_none();
            if declares {
                self.put(":");
                self.home(reg);
            }
            let dropped = self.function.properties.selected && data.class().is_some();
            if (typed || declares) && !dropped {
                ty = data.ty();
            }
        } else if let Some(reg) = operand.as_phys() {
            self.physical(reg);
        } else {
            self.put("$noreg");
        }
        if let Some(def) = operand.tied_def() {
            self.number("(tied-def ", def);
            self.put(")");
        } else if ty != Type::NONE {
            _ = write!(self.out, "({ty})");
        }
    }

    /// Writes a register's class or bank.
    #[inline]
    pub(super) fn home(&mut self, reg: Reg) {
        let data = self.function.reg(reg);
        self.put(Home { bank: data.bank(), class: data.class() }.name(self.target));
    }

    fn register_flags(&mut self, flags: RegFlags, is_result: bool) {
        let is_def = flags.contains(RegFlags::DEF);
        if flags.contains(RegFlags::IMPLICIT) {
            self.put(if is_def { "implicit-def " } else { "implicit " });
        } else if is_def && !is_result {
            self.put("def ");
        }
        for (flag, word) in [
            (RegFlags::INTERNAL, "internal "),
            (RegFlags::LAST, if is_def { "dead " } else { "killed " }),
            (RegFlags::UNDEF, "undef "),
            (RegFlags::EARLY_CLOBBER, "early-clobber "),
            (RegFlags::RENAMABLE, "renamable "),
            (RegFlags::DEBUG, "debug-use "),
        ] {
            if flags.contains(flag) {
                self.put(word);
            }
        }
    }

    /// Writes the name that the target declares, or else the foreign name with this id.
    #[inline]
    fn declared(&mut self, prefix: &str, name: Option<Span>, id: u16) {
        let name = name.map(|name| self.target.table().str(name));
        self.put(prefix);
        self.put(name.or_else(|| self.function.name(id)).unwrap_or("?"));
    }

    pub(super) fn physical(&mut self, reg: PhysReg) {
        self.declared("$", self.target.register(reg).map(|row| row.name), reg.0);
    }

    fn subregister(&mut self, prefix: &str, index: u8) {
        let row = self.target.table().subregs.get(usize::from(index).wrapping_sub(1));
        self.declared(prefix, row.map(|row| row.name), 0);
    }

    fn operand(&mut self, inst: Inst, operand: Operand) {
        let function = self.function;
        match function.value(operand) {
            OperandValue::Reg(_) | OperandValue::Phys(_) | OperandValue::NoReg => {
                self.register(operand, false, true)
            }
            OperandValue::Imm(value) if function.opcode(inst) == opcode::G_CONSTANT => {
                let result = function.defs(inst).first().and_then(|&def| function.reg_of(def));
                let width = result.map_or(64, |reg| self.target.bits(reg.ty()));
                let format = Format::Int(width as u16);
                float::write(self.out, Constant { format, bits: value as u128 });
            }
            OperandValue::Imm(value) => self.number("", value as i64),
            OperandValue::Constant(constant) => float::write(self.out, constant),
            OperandValue::Predicate(predicate) => {
                let kind = if predicate.is_int() { "intpred(" } else { "floatpred(" };
                self.out.extend([kind, predicate.name(), ")"]);
            }
            OperandValue::Intrinsic(id) => {
                let row = self.target.table().intrinsics.get(usize::from(id));
                self.declared("intrinsic(@", row.map(|row| row.name), id);
                self.put(")");
            }
            OperandValue::Block(block) => self.block_name("%bb.", block),
            OperandValue::Frame(number) => {
                self.number("%stack.", number);
                self.put(self.spelling.frame_names.get(&number).unwrap_or(&""));
            }
            OperandValue::FixedFrame(number) => self.number("%fixed-stack.", number),
            OperandValue::Symbol(symbol, flag) => self.symbol(symbol, flag),
            OperandValue::SubregIndex(index) => self.subregister("%subreg.", index),
            OperandValue::RegMask(text) | OperandValue::Opaque(text) => {
                self.put(function.text(text))
            }
        }
    }

    fn symbol(&mut self, symbol: Symbol, flag: u16) {
        if let Some(position) = flag.checked_sub(1) {
            let name = self.target.table().symbol_flags.get(usize::from(position));
            self.declared("target-flags(", name.copied(), flag);
            self.put(") ");
        }
        match symbol.kind {
            SymbolKind::Global(text) | SymbolKind::External(text) | SymbolKind::Label(text) => {
                self.put(self.function.text(text))
            }
            SymbolKind::JumpTable(number) => self.number("%jump-table.", number),
            SymbolKind::ConstantPool(number) => self.number("%const.", number),
            SymbolKind::Declared(_, name) => {
                _ = write!(self.out, "@{}", llvm_reader::Name::from(self.function.text(name)))
            }
            SymbolKind::Block(block) => self.block_name("%bb-address.", block),
        }
        if symbol.offset != 0 {
            self.number(
                if symbol.offset < 0 { " - " } else { " + " },
                symbol.offset.unsigned_abs(),
            );
        }
    }

    fn memory_operand(&mut self, operand: &MemOperand) {
        if operand.text.len != 0 {
            return self.put(self.function.text(operand.text));
        }
        self.put("(");
        for (flag, word) in [
            (MemFlags::VOLATILE, "volatile "),
            (MemFlags::NON_TEMPORAL, "non-temporal "),
            (MemFlags::DEREFERENCEABLE, "dereferenceable "),
            (MemFlags::INVARIANT, "invariant "),
            (MemFlags::LOAD, "load "),
            (MemFlags::STORE, "store "),
        ] {
            if operand.flags.contains(flag) {
                self.put(word);
            }
        }
        if operand.ordering != Ordering::NotAtomic {
            self.out.extend([operand.ordering.name(), " "]);
        }
        match operand.bits {
            0 => self.put("unknown-size"),
            bits => _ = write!(self.out, "(s{bits})"),
        }
        self.put(match operand.source {
            MemSource::Unknown => "",
            MemSource::Got => " from got",
            MemSource::ConstantPool => " from constant-pool",
            MemSource::JumpTable => " from jump-table",
        });
        let align = 1u64 << operand.align_log2.min(63);
        if align != u64::from(operand.bits.div_ceil(8)) {
            self.number(", align ", align);
        }
        if operand.space != 0 {
            self.number(", addrspace ", operand.space);
        }
        self.put(")");
    }
}
