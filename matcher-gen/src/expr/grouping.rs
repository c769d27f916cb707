//! Puts brackets round the parts of an expression that came from elsewhere, where they need them.

use super::Library;
use super::syntax::{Ast, Kind};
use std::ops::Range;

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
        let at_risk = |part: &usize| may_come_apart(text, &parts[*part]);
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
        let mut brackets = Vec::new();
        for part in loose.iter().map(|&part| &parts[part]) {
            // Statements need braces, and a comment would swallow the closing bracket.
            let is_block = text[part.clone()].contains(';') || text[part.clone()].contains("//");
            let (open, close) = if is_block { ("({ ", "\n})") } else { ("(", ")") };
            brackets.extend([
                (part.start, usize::MAX - part.len(), open),
                (part.end, part.len(), close),
            ]);
        }
        // Where brackets meet, those of inner parts are nearest to their text.
        brackets.sort_unstable();
        let (mut grouped, mut done) = (String::new(), 0);
        for (at, _, bracket) in brackets {
            grouped.extend([&text[done..at], bracket]);
            done = at;
        }
        grouped.push_str(&text[done..]);
        self.parse_text(&grouped).ok()?;
        Some(Grouped { text: grouped, parts: loose, had_meaning: whole.is_some() })
    }
}

/// A quick test that spares most parts the parser: this one stands beside an operator, where an
/// operand belongs, and is more than a word or a call.
fn may_come_apart(text: &str, part: &Range<usize>) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_operator = |letter: char| "+-*/%&|^<>=!.".contains(letter);
    let (before, after) = (text[..part.start].trim_end(), text[part.end..].trim_start());
    let follows_operand = match before.rsplit(|letter| !is_word(letter)).next() {
        Some("") | None => before.ends_with(')'),
        Some(word) => !["if", "match"].contains(&word),
    };
    let mut depth = 0;
    let is_compound = text[part.clone()].trim().chars().any(|letter| {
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
