//! A table-driven GlobalISel back end, with ready targets.
//!
//! This crate is all of [`matcher_runtime`], and a module for each target whose feature is on. It
//! needs only `alloc`. The features `emit`, `elf` and `jit` add machine code. For a target of your
//! own, use `matcher-runtime` and `matcher-gen` instead.
//!
//! ```
//! # #[cfg(feature = "aarch64")] {
//! use gisel::aarch64::{TARGET, opcode};
//! use gisel::ir::{Function, Type};
//! use gisel::{Context, Selector, build::Builder};
//!
//! let mut function = Function::new();
//! let mut build = Builder::new(&TARGET, &mut function);
//! let address = build.frame_index(Type::P0, 0)?;
//! let value = build.load(Type::S64, address)?;
//! let seven = build.constant(Type::S64, 7)?;
//! let sum = build.binary(opcode::G_ADD, value, seven)?;
//! build.store(sum, address)?;
//!
//! Selector::new().select(&mut Context::new(&TARGET), &mut function)?;
//! let opcodes: Vec<_> = function.all_insts().map(|inst| function.opcode(inst)).collect();
//! assert_eq!(opcodes, [opcode::LDRXui, opcode::ADDXri, opcode::STRXui]);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "emit")]
pub use matcher_emit as emit;
pub use matcher_runtime::*;

macro_rules! rule_files {
    ([$($all:literal),*] [$($generic:literal),*]) => {
        /// The path and text of every bundled rule file, whatever features are on.
        ///
        /// A build script passes them to `matcher_gen::rust::Build::provide`, and its target can
        /// then say `Include("@gisel/riscv64/target.ron")`.
        pub static RULES: &[(&str, &str)] = &[$((concat!("@gisel/", $all), rule_files!($all))),*];

        /// Those of the generic combine rules alone, for `Include("generic/combine.ron")`.
        pub static GENERIC_RULES: &[(&str, &str)] = &[$(($generic, rule_files!($generic))),*];
    };
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tables/", $path))
    };
}

/// A target that is built in.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bundled {
    /// Its name, which is also that of its feature and its module.
    pub name: &'static str,
    /// Its table.
    pub target: &'static Target,
    /// The path and text of each of its rule files, `target.ron` first.
    #[cfg(feature = "cli")]
    pub sources: &'static [(&'static str, &'static str)],
    /// The text of its `llc.ron`.
    #[cfg(feature = "cli")]
    pub llc: &'static str,
}

impl Bundled {
    /// The built-in target for the architecture of an LLVM triple.
    pub fn for_triple(triple: &str) -> Option<&'static Bundled> {
        TARGETS.iter().find(|bundled| bundled.target.has_architecture_of(triple))
    }
}

macro_rules! bundle {
    ($($name:ident: [$($path:literal),*],)*) => {
        $(
            #[doc = concat!("The target `", stringify!($name), "`: its table and its constants.")]
            pub mod $name {
                include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
            }
        )*

        /// The targets whose features are on.
        pub static TARGETS: &[Bundled] = &[$(Bundled {
            name: stringify!($name),
            target: &$name::TARGET,
            #[cfg(feature = "cli")]
            sources: &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)))),*],
            #[cfg(feature = "cli")]
            llc: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tables/", stringify!($name), "/llc.ron")),
        }),*];
    };
}

include!(concat!(env!("OUT_DIR"), "/list.rs"));
