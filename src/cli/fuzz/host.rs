//! Compiles the fuzzer's functions with the JIT and runs them.

use super::sandbox::{self, Call};
use crate::failure::Failure;
use matcher_check::fuzz::{Host, NativeCase};
use matcher_emit::{Allocator, Jit};
use matcher_runtime::{Features, Target};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub struct JitHost<'t> {
    target: &'t Target,
}

pub fn open(target: &Target) -> Result<JitHost<'_>, Failure> {
    Jit::new(target).map_err(|error| Failure::usage(format!("--native: {error}")))?;
    // A C library may have the mathematics within itself. A function that needs a missing one fails.
    for library in ["libm.so.6", "libgcc_s.so.1", "libatomic.so.1"] {
        _ = crate::run::load_library(library.as_ref());
    }
    Ok(JitHost { target })
}

/// The optional features of this processor, by LLVM's names.
fn processor_features() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let known = {
        use std::arch::is_x86_feature_detected as has;
        [
            ("bmi", has!("bmi1")),
            ("bmi2", has!("bmi2")),
            ("lzcnt", has!("lzcnt")),
            ("popcnt", has!("popcnt")),
            ("sse3", has!("sse3")),
            ("ssse3", has!("ssse3")),
            ("sse4.1", has!("sse4.1")),
            ("sse4.2", has!("sse4.2")),
        ]
    };
    #[cfg(not(target_arch = "x86_64"))]
    let known: [(&str, bool); 0] = [];
    known.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect()
}

/// The options that a case's random bits choose: whether to combine, and the allocator.
fn options_of(case: &NativeCase) -> (bool, Allocator) {
    let allocator = if case.variation & 6 == 0 { Allocator::Backtracking } else { Allocator::Scan };
    (case.variation & 1 == 0, allocator)
}

fn link(jit: &mut Jit, case: &NativeCase, number: usize) -> Result<*const u8, String> {
    let options = jit.options_mut();
    (options.features, options.check_allocation) = (case.features | Features::PIC, true);
    (options.combine, options.allocator) = options_of(case);
    let id =
        jit.module_mut().add_function(&format!("f{number}"), case.function.signature().clone());
    let define = || jit.define(id, &mut case.function.clone()).map(drop);
    let defined = catch_unwind(AssertUnwindSafe(define)).map_err(|_| "the compiler panics")?;
    defined.and_then(|()| jit.link()).map_err(|error| format!("it is not compiled: {error}"))?;
    Ok(jit.address(id).ok_or("it has no address")?)
}

impl Host for JitHost<'_> {
    fn features(&self) -> Features {
        let add = |all, name| self.target.with_feature(all, name, true).unwrap_or(all);
        processor_features().into_iter().fold(Features::OPT_SIZE, add)
    }

    fn run(&self, cases: &[NativeCase]) -> Vec<Result<Vec<Vec<u8>>, String>> {
        let (mut jits, mut is_sound) = (Vec::new(), false);
        let mut compile = |(number, case)| {
            // One that has failed may hold half a function.
            if !is_sound {
                jits.push(Jit::new(self.target).map_err(|error| error.to_string())?);
            }
            let last = jits.len() - 1;
            let entry = link(&mut jits[last], case, number);
            is_sound = entry.is_ok();
            entry
        };
        let entries: Vec<_> = cases.iter().enumerate().map(&mut compile).collect();
        let calls = cases
            .iter()
            .zip(&entries)
            .filter_map(|(case, entry)| Some((case, *entry.as_ref().ok()?)));
        let calls = calls.flat_map(|(case, entry)| {
            case.memories.iter().map(move |memory| Call { entry, memory })
        });
        let mut images = sandbox::run(&Vec::from_iter(calls), Self::BASE as usize).into_iter();
        let results = cases.iter().zip(entries).map(|(case, entry)| {
            let own = entry.map(|_| Vec::from_iter(images.by_ref().take(case.memories.len())));
            own.and_then(|own| own.into_iter().collect()).map_err(|fault| {
                let (combines, allocator) = options_of(case);
                format!("{fault} (allocator: {allocator:?}, combine rules: {combines})")
            })
        });
        results.collect()
    }
}
