//! Register allocation.

pub mod scan;

use crate::error::{Error, Result};
use core::fmt::Debug;
use regalloc2::{Ctx, MachineEnv, Output, RegallocOptions};
use scan::{Freedoms, Refusal, Scan};

/// A register allocator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allocator {
    /// Ours, whose time is linear. It leaves a function that it cannot take to the other.
    #[default]
    Scan,
    /// regalloc2's backtracking allocator. No level of the command uses it, since it takes
    /// several times as long and its code is no faster.
    Backtracking,
}

/// The memory that the allocators keep from one function for the next.
#[derive(Default)]
pub(crate) struct Allocators {
    scan: Scan,
    output: Output,
    backtracking: Ctx,
}

fn failed(why: impl Debug) -> Error {
    Error::unsupported(format_args!("registers cannot be allocated: {why:?}"))
}

impl Allocators {
    pub fn run(
        &mut self,
        function: &impl Freedoms,
        machine: &MachineEnv,
        chosen: Allocator,
        is_checked: bool,
    ) -> Result<&Output> {
        let scanned = match chosen {
            Allocator::Scan => self.scan.run(function, machine, &mut self.output),
            Allocator::Backtracking => Err(Refusal::Unsupported),
        };
        let output = match scanned {
            Ok(()) => &self.output,
            Err(Refusal::Invalid(why)) => return Err(failed(why)),
            Err(Refusal::Unsupported) => {
                let options = RegallocOptions { validate_ssa: is_checked, ..Default::default() };
                regalloc2::run_with_ctx(function, machine, &options, &mut self.backtracking)
                    .map_err(failed)?
            }
        };
        if is_checked {
            scan::check(function, machine, output).map_err(failed)?;
        }
        Ok(output)
    }
}
