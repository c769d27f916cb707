//! Lays out a rule file.
//!
//! Line breaks carry meaning that no program can guess: they group the rows of a table, and part a
//! pattern from its output. So the author's breaks stay, and spaces, indentation and commas follow
//! from them. Only a line that is too long gets more, and only a short rule loses its own.

mod wrap;

use crate::tokens::{Kind, tokens};
use matcher_gen::source::{self, Diagnostic, Sources, Span, Term};
use matcher_gen::survey::starts_a_rule;

const INDENT: usize = 2;
/// A rule that is spread out like a block goes on one line if it is no longer than this.
const SHORT: usize = 100;

/// A token other than a comma or a colon.
struct Piece<'a> {
    kind: Kind,
    text: &'a str,
    /// The comma or colon that follows.
    suffix: &'static str,
    /// 1 if it starts a line, and 2 if a blank line comes first.
    breaks: usize,
    /// The bracket that it stands within.
    parent: Option<usize>,
    /// The first piece of the argument, element or entry that it is part of.
    item: usize,
    /// For a bracket, the other one.
    partner: usize,
    /// For an opening bracket, the indentation of its line.
    indent: usize,
}

struct Layout<'a> {
    pieces: Vec<Piece<'a>>,
}

/// The text of a file, laid out. It has the same terms and the same comments.
pub fn format(sources: &Sources, file: u32) -> Result<String, Diagnostic> {
    let (terms, text) = (source::read(sources, file)?, sources.text(file));
    let mut layout = Layout::read(text);
    for open in 0..layout.pieces.len() {
        if layout.pieces[open].kind == Kind::Open {
            layout.settle_brackets(open);
        }
    }
    let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    let formatted = layout.write(if is_crlf { "\r\n" } else { "\n" });

    let mut new = Sources::default();
    let number = new.add(String::new(), formatted.clone());
    let spelt = |terms: &[Term]| Vec::from_iter(terms.iter().map(Term::to_string));
    if source::read(&new, number).is_ok_and(|again| spelt(&again) == spelt(&terms)) {
        return Ok(formatted);
    }
    let start = Span { file, ..Span::default() };
    Err(Diagnostic::new(start, "this file would not read the same once it is laid out"))
}

