//! Why combining stops, and the bound on its work.

use crate::Target;
use crate::ir::{Function, Inst};
use alloc::{format, string::String, vec::Vec};
use core::fmt;

/// A function may take this many rewrites, and [`PER_REGISTER`] more for each register it came with.
const AT_LEAST: usize = 1000;
const PER_REGISTER: usize = 16;
/// How many of the last rewrites an error draws its rules from.
const REMEMBERED: usize = 64;

/// Why combining stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Rules were still rewriting at the limit. Each is given as `` `name` (file:line) ``.
    Endless(Vec<String>),
    /// The target declares hooks, and the context has none.
    MissingHooks,
}

/// A function could not be combined.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CombineError {
    /// The instruction of the input that was being rewritten. It may have been erased since.
    pub inst: Option<Inst>,
    /// What is wrong.
    pub cause: Cause,
}

impl fmt::Display for CombineError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.cause {
            Cause::Endless(rules) => {
                write!(out, "rewriting does not end; it keeps applying {}", rules.join(" and "))
            }
            Cause::MissingHooks => out.write_str("the target declares hooks, and none were given"),
        }
    }
}

impl core::error::Error for CombineError {}

/// The budget has run out.
pub(super) struct Spent;

#[derive(Clone, Default)]
pub(super) struct Budget {
    left: usize,
    /// The first instruction that the function did not come with.
    first_new: u32,
    origin: Option<Inst>,
    /// Where the last matches ended in the code.
    last: Vec<u32>,
}

impl Budget {
    /// Registers measure the function, since debug instructions add none.
    pub fn start(&mut self, function: &Function) {
        self.left = AT_LEAST + PER_REGISTER * function.regs.len();
        (self.first_new, self.origin) = (function.inst_limit() as u32, None);
        self.last.clear();
    }

    #[inline(always)]
    pub fn is_new(&self, inst: Inst) -> bool {
        inst.0 >= self.first_new
    }

    pub fn spend(&mut self, origin: Inst, position: u32) -> Result<(), Spent> {
        self.left = self.left.checked_sub(1).ok_or(Spent)?;
        if !self.is_new(origin) {
            self.origin = Some(origin);
        }
        if self.left < REMEMBERED {
            self.last.push(position);
        }
        Ok(())
    }

    pub fn error(&self, target: &Target) -> CombineError {
        let table = target.table();
        let rows = self.last.iter().filter_map(|&end| target.rule_of(target.expansion_at(end)?));
        let mut rules: Vec<_> = rows
            .map(|row| format!("`{}` ({}:{})", table.str(row.name), table.str(row.file), row.line))
            .collect();
        rules.sort_unstable();
        rules.dedup();
        CombineError { inst: self.origin, cause: Cause::Endless(rules) }
    }
}
