//! The declarations and rules of a target, by name and by place.
//!
//! Families are written out first. Every part of a member keeps the place that it came from, so a
//! name that is made of pieces leads back to them, and one from a table to its row.

use crate::workspace::text_in;
use matcher_gen::source::{Name, Sources, Span, Term, TermKind};
use matcher_gen::survey::{self, Member};
use rustc_hash::FxHashMap;

pub struct Index {
    pub members: Vec<Member>,
    /// The members that declare each name. A rule's name is not among them.
    pub declared: FxHashMap<Name, Vec<usize>>,
}

pub fn contains(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
}

pub fn starts_with(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start == inner.start
}

/// Visits each name and each string in a term, with its place, and whether it is a string.
pub fn walk<'a>(term: &'a Term, visit: &mut impl FnMut(&'a str, Span, bool)) {
    match &term.kind {
        TermKind::Name(name) => visit(name, term.span, false),
        TermKind::Str(text) => visit(text, term.span, true),
        TermKind::Call(head, parts) => {
            visit(head, term.span, false);
            parts.iter().for_each(|part| walk(part, visit));
        }
        TermKind::List(parts) => parts.iter().for_each(|part| walk(part, visit)),
        TermKind::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| walk(part, visit))
        }
        _ => {}
    }
}

pub fn head(member: &Member) -> &str {
    member.term.as_call().map_or("", |(head, _)| head)
}

/// Whether it becomes a case of the model. Lowering rules are kept apart, and have names of their own.
pub fn is_case(member: &Member) -> bool {
    member.is_rule && head(member) != "Lower"
}

pub fn first_argument(term: &Term) -> Option<&Term> {
    term.as_call()?.1.first()
}

impl Index {
    pub fn new(root: &str, sources: &Sources) -> Index {
        let members = survey::members(root, &mut |path| text_in(sources, path));
        let mut declared = FxHashMap::<_, Vec<_>>::default();
        for (number, member) in members.iter().enumerate().filter(|(_, own)| !own.is_rule) {
            if let Some((name, _)) = &member.name {
                declared.entry(name.clone()).or_default().push(number);
            }
        }
        Index { members, declared }
    }

    pub fn declarations(&self, name: &str) -> impl Iterator<Item = &Member> {
        self.declared.get(name).into_iter().flatten().map(|&number| &self.members[number])
    }

    /// The members that are written round a place, or made by a call round it.
    pub fn around(&self, place: Span) -> impl Iterator<Item = &Member> {
        let is_around = move |span: &Span| contains(*span, place);
        let all = self.members.iter();
        all.filter(move |own| is_around(&own.term.span) || own.calls.iter().any(is_around))
    }
}
