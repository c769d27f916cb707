//! LLVM's own tests of its selectors: how many of their functions the bundled rules select.
//!
//! A function counts if LLVM selects it. It is ours if `gisel select` selects it and `llc`'s machine
//! verifier accepts the result, whether or not that is LLVM's.
//!
//! Many tests name a system that the rules refuse, such as Darwin, though they test nothing of it.
//! So each is counted twice: as it is written, and with our own triple given to both selectors.

mod batch;
mod files;
mod score;

pub use files::{Run, Test};

use crate::{Selector, Target};
use anyhow::{Context, Result, ensure};

/// Prints each target's misses, and then the table. With no `targets` it takes all six. With
/// `words` it takes only the files whose names hold one.
pub fn report(selector: &Selector, targets: &[&Target], words: &[String]) -> Result<()> {
    let families = Family::of(targets);
    ensure!(!families.is_empty(), "LLVM has no such tests for that target");
    let mut table =
        format!("{:10}{:>22}{:>22}{:>11}\n", "", "as written", "with our triple", "set aside");
    for family in families {
        let (name, profile) = (family.target, Target::named(family.target)?.profile()?);
        let triple = profile.triple().context("llc.ron has no triple")?;
        let as_written = score::score(selector, family, None, words)?;
        let moved = score::score(selector, family, Some(triple), words)?;
        println!("The misses on {name}, with the triple {triple}:\n{moved}");
        table += &format!(
            "{name:10}{:>22}{:>22}{:>11}\n",
            as_written.share(),
            moved.share(),
            moved.aside
        );
    }
    print!("{table}");
    Ok(())
}

/// The tests that stand for one of our targets.
#[derive(Debug)]
struct Family {
    /// The target's name in gisel.
    target: &'static str,
    /// Its name in LLVM.
    folder: &'static str,
    /// How its triples start in the tests.
    architectures: &'static [&'static str],
    /// The processor that a run must name, where the rules are for only one.
    processor: Option<&'static str>,
}

impl Family {
    const ALL: &[Family] = &[
        Family::new("aarch64", "AArch64", &["aarch64", "arm64"]),
        Family::new("x86_64", "X86", &["x86_64"]),
        Family::new("riscv64", "RISCV", &["riscv64"]),
        Family::new("armv7", "ARM", &["armv7", "arm"]),
        Family::new("mipsel", "Mips", &["mipsel"]),
        Family { processor: Some("gfx900"), ..Family::new("amdgcn", "AMDGPU", &["amdgcn"]) },
    ];

    const fn new(
        target: &'static str,
        folder: &'static str,
        architectures: &'static [&'static str],
    ) -> Self {
        Self { target, folder, architectures, processor: None }
    }

    /// Those of these targets, or all if there are none. LLVM has no such selector for wasm32.
    fn of(targets: &[&Target]) -> Vec<&'static Family> {
        let is_wanted = |family: &&Family| {
            targets.is_empty() || targets.iter().any(|target| target.name == family.target)
        };
        Self::ALL.iter().filter(is_wanted).collect()
    }

    /// The run, if it is for our machine, with another triple if one is given.
    fn adopt(&self, mut run: Run, triple: Option<&str>) -> Option<Run> {
        let is_ours = self.architectures.contains(&run.triple.split('-').next()?)
            && self.processor.is_none_or(|processor| run.option("mcpu") == Some(processor));
        // A test for narrow pointers makes no sense with wide ones.
        if let Some(triple) = triple.filter(|_| !run.triple.ends_with("x32")) {
            run.triple = triple.into();
        }
        is_ours.then_some(run)
    }
}
