//! The pools that hold whatever does not fit in an operand.

use super::{Function, Text};
use crate::ir::tag;
use crate::ir::{
    Block, Constant, Format, Operand, OperandValue, PhysReg, Predicate, Reg, Symbol, SymbolFacts,
    SymbolKind,
};

impl Function {
    /// Unpacks one of this function's operands.
    pub fn value(&self, operand: Operand) -> OperandValue {
        let index = operand.index();
        let number = operand.number().unwrap_or(0);
        match operand.tag() {
            tag::IMM => OperandValue::Imm(number.into()),
            tag::PREDICATE => OperandValue::Predicate(Predicate(number as u8)),
            tag::INTRINSIC => OperandValue::Intrinsic(number as u16),
            tag::REG => OperandValue::Reg(Reg(index)),
            tag::PHYS => OperandValue::Phys(PhysReg(index as u16)),
            tag::CONSTANT => match self.constants[index as usize] {
                Constant { format: Format::Imm, bits } => OperandValue::Imm(bits as i128),
                constant => OperandValue::Constant(constant),
            },
            tag::BLOCK => OperandValue::Block(Block(index)),
            tag::FRAME => OperandValue::Frame(index),
            tag::FIXED_FRAME => OperandValue::FixedFrame(index),
            tag::SYMBOL => OperandValue::Symbol(self.symbols[index as usize], operand.aux()),
            tag::SUBREG_INDEX => OperandValue::SubregIndex(index as u8),
            tag::REG_MASK => OperandValue::RegMask(self.names[index as usize]),
            tag::OPAQUE => OperandValue::Opaque(self.names[index as usize]),
            _ => OperandValue::NoReg,
        }
    }

    /// The number in an immediate, a predicate or an intrinsic, or the bits of a constant.
    #[inline]
    pub fn number(&self, operand: Operand) -> Option<i128> {
        match operand.number() {
            Some(number) => Some(number.into()),
            None => Some(self.constant_of(operand)?.bits as i128),
        }
    }

    pub(crate) fn constant_of(&self, operand: Operand) -> Option<&Constant> {
        self.constants.get(operand.index() as usize).filter(|_| operand.has_tag(tag::CONSTANT))
    }

    /// The symbol in an operand, if it has one.
    pub fn symbol_of(&self, operand: Operand) -> Option<&Symbol> {
        self.symbols.get(operand.index() as usize).filter(|_| operand.has_tag(tag::SYMBOL))
    }

    /// Whether two operands name the same thing, register flags aside.
    #[inline]
    pub fn same_operand(&self, first: Operand, second: Operand) -> bool {
        first.with_flags(second.flags()) == second
            || first.as_reg().is_none() && self.same_in_pools(first, second)
    }

    fn same_in_pools(&self, first: Operand, second: Operand) -> bool {
        if let (Some(first), Some(second)) = (self.constant_of(first), self.constant_of(second)) {
            return first == second;
        }
        let (Some(one), Some(other)) = (self.symbol_of(first), self.symbol_of(second)) else {
            return false;
        };
        use SymbolKind::{Declared, External, Global, Label};
        let same_name = match (one.kind, other.kind) {
            (Global(a), Global(b)) | (External(a), External(b)) | (Label(a), Label(b)) => {
                self.text(a) == self.text(b)
            }
            (Declared(a, _), Declared(b, _)) => a == b,
            (a, b) => a == b,
        };
        same_name && one.offset == other.offset && first.aux() == second.aux()
    }

    /// Makes an immediate operand.
    #[inline]
    pub fn imm(&mut self, value: i128) -> Operand {
        match i64::try_from(value).ok().and_then(Operand::small_imm) {
            Some(operand) => operand,
            None => self.constant(Constant { format: Format::Imm, bits: value as u128 }),
        }
    }

    /// Makes an operand for a float, or for an integer that carries its width.
    pub fn constant(&mut self, constant: Constant) -> Operand {
        self.constants.push(constant);
        Operand::pack(tag::CONSTANT, 0, self.constants.len() as u32 - 1)
    }

    /// Makes a symbol operand with no target flag.
    pub fn symbol(&mut self, symbol: Symbol) -> Operand {
        self.symbols.push(symbol);
        Operand::pack(tag::SYMBOL, 0, self.symbols.len() as u32 - 1)
    }

    /// Makes a register-mask operand.
    pub fn reg_mask(&mut self, text: Text) -> Operand {
        Operand::pack(tag::REG_MASK, 0, self.add_name(text))
    }

    /// Makes an operand that selection only carries along.
    pub fn opaque(&mut self, text: Text) -> Operand {
        Operand::pack(tag::OPAQUE, 0, self.add_name(text))
    }

    /// Makes a symbol operand for a constant in the constant pool, adding it unless it is there.
    pub fn pool_entry(&mut self, constant: Constant) -> Operand {
        let key = (constant.format.bits(), constant.format.is_float(), constant.bits);
        let number = *self.pool_numbers.entry(key).or_insert_with(|| {
            self.pool.push(constant);
            self.first_pool_entry + self.pool.len() as u32 - 1
        });
        let size = constant.format.bits().div_ceil(8).next_power_of_two();
        let facts = SymbolFacts { size, align_log2: size.ilog2() as u8, ..SymbolFacts::LOCAL };
        self.symbol(Symbol { kind: SymbolKind::ConstantPool(number), offset: 0, facts })
    }

    /// The constant-pool entries added here, by number. Each is aligned to its size.
    pub fn pool_entries(&self) -> impl Iterator<Item = (u32, Constant)> + '_ {
        (self.first_pool_entry..).zip(self.pool.iter().copied())
    }

    /// Copies text into the function.
    pub fn add_text(&mut self, text: &str) -> Text {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        Text { start, len: text.len() as u32 }
    }

    /// Reads a piece of the function's text.
    pub fn text(&self, text: Text) -> &str {
        &self.text[text.start as usize..][..text.len as usize]
    }

    pub(crate) fn add_name(&mut self, text: Text) -> u32 {
        self.names.push(text);
        self.names.len() as u32 - 1
    }

    /// The name behind a [foreign](crate::ir::FOREIGN) id.
    pub fn name(&self, id: u16) -> Option<&str> {
        let index = id.checked_sub(crate::ir::FOREIGN)?;
        Some(self.text(*self.foreign_names.get(index as usize)?))
    }

    /// Gives a name that the target does not declare a new id, unless 32,768 are taken.
    pub fn add_foreign_name(&mut self, text: Text) -> Option<u16> {
        let id = crate::ir::FOREIGN.checked_add(self.foreign_names.len().try_into().ok()?)?;
        self.foreign_names.push(text);
        Some(id)
    }
}
