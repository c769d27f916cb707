//! The declarations and rules of a target, by name and by place.
//!
//! Families are written out first. Every part of a member keeps the place that it came from, so a
//! name that is made of pieces leads back to them, and one from a table to its row.

use crate::workspace::text_in;
use matcher_gen::source::{Name, Sources, Span, Term, TermKind};
use matcher_gen::survey::{self, Member};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Index {
    pub members: Vec<Member>,
    /// The members that declare each name. A rule's name is not among them.
    pub declared: FxHashMap<Name, Vec<usize>>,
    /// The names of all columns and parameters.
    pub columns: FxHashSet<Name>,
    /// In order and with no overlap: each outermost declaration, and the members that it has a part in.
    regions: Vec<(Span, Vec<usize>)>,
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

fn start_of(span: Span) -> (u32, u32) {
    (span.file, span.start)
}

fn regions(members: &[Member]) -> Vec<(Span, Vec<usize>)> {
    let mut places = Vec::new();
    for (number, member) in members.iter().enumerate() {
        places.extend(member.calls.iter().chain([&member.term.span]).map(|&span| (span, number)));
    }
    places.sort_by_key(|&(span, _)| start_of(span));
    let mut regions = Vec::<(Span, Vec<usize>)>::new();
    for (span, number) in places {
        match regions.last_mut() {
            Some((last, within)) if last.file == span.file && span.start <= last.end => {
                last.end = last.end.max(span.end);
                within.push(number);
            }
            _ => regions.push((span, vec![number])),
        }
    }
    for (_, within) in &mut regions {
        within.sort_unstable();
        within.dedup();
    }
    regions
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
        let cells = members.iter().flat_map(|member| &member.cells);
        let columns = cells.map(|(name, _)| name.clone()).collect();
        Index { regions: regions(&members), members, declared, columns }
    }

    pub fn declarations(&self, name: &str) -> impl Iterator<Item = &Member> {
        self.declared.get(name).into_iter().flatten().map(|&number| &self.members[number])
    }

    /// The members that are written round a place, or made by a call round it.
    pub fn around(&self, place: Span) -> impl Iterator<Item = &Member> {
        let is_around = move |span: &Span| contains(*span, place);
        let next = self.regions.partition_point(|(own, _)| start_of(*own) <= start_of(place));
        let near = self.regions[..next].last().into_iter().flat_map(|(_, members)| members);
        let all = near.map(|&number| &self.members[number]);
        all.filter(move |own| is_around(&own.term.span) || own.calls.iter().any(is_around))
    }
}
