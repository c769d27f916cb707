//! Finds the end of what is read later, or never.

use crate::syntax::{Kind, Syntax};
use crate::{Deferred, Flags, Opcode, Result, Span, Type};
use alloc::vec::Vec;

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

    /// Skips numbered nodes for as long as each has a line to itself and another follows it.
    ///
    /// Debug information is most of a module, and this finds its lines without reading their tokens.
    /// Any second definition on a line would bring an `=` or an `@`.
    pub fn skip_node_lines(&mut self, nodes: &mut Vec<(u32, Deferred)>) {
        let (bytes, mut line) = (self.text.as_bytes(), self.start() as usize);
        let mut heading = node_heading(bytes, line);
        while let Some((number, start)) = heading
            && let Some(length) = memchr::memchr3(b'\n', b'=', b'@', &bytes[start..])
            && let [b')' | b'}', b'\n', after @ ..] = &bytes[start + length - 1..]
        {
            let end = start + length;
            let next = end + 1 + after.iter().take_while(|&&byte| byte == b' ').count();
            heading = node_heading(bytes, next);
            if heading.is_some() {
                let span = Span { start: start as u32, end: end as u32 };
                nodes.push((number, Deferred { span, ty: Type::METADATA }));
                line = next;
            }
        }
        if line != self.start() as usize {
            self.seek(line as u32);
        }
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

/// The number in a `!7 = `, and where its node starts.
#[inline]
fn node_heading(bytes: &[u8], at: usize) -> Option<(u32, usize)> {
    const MAX_DIGITS: usize = 9;
    let (mut rest, mut number, mut digits) = (bytes[at..].strip_prefix(b"!")?, 0, 0);
    while let [digit @ b'0'..=b'9', later @ ..] = rest
        && digits < MAX_DIGITS
    {
        (rest, number, digits) = (later, number * 10 + u32::from(digit - b'0'), digits + 1);
    }
    let node = rest.strip_prefix(b" = ").filter(|_| digits != 0)?;
    Some((number, bytes.len() - node.len()))
}
