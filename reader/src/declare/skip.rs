//! Finds the end of what is read later, or never.

use crate::syntax::{Kind, Syntax};
use crate::{Deferred, Flags, Opcode, Result, Type};

impl Syntax<'_> {
    /// Skips a constant whose type has been read.
    pub fn skip_constant(&mut self, ty: Type) -> Result<Deferred> {
        let (start, word) = (self.start(), self.word());
        match self.kind() {
            Kind::Mark(_) => _ = self.skip_group()?,
            Kind::Number | Kind::Global => self.advance(),
            Kind::Word => {
                self.advance();
                if matches!(word, "c" | "dso_local_equivalent" | "no_cfi") {
                    self.advance();
                } else if Opcode::named(word).is_some()
                    || matches!(word, "blockaddress" | "splat" | "ptrauth")
                {
                    self.expression_flags()?;
                    self.skip_group()?;
                }
            }
            _ => return Err(self.expected("a constant")),
        }
        Ok(Deferred { span: self.since(start), ty })
    }

    /// Takes what stands between a constant expression's keyword and its operands.
    pub fn expression_flags(&mut self) -> Result<Flags> {
        let flags = self.flags(Flags::all());
        if self.eat_word("inrange") {
            self.skip_group()?;
        }
        Ok(flags)
    }

    /// Takes any of these flags, in any order.
    #[inline]
    pub fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::empty();
        let named = |word: &str| Flags::named(word).filter(|&flag| allowed.contains(flag));
        while let Some(flag) = self.keyword(named) {
            flags |= flag;
        }
        flags
    }

    /// Skips a metadata node, or a reference to one.
    pub fn skip_node(&mut self) -> Result<Deferred> {
        let start = self.start();
        self.eat_word("distinct");
        if self.eat(b'!') || self.eat_kind(Kind::MetadataName) {
            self.skip_group()?;
        } else if !self.eat_kind(Kind::MetadataNumber) {
            return Err(self.expected("a metadata node"));
        }
        Ok(Deferred { span: self.since(start), ty: Type::METADATA })
    }

    /// Skips an entry of the summary for link-time optimisation.
    pub fn skip_summary(&mut self) -> Result {
        self.advance();
        self.expect(b'=')?;
        if !self.eat_kind(Kind::Label) {
            return Err(self.expected("a kind of summary"));
        }
        if self.eat_kind(Kind::Number) { Ok(()) } else { self.skip_group().map(drop) }
    }

    /// Skips a directive that only orders LLVM's lists of uses.
    pub fn skip_use_order(&mut self) -> Result {
        loop {
            match self.kind() {
                Kind::End | Kind::Unclosed => return Err(self.expected("an order of uses")),
                Kind::Mark(b'(' | b'[' | b'{' | b'<') => _ = self.skip_group()?,
                _ if self.sees(b',') && self.following().0 == Kind::Mark(b'{') => {
                    self.advance();
                    return self.skip_group().map(drop);
                }
                _ => self.advance(),
            }
        }
    }
}
