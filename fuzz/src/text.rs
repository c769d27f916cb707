//! Text as users may write it, or damage it.

use super::BUNDLED;
use matcher_check::explain::nearest_misses;
use matcher_check::fuzz::{Fault, Fuzzer, Options};
use matcher_runtime::mir::{File, Overrides, Reader};
use matcher_runtime::verify::Verifier;
use matcher_runtime::{Context, Selector, Target, ir::Function};

/// Reads, verifies, selects and writes MIR. What is written must be read again.
pub fn mir_text(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let within = |error: matcher_runtime::mir::Error| assert!(text.get(error.span).is_some());
    let Ok(file) = File::parse(text).map_err(within) else { return };
    let triple = file.module().triple().map_or("riscv64", |triple| triple.0);
    let serves = |name: &matcher_gen::source::Name| triple.starts_with(&**name);
    let Some((model, compiled)) =
        BUNDLED.iter().find(|(model, _)| model.triples.iter().any(serves))
    else {
        return;
    };
    let (target, mut function) = (&compiled.target, Function::new());
    let (mut reader, mut out) =
        (Reader::new(&file, target, Overrides::default()), file.prelude().to_owned());
    for &document in file.documents() {
        let Ok(header) = reader.open(document).map_err(within) else { return };
        let read = reader.read(&mut function).map_err(within);
        if read.is_err() || Verifier::new().generic(target, &function).is_err() {
            return;
        }
        let context = &mut Context::new(target).with_features(header.features);
        match Selector::new().select(context, &mut function) {
            Ok(()) => reader.write(&function, &mut out),
            Err(error) => {
                error
                    .inst
                    .map(|inst| nearest_misses(model, target, header.features, &function, inst));
                reader.write_failed(&mut out);
            }
        }
    }
    if let Err(error) = read_all(target, &out) {
        panic!("the output cannot be read: {error} at {:?}\n{out}", error.span);
    }
}

fn read_all(target: &Target, text: &str) -> Result<(), matcher_runtime::mir::Error> {
    let file = File::parse(text)?;
    let mut reader = Reader::new(&file, target, Overrides::default());
    file.documents().iter().try_for_each(|&document| {
        reader.open(document)?;
        reader.read(&mut Function::new())
    })
}

/// Loads and compiles RON. The faults must render, and a table must do what its rules say.
pub fn ron_text(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let compile = |model| matcher_gen::compile_with_dead_rules(&model).map(|table| (model, table));
    let (model, compiled) = match matcher_gen::load_str(text).and_then(compile) {
        Ok(loaded) => loaded,
        Err(faults) => return assert!(faults.render(false).starts_with("error")),
    };
    if let Err(dead) = matcher_gen::compile(&model) {
        assert!(dead.render(false).starts_with("error"));
    }
    // A wrong result is the text's fault. All else is the generator's or the interpreter's.
    let options = Options { cases: Some(64), brief: true, ..Options::default() };
    let report = Fuzzer::new(&model, &compiled, options).run();
    if let Some(failure) =
        report.failures.iter().find(|failure| failure.fault != Fault::WrongResult)
    {
        panic!("{}", failure.to_mir(&model, &compiled.target));
    }
}
