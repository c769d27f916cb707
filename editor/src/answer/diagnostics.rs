//! Faults as the editor shows them, and their quick fixes.

use crate::PROFILE;
use crate::file::File;
use crate::workspace::{Target, Workspace, is_profile};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Diagnostic as Shown,
    DiagnosticRelatedInformation, DiagnosticSeverity as Severity, TextEdit, WorkspaceEdit,
};
use matcher_gen::BUNDLED;
use matcher_gen::source::{Diagnostic, Span};
use std::collections::BTreeMap;
use std::path::Path;

/// All that is wrong, by the path of its file.
pub fn all(workspace: &Workspace) -> BTreeMap<String, Vec<Shown>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    let mut add = |file: &File, shown: Shown| {
        let own = all.entry(file.path.clone()).or_default();
        if !own.contains(&shown) {
            own.push(shown);
        }
    };
    let beside = |target: &Target| {
        workspace.read(Path::new(&target.root).with_file_name(PROFILE).to_str()?, &[]).ok()
    };
    let open = workspace.documents.values().map(|document| document.file.clone());
    let included = workspace.targets.iter().flat_map(|target| target.files.iter().cloned());
    for file in open.chain(included).chain(workspace.targets.iter().filter_map(beside)) {
        if is_profile(&file.path) {
            if let Err(error) = llc_bridge::Profile::parse(&file.text) {
                let (start, end) = (error.span.start as u32, error.span.end as u32);
                let fault = Diagnostic::new(Span { file: 0, start, end }, error.message);
                add(&file, plain(&file, &fault, Severity::ERROR));
            }
        } else if file.sound != "[]" || workspace.targets_of(&file.path).next().is_some() {
            for slip in &file.slips {
                add(&file, plain(&file, &slip.fault, Severity::ERROR));
            }
        }
    }
    for target in &workspace.targets {
        for (fault, severity) in faults(target) {
            let (file, shown) = located(workspace, target, &fault, severity);
            add(file, shown);
        }
    }
    all
}

fn faults(target: &Target) -> impl Iterator<Item = (Diagnostic, Severity)> {
    // A name may be unknown only because its declaration has a slip.
    let is_unsure = target.files.iter().flat_map(|file| &file.slips).any(|slip| slip.loses_names);
    let errors = target.checked.errors.iter().filter(move |fault| {
        !is_unsure || fault.unknown().is_none() && fault.span != Span::default()
    });
    let errors = errors.map(|fault| (fault.clone(), Severity::ERROR));
    let warnings = target.checked.warnings.iter().map(|fault| (fault.clone(), Severity::WARNING));
    let unproved = target.unproved.iter().filter_map(|(rule, failure)| {
        let severity = if failure.is_wrong { Severity::ERROR } else { Severity::WARNING };
        Some((failure.in_model(rule, target.model())?, severity))
    });
    errors.chain(warnings).chain(unproved)
}

fn plain(file: &File, fault: &Diagnostic, severity: Severity) -> Shown {
    let lines: Vec<_> = std::iter::once(&fault.message).chain(fault.helps()).cloned().collect();
    Shown {
        range: file.range(fault.span),
        severity: Some(severity),
        source: Some("gisel".into()),
        message: lines.join("\n"),
        ..Shown::default()
    }
}

/// A fault in a bundled file is shown where it touches the author's own, or else at their start.
fn located<'a>(
    workspace: &Workspace,
    target: &'a Target,
    fault: &Diagnostic,
    severity: Severity,
) -> (&'a File, Shown) {
    let is_own = |span: &Span| {
        target.files.get(span.file as usize).is_some_and(|file| !file.path.starts_with(BUNDLED))
    };
    let mut places = std::iter::once(fault.span).chain(fault.labels().iter().map(|own| own.0));
    let place = places.find(is_own).unwrap_or_default();
    let file = &target.files[place.file as usize];
    let first = (place != fault.span).then(|| (fault.span, "in this bundled file".to_owned()));
    let related = first.into_iter().chain(fault.labels().iter().cloned());
    let related = related.filter_map(|(span, message)| {
        Some(DiagnosticRelatedInformation { location: workspace.location(target, span)?, message })
    });
    let related_information = Some(Vec::from_iter(related)).filter(|all| !all.is_empty());
    (file, Shown { range: file.range(place), related_information, ..plain(file, fault, severity) })
}

/// The suggestions for the faults on some lines.
pub fn fixes(workspace: &Workspace, params: CodeActionParams) -> Option<Vec<CodeActionOrCommand>> {
    let (document, mut actions) = (workspace.document(&params.text_document.uri)?, Vec::new());
    for (target, number) in workspace.targets_of(&document.file.path) {
        for (fault, severity) in faults(target).filter(|(fault, _)| fault.span.file == number) {
            let Some((span, meant)) = fault.fix(&target.model().sources) else { continue };
            let shown = located(workspace, target, &fault, severity).1;
            let is_near = shown.range.start.line <= params.range.end.line
                && params.range.start.line <= shown.range.end.line;
            let edit = TextEdit::new(document.file.range(span), meant.into());
            let action = CodeActionOrCommand::CodeAction(CodeAction {
                title: format!("Change `{}` to `{meant}`", target.snippet(span)),
                kind: Some(CodeActionKind::QUICKFIX),
                diagnostics: Some(vec![shown]),
                edit: Some(WorkspaceEdit::new([(document.uri.clone(), vec![edit])].into())),
                is_preferred: Some(true),
                ..CodeAction::default()
            });
            if is_near && !actions.contains(&action) {
                actions.push(action);
            }
        }
    }
    Some(actions)
}
