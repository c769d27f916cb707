//! The declarations of a file, and the search for a name in all of them.

use crate::file::File;
use crate::index::{first_argument, head};
use crate::workspace::Workspace;
use lsp_types::{
    CompletionItemKind, DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse,
    SymbolInformation, SymbolKind, WorkspaceSymbolParams, WorkspaceSymbolResponse,
};
use matcher_gen::source::{self, Sources, Term, TermKind};
use matcher_gen::survey::{heads, starts_a_rule};
use rustc_hash::FxHashSet;

/// The most characters in a title, and the most answers to a search.
const MAX_TITLE: usize = 80;
const MAX_FOUND: usize = 500;

/// The icons for a declaration. Any other head gets a plain one.
fn kinds(head: &str) -> (SymbolKind, CompletionItemKind) {
    match head {
        _ if starts_a_rule(head) => (SymbolKind::METHOD, CompletionItemKind::METHOD),
        "Inst" | "Generic" | "Intrinsic" => (SymbolKind::OPERATOR, CompletionItemKind::OPERATOR),
        "Fragment" | "Macro" | "Fn" | "Define" => {
            (SymbolKind::FUNCTION, CompletionItemKind::FUNCTION)
        }
        "Bank" | "Class" | "Types" | "Immediate" => (SymbolKind::CLASS, CompletionItemKind::CLASS),
        "Const" | "Register" | "Feature" => (SymbolKind::CONSTANT, CompletionItemKind::CONSTANT),
        "Include" => (SymbolKind::FILE, CompletionItemKind::FILE),
        _ => (SymbolKind::STRUCT, CompletionItemKind::STRUCT),
    }
}

pub fn completion_kind(head: &str) -> CompletionItemKind {
    kinds(head).1
}

pub fn outline(all: &Workspace, params: DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
    let file = &all.document(&params.text_document.uri)?.file;
    let mut sources = Sources::default();
    let number = sources.add(String::new(), file.sound.clone());
    let terms = source::read(&sources, number).ok()?;
    Some(DocumentSymbolResponse::Nested(terms.iter().filter_map(|own| symbol(file, own)).collect()))
}

#[expect(deprecated, reason = "the protocol's old field has no default")]
fn symbol(file: &File, term: &Term) -> Option<DocumentSymbol> {
    let (head, parts) = term.as_call()?;
    let first = first_argument(term).unwrap_or(term);
    let title = match &first.kind {
        TermKind::Call(name, _) if &**head != "Case" => name.to_string(),
        _ => first.to_string(),
    };
    let is_declaration = |part: &&Term| {
        let is_known = |(own, _): (&source::Name, _)| heads().any(|known| known == &**own);
        &**head == "Each" || part.as_call().is_some_and(is_known)
    };
    let within = parts.iter().skip(1).flat_map(|part| match &part.kind {
        TermKind::List(items) => items,
        _ => std::slice::from_ref(part),
    });
    let children = within.filter(is_declaration).filter_map(|part| symbol(file, part));
    Some(DocumentSymbol {
        name: title.chars().take(MAX_TITLE).collect(),
        detail: Some(head.to_string()),
        kind: kinds(head).0,
        tags: None,
        deprecated: None,
        range: file.range(term.span),
        selection_range: file.range(first.span),
        children: Some(Vec::from_iter(children)).filter(|all| !all.is_empty()),
    })
}

/// The names that hold the query, those that families make included.
#[expect(deprecated, reason = "the protocol's old field has no default")]
pub fn search(all: &Workspace, params: WorkspaceSymbolParams) -> Option<WorkspaceSymbolResponse> {
    let (query, mut seen) = (params.query.to_lowercase(), FxHashSet::default());
    let members = all
        .targets
        .iter()
        .flat_map(|target| target.index().members.iter().map(move |member| (target, member)));
    let found = members.filter_map(|(target, member)| {
        let (name, span) =
            member.name.as_ref().filter(|own| own.0.to_lowercase().contains(&query))?;
        let is_new = seen.insert((name, &target.files.get(span.file as usize)?.path, span.start));
        Some(SymbolInformation {
            name: is_new.then(|| name.to_string())?,
            kind: kinds(head(member)).0,
            tags: None,
            deprecated: None,
            location: all.location(target, target.first_word(*span))?,
            container_name: Some(target.model().name.clone()),
        })
    });
    Some(WorkspaceSymbolResponse::Flat(found.take(MAX_FOUND).collect()))
}
