//! The ways to compile a program.

use crate::Target;
use anyhow::{Error, Result, bail};
use std::{fmt, str::FromStr};

/// Compiler options, written as words joined by `-`: `O2`, `O0-g`, `O2-static-ext`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Config {
    level: u8,
    debug: bool,
    relocation: Relocation,
    extensions: bool,
    /// Whether clang may use jump tables, as it does by default.
    is_plain: bool,
    /// Whether clang must not vectorise.
    is_scalar: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Relocation {
    /// A position-independent executable, clang's default.
    Pie,
    /// Code for a shared library, which reaches globals through the GOT.
    Pic,
    Static,
}

impl Config {
    /// The optimisation level.
    pub fn level(self) -> u8 {
        self.level
    }

    /// The same with clang's default flags.
    pub fn plain(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// The same with clang's default flags, but no vectors.
    pub fn scalar(self) -> Self {
        Self { is_scalar: true, ..self.plain() }
    }

    pub(crate) fn is_plain(self) -> bool {
        self.is_plain
    }

    pub(crate) fn is_static(self) -> bool {
        self.relocation == Relocation::Static
    }

    /// The same, but static where the target has no position-independent executables.
    pub(crate) fn on(self, target: &Target) -> Self {
        let is_static = target.static_only && self.relocation == Relocation::Pie;
        if is_static { Self { relocation: Relocation::Static, ..self } } else { self }
    }

    pub(crate) fn compile_flags(self, target: &Target) -> Vec<String> {
        let level = format!("-O{}", self.level);
        let mut flags = match self.is_plain {
            true => [target.default_flags().collect(), vec![&*level]].concat(),
            false => [target.clang, &[&level]].concat(),
        };
        if self.is_scalar {
            flags.extend(["-fno-vectorize", "-fno-slp-vectorize"]);
        }
        flags.push(match self.relocation {
            Relocation::Pie => "-fPIE",
            Relocation::Pic => "-fPIC",
            Relocation::Static => "-fno-pic",
        });
        if self.debug {
            flags.extend(["-g", "-fdebug-compilation-dir=."]);
        }
        if self.extensions {
            flags.extend(target.extensions);
        }
        flags.into_iter().map(String::from).collect()
    }

    /// The linker refuses absolute addresses under `-pie`, which tests position independence.
    pub(crate) fn link_flag(self) -> &'static str {
        if self.is_static() { "-static" } else { "-pie" }
    }
}

impl FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut config = Self {
            level: 2,
            debug: false,
            relocation: Relocation::Pie,
            extensions: false,
            is_plain: false,
            is_scalar: false,
        };
        for word in text.split('-') {
            match word {
                "O0" | "O1" | "O2" | "O3" => config.level = word[1..].parse()?,
                "g" => config.debug = true,
                "pic" => config.relocation = Relocation::Pic,
                "static" => config.relocation = Relocation::Static,
                "ext" => config.extensions = true,
                "plain" => config.is_plain = true,
                "scalar" => config = config.scalar(),
                _ => bail!(
                    "`{word}` is none of O0, O1, O2, O3, g, pic, static, ext, plain and scalar"
                ),
            }
        }
        Ok(config)
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "O{}", self.level)?;
        let words = [
            (self.debug, "g"),
            (self.relocation == Relocation::Pic, "pic"),
            (self.relocation == Relocation::Static, "static"),
            (self.extensions, "ext"),
            (self.is_plain && !self.is_scalar, "plain"),
            (self.is_scalar, "scalar"),
        ];
        words.iter().filter(|(set, _)| *set).try_for_each(|(_, word)| write!(f, "-{word}"))
    }
}
