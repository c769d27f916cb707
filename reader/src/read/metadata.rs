//! The grammar of metadata and debug records.

use super::Reader;
use crate::syntax::Kind;
use crate::{Attachment, Constant, Error, Metadata, Result, Value};
use alloc::{boxed::Box, format, vec::Vec};

impl<'a> Reader<'_, 'a> {
    #[inline]
    pub(super) fn metadata(&mut self) -> Result<Metadata<'a>> {
        if self.syntax.kind() != Kind::MetadataNumber {
            return self.written_out();
        }
        let span = self.syntax.span();
        let number = self.syntax.marked_number()?;
        match self.module.node(number) {
            Some(_) => Ok(Metadata::Reference(number)),
            None => Err(Error::new(span, format!("`!{number}` is not defined"))),
        }
    }

    fn written_out(&mut self) -> Result<Metadata<'a>> {
        self.syntax.eat_word("distinct");
        let spelling = self.syntax.spelling();
        let is_marked = self.syntax.eat(b'!');
        self.syntax.enter()?;
        let metadata = match self.syntax.kind() {
            Kind::String => Metadata::String(self.syntax.string()?),
            Kind::Mark(b'{') if is_marked => Metadata::Tuple(self.items(b'}')?),
            _ if is_marked => return Err(self.syntax.expected("a string or `{` after `!`")),
            Kind::MetadataName => {
                self.syntax.advance();
                Metadata::Special(&spelling[1..], self.fields()?)
            }
            _ if self.syntax.sees_type() && self.syntax.word() != "metadata" => {
                Metadata::Value(self.typed()?)
            }
            Kind::Word | Kind::Number => self.words()?,
            _ => return Err(self.syntax.expected("metadata")),
        };
        self.syntax.leave();
        Ok(metadata)
    }

    fn words(&mut self) -> Result<Metadata<'a>> {
        let start = self.syntax.start();
        self.syntax.advance();
        while self.syntax.eat(b'|') {
            if !self.syntax.eat_kind(Kind::Word) && !self.syntax.eat_kind(Kind::Number) {
                return Err(self.syntax.expected("a flag"));
            }
        }
        Ok(Metadata::Word(&self.syntax.text[self.syntax.since(start).range()]))
    }

    /// Takes the opening bracket in view, and the list up to `close`.
    fn items(&mut self, close: u8) -> Result<Vec<Metadata<'a>>> {
        self.syntax.advance();
        let mut items = Vec::new();
        while self.syntax.has_item(items.is_empty(), close)? {
            items.push(self.metadata()?);
        }
        Ok(items)
    }

    fn fields(&mut self) -> Result<Vec<(&'a str, Metadata<'a>)>> {
        self.syntax.expect(b'(')?;
        let mut fields = Vec::with_capacity(8);
        while self.syntax.has_item(fields.is_empty(), b')')? {
            let label = self.syntax.spelling();
            let name =
                if self.syntax.eat_kind(Kind::Label) { &label[..label.len() - 1] } else { "" };
            let is_list = name == "operands" && self.syntax.sees(b'{');
            let value = if is_list { Metadata::Tuple(self.items(b'}')?) } else { self.metadata()? };
            fields.push((name, value));
        }
        Ok(fields)
    }

    pub(super) fn metadata_argument(&mut self) -> Result<Value> {
        self.syntax.enter()?;
        let metadata = Box::new(self.metadata()?);
        self.syntax.leave();
        Ok(self.add(Constant::Metadata(metadata)))
    }

    #[inline]
    pub(super) fn attachment(&mut self) -> Result {
        let kind = self.syntax.spelling();
        if !self.syntax.eat_kind(Kind::MetadataName) {
            return Err(self.syntax.expected("metadata, such as `!dbg`, after the comma"));
        }
        let node = self.metadata()?;
        self.parts.attachments.push(Attachment { kind: &kind[1..], node });
        Ok(())
    }

    /// Checks a debug record, such as `#dbg_value(..)`. Nothing of it is kept.
    pub(super) fn record(&mut self) -> Result {
        let is_record = self.syntax.spelling().starts_with("#dbg_");
        if !is_record || self.syntax.following().0 != Kind::Mark(b'(') {
            return Err(self.syntax.expected("an instruction or a debug record"));
        }
        self.syntax.advance();
        self.items(b')').map(drop)
    }
}
