//! The grammar that both stages of reading share: tokens, names, types and attributes.

mod attributes;
mod lexer;
mod types;

pub use lexer::Kind;

use crate::name::unescape;
use crate::{Attribute, Error, MAX_NESTING, Name, Result, Span, Type, Types};
use alloc::{borrow::Cow, format, string::String, vec::Vec};
use core::fmt::Display;
use hashbrown::HashMap;
use lexer::Token;

/// A place in the text, with one token in view.
pub struct Syntax<'a> {
    pub text: &'a str,
    token: Token,
    spelling: &'a str,
    /// Where the token before it ended.
    pub last_end: u32,
    depth: u32,
    pub types: Types<'a>,
    pub attributes: Vec<Attribute<'a>>,
    /// The address spaces that `addrspace("A")`, `"G"` and `"P"` name.
    pub spaces: [u32; 3],
    /// Where each type that has no definition yet was first named. After the declarations, none
    /// can follow.
    pub undefined_types: Option<HashMap<Type, Span>>,
}

/// Text that is meant to be read by people, such as an attribute's.
pub fn lossy(bytes: Cow<[u8]>) -> Cow<str> {
    match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

impl<'a> Syntax<'a> {
    pub fn new(text: &'a str, at: usize, types: Types<'a>) -> Self {
        let mut syntax = Syntax {
            text,
            token: Token { kind: Kind::End, span: Span::default() },
            spelling: "",
            last_end: 0,
            depth: 0,
            types,
            attributes: Vec::new(),
            spaces: [0; 3],
            undefined_types: None,
        };
        syntax.resume(at as u32);
        syntax
    }

    /// Starts afresh at an offset.
    pub fn seek(&mut self, at: u32) {
        self.depth = 0;
        self.resume(at);
    }

    #[inline(never)]
    fn resume(&mut self, at: u32) {
        self.last_end = at;
        match lexer::common_token(self.text.as_bytes(), at as usize) {
            Some(token) => self.view(token),
            None => self.resume_with_any_token(at),
        }
    }

    #[inline(never)]
    fn resume_with_any_token(&mut self, at: u32) {
        self.view(lexer::token(self.text.as_bytes(), at as usize));
    }

    #[inline(always)]
    fn view(&mut self, token: Token) {
        (self.token, self.spelling) = (token, &self.text[token.span.range()]);
    }

    #[inline]
    pub fn advance(&mut self) {
        self.resume(self.token.span.end);
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        self.token.kind
    }

    #[inline]
    pub fn span(&self) -> Span {
        self.token.span
    }

    #[inline]
    pub fn start(&self) -> u32 {
        self.token.span.start
    }

    /// From an offset to the end of the last token that was taken.
    #[inline]
    pub fn since(&self, start: u32) -> Span {
        Span { start, end: self.last_end.max(start) }
    }

    /// The token after the one in view.
    pub fn following(&self) -> (Kind, &'a str) {
        let Token { kind, span } = lexer::token(self.text.as_bytes(), self.span().end as usize);
        (kind, &self.text[span.range()])
    }

    /// The text of the token in view.
    #[inline]
    pub fn spelling(&self) -> &'a str {
        self.spelling
    }

    /// The word in view, or else nothing.
    #[inline]
    pub fn word(&self) -> &'a str {
        if self.kind() == Kind::Word { self.spelling() } else { "" }
    }

    #[inline]
    pub fn sees(&self, mark: u8) -> bool {
        self.kind() == Kind::Mark(mark)
    }

    #[inline]
    fn advance_if(&mut self, found: bool) -> bool {
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn eat_kind(&mut self, kind: Kind) -> bool {
        self.advance_if(self.kind() == kind)
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        self.eat_kind(Kind::Mark(mark))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.advance_if(self.word() == word)
    }

    /// Takes the word in view if `named` knows it.
    #[inline(always)]
    pub fn keyword<T>(&mut self, named: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        if self.kind() != Kind::Word {
            return None;
        }
        named(self.spelling()).inspect(|_| self.advance())
    }

    #[inline]
    pub fn expect(&mut self, mark: u8) -> Result {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_mark(mark)) }
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    #[cold]
    fn expected_mark(&self, mark: u8) -> Error {
        self.expected(format_args!("`{}`", char::from(mark)))
    }

    #[cold]
    pub fn expected(&self, what: impl Display) -> Error {
        let message = match self.kind() {
            Kind::End => format!("expected {what}, but the text ends"),
            Kind::Unclosed => "this string or comment is never closed".into(),
            // It may be invisible, or look like another.
            Kind::Mark(byte) if !byte.is_ascii_graphic() => {
                let code = self.spelling().chars().next().map_or(0, u32::from);
                format!("expected {what}, found `{}` (U+{code:04X})", self.spelling())
            }
            _ => format!("expected {what}, found `{:.40}`", self.spelling()),
        };
        Error::new(self.span(), message)
    }

    /// Takes a number that `T` can hold.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let number = match self.word().strip_prefix("u0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => self.spelling().parse(),
        };
        let number = number.ok().and_then(|number| number.try_into().ok());
        number.inspect(|_| self.advance()).ok_or_else(|| self.expected("a number in range"))
    }

    /// The number in a token such as `%7`.
    #[inline(always)]
    fn number_after_mark(&self) -> Option<u32> {
        const MAX_SURE_DIGITS: usize = 9;
        let digits = self.spelling.as_bytes().get(1..)?;
        if !(1..=MAX_SURE_DIGITS).contains(&digits.len()) {
            return self.spelling.get(1..)?.parse().ok();
        }
        let add = |number: u32, digit: &u8| Some(number * 10 + char::from(*digit).to_digit(10)?);
        digits.iter().try_fold(0, add)
    }

    /// Takes a token such as `#7` or `!7`.
    #[inline]
    pub fn marked_number(&mut self) -> Result<u32> {
        let number = self.number_after_mark();
        number.inspect(|_| self.advance()).ok_or_else(|| self.expected("a number below 2^32"))
    }

    /// Takes a string, and gives what stands between its quotes.
    pub fn raw_string(&mut self) -> Result<&'a str> {
        let spelling = self.spelling();
        if self.eat_kind(Kind::String) {
            return Ok(&spelling[1..spelling.len() - 1]);
        }
        Err(self.expected("a string"))
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.raw_string().map(unescape)
    }

    /// Takes a label, or a name with its mark.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        if self.kind() == Kind::Local
            && let Some(number) = self.number_after_mark()
        {
            self.advance();
            return Ok(Name::Number(number));
        }
        self.other_name()
    }

    fn other_name(&mut self) -> Result<Name<'a>> {
        let Span { start, end } = self.span();
        let span = match self.kind() {
            Kind::Label => Span { start, end: end - 1 },
            Kind::Local | Kind::Global | Kind::Comdat => Span { start: start + 1, end },
            _ => return Err(self.expected("a name")),
        };
        let name = match &self.text.as_bytes()[span.range()] {
            [] => return Err(self.expected("a name")),
            [b'"', ..] => {
                Name::Text(unescape(&self.text[span.start as usize + 1..span.end as usize - 1]))
            }
            digits if digits.iter().all(u8::is_ascii_digit) => {
                let number = self.text[span.range()].parse().ok();
                Name::Number(number.ok_or_else(|| self.expected("a number below 2^32"))?)
            }
            plain => Name::Text(plain.into()),
        };
        self.advance();
        Ok(name)
    }

    /// Skips the bracket in view and all that it encloses, and gives that inner text.
    pub fn skip_group(&mut self) -> Result<&'a str> {
        let Kind::Mark(open @ (b'(' | b'[' | b'{' | b'<')) = self.kind() else {
            return Err(self.expected("an opening bracket"));
        };
        let start = self.start() as usize;
        let end = lexer::group_end(self.text.as_bytes(), start).ok_or_else(|| {
            Error::new(self.span(), format!("this `{}` is never closed", char::from(open)))
        })?;
        self.resume(end as u32);
        Ok(&self.text[start + 1..end - 1])
    }

    /// Counts a level of nesting, until [`Syntax::leave`].
    pub fn enter(&mut self) -> Result {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message =
                format!("this is nested more than {MAX_NESTING} deep, which is the limit");
            return Err(Error::new(self.span(), message));
        }
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Steps through a list that `close` ends: says whether an item is next, and takes the comma
    /// before it unless it is the first.
    #[inline]
    pub fn has_item(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected(format_args!("`,` or `{}`", char::from(close))))
    }

    /// Takes a number of bytes that is a power of two.
    pub fn alignment(&mut self) -> Result<u64> {
        let span = self.span();
        let bytes: u64 = self.number()?;
        if bytes.is_power_of_two() && bytes <= 1 << 32 {
            return Ok(bytes);
        }
        Err(Error::new(span, "an alignment is a power of two, up to 2^32"))
    }
}
