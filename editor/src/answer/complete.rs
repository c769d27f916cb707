//! The names that could stand at the cursor.
//!
//! The checker is asked: it gets the text with a made-up name there, and its complaint lists what it
//! expected. If a fault nearby comes first, every name of the target is offered.

use super::outline::completion_kind;
use crate::file::File;
use crate::index::head;
use crate::recover::recover;
use crate::tokens::{Kind, code, tokens, word_at, words};
use crate::workspace::{Target, Workspace, text_in};
use lsp_types::{CompletionItem, CompletionItemKind, CompletionParams, CompletionResponse};
use matcher_gen::source::{CURSOR, Span};
use matcher_gen::survey;
use matcher_runtime::ir::opcode;
use std::collections::BTreeMap;
use std::ops::Range;

/// The most characters of a declaration that stand beside its name.
const MAX_DETAIL: usize = 100;

/// What kind of place the cursor is at.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Head,
    Key,
    Text,
    Value,
}

/// The file's text with [`CURSOR`] in it.
struct Question {
    text: String,
    place: Place,
    /// The start of the declaration that the cursor is in.
    start: usize,
}

pub fn completion(all: &Workspace, params: CompletionParams) -> Option<CompletionResponse> {
    let at = params.text_document_position;
    let file = &all.document(&at.text_document.uri)?.file;
    let (target, number) = all.targets_of(&file.path).next()?;
    let word = word_at(&file.text, file.offset(at.position));
    let Question { text, place, start } = question(file, word.clone())?;
    let ask = |text: &str| {
        let (text, sources) = (recover(text).0, &target.model().sources);
        let mut read =
            |path: &str| if path == file.path { Ok(text.clone()) } else { text_in(sources, path) };
        survey::expected(&target.root, &mut read)
    };
    // A bare name and the head of a call are looked up in different lists.
    let may_be_call =
        matches!(place, Place::Head | Place::Value) && !file.text[word.end..].starts_with('(');
    let ask_both = |text: &str| {
        let as_call = may_be_call.then(|| text.replacen(CURSOR, &format!("{CURSOR}()"), 1));
        [as_call.and_then(|text| ask(&text)), ask(text)]
    };
    let expected = match ask_both(&text) {
        [None, None] => {
            with_another_argument(&text, start).map_or([None, None], |text| ask_both(&text))
        }
        expected => expected,
    };
    let is_known = expected.iter().any(Option::is_some);

    // The lower a name's rank, the earlier it is listed.
    let mut ranks = BTreeMap::<&str, u8>::new();
    let mut offer = |rank, names: &mut dyn Iterator<Item = _>| {
        names.for_each(|name| _ = ranks.entry(name).or_insert(rank))
    };
    offer(1, &mut expected.iter().flatten().flatten().map(String::as_str));
    let cursor = Span { file: number, start: word.start as u32, end: word.start as u32 };
    let cells = target.index().around(cursor).flat_map(|member| &member.cells);
    let library = &target.model().library;
    match place {
        Place::Key => offer(2, &mut survey::FAMILY_OPTIONS.into_iter()),
        Place::Head => {}
        _ => offer(0, &mut cells.map(|(name, _)| &**name)),
    }
    if place == Place::Text || place == Place::Value && (expected[0].is_some() || !is_known) {
        let earlier = code(&file.text[..word.start], start).flat_map(|token| words(token.text));
        let own = earlier.map(|(_, name)| name).filter(|name| name.starts_with(char::is_lowercase));
        offer(0, &mut own.filter(|_| !is_known));
        offer(2, &mut library.functions().chain(library.constants()));
    }
    if !is_known && place != Place::Text {
        offer(2, &mut target.index().declared.keys().map(|name| &**name));
        offer(2, &mut opcode::SHARED.iter().map(|shared| shared.name));
        offer(2, &mut survey::built_in_words().map(|word| word as &str));
    }
    let names = ranks.into_iter().filter(|(name, _)| words(name).eq([(0, *name)]));
    let items = names.map(|(name, rank)| item(target, name, rank, place));
    Some(CompletionResponse::Array(items.collect()))
}

fn item(target: &Target, name: &str, rank: u8, place: Place) -> CompletionItem {
    let declaration = target.index().declarations(name).next().filter(|_| place != Place::Key);
    let kind = match declaration {
        Some(member) => completion_kind(head(member)),
        None if place == Place::Key => CompletionItemKind::FIELD,
        None if rank == 0 => CompletionItemKind::VARIABLE,
        None => CompletionItemKind::KEYWORD,
    };
    CompletionItem {
        label: name.into(),
        kind: Some(kind),
        detail: declaration.map(|own| own.term.to_string().chars().take(MAX_DETAIL).collect()),
        sort_text: Some(format!("{rank}{name}")),
        ..CompletionItem::default()
    }
}

/// Arguments are counted before any is read, so a declaration that lacks its last one needs a stand-in.
fn with_another_argument(text: &str, start: usize) -> Option<String> {
    let mut depth = 0;
    let close = code(text, start).find(|token| {
        depth += isize::from(token.kind == Kind::Open) - isize::from(token.kind == Kind::Close);
        token.kind == Kind::Close && depth == 0
    })?;
    Some([&text[..close.start], ", {}", &text[close.start..]].concat())
}

/// `None` in a comment. A declaration that does not parse is cut off at the cursor, and closed.
fn question(file: &File, word: Range<usize>) -> Option<Question> {
    let slips = file.slips.iter().map(|slip| &slip.lost);
    let lost = slips.filter(|lost| !lost.is_empty()).rfind(|lost| lost.start <= word.start);
    let lost = lost.filter(|lost| word.end <= lost.end);
    let (from, to) = lost.map_or((word.start, word.end), |lost| (lost.start, lost.end));
    let mut text = [file.sound.get(..from)?, &file.text[from..word.start], CURSOR].concat();
    let after = file.sound.get(to..)?;

    let (mut open, mut start, mut last_two) = (Vec::new(), 0, [None; 2]);
    for token in tokens(&text, 0) {
        if open.len() == 1 && token.kind == Kind::Word {
            start = token.start;
        }
        match token.kind {
            Kind::Open => open.push(token),
            Kind::Close => _ = open.pop(),
            Kind::Comment if token.end() == text.len() => return None,
            Kind::Comment => continue,
            _ => {}
        }
        last_two = [last_two[1], Some(token.kind)];
    }
    let (place, ending) = match (last_two, code(after, 0).next().filter(|_| lost.is_none())) {
        ([_, Some(Kind::Text)], _) => (Place::Text, if lost.is_some() { "\"" } else { "" }),
        ([Some(Kind::Open | Kind::Comma), _], next) if open.last()?.text == "{" => {
            (Place::Key, if next.is_some_and(|next| next.text == ":") { "" } else { ": 0" })
        }
        _ if open.len() == 1 => (Place::Head, ""),
        _ => (Place::Value, ""),
    };
    let unclosed = open.iter().rev().take_while(|bracket| bracket.start >= from);
    let closers = unclosed.map(|bracket| match bracket.text {
        "(" => ')',
        "[" => ']',
        _ => '}',
    });
    let closers: String = closers.collect();
    text.extend([ending, &closers, if lost.is_some() { ",\n" } else { "" }, after]);
    Some(Question { text, place, start })
}
