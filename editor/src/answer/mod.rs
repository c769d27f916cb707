//! The answers to an editor's questions, a file for each.

pub mod complete;
pub mod diagnostics;
pub mod hover;
pub mod navigate;
pub mod outline;

use crate::file::File;
use crate::workspace::{Target, Workspace};
use lsp_types::{DocumentFormattingParams, TextDocumentPositionParams, TextEdit};
use matcher_gen::source::{Sources, Span};

impl Workspace {
    /// The name at a position, in each target that includes its file.
    fn words_at(&self, at: &TextDocumentPositionParams) -> Vec<(&Target, Span)> {
        let Some(document) = self.document(&at.text_document.uri) else { return Vec::new() };
        let offset = document.file.offset(at.position);
        let targets = self.targets_of(&document.file.path);
        targets.filter_map(|(target, file)| Some((target, target.word(file, offset)?))).collect()
    }
}

/// A file that does not parse is left as it is.
pub fn formatting(all: &Workspace, params: DocumentFormattingParams) -> Option<Vec<TextEdit>> {
    let file: &File = &all.document(&params.text_document.uri)?.file;
    let mut sources = Sources::default();
    let number = sources.add(file.path.clone(), file.text.clone());
    let (old, new) = (sources.text(number), crate::format(&sources, number).ok()?);
    let start = file.position(file.text.len() - old.len());
    let whole = lsp_types::Range::new(start, file.position(file.text.len()));
    Some(Vec::from_iter((new != old).then(|| TextEdit::new(whole, new))))
}
