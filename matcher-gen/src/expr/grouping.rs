//! Puts brackets round the parts of an expression that came from elsewhere, where they need them.

use super::library::Library;
use super::syntax::{self, Ast, Kind};
use crate::source::block_comment_length;
use std::borrow::Cow;
use std::ops::Range;

/// The most parts that are tried one by one, since each try parses the whole text.
const MAX_TRIED: usize = 64;

/// An expression whose parts needed brackets.
pub(crate) struct Grouped {
    pub text: String,
    /// The parts that got them.
    pub parts: Vec<usize>,
    /// Whether the text was an expression without them too, though another.
    pub had_meaning: bool,
}

impl Library {
    /// Makes each of these parts of `text` one operand, if it is an expression in an operand's
    /// place. Gives `None` if the text already reads so.
    pub(crate) fn group(&self, text: &str, parts: &[Range<usize>]) -> Option<Grouped> {
        let code = without_comments(text, parts);
        let at_risk =
            |part: &usize| may_come_apart(&code, &text[parts[*part].clone()], &parts[*part]);
        let mut loose: Vec<_> = (0..parts.len()).filter(at_risk).collect();
        let whole = self.parse_text(loose.first().map(|_| text)?).ok();
        loose.retain(|&part| {
            let own = &text[parts[part].clone()];
            let start = parts[part].start + own.len() - own.trim_start().len();
            let place = start..start + own.trim().len();
            !whole.as_ref().is_some_and(|whole| has_node(whole, &place))
                && self.parse_text(own).is_ok_and(|ast| !matches!(ast.kind, Kind::Block(_, None)))
        });
        loose.first()?;
        let with = |chosen: &[usize]| bracketed(text, chosen.iter().map(|&part| &parts[part]));
        let mut grouped = with(&loose);
        if self.parse_text(&grouped).is_err() {
            // A part that cannot take brackets must not cost the others theirs.
            if loose.len() <= MAX_TRIED {
                loose.retain(|&part| syntax::parse(&with(&[part])).is_ok());
            }
            whole.as_ref().and(loose.first())?;
            grouped = with(&loose);
        }
        Some(Grouped { text: grouped, parts: loose, had_meaning: whole.is_some() })
    }
}

fn bracketed<'a>(text: &str, parts: impl Iterator<Item = &'a Range<usize>>) -> String {
    let mut brackets = Vec::new();
    for part in parts {
        // Statements need braces, and a comment would swallow the closing bracket.
        let is_block = text[part.clone()].contains(';') || text[part.clone()].contains("//");
        let (open, close) = if is_block { ("({ ", "\n})") } else { ("(", ")") };
        brackets
            .extend([(part.start, usize::MAX - part.len(), open), (part.end, part.len(), close)]);
    }
    // Where brackets meet, those of inner parts are nearest to their text.
    brackets.sort_unstable();
    let (mut grouped, mut done) = (String::new(), 0);
    for (at, _, bracket) in brackets {
        grouped.extend([&text[done..at], bracket]);
        done = at;
    }
    grouped + &text[done..]
}

/// The text with spaces for its comments. A line comment ends with the part that it starts in.
fn without_comments<'a>(text: &'a str, parts: &[Range<usize>]) -> Cow<'a, str> {
    let (mut code, mut done) = (Cow::Borrowed(text), 0);
    for (at, _) in text.match_indices('/') {
        let rest = &text[at..];
        let end = if at < done {
            continue;
        } else if rest.starts_with("//") {
            // Parts are in the order of their ends, and inner ones come first.
            let later = &parts[parts.partition_point(|part| part.end <= at)..];
            let own = later.iter().take(MAX_TRIED).find(|part| part.start <= at);
            let rest = &text[at..own.map_or(text.len(), |part| part.end)];
            at + rest.find('\n').unwrap_or(rest.len())
        } else if rest.starts_with("/*") {
            at + block_comment_length(rest.as_bytes())
        } else {
            continue;
        };
        code.to_mut().replace_range(at..end, &" ".repeat(end - at));
        done = end;
    }
    code
}

/// A quick test that spares most parts the parser: this one stands beside an operator, where an
/// operand belongs, and is more than a word or a call. `code` is the whole, without comments.
fn may_come_apart(code: &str, own: &str, part: &Range<usize>) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_operator = |letter: char| "+-*/%&|^<>=!.".contains(letter);
    let (before, after) = (code[..part.start].trim_end(), code[part.end..].trim_start());
    let in_pattern =
        |letter: char| is_word(letter) || letter.is_whitespace() || "|.-=".contains(letter);
    let rest = after.trim_start_matches(in_pattern);
    let is_pattern = rest.starts_with('>') && after[..after.len() - rest.len()].ends_with('=');
    if is_pattern || code[part.clone()].trim().is_empty() {
        return false;
    }
    let follows_operand = match before.rsplit(|letter| !is_word(letter)).next() {
        Some("") | None => before.ends_with(')'),
        Some(word) => !["if", "match"].contains(&word),
    };
    let mut depth = 0;
    let is_compound = own.trim().chars().any(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0 && !is_word(letter) && letter != ')'
    });
    (before.ends_with(is_operator) || after.starts_with(is_operator))
        && !follows_operand
        && is_compound
}

/// Whether one node of a tree is written at exactly this place.
fn has_node(ast: &Ast, place: &Range<usize>) -> bool {
    let within = |ast: &Ast| has_node(ast, place);
    ast.at == *place
        || match &ast.kind {
            Kind::Literal(_) | Kind::Sized(..) | Kind::Name(_) | Kind::Quoted(..) => false,
            Kind::Call(_, arguments) => arguments.iter().any(within),
            Kind::Block(bindings, result) => {
                bindings.iter().map(|(_, value)| value).chain(result.as_deref()).any(within)
            }
            Kind::If(parts) => parts.iter().any(within),
            Kind::Match(subject, arms) => {
                within(subject) || arms.iter().any(|(_, body)| within(body))
            }
            Kind::Range(bounds, _) => bounds.iter().any(within),
            Kind::Closure(_, body) => within(body),
        }
}
