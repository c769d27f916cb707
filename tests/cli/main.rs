//! Tests of the command, of MIR text and of the verifier.
#![cfg(feature = "cli")]

mod authoring;
mod combine;
mod command;
mod comments;
mod damage;
mod editor;
mod folder;
mod formatting;
mod import;
#[cfg(all(feature = "x86_64", target_arch = "x86_64", target_os = "linux"))]
mod jit;
mod labels;
mod language;
#[cfg(all(feature = "x86_64", feature = "aarch64", feature = "riscv64", feature = "wasm32"))]
mod legalize;
mod llvm;
#[cfg(feature = "riscv64")]
mod manual;
#[cfg(all(feature = "x86_64", target_arch = "x86_64", target_os = "linux"))]
mod native;
#[cfg(unix)]
mod overwriting;
mod reading;
mod refusals;
mod spellings;
mod starting;
mod writing;

use matcher_runtime::{Context, Selector, Target, ir::Function, mir, verify::Verifier};
use std::{path::Path, sync::LazyLock};

const TINY_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/tiny");
/// A function as llc prints it.
const PRINTED: &str = include_str!("printed.mir");

static TINY: LazyLock<Target> = LazyLock::new(|| {
    matcher_gen::compile(&matcher_gen::load_dir(Path::new(TINY_FOLDER)).unwrap()).unwrap().target
});

/// The text at fault, and what is wrong with it.
type Refusal = (String, String);

/// A document whose first block holds these lines.
fn document(lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("    {}\n", line.trim())).collect();
    format!("name: f\nbody: |\n  bb.0:\n{lines}")
}

/// Reads, verifies and writes a file, selecting it on the way if asked.
fn rewrite(target: &Target, text: &str, select: bool) -> Result<String, Refusal> {
    let unreadable = |error: mir::Error| (text[error.span].to_owned(), error.message.into());
    let file = mir::File::parse(text).map_err(unreadable)?;
    let mut reader = mir::Reader::new(&file, target, mir::Overrides::default());
    let (mut function, mut out) = (Function::new(), file.prelude());
    for &document in file.documents() {
        let header = reader.open(document).map_err(unreadable)?;
        if header.failed {
            reader.write_unchanged(&mut out);
            continue;
        }
        reader.read(&mut function).map_err(unreadable)?;
        let at = |inst: Option<_>, message| {
            let span = inst.map_or(reader.name_span(), |inst| reader.span_of(inst));
            (text[span].to_owned(), message)
        };
        let check = if header.selected { Verifier::selected } else { Verifier::generic };
        check(&mut Verifier::new(), target, &function)
            .map_err(|fault| at(fault.inst, fault.message))?;
        if select && !header.selected {
            let mut context = Context::new(target).with_features(header.features);
            let result = Selector::new().select(&mut context, &mut function);
            result.map_err(|error| at(error.inst, error.to_string()))?;
        }
        reader.write(&function, &mut out);
    }
    Ok(out)
}

fn select(text: &str) -> Result<String, Refusal> {
    rewrite(&TINY, text, true)
}
