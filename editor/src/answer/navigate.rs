//! Definitions and references.

use crate::index::{contains, walk};
use crate::meaning::Meaning;
use crate::tokens::{Kind, code, words};
use crate::workspace::{Target, Workspace};
use lsp_types::{GotoDefinitionParams, GotoDefinitionResponse, Location, ReferenceParams};
use matcher_gen::source::{Name, Span};
use matcher_gen::survey::Member;
use std::collections::BTreeSet;

pub fn definition(all: &Workspace, params: GotoDefinitionParams) -> Option<GotoDefinitionResponse> {
    let words = all.words_at(&params.text_document_position_params);
    let found = locations(all, words, |target, word| match included(target, word) {
        Some(file) => vec![Span { file, ..Span::default() }],
        None => definitions(target, word, &target.meaning(word)),
    });
    found.map(GotoDefinitionResponse::Array)
}

pub fn references(all: &Workspace, params: ReferenceParams) -> Option<Vec<Location>> {
    locations(all, all.words_at(&params.text_document_position), |target, word| {
        let meaning = target.meaning(word);
        let (declared, mut found) =
            (definitions(target, word, &meaning), uses(target, word, meaning));
        found.retain(|span| !declared.contains(span));
        found.extend(declared.into_iter().filter(|_| params.context.include_declaration));
        found
    })
}

/// The places that `find` gives in each target, in order and each once.
fn locations(
    all: &Workspace,
    words: Vec<(&Target, Span)>,
    find: impl Fn(&Target, Span) -> Vec<Span>,
) -> Option<Vec<Location>> {
    let in_target = |(target, word)| {
        let spans = BTreeSet::from_iter(find(target, word));
        spans.into_iter().filter_map(move |span| all.location(target, span))
    };
    let mut found: Vec<_> = words.into_iter().flat_map(in_target).collect();
    found.sort_by_cached_key(|own| (own.uri.to_string(), own.range.start));
    found.dedup();
    (!found.is_empty()).then_some(found)
}

/// The file that an `Include` names, if the word is in its path.
fn included(target: &Target, word: Span) -> Option<u32> {
    let file = &target.files[word.file as usize];
    let token = code(&file.sound, 0).find(|token| token.end() > word.start as usize)?;
    let is_path = token.kind == Kind::Text && target.is_argument_of(word, "Include");
    let relative = Some(token.text.trim_matches('"')).filter(|_| is_path)?;
    target.number(&matcher_gen::survey::join(&file.path, relative))
}

fn definitions(target: &Target, word: Span, meaning: &Meaning) -> Vec<Span> {
    let place = |member: &Member| Some(target.first_word(member.name.as_ref()?.1));
    match meaning {
        Meaning::Local(first, _) => vec![*first],
        Meaning::Rule(rules) => rules.iter().copied().filter_map(place).collect(),
        Meaning::Global(names) => {
            let members = names.iter().flat_map(|name| target.index().declarations(name));
            members.filter_map(place).collect()
        }
        Meaning::Column(cells, _) => match target.parameter(word) {
            Some((parameter, _)) => vec![parameter],
            None => cells.iter().map(|cell| cell.span).collect(),
        },
    }
}

fn uses(target: &Target, word: Span, meaning: Meaning) -> Vec<Span> {
    let text = target.snippet(word);
    let within = |scope| {
        let all = target.written_words(scope);
        all.filter(|(_, own)| own.split("__").any(|piece| piece == text)).map(|(span, _)| span)
    };
    match meaning {
        Meaning::Local(_, scope) => within(scope).collect(),
        Meaning::Rule(_) => vec![word],
        Meaning::Global(names) => global_uses(target, &names),
        Meaning::Column(_, users) => {
            let scopes = users.iter().flat_map(|own| own.calls.iter().chain([&own.term.span]));
            BTreeSet::from_iter(scopes.copied()).into_iter().flat_map(within).collect()
        }
    }
}

/// The places where one of the names is written, and those where a family makes it.
fn global_uses(target: &Target, names: &BTreeSet<Name>) -> Vec<Span> {
    let files = (0..target.files.len() as u32).map(|file| Span { file, start: 0, end: u32::MAX });
    let written = files.flat_map(|file| target.written_words(file));
    let written = written.filter(|(_, word)| names.contains(*word)).map(|(span, _)| span);
    let written: BTreeSet<_> = written.collect();
    let mut made = BTreeSet::new();
    for member in &target.index().members {
        walk(&member.term, &mut |text, span, _| {
            if words(text).any(|(_, word)| names.contains(word)) {
                made.insert(target.first_word(span));
            }
        });
    }
    made.retain(|&span| {
        written.range(Span { end: 0, ..span }..).next().is_none_or(|&own| !contains(span, own))
    });
    let global = written.into_iter().filter(|&span| target.nearby_meaning(span).is_none());
    global.chain(made).collect()
}
