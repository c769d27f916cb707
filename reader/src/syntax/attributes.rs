//! The grammar of attributes and calling conventions.

use super::{Kind, Syntax, lossy};
use crate::{Attribute, AttributeList, AttributeValue, Convention, Result};
use alloc::borrow::Cow;

/// What follows an attribute's keyword.
#[derive(Clone, Copy)]
enum Argument {
    None,
    Number,
    Type,
    /// Anything in parentheses, or nothing.
    Text,
}

/// No mark ends a list of attributes, so the reader must know every keyword.
#[inline]
#[rustfmt::skip]
fn argument_of(word: &str) -> Option<Argument> {
    Some(match word {
        "align" | "alignstack" | "dereferenceable" | "dereferenceable_or_null" => Argument::Number,
        "byref" | "byval" | "elementtype" | "inalloca" | "preallocated" | "sret" => Argument::Type,
        "allockind" | "allocsize" | "captures" | "dead_on_return" | "initializes" | "memory"
        | "nofpclass" | "range" | "uwtable" | "vscale_range" => Argument::Text,
        // Of parameters and results.
        "noundef" | "nonnull" | "signext" | "zeroext" | "noext" | "noalias" | "nocapture" | "inreg"
        | "allocalign" | "allocptr" | "dead_on_unwind" | "immarg" | "nest" | "readnone" | "readonly"
        | "returned" | "swiftasync" | "swifterror" | "swiftself" | "writable" | "writeonly"
        // Of functions: what they do.
        | "argmemonly" | "convergent" | "inaccessiblemem_or_argmemonly" | "inaccessiblememonly"
        | "mustprogress" | "nocallback" | "nocreateundeforpoison" | "nodivergencesource" | "nofree"
        | "norecurse" | "noreturn" | "nosync" | "nounwind" | "null_pointer_is_valid"
        | "returns_twice" | "speculatable" | "strictfp" | "willreturn"
        // How they are optimised.
        | "alwaysinline" | "builtin" | "cold" | "coro_elide_safe" | "coro_only_destroy_when_complete"
        | "hot" | "inlinehint" | "minsize" | "nobuiltin" | "noduplicate" | "noinline" | "nomerge"
        | "optdebug" | "optforfuzzing" | "optnone" | "optsize" | "presplitcoroutine"
        // How their code is made.
        | "fn_ret_thunk_extern" | "hybrid_patchable" | "jumptable" | "naked" | "noimplicitfloat"
        | "nonlazybind" | "noredzone"
        // How they are guarded and instrumented.
        | "disable_sanitizer_instrumentation" | "nocf_check" | "noprofile" | "nosanitize_bounds"
        | "nosanitize_coverage" | "safestack" | "sanitize_address" | "sanitize_alloc_token"
        | "sanitize_hwaddress" | "sanitize_memory" | "sanitize_memtag"
        | "sanitize_numerical_stability" | "sanitize_realtime" | "sanitize_realtime_blocking"
        | "sanitize_thread" | "sanitize_type" | "shadowcallstack" | "skipprofile"
        | "speculative_load_hardening" | "ssp" | "sspreq" | "sspstrong" => Argument::None,
        _ => return None,
    })
}

fn is_convention(word: &str) -> bool {
    const FAMILIES: [&str; 4] = ["aarch64_", "amdgpu_", "ptx_", "spir_"];
    word.ends_with("cc") || FAMILIES.iter().any(|family| word.starts_with(family))
}

impl<'a> Syntax<'a> {
    /// Takes all the attributes that follow, which may be none.
    #[inline]
    pub fn attribute_list(&mut self) -> Result<AttributeList> {
        let start = self.attributes.len() as u32;
        while matches!(self.kind(), Kind::Word | Kind::String | Kind::Hash) && self.attribute()? {}
        Ok(self.attributes_since(start))
    }

    pub fn attributes_since(&self, start: u32) -> AttributeList {
        AttributeList { start, end: self.attributes.len() as u32 }
    }

    fn attribute(&mut self) -> Result<bool> {
        let (start, word) = (self.start(), self.word());
        let quoted = self.kind() == Kind::String;
        let (name, value) = if quoted {
            let name = lossy(self.string()?);
            let text = if self.eat(b'=') { Some(lossy(self.string()?)) } else { None };
            (name, text.map_or(AttributeValue::None, AttributeValue::Text))
        } else if self.kind() == Kind::Hash && !self.spelling().starts_with("#dbg_") {
            (Cow::Borrowed(""), AttributeValue::Group(self.marked_number()?))
        } else if let Some(argument) = self.keyword(argument_of) {
            (word.into(), self.attribute_value(argument)?)
        } else {
            return Ok(false);
        };
        self.attributes.push(Attribute { name, quoted, value, span: self.since(start) });
        Ok(true)
    }

    /// Takes a keyword that is kept among the attributes, with the string after it if it has one.
    pub fn property(&mut self, has_text: bool) -> Result {
        let (start, name) = (self.start(), self.word().into());
        self.advance();
        let value = match has_text {
            true => AttributeValue::Text(lossy(self.string()?)),
            false => AttributeValue::None,
        };
        self.attributes.push(Attribute { name, quoted: false, value, span: self.since(start) });
        Ok(())
    }

    fn attribute_value(&mut self, argument: Argument) -> Result<AttributeValue<'a>> {
        let value = match argument {
            Argument::Text if self.sees(b'(') => {
                return Ok(AttributeValue::Text(self.skip_group()?.into()));
            }
            Argument::None | Argument::Text => return Ok(AttributeValue::None),
            Argument::Number if !self.eat(b'(') => {
                // A group writes `align=8`.
                self.eat(b'=');
                return Ok(AttributeValue::Number(self.alignment()?));
            }
            Argument::Number => AttributeValue::Number(self.number()?),
            Argument::Type => {
                self.expect(b'(')?;
                AttributeValue::Type(self.any_type()?)
            }
        };
        self.expect(b')')?;
        Ok(value)
    }

    /// Takes a calling convention, if one is written.
    pub fn convention(&mut self) -> Result<Convention<'a>> {
        let (start, word) = (self.start(), self.word());
        let joined = word.strip_prefix("cc").and_then(|digits| digits.parse::<u32>().ok());
        if joined.is_none() && !is_convention(word) {
            return Ok(Convention { keyword: None, span: self.since(start) });
        }
        self.advance();
        let number = if word == "cc" { Some(self.number()?) } else { joined };
        if self.sees(b'(') {
            self.skip_group()?;
        }
        let span = self.since(start);
        let keyword = match number {
            Some(0) => "ccc",
            Some(8) => "fastcc",
            Some(9) => "coldcc",
            Some(_) => &self.text[span.range()],
            None => word,
        };
        Ok(Convention { keyword: Some(keyword), span })
    }
}
