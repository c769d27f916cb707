//! `gisel check --format json`.

use super::Args;
use crate::failure::Failure;
use crate::input::{Input, span};
use llc_bridge::Profile;
use matcher_gen::survey::{self, Checked};
use matcher_gen::{Diagnostic, Sources, Span};
use serde_json::{Value, json};

pub fn run(args: Args) -> Result<(), Failure> {
    let Checked { model, mut errors, warnings, table_bytes, .. } =
        args.rules.with_files(survey::check)?;
    let mut sources = model.sources.clone();
    if let Some(path) = args.rules.own_profile() {
        let input = Input::read(&path)?;
        if let Err(error) = Profile::parse(&input.text) {
            let file = sources.add(input.name.clone(), input.text.to_string());
            errors.push(Diagnostic::new(Span { file, ..span(error.span) }, error.message));
        }
    }
    let holes = (args.holes && errors.is_empty()).then(|| matcher_gen::lint::holes(&model));
    let mut report =
        json!({"rules": model.rules.len(), "table_bytes": table_bytes, "warnings": warnings.len()});
    if let Some(holes) = &holes {
        report["holes"] = holes.len().into();
    }
    args.output.write_stats(&report)?;

    report["errors"] = errors.len().into();
    let sorts = [("error", &errors), ("warning", &warnings), ("hole", &holes.unwrap_or_default())];
    let all = sorts.iter().flat_map(|(severity, all)| all.iter().map(move |own| (*severity, own)));
    report["diagnostics"] = all.map(|(severity, own)| entry(&sources, severity, own)).collect();
    args.output.write(&[format!("{report:#}\n")])?;
    match errors.len() {
        0 => Ok(()),
        _ => Err(Failure::input("the rules have faults")),
    }
}

fn entry(sources: &Sources, severity: &str, fault: &Diagnostic) -> Value {
    let placed = |span: Span, key: &str, text: &str| {
        let (line, column) = sources.line_column(span);
        let (end_line, end_column) = sources.line_column(Span { start: span.end, ..span });
        json!({
            "file": sources.path(span.file),
            "line": line,
            "column": column,
            "end_line": end_line,
            "end_column": end_column,
            key: text,
        })
    };
    let mut entry = placed(fault.span, "message", &fault.message);
    entry["severity"] = severity.into();
    entry["help"] = fault.helps().into();
    entry["related"] = fault.labels().iter().map(|own| placed(own.0, "message", &own.1)).collect();
    entry["fix"] = fault.fix(sources).map(|(span, meant)| placed(span, "text", meant)).into();
    entry
}
