//! Just enough of LLVM IR's lexical rules to tell code from strings, comments and names.

/// The words of `text` with their offsets. A word keeps its sigil, and a label its colon.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._%@!#:".contains(byte);
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &text.as_bytes()[at..]);
            let through = |end: &str| {
                let found = text[start + 1..].find(end);
                found.map_or(rest.len(), |offset| 1 + offset + end.len())
            };
            at += match rest {
                [] => return None,
                [b'"', ..] => through("\""),
                [b';', ..] => through("\n"),
                [b'/', b'*', ..] => through("*/"),
                [byte, ..] if is_word(byte) => {
                    at += rest.iter().take_while(|byte| is_word(byte)).count();
                    return Some((start, &text[start..at]));
                }
                _ => 1,
            };
        }
    })
}

/// Overwrites each use of `keyword` with spaces, so that columns stay as they were.
pub fn blank_keyword(text: &str, keyword: &str) -> String {
    let blank = " ".repeat(keyword.len());
    let mut result = text.to_owned();
    for (start, _) in words(text).filter(|&(_, word)| word == keyword) {
        result.replace_range(start..start + keyword.len(), &blank);
    }
    result
}
