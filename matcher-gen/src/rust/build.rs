//! The generator's call for build scripts.

use crate::Faults;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fmt, fs, io};

/// Compiles a target's folder in a build script.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     matcher_gen::rust::Build::new("rules").run()
/// }
/// ```
///
/// It writes `NAME.rs` in `OUT_DIR`, where `NAME` is the target's. The crate, which must depend on
/// `matcher-runtime`, includes it:
///
/// ```text
/// mod tiny {
///     include!(concat!(env!("OUT_DIR"), "/tiny.rs"));
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    folder: PathBuf,
    provided: Vec<(PathBuf, String)>,
}

/// What a [`Build`] read and wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Built {
    /// The paths of the rule files, `target.ron` first.
    pub sources: Vec<String>,
    /// The Rust module.
    pub module: PathBuf,
    /// What the rules' author should know, a line for each thing.
    pub warnings: Vec<String>,
}

/// Why a [`Build`] failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum BuildError {
    /// The rules are at fault.
    Rules(Faults),
    /// Cargo did not set `OUT_DIR`.
    NoBuildScript,
    /// The module could not be written here.
    Write(PathBuf, io::Error),
}

impl Build {
    /// For the folder that holds `target.ron`, relative to the package.
    pub fn new(folder: impl Into<PathBuf>) -> Build {
        Build { folder: folder.into(), provided: Vec::new() }
    }

    /// Lets the rules include files that come from another crate, as pairs of path and text.
    /// Each stands for any file whose path ends so, as `Include("generic/combine.ron")` does.
    /// `gisel::RULES` holds every bundled file.
    pub fn provide(mut self, files: &[(&str, &str)]) -> Build {
        let files = files.iter().map(|&(path, text)| (path.into(), text.to_owned()));
        self.provided.extend(files);
        self
    }

    /// As [`Build::generate`], but it prints any faults and gives the build script's exit status.
    #[must_use = "return it from `main`, or the build goes on after a fault"]
    pub fn run(self) -> ExitCode {
        self.generate().map_or_else(BuildError::report, |_| ExitCode::SUCCESS)
    }

    /// Writes the module in `OUT_DIR`, and tells Cargo to watch every file read.
    pub fn generate(self) -> Result<Built, BuildError> {
        let out = env::var_os("OUT_DIR").ok_or(BuildError::NoBuildScript)?;
        // A line break would end the directive; the package's folder then stands for the file.
        let watched = |path: &str| if path.contains('\n') { "." } else { path }.to_owned();
        let built = self.generate_in(out.as_ref(), |path| {
            println!("cargo::rerun-if-changed={}", watched(path))
        })?;
        built
            .warnings
            .iter()
            .for_each(|line| println!("cargo::warning={}", line.replace('\n', " ")));
        Ok(built)
    }

    /// Writes the module in `out`, and calls `watch` with the path of each file before reading it.
    pub fn generate_in(self, out: &Path, mut watch: impl FnMut(&str)) -> Result<Built, BuildError> {
        let mut sources = Vec::new();
        let mut read = |path: &str| {
            sources.push(path.to_owned());
            if let Some((_, text)) =
                self.provided.iter().find(|(own, _)| Path::new(path).ends_with(own))
            {
                return Ok(text.clone());
            }
            watch(path);
            crate::read_file(path)
        };
        let root = self.folder.join("target.ron");
        let model = crate::load(&root.to_string_lossy(), &mut read).map_err(BuildError::Rules)?;
        let compiled = crate::compile(&model).map_err(BuildError::Rules)?;
        let module = out.join(format!("{}.rs", model.name));
        let warnings = model.warnings.iter().map(|own| own.render_line(&model.sources)).collect();
        match fs::write(&module, super::emit(&model, &compiled.target)) {
            Ok(()) => Ok(Built { sources, module, warnings }),
            Err(error) => Err(BuildError::Write(module, error)),
        }
    }
}

impl BuildError {
    /// Prints the error as the command would, and gives the exit status that fails the build.
    pub fn report(self) -> ExitCode {
        eprintln!("{self}");
        ExitCode::FAILURE
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            BuildError::Rules(faults) => out.write_str(&faults.render(false)),
            BuildError::NoBuildScript => {
                out.write_str("error: OUT_DIR is not set; call this from a build script")
            }
            BuildError::Write(path, error) => {
                write!(out, "error: cannot write {}: {error}", path.display())
            }
        }
    }
}

impl std::error::Error for BuildError {}
