//! What each word in a target's files stands for.

use crate::index::{contains, first_argument, head, is_case, starts_with, walk};
use crate::tokens::{Kind, code, is_in_name, word_at, words};
use crate::workspace::Target;
use matcher_gen::model::{Case, Param, Var};
use matcher_gen::source::{Name, Span, Term};
use matcher_gen::survey::Member;
use std::collections::BTreeSet;

/// What a word means where it stands.
pub enum Meaning<'a> {
    /// A column or a parameter: its cells, and the members that it is replaced in.
    Column(Vec<&'a Term>, Vec<&'a Member>),
    /// A rule's variable or a declaration's operand: where it is bound, and where it may be used.
    Local(Span, Span),
    /// The rules of this name.
    Rule(Vec<&'a Member>),
    /// Names that hold in the whole target. A word made of pieces has several.
    Global(BTreeSet<Name>),
}

impl Target {
    /// The name at an offset, unless that is in a comment.
    pub fn word(&self, file: u32, offset: usize) -> Option<Span> {
        let own = &self.files[file as usize];
        let word = word_at(&own.text, offset);
        let slip = own.slips.iter().find(|slip| slip.lost.contains(&word.start));
        let (text, from) = slip.map_or((&own.sound, 0), |slip| (&own.text, slip.lost.start));
        let token = code(text, from).find(|token| token.end() > word.start)?;
        let span = Span { file, start: word.start as u32, end: word.end as u32 };
        (token.start <= word.start && !word.is_empty()).then_some(span)
    }

    /// The word that a span starts with, or all of the span if there is none.
    pub fn first_word(&self, span: Span) -> Span {
        let length = self.snippet(span).find(|letter| !is_in_name(letter)).filter(|&at| at > 0);
        length.map_or(span, |length| Span { end: span.start + length as u32, ..span })
    }

    /// The names that are written within a span, in its strings too.
    pub fn written_words(&self, span: Span) -> impl Iterator<Item = (Span, &str)> {
        let sound = self.files.get(span.file as usize).map_or("", |file| &file.sound);
        let tokens = code(sound, span.start as usize)
            .take_while(move |token| token.start < span.end as usize)
            .filter(|token| matches!(token.kind, Kind::Word | Kind::Text));
        tokens.flat_map(move |token| {
            words(token.text).map(move |(at, word)| {
                let start = (token.start + at) as u32;
                (Span { start, end: start + word.len() as u32, ..span }, word)
            })
        })
    }

    /// The expansions of the rules that some members count towards.
    pub fn cases_of(&self, members: &[&Member]) -> Vec<&Case> {
        let rules = members.iter().filter(|member| is_case(member));
        let names: BTreeSet<_> = rules.filter_map(|rule| Some(&rule.name.as_ref()?.0)).collect();
        let rules = self.model().rules.iter().filter(|rule| names.contains(&rule.name));
        rules.flat_map(|rule| &rule.cases).map(|&case| &self.model().cases[case]).collect()
    }

    /// The named variables of the rules round a place.
    pub fn variables(&self, place: Span) -> impl Iterator<Item = (&Case, &Name, &Var)> {
        let cases = self.cases_of(&Vec::from_iter(self.index().around(place))).into_iter();
        let all = cases.flat_map(|case| case.vars.iter().map(move |var| (case, var)));
        all.filter_map(|(case, var)| Some((case, var.name.as_ref()?, var)))
    }

    /// The operands that the declaration round a place has.
    fn operands(&self, place: Span) -> impl Iterator<Item = &Param> {
        let name = self.index().around(place).filter(|own| !own.is_rule).last();
        let name = name.and_then(|own| Some(&own.name.as_ref()?.0));
        let inst = self.model().insts.iter().find(|inst| Some(&inst.name) == name);
        let sub = self.model().subs.iter().find(|sub| Some(&sub.name) == name);
        let own = inst.into_iter().flat_map(|inst| inst.results.iter().chain(&inst.inputs));
        own.chain(sub.into_iter().flat_map(|sub| &sub.params))
    }

