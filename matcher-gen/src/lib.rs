//! Compiles RON rules into match tables.
//!
//! [`load`] reads and checks a target's files and gives a [`Model`]; [`compile`] turns that into a
//! validated table; [`rust`] writes the table as Rust for a build script. The core takes text and
//! returns values or [`Faults`], and the same rules always give the same table.
//!
//! ```
//! let model = matcher_gen::load_str(r#"[
//!     Target(tiny, {pointer: 32}),
//!     Bank(gprb), Class(gpr, gprb, 32), Values(gprb, [s32], gpr),
//!     Inst(ADD, {rd: gpr}, {a: gpr, b: gpr}),
//!     Rule(add, G_ADD(a, b), ADD(a, b)),
//! ]"#)?;
//! assert_eq!(matcher_gen::compile(&model)?.target.name(), "tiny");
//! # Ok::<(), matcher_gen::Faults>(())
//! ```
//!
//! Whatever is public but hidden from these pages serves the command and matcher-check, and may
//! change with any release.
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod coverage;
#[doc(hidden)]
pub mod dump;
mod encoding;
#[doc(hidden)]
pub mod expand;
#[doc(hidden)]
pub mod expr;
mod graph;
#[doc(hidden)]
pub mod lint;
mod lower;
#[doc(hidden)]
pub mod model;
mod parallel;
pub mod rust;
#[doc(hidden)]
pub mod semantics;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod survey;
mod upgrade;

#[doc(hidden)]
pub use graph::Binding;
pub use graph::Compiled;
pub use lower::Read;
#[doc(hidden)]
pub use lower::{
    BUNDLED, MAX_EXPANDED, MAX_FAMILY, MAX_INCLUDE_DEPTH, MAX_VARIABLES, MAX_VARIANTS,
};
pub use model::{Model, Rule};
pub use source::{Diagnostic, Sources, Span};
#[doc(hidden)]
pub use upgrade::upgrade;

use std::{fmt, path::Path};

/// Checking stops at so many faults, since saying what each is takes time.
#[doc(hidden)]
pub const MAX_FAULTS: usize = 100;

/// Everything that is wrong with a target's files.
#[derive(Clone)]
#[non_exhaustive]
pub struct Faults {
    /// The files that were read.
    pub sources: Sources,
    /// The faults, in the order of the files: at most one for each place, and [`MAX_FAULTS`] in all.
    pub diagnostics: Vec<Diagnostic>,
}

impl Faults {
    fn new(model: &Model, mut diagnostics: Vec<Diagnostic>) -> Faults {
        // What was warned of may be their cause.
        diagnostics.extend_from_slice(&model.warnings);
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        diagnostics.dedup_by_key(|diagnostic| diagnostic.span);
        diagnostics.truncate(MAX_FAULTS);
        Faults { sources: model.sources.clone(), diagnostics }
    }

    /// Every fault with its place and source line.
    pub fn render(&self, colour: bool) -> String {
        let rendered =
            self.diagnostics.iter().map(|diagnostic| diagnostic.render(&self.sources, colour));
        let mut texts: Vec<_> = rendered.map(|text| text.trim_end().to_string()).collect();
        if texts.len() >= MAX_FAULTS {
            texts.push(format!("checking stops at {MAX_FAULTS} faults"));
        }
        texts.join("\n\n")
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.render(false))
    }
}

impl fmt::Debug for Faults {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\n{self}")
    }
}

impl std::error::Error for Faults {}

/// Reads the file at `root` and all that it includes, and checks them.
pub fn load(root: &str, read: &mut Read) -> Result<Model, Faults> {
    let (model, faults) = load_despite_faults(root, read);
    if faults.is_empty() { Ok(model) } else { Err(Faults::new(&model, faults)) }
}

/// The model is whole only if there are no faults.
fn load_despite_faults(root: &str, read: &mut Read) -> (Model, Vec<Diagnostic>) {
    let (model, mut faults) = lower::lower(root, read);
    if faults.len() >= MAX_FAULTS {
        return (model, faults);
    }
    faults.extend(semantics::check(&model));
    // A rule that the sound ones hide is dead whatever becomes of the others.
    if !faults.is_empty() && lower::only_rules_are_faulty(&model, &faults) {
        faults.extend(compile(&model).err().into_iter().flat_map(|more| more.diagnostics));
    }
    (model, faults)
}

/// [`load`] for a target's folder.
pub fn load_dir(dir: &Path) -> Result<Model, Faults> {
    load(&dir.join("target.ron").to_string_lossy(), &mut read_file)
}

/// [`load`] for a target that is one piece of text.
pub fn load_str(text: &str) -> Result<Model, Faults> {
    const NAME: &str = "target.ron";
    load(NAME, &mut |path| {
        if path == NAME { Ok(text.into()) } else { Err("there is only one file".into()) }
    })
}

/// The file reader that [`load_dir`] uses.
#[doc(hidden)]
pub fn read_file(path: &str) -> Result<String, String> {
    if path.starts_with(BUNDLED) {
        return Err(
            "no such file is provided; a build script gives them with `.provide(gisel::RULES)`"
                .into(),
        );
    }
    std::fs::File::open(path).and_then(read_text).map_err(|error| error.to_string())
}

/// The text of a rule file. It stops just past the size that one may have.
#[doc(hidden)]
pub fn read_text(file: impl std::io::Read) -> std::io::Result<String> {
    let text = std::io::read_to_string(file.take(source::MAX_FILE_BYTES as u64 + 1))?;
    // To RON a lone carriage return does not end a comment.
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

/// Turns checked rules into a table. A rule that can never fire is a fault, unless the target
/// allows that.
pub fn compile(model: &Model) -> Result<Compiled, Faults> {
    if model.allows_dead_rules {
        return compile_with_dead_rules(model);
    }
    let mut dead = lint::DeadRules::new(model);
    let compiled =
        graph::compile(model, &mut |places, rules, tree| dead.study(places, rules, tree));
    let dead: Vec<_> = dead.faults().take(MAX_FAULTS).collect();
    match compiled {
        Ok(compiled) if dead.is_empty() => Ok(compiled),
        other => Err(Faults::new(model, other.err().into_iter().flatten().chain(dead).collect())),
    }
}

/// As [`compile`], but rules that can never fire are let through: for rule sets made by a program.
#[doc(hidden)]
pub fn compile_with_dead_rules(model: &Model) -> Result<Compiled, Faults> {
    graph::compile(model, &mut |_, _, _| {}).map_err(|diagnostics| Faults::new(model, diagnostics))
}

/// All that is wrong with files that a program wrote, with no limit: their faults, and if they have
/// none, the rules that can never fire.
#[doc(hidden)]
pub fn all_faults(root: &str, read: &mut Read) -> (Sources, [Vec<Diagnostic>; 2]) {
    let (model, mut faults) = lower::lower_up_to(root, read, usize::MAX);
    faults.extend(semantics::check(&model));
    let mut dead = lint::DeadRules::new(&model);
    if faults.is_empty() {
        let study = &mut |places: &_, rules: &[_], tree: &_| dead.study(places, rules, tree);
        faults = graph::compile(&model, study).err().unwrap_or_default();
    }
    let dead = if faults.is_empty() { dead.faults().collect() } else { Vec::new() };
    (model.sources, [faults, dead])
}
