//! Translates LLVM IR for wasm32 into legal generic MIR, since LLVM has no GlobalISel for it.
//!
//! It does the work of three of LLVM's passes at once: it translates, widens every value to 32 or
//! 64 bits, and assigns banks. LLVM itself reads the IR, so the translator exists only with the
//! feature `llvm`.
#![deny(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "llvm")]
mod body;
#[cfg(feature = "llvm")]
mod function;
#[cfg(feature = "llvm")]
mod module;
#[cfg(feature = "llvm")]
#[allow(unsafe_code)]
mod raw;

/// Why [`translate`] cannot work in this build, if it cannot.
pub const UNAVAILABLE: Option<&str> = if cfg!(feature = "llvm") { None } else { Some(NOT_BUILT) };

const NOT_BUILT: &str = "compiling for wasm32 needs the cargo feature `llvm-ir`: install LLVM 22's \
                         library (on Debian, llvm-22-dev) and build with `--features llvm-ir`";

/// A translated module.
#[derive(Debug)]
pub struct Translation {
    /// The selector's input. A declined function has no body, and is marked `failedISel`.
    pub mir: String,
    /// The functions that were declined, in order.
    pub declined: Vec<Declined>,
}

/// A function that is left to LLVM.
#[derive(Debug)]
pub struct Declined {
    /// Its name.
    pub function: String,
    /// What the translator cannot do.
    pub reason: String,
}

/// Fills in the empty functions that `llc -stop-before=stack-protector` prints after the module.
///
/// # Errors
///
/// If the text is not such a file, or the translator is [not built](UNAVAILABLE).
pub fn translate(mir: &str) -> Result<Translation, String> {
    #[cfg(feature = "llvm")]
    return module::translate(mir);
    #[cfg(not(feature = "llvm"))]
    {
        _ = mir;
        Err(NOT_BUILT.into())
    }
}