    pub fn meaning(&self, word: Span) -> Meaning<'_> {
        self.nearby_meaning(word).unwrap_or_else(|| Meaning::Global(self.made_from(word)))
    }

    /// What a word means by the declaration that it stands in, if anything.
    pub fn nearby_meaning(&self, word: Span) -> Option<Meaning<'_>> {
        let (index, text) = (self.index(), self.snippet(word));
        let around: Vec<_> = index.around(word).collect();
        let is_named = |member: &&Member| {
            let is_here = first_argument(&member.term).is_some_and(|name| name.span == word);
            member.is_rule && member.owner.is_none() && is_here
        };
        let is_omitted = || self.is_argument_of(word, "Omit");
        if around.iter().any(is_named) {
            return Some(Meaning::Rule(around.into_iter().filter(is_named).collect()));
        } else if around.is_empty() && is_omitted() {
            let has_name = |own: &&Member| own.name.as_ref().is_some_and(|name| *name.0 == *text);
            let rules = index.members.iter().filter(|own| own.is_rule).filter(has_name);
            return Some(Meaning::Rule(rules.collect()));
        }

        let scope = around.iter().map(|own| own.term.span).filter(|&span| contains(span, word));
        let calls = around.iter().flat_map(|own| &own.calls).filter(|&&span| contains(span, word));
        let scope = scope.chain(calls.copied()).min_by_key(|span| span.end - span.start);
        let has_cell = |own: &&Member| own.cells.iter().any(|(name, _)| **name == *text);
        let mut users: Vec<_> = around.iter().copied().filter(has_cell).collect();
        if users.is_empty() && !index.declared.contains_key(text) && index.columns.contains(text) {
            // In a table, a column belongs to whatever takes a cell from it.
            let reads_table = |own: &&Member| {
                let is_within = |cell: &Term| scope.is_some_and(|own| contains(own, cell.span));
                own.cells.iter().any(|(_, cell)| is_within(cell))
            };
            users = index.members.iter().filter(has_cell).filter(reads_table).collect();
        }
        if !users.is_empty() {
            let cells = users.iter().flat_map(|own| &own.cells).filter(|cell| *cell.0 == *text);
            return Some(Meaning::Column(cells.map(|cell| &cell.1).collect(), users));
        }

        if let Some((parameter, definition)) = self.parameter(word) {
            return Some(Meaning::Local(parameter, definition));
        }
        let scope = scope.filter(|_| !text.starts_with(char::is_uppercase))?;
        let after = self.snippet(Span { start: word.end, ..scope });
        let variable = self.variables(word).find(|(_, name, _)| ***name == *text);
        let operand = || self.operands(word).find(|operand| *operand.name == *text);
        let bound = variable.map(|(.., var)| var.span).or_else(|| Some(operand()?.span));
        let is_global = index.declared.contains_key(text) || text.contains("__");
        if after.starts_with('(') || bound.is_none() && is_global {
            return None;
        }
        let first_in = |span| self.written_words(span).find(|own| own.1 == text).map(|own| own.0);
        let first = bound.and_then(first_in).or_else(|| first_in(scope));
        Some(Meaning::Local(first.unwrap_or(word), scope))
    }

    /// If a word is a parameter of the definition round it, the places of both.
    pub fn parameter(&self, word: Span) -> Option<(Span, Span)> {
        let definition = &self.index().around(word).find(|own| head(own) == "Define")?.term;
        let mut written = self.written_words(first_argument(definition)?.span).skip(1);
        // A name after a colon is a default.
        let is_listed = |span: Span| {
            self.snippet(Span { start: 0, end: span.start, ..span })
                .trim_end()
                .ends_with(['(', '{', ','])
        };
        let (parameter, _) = written.find(|own| own.1 == self.snippet(word) && is_listed(own.0))?;
        Some((parameter, definition.span))
    }

    /// Whether a word stands directly in a call with this head.
    pub fn is_argument_of(&self, word: Span, head: &str) -> bool {
        let before = self.snippet(Span { start: 0, end: word.start, ..word });
        before.rfind(['(', ')']).is_some_and(|at| before[..=at].ends_with(&format!("{head}(")))
    }

    /// The names that a word becomes once the families are written out.
    fn made_from(&self, word: Span) -> BTreeSet<Name> {
        let (index, text) = (self.index(), self.snippet(word));
        let mut names = BTreeSet::new();
        for member in index.members.iter().filter(|_| text.contains("__")) {
            let is_kept = |piece: &&str| member.cells.iter().all(|(name, _)| **name != **piece);
            walk(&member.term, &mut |made, span, is_string| {
                if is_string && contains(span, word) {
                    let all = words(made).map(|(_, name)| name);
                    let fits = |name: &&str| {
                        text.split("__").filter(is_kept).all(|piece| name.contains(piece))
                    };
                    let declared = all.filter(|name| index.declared.contains_key(*name));
                    names.extend(declared.filter(fits).map(Name::from));
                } else if !is_string && starts_with(span, word) && made != text {
                    names.insert(made.into());
                }
            });
        }
        if names.is_empty() { [text.into()].into() } else { names }
    }
}