impl<'a> Layout<'a> {
    /// Takes valid RON, and leaves out the commas that end a list.
    fn read(text: &'a str) -> Layout<'a> {
        let mut pieces: Vec<Piece> = Vec::new();
        let (mut open, mut last_code) = (Vec::new(), None::<usize>);
        let (mut end, mut breaks) = (0, 0);
        for token in tokens(text, 0) {
            breaks = text[end..token.start].matches('\n').count().clamp(breaks, 2);
            end = token.end();
            let (index, previous) = (pieces.len(), last_code.map(|last| &mut pieces[last]));
            let (mut item, mut partner) = (index, index);
            match (token.kind, previous) {
                (Kind::Comma | Kind::Colon, Some(previous)) => {
                    previous.suffix = if token.kind == Kind::Comma { "," } else { ":" };
                    continue;
                }
                (Kind::Close, Some(previous)) => {
                    previous.suffix = "";
                    partner = open.pop().unwrap_or(index);
                    (pieces[partner].partner, item) = (index, pieces[partner].item);
                }
                (_, Some(previous)) if previous.kind != Kind::Open && previous.suffix != "," => {
                    item = previous.item;
                }
                _ => {}
            }
            let is_line_comment = token.text.starts_with("//");
            pieces.push(Piece {
                kind: token.kind,
                text: if is_line_comment { token.text.trim_end() } else { token.text },
                suffix: "",
                breaks: std::mem::take(&mut breaks),
                parent: open.last().copied(),
                item,
                partner,
                indent: 0,
            });
            open.extend((token.kind == Kind::Open).then_some(index));
            last_code = if token.kind == Kind::Comment { last_code } else { Some(index) };
        }
        let mut layout = Layout { pieces };
        for index in 0..layout.pieces.len() {
            let piece = &layout.pieces[index];
            let is_empty = piece.kind == Kind::Close && piece.partner + 1 == index;
            if index == 0 || is_empty || layout.follows_its_name(index) {
                layout.pieces[index].breaks = 0;
            } else if piece.kind == Kind::Close || layout.pieces[index - 1].kind == Kind::Open {
                layout.pieces[index].breaks = piece.breaks.min(1);
            }
        }
        layout
    }

    fn follows_its_name(&self, index: usize) -> bool {
        let (before, piece) = (&self.pieces[index - 1], &self.pieces[index]);
        piece.text == "(" && before.kind == Kind::Word && before.suffix.is_empty()
    }

    /// Whether a space goes before a piece that does not start its line.
    fn is_spaced(&self, index: usize) -> bool {
        let (before, piece) = (&self.pieces[index - 1], &self.pieces[index]);
        piece.text.starts_with("//")
            || before.kind != Kind::Open
                && piece.kind != Kind::Close
                && !self.follows_its_name(index)
    }

    /// The columns that a piece adds to a line that it does not start.
    fn width(&self, index: usize) -> usize {
        let Piece { text, suffix, .. } = self.pieces[index];
        let first_line = text.lines().next().unwrap_or_default();
        usize::from(index > 0 && self.is_spaced(index)) + first_line.chars().count() + suffix.len()
    }

    /// The first piece within a bracket that is no comment.
    fn first_within(&self, open: usize) -> usize {
        let close = self.pieces[open].partner;
        (open + 1..close).find(|&index| self.pieces[index].kind != Kind::Comment).unwrap_or(close)
    }

    /// Whether a bracket's contents start on a line of their own.
    fn is_block(&self, open: usize) -> bool {
        self.pieces[open + 1..=self.first_within(open)].iter().any(|piece| piece.breaks > 0)
    }

    /// Whether a rule is short, and has no comment or table that needs its lines.
    fn suits_one_line(&self, open: usize) -> bool {
        let mut width = 0;
        (open..=self.pieces[open].partner).all(|index| {
            let piece = &self.pieces[index];
            let ends_list = self.pieces.get(index + 1).is_none_or(|next| next.kind == Kind::Close);
            let is_last = ends_list || index == self.pieces[open].partner;
            width += self.width(index) - if is_last { piece.suffix.len() } else { 0 };
            width <= SHORT
                && piece.kind != Kind::Comment
                && !piece.text.contains('\n')
                && !(piece.text == "[" && self.is_block(index))
        })
    }

    /// The closing bracket may have a line of its own only if the contents start on one. A list's must.
    fn settle_brackets(&mut self, open: usize) {
        let (close, is_root) = (self.pieces[open].partner, self.pieces[open].parent.is_none());
        let is_rule =
            !is_root && self.follows_its_name(open) && starts_a_rule(self.pieces[open - 1].text);
        let stands_apart = self.pieces[open].text == "[" || self.pieces[close].breaks > 0;
        if is_rule && self.is_block(open) && self.suits_one_line(open) {
            self.pieces[open + 1..=close].iter_mut().for_each(|piece| piece.breaks = 0);
        } else if self.is_block(open) && stands_apart || is_root && close > open + 1 {
            self.make_block(open);
        } else if self.pieces[close - 1].text.starts_with("//") {
            self.close_on_own_line(open);
        } else {
            self.pieces[close].breaks = 0;
        }
    }

    fn make_block(&mut self, open: usize) {
        if !self.is_block(open) {
            let first = self.first_within(open);
            self.pieces[first].breaks = 1;
        }
        self.close_on_own_line(open);
    }

    fn close_on_own_line(&mut self, open: usize) {
        let close = self.pieces[open].partner;
        self.pieces[close].breaks = 1;
        let mut within = self.pieces[open + 1..close].iter_mut();
        if let Some(last) = within.rfind(|piece| piece.kind != Kind::Comment) {
            last.suffix = ",";
        }
    }

    fn write(mut self, newline: &str) -> String {
        let mut out = String::new();
        for index in 0..self.pieces.len() {
            let Piece { kind, breaks, parent, partner, .. } = self.pieces[index];
            if index == 0 || breaks > 0 {
                let indent = match kind {
                    Kind::Close => self.pieces[partner].indent,
                    _ => parent.map_or(0, |open| self.pieces[open].indent + INDENT),
                };
                self.fit_line(index, indent);
                out += &newline.repeat(breaks);
                out += &" ".repeat(indent);
            } else if self.is_spaced(index) {
                out.push(' ');
            }
            out.extend([self.pieces[index].text, self.pieces[index].suffix]);
        }
        out + newline
    }
}
