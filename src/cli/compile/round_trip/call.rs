//! A call of an intrinsic, written on a line of its own.

use super::words::words;

/// The parts of a call that a rewrite needs.
pub struct Call<'a> {
    /// The name of its result, if it has one.
    pub result: Option<&'a str>,
    pub arguments: Vec<Argument<'a>>,
    /// `, !dbg !N`, or nothing.
    pub location: String,
}

pub struct Argument<'a> {
    pub value: &'a str,
    /// The alignment of a pointer, in bytes.
    pub align: u32,
}

impl<'a> Call<'a> {
    /// Reads the parts of a line on either side of the callee's name.
    pub fn parse(before: &'a str, after: &'a str) -> Option<Self> {
        let result = before.rsplit_once('=').map(|(name, _)| name.trim());
        let is_alone = match result {
            Some(name) => name.starts_with('%') && words(name).count() == 1,
            None => matches!(before.trim(), "call void" | "tail call void"),
        };
        let (list, rest) = parenthesised(after).filter(|_| is_alone)?;
        let arguments = items(list).map(Argument::parse).collect::<Option<_>>()?;
        Some(Self { result, arguments, location: location(rest)? })
    }
}

impl<'a> Argument<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let type_end = if text.starts_with('<') { '>' } else { ' ' };
        let (mut value, mut align) = (text.split_once(type_end)?.1.trim_start(), 1);
        while let Some((0, word)) = words(value).next() {
            let rest = value[word.len()..].trim_start();
            value = match word {
                "noundef" | "signext" | "zeroext" | "nonnull" | "noalias" | "readonly"
                | "writeonly" => rest,
                "range" | "dereferenceable" | "dereferenceable_or_null" | "captures" => {
                    parenthesised(rest)?.1.trim_start()
                }
                "align" => {
                    let (bytes, rest) = rest.split_once(' ')?;
                    align = bytes.parse().ok()?;
                    rest.trim_start()
                }
                _ => break,
            };
        }
        Some(Self { value, align })
    }
}

/// The debug location at the end of an instruction. A rewrite drops the rest, so this fails unless
/// that is only attributes and metadata.
pub fn location(tail: &str) -> Option<String> {
    let trailing: Vec<_> = words(tail).map(|(_, word)| word).collect();
    let node = trailing.windows(2).find(|pair| pair[0] == "!dbg");
    let location = node.map_or(String::new(), |pair| format!(", !dbg {}", pair[1]));
    trailing.iter().all(|word| word.starts_with(['#', '!'])).then_some(location)
}

/// Follows the nesting of brackets, and says of each character whether all are closed after it.
fn closed() -> impl FnMut(char) -> bool {
    let (mut depth, mut quoted) = (0, false);
    move |character| {
        match character {
            '"' => quoted = !quoted,
            '(' | '[' | '{' | '<' if !quoted => depth += 1,
            ')' | ']' | '}' | '>' if !quoted => depth -= 1,
            _ => {}
        }
        depth == 0_i64 && !quoted
    }
}

/// Splits a list at the commas that are outside all brackets.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut closed = closed();
    list.split(move |character| closed(character) && character == ',').map(str::trim)
}

/// What follows the first parentheses that are not in a string.
pub fn after_parentheses(text: &str) -> Option<&str> {
    let mut closed = closed();
    Some(text.split_once(|character| closed(character) && character == ')')?.1)
}

/// Splits `(inside) rest` at the matching parenthesis.
fn parenthesised(text: &str) -> Option<(&str, &str)> {
    let text = Some(text.trim_start()).filter(|text| text.starts_with('('))?;
    let rest = after_parentheses(text)?;
    Some((text[1..text.len() - rest.len() - 1].trim(), rest))
}
