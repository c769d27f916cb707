//! The operands that are not registers.

use super::{Reader, registers::flag_named};
use crate::ir::{
    Block, Constant, Format, Function, Operand, Predicate, RegFlags, Symbol, SymbolFacts,
    SymbolKind,
};
use crate::mir::{Parsed, float, names::Space};
use alloc::format;

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(super) fn operand(&mut self, function: &mut Function) -> Parsed<Operand> {
        if self.cursor.peek() == b'%' && self.cursor.peek_at(1).is_ascii_digit() {
            return self.register(function, RegFlags::empty());
        }
        if self.cursor.eat("%bb.") {
            let start = self.cursor.at - "%bb.".len();
            let number = self.cursor.number()?;
            let index = function.operands.len() + self.operands.len();
            self.edges.add_operand(index, number, start..self.cursor.at);
            self.name_suffix()?;
            return Ok(Operand::block(Block(0)));
        }
        self.rarer_operand(function)
    }

    fn rarer_operand(&mut self, function: &mut Function) -> Parsed<Operand> {
        let start = self.cursor;
        match self.cursor.peek() {
            b'-' | b'0'..=b'9' => {
                let value = self.cursor.integer()?;
                if !(i64::MIN.into()..=u64::MAX.into()).contains(&value) {
                    return Err(self.cursor.fault(start.at, "this number does not fit in 64 bits"));
                }
                return Ok(function.imm((value as i64).into()));
            }
            b'!' => return self.opaque(function),
            b'$' => {}
            b'a'..=b'z' | b'A'..=b'Z' if !self.cursor.sees("implicit") => {
                let word = self.cursor.word();
                if flag_named(word).is_none() {
                    return self.worded_operand(function, word, start.at);
                }
                self.cursor = start;
            }
            _ if self.cursor.eat("%stack.") => {
                let (number, name) = (self.cursor.number()?, self.name_suffix()?);
                if !name.is_empty() {
                    self.spelling.frame_names.insert(number, name);
                }
                return Ok(Operand::frame(number));
            }
            _ if self.cursor.eat("%fixed-stack.") => {
                return Ok(Operand::fixed_frame(self.cursor.number()?));
            }
            _ if self.cursor.eat("%subreg.") => {
                return Ok(Operand::subreg_index(self.subregister()?));
            }
            first => match self.symbol(function)? {
                Some(symbol) => return Ok(symbol),
                None if matches!(first, b'%' | b'_' | b'i') => {}
                None => return Err(self.cursor.expected("an operand")),
            },
        }
        self.register(function, RegFlags::empty())
    }

    /// Takes the rest of an operand that starts with `word`.
    fn worded_operand(
        &mut self,
        function: &mut Function,
        word: &'a str,
        start: usize,
    ) -> Parsed<Operand> {
        match word {
            "intpred" | "floatpred" => {
                let name = self.cursor.enclosed("(", ")")?;
                let named = if word == "intpred" { Predicate::int } else { Predicate::float };
                let unknown = || self.cursor.fault(start, format!("`{name}` is no `{word}`"));
                return named(name).map(Operand::predicate).ok_or_else(unknown);
            }
            "intrinsic" => {
                self.cursor.expect("(")?;
                self.cursor.expect("@")?;
                let name = self.cursor.symbol_name()?;
                self.cursor.expect(")")?;
                return Ok(Operand::intrinsic(self.id(function, Space::Intrinsic, name)?));
            }
            "target-flags" => {
                let name = self.cursor.enclosed("(", ")")?;
                self.cursor.blanks();
                if let Some(symbol) = self.symbol(function)? {
                    return Ok(symbol.with_symbol_flag(self.id(
                        function,
                        Space::SymbolFlag,
                        name,
                    )?));
                }
            }
            _ => {}
        }
        if let Some(format) = float::format_named(word) {
            return self.float(function, format);
        }
        let is_mask = word == "CustomRegMask" || self.cursor.peek() != b'(';
        self.cursor.at = start;
        if matches!(word.as_bytes(), [b'i', b'0'..=b'9', ..]) {
            return Ok(function.constant(self.typed_integer()?));
        }
        if let Some(symbol) = self.symbol(function)? {
            return Ok(symbol);
        }
        if !is_mask || word == "ppc_fp128" {
            return self.opaque(function);
        }
        if self.cursor.word() == "CustomRegMask" {
            self.cursor.enclosed("(", ")")?;
        }
        let text = function.add_text(self.cursor.since(start));
        Ok(function.reg_mask(text))
    }

    /// Takes an operand that only needs carrying along.
    pub(super) fn opaque(&mut self, function: &mut Function) -> Parsed<Operand> {
        let text = self.cursor.balanced()?;
        if text.is_empty() {
            return Err(self.cursor.expected("an operand"));
        }
        let text = function.add_text(text);
        Ok(function.opaque(text))
    }

    /// Takes an integer such as `i32 7`.
    pub(super) fn typed_integer(&mut self) -> Parsed<Constant> {
        let start = self.cursor.at;
        self.cursor.expect("i")?;
        let width = u16::try_from(self.cursor.number()?).ok().filter(|&width| width != 0);
        let width = width.ok_or_else(|| self.cursor.fault(start, "expected 1 to 65,535 bits"))?;
        self.cursor.blanks();
        let value = match self.cursor.peek() {
            b't' if self.cursor.eat("true") => 1,
            b'f' if self.cursor.eat("false") => 0,
            _ => self.cursor.integer()?,
        };
        let spare = 128u32.saturating_sub(width.into());
        let extended = value << spare >> spare;
        let is_unsigned = (value as u128).leading_zeros() >= spare;
        let wrapped = width > 128 && value < 0 && !self.cursor.since(start).contains('-');
        if extended != value && !is_unsigned || wrapped {
            let message = format!("this number does not fit in {} bits", width.min(128));
            return Err(self.cursor.fault(start, message));
        }
        Ok(Constant { format: Format::Int(width), bits: extended as u128 })
    }

    fn float(&mut self, function: &mut Function, format: Format) -> Parsed<Operand> {
        self.cursor.blanks();
        let start = self.cursor.at;
        self.cursor.skip_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        let bits = float::parse(format, self.cursor.since(start));
        let message = "expected a number that this floating-point type holds exactly";
        let bits = bits.ok_or_else(|| self.cursor.fault(start, message))?;
        Ok(function.constant(Constant { format, bits }))
    }

    /// Takes a symbol and its offset, if one is next.
    fn symbol(&mut self, function: &mut Function) -> Parsed<Option<Operand>> {
        let start = self.cursor.at;
        let mut facts = SymbolFacts::LOCAL;
        let kind = if self.cursor.eat("@") {
            let name = self.cursor.symbol_name()?;
            facts = self.acceptor.spelt(self.cursor.since(start), name)?;
            SymbolKind::Global(function.add_text(self.cursor.since(start)))
        } else if self.cursor.eat("&") {
            self.cursor.symbol_name()?;
            facts = self.acceptor.unlisted();
            SymbolKind::External(function.add_text(self.cursor.since(start)))
        } else if self.cursor.eat("%bb-address.") {
            let number = self.cursor.number()?;
            self.edges.add_symbol(function.symbols.len(), number, start..self.cursor.at);
            SymbolKind::Block(Block(0))
        } else if self.cursor.eat("%const.") {
            SymbolKind::ConstantPool(self.cursor.number()?)
        } else if self.cursor.eat("%jump-table.") {
            SymbolKind::JumpTable(self.cursor.number()?)
        } else {
            if self.cursor.sees("blockaddress(") || self.cursor.sees("target-index(") {
                self.cursor.word();
                self.cursor.enclosed("(", ")")?;
            } else if self.cursor.sees("<mcsymbol") {
                self.cursor.enclosed("<", ">")?;
            } else {
                return Ok(None);
            }
            SymbolKind::Label(function.add_text(self.cursor.since(start)))
        };
        Ok(Some(function.symbol(Symbol { kind, offset: self.cursor.offset()?, facts })))
    }
}
