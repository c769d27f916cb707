//! A position in the text, and the tokens that YAML, IR and MIR have in common.

use super::{Error, Parsed, comments};
use alloc::{boxed::Box, format};
use core::ops::Range;

/// The bytes of a register's name; other names may also hold dots.
const NAME: u8 = 1;
const DOT: u8 = 2;
/// The bytes that can end an operand, or open or close a part of one.
const STOP: u8 = 4;
/// The bytes that are blank, or can start a comment that counts as a blank.
const BLANK: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'$' => NAME,
            b'.' => DOT,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' => STOP,
            b'"' | b'`' | b',' | b';' | b':' | b'\n' => STOP,
            b'/' => STOP | BLANK,
            b' ' | b'\t' | b'\r' => BLANK,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// It stops only next to ASCII, so that its positions can always slice the text.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor<'a> {
    /// The file, up to the end of the part being read.
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, range: Range<usize>) -> Self {
        Cursor { text: &text[..range.end], at: range.start }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The next byte. The end of the text reads as the end of a line.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline(always)]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        *self.text.as_bytes().get(self.at + ahead).unwrap_or(&b'\n')
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline(always)]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    #[inline(always)]
    pub fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        if found {
            self.at += text.len();
        }
        found
    }

    /// Takes a token and the blanks on both sides of it.
    #[inline(always)]
    pub fn token(&mut self, text: &str) -> bool {
        self.blanks();
        let found = self.eat(text);
        self.blanks();
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &str) -> Parsed {
        self.blanks();
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    #[inline(always)]
    pub fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        while at < bytes.len() && test(bytes[at]) {
            at += 1;
        }
        self.at = at;
    }

    /// Skips blanks, and any `/* */` among them.
    #[inline(always)]
    pub fn blanks(&mut self) {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        while let Some(&byte) = bytes.get(at).filter(|&&byte| CLASSES[byte as usize] & BLANK != 0) {
            at += match byte {
                b'/' => match comments::block_length(&bytes[at..]) {
                    Some(length) => length,
                    None => break,
                },
                _ => 1,
            };
        }
        self.at = at;
    }

    /// Takes the rest of the line and its newline, and gives the line without trailing blanks.
    #[inline]
    pub fn line(&mut self) -> &'a str {
        let start = self.at;
        self.at = memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |end| start + end + 1);
        self.since(start).trim_ascii_end()
    }

    #[inline(always)]
    fn run_of(&mut self, class: u8) -> &'a str {
        let start = self.at;
        self.skip_while(|byte| CLASSES[byte as usize] & class != 0);
        self.since(start)
    }

    /// Takes a name that ends at a dot; it may be empty.
    #[inline(always)]
    pub fn name(&mut self) -> &'a str {
        self.run_of(NAME)
    }

    /// Takes a name with any dots in it; it may be empty.
    #[inline(always)]
    pub fn word(&mut self) -> &'a str {
        self.run_of(NAME | DOT)
    }

    /// Takes a word or a quoted string, and gives it without its quotes.
    pub fn symbol_name(&mut self) -> Parsed<&'a str> {
        if self.peek() == b'"' {
            return self.quoted();
        }
        Some(self.word()).filter(|word| !word.is_empty()).ok_or_else(|| self.expected("a name"))
    }

    /// Takes text between the next byte and the same byte later on the line.
    pub fn quoted(&mut self) -> Parsed<&'a str> {
        let (quote, start) = (self.peek(), self.at + 1);
        match memchr::memchr2(quote, b'\n', &self.rest()[1..]) {
            Some(length) if self.peek_at(length + 1) == quote => {
                self.at = start + length + 1;
                Ok(&self.text[start..start + length])
            }
            _ => Err(Error::new(self.at..start, "this quotation is not closed")),
        }
    }

    /// Takes a decimal number of at most 32 bits.
    #[inline(always)]
    pub fn number(&mut self) -> Parsed<u32> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let (mut at, mut value) = (start, 0u64);
        while at < bytes.len() && bytes[at].is_ascii_digit() && value <= u32::MAX.into() {
            value = value * 10 + u64::from(bytes[at] - b'0');
            at += 1;
        }
        self.at = at;
        u32::try_from(value).ok().filter(|_| at != start).ok_or_else(|| self.bad_number(start))
    }

    #[cold]
    fn bad_number(&mut self, start: usize) -> Box<Error> {
        if self.at == start {
            return self.expected("a number");
        }
        self.skip_while(|byte| byte.is_ascii_digit());
        self.fault(start, "this number does not fit in 32 bits")
    }

    /// Takes a decimal integer of at most 128 bits, signed or not.
    #[inline]
    pub fn integer(&mut self) -> Parsed<i128> {
        let start = self.at;
        let negative = self.eat("-");
        let first_digit = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        let digits = self.since(first_digit);
        if digits.is_empty() {
            return Err(self.expected("a number"));
        }
        let magnitude = digits.parse::<u64>().map(u128::from).or_else(|_| digits.parse());
        let value = magnitude.ok().and_then(|magnitude| match negative {
            true => 0i128.checked_sub_unsigned(magnitude),
            false => Some(magnitude as i128),
        });
        value.ok_or_else(|| self.fault(start, "this number does not fit in 128 bits"))
    }

    /// Takes the `+ 8` or `- 8` that may follow a symbol.
    pub fn offset(&mut self) -> Parsed<i64> {
        let mut ahead = *self;
        ahead.blanks();
        let (start, negative) = (ahead.at, ahead.peek() == b'-');
        if !ahead.token("+") && !ahead.token("-") {
            return Ok(0);
        }
        let value = ahead.integer()?;
        *self = ahead;
        i64::try_from(if negative { value.wrapping_neg() } else { value })
            .map_err(|_| self.fault(start, "this offset does not fit in 64 bits"))
    }

    /// Takes text up to a comma, `::`, comment or closing bracket that no bracket or quote encloses.
    pub fn balanced(&mut self) -> Parsed<&'a str> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            self.skip_while(|byte| CLASSES[byte as usize] & STOP == 0);
            match self.peek() {
                b'/' if self.sees("/*") => {
                    let length = comments::block_length(self.rest());
                    self.at += length.ok_or_else(|| self.expected("an operand"))? - 1;
                }
                b'/' => {}
                b'"' | b'`' => {
                    self.quoted()?;
                    continue;
                }
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b':' if self.peek_at(1) != b':' => {}
                _ if depth == 0 => return Ok(self.since(start).trim_ascii_end()),
                b')' | b']' | b'}' | b'>' => depth -= 1,
                b'\n' => return Err(self.fault(start, "a bracket here is not closed")),
                _ => {}
            }
            self.at += 1;
        }
    }

    /// Takes a list between two brackets, and gives what is between them.
    pub fn enclosed(&mut self, open: &str, close: &str) -> Parsed<&'a str> {
        self.expect(open)?;
        let start = self.at;
        self.balanced()?;
        while self.eat(",") {
            self.balanced()?;
        }
        let inside = self.since(start);
        self.expect(close)?;
        Ok(inside.trim_ascii())
    }

    /// A fault in the text from `start` to here.
    #[cold]
    pub fn fault(&self, start: usize, message: impl Into<Box<str>>) -> Box<Error> {
        Error::new(start..self.at, message)
    }

    /// A fault at the next token, which is not `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        if self.sees("/*") && comments::block_length(self.rest()).is_none() {
            return Error::new(self.at..self.at + 2, "this comment is not closed on its line");
        }
        let mut ahead = *self;
        if ahead.word().is_empty() && self.peek() != b'\n' {
            ahead.at += self.text[self.at..].chars().next().map_or(0, char::len_utf8);
        }
        let found = match ahead.since(self.at) {
            "" => "the end of the line".into(),
            "\u{a0}" => "a no-break space".into(),
            "\u{1b}" => "a terminal's escape code".into(),
            "\0" => "a NUL byte".into(),
            token => format!("`{}`", token.escape_debug()),
        };
        ahead.fault(self.at, format!("expected {what}, found {found}"))
    }
}
