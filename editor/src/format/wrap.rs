//! Breaks the lines that are too long.

use super::{INDENT, Layout};
use crate::tokens::Kind;

const MAX_WIDTH: usize = 120;

impl Layout<'_> {
    /// Ends the line that starts at the piece `first` early enough for it to fit, if that can be done.
    pub(super) fn fit_line(&mut self, first: usize, indent: usize) {
        while let Some(overflow) = self.overflow(first, indent, |_| false) {
            if !self.end_declaration(first) && !self.break_before(first, overflow, indent) {
                break;
            }
        }
        let rest = self.pieces[first + 1..].iter().take_while(|piece| piece.breaks == 0).count();
        self.pieces[first..=first + rest].iter_mut().for_each(|piece| piece.indent = indent);
    }

    /// The first piece to cross the margin, in a line that also ends before a piece that `stops` it.
    /// A comment at the end of a line may cross it.
    fn overflow(
        &self,
        first: usize,
        indent: usize,
        stops: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let mut column = indent;
        for (index, piece) in self.pieces.iter().enumerate().skip(first) {
            if index > first && (piece.breaks > 0 || stops(index)) {
                break;
            }
            let has_lost_space = index == first && index > 0 && self.is_spaced(index);
            column += self.width(index) - usize::from(has_lost_space);
            if column > MAX_WIDTH && piece.kind != Kind::Comment {
                return Some(index);
            } else if piece.text.contains('\n') {
                break;
            }
        }
        None
    }

    /// The brackets round a piece, innermost first, each with its item that holds the piece.
    fn enclosing(&self, index: usize) -> impl Iterator<Item = (usize, usize)> {
        let chain = std::iter::successors(Some(index), |&index| self.pieces[index].parent);
        chain.filter_map(|index| Some((self.pieces[index].parent?, self.pieces[index].item)))
    }

    /// Puts the declaration after the one that holds a piece on a new line. Says whether it was not.
    fn end_declaration(&mut self, index: usize) -> bool {
        let Some((root, item)) = self.enclosing(index).last() else { return false };
        let mut next = item;
        while self.pieces[next].item == item || self.pieces[next].kind == Kind::Comment {
            next = self.pieces[next].partner.max(next) + 1;
            if next >= self.pieces[root].partner {
                return false;
            }
        }
        let shares_line = self.pieces[next].breaks == 0;
        self.pieces[next].breaks += usize::from(shares_line);
        shares_line
    }

    /// Adds one break between `first` and `overflow`, as far out as lets the rest of its item fit.
    fn break_before(&mut self, first: usize, mut overflow: usize, indent: usize) -> bool {
        while overflow > first && matches!(self.pieces[overflow].kind, Kind::Close | Kind::Comment)
        {
            overflow -= 1;
        }
        let mut places: Vec<_> = self.enclosing(overflow).filter(|place| place.1 > first).collect();
        places.reverse();
        let is_later = |&(open, item): &(usize, usize)| item != self.first_within(open);
        let is_new_list = |open: usize| open >= first && self.pieces[open].text == "[";
        let suits = |place @ &(open, item): &(usize, usize)| {
            let indent = if open < first { self.pieces[open].indent } else { indent } + INDENT;
            let starts_another = |index: usize| {
                let piece = &self.pieces[index];
                piece.item == index && piece.parent <= Some(open)
            };
            let fits = || self.overflow(item, indent, starts_another).is_none();
            is_new_list(open) || is_later(place) && (self.pieces[open].text == "[" || fits())
        };
        let best = places.iter().find(|place| suits(place));
        match best.or_else(|| places.iter().find(|place| is_later(place))).copied() {
            Some((open, _)) if is_new_list(open) => self.make_block(open),
            Some((_, item)) => self.pieces[item].breaks = 1,
            None => return false,
        }
        true
    }
}
